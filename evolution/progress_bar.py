"""Live progress of a run, on stderr: a bar on a terminal, and a line now and then in a log."""

import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from ..core import InputError
from .config import Config

TERMINAL_SECONDS, LOG_SECONDS = 0.2, 5.0


def _describe(row: Mapping[str, float]) -> str:
    rate = row["steps"] / row["seconds"] if row["seconds"] else 0.0
    champion = "" if math.isnan(row["validation"]) else f", champion {row['validation']:.4g}"
    return (
        f"gen {row['generation']:,}, {_short(row['steps'])} steps at {_short(rate)}/s, "
        f"mean {row['mean']:.4g}{champion}"
    )


def _short(number: float) -> str:
    return f"{number / 1e6:.1f}M" if number >= 1e6 else f"{number / 1e3:.1f}k"


def check_progress(progress: object) -> None:
    if not (progress is None or isinstance(progress, bool) or callable(progress)):
        raise InputError(f"progress is {progress!r:.60}; expected True, or a function of one row of the log")


def open_progress(progress: Any, config: Config) -> AbstractContextManager[Any]:
    """The callback for a run's rows, or a false value."""
    if progress is not True:
        return nullcontext(progress)
    for notice in config.task.list_notices():
        print(notice, file=sys.stderr, flush=True)
    return showing_progress(config.budget.model_dump(exclude_none=True))


@contextmanager
def showing_progress(limits: Mapping[str, float]) -> Iterator[Callable[[Mapping[str, float]], None]]:
    """Gives the callback for rows of the log. `limits` is the budget."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    console = Console(stderr=True)
    columns = BarColumn(bar_width=12), TaskProgressColumn(), TextColumn("{task.description}")
    due = 0.0
    with Progress(
        *columns, console=console, auto_refresh=False, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("starting (the first run compiles kernels)", total=1.0)

        def show(row: Mapping[str, float]) -> None:
            nonlocal due
            if (now := time.monotonic()) < due:
                return
            due = now + (TERMINAL_SECONDS if console.is_terminal else LOG_SECONDS)
            if console.is_terminal:
                done = max(row[name] / limit for name, limit in limits.items())
                bar.update(task, completed=done, description=_describe(row), refresh=True)
            else:
                print(_describe(row), file=sys.stderr, flush=True)

        yield show
