"""Turning a comparison into entries."""

from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from ..core import InputError
from ..core.files import make_path
from ..evolution.workers import Workers
from .board import load_board
from .comparison import load_comparison
from .entries import Entry, EntryFolder, checked_champion
from .integrity import check_distinct_runs
from .jobs import Job
from .protocol import PUBLISHED, Protocol, Results, load_protocol, results_folder
from .rows import Row
from .rules import breaches
from .verification import replay


class Added(NamedTuple):
    written: list[Entry]
    unchanged: list[Entry]
    left_out: list[Row]
    """Policies that were trained elsewhere: their budgets are unknown, and they cannot be replayed."""


def add(
    comparison: str | PathLike[str], *, tuning_trials: int = 0, replace: bool = False, results: Results = None
) -> Added:
    """Publish every row of a comparison's folder, or none if any broke the protocol.

    `tuning_trials` is the number of configs tried for each method; zero marks the rows as untuned. An entry
    that differs from the one in its place is written only with `replace`.
    """
    if tuning_trials < 0:
        raise InputError(f"tuning trials must be 0 or more, not {tuning_trials}")
    if results is None and not (PUBLISHED.parents[1] / "pyproject.toml").exists():
        raise InputError(
            "the published results are inside the installed package, where an upgrade would delete yours; "
            "give --results, such as a clone's leaderboard/results"
        )
    rows, protocol, folder = load_comparison(comparison).rows, load_protocol(results), results_folder(results)
    published = load_board(results=results).entries if folder.exists() else ()
    added = Added([], [], [row for row in rows if row.config is None])
    ready, problems = [], []
    for row in (row for row in rows if row.config is not None):
        try:
            entry, champions = _checked(row, make_path(comparison), protocol, tuning_trials)
            _require_same_agent(entry, published)
            files, text = EntryFolder(folder / entry.place), entry.to_text().encode()
            if replace or not files.entry.exists():
                ready.append((files, entry, champions))
            elif files.entry.read_bytes() == text:
                added.unchanged.append(entry)
            else:
                raise InputError("another entry has its place; give --replace to overwrite that one")
        except InputError as error:
            problems.append(f"\n  {row.title}: {error}")
    if problems:
        raise InputError(f"nothing was added from {comparison}:{''.join(problems)}")
    if not ready and not added.unchanged:
        raise InputError(f"{comparison} holds only policies that were trained elsewhere")
    for files, entry, champions in ready:
        files.save(entry, champions)
        added.written.append(entry)
    return added


def _checked(row: Row, comparison: Path, protocol: Protocol, trials: int) -> tuple[Entry, dict[int, Any]]:
    if found := list(breaches(row, protocol)):
        raise InputError("; ".join(found))
    finished = [run for run in row.runs if run.result]
    documents = {run.seed: Job(comparison, row, run.seed).champion() for run in finished}
    champions = {run.seed: checked_champion(documents[run.seed], row, run) for run in finished}
    check_distinct_runs(row, champions)
    with Workers() as workers:
        replay(row, champions, protocol.terms(row.task, str(row.track)).test_episodes, workers)
    trials = trials if row.is_trained else 0
    return Entry(**row.model_dump(), protocol=protocol.version, tuning_trials=trials), documents


def _require_same_agent(entry: Entry, published: tuple[Entry, ...]) -> None:
    """Rows are joined by name in the overall rank."""
    for other in published:
        agent = other.resolved.agent_name
        if other.method == entry.method and other.place != entry.place and agent != entry.resolved.agent_name:
            raise InputError(f"its name stands for the agent {agent!r} in {other.title}; choose another")
