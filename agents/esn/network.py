"""The compiled echo state network: a reservoir that all lanes share, and a dense read-out for each."""

from typing import NamedTuple

import numpy as np

from ...core import Array, Block, Controller, helper, kernel
from ...core.block import has_live_lane
from ...core.maths import tanh32
from ...core.simd import WIDTH, filled, load, magnitude, store, where
from .. import dense
from ..dense import NEGLIGIBLE, DenseNetwork, apply_layers, reset_layers
from .reservoir import Reservoir


class Program(NamedTuple):
    reservoir: Reservoir
    readout: dense.Program


class Memory(NamedTuple):
    features: Array
    """The inputs, then the units' states."""
    drives: Array
    readout: dense.Memory


@kernel
def _reset(program: Program, memory: Memory, block: Block, lanes: Array) -> None:
    for lane in lanes:
        memory.features[:, lane] = 0.0
    reset_layers(program.readout, memory.readout, Block(memory.features, *block[1:]), lanes)


@helper
def _echo(reservoir: Reservoir, features: Array, drives: Array, first: int) -> None:
    units = len(reservoir.biases)
    for unit in range(units):
        drive = filled(drives, reservoir.biases[unit])
        for link in range(reservoir.sources.shape[1]):
            drive += reservoir.weights[unit, link] * load(features[reservoir.sources[unit, link]], first)
        store(drives, unit * WIDTH, drive)
    for unit in range(units):
        row = features[len(features) - units + unit]
        state = (1.0 - reservoir.leak) * load(row, first) + reservoir.leak * tanh32(
            load(drives, unit * WIDTH)
        )
        store(row, first, where(magnitude(state) < NEGLIGIBLE, 0.0, state))


@kernel
def _act(program: Program, memory: Memory, block: Block, lanes: Array) -> None:
    for first in range(0, len(block.steps), WIDTH):
        if has_live_lane(first, lanes, block):
            for entry in range(len(block.observations)):
                store(memory.features[entry], first, load(block.observations[entry], first))
            _echo(program.reservoir, memory.features, memory.drives, first)
    apply_layers(program.readout, memory.readout, Block(memory.features, *block[1:]), lanes)


class EchoNetwork(Controller):
    reset, act = _reset, _act

    def __init__(self, reservoir: Reservoir, inputs: int, outputs: int) -> None:
        self._reservoir, self._features = reservoir, inputs + len(reservoir.biases)
        self._readout = DenseNetwork([(self._features, outputs)], "tanh")

    def decode(self, genomes: Array) -> Program:
        return Program(self._reservoir, self._readout.decode(genomes))

    def allocate(self, lanes: int) -> Memory:
        drives = np.zeros(len(self._reservoir.biases) * WIDTH, np.float32)
        return Memory(np.zeros((self._features, lanes), np.float32), drives, self._readout.allocate(lanes))
