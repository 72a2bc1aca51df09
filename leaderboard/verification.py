"""Replaying champions, to check that each still earns its recorded returns bit for bit."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import PackageNotFoundError
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np

from ..agents import Agent
from ..core import Array, InputError
from ..core.seeds import FIRST_TEST_SEED
from ..evolution.evaluator import Evaluator
from ..evolution.scoring import episode_seeds
from ..evolution.workers import Workers
from .board import Board, load_board
from .entries import Entry
from .integrity import can_retrain, check_distinct_runs, is_retrained_equal
from .machine import simulators_of, this_machine
from .protocol import Results
from .rows import Row, RunRecord

BLAS_OPTIMIZERS = ("cma", "openes")
"""Their last bits depend on the processor; those of `openes` only in entries from version 0.1.0."""


class Verdict(NamedTuple):
    status: Literal["passed", "failed", "not checked"]
    message: str
    """It starts with the entry's name."""


def verify(
    tasks: str | Sequence[str] = (),
    *,
    episodes: int | None = None,
    retrain: bool = False,
    results: Results = None,
) -> list[Verdict]:
    """Replay the first `episodes` test episodes, or all, of each entry. One that was refused fails.

    `retrain` also repeats the median run of each evolved row that has a step budget. If no entry could be
    checked, the last verdict is a failure.
    """
    return list(verdicts(load_board(tasks, results=results), episodes, retrain))


def verdicts(board: Board, episodes: int | None, retrain: bool = False) -> Iterator[Verdict]:
    statuses = set[str]()
    for verdict in _verify_entries(board, episodes, retrain):
        statuses.add(verdict.status)
        yield verdict
    if statuses <= {"not checked"}:
        yield Verdict("failed", f"{board.folder}: no entry was checked")


def _verify_entries(board: Board, episodes: int | None, retrain: bool) -> Iterator[Verdict]:
    if episodes is not None:
        episode_seeds(episodes)  # A wrong count is the caller's fault, and no entry's.
    for message in board.refused:
        yield Verdict("failed", message)
    for _, entries in groupby(board.entries, lambda entry: entry.task):
        with Workers() as workers:  # A simulator's processes start once for all of a task's entries.
            for entry in entries:
                try:
                    yield from _verify(board, entry, episodes, workers, retrain)
                except InputError as error:
                    yield Verdict("failed", f"{entry.title}: {error}")


def _verify(
    board: Board, entry: Entry, episodes: int | None, workers: Workers, retrain: bool
) -> Iterator[Verdict]:
    champions = board.files(entry).champions(entry)
    check_distinct_runs(entry, champions)
    if not board.protocol.tasks[entry.task].replays_anywhere and not _was_made_here(entry):
        yield Verdict(
            "not checked", f"{entry.title}: it replays only with its recorded platform and simulator"
        )
        return
    if not champions:
        yield Verdict("not checked", f"{entry.title}: no run has a champion")
        return
    recorded = entry.resolved.evaluation.test_episodes
    played = min(episodes or recorded, recorded)
    replay(entry, champions, played, workers)
    total = sum(run.result is not None for run in entry.runs)
    yield Verdict(
        "passed",
        f"{entry.title}: {len(champions)} of {total} champions, {played} of {recorded} episodes each",
    )
    if missing := total - len(champions):
        yield Verdict(
            "not checked",
            f"{entry.title}: the {missing} champions besides the median are only in the repository",
        )
    if retrain and can_retrain(entry) and (run := entry.median_run):
        yield _verify_retraining(entry, run, champions[run.seed])


def _verify_retraining(entry: Entry, run: RunRecord, champion: Agent) -> Verdict:
    if is_retrained_equal(entry, run, champion):
        return Verdict("passed", f"{entry.title}: a new run with the seed {run.seed} gives its champion")
    message = f"{entry.title}: a new run with the seed {run.seed} does not give its champion"
    cpus = {machine.cpu for machine in entry.machines}
    if entry.resolved.optimizer_name in BLAS_OPTIMIZERS and cpus != {this_machine(()).cpu}:
        return Verdict("not checked", f"{message}; its optimizer repeats only on {', '.join(sorted(cpus))}")
    return Verdict("failed", message)


def _was_made_here(entry: Entry) -> bool:
    """Only the platform and the simulator excuse a replay: a newer Python or numpy must not hide a change."""
    simulators = simulators_of(entry.resolved.task)
    try:
        here = this_machine(simulators)
    except PackageNotFoundError:
        return False
    return all(
        machine.platform == here.platform
        and all(machine.versions.get(name) == here.versions[name] for name in simulators)
        for machine in entry.machines
    )


def replay(row: Row, champions: Mapping[int, Agent], episodes: int, workers: Workers) -> None:
    """Raise `InputError` at the first return that differs. The task is the row's, not a champion's own."""
    recorded = {run.seed: np.array(run.result.returns[:episodes]) for run in row.runs if run.result}
    for seed, returns in _played(row, champions, episodes, workers):
        expected = recorded[seed]
        for index in np.flatnonzero((returns != expected) & ~(np.isnan(returns) & np.isnan(expected))):
            raise InputError(
                f"the champion of seed {seed} returns {returns[index]} in the episode with the seed "
                f"{FIRST_TEST_SEED + index}, not the recorded {expected[index]}"
            )


def _played(
    row: Row, champions: Mapping[int, Agent], episodes: int, workers: Workers
) -> Iterator[tuple[int, Array]]:
    """Each champion's seed and returns. Those of one kind play together, which fills lanes and cores."""
    kinds = groupby(champions, lambda seed: (champions[seed].family, champions[seed].description))
    for (family, description), alike in kinds:
        seeds, evaluator = list(alike), Evaluator(row.resolved.task, family, workers, description)
        genomes = np.stack([champions[seed].genome for seed in seeds])
        yield from zip(seeds, evaluator.play(genomes, episode_seeds(episodes)).returns, strict=True)
