"""The figures of the study `neuromodulation`."""

from typing import Any

import numpy as np

from ..core import Array
from .estimates import band
from .figures import grid

COLORS = {"default": "#7f7f7f", "tuned": "#3b7fbf", "evolved": "#d9730d"}
SEEN = ("mean", "deviation", "gradient mean", "gradient deviation")


def evolution(logs: dict[str, dict[str, Any]]) -> Any:
    figure, (panels,) = grid(1, len(logs) + 1, (13, 3.6))
    for axes, (name, log) in zip(panels, logs.items(), strict=False):
        generations = 1 + np.arange(len(log["best"]))
        for line, color in (("best", COLORS["evolved"]), ("mean", COLORS["default"])):
            axes.plot(generations, log[line], color=color, label=f"{line} of the generation")
        axes.set(title=f"Nm{name}", xlabel="generation", ylabel="training accuracy", ylim=(0, 1))
        panels[-1].plot(generations, log["proteins"], label=f"Nm{name}")
    panels[-1].set(title="Size", xlabel="generation", ylabel="mean proteins")
    for axes in panels[[0, -1]]:
        axes.legend(frameon=False)
    return figure


def accuracy(curves: dict[str, dict[tuple[str, str], Array]]) -> Any:
    """By network, then by base and kind: training and test accuracy x epochs x seeds."""
    bases = list(dict.fromkeys(base for base, _ in next(iter(curves.values()))))
    figure, panels = grid(2 * len(bases), len(curves), (13, 5 * len(bases)), sharex=True, sharey=True)
    for column, (title, methods) in enumerate(curves.items()):
        for (base, kind), runs in methods.items():
            for part, images in enumerate(("training", "test")):
                row = panels[2 * bases.index(base) + part]
                band(row[column], 1 + np.arange(runs.shape[1]), runs[part], COLORS[kind], kind)
                row[0].set(ylabel=f"{base}: {images} accuracy, %", ylim=(0, 101))
        panels[0, column].set_title(title)
        panels[-1, column].set_xlabel("epoch")
    figure.legend(
        *panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    return figure


def behaviour(trace: dict[str, list[list[float]]], chosen: tuple[str, ...]) -> Any:
    """Each entry of the trace is steps x tensors, in which weights and biases take turns."""
    from matplotlib import colormaps

    figure, panels = grid(2, len(SEEN), (13, 6), sharex=True)
    for row, names, verb in ((panels[0], SEEN, "sees"), (panels[1], chosen, "chooses")):
        for axes, name in zip(row, names, strict=False):
            for tensor, values in enumerate(np.transpose(trace[name])):
                layer, is_bias = divmod(tensor, 2)
                axes.plot(
                    values,
                    color=colormaps["viridis"](0.9 * trace["location"][0][tensor]),
                    linestyle=":" if is_bias else "-",
                    linewidth=1.1,
                    label=f"{'bias' if is_bias else 'weights'} {layer}",
                )
            axes.set(title=f"{verb}: {name}", xlabel="step" if names is chosen else "")
    for unused in panels[1, len(chosen) :]:
        unused.set_axis_off()
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure
