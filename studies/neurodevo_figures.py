"""The pictures of the study neurodevo."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..agents.neurodevo import Snapshot
from ..core import Array
from .figures import grid

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BEST, MEAN, TEST = "#2166ac", "#999999", "#c0392b"
FEATURES = ["sepal length", "sepal width", "petal length", "petal width"]
CHANCE = 1 / 3


def _finish(axes: Any, name: str) -> None:
    axes.axhline(CHANCE, color="#555555", linestyle=":", linewidth=0.8)
    axes.set_title(name, loc="left", fontsize=11)


def draw_evolution(curves: dict[str, list[Array]]) -> Figure:
    figure, (panels,) = grid(1, len(curves), (13, 3.8), sharey=True)
    for axes, (name, runs) in zip(panels, curves.items(), strict=True):
        for generations, best, mean in (run.T for run in runs):
            axes.plot(generations, best, color=BEST, linewidth=1.2, label="best", zorder=3)
            axes.plot(generations, mean, color=MEAN, linewidth=0.8, label="mean")
        _finish(axes, name)
    panels[0].legend(handles=panels[0].lines[:2], frameon=False, loc="upper left")
    panels[0].set_ylabel("fitness: accuracy in the last epoch")
    figure.supxlabel("generation", fontsize=10)
    return figure


def draw_lives(exams: dict[str, dict[str, Array]]) -> Figure:
    figure, panels = grid(len(exams) // 3, 3, (11, 6), sharex=True, sharey=True)
    for axes, (name, exam) in zip(panels.flat, exams.items(), strict=True):
        epochs = np.arange(exam["epochs"].shape[1]) + 1
        axes.plot(epochs, exam["epochs"].T, color=BEST, linewidth=1.2)
        axes.plot([0, len(epochs) + 1], [exam["before"], exam["after"]], "o", color=TEST, alpha=0.6)
        axes.set_xticks(range(len(epochs) + 2), ["before", *map(str, epochs), "after"])
        axes.set_ylim(0, 1.03)
        _finish(axes, name)
    figure.supxlabel("epoch", fontsize=10)
    figure.supylabel("accuracy", fontsize=10)
    return figure


def draw_brains(brains: dict[str, Snapshot]) -> Figure:
    from ..agents.neurodevo.picture import draw_brain

    figure, panels = grid(len(brains) // 2, 2, (13, 13))
    for axes, (name, brain) in zip(panels.flat, brains.items(), strict=True):
        draw_brain(axes, brain, FEATURES, [f"label {label}" for label in range(3)], name)
    return figure
