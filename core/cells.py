"""Tasks with many cells: every cell runs the one program, with a memory of its own.

Such a task's block has any number of lanes, and `columns_per_lane` columns of observations and of actions for
each lane. The last entry of a cell's observation is `DEAD`, `ALIVE` or `BORN`. Observations stay in the block
from step to step, so `step` need write only those that change. The actions of dead cells mean nothing.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space

from . import simd8
from .block import Block, Machine, all_lanes, new_block, run_reset, run_step
from .compiler.jit import Array, helper, kernel
from .controller import Controller
from .description import Description
from .simd import WIDTH, any_of, as_float32, load, padded, store, where
from .streams import STREAM, random_bits, start_stream

DEAD, ALIVE, BORN = 0.0, 0.5, 1.0
"""A dead cell is skipped. One just born starts with a clear memory."""
CELL_BRANCH = 2**61
"""Keeps the stream of the cells' seeds apart from those that the task starts from the same seed."""


def columns_per_lane(description: Description) -> int:
    return padded(simd8.padded(description.cells)) or 1


def lanes_for(description: Description, episodes: int) -> int:
    """The lanes to allocate. Where the cells fill the vectors, the episodes need not."""
    return episodes if description.cells else padded(episodes)


def block_for(description: Description, episodes: int) -> Block:
    """A block for this many episodes of any task."""
    lanes, sizes = lanes_for(description, episodes), (description.observation.size, description.action.size)
    columns = new_block(lanes * columns_per_lane(description), *sizes)
    return Block(columns.observations, columns.actions, *(array[:lanes] for array in columns[2:]))


def by_episode(description: Description, rows: Array) -> Array:
    """A view of rows that stand for a block's columns, with an axis for cells if the task has any."""
    if not description.cells:
        return rows
    return rows.reshape(-1, columns_per_lane(description), *rows.shape[1:])[:, : description.cells]


def gymnasium_spaces(description: Description) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
    """The observation space and the action space of a whole env."""
    observation, action = description.observation.to_gymnasium(), description.action.to_gymnasium()
    if description.cells:
        return batch_space(observation, description.cells), batch_space(action, description.cells)
    return observation, action


@helper
def first_column(block: Block, lane: int) -> np.uint64:
    """Where a lane's cells start."""
    return np.uint64(lane) * np.uint64(block.observations.shape[1] // len(block.steps))


class SharedProgram(NamedTuple):
    program: Any
    reset: int
    act: int
    lowest: Array


class Colony(NamedTuple):
    """The memory of one episode's cells, which are the lanes of the controller within."""

    cells: Any
    block: Block
    """`terminated` marks the dead, and `steps` are ages. The world's block lends the first two arrays."""
    listed: Array
    stream: Array


@kernel
def _reset(shared: SharedProgram, colony: Colony, world: Block, lanes: Array) -> None:
    colony.block.terminated[:] = True
    colony.block.genomes[:] = world.genomes[0]
    start_stream(colony.stream[0], world.seeds[0], CELL_BRANCH)


@helper
def _welcome(colony: Colony, block: Block) -> int:
    """Start, list and count the newborn. A cell that has come to life without saying so counts as one."""
    life, count = block.observations[-1], 0
    for cell in range(len(life)):
        if (life[cell] >= BORN) | ((life[cell] > DEAD) & block.terminated[cell]):
            block.seeds[cell], block.steps[cell] = random_bits(colony.stream[0]), 0
            block.rewards[cell] = block.returns[cell] = 0.0
            block.actions[:, cell] = 0.0
            colony.listed[count] = cell
            count += 1
    return count


@helper
def _list_living(colony: Colony, block: Block) -> np.uint64:
    life, count = block.observations[-1], np.uint64(0)
    for cell in range(len(life)):
        lives = life[cell] > DEAD
        block.terminated[cell], colony.listed[count] = not lives, cell
        count += np.uint64(lives)
    return count


@helper
def _tidy_actions(shared: SharedProgram, block: Block) -> None:
    """Give dead cells a valid action. Callers look for NaN in the first column, as they do for any lane 0."""
    zero_or_nan = as_float32(0.0)
    for entry in range(len(block.actions)):
        row, check = block.actions[entry], as_float32(0.0)
        for first in range(0, len(row), WIDTH):
            action = where(load(block.terminated, first), shared.lowest[entry], load(row, first))
            check += 0.0 * action
            store(row, first, action)
        zero_or_nan += check
    if any_of(where(zero_or_nan < 1.0, as_float32(0.0), 1.0) > 0.0):
        block.actions[:, 0] = math.nan


@kernel
def _act(shared: SharedProgram, colony: Colony, world: Block, lanes: Array) -> None:
    block, reward = Block(world.observations, world.actions, *colony.block[2:]), world.rewards[0]
    player = Machine(shared.program, colony.cells, shared.reset, shared.act)
    for cell in range(len(block.steps)):
        block.steps[cell] += 1
        block.rewards[cell] = reward
        block.returns[cell] += reward
    newborn = _welcome(colony, block)
    if newborn:
        run_reset(player, block, colony.listed[:newborn])
    run_step(player, block, colony.listed[: _list_living(colony, block)])
    _tidy_actions(shared, block)


class CellController(Controller):
    """Runs a controller in every cell of a block of one lane."""

    reset, act = _reset, _act
    _addresses: tuple[int, int] | None = None

    def __init__(self, controller: Controller, description: Description) -> None:
        self._controller, self._columns = controller, columns_per_lane(description)
        self._lowest = np.array(description.action.low, np.float32)

    def decode(self, genomes: Array) -> SharedProgram:
        self._addresses = self._addresses or self._controller.machine(genomes[:1], WIDTH)[2:]
        return SharedProgram(self._controller.decode(genomes), *self._addresses, self._lowest)

    def allocate(self, lanes: int) -> Colony:
        columns = self._columns
        return Colony(
            self._controller.allocate(columns),
            new_block(columns, 0, 0),
            all_lanes(columns),
            np.zeros(1, STREAM),
        )
