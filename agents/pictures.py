"""Pictures of weight matrices, for `explain`."""

from contextvars import ContextVar
from typing import Any

import numpy as np
from matplotlib.figure import SubFigure

from ..core import Array

MAX_LABELS = 32
INPUT_RMS: ContextVar[Array | None] = ContextVar("input_rms", default=None)
"""The root mean square of each network input in the episode that is being explained.

It is no parameter of `Family.draw`, which users' families override.
"""


def weigh_input_rows(weights: Array, title: str) -> tuple[Array, str]:
    """The weights with their first rows, the inputs', multiplied by `INPUT_RMS`, and a title that says so."""
    if (input_rms := INPUT_RMS.get()) is None:
        return weights, title
    factors = np.ones(len(weights))
    factors[: len(input_rms)] = input_rms
    return weights * factors[:, None], f"{title}, times an input's RMS"


def draw_matrix(axes: Any, weights: Array, sources: list[str], targets: list[str], title: str) -> None:
    """Blue for positive and red for negative, one row per source."""
    limit = float(abs(weights).max()) or 1.0
    image = axes.imshow(weights, cmap="RdBu", vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest")
    for axis, names, rotation in ((axes.yaxis, sources, 0), (axes.xaxis, targets, 90)):
        every = -(-len(names) // MAX_LABELS)
        axis.set_ticks(range(0, len(names), every), names[::every], fontsize=7, rotation=rotation)
    axes.set_title(title, loc="left", fontsize=10)
    axes.figure.colorbar(image, ax=axes)


def draw_layers(figure: SubFigure, layers: list[Array], names: list[tuple[list[str], list[str]]]) -> None:
    """Each layer's weights, with its biases as the last row. `names` has its sources' and targets' names."""
    panels = figure.subplots(len(layers), squeeze=False)[:, 0]
    for index, (axes, layer, (sources, targets)) in enumerate(zip(panels, layers, names, strict=True)):
        title = f"layer {index + 1}: weight from row to column"
        if sources == names[0][0]:  # A readout may take the inputs too.
            layer, title = weigh_input_rows(layer, title)
        draw_matrix(axes, layer, [*sources, "bias"], targets, title)
