"""Eye patterning's rules: the layout, the eyes' stimulus and the score."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...core import Array, Block, Record, helper, kernel
from ...core.cells import first_column
from ...core.maths import clip
from ...core.streams import below, normal, start_stream, uniform
from ..axons.cones import grow, sprout
from ..axons.lazy_field import LazyField, advance_field, field_of, start_field
from ..axons.neurons import fire, place_soma
from ..axons.senses import observe, observe_first
from ..axons.tissue import INPUT, NO_SOMA, NOBODY, OUTPUT, STEP_MS, Tissue, tissue_of

if TYPE_CHECKING:
    from .task import EyePatterning

LATTICE = 4
LEFT_X, RIGHT_X, EYE_Y, EYE_Z = 0.1, 0.9, 0.5, 0.1
BRAIN_FLOOR = 0.6
PERIOD_MS, BURST_MS = 200, 50
BURST_STARTS = (100, 0)
"""For the left eye and the right."""
SCORE = np.dtype([("crossed", np.int64), ("wrong", np.int64), ("worth", np.float64)])


class Setup(NamedTuple):
    world: EyePatterning
    disrupted: tuple[bool, bool]
    burst_chance: float


class VisualSystem(NamedTuple):
    """The somata are the left eye's, the right eye's, the brain's, and then the free glia."""

    tissue: Tissue
    field: LazyField
    scores: Array


@helper
def _on_lattice(tissue: Tissue, first: int, count: int, kind: int, floor: float) -> None:
    """Place somata on distinct random vertices, by selection sampling."""
    placed, last = 0, LATTICE - 1
    for vertex in range(LATTICE**3):
        z, y, x = vertex // LATTICE**2, vertex // LATTICE % LATTICE, vertex % LATTICE
        is_taken = below(tissue.census[0].stream, LATTICE**3 - vertex) < count - placed
        if kind == OUTPUT:
            tissue.sites[z, y, x] = first + placed if is_taken else NOBODY
        if is_taken:
            place_soma(
                tissue.somata[first + placed], kind, x / last, y / last, floor + (1.0 - floor) * z / last
            )
            placed += 1


@helper
def _scattered(world: EyePatterning, stream: Record, centre: float) -> float:
    return clip(centre + world.eye_spread * normal(stream), 0.0, 1.0)


@helper
def _lay_out(world: EyePatterning, tissue: Tissue, seed: int) -> None:
    stream, eyes = tissue.census[0].stream, 2 * world.eye_neurons
    start_stream(stream, seed, 0)
    for index in range(eyes):
        x = _scattered(world, stream, LEFT_X if index < world.eye_neurons else RIGHT_X)
        place_soma(
            tissue.somata[index], INPUT, x, _scattered(world, stream, EYE_Y), _scattered(world, stream, EYE_Z)
        )
    _on_lattice(tissue, eyes, world.brain_neurons, OUTPUT, BRAIN_FLOOR)
    _on_lattice(tissue, eyes + world.brain_neurons, world.free_glia, NO_SOMA, 0.0)
    tissue.census[0].lowest_site = BRAIN_FLOOR
    sprout(tissue, eyes)


@helper
def _excite(setup: Setup, tissue: Tissue, step: int) -> None:
    """Stimulate the eyes and run the neurons. Bursts start and end with a step."""
    count = setup.world.eye_neurons
    for eye in range(2):
        chance = setup.burst_chance * BURST_MS / PERIOD_MS
        if not setup.disrupted[eye]:
            chance = setup.burst_chance * (0 <= step * STEP_MS % PERIOD_MS - BURST_STARTS[eye] < BURST_MS)
        for index in range(eye * count, (eye + 1) * count):
            stimuli = 0
            for millisecond in range(STEP_MS if chance > 0.0 else 0):
                stimuli |= (uniform(tissue.census[0].stream) < chance) << millisecond
            tissue.somata[index].stimuli = stimuli
    fire(setup.world, tissue.somata, tissue.seekers)


@helper
def _score(world: EyePatterning, tissue: Tissue, score: Record) -> None:
    crossed = wrong = cones = 0
    height = 0.0
    for place in range(len(tissue.cones)):
        cone = tissue.cones[place]
        if cone.neuron != NOBODY:
            cones, height = cones + 1, height + min(cone.z, BRAIN_FLOOR)
            if cone.target != NOBODY:
                crosses = (cone.neuron < world.eye_neurons) == (tissue.somata[cone.target].x > 0.5)
                crossed, wrong = crossed + crosses, wrong + (not crosses)
    score.crossed, score.wrong = crossed, wrong
    score.worth = crossed + world.wrong_reward * wrong + world.height_reward * height / (cones * BRAIN_FLOOR)


@kernel
def reset(setup: Setup, systems: VisualSystem, block: Block, lanes: Array) -> None:
    for lane in lanes:
        tissue = tissue_of(systems.tissue, lane)
        _lay_out(setup.world, tissue, block.seeds[lane])
        start_field(setup.world, tissue, field_of(systems.field, lane))
        _excite(setup, tissue, 0)
        _score(setup.world, tissue, systems.scores[lane])
        observe_first(setup.world, tissue, block, first_column(block, lane))


@kernel
def step(setup: Setup, systems: VisualSystem, block: Block, lanes: Array) -> None:
    for lane in lanes:
        tissue, score, first = (
            tissue_of(systems.tissue, lane),
            systems.scores[lane],
            first_column(block, lane),
        )
        grow(setup.world, tissue, block, first)
        advance_field(setup.world, tissue, field_of(systems.field, lane), block.actions, first)
        _excite(setup, tissue, block.steps[lane] + 1)
        observe(setup.world, tissue, block, first)
        before = score.worth
        _score(setup.world, tissue, score)
        block.rewards[lane] = score.worth - before
        block.terminated[lane] = setup.world.stops_when_wired and tissue.census[0].active == 0
