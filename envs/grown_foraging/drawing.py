"""Grown foraging's picture: the robot's path beside its brain."""

from typing import TYPE_CHECKING

import numpy as np

from ...core import Array
from ..axons.drawing import Cube
from ..axons.tissue import HIDDEN, INPUT, NOBODY, OUTPUT, STEP_MS, positions
from ..canvas import GOLD, HEIGHT, INK, WHITE, Canvas
from ..foraging.drawing import TEAL, draw_arena
from .rules import LAYER, Robots

if TYPE_CHECKING:
    from .task import GrownForaging

LAYER_COLORS = (
    (214, 168, 72),
    (214, 128, 84),
    (200, 100, 124),
    (168, 96, 172),
    (126, 108, 204),
    (88, 134, 208),
    (70, 168, 196),
)
"""An axon has the colour of the layer that it comes from."""
SPIKE_COLORS = {INPUT: GOLD, HIDDEN: WHITE, OUTPUT: TEAL}
QUIET_NEURON, FREE_CONE = (84, 92, 134), (110, 104, 150)


def draw(task: GrownForaging, robots: Robots, lane: int, steps: int) -> Array:
    canvas, tissues = Canvas(), robots.tissue
    draw_arena(canvas, task, robots.arena, lane, steps, (12, 72, 276))
    cube, somata, cones = Cube(canvas, 302, HEIGHT - 12, 240), tissues.somata[lane], tissues.cones[lane]
    cube.glow(task.morphogens(robots, lane), 70)
    cube.edges(in_front=False)
    grown = cones["neuron"] != NOBODY
    for x, y in np.unique(
        cube.at(positions(cones[grown & (cones["target"] == NOBODY)])).round(), axis=0
    ).tolist():
        canvas.box(FREE_CONE, x, y, x + 1, y + 1)
    bound = np.flatnonzero(grown & (cones["target"] != NOBODY))
    farthest_first = bound[np.argsort(-cones["y"][bound], kind="stable")]
    layers = (cones["neuron"][farthest_first] // LAYER).tolist()
    cube.axons(tissues, lane, farthest_first, (LAYER_COLORS[layer] for layer in layers), 0.5)
    centres = cube.at(positions(somata)).tolist()
    for centre, kind, spikes in zip(centres, somata["kind"].tolist(), somata["spikes"].tolist(), strict=True):
        if spikes % 2**STEP_MS:
            canvas.disc(SPIKE_COLORS[kind], centre, 1.5 if kind == HIDDEN else 3)
        else:
            canvas.disc(QUIET_NEURON, centre, 1 if kind == HIDDEN else 2)
    cube.edges(in_front=True)

    score = float(robots.progress["score"][lane])
    label, value = ("EATEN", f"{score:.0f}") if task.fitness == "food" else ("SCORE", f"{score:.2f}")
    canvas.readout(label, value, 12, 12, GOLD)
    canvas.readout("STEP", f"{steps}", 134, 12)
    canvas.readout("LINKS", f"{len(bound)}", 302, 12)
    for top, speed in zip((48, 58), robots.wheels[:, lane].tolist(), strict=True):
        canvas.box(INK, 12, top, 288, top + 6, radius=3)
        canvas.box(TEAL, 12, top, 12 + 276 * speed, top + 6, radius=3)
    return canvas.frame()
