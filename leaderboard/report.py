"""A comparison's report: CSV files, plots, and one HTML file that needs no other."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..core.files import replacing, write_text
from ..envs import make_task
from .pages import overall_ranking, task_ranking, write_page
from .plots import looks
from .protocol import Protocol, Scale
from .ranking import grouped, rank_overall
from .rows import Inapplicable, Row
from .tables import number, runs_csv, summary_csv


def write_report(
    rows: Sequence[Row], inapplicable: Sequence[Inapplicable], protocol: Protocol, folder: Path
) -> Path:
    (folder / "plots").mkdir(parents=True, exist_ok=True)
    write_text(folder / "summary.csv", summary_csv(rows))
    write_text(folder / "runs.csv", runs_csv(rows))

    look, by_task = looks(rows), grouped(rows, lambda row: row.task)
    scales = {task: _scale(own, protocol) for task, own in by_task.items()}
    overall = rank_overall(rows, {task: scale for task, (scale, _) in scales.items()})
    rankings = {task: task_ranking(own, look) for task, own in by_task.items()}
    across = overall_ranking(overall.standings, look)
    for name, ranking in [*rankings.items(), ("overall", across)]:
        for plot in ranking.plots:
            with replacing(folder / "plots" / f"{name}-{plot.name}.svg") as file:
                file.write(plot.svg)
    write_page(
        folder / "report.html",
        "report",
        by_task=by_task,
        rankings=rankings,
        overall=overall,
        across=across,
        scales=[f"On {task}, {scales[task][1]}." for task in overall.tasks],
        inapplicable=inapplicable,
    )
    return folder / "report.html"


def _scale(rows: list[Row], protocol: Protocol) -> tuple[Scale, str]:
    """The protocol's scale where the task is the protocol's, and how to read it."""
    task = rows[0].task
    if task in protocol.tasks and all(row.resolved.task == make_task(task) for row in rows if row.config):
        zero, one = scale = protocol.tasks[task].scale
        return scale, f"0 is random play ({number(zero)}) and 1 is the protocol's reference ({number(one)})"
    scores = [score for row in rows for score in row.scores.tolist() if np.isfinite(score)] or [0.0]
    zero, one = min(scores), max(scores)
    meaning = f"0 is the worst run here ({number(zero)}) and 1 is the best ({number(one)})"
    return Scale(zero, one if one > zero else zero + 1), meaning
