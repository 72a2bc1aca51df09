"""A rule for eye patterning, which every cell follows from its own observation.

The glia mark each eye and each half of the brain with a morphogen. A cone learns its side from the mark of
its eye, and climbs that of the far half. A brain neuron's glial cell falls silent once the neuron has an
input, so that the later cones pass on to the free ones.
"""

from typing import TYPE_CHECKING

import numpy as np

from ...core import Array, Block, Record, helper, kernel
from ..axons.tissue import (
    ALIGNMENT,
    CONE_COUNT,
    CONE_LEVEL,
    EMIT,
    FACE_UP,
    GO,
    INPUT,
    MOVE,
    OUTPUT,
    POSITION,
    POTENTIAL,
    REST,
    SELECT,
    SOMA_KIND,
)

if TYPE_CHECKING:
    from .task import EyePatterning

MEMORY = np.dtype([("has_input", np.bool_), ("goal", np.int64), ("next_turn", np.int64)])
LEFT_BRAIN, RIGHT_BRAIN, LEFT_EYE, RIGHT_EYE = range(4)
EMISSION = 0.2
WAIT_STEPS = 4
"""By then the eyes' marks have formed."""
MOVES_PER_TURN = 6
ON_COURSE = 0.9


@helper
def _glial_cell(cell: Record, seen: Array, action: Array) -> None:
    kind, is_right = round(seen[SOMA_KIND] * OUTPUT), seen[POSITION] > 0.5
    cell.has_input |= seen[POTENTIAL] > 0.0
    if kind == INPUT:
        action[EMIT + (RIGHT_EYE if is_right else LEFT_EYE)] = EMISSION
    elif kind == OUTPUT and not cell.has_input:
        action[EMIT + (RIGHT_BRAIN if is_right else LEFT_BRAIN)] = EMISSION


@helper
def _cone(cell: Record, age: int, seen: Array, action: Array) -> None:
    if age < WAIT_STEPS:
        cell.goal = RIGHT_BRAIN if seen[CONE_LEVEL + LEFT_EYE] > seen[CONE_LEVEL + RIGHT_EYE] else LEFT_BRAIN
        action[REST] = 1.0
    elif age >= cell.next_turn and seen[ALIGNMENT + cell.goal] < ON_COURSE:
        action[FACE_UP] = action[SELECT + cell.goal] = 1.0
        cell.next_turn = age + 1 + MOVES_PER_TURN
    else:
        action[MOVE] = action[GO] = 1.0


@kernel
def reset(world: EyePatterning, cells: Array, block: Block, lanes: Array) -> None:
    for lane in lanes:
        cells[lane].has_input, cells[lane].goal, cells[lane].next_turn = False, LEFT_BRAIN, 0


@kernel
def act(world: EyePatterning, cells: Array, block: Block, lanes: Array) -> None:
    for lane in lanes:
        seen, action = block.observations[:, lane], block.actions[:, lane]
        action[:] = 0.0
        if seen[CONE_COUNT] > 0.0:
            _cone(cells[lane], block.steps[lane], seen, action)
        else:
            _glial_cell(cells[lane], seen, action)
