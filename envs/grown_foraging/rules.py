"""Grown foraging's rules: the brain's layout, and its ties to the robot's sensors and wheels."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...core import Array, Block, helper, kernel
from ...core.cells import first_column
from ...core.simd import WIDTH, load
from ...core.streams import start_stream
from ..axons.cones import grow, sprout
from ..axons.mirrored_field import Mirrors, advance_field
from ..axons.neurons import WHOLE_STEP, fire, has_spiked, place_soma
from ..axons.senses import observe, observe_first
from ..axons.tissue import HIDDEN, INPUT, NOBODY, OUTPUT, Tissue, tissue_of
from ..foraging.arena import Arena, drive, forage, lay_out, leave_trail
from .topology import NEURONS, SIDE, Graph, measure

if TYPE_CHECKING:
    from .task import GrownForaging

LAYER = SIDE * SIDE
AXONS = NEURONS - LAYER
"""The top layer's neurons have none."""
BRAIN_BRANCH = 1
"""The arena has the seed's first stream."""
FITNESSES = ("food", "symmetry", "clustering")
FOOD, SYMMETRY, CLUSTERING = range(3)
PROGRESS = np.dtype([("score", np.float64), ("distance", np.float64)])


class Setup(NamedTuple):
    world: GrownForaging
    fitness: int
    mirrors: Mirrors


class Robots(NamedTuple):
    tissue: Tissue
    arena: Arena
    wheels: Array
    """The left and the right speed, by lane."""
    progress: Array
    emissions: Array
    graph: Graph
    """The last two are scratch space that the lanes share."""


@helper
def _lay_out_brain(world: GrownForaging, tissue: Tissue, seed: int) -> None:
    last = SIDE - 1
    for neuron in range(NEURONS):
        z, y, x = neuron // LAYER, neuron // SIDE % SIDE, neuron % SIDE
        kind = INPUT if z == 0 else OUTPUT if z == last else HIDDEN
        place_soma(tissue.somata[neuron], kind, x / last, y / last, z / last)
        tissue.sites[z, y, x] = NOBODY if kind == INPUT else neuron
    tissue.levels[:], tissue.census[0].lowest_site = world.start_level, 0.0
    start_stream(tissue.census[0].stream, seed, BRAIN_BRANCH)
    sprout(tissue, AXONS)


@helper
def _think(setup: Setup, robots: Robots, lane: int) -> None:
    """Stimulate the bottom layer from the sensors, run the neurons, and set the wheels from the top layer."""
    somata, senses = robots.tissue.somata[lane], setup.fitness == FOOD and not setup.world.blind
    for sector in range(SIDE):
        rows = math.ceil((SIDE - 1.0) * robots.arena.sensors[sector, lane]) if senses else 0
        column = SIDE - 1 - sector if setup.world.mirrored else sector
        for row in range(SIDE):
            somata[row * SIDE + column].stimuli = WHOLE_STEP * np.uint64(row <= rows)
    fire(setup.world, somata, robots.tissue.seekers[lane])
    robots.wheels[:, lane] = 0.0
    for neuron in range(AXONS, NEURONS if setup.fitness == FOOD else AXONS):
        robots.wheels[neuron % SIDE * 2 // SIDE, lane] += has_spiked(somata[neuron]) * 2.0 / LAYER


@kernel
def reset(setup: Setup, robots: Robots, block: Block, lanes: Array) -> None:
    for lane in lanes:
        tissue = tissue_of(robots.tissue, lane)
        lay_out(setup.world, robots.arena, lane, block.seeds[lane])
        _lay_out_brain(setup.world, tissue, block.seeds[lane])
        robots.progress[lane].score = robots.progress[lane].distance = 0.0
        _think(setup, robots, lane)
        observe_first(setup.world, tissue, block, first_column(block, lane))


@kernel
def step(setup: Setup, robots: Robots, block: Block, lanes: Array) -> None:
    world, arena, wheels = setup.world, robots.arena, robots.wheels
    for group in range(0, len(arena.x), WIDTH):
        drive(world, arena, group, load(wheels[0], group), load(wheels[1], group))
        forage(world, arena, group, setup.fitness == FOOD)
    for lane in lanes:
        tissue, progress, first = (
            tissue_of(robots.tissue, lane),
            robots.progress[lane],
            first_column(block, lane),
        )
        before, rewirings = progress.score, tissue.census[0].rewirings
        progress.distance += 0.5 * (wheels[0, lane] + wheels[1, lane]) * world.top_speed
        leave_trail(arena, lane, block.steps[lane] + 1)
        grow(world, tissue, block, first)
        advance_field(world, tissue, setup.mirrors, robots.emissions, block.actions, first)
        _think(setup, robots, lane)
        observe(world, tissue, block, first)
        if setup.fitness == FOOD:
            progress.score = arena.eaten[lane]
        elif tissue.census[0].rewirings > rewirings:
            progress.score = measure(tissue.somata, robots.graph)[setup.fitness - SYMMETRY]
        block.rewards[lane], block.terminated[lane] = progress.score - before, arena.eaten[lane] >= world.food
