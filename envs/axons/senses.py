"""What glia and growth cones observe. The entries of the other kind of cell stay 0."""

from typing import TYPE_CHECKING

import numpy as np

from ...core import Array, Block, helper
from ...core.cells import ALIVE, BORN
from ...core.compiler.intrinsics import allocate_on_stack
from ...core.maths import clip
from ...core.simd import Vector, sqrt, where
from ...core.simd8 import SIZE, load, store
from .field import glia_point, gradient_at, level_at, spans_around
from .neurons import RESTING_MV, THRESHOLD_MV, has_spiked
from .tissue import (
    ALIGNMENT,
    BOUND,
    CONE_COUNT,
    CONE_LEVEL,
    GLIA_LEVEL,
    LIFE,
    MORPHOGENS,
    NOBODY,
    OUTPUT,
    POSITION,
    POTENTIAL,
    SOMA_KIND,
    SPIKED,
    Tissue,
)

if TYPE_CHECKING:
    from .development import Development

LEAST_GRADIENT = 1e-12


@helper
def _show(observations: Array, entry: int, column: int, by_morphogen: Vector) -> None:
    values = allocate_on_stack(SIZE)
    store(values, 0, by_morphogen)
    for morphogen in range(MORPHOGENS):
        observations[entry + morphogen, column] = values[morphogen]


@helper
def observe(world: Development, tissue: Tissue, block: Block, first: int) -> None:
    """The lane's cells start at column `first`."""
    observations, first_cone = block.observations, first + np.uint64(len(tissue.somata))
    for index in range(len(tissue.somata)):
        soma, column = tissue.somata[index], first + np.uint64(index)
        _show(observations, GLIA_LEVEL, column, load(tissue.levels, glia_point(world, index) * SIZE))
        excitement = clip((soma.potential - RESTING_MV) * (1.0 / (THRESHOLD_MV - RESTING_MV)), 0.0, 1.0)
        observations[POTENTIAL, column] = 1.0 if has_spiked(soma) else excitement
        observations[LIFE, column] = ALIVE
    least_slope, share_each = LEAST_GRADIENT / (world.grid_points - 1), 1.0 / world.max_branches
    for place in tissue.active[: tissue.census[0].active]:
        cone, column = tissue.cones[place], first_cone + place
        if cone.idle_steps > 0:
            continue
        spans, soma = spans_around(world, cone), tissue.somata[cone.neuron]
        x, y, z = gradient_at(tissue.levels, spans)
        slope, along = (
            sqrt(x * x + y * y + z * z),
            x * cone.heading_x + y * cone.heading_y + z * cone.heading_z,
        )
        alignment = where(slope < least_slope, 0.5, clip(0.5 + 0.5 * along / slope, 0.0, 1.0))
        _show(observations, ALIGNMENT, column, alignment)
        _show(observations, CONE_LEVEL, column, level_at(tissue.levels, spans))
        observations[SPIKED, column] = has_spiked(soma)
        if world.max_branches > 1:
            observations[BOUND, column] = cone.target != NOBODY
        observations[CONE_COUNT, column] = soma.cones * share_each
        observations[LIFE, column], cone.is_new = BORN if cone.is_new else ALIVE, False


@helper
def observe_first(world: Development, tissue: Tissue, block: Block, first: int) -> None:
    """An episode's first observation, with the entries that never change."""
    observations = block.observations
    for entry in range(len(observations)):
        observations[entry, first:][: observations.shape[1] // len(block.steps)] = 0.0
    observe(world, tissue, block, first)
    for index in range(len(tissue.somata)):
        soma, column = tissue.somata[index], first + np.uint64(index)
        for axis, coordinate in enumerate((soma.x, soma.y, soma.z)):
            observations[POSITION + axis, column] = coordinate
        observations[SOMA_KIND, column], observations[LIFE, column] = soma.kind / OUTPUT, BORN
