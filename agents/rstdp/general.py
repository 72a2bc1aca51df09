"""The general controller's layout for one task, in its two forms: learning and frozen."""

from typing import Any

import numpy as np

from ...core import Array, InputError, Space, kernel
from ...core.simd8 import SIZE, padded
from ...core.streams import STREAM, below, normal, start_stream
from ..genomes import GenomeSpace
from ..plastic import Learner
from ..spiking.neurons import MAX_NEURONS, new_neurons
from ..spiking.sparse import MAX_WEIGHT, START_WEIGHT
from . import acting
from .brain import CHOICE, SHUFFLED_STEPS, STATUS, Brain, Genes, Program


@kernel
def _choose_watched(inputs: Array, watched: Array, streams: Array) -> None:
    """Different inputs for each vector of cells, by partial shuffles that are the same for every agent."""
    start_stream(streams[0], 0, 0)
    for vector in range(watched.shape[1]):
        for axis in range(len(watched)):
            other = axis + below(streams[0], len(inputs) - axis)
            inputs[axis], inputs[other] = inputs[other], inputs[axis]
            watched[axis, vector] = inputs[axis]


@kernel
def _draw_centres(centres: Array, spread: float, seed: int, streams: Array) -> None:
    start_stream(streams[0], seed, 0)
    for index in range(len(centres)):
        centres[index] = spread * normal(streams[0])


class General(Learner):
    """`settings` is a NamedTuple of the family's numbers, and `gains` has one entry for each input."""

    reset, act = acting.reset, acting.act

    def __init__(self, settings: Any, observed: Space, gains: Array, action: Space, learns: bool) -> None:
        self._settings, self._observed, self._gains, self._learns = settings, observed.size, gains, learns
        self._choices, self.group_names = _plan_choices(action, settings.levels, settings.group_size)
        self.input_names = [*observed.names, *(f"{name}'" for name in observed.names)][: len(gains)]
        cells, self._outputs = settings.place_cells, padded(len(self.group_names) * settings.group_size)
        self.neurons = cells + self._outputs
        if self.neurons > MAX_NEURONS:
            raise InputError(f"{self.neurons:,} neurons are past the limit of {MAX_NEURONS:,}")
        used = np.flatnonzero(gains).astype(np.uint32)
        self._watched = np.zeros((min(settings.watched, len(used)), cells // SIZE), np.uint32)
        _choose_watched(used, self._watched, np.zeros(1, STREAM))
        sizes = Genes(cells * self._outputs, cells, len(self._watched) * cells, len(gains), len(gains) + 1)
        GenomeSpace(sum(sizes))  # Refuses a size that is too large before any is allocated.
        self._starts = Genes(*np.cumsum([0, *sizes[:-1]]).tolist())
        low = np.repeat([0, -np.inf, -np.inf, -np.inf, 0], sizes)
        high = np.repeat([float(MAX_WEIGHT), np.inf, np.inf, np.inf, np.inf], sizes)
        start = np.repeat(np.array([START_WEIGHT, 0, 0, 0, 1], np.float32), sizes)
        _draw_centres(self.split(start).centres, settings.spread, 0, np.zeros(1, STREAM))
        self.space = GenomeSpace(sum(sizes), low, high, start)

    @property
    def output_names(self) -> list[str]:
        return [
            f"{group} #{place}" for group in self.group_names for place in range(self._settings.group_size)
        ]

    @property
    def watched(self) -> Array:
        """The inputs that each place cell watches, one cell in a column."""
        return np.repeat(self._watched, SIZE, axis=1)

    def split(self, genome: Array) -> Genes:
        return Genes(*np.split(genome, self._starts[1:]))

    def group_weights(self, genome: Array) -> Array:
        """The mean weight from each place cell to each group."""
        cells, size = self._settings.place_cells, self._settings.group_size
        weights = self.split(genome).weights.reshape(cells, -1)[:, : len(self.group_names) * size]
        return weights.reshape(cells, -1, size).mean(axis=2)

    def decode(self, genomes: Array) -> Program:
        self.space.check(genomes)
        layout = self._starts, self._gains, self._watched, self._choices
        with np.errstate(over="ignore"):
            return Program(self._settings, self._learns, *layout, np.array(genomes, np.float32, order="C"))

    def allocate(self, lanes: int) -> Brain:
        def rows(size: int, only_to_learn: bool = False) -> Array:
            return np.zeros((lanes, 0 if only_to_learn and not self._learns else size), np.float32)

        cells = self._settings.place_cells
        return Brain(
            genes=rows(self.space.size, True),
            experience=np.zeros((lanes, 1)),
            status=np.zeros(lanes, STATUS),
            neurons=new_neurons(lanes, self.neurons),
            observed=rows(self._observed),
            inputs=rows(len(self._gains)),
            active=np.zeros((lanes, cells + 1), np.uint16),
            received=rows(self._outputs),
            marks=rows(cells * self._outputs, True),
            eligibility=rows(cells * self._outputs, True),
            credit=rows(self._outputs),
            features=rows(cells),
            feature_traces=rows(cells, True),
            held_dopamine=rows(SHUFFLED_STEPS, True),
        )

    def start(self, memory: Brain, seed: int) -> None:
        memory.genes[0], memory.experience[0], memory.held_dopamine[0] = self.space.start, 0.0, 0.0
        genes = self.split(memory.genes[0])
        genes.variances[:] = 0.0
        _draw_centres(genes.centres, self._settings.spread, seed, np.zeros(1, STREAM))

    def lasting(self, memory: Brain) -> dict[str, Array]:
        return {name: getattr(memory, name)[0] for name in ("genes", "experience", "held_dopamine")}

    def genome(self, memory: Brain) -> Array:
        return memory.genes[0].astype(np.float64)

    def statistics(self, memory: Brain) -> dict[str, float]:
        weights = self.group_weights(self.genome(memory))
        return {"mean_weight": float(weights.mean()), "weight_spread": float(weights.std())}


def _plan_choices(space: Space, levels: int, group_size: int) -> tuple[Array, list[str]]:
    """A `CHOICE` for each entry of the action, and a name for each group."""
    counts = [levels if space.kind == "box" else int(high) + 1 for high in space.high]
    if sum(counts) > MAX_NEURONS:
        raise InputError(f"{sum(counts):,} groups of neurons are past the limit of {MAX_NEURONS:,}")
    choices, names = [], []
    for name, count, low, high in zip(space.names, counts, space.low, space.high, strict=True):
        choices.append((len(names) * group_size, count, low, high))
        names += [f"{name}={level:g}" for level in np.linspace(low, high, count)]
    return np.array(choices, CHOICE), names
