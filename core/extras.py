"""Optional dependencies."""

from importlib.util import find_spec

from .errors import InputError


def require_extra(extra: str, module: str, user: str) -> None:
    """`module` is one that the extra installs, and `user` is what needs it."""
    if find_spec(module.partition(".")[0]) is None or find_spec(module) is None:
        raise InputError(f'{user} needs the "{extra}" extra: run pip install ".[{extra}]" in the checkout')
