"""Rows as text: for the terminal and as CSV. A method's name stays text in both."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from .entries import Entry
from .rows import USUAL_FLAGS, Inapplicable, Row
from .statistics import LEAST_RUNS, Estimate

FORMULA_STARTS = ("=", "+", "-", "@")
RUN_COSTS = ("steps", "champion_steps", "evaluations", "seconds", "cpu_seconds")


def number(value: float) -> str:
    if value == -math.inf:
        return "failed"
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:z.{1 if abs(value) >= 10 else 2 if abs(value) >= 1 else 3}f}"


def interval_text(estimate: Estimate, rows: Sequence[Row]) -> str:
    if all(row.is_fixed for row in rows):
        return "same every run"
    if estimate.low is None or estimate.high is None:
        return f"under {LEAST_RUNS} runs"
    return f"{number(estimate.low)} to {number(estimate.high)}"


def remarks(rows: Sequence[Row]) -> list[str]:
    """What a reader must know before trusting a method's score."""
    failed = sum(row.failed for row in rows)
    trials = [row.tuning_trials for row in rows if isinstance(row, Entry) and row.is_trained]
    flags = [row.get_flags() for row in rows]
    notes = {
        f"{failed} failed": failed,
        "untuned": 0 in trials,
        "trained elsewhere": any(row.config is None for row in rows),
        "past the budget": any(row_flags["is_past_budget"] for row_flags in flags),
        "not held out": not all(row_flags["is_held_out"] for row_flags in flags),
        "not reproducible": not all(row_flags["is_reproducible"] for row_flags in flags),
        "truncated": any(row_flags["truncated_episodes"] for row_flags in flags),
    }
    return [note for note, holds in notes.items() if holds]


def failures(rows: Iterable[Row]) -> list[str]:
    return [
        f"{row.title}, seed {run.seed}, failed: {run.failure}"
        for row in rows
        for run in row.runs
        if run.failure
    ]


def score_table(
    groups: Iterable[Sequence[Row]],
    *,
    unranked: Sequence[Row] = (),
    inapplicable: Sequence[Inapplicable] = (),
) -> Group:
    """Each group with its best row first. `unranked` rows were timed on another machine, and come last."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in ("task", "track", "method", "preset"):
        table.add_column(heading, overflow="fold")
    for heading in ("runs", "IQM", "95% interval"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column()
    lines = [f"{pair.task}/{pair.method} does not apply: {pair.reason}" for pair in inapplicable]
    for rows in groups:
        for row in sorted(rows, key=lambda row: (row in unranked, -row.estimate.value)):
            notes = remarks([row]) + ["other machine"] * (row in unranked)
            figures = str(row.seeds), number(row.estimate.value), interval_text(row.estimate, [row])
            table.add_row(
                *map(
                    Text,
                    (
                        row.task,
                        row.track or "",
                        row.method,
                        row.preset,
                        *figures,
                        ", ".join(notes),
                    ),
                )
            )
        table.add_section()
        lines += failures(rows)
    return Group(table, *map(Text, lines))


def render(table: Group) -> str:
    text = io.StringIO()
    Console(file=text, width=110, force_jupyter=False, force_terminal=False).print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def summary_csv(rows: Iterable[Row]) -> str:
    lines = []
    for row in rows:
        scores = {name: value for name, value in row.summary().items() if name not in USUAL_FLAGS}
        lines.append(scores | {"failed": row.failed, "preset": row.preset} | row.get_flags())
    return _csv(lines)


def runs_csv(rows: Iterable[Row]) -> str:
    """A line for each run. An agent that learns nothing has one, which stands for all its seeds."""
    return _csv(
        [
            {"task": row.task, "method": row.method, "track": row.track, "seed": run.seed, "score": run.score}
            | {cost: getattr(run.result, cost) if run.result and row.config else None for cost in RUN_COSTS}
            | {"failure": run.failure}
            for row in rows
            for run in row.runs
        ]
    )


def _csv(lines: list[dict[str, Any]]) -> str:
    def cell(value: Any) -> Any:
        if isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS):
            return f"'{value}"  # A spreadsheet would run it as a formula.
        return None if value == -math.inf else value

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([list(lines[0]), *(map(cell, line.values()) for line in lines)])
    return text.getvalue()
