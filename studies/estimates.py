"""The median over runs and its bootstrap interval, in a table's cell or as a band in a figure."""

from typing import Any

import numpy as np

from ..core import Array
from ..leaderboard.statistics import interval


def _median(runs: Array) -> Array:
    return np.median(runs, axis=-1)


def with_interval(runs: Array, decimals: int) -> str:
    middle, bounds = f"{_median(runs):.{decimals}f}", interval(_median, runs)
    return middle if bounds is None else f"{middle} ({bounds[0]:.{decimals}f} to {bounds[1]:.{decimals}f})"


def band(axes: Any, x: Array, runs: Array, color: str, label: str) -> None:
    """`runs` has a row for each x."""
    axes.plot(x, _median(runs), color=color, label=label, linewidth=1.4)
    if (bounds := interval(_median, runs)) is not None:
        axes.fill_between(x, *bounds, color=color, alpha=0.2, linewidth=0)
