"""An AGRN as a graph of its strongest links, above its whole matrix of weights."""

from typing import Any

import numpy as np
from matplotlib.figure import SubFigure
from matplotlib.patches import FancyArrowPatch

from ...core import Array
from ..pictures import draw_matrix, weigh_input_rows

ENHANCING, INHIBITING = "#2166ac", "#b2182b"
MAX_LINKS = 50


def draw_network(figure: SubFigure, weights: Array, inputs: list[str], outputs: list[str]) -> None:
    """`weights` has a row for each input and regulator, and a column for each output and regulator."""
    weights, title = weigh_input_rows(weights, "every weight, from row to column")
    regulators = [f"r{index}" for index in range(len(weights) - len(inputs))]
    graph, matrix = figure.subplots(2, height_ratios=(3, 2))
    _draw_graph(graph, weights, inputs, outputs, regulators)
    draw_matrix(matrix, weights, inputs + regulators, outputs + regulators, title)


def _column(x: float, count: int) -> list[tuple[float, float]]:
    return [(x, 1.1 - 2.2 * (index + 0.5) / count) for index in range(count)]


def _draw_graph(
    axes: Any, weights: Array, inputs: list[str], outputs: list[str], regulators: list[str]
) -> None:
    angles = 2 * np.pi * (np.arange(len(regulators)) + 0.3) / max(1, len(regulators))
    ring = list(zip(0.65 * np.sin(angles), 0.9 * np.cos(angles), strict=True))
    left, right = _column(-1.4, len(inputs)), _column(1.4, len(outputs))
    sources, targets, strengths = left + ring, right + ring, np.abs(weights) / (np.abs(weights).max() or 1.0)
    strongest = [link for link in np.argsort(strengths, axis=None)[-MAX_LINKS:] if strengths.flat[link] > 0]
    for link in strongest:
        source, target = np.unravel_index(link, weights.shape)
        strength, color = strengths[source, target], ENHANCING if weights[source, target] > 0 else INHIBITING
        style = {"linewidth": 0.3 + 2.2 * strength, "alpha": 0.2 + 0.7 * float(strength)}
        if sources[source] == targets[target]:
            axes.scatter(*sources[source], s=520, facecolors="none", edgecolors=color, **style)
        else:
            arrow = {"arrowstyle": "-|>", "mutation_scale": 10, "connectionstyle": "arc3,rad=0.1"}
            axes.add_patch(
                FancyArrowPatch(
                    sources[source], targets[target], color=color, shrinkA=7, shrinkB=9, **arrow, **style
                )
            )
    for places, names, color, size, shift, align in (
        (left, inputs, "#7fc97f", 90, -0.1, "right"),
        (right, outputs, "#fdc086", 90, 0.1, "left"),
        (ring, regulators, "#e4e0f0", 260, 0.0, "center"),
    ):
        for (x, y), name in zip(places, names, strict=True):
            axes.scatter(x, y, s=size, color=color, edgecolors="#444444", linewidth=0.6, zorder=3)
            axes.text(
                x + shift, y, name, ha=align, va="center", fontsize=8 if len(names) < 20 else 6, zorder=4
            )
    axes.set_title(
        f"the {len(strongest)} strongest links: blue enhances, red inhibits", loc="left", fontsize=10
    )
    axes.set(xlim=(-2.2, 2.0), ylim=(-1.15, 1.15))
    axes.axis("off")
