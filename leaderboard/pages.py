"""What the report and the site share: the parts of a page, and the templates that show them."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.ticker import MaxNLocator

from ..core.files import write_text
from . import tables
from .plots import Look, learning_curves, profiles
from .protocol import describe_budget
from .ranking import Standing, rank
from .rows import Row
from .statistics import LEAST_RUNS, Estimate, probability_of_improvement

FAILED_AT, FIRST_AT, LAST_AT = 2.0, 7.0, 96.0
"""Where, in percent of a strip of dots, a failed run is drawn and where the axis starts and ends."""


class Plot(NamedTuple):
    name: str
    caption: str
    svg: bytes

    @property
    def address(self) -> str:
        return f"data:image/svg+xml;base64,{b64encode(self.svg).decode()}"


class Ranking:
    """Standings, with the axis on which their runs are drawn and the plots that go with them."""

    def __init__(self, standings: list[Standing], look: Mapping[str, Look], plots: Sequence[Plot]) -> None:
        self.standings, self.look, self.plots = standings, look, plots
        scores = np.concatenate([sample for standing in standings for sample in standing.samples])
        finite = np.append(scores[np.isfinite(scores)], 0.0)
        self._low, self._high = float(finite.min()), float(finite.max()) if np.ptp(finite) else 1.0
        ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(self._low, self._high)
        self.ticks = [float(tick) for tick in ticks if self._low <= tick <= self._high]

    def place(self, score: float) -> str:
        share = (score - self._low) / (self._high - self._low)
        return f"{max(FAILED_AT, FIRST_AT + share * (LAST_AT - FIRST_AT)):.2f}%"

    def dots(self, standing: Standing) -> list[tuple[Row, int, float]]:
        """Each distinct run's row, seed and score."""
        pairs = zip(standing.rows, standing.samples, strict=True)
        return [(row, run.seed, float(sample[run.seed])) for row, sample in pairs for run in row.runs]

    def chance(self, ours: Standing, theirs: Standing) -> Estimate:
        return probability_of_improvement(ours.samples, theirs.samples)


def task_ranking(rows: Sequence[Row], look: Mapping[str, Look]) -> Ranking:
    standings, plots = rank(rows), []
    if trained := [row for row in rows if row.is_trained and row.median_run]:
        ordered = [standing.rows[0] for standing in standings]
        episodes = (
            trained[0].resolved.evaluation.curve_episodes or trained[0].resolved.evaluation.test_episodes
        )
        played = "test episode" if episodes == 1 else f"{episodes} test episodes"
        by_steps = (
            f"The champion so far, on the first {played}: "
            "the interquartile mean over runs, with its interval."
        )
        by_time = (
            "The same against process time on one thread, which compares implementations, not algorithms."
        )
        plots = [
            Plot("steps", by_steps, learning_curves(ordered, "steps", look)),
            Plot("time", by_time, learning_curves(ordered, "cpu_seconds", look)),
        ]
    return Ranking(standings, look, plots)


def overall_ranking(standings: list[Standing], look: Mapping[str, Look]) -> Ranking:
    caption = "Performance profiles: the share of runs that reach each normalised score. Higher is better."
    return Ranking(standings, look, [Plot("profiles", caption, profiles(standings, look))])


def write_page(path: Path, template: str, **values: Any) -> None:
    write_text(path, _templates().get_template(f"{template}.html.jinja").render(values))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"number": tables.number, "budget": describe_budget}
    shared: dict[str, Any] = {
        "interval_text": tables.interval_text,
        "remarks": tables.remarks,
        "failures": tables.failures,
        "least_runs": LEAST_RUNS,
    }
    templates.globals.update(shared)
    return templates
