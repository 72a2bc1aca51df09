"""The figures of the study neuron-function."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from ..agents import Agent
from ..evolution.problems.data import load_rows
from ..evolution.problems.spike_clustering import SpikeClustering, adjusted_rand_index
from .figures import grid

if TYPE_CHECKING:
    from .neuron_function import Tested

ORDERS = {"in_order": ("rows in file order", "#b2182b"), "shuffled": ("shuffled rows", "#2166ac")}
SPECIES = ("setosa", "versicolor", "virginica")


def draw_scores(results: dict[str, list[Tested]], best: dict[str, Tested], thesis: float) -> Figure:
    figure, ((axes,),) = grid(1, 1, (11, 4.6))
    generator = np.random.default_rng(0)
    for offset, (field, (label, color)) in zip((-0.2, 0.2), ORDERS.items(), strict=True):
        for place, (name, runs) in enumerate(results.items()):
            scores, middle = getattr(best[name], field), place + offset
            spread = generator.uniform(-0.12, 0.12, len(scores))
            axes.scatter(middle + spread, scores, s=7, color=color, alpha=0.35, linewidths=0)
            means = [getattr(run, field).mean() for run in runs]
            axes.hlines(means, middle - 0.17, middle + 0.17, color=color, label="" if place else label)
    axes.axhline(thesis, color="#333333", linestyle="--", linewidth=0.8, label="the thesis's best mean")
    axes.set_xticks(range(len(results)), list(results))
    axes.set_ylabel("adjusted Rand index on iris")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def draw_champion(task: SpikeClustering, agent: Agent, seed: int) -> Figure:
    features, targets, _ = load_rows(task.data, classifies=True)
    figure, panels = grid(2, 2, (11, 5.6), width_ratios=(2.6, 1))
    for (raster, plane), (field, (label, _)) in zip(panels, ORDERS.items(), strict=True):
        counts = task.replace(shuffled=field == "shuffled").spike_counts(agent, features, seed)
        clusters = counts.argmax(axis=1)
        colors = [f"C{neuron}" for neuron in clusters]
        image = raster.imshow(counts.T, aspect="auto", cmap="Greys", vmin=0, interpolation="nearest")
        raster.scatter(range(len(clusters)), clusters, s=12, c=colors, edgecolors="white", linewidths=0.4)
        raster.set_xticks([np.flatnonzero(targets == kind).mean() for kind in range(len(SPECIES))], SPECIES)
        for border in np.flatnonzero(np.diff(targets)):
            raster.axvline(border + 0.5, color="#b2182b", linewidth=0.8)
        raster.set_title(f"{label}: ARI {adjusted_rand_index(targets, clusters):.2f}", loc="left")
        raster.set_ylabel("output neuron")
        figure.colorbar(image, ax=raster, label="spikes", pad=0.01)
        plane.scatter(features[:, 2], features[:, 1], s=14, c=colors)
        plane.set(xlabel="petal length", ylabel="sepal width")
    return figure
