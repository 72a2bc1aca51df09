"""The figures of the study eye-activity, after figures 5.7 to 5.9 of Dennis Wilson's thesis."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..agents import Agent
from ..core import Array
from ..envs.axons.tissue import MORPHOGENS, NO_SOMA, STEP_MS, synapses
from ..envs.eye_patterning import EyePatterning
from .development import watched
from .figures import grid, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EYES = {"left eye": "#d99100", "right eye": "#1488b0"}
GROUPS = (*EYES, "left brain", "right brain")
MAP_TIMES = (0.0, 1 / 30, 1 / 3, 1.0)
"""As shares of the episode."""


class Record(NamedTuple):
    """One episode. Neurons are sorted by their group."""

    frame: Array
    maps: dict[int, Array]
    """By millisecond, the field as (z, x, morphogen)."""
    spikes: Array
    """By millisecond and neuron."""
    groups: Array
    origins: Array
    """The eye that each neuron belongs to or ends up wired to, or -1."""
    counts: Array
    """Synapses by step, eye and side of the brain."""


def record(agent: Agent, task: EyePatterning) -> Record:
    map_steps = {max(1, round(share * task.max_episode_steps)) for share in MAP_TIMES}
    maps, spikes, counts, moments = {}, [], [], watched(agent, task)
    batch = next(moments)
    somata, eyes = batch.state.tissue.somata[0], 2 * task.eye_neurons
    sides = (somata["x"] > 0.5).astype(int)
    for step, _ in enumerate(moments, 1):
        spikes.append(somata["spikes"] >> np.arange(STEP_MS, dtype=np.uint64)[::-1, None] & np.uint64(1))
        counts.append(np.bincount(sides[synapses(batch.state.tissue, 0)] @ (2, 1), minlength=4).reshape(2, 2))
        if step in map_steps:
            maps[step * STEP_MS] = task.morphogens(batch.state, 0).mean(axis=1)
    in_brain = np.arange(len(somata)) >= eyes
    origins = np.where(in_brain, np.where(somata["inputs"] > 0, sides[somata["sources"][:, 0]], -1), sides)
    groups, neurons = 2 * in_brain + sides, np.flatnonzero(somata["kind"] != NO_SOMA)
    order = neurons[np.argsort(groups[neurons], kind="stable")]
    return Record(
        batch.draw(0), maps, np.vstack(spikes)[:, order], groups[order], origins[order], np.array(counts)
    )


def _by_stimulus(records: dict[str, Record], size: tuple[float, float]) -> tuple[Figure, list[Any]]:
    figure, panels = grid(2, 2, size, sharex=True, sharey=True)
    figure.supxlabel("time, ms")
    for axes, (stimulus, episode) in zip(panels.flat, records.items(), strict=True):
        axes.set_title(stimulus, loc="left")
        axes.set_xlim(0, len(episode.spikes))
    return figure, list(zip(panels.flat, records.values(), strict=True))


def draw_morphogens(episode: Record) -> Figure:
    figure = new_figure(9, 7.6)
    panels = figure.subplots(MORPHOGENS, len(episode.maps), sharex=True, sharey=True, squeeze=False)
    for morphogen, row in enumerate(panels):
        levels = np.stack(list(episode.maps.values()))[..., morphogen]
        style = {"cmap": "magma", "vmin": 0, "vmax": max(levels.max(), 1e-3), "interpolation": "bilinear"}
        for axes, level in zip(row, levels, strict=True):
            axes.imshow(level, origin="lower", extent=(0, 1, 0, 1), **style)
        figure.colorbar(row[0].images[0], ax=row, label=f"morphogen {morphogen}")
    for axes, ms in zip(panels[0], episode.maps, strict=True):
        axes.set(title=f"{ms:,} ms", xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
    figure.supxlabel("x")
    figure.supylabel("z")
    return figure


def draw_rasters(records: dict[str, Record]) -> Figure:
    figure, panels = _by_stimulus(records, (13, 7))
    for axes, episode in panels:
        for eye, color in enumerate(EYES.values()):
            ms, neurons = np.nonzero(episode.spikes * (episode.origins == eye))
            axes.plot(ms, neurons, "s", color=color, markersize=1, markeredgewidth=0)
        borders = np.searchsorted(episode.groups, range(len(GROUPS) + 1)) - 0.5
        axes.hlines(borders[1:-1], 0, len(episode.spikes), color="0.8", linewidth=0.6)
        axes.set_yticks((borders[:-1] + borders[1:]) / 2, GROUPS)
        axes.set_ylim(borders[0], borders[-1])
    return figure


def draw_synapses(records: dict[str, Record]) -> Figure:
    figure, panels = _by_stimulus(records, (11, 6))
    for axes, episode in panels:
        ms = STEP_MS * np.arange(1, len(episode.counts) + 1)
        for eye, (name, color) in enumerate(EYES.items()):
            axes.step(ms, episode.counts[:, eye, 1 - eye], color=color, label=f"{name}, crossed")
            axes.step(ms, episode.counts[:, eye, eye], color=color, linestyle=":", label=f"{name}, wrong")
        axes.yaxis.get_major_locator().set_params(integer=True)
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False
    )
    figure.supylabel("synapses")
    return figure
