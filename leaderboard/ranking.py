"""Ranking methods, on one task and over several."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from ..core import Array
from .protocol import Scale
from .rows import Row
from .statistics import Estimate, estimate_iqm


class Standing(NamedTuple):
    rank: int
    """Equal scores share a rank."""
    method: str
    estimate: Estimate
    rows: list[Row]
    samples: list[Array]
    """Each row's scores, normalised if there are scales."""


class Overall(NamedTuple):
    tasks: list[str]
    standings: list[Standing]
    unranked: list[str]
    """The methods that did not run all those tasks."""


def grouped[AnyRow: Row, Key: Hashable](
    rows: Iterable[AnyRow], key: Callable[[AnyRow], Key]
) -> dict[Key, list[AnyRow]]:
    groups: dict[Key, list[AnyRow]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def rank(rows: Iterable[Row], scales: Mapping[str, Scale] | None = None) -> list[Standing]:
    """By interquartile mean, the best first. Every method must have rows on the same tasks."""
    standings = []
    for method, own in grouped(sorted(rows, key=lambda row: row.task), lambda row: row.method).items():
        samples = [scales[row.task].normalize(row.scores) if scales else row.scores for row in own]
        standings.append(Standing(0, method, estimate_iqm(*samples), own, samples))
    standings.sort(key=lambda standing: -standing.estimate.value)
    values = [standing.estimate.value for standing in standings]
    return [standing._replace(rank=1 + values.index(standing.estimate.value)) for standing in standings]


def rank_overall(rows: Sequence[Row], scales: Mapping[str, Scale]) -> Overall:
    """Rank on tasks that have a scale and that every ranked method ran.

    The tasks are those of one of the methods, chosen to take in the most rows: a method that ran few tasks
    is left unranked, and does not narrow the ranking for all the others.
    """
    by_method = grouped(rows, lambda row: row.method)
    ran = {method: {row.task for row in own} & set(scales) for method, own in by_method.items()}

    def rows_taken_in(tasks: set[str]) -> tuple[bool, int, int]:
        methods = sum(tasks <= own for own in ran.values())
        return bool(tasks) and methods > 1, methods * len(tasks), methods

    tasks = max(sorted(ran.values(), key=sorted), key=rows_taken_in, default=set[str]())
    counted = [row for row in rows if row.task in tasks and tasks <= ran[row.method]]
    unranked = [method for method, own in ran.items() if not tasks <= own]
    return Overall([task for task in scales if task in tasks], rank(counted, scales), unranked)
