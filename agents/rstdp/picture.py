"""What `explain` shows of the two kinds of network."""

from typing import Any

import numpy as np
from matplotlib.figure import SubFigure

from ...core import Array, Description
from ..pictures import draw_matrix
from ..spiking.dopamine import HIGHEST, Method
from ..spiking.sparse import MAX_WEIGHT, mean_weight
from .brain import Brain
from .embodied import FIRST_OUTPUT, INPUTS, Embodied, Memory
from .general import General

Groups = dict[str, dict[str, float]]
EVERY = 8
"""The raster of an embodied network has one in this many of its input and hidden neurons."""


def general_activity(general: General, brain: Brain) -> Groups:
    """The weights are frozen, so what changes is which of them carry spikes."""
    spikes, names, outputs = brain.neurons.spikes[0].tolist(), general.group_names, general.output_names
    cells = len(brain.features[0])
    in_use = brain.received[0, : len(outputs)].reshape(len(names), -1).mean(axis=1) / max(
        1, sum(spikes[:cells])
    )
    return {
        "spikes of place cells": {str(cell): spikes[cell] for cell in range(cells)},
        "spikes of output neurons": dict(zip(outputs, spikes[cells:], strict=False)),
        "mean weight of the synapses that carry spikes": dict(zip(names, in_use.tolist(), strict=True)),
        "dopamine": {"critic's error": float(brain.status[0]["dopamine"])},
    }


def embodied_activity(embodied: Embodied, memory: Memory) -> Groups:
    network, count = memory.networks, len(embodied.distances)
    synapses = network.synapses._make(rows[0] for rows in network.synapses)
    spikes, level = network.neurons.spikes[0].tolist(), network.dopamine.level[0]
    roles = np.digitize(np.arange(len(spikes)), (INPUTS, FIRST_OUTPUT, count))
    names = ("input", "hidden", "output")
    shown = (*range(0, FIRST_OUTPUT, EVERY), *range(FIRST_OUTPUT, count))
    weights = {
        f"{names[source]} to {names[target]}": mean_weight(synapses, roles == source, roles == target)
        for source, target in ((0, 1), (0, 2), (1, 2))
    }
    return {
        "spikes": {f"{names[roles[neuron]]} {neuron}": spikes[neuron] for neuron in shown},
        "mean weights": weights,
        "dopamine": {"centre": float(level[0]), "farthest": float(level[embodied.distances.argmax()])},
    }


def draw_general(general: General, genome: Array, figure: SubFigure) -> None:
    """For each input: what the place cells that watch it have learned, by where on it they lie."""
    genes, weights = general.split(genome), general.group_weights(genome)
    preference = weights - weights.mean(axis=1, keepdims=True)
    order = np.argsort(preference[:, -1], kind="stable")
    matrix, values = figure.subplots(2, height_ratios=(1, 1.5))
    draw_matrix(
        matrix,
        preference[order].T,
        general.group_names,
        [""] * len(order),
        "weight from each place cell, less its mean",
    )
    matrix.set(xticks=[], xlabel=f"place cells, by their weight to {general.group_names[-1]}")
    watched, centres = general.watched, genes.centres.reshape(-1, len(weights))
    rows = watched + np.random.default_rng(0).uniform(-0.3, 0.3, watched.shape)
    limit = float(abs(preference[:, -1]).max()) or MAX_WEIGHT
    colors = np.broadcast_to(preference[:, -1], watched.shape)
    style: dict[str, Any] = {
        "cmap": "RdBu",
        "vmin": -limit,
        "vmax": limit,
        "edgecolors": "#999",
        "linewidths": 0.2,
    }
    values.figure.colorbar(values.scatter(centres, rows, c=colors, s=16, **style), ax=values)
    values.set_yticks(range(len(general.input_names)), general.input_names, fontsize=7)
    values.set_title(
        f"the same for {general.group_names[-1]}, by what each cell watches", loc="left", fontsize=10
    )
    values.set_xlabel("the cell's centre on that input, in its own widths from the mean")
    values.invert_yaxis()


def draw_embodied(embodied: Embodied, description: Description, genome: Array, figure: SubFigure) -> None:
    method = Method(*embodied.parameters(genome[None])[0])
    grid = figure.add_gridspec(2, 1, height_ratios=(3, 1))
    body: Any = figure.add_subplot(grid[0], projection="3d")
    x, y, z = np.array(description.actuators).T
    shares = np.exp(-method.attenuation * embodied.distances[FIRST_OUTPUT:])
    dots = body.scatter(
        x, z, y, c=shares, s=60, cmap="plasma", vmin=0, vmax=1, edgecolors="#444", linewidths=0.4
    )
    body.set_box_aspect(np.ptp((x, z, y), axis=1) + 1e-9, zoom=1.3)
    body.set_axis_off()
    body.set_title("output neurons, by the share of a reward that reaches them", loc="left", fontsize=10)
    figure.colorbar(dots, ax=body, shrink=0.7)
    bars = figure.add_subplot(grid[1])
    drawn = bars.barh(
        [name.replace("_", " ") for name in Method._fields], np.divide(method, HIGHEST), color="#2166ac"
    )
    bars.bar_label(drawn, [f"{value:.3g}" for value in method], padding=3)
    bars.set(xlim=(0, 1.1), xticks=[])
    bars.set_title("the dopamine's parameters, within their ranges", loc="left", fontsize=10)
    bars.spines[["top", "right", "bottom"]].set_visible(False)
    bars.invert_yaxis()
