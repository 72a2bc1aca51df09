"""Running programs of scalars and arrays, one lane at a time."""

from typing import NamedTuple

import numpy as np

from ...core import Array, Block, Controller, InputError, Record, helper, kernel
from ...core.compiler.jit import routine
from ...core.simd import WIDTH, filled, load, padded, store
from ..cgp import ProgramGenomes
from ..cgp.decoding import BROKEN, Program
from ..cgp.functions import FUNCTIONS, apply, settle
from .arranging import SCRATCH_ARRAYS, aligned, cropped, full, part
from .functions import CATALOGUE, REDUCTIONS, WIRES, arrange, mean_of, reduce
from .values import CURSOR, SCALAR, VECTOR, Heap, Value, ends_of, levels_of, size

MAX_RUNS = 2**27
"""1 GB of memory."""
SLOT = np.dtype([(name, np.int64) for name in Value._fields[1:]])

FIRST_REDUCTION, FIRST_ARRANGEMENT = len(FUNCTIONS), len(FUNCTIONS) + len(REDUCTIONS)
SCALE = [function.name for function in FUNCTIONS].index("scale")
READS_Y = np.array([function.reads("y") for function in CATALOGUE])
IS_WIRE = np.array([function.name in WIRES for function in CATALOGUE])


class Memory(NamedTuple):
    heap: Heap
    slots: Array
    """For each lane, where each input and node keeps its value."""
    longest: int
    """Longer arrays are cut to this many elements."""


def new_memory(lanes: int, input_arrays: int, inputs: int, nodes: int, longest: int) -> Memory:
    """Each node, and each of the first `input_arrays` inputs, gets room for the longest array."""
    stride, arrays = padded(longest) + WIDTH, input_arrays + nodes
    room = (lanes * arrays + SCRATCH_ARRAYS) * stride
    if room > MAX_RUNS:
        raise InputError(f"{nodes:,} nodes with arrays of {longest:,} elements exceed the limit of 1 GB")
    slots, cursor = np.zeros((lanes, inputs + nodes), SLOT), np.zeros(1, CURSOR)
    starts = stride * np.arange(lanes * arrays).reshape(lanes, arrays)
    slots["first_level"][:, np.r_[:input_arrays, inputs : inputs + nodes]] = starts
    slots["first_end"] = slots["first_level"]
    slots["runs"] = slots["rows"] = slots["columns"] = 1
    cursor["scratch"] = starts.size * stride
    return Memory(Heap(np.zeros(room, np.float32), np.zeros(room, np.int32), cursor), slots, longest)


@helper
def _value(heap: Heap, slot: Record) -> Value:
    return Value(heap, slot.first_level, slot.first_end, slot.runs, slot.rank, slot.rows, slot.columns)


@routine
def _compute(
    levels: Array, function: int, x: tuple[int, int], y: tuple[int, int], p: float, weight: float, target: int
) -> None:
    """Write a node's levels. A source is its first level and its runs, which are the other's or one."""
    only_x, only_y = filled(levels, levels[x[0]]), filled(levels, levels[y[0]])
    for run in range(0, max(x[1], y[1]), WIDTH):
        xs = load(levels, x[0] + run) if x[1] > 1 else only_x
        ys = load(levels, y[0] + run) if y[1] > 1 else only_y
        store(levels, target + run, settle(apply(function, xs, ys, filled(levels, p)) * weight))


@helper
def _make_scalar(heap: Heap, slot: Record) -> None:
    slot.rank = SCALAR
    slot.runs = slot.rows = slot.columns = heap.ends[slot.first_end] = 1


@helper
def _take_shape(like: Value, slot: Record) -> None:
    """Give a node, whose levels are written, another value's runs. Merge them if most have become equal."""
    slot.runs, slot.rank, slot.rows, slot.columns = like.runs, like.rank, like.rows, like.columns
    node = _value(like.heap, slot)
    levels, ends, old_ends, distinct = levels_of(node), ends_of(node), ends_of(like), 1
    for run in range(1, like.runs):
        distinct += levels[run] != levels[run - 1]
    if 2 * distinct > like.runs:
        for run in range(like.runs):
            ends[run] = old_ends[run]
        return
    last = np.uint64(0)
    for run in range(like.runs if distinct > 1 else 0):
        last += np.uint64(levels[run] != levels[last])
        levels[last], ends[last] = levels[run], old_ends[run]
    slot.runs, ends[distinct - 1] = distinct, size(like)


@helper
def _whole_array_result(instruction: Record, x: Value, y: Value, longest: int) -> Value:
    function, p, number = instruction.function, np.float64(instruction.parameter), 0.0
    if function < FIRST_ARRANGEMENT:
        number = reduce(function - FIRST_REDUCTION, x, y, p)
    else:
        result = arrange(function - FIRST_ARRANGEMENT, x, y, p)
        if size(result):
            return result if size(result) <= longest else part(result, 0, longest)
    return full(Value(x.heap, 0, 0, 1, SCALAR, 1, 1), number)


@routine
def _update_from_arrays(instruction: Record, x: Value, y: Value, longest: int, slot: Record) -> None:
    heap, function, p = x.heap, np.int64(instruction.function), instruction.parameter
    heap.cursor[0].top = heap.cursor[0].scratch
    if function >= FIRST_REDUCTION:
        x = y = _whole_array_result(instruction, x, y, longest)
        function, p = SCALE, np.float32(1.0)
    elif x.rank != SCALAR and y.rank != SCALAR and x.first_level != y.first_level:
        x, y = cropped(x, y), cropped(y, x)
        if min(x.runs, y.runs) > 1:
            x, y = aligned(x, y)
    sources = (x.first_level, x.runs), (y.first_level, y.runs)
    _compute(heap.levels, function, *sources, p, instruction.weight, slot.first_level)
    _take_shape(x if (x.rank, x.runs) >= (y.rank, y.runs) else y, slot)


@routine
def clear(program: Program, genome: int, memory: Memory, lane: int) -> None:
    heap, inputs = memory.heap, _count_inputs(program, memory)
    for step in range(program.lengths[genome]):
        slot = memory.slots[lane, inputs + step]
        _make_scalar(heap, slot)
        heap.levels[slot.first_level] = 0.0


@helper
def _count_inputs(program: Program, memory: Memory) -> int:
    return memory.slots.shape[1] - program.instructions.shape[1]


@kernel
def run(program: Program, genome: int, memory: Memory, lane: int, outputs: Array) -> None:
    """Update each node once, in order, and write the lane's outputs. The inputs are in their slots."""
    heap, slots = memory.heap, memory.slots[lane]
    for step in range(program.lengths[genome]):
        instruction, slot = program.instructions[genome, step], slots[_count_inputs(program, memory) + step]
        function, p = np.int64(instruction.function), instruction.parameter
        x, y = slots[instruction.x], slots[instruction.y if READS_Y[function] else instruction.x]
        if x.rank == SCALAR and IS_WIRE[function]:
            function, p, y = SCALE, np.float32(1.0), x
        if function < FIRST_REDUCTION and x.rank == y.rank == SCALAR:
            sources = (x.first_level, x.runs), (y.first_level, y.runs)
            _compute(heap.levels, function, *sources, p, instruction.weight, slot.first_level)
            _make_scalar(heap, slot)
        else:
            _update_from_arrays(instruction, _value(heap, x), _value(heap, y), memory.longest, slot)
    for output in range(len(outputs)):
        mean = mean_of(_value(heap, slots[program.outputs[genome, output]]))
        outputs[output, lane] = np.nan if program.lengths[genome] == BROKEN else mean


@kernel
def _reset(program: Program, memory: Memory, block: Block, lanes: Array) -> None:
    for lane in lanes:
        clear(program, np.int64(block.genomes[lane]), memory, np.int64(lane))


@kernel
def _act(program: Program, memory: Memory, block: Block, lanes: Array) -> None:
    entries = len(block.observations)
    for lane in lanes:
        first = memory.slots[lane, 0].first_level
        for entry in range(entries):
            memory.heap.levels[first + entry] = block.observations[entry, lane]
        for start in range(first, first + entries, WIDTH):
            store(memory.heap.levels, start, settle(load(memory.heap.levels, start)))
        run(program, np.int64(block.genomes[lane]), memory, np.int64(lane), block.actions)


class VectorInterpreter(Controller):
    """The first input is the whole observation, and the others are its entries."""

    reset, act = _reset, _act

    def __init__(self, space: ProgramGenomes, longest: int) -> None:
        self._space, self._longest = space, longest

    def decode(self, genomes: Array) -> Program:
        return self._space.decode(genomes)

    def allocate(self, lanes: int) -> Memory:
        entries = self._space.encoding.inputs - 1
        memory = new_memory(lanes, 1, 1 + entries, self._space.max_nodes, self._longest)
        vector, scalars = memory.slots[:, :1], memory.slots[:, 1 : 1 + entries]
        vector["rank"], vector["runs"], vector["columns"] = VECTOR, entries, entries
        scalars["first_level"] = vector["first_level"] + np.arange(entries)
        scalars["first_end"] = vector["first_end"]
        memory.heap.ends[scalars["first_level"]] = 1 + np.arange(entries)
        return memory

    def is_blind(self, genome: Array) -> bool:
        return self._space.is_blind(genome)
