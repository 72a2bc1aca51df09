"""The compiled AGRN: the update of concentrations.

A group of lanes runs at the size of its largest network. The places that a smaller one does not use hold
zeros, which change no sum. Where the program is one genome, all groups read one copy of its weights,
which then stays in the CPU's nearest cache.
"""

from typing import Any, Literal, NamedTuple

import numpy as np

from ...core import Array, Block, Controller, helper, kernel
from ...core.block import all_lanes, has_live_lane, new_block
from ...core.compiler.jit import bind
from ...core.maths import least
from ...core.simd import WIDTH, filled, load, store, where
from ..weights import STRIDE, bundled, first_weight, gather, scatter, weighted_sums
from .decoding import Dynamics, decode_weights
from .genome import HEADER, PROTEINS, AgrnGenomes, Encoding

NEGLIGIBLE = 1e-30
"""A fading concentration is cut to zero here, before it turns denormal and slow."""


class Start(NamedTuple):
    """How an episode begins; `Agrn` describes both."""

    concentration: float | Literal["even"]
    warm_up: int

    def level(self, proteins: Any) -> Any:
        """Before the warm-up, for a number of proteins or an array of them."""
        return 1.0 / proteins if self.concentration == "even" else self.concentration


class Program(NamedTuple):
    normalization: int
    regulators: Array
    weights: Array
    starts: Array
    """The concentrations with which each genome's outputs and regulators begin an episode."""


class Memory(NamedTuple):
    """The last four have one row per group of lanes."""

    shared_weights: Array
    regulators: Array
    most_regulators: Array
    weights: Array
    sources: Array
    """Vectors: the inputs, then a copy of the regulators' concentrations."""
    concentrations: Array
    """Vectors: the outputs, then the regulators."""


def by_lane(memory: Memory) -> Array:
    """A view of the concentrations, as groups x lanes of a group x targets."""
    return memory.concentrations.reshape(len(memory.concentrations), -1, WIDTH).transpose(0, 2, 1)


@helper
def _sizes(memory: Memory, block: Block) -> tuple[int, int, int]:
    return len(block.observations), len(block.actions), memory.sources.shape[1] // WIDTH


@helper
def _is_shared(program: Program, memory: Memory) -> bool:
    return len(memory.shared_weights) > 0 and len(program.regulators) == 1


@helper
def _share_weights(program: Program, memory: Memory, inputs: int, outputs: int, max_sources: int) -> None:
    for target in range(outputs + program.regulators[0]):
        at = first_weight(target, max_sources, 0)
        for source in range(inputs + program.regulators[0]):
            store(memory.shared_weights, at + source * STRIDE, program.weights[0, source, target])


@kernel
def _reset(program: Program, memory: Memory, block: Block, lanes: Array) -> None:
    inputs, outputs, max_sources = _sizes(memory, block)
    is_shared = _is_shared(program, memory)
    if is_shared:
        _share_weights(program, memory, inputs, outputs, max_sources)
    for lane in lanes:
        group, genome = lane // WIDTH, block.genomes[lane]
        weights, regulators = memory.weights[group], program.regulators[genome]
        # Also clear what the lane's last network used.
        touched = max(regulators, memory.regulators[lane])
        for target in range(0 if is_shared else outputs + touched):
            at, present = first_weight(target, max_sources, lane), target < outputs + regulators
            used = inputs + regulators if present else 0
            for source in range(used):
                weights[at + source * STRIDE] = program.weights[genome, source, target]
            for source in range(used, inputs + touched):
                weights[at + source * STRIDE] = 0.0
        levels = memory.concentrations[group, lane % WIDTH :: WIDTH]
        for target in range(outputs + regulators):
            levels[target] = program.starts[genome, target]
        levels[outputs + regulators :] = 0.0
        memory.regulators[lane], memory.most_regulators[group] = touched if is_shared else regulators, 0
        for neighbour in memory.regulators[group * WIDTH : (group + 1) * WIDTH]:
            memory.most_regulators[group] = max(memory.most_regulators[group], neighbour)


@helper
def _normalize(normalization: int, levels: Array, targets: int) -> None:
    places, total = range(0, targets * WIDTH, WIDTH), filled(levels, 0.0)
    for place in places:
        level = load(levels, place)
        level = where(level < NEGLIGIBLE, 0.0, level)
        total += level
        store(levels, place, level if normalization == 0 else least(1.0, level))
    if normalization == 0:
        share = 1.0 / where(total < NEGLIGIBLE, 1.0, total)
        for place in places:
            store(levels, place, load(levels, place) * share)


@kernel
def _act(program: Program, memory: Memory, block: Block, lanes: Array) -> None:
    inputs, outputs, max_sources = _sizes(memory, block)
    is_shared = _is_shared(program, memory)
    for group in range(len(memory.weights)):
        if has_live_lane(group * WIDTH, lanes, block):
            sources, levels, regulators = (
                memory.sources[group],
                memory.concentrations[group],
                program.regulators[0] if is_shared else memory.most_regulators[group],
            )
            gather(block.observations, group * WIDTH, sources)
            for regulator in range(regulators):
                store(sources, (inputs + regulator) * WIDTH, load(levels, (outputs + regulator) * WIDTH))
            weighted_sums(
                memory.shared_weights if is_shared else memory.weights[group],
                max_sources,
                sources,
                inputs + regulators,
                levels,
                levels,
                outputs + regulators,
            )
            _normalize(program.normalization, levels, outputs + regulators)
            scatter(levels, block.actions, group * WIDTH)


class RegulatoryNetwork(Controller):
    """Runs in float32, or in float64 on a block whose inputs and outputs are float64."""

    reset, act = _reset, _act

    def __init__(
        self, encoding: Encoding, dynamics: Dynamics, start: Start, max_regulators: int, dtype: Any
    ) -> None:
        self._encoding, self._dynamics, self._start, self._dtype = encoding, dynamics, start, dtype
        self._max_regulators, self._space = max_regulators, AgrnGenomes(encoding, 0, max_regulators)

    def decode(self, genomes: Array) -> Program:
        self._space.check(genomes)
        proteins = genomes[:, HEADER, PROTEINS]
        regulators = proteins - self._encoding.inputs - self._encoding.outputs
        weights = decode_weights(self._encoding, self._dynamics, genomes, self._dtype)
        starts = np.empty((len(genomes), int(proteins.max()) - self._encoding.inputs), self._dtype)
        starts[:] = self._start.level(proteins[:, None])
        program = Program(self._dynamics.normalization, regulators.astype(np.uint32), weights, starts)
        if self._start.warm_up:
            self._warm_up(program)
        return program

    def _warm_up(self, program: Program) -> None:
        """These steps are the same in every episode, so they are taken once, into the program's starts."""
        count, targets = program.starts.shape
        block = self.new_block(count)
        block.genomes[:count] = lanes = all_lanes(count)
        memory = self._memory(len(block.genomes), targets - self._encoding.outputs)
        bind(_reset, (program, memory, block, lanes))()
        step = bind(_act, (program, memory, block, lanes))
        for _ in range(self._start.warm_up):
            step()
        program.starts[:] = by_lane(memory).reshape(len(block.genomes), -1)[:count, :targets]

    def new_block(self, lanes: int) -> Block:
        """A block of the network's own inputs and outputs, in its type."""
        block = new_block(lanes, self._encoding.inputs, self._encoding.outputs)
        inputs, outputs = block.observations.astype(self._dtype), block.actions.astype(self._dtype)
        return block._replace(observations=inputs, actions=outputs)

    def allocate(self, lanes: int) -> Memory:
        return self._memory(lanes, self._max_regulators)

    def _memory(self, lanes: int, regulators: int) -> Memory:
        groups = lanes // WIDTH
        sources = self._encoding.inputs + regulators
        targets = bundled(self._encoding.outputs + regulators)
        vectors = (
            np.zeros((groups, size * WIDTH), self._dtype) for size in (sources * targets, sources, targets)
        )
        shared_weights = np.zeros(sources * targets * WIDTH * (groups > 1), self._dtype)
        return Memory(shared_weights, np.zeros(lanes, np.uint32), np.zeros(groups, np.uint32), *vectors)

    def weight_matrix(self, genome: Array) -> Array:
        """One genome's weights, times delta / N, as sources x targets."""
        program = self.decode(genome[None])
        return program.weights[0, :, : self._encoding.outputs + program.regulators[0]]

    def concentrations(self, memory: Memory) -> Array:
        """Lane 0's outputs, then its regulators."""
        return by_lane(memory)[0, 0, : self._encoding.outputs + memory.regulators[0]]
