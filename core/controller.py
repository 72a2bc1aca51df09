"""The contract of a controller: what turns observations into actions."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from .block import Machine, assemble
from .compiler.jit import Array, Kernel


class Controller(ABC):
    """Two kernels (see `core.block`) whose constants are a program and whose state is a memory.

    `reset` clears a lane's memory. `act` reads the lane's observation and last reward and writes its
    action, or NaN when its numbers have broken down; that episode then has no score.
    """

    reset: Kernel
    act: Kernel

    @abstractmethod
    def decode(self, genomes: Array) -> Any:
        """The program for these genomes, one per row. Its types must not depend on the genomes."""

    @abstractmethod
    def allocate(self, lanes: int) -> Any:
        """Memory for this many lanes."""

    def is_blind(self, genome: Array) -> bool:
        """Whether this genome never reads its observation, which a host task then need not make."""
        return False

    def __getstate__(self) -> dict[str, Any]:
        """A controller may cache its kernels' `_addresses`, which are valid in this process only."""
        return {name: value for name, value in vars(self).items() if name != "_addresses"}

    def machine(self, genomes: Array, lanes: int) -> Machine:
        return assemble(self.reset, self.act, self.decode(genomes), self.allocate(lanes))


class FixedController(Controller):
    """A controller with no genome, such as a scripted rule. Its memory is one record per lane."""

    def __init__(self, reset: Kernel, act: Kernel, constants: Any, memory: np.dtype[Any]) -> None:
        self.reset, self.act = reset, act
        self._constants, self._memory = constants, memory

    def decode(self, genomes: Array) -> Any:
        return self._constants

    def allocate(self, lanes: int) -> Array:
        return np.zeros(lanes, self._memory)
