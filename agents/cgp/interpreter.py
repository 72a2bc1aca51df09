"""Running programs of scalars.

Lanes go `WIDTH` at a time. Each program that plays in a group runs once, on the whole group, and its lanes
keep the result. So lanes that share a program cost as much as one.
"""

from typing import NamedTuple

import numpy as np

from ...core import Array, Block, Controller, InputError, helper, kernel
from ...core.block import all_lanes, new_block
from ...core.compiler.jit import bind
from ...core.simd import WIDTH, Vector, filled, load, padded, smallest, store, where
from .decoding import BROKEN, Program
from .functions import apply, settle
from .space import ProgramGenomes

MAX_VALUES = 2**28
"""1 GB of memory."""


class Memory(NamedTuple):
    values: Array
    """For each group of lanes, a vector for each slot."""
    playing: Array
    """Each lane's genome, as a float, or infinity for an idle lane."""


@helper
def run(program: Program, genome: int, inputs: int, values: Array, own: Vector) -> None:
    """Update each node once, in order, in the lanes marked `own`. The inputs are in their slots."""
    instructions = program.instructions[genome]
    for step in range(program.lengths[genome]):
        instruction, slot = instructions[step], (inputs + step) * WIDTH
        x, y = load(values, instruction.x * WIDTH), load(values, instruction.y * WIDTH)
        result = apply(instruction.function, x, y, filled(values, instruction.parameter))
        store(values, slot, where(own, settle(result * instruction.weight), load(values, slot)))


@kernel
def _reset(program: Program, memory: Memory, block: Block, lanes: Array) -> None:
    inputs = len(block.observations)
    for lane in lanes:
        for slot in range(inputs, inputs + program.lengths[block.genomes[lane]]):
            memory.values[lane // WIDTH, slot * WIDTH + lane % WIDTH] = 0.0


@kernel
def _act(program: Program, memory: Memory, block: Block, lanes: Array) -> None:
    inputs = len(block.observations)
    for first in range(0, len(memory.playing), WIDTH):
        store(memory.playing, first, np.inf)
    for lane in lanes:
        memory.playing[lane] = block.genomes[lane]
    for group in range(len(memory.values)):
        first, values = group * WIDTH, memory.values[group]
        waiting = load(memory.playing, first)
        lowest = smallest(waiting)
        for entry in range(inputs if lowest < np.inf else 0):
            store(values, entry * WIDTH, settle(load(block.observations[entry], first)))
        while lowest < np.inf:
            genome, own = np.uint32(lowest), waiting <= lowest
            waiting = where(own, np.inf, waiting)
            lowest = smallest(waiting)
            run(program, genome, inputs, values, own)
            fault = np.nan if program.lengths[genome] == BROKEN else 0.0
            for output in range(len(block.actions)):
                value, row = load(values, program.outputs[genome, output] * WIDTH), block.actions[output]
                store(row, first, where(own, value + fault, load(row, first)))


class Interpreter(Controller):
    reset, act = _reset, _act

    def __init__(self, space: ProgramGenomes) -> None:
        self.space = space

    def decode(self, genomes: Array) -> Program:
        return self.space.decode(genomes)

    def allocate(self, lanes: int) -> Memory:
        slots = self.space.encoding.inputs + self.space.max_nodes
        if lanes * slots > MAX_VALUES:
            raise InputError(f"{lanes:,} lanes of {slots:,} inputs and nodes exceed the limit of 1 GB")
        return Memory(np.zeros((lanes // WIDTH, slots * WIDTH), np.float32), np.zeros(lanes, np.float32))

    def is_blind(self, genome: Array) -> bool:
        return self.space.is_blind(genome)


@kernel
def _predict(memory: Memory, block: Block, lanes: Array, program: Program, outputs: Array) -> None:
    for genome in range(len(outputs)):
        block.genomes[:] = genome
        for group in range(len(memory.values)):
            for step in range(program.lengths[genome]):
                store(memory.values[group], (len(block.observations) + step) * WIDTH, 0.0)
        _act(program, memory, Block(block.observations, outputs[genome], *block[2:]), lanes)


class Predictor:
    """Runs programs on fixed rows of data, each row from a cleared memory. Use one per thread."""

    def __init__(self, space: ProgramGenomes, rows: Array) -> None:
        rows, encoding = np.asarray(rows), space.encoding
        if rows.ndim != 2 or rows.shape[1] != encoding.inputs or not len(rows):
            raise InputError(f"expected rows of shape (n, {encoding.inputs}), got {rows.shape}")
        self._space, self._rows, self._shape = space, len(rows), (encoding.outputs, padded(len(rows)))
        memory = Interpreter(space).allocate(padded(len(rows)))
        block = new_block(len(rows), encoding.inputs, encoding.outputs)
        block.observations[:, : len(rows)] = rows.T
        examples = space.decode(np.zeros((0, *space.shape))), np.zeros((0, *self._shape), np.float32)
        self._predict = bind(_predict, (memory, block, all_lanes(len(rows))), *examples)

    def __call__(self, genomes: Array) -> Array:
        """The outputs, as genomes x rows x outputs."""
        outputs = np.empty((len(genomes), *self._shape), np.float32)
        self._predict(self._space.decode(genomes), outputs)
        return outputs[..., : self._rows].transpose(0, 2, 1)
