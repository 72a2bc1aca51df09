"""The error for wrong input, and the wording that points to the nearest valid name."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher


class InputError(ValueError):
    """A call, setting or file is wrong. The message names the cause; the command line exits with 2."""


def unknown_name(kind: str, name: object, valid: Iterable[str], advice: str = "") -> InputError:
    def likeness(choice: str) -> float:
        """A shared start counts extra, as in Winkler's measure: people shorten names at the end."""
        typed, choice = str(name).lower()[:100], choice.lower()
        shared = sum(len(typed) >= length and typed[:length] == choice[:length] for length in range(1, 5))
        return SequenceMatcher(None, typed, choice).ratio() + 0.1 * shared

    message, choices = f"unknown {kind} {name!r:.200}", list(dict.fromkeys(valid))
    if choices:
        message += f"; did you mean {max(choices, key=likeness)!r}? (valid: {', '.join(choices)})"
    return InputError(message + advice)


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Start the message of any `InputError` with where it arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
