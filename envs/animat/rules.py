"""An animat's life: contractions, the clock, the reward and the observation."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core import Array, Block, helper, kernel
from ...core.maths import sin_cos
from ...core.records import INTERVAL_MS, RECORD, record_reward, start_record
from ...core.simd import WIDTH, floor
from ...core.simd8 import SIZE, as_float64, load, store
from ...core.streams import STREAM, below, start_stream
from . import abreast, alone
from .mesh import Mesh

STIMULUS_MS = 90
HALF_SPEED = 4.0
"""The speed that is observed as 0.5."""
FARTHEST = 1024.0
"""Cells are shifted back by this much when their centre passes it, so that float32 stays precise."""
TRAIL_POINTS = 256
LEAST_ABREAST = min(3, WIDTH)
"""Fewer bodies are quicker one by one."""

LIFE = np.dtype(
    [
        ("stream", STREAM),
        ("ms", np.int64),
        ("clock_start", np.int64),
        ("distance", np.float64),
        ("earlier_distance", np.float64),
        ("record", RECORD),
    ]
)


class World(NamedTuple):
    settings: Any
    mesh: Mesh


class Animats(NamedTuple):
    """One row per lane."""

    lives: Array
    cells: Array
    contracted_ms: Array
    """What is left of each cluster's contraction."""
    scales: Array
    """Each cluster's."""
    centre: Array
    """The mean of the cells' vectors."""
    start: Array
    """Where the centre started."""
    trail: Array
    """The centre's place from the start after each interval, in a ring."""
    work_alone: alone.Work
    work_abreast: Array
    """All lanes share these two."""


def allocate(mesh: Mesh, lanes: int) -> Animats:
    clusters = int(mesh.clusters.max()) + 1
    return Animats(
        lives=np.zeros(lanes, LIFE),
        cells=np.zeros((lanes, len(mesh.cells)), np.float32),
        contracted_ms=np.zeros((lanes, clusters), np.int64),
        scales=np.zeros((lanes, clusters), np.float32),
        centre=np.zeros((lanes, SIZE)),
        start=np.zeros((lanes, SIZE)),
        trail=np.zeros((lanes, TRAIL_POINTS, 3), np.float32),
        work_alone=alone.new_work(mesh),
        work_abreast=abreast.new_work(mesh),
    )


@helper
def _contract(world: World, animats: Animats, lane: int) -> bool:
    """Spend a millisecond of each contraction, and tell whether any scale has changed."""
    left, scales, changed = animats.contracted_ms[lane], animats.scales[lane], False
    for cluster in range(len(left)):
        scale = np.float32(world.settings.contraction if left[cluster] else 1.0)
        changed |= scale != scales[cluster]
        scales[cluster], left[cluster] = scale, max(left[cluster] - 1, 0)
    return changed


@helper
def _swim_alone(world: World, animats: Animats, lane: int) -> None:
    settings, work = world.settings, animats.work_alone
    for ms in range(settings.step_ms):
        if _contract(world, animats, lane) or ms == 0:
            alone.set_scales(world.mesh, animats.scales[lane], work)
        alone.move(world.mesh, animats.cells[lane], work, settings.density, settings.friction)


@helper
def _swim_abreast(world: World, animats: Animats, group: Array) -> None:
    settings, work = world.settings, animats.work_abreast
    abreast.enter(animats.cells, group, work)
    for ms in range(settings.step_ms):
        for member, lane in enumerate(group):
            if _contract(world, animats, lane) or ms == 0:
                abreast.set_scales(world.mesh, animats.scales[lane], member, work)
        abreast.move(world.mesh, work, len(group), settings.density, settings.friction)
    abreast.leave(animats.cells, group, work)


@helper
def _find_centre(cells: Array, centre: Array) -> None:
    total = as_float64(0.0)
    for place in range(0, len(cells), SIZE):
        total += load(cells, place)
    store(centre, 0, total / (len(cells) // SIZE))


@helper
def _keep_near_origin(cells: Array, centre: Array, start: Array) -> None:
    for axis in range(3):
        if abs(centre[axis]) > FARTHEST:
            shift = FARTHEST * floor(centre[axis] / FARTHEST + 0.5)
            centre[axis], start[axis] = centre[axis] - shift, start[axis] - shift
            for place in range(axis, len(cells), SIZE):
                cells[place] -= shift


@helper
def _observe(world: World, animats: Animats, lane: int, observation: Array) -> None:
    life = animats.lives[lane]
    phase = (life.clock_start + life.ms) % STIMULUS_MS / STIMULUS_MS
    observation[0], observation[1] = sin_cos(math.tau * phase)
    for axis in range(3):
        speed = animats.centre[lane, SIZE // 2 + axis]
        observation[2 + axis] = speed / (abs(speed) + HALF_SPEED)
    for cluster, left in enumerate(animats.contracted_ms[lane]):
        observation[5 + cluster] = left / world.settings.contraction_ms


@helper
def _reward(world: World, animats: Animats, lane: int) -> float:
    life, centre, start = animats.lives[lane], animats.centre[lane], animats.start[lane]
    x, y, z = centre[0] - start[0], centre[1] - start[1], centre[2] - start[2]
    before, life.distance, for_record = life.distance, math.sqrt(x * x + y * y + z * z), 0.0
    if life.ms % INTERVAL_MS == 0:
        for_record = record_reward(life.record, life.distance - life.earlier_distance)
        life.earlier_distance = life.distance
        point = animats.trail[lane, life.record.intervals % TRAIL_POINTS]
        point[0], point[1], point[2] = x, y, z
    return for_record if world.settings.record_reward else life.distance - before


@kernel
def reset(world: World, animats: Animats, block: Block, lanes: Array) -> None:
    for lane in lanes:
        life, cells = animats.lives[lane], animats.cells[lane]
        start_stream(life.stream, block.seeds[lane], 0)
        life.ms, life.clock_start = 0, below(life.stream, STIMULUS_MS)
        life.distance = life.earlier_distance = 0.0
        start_record(life.record)
        for place in range(len(cells)):
            cells[place] = world.mesh.cells[place]
        animats.contracted_ms[lane, :], animats.scales[lane, :], animats.trail[lane, 0, :] = 0, 1.0, 0.0
        _find_centre(cells, animats.centre[lane])
        _find_centre(cells, animats.start[lane])
        _observe(world, animats, lane, block.observations[:, lane])


@kernel
def step(world: World, animats: Animats, block: Block, lanes: Array) -> None:
    for lane in lanes:
        for cluster in range(len(block.actions)):
            if block.actions[cluster, lane] > 0.0:
                animats.contracted_ms[lane, cluster] = world.settings.contraction_ms
    for first in range(0, len(lanes), WIDTH):
        group = lanes[first : first + WIDTH]
        if len(group) >= LEAST_ABREAST:
            _swim_abreast(world, animats, group)
        else:
            for lane in group:
                _swim_alone(world, animats, lane)
    for lane in lanes:
        cells = animats.cells[lane]
        animats.lives[lane].ms += world.settings.step_ms
        _find_centre(cells, animats.centre[lane])
        _keep_near_origin(cells, animats.centre[lane], animats.start[lane])
        block.rewards[lane] = _reward(world, animats, lane)
        _observe(world, animats, lane, block.observations[:, lane])
