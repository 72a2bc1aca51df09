"""Eye patterning's picture: the tissue, beside the counts, each morphogen's map and the latest spikes."""

from typing import TYPE_CHECKING

import numpy as np

from ...core import Array
from ..axons.drawing import EDGE, MORPHOGEN_COLORS, Cube, relative_levels, shaded
from ..axons.tissue import INPUT, NO_SOMA, NOBODY, STEP_MS, Tissue, positions
from ..canvas import GOLD, HEIGHT, INK, MUTED, NIGHT, RED, WHITE, WIDTH, Canvas, Color
from .rules import VisualSystem

if TYPE_CHECKING:
    from .task import EyePatterning

EYE_COLORS = (GOLD, (110, 232, 255))
"""The left eye's and the right's. A brain neuron takes the colour of its input."""
FREE_NEURON = (120, 128, 170)
PANEL, MAP_SIDE, RASTER_MS = 396, 52, 58


def draw(task: EyePatterning, systems: VisualSystem, lane: int, steps: int) -> Array:
    canvas, morphogens = Canvas(), task.morphogens(systems, lane)
    canvas.box(NIGHT, 0, 0, WIDTH, HEIGHT)
    somata = systems.tissue.somata[lane]
    origins = np.where(somata["kind"] == INPUT, np.arange(len(somata)), somata["sources"][:, 0])
    wired = (somata["kind"] == INPUT) | (somata["inputs"] > 0)
    colors: list[Color] = [
        EYE_COLORS[origin >= task.eye_neurons] if is_wired else FREE_NEURON
        for origin, is_wired in zip(origins.tolist(), wired.tolist(), strict=True)
    ]
    _tissue(canvas, systems.tissue, lane, morphogens, colors)

    counts = task.tallies(systems, lane)
    for index, (label, value, color) in enumerate(
        (("CROSSED", counts["crossed"], WHITE), ("WRONG", counts["wrong"], RED))
    ):
        canvas.readout(label, str(value), PANEL + 120 * index, 14, color)
    canvas.text(MUTED, "MORPHOGENS, FROM THE FRONT", PANEL, 66, 15)
    _maps(canvas, morphogens, 74)
    canvas.text(MUTED, f"SPIKES UP TO {(steps + 1) * STEP_MS} MS", PANEL, 152, 15)
    _raster(canvas, somata, colors, 160, HEIGHT - 14)
    return canvas.frame()


def _tissue(canvas: Canvas, tissues: Tissue, lane: int, morphogens: Array, colors: list[Color]) -> None:
    cube, somata, cones = Cube(canvas, 16, HEIGHT - 14, 266), tissues.somata[lane], tissues.cones[lane]
    cube.glow(morphogens, 150)
    cube.edges(in_front=False)
    canvas.path(EDGE, cube.at([(0.5, 0, 0), (0.5, 1, 0), (0.5, 1, 1), (0.5, 0, 1), (0.5, 0, 0)]))
    places = np.flatnonzero(cones["neuron"] != NOBODY)
    cube.axons(tissues, lane, places, (colors[neuron] for neuron in cones["neuron"][places]), 1)
    centres = cube.at(positions(somata)).tolist()
    for index in np.argsort(-somata["y"], kind="stable").tolist():
        soma = somata[index]
        if soma["kind"] == NO_SOMA:
            canvas.disc(FREE_NEURON, centres[index], 1)
            continue
        radius = 2 if soma["kind"] == INPUT else 4.5 - 1.5 * soma["y"]
        has_spiked = int(soma["spikes"]) % 2**STEP_MS > 0
        canvas.disc(WHITE if has_spiked else INK, centres[index], radius + 1 + has_spiked)
        canvas.disc(colors[index], centres[index], radius)
    for tip in cube.at(positions(cones[(cones["neuron"] != NOBODY) & (cones["target"] == NOBODY)])).tolist():
        canvas.disc(WHITE, tip, 2)
    cube.edges(in_front=True)


def _maps(canvas: Canvas, morphogens: Array, top: int) -> None:
    from scipy.ndimage import zoom

    fronts = relative_levels(morphogens.mean(axis=1))[::-1]
    for index, color in enumerate(MORPHOGEN_COLORS):
        level = zoom(fronts[..., index], MAP_SIDE / len(fronts), order=1)
        canvas.image(shaded(level[..., None] * color), PANEL + index * (MAP_SIDE + 9), top)


def _raster(canvas: Canvas, somata: Array, colors: list[Color], top: int, bottom: int) -> None:
    """The brain's right half is at the top, then its left half, the right eye and the left eye."""
    canvas.box(INK, PANEL, top, PANEL + 4 * RASTER_MS + 4, bottom, radius=4)
    neurons = np.flatnonzero(somata["kind"] != NO_SOMA)
    neurons = neurons[np.lexsort((somata["x"][neurons] > 0.5, somata["kind"][neurons]))]
    spikes = somata["spikes"][neurons, None] >> np.arange(RASTER_MS, dtype=np.uint64) & np.uint64(1)
    for row, age in np.argwhere(spikes).tolist():
        x, y = PANEL + 4 * (RASTER_MS - age) - 1, bottom - 4 - (bottom - top - 6) * row / len(neurons)
        canvas.box(colors[neurons[row]], x, y, x + 2, y + 2)
