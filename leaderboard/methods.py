"""A method: an agent, an optimiser and a preset, under a name."""

import hashlib
import re
from typing import Annotated, Self

from pydantic import AfterValidator

from ..core import InputError, Settings

MAX_NAME_LENGTH = 60
SYNTAX = "[NAME=]AGENT[:OPTIMIZER][@PRESET]"
_RECIPE = re.compile(r"([^:@\s]+)(?::([^:@\s]+))?(?:@([^:@\s]+))?")
_PLAIN = re.compile(r"[a-z0-9][a-z0-9_-]*")


def checked_name(name: str) -> str:
    """Any printable text will do, since every output escapes it. Commas part the methods in `--agents`."""
    if not (isinstance(name, str) and 0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()) or "," in name:
        raise InputError(
            f"a method's name is 1 to {MAX_NAME_LENGTH} printable characters and no comma, not {name!r:.80}"
        )
    return name


Name = Annotated[str, AfterValidator(checked_name)]


def slug(name: str) -> str:
    """What stands for a name in a path, even where the file system ignores case."""
    if _PLAIN.fullmatch(name):
        return name
    letters = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:24].rstrip("-")
    return f"{letters or 'method'}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


class Method(Settings):
    """Without a preset it takes the track's, and without an optimiser the preset's."""

    agent: str
    optimizer: str | None = None
    preset: str | None = None
    name: Name | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """`agrn`, `mlp:openes`, `agrn@paper`, or `mine=mlp:openes@benchmark`."""
        name, equals, recipe = text.rpartition("=")
        if not (match := _RECIPE.fullmatch(recipe.strip())):
            raise InputError(f"write a method as {SYNTAX}, not {text!r:.80}")
        return cls(agent=match[1], optimizer=match[2], preset=match[3], name=name.strip() if equals else None)

    @property
    def recipe(self) -> str:
        optimizer = f":{self.optimizer}" if self.optimizer else ""
        return self.agent + optimizer + (f"@{self.preset}" if self.preset else "")

    @property
    def label(self) -> str:
        return self.name or self.recipe
