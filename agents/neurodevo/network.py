"""Brains as a controller, and a look inside one."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...core import Array, Controller, InputError
from ...core.block import all_lanes, new_block
from ...core.compiler.jit import CompileError, bind, get_function_pointer
from ...core.simd import WIDTH, padded
from . import anatomy as the
from .anatomy import CELL_SIZE, CONNECTION_SIZE, FUNCTIONS, INPUTS, LIFE, ROWS, Rules
from .engine import Memory, give_birth, respond
from .evolved import BATCH, run_program
from .function_set import FunctionSet
from .genome import BrainGenomes
from .written import compile_set

MAX_INTERFACE, MAX_BYTES = 4096, 2**31
IDLE_OBSERVATIONS = 100


class Limits(NamedTuple):
    hidden: int
    connections: int
    operations: int
    """For each step and each interface cell."""


class Snapshot(NamedTuple):
    """A copy of a brain. Objects are numbered: inputs, outputs, reward, hidden cells, connections."""

    cell_parameters: Array
    cell_states: Array
    cell_outputs: Array
    sources: Array
    targets: Array
    connection_parameters: Array
    connection_states: Array


def is_exhausted(memory: Any) -> bool:
    """Whether the brain in a policy's `memory` has overspent. It then stops."""
    return bool(getattr(memory, "network", memory).lives["operations"][0] < 0)


def snapshot(memory: Any) -> Snapshot:
    """The brain in a policy's `memory`, as it is now."""
    memory = getattr(memory, "network", memory)
    life, first, objects = memory.lives[0], memory.first_connection, memory.tables[0].T
    links = slice(first, first + life["connections"])
    cells, connections = objects[: life["cells"]].copy(), objects[links].copy()
    targets = memory.targets[0, links].astype(np.int64)
    return Snapshot(
        cell_parameters=cells[:, the.CELL_PARAMETERS :][:, :CELL_SIZE],
        cell_states=cells[:, the.CELL_STATE :][:, :CELL_SIZE],
        cell_outputs=cells[:, the.OUTPUT],
        sources=memory.sources[0, links].astype(np.int64),
        targets=np.where(targets < first, targets, targets - first + len(cells)),
        connection_parameters=connections[:, the.PARAMETERS :][:, :CONNECTION_SIZE],
        connection_states=connections[:, the.STATE :][:, :CONNECTION_SIZE],
    )


class Network(Controller):
    reset, act = give_birth, respond

    def __init__(
        self,
        space: BrainGenomes,
        functions: type[FunctionSet],
        inputs: int,
        outputs: int,
        limits: Limits,
        exhaustion_fails: bool,
    ) -> None:
        if (interface := inputs + outputs + 1) > MAX_INTERFACE:
            raise InputError(
                f"neurodevo takes at most {MAX_INTERFACE - 1:,} inputs and outputs, not {interface - 1:,}"
            )
        self._space, self._functions = space, functions
        self._first_connection = padded(cells := interface + limits.hidden)
        # With an odd number of cache lines to a row, the rows of a column fall into different cache sets.
        self._columns = (self._first_connection + limits.connections) // (4 * WIDTH) * 4 * WIDTH + 6 * WIDTH
        self._sizes = inputs, outputs, cells, limits.connections
        self._exhausted_output = np.float32(np.nan if exhaustion_fails else 0.0)
        self._income = interface * limits.operations

    def decode(self, genomes: Array) -> Rules:
        return Rules(
            *self._space.decode(genomes), self._addresses, *self._sizes, self._income, self._exhausted_output
        )

    def allocate(self, lanes: int) -> Memory:
        if lanes * self._columns * (ROWS + 2) * 4 > MAX_BYTES:
            raise InputError(
                f"{lanes:,} brains with room for {self._columns:,} cells and connections exceed the limit of "
                "2 GB: lower max_connections"
            )
        return Memory(
            tables=np.zeros((lanes, ROWS, self._columns), np.float32),
            sources=np.zeros((lanes, self._columns), np.uint32),
            targets=np.zeros((lanes, self._columns), np.uint32),
            lives=np.zeros(lanes, LIFE),
            values=np.zeros((INPUTS.max() + self._space.max_nodes, BATCH), np.float32),
            marks=np.zeros(self._columns, np.int64),
            first_connection=self._first_connection,
        )

    def grown(self, genome: Array) -> Snapshot:
        """The genome's brain after `IDLE_OBSERVATIONS` of zeros, with no reward."""
        rules, memory = self.decode(genome[None]), self.allocate(1)
        arguments = rules, memory, new_block(1, rules.inputs, rules.outputs), all_lanes(1)
        give_birth(*arguments)
        act = bind(respond, arguments)
        for _ in range(IDLE_OBSERVATIONS):
            act()
        return snapshot(memory)

    @cached_property
    def _addresses(self) -> Array:
        program, memory = self._space.decode(np.zeros((0, *self._space.shape))).program, self.allocate(1)
        examples = program, 0, memory.tables[0], memory.values, 0, 0
        evolved = {chromosome.function for chromosome in self._space.chromosomes}
        try:
            kernels = [
                run_program if f in evolved else compile_set(self._functions) for f in range(FUNCTIONS)
            ]
            return np.array([get_function_pointer(kernel, *examples) for kernel in kernels], np.int64)
        except CompileError as error:
            raise InputError(
                f"the function set {self._functions.__name__} does not compile: {error}"
            ) from None
