"""The controller for images, whose inputs are the planes."""

from typing import NamedTuple

import numpy as np

from ...core import Array, Block, Controller, Image, helper, kernel
from ...core.compiler.intrinsics import COMPARED_BYTES, compare_bytes, count_trailing_zeros
from ..cgp import ProgramGenomes
from ..cgp.decoding import Program
from ..readout import read_actions
from .interpreter import Memory, clear, new_memory, run
from .values import MATRIX

LEVEL_PER_BYTE = 1 / 256


class ScreenProgram(NamedTuple):
    nodes: Program
    channels: Array


class ScreenMemory(NamedTuple):
    nodes: Memory
    outputs: Array
    was_on: Array
    is_read: Array
    """For each plane, whether the program that is playing reads it."""


@helper
def _find_runs(pixels: Array, planes: int, ends: Array) -> np.int64:
    """Write where each run of one colour ends, and return their number."""
    runs, last, per_byte = np.uint64(0), 0, 1.0 / planes
    for start in range(planes, len(pixels), COMPARED_BYTES):
        if start + COMPARED_BYTES <= len(pixels):
            bits = compare_bytes(pixels, start, start - planes)
        else:
            bits = 0
            for byte in range(start, len(pixels)):
                bits |= int(pixels[byte, 0] != pixels[byte - planes, 0]) << (byte - start)
        while bits:
            ends[runs] = pixel = int((start + count_trailing_zeros(bits) + 0.5) * per_byte)  # pyright: ignore[reportCallIssue]
            runs, last, bits = runs + np.uint64(pixel != last), pixel, bits & (bits - 1)
    ends[runs] = len(pixels) // planes
    return np.int64(runs) + 1


@helper
def _look(pixels: Array, memory: Memory, is_read: Array) -> None:
    """The planes share their runs' ends."""
    planes, ends = len(is_read), memory.heap.ends[memory.slots[0, 0].first_end :]
    runs = _find_runs(pixels, planes, ends)
    for plane in range(planes):
        slot = memory.slots[0, plane]
        slot.runs, levels = runs, memory.heap.levels[slot.first_level :]
        for index in range(runs if is_read[plane] else 0):
            levels[index] = pixels[np.uint64((ends[index] - 1) * planes + plane), 0] * LEVEL_PER_BYTE


@kernel
def _reset(program: ScreenProgram, memory: ScreenMemory, block: Block, lanes: Array) -> None:
    genome, nodes = np.int64(block.genomes[0]), program.nodes
    clear(nodes, genome, memory.nodes, np.int64(0))
    memory.was_on[:] = False
    for plane in range(len(memory.is_read)):
        is_read = False
        for step in range(nodes.lengths[genome]):
            is_read |= plane in (nodes.instructions[genome, step].x, nodes.instructions[genome, step].y)
        for slot in nodes.outputs[genome]:
            is_read |= slot == plane
        memory.is_read[plane] = is_read


@kernel
def _act(program: ScreenProgram, memory: ScreenMemory, block: Block, lanes: Array) -> None:
    if memory.is_read.any():
        _look(block.observations, memory.nodes, memory.is_read)
    run(program.nodes, np.int64(block.genomes[0]), memory.nodes, np.int64(0), memory.outputs)
    read_actions(program.channels, memory.outputs, memory.was_on, block.actions)


class ScreenController(Controller):
    """Plays lane 0 only, as a block holds one image."""

    reset, act = _reset, _act

    def __init__(self, space: ProgramGenomes, image: Image, channels: Array, longest: int) -> None:
        self._space, self._image, self._channels, self._longest = space, image, channels, longest

    def decode(self, genomes: Array) -> ScreenProgram:
        return ScreenProgram(self._space.decode(genomes), self._channels)

    def allocate(self, lanes: int) -> ScreenMemory:
        image = self._image
        nodes = new_memory(1, image.channels, image.channels, self._space.max_nodes, self._longest)
        planes = nodes.slots[0, : image.channels]
        planes["rank"], planes["rows"], planes["columns"] = MATRIX, image.height, image.width
        planes["first_end"] = planes["first_end"][0]
        outputs = np.zeros((self._space.encoding.outputs, lanes), np.float32)
        was_on = np.zeros((len(self._channels), lanes), np.bool_)
        return ScreenMemory(nodes, outputs, was_on, np.zeros(image.channels, np.bool_))

    def is_blind(self, genome: Array) -> bool:
        return self._space.is_blind(genome)
