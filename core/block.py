"""The kernel contract. A block is a set of lanes, and a lane is one episode of one genome.

Tasks and controllers each have two kernels, and all four have one shape:

    kernel(constants, state, block, lanes) -> None

`reset` works on the listed lanes and leaves the others alone. For `step` and `act` the list is the live
lanes. The others are idle and are reset before they are used again, so those kernels may do anything to
them. That lets a kernel ignore the list and take lanes `WIDTH` at a time, as vectors (see `core.simd`);
the number of lanes is always a multiple of `WIDTH`. A lane's result must never depend on another lane.
`core.cells` says what differs for a task with many cells.
"""

from typing import Any, NamedTuple, NoReturn

import numpy as np

from .compiler.bindings import get_order
from .compiler.intrinsics import call_pointer
from .compiler.jit import Array, Kernel, get_function_pointer, helper
from .simd import WIDTH, any_of, as_float32, load, padded

CACHE_LINE_PAIR = 128
"""CPUs fetch lines two at a time."""
MAX_SEARCHED_LANES = 64


class Block(NamedTuple):
    """What a task and a controller exchange. The last axis of each array is the lane."""

    observations: Array
    """float32, written by the task's `reset` and `step`."""
    actions: Array
    """float32, written by the controller's `act`. A discrete choice is its index."""
    rewards: Array
    """float64, written by the task's `step`; 0 at an episode's start."""
    terminated: Array
    """bool, written by the task's `step`. The time limit is not the task's business."""
    seeds: Array
    """uint64, the episode's seed."""
    genomes: Array
    """uint32, which row of the controller's program plays."""
    steps: Array
    """int64, the steps that the episode has completed."""
    returns: Array
    """float64, the sum of the episode's rewards so far."""


def new_block(lanes: int, observation_size: int, action_size: int) -> Block:
    lanes = padded(lanes)
    return Block(
        observations=np.zeros((observation_size, lanes), np.float32),
        actions=np.zeros((action_size, lanes), np.float32),
        rewards=np.zeros(lanes),
        terminated=np.zeros(lanes, np.bool_),
        seeds=np.zeros(lanes, np.uint64),
        genomes=np.zeros(lanes, np.uint32),
        steps=np.zeros(lanes, np.int64),
        returns=np.zeros(lanes),
    )


def on_own_cache_lines(data: Any) -> Any:
    """A copy of an array, or of nested tuples of arrays, in which each array has cache lines to itself.

    No vector then straddles two lines, and no thread slows another by writing next to its data.
    """
    if isinstance(data, tuple):
        return getattr(type(data), "_make", tuple)(map(on_own_cache_lines, data))
    if not isinstance(data, np.ndarray):
        return data
    raw = np.zeros(data.nbytes + 2 * CACHE_LINE_PAIR, np.uint8)
    copy = np.ndarray(data.shape, data.dtype, raw, -raw.ctypes.data % CACHE_LINE_PAIR, order=get_order(data))
    if np.count_nonzero(np.ravel(data).view(np.uint8)):  # Pages that are never written cost no memory.
        copy[...] = data
    return copy


def list_arrays(data: Any) -> list[Array]:
    """The arrays in nested tuples, in order."""
    if isinstance(data, tuple):
        return [array for item in data for array in list_arrays(item)]
    return [data] if isinstance(data, np.ndarray) else []


def all_lanes(count: int) -> Array:
    """Lane numbers are unsigned, which spares kernels the check for negative indices."""
    return np.arange(count, dtype=np.uint32)


@helper
def has_live_lane(first: int, lanes: Array, block: Block) -> bool:
    """Whether any of the `WIDTH` lanes from `first` is live, and the group so worth computing."""
    if len(lanes) + WIDTH > len(block.steps):
        return True
    if (
        len(block.steps) > MAX_SEARCHED_LANES
    ):  # The list is too long to search, but no live lane is terminated.
        return any_of(as_float32(load(block.terminated, first)) < 1.0)
    for lane in lanes:  # noqa: SIM110 - numba does not compile `any` over a generator
        if first <= lane < first + WIDTH:
            return True
    return False


@helper
def count_used_lanes(lanes: Array, block: Block) -> int:
    """No lane from this one on is live. Only a large block is worth searching for a lower number."""
    if len(block.steps) <= MAX_SEARCHED_LANES:
        return len(block.steps)
    last = np.uint32(0)
    for index in range(len(lanes)):
        last = max(last, lanes[index])
    return int(last) + 1


class Machine(NamedTuple):
    """A task or a controller, ready to run: its data and the addresses of its two kernels."""

    constants: Any
    state: Any
    reset: int
    step: int

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        raise TypeError("a Machine holds addresses of this process; copy or pickle its task or controller")


def assemble(reset: Kernel, step: Kernel, constants: Any, state: Any) -> Machine:
    examples = (constants, state, new_block(1, 1, 1), all_lanes(1))
    return Machine(
        constants, state, get_function_pointer(reset, *examples), get_function_pointer(step, *examples)
    )


@helper
def run_reset(machine: Machine, block: Block, lanes: Array) -> None:
    call_pointer(machine.reset, (machine.constants, machine.state, block, lanes))


@helper
def run_step(machine: Machine, block: Block, lanes: Array) -> None:
    call_pointer(machine.step, (machine.constants, machine.state, block, lanes))


@helper
def begin_episodes(world: Machine, block: Block, lanes: Array) -> None:
    """Start each lane's episode from its seed in the block."""
    for lane in lanes:
        block.steps[lane], block.terminated[lane] = 0, False
        block.rewards[lane] = block.returns[lane] = 0.0
        block.actions[:, lane] = 0.0
    run_reset(world, block, lanes)


@helper
def advance_episodes(world: Machine, block: Block, lanes: Array) -> None:
    run_step(world, block, lanes)
    for lane in range(len(block.steps)):
        block.steps[lane] += 1
    for lane in range(len(block.returns)):
        block.returns[lane] += block.rewards[lane]
