"""A run's learning curve, drawn from its log."""

import csv
from itertools import islice
from threading import Lock

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from ..core.files import replacing
from .config import Config
from .folder import RunFolder
from .result import Result

MAX_POINTS = 2000
LINES = {
    "best": ("best of the generation (training)", "#9ec5e8", 0.8),
    "mean": ("mean of the generation (training)", "#3b7fbf", 0.8),
    "validation": ("champion (validation)", "#d9730d", 2.0),
}


_DRAWING = Lock()
"""Runs that share a GPU end in threads, and matplotlib is not thread-safe."""


def draw_curve(folder: RunFolder, config: Config, result: Result) -> None:
    with _DRAWING:
        _draw_curve(folder, config, result)


def _draw_curve(folder: RunFolder, config: Config, result: Result) -> None:
    with folder.log.open(newline="") as log:
        rows = islice(csv.DictReader(log), 0, None, 1 + result.generations // MAX_POINTS)
        steps, *columns = np.array([[float(row[name]) for name in ("steps", *LINES)] for row in rows]).T
    figure = Figure(figsize=(8, 4.5), dpi=110, layout="constrained")
    axes = figure.subplots()
    for values, (label, color, width) in zip(columns, LINES.values(), strict=True):
        axes.plot(
            steps, values, color=color, linewidth=width, label=label, marker="." if len(steps) < 20 else ""
        )
    axes.plot(
        result.champion_steps, result.score, "k*", markersize=12, label=f"champion (test): {result.score:.4g}"
    )
    title = f"{config.agent_name} on {type(config.task).__name__}, seed {config.seed}"
    axes.set(title=title, xlabel="steps", ylabel="return")
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    with replacing(folder.curve) as file:
        figure.savefig(file, format="png")
