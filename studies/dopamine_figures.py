"""The figures of the study `dopamine`."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..agents.spiking.dopamine import HIGHEST, Method, MethodName
from ..core import Array
from .estimates import band
from .figures import grid

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EVOLVED: dict[MethodName, str] = {"R-STDP": "#1b9e77", "DA-STDP": "#2166ac", "IFDM-STDP": "#c0392b"}
"""With their colours."""
GREY = "#555555"


class Results(NamedTuple):
    """Of one body. Each array has a row for each run."""

    searches: dict[str, dict[str, Array]]
    distances: dict[str, Array]
    shuffled: dict[str, Array]
    published: Method


def draw_distances(results: dict[str, Results]) -> Figure:
    figure, (panels,) = grid(1, len(results), (11, 4.6), sharex=True, sharey=True)
    for axes, (body, found) in zip(panels, results.items(), strict=True):
        rows = []
        for name, runs in found.distances.items():
            color = next((own for method, own in EVOLVED.items() if method == name), GREY)
            rows.append((name, runs, color, color))
            if name in found.shuffled:
                rows.append(("with shuffled rewards", found.shuffled[name], color, "none"))
        for place, (_, runs, color, fill) in enumerate(rows):
            axes.plot(runs, np.full(len(runs), place), "o", color=color, markerfacecolor=fill, alpha=0.6)
            axes.vlines(np.median(runs), place - 0.35, place + 0.35, color=color)
        axes.set_yticks(range(len(rows)), [row[0] for row in rows])
        axes.set(xscale="log", xlabel="final distance", ylim=(len(rows) - 0.5, -0.5))
        axes.grid(axis="x", which="both", alpha=0.2)
        axes.set_title(body, loc="left")
    return figure


def draw_searches(results: dict[str, Results]) -> Figure:
    figure, (panels,) = grid(1, len(results), (11, 3.6))
    for axes, (body, found) in zip(panels, results.items(), strict=True):
        for name, color in EVOLVED.items():
            means = found.searches[name]["distances"].mean(axis=2).T
            band(axes, np.arange(len(means)) + 1, means, color, name)
        axes.axhline(
            np.median(found.distances["STDP"]), color=GREY, linestyle=":", label="STDP, on test lives"
        )
        axes.locator_params(axis="x", integer=True)
        axes.set(xlabel="generation", ylabel="final distance")
        axes.set_title(body, loc="left")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def draw_parameters(results: dict[str, Results]) -> Figure:
    figure, panels = grid(len(results), len(HIGHEST), (11, 5), sharex="col", sharey="row")
    color = EVOLVED["IFDM-STDP"]
    for row, (body, found) in zip(panels, results.items(), strict=True):
        search = found.searches["IFDM-STDP"]
        leads = search["distances"] - search["distances"].mean(axis=2, keepdims=True)
        for parameter, axes in enumerate(row):
            ended = search["ended"][:, parameter]
            axes.scatter(search["tried"][..., parameter], leads, s=7, color=color, alpha=0.4, linewidths=0)
            axes.plot(
                ended, np.full(len(ended), 0.03), "^", color="black", transform=axes.get_xaxis_transform()
            )
            axes.axvline(found.published[parameter], color=GREY, linestyle="--", linewidth=1)
        row[0].set_ylabel(f"{body}: lead in distance")
    for axes, name in zip(panels[-1], Method._fields, strict=True):
        axes.set_xlabel(name.replace("_", " "))
    return figure
