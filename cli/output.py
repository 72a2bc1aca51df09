"""Results go to stdout and everything else to stderr, so that `--json` leaves one value on stdout."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from typing import Any, TextIO

_RESULT_STREAM: ContextVar[TextIO | None] = ContextVar("result_stream", default=None)


def divert_native_stdout() -> None:
    """Send what compiled code and child processes print to stderr, for the rest of the process."""
    if sys.stdout is sys.__stdout__:
        sys.stdout.flush()
        sys.stdout = os.fdopen(os.dup(1), "w", 1, encoding=sys.stdout.encoding, errors=sys.stdout.errors)
        os.dup2(2, 1)


@contextmanager
def divert_prints() -> Iterator[None]:
    """Within this block, `print` goes to stderr, and only `print_result` reaches stdout."""
    with _RESULT_STREAM.set(get_result_stream()), redirect_stdout(sys.stderr):
        yield


def get_result_stream() -> TextIO:
    return _RESULT_STREAM.get() or sys.stdout


def print_result(value: object) -> None:
    print(value, file=get_result_stream(), flush=True)


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    """Numbers that are not finite become null."""
    from pydantic_core import to_json

    print_result(json.dumps(json.loads(to_json(value, inf_nan_mode="null"))))
