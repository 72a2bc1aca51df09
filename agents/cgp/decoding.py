"""From genomes to programs: only the nodes that an output depends on, and only what each of them reads.

A program keeps its values in *slots*: one for each input, then one for each instruction.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core import Array, Record, helper, kernel
from ...core.compiler.jit import bind
from ...core.streams import INCREMENT, scramble
from ..genomes import read_only
from .genome import GENES, PARAMETER, Encoding, X, Y, choice_of, items_of, node_source, output_source

INSTRUCTION = np.dtype(
    [
        ("function", np.uint32),
        ("x", np.uint32),
        ("y", np.uint32),
        ("parameter", np.float32),
        ("weight", np.float32),
    ]
)
"""A source that the function does not read is the instruction's own slot, and an unread parameter is 0."""
LINKS = np.dtype([("slot", np.int64), ("x", np.int64), ("y", np.int64), ("stack", np.int64)])
"""Scratch space, one record for each item."""
INACTIVE, ACTIVE = -1, 0
BROKEN = -1
"""The length of a program with a gene that is not a number. Its outputs are NaN."""


class Program(NamedTuple):
    """Each array has one row for each genome."""

    instructions: Array
    lengths: Array
    outputs: Array
    """The slot that each output reads."""

    def steps(self) -> Array:
        """The first genome's instructions."""
        return self.instructions[0, : max(0, self.lengths[0])]

    def inputs_read(self, inputs: int) -> list[int]:
        """Those that the first genome reads, of so many inputs."""
        slots = np.unique(np.concatenate([self.steps()["x"], self.steps()["y"], self.outputs[0]]))
        return slots[slots < inputs].tolist()


@helper
def _activate(encoding: Encoding, item: int, links: Array, depth: int) -> int:
    """Put a node that is new on the stack, and return the stack's depth."""
    if item < encoding.inputs or links[item].slot != INACTIVE:
        return depth
    links[item].slot, links[depth].stack = ACTIVE, item
    return depth + 1


@helper
def _trace(encoding: Encoding, genome: Array, items: Array, links: Array, outputs: Array) -> bool:
    """Find the outputs' items, and the active nodes with their sources. False for a broken genome."""
    for item in range(len(items)):
        links[item].slot = item if item < encoding.inputs else INACTIVE
    depth, summed = 0, 0.0
    for output in range(len(outputs)):
        outputs[output] = source = output_source(encoding, items, genome[output, X])
        depth = _activate(encoding, source, links, depth)
        summed += genome[output, X]
    while depth:
        depth -= 1
        node = links[depth].stack
        link, choice = links[node], choice_of(encoding, items[node])
        link.x = node_source(encoding, items, node, items[node, X]) if choice.reads_x else node
        link.y = node_source(encoding, items, node, items[node, Y]) if choice.reads_y else node
        depth = _activate(encoding, link.y, links, _activate(encoding, link.x, links, depth))
        for gene in range(GENES):
            summed += items[node, gene]
    return math.isfinite(summed)


@helper
def _mixed(key: np.uint64, number: int) -> np.uint64:
    return scramble(key + INCREMENT + np.uint64(number))


@helper
def _with_instruction(key: np.uint64, instruction: Record) -> np.uint64:
    wiring = (np.int64(instruction.function) << 48) + (np.int64(instruction.x) << 24) + instruction.y
    key = _mixed(_mixed(key, wiring), np.float32(instruction.parameter).view(np.uint32))
    return _mixed(key, np.float32(instruction.weight).view(np.uint32))


@kernel
def _decode(encoding: Encoding, genomes: Array, links: Array, program: Program, keys: Array) -> None:
    for index in range(len(genomes)):
        items, outputs = items_of(encoding, genomes[index]), program.outputs[index]
        sound = _trace(encoding, genomes[index], items, links, outputs)
        length, key = 0, np.uint64(sound)
        for node in range(encoding.inputs, len(items)):
            if links[node].slot != INACTIVE:
                links[node].slot, links[length].stack = encoding.inputs + length, node
                length += 1
        for step in range(length):
            node, instruction = links[step].stack, program.instructions[index, step]
            choice, parameter = choice_of(encoding, items[node]), 2.0 * items[node, PARAMETER] - 1.0
            instruction.function = choice.function
            instruction.x, instruction.y = links[links[node].x].slot, links[links[node].y].slot
            instruction.parameter = parameter if choice.reads_p else 0.0
            instruction.weight = parameter if choice.is_weighted else 1.0
            key = _with_instruction(key, instruction)
        for output in range(len(outputs)):
            outputs[output] = links[outputs[output]].slot
            key = _mixed(key, outputs[output])
        program.lengths[index], keys[index] = length if sound else BROKEN, key


class Decoder:
    """Threads can share one."""

    def __init__(self, encoding: Encoding, max_nodes: int) -> None:
        self._encoding, self._max_nodes = encoding, max_nodes

    def decode(self, genomes: Array) -> tuple[Program, Array]:
        """The genomes' programs, and a 64-bit hash of each."""
        links, program, keys = self._allocate(len(genomes))
        self._compiled(read_only(genomes), links, program, keys)
        return program, keys

    def _allocate(self, count: int) -> tuple[Array, Program, Array]:
        program = Program(
            np.empty((count, self._max_nodes), INSTRUCTION),
            np.empty(count, np.int64),
            np.empty((count, self._encoding.outputs), np.uint32),
        )
        return np.empty(self._encoding.inputs + self._max_nodes, LINKS), program, np.empty(count, np.uint64)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_compiled"}

    @cached_property
    def _compiled(self) -> Any:
        return bind(_decode, (self._encoding,), read_only(np.zeros((1, 1, GENES))), *self._allocate(1))
