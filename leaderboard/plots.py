"""Learning curves and performance profiles, as SVG small enough to read on a phone."""

import io
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, PercentFormatter

from ..core import Array
from ..evolution.result import CurvePoint
from .ranking import Standing
from .rows import Row, RunRecord
from .statistics import interval, iqm, performance_profile
from .tables import number

COLORS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#6f4cb3", "#56b4e9", "#8c564b"),
    *("#8a9a1b", "#c2185b", "#14307a", "#1b5e20", "#ff8a80", "#00b8b0", "#b39ddb", "#5fd35f"),
)
GREYS = ("#9aa1ab", "#3d4450")
DASHES = ("-", "-.", ":")
CURVE_POINTS = 80
HEADROOM = 1.5
"""A level line this many times the curves' height above them would flatten them, so it is only named."""
MAX_NAME_LETTERS = 24
LEGEND_LETTERS, HANDLE_LETTERS = 62, 6
"""The width of a legend, and of the sample of a line in it."""
STYLE: Any = {
    "font.size": 9.5,
    "text.parse_math": False,  # A name with dollar signs stays text.
    "svg.hashsalt": "evolarium",  # The same rows give the same file.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa1ab",
    "axes.grid": True,
    "grid.color": "#eceef1",
}

Axis = Literal["steps", "cpu_seconds"]


class Look(NamedTuple):
    color: str
    dashes: str


def looks(rows: Iterable[Row]) -> dict[str, Look]:
    """One look for each method, the same in all of a report's pictures. Those that learn nothing are grey."""
    is_fixed = {row.method: row.is_fixed for row in rows}
    chosen = {}
    for fixed, colors, dashes in ((False, COLORS, DASHES), (True, GREYS, ("--", ":"))):
        for index, method in enumerate(sorted(name for name in is_fixed if is_fixed[name] == fixed)):
            chosen[method] = Look(colors[index % len(colors)], dashes[index // len(colors) % len(dashes)])
    return chosen


def curve_scores(row: Row, axis: Axis) -> tuple[Array, Array]:
    """A grid, and at each point the latest score of each run. It starts once every run has a score."""
    curves = [_points(run, row.resolved.evaluation.curve_episodes) for run in row.runs if not run.failure]
    spent = [np.array([getattr(point, axis) for point in curve], float).clip(1e-6) for curve in curves]
    start, end = max(each[0] for each in spent), max(each[-1] for each in spent)
    grid = np.geomspace(start, end, CURVE_POINTS).clip(start, end)
    scores = np.full((CURVE_POINTS, len(row.runs)), -np.inf)  # The columns left over are the failed runs.
    for column, (curve, moments) in enumerate(zip(curves, spent, strict=True)):
        scores[:, column] = np.array([point.score for point in curve])[
            moments.searchsorted(grid, "right") - 1
        ]
    return grid, np.where(np.isnan(scores), -np.inf, scores)


def _points(run: RunRecord, episodes: int) -> list[CurvePoint]:
    """The curve, ended by the champion's score on the same episodes."""
    assert run.result
    last = float(np.mean(run.result.returns[: episodes or None]))
    return [*run.result.curve, CurvePoint(run.result.champion_steps, run.result.cpu_seconds, last)]


def learning_curves(rows: Sequence[Row], axis: Axis, look: Mapping[str, Look]) -> bytes:
    """A method with no curve of its own is a level line."""
    with rc_context(STYLE):
        axes, lines = _axes(len(rows)), []
        for row in (row for row in rows if row.is_trained and row.median_run):
            color, dashes = look[row.method]
            grid, scores = curve_scores(row, axis)
            end = {"marker": "o", "markevery": [-1], "markersize": 4}
            (line,) = axes.plot(grid, iqm(scores), color=color, linestyle=dashes, **end)
            lines.append((_shortened(row.method), line))
            if (band := interval(iqm, scores)) is not None:
                axes.fill_between(grid, *band, color=color, alpha=0.14, linewidth=0)
        bottom, top = axes.get_ylim()
        for row in (row for row in rows if not row.is_trained and np.isfinite(row.estimate.value)):
            level, name = row.estimate.value, _shortened(row.method)
            style = {"color": look[row.method].color, "linestyle": "--", "linewidth": 1.1}
            if level > top + HEADROOM * (top - min(bottom, 0)):
                lines.append((f"{name}: {number(level)}, above", axes.plot([], **style)[0]))
            else:
                lines.append((name, axes.axhline(level, **style)))
        axes.set(xscale="log", xlabel="env steps" if axis == "steps" else "CPU seconds", ylabel="return")
        _label_log_axis(axes, EngFormatter(sep="") if axis == "steps" else "{x:g}")
        return _svg(axes, lines)


def _label_log_axis(axes: Any, formatter: Any) -> None:
    """A short axis has too few powers of ten to be read by."""
    low, high = axes.get_xlim()
    if high / low < 10:
        axes.set_xscale("linear")
    elif high / low < 200:
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(formatter)
    axes.xaxis.set_minor_formatter(NullFormatter())


def profiles(standings: Sequence[Standing], look: Mapping[str, Look]) -> bytes:
    scores = np.concatenate([[0.0, 1.0], *(sample for standing in standings for sample in standing.samples)])
    thresholds = np.unique(scores[np.isfinite(scores)])
    with rc_context(STYLE):
        axes, lines = _axes(len(standings)), []
        for standing in standings:
            color, dashes = look[standing.method]
            shares = performance_profile(standing.samples, thresholds)
            (line,) = axes.step(thresholds, shares, where="pre", color=color, linestyle=dashes)
            lines.append((_shortened(standing.method), line))
        axes.set(xlabel="normalised score", ylabel="runs that reach it", ylim=(-0.03, 1.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        return _svg(axes, lines)


def _axes(methods: int) -> Any:
    return Figure(figsize=(4.8, 3.0 + 0.08 * methods), layout="constrained").subplots()


def _shortened(name: str) -> str:
    return name if len(name) <= MAX_NAME_LETTERS else f"{name[: MAX_NAME_LETTERS - 1]}…"


def _svg(axes: Any, lines: list[tuple[str, Any]]) -> bytes:
    widths = [HANDLE_LETTERS + len(name) for name, _ in lines]
    columns = len(lines) if sum(widths) <= LEGEND_LETTERS else LEGEND_LETTERS // max(widths)
    axes.figure.legend(
        [line for _, line in lines],
        [f" {name}" for name, _ in lines],  # Matplotlib hides a label that starts with an underscore.
        loc="outside upper center",
        ncols=max(1, columns),
        frameon=False,
        columnspacing=1.0,
        handlelength=1.6,
        handletextpad=0.2,
    )
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The table beside it has the name in full.
        axes.figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return file.getvalue()
