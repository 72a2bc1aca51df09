"""Growth cones: they turn, move, branch, prune and make synapses."""

import math
from typing import TYPE_CHECKING

import numpy as np

from ...core import Array, Block, Record, helper
from ...core.compiler.intrinsics import allocate_on_stack
from ...core.maths import clip
from ...core.simd8 import SIZE, store
from ...core.streams import normal
from .field import gradient_at, spans_around
from .senses import LEAST_GRADIENT
from .synapses import bind, release
from .tissue import (
    BRANCH,
    FACE_DOWN,
    FACE_UP,
    GO,
    HOLD,
    MORPHOGENS,
    MOVE,
    NOBODY,
    PRUNE,
    REST,
    SELECT,
    STEP_MS,
    WAYPOINT_SCALE,
    WAYPOINTS,
    Tissue,
)

if TYPE_CHECKING:
    from .development import Development

_GRADIENT = 3 * SIZE


@helper
def _head(cone: Record, x: float, y: float, z: float, least_length: float) -> None:
    length = math.sqrt(x * x + y * y + z * z)
    if length >= least_length:
        cone.heading_x, cone.heading_y, cone.heading_z = x / length, y / length, z / length


@helper
def _leave_waypoint(cone: Record, path: Array) -> None:
    """A full path keeps every other waypoint."""
    if cone.waypoints == WAYPOINTS:
        cone.waypoints, cone.stride = WAYPOINTS // 2, min(2 * cone.stride, 2**14)
        for kept in range(cone.waypoints):
            for axis in range(3):
                path[kept, axis] = path[2 * kept, axis]
    for axis, coordinate in enumerate((cone.x, cone.y, cone.z)):
        path[cone.waypoints, axis] = coordinate * WAYPOINT_SCALE
    cone.waypoints += 1
    cone.moved = 0.0


@helper
def sprout(tissue: Tissue, axons: int) -> None:
    """Give each of the first neurons a cone with a random heading, and empty the other places."""
    census = tissue.census[0]
    census.active, census.spare, census.rewirings = axons, len(tissue.cones) - axons, 0
    for place in range(axons, len(tissue.cones)):
        tissue.cones[place].neuron, tissue.spare[len(tissue.cones) - 1 - place] = NOBODY, place
    for place in range(axons):
        cone, soma = tissue.cones[place], tissue.somata[place]
        tissue.active[place], soma.cones = place, 1
        cone.x, cone.y, cone.z = soma.x, soma.y, soma.z
        _head(cone, normal(census.stream), normal(census.stream), normal(census.stream), 0.0)
        cone.neuron, cone.target, cone.idle_steps, cone.is_new, cone.has_searched = (
            place,
            NOBODY,
            0,
            True,
            False,
        )
        cone.waypoints, cone.stride = 0, 1
        _leave_waypoint(cone, tissue.paths[place])


@helper
def _largest(actions: Array, column: int, first: int, last: int) -> int:
    """The first entry wins a tie."""
    best, output = first, actions[first, column]
    for entry in range(first + 1, last + 1):
        best = entry if actions[entry, column] > output else best
        output = max(output, actions[entry, column])
    return best


@helper
def _choose(world: Development, soma: Record, actions: Array, column: int) -> int:
    choice = _largest(actions, column, FACE_UP, REST)
    if soma.cones < world.max_branches and actions[BRANCH, column] > actions[choice, column]:
        choice = BRANCH
    if soma.cones > 1 and actions[PRUNE, column] > actions[choice, column]:
        choice = PRUNE
    return choice


@helper
def _face(world: Development, levels: Array, cone: Record, morphogen: int, sign: float) -> None:
    slopes = allocate_on_stack(_GRADIENT)
    for axis, slope in enumerate(gradient_at(levels, spans_around(world, cone))):
        store(slopes, axis * SIZE, slope)
    scale = sign * (world.grid_points - 1)
    x, y, z = slopes[morphogen], slopes[SIZE + morphogen], slopes[2 * SIZE + morphogen]
    _head(cone, scale * x, scale * y, scale * z, LEAST_GRADIENT)


@helper
def _move(world: Development, cone: Record, path: Array, go: float, hold: float) -> None:
    if cone.target == NOBODY and go > 0.0:
        speed = go / (go + max(hold, 0.0))
        distance = speed * (STEP_MS / world.movement_ms)
        cone.x = clip(cone.x + distance * cone.heading_x, 0.0, 1.0)
        cone.y = clip(cone.y + distance * cone.heading_y, 0.0, 1.0)
        cone.z = clip(cone.z + distance * cone.heading_z, 0.0, 1.0)
        cone.has_searched = False
        cone.moved += speed
        if cone.moved >= cone.stride:
            _leave_waypoint(cone, path)


@helper
def _branch(world: Development, tissue: Tissue, parent: int) -> int:
    tissue.census[0].spare -= 1
    place = tissue.spare[tissue.census[0].spare]
    tissue.cones[place] = tissue.cones[parent]
    cone = tissue.cones[place]
    cone.target, cone.is_new, cone.has_searched = NOBODY, True, False
    cone.idle_steps = math.ceil(world.duplication_ms / STEP_MS)
    for waypoint in range(cone.waypoints):
        for axis in range(3):
            tissue.paths[place, waypoint, axis] = tissue.paths[parent, waypoint, axis]
    tissue.somata[cone.neuron].cones += 1
    return place


@helper
def _prune(tissue: Tissue, place: int) -> None:
    cone, census = tissue.cones[place], tissue.census[0]
    if cone.target != NOBODY:
        release(tissue, cone)
    tissue.somata[cone.neuron].cones -= 1
    cone.neuron, tissue.spare[census.spare] = NOBODY, place
    census.spare += 1


@helper
def _retire_bound_cones(tissue: Tissue, observations: Array, first_cone: int) -> None:
    """A neuron's only cone can do nothing more once it is bound."""
    census, kept = tissue.census[0], 0
    for place in tissue.active[: census.active]:
        if tissue.cones[place].target == NOBODY:
            tissue.active[kept] = place
            kept += 1
        else:
            observations[:, first_cone + place] = 0.0
    census.active = kept


@helper
def grow(world: Development, tissue: Tissue, block: Block, first: int) -> None:
    """Every cone acts, oldest first, and then the free ones bind. The cells start at column `first`."""
    census, actions, first_cone = tissue.census[0], block.actions, first + np.uint64(len(tissue.somata))
    kept, listed, seekers, rewirings = 0, census.active, 0, census.rewirings
    for place in tissue.active[: census.active]:
        cone, column = tissue.cones[place], first_cone + place
        if cone.idle_steps > 0:
            cone.idle_steps -= 1
        else:
            choice = _choose(world, tissue.somata[cone.neuron], actions, column)
            if choice == PRUNE:
                _prune(tissue, place)
                block.observations[:, column] = 0.0
                continue
            if choice == BRANCH:
                tissue.active[listed] = _branch(world, tissue, place)
                listed += 1
            elif choice == MOVE:
                go, hold = np.float64(actions[GO, column]), np.float64(actions[HOLD, column])
                _move(world, cone, tissue.paths[place], go, hold)
            elif choice != REST:
                morphogen = _largest(actions, column, SELECT, SELECT + MORPHOGENS - 1) - SELECT
                _face(world, tissue.levels, cone, morphogen, -1.0 if choice == FACE_DOWN else 1.0)
            tissue.seekers[seekers] = place
            seekers += cone.target == NOBODY
        tissue.active[kept] = place
        kept += 1
    for place in tissue.active[census.active : listed]:
        tissue.active[kept] = place
        kept += 1
    census.active, any_released = kept, census.rewirings > rewirings
    for place in tissue.seekers[:seekers]:
        if any_released or not tissue.cones[place].has_searched:
            bind(world, tissue, tissue.cones[place])
    if world.max_branches == 1:
        _retire_bound_cones(tissue, block.observations, first_cone)
