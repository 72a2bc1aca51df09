from functools import lru_cache
from typing import get_type_hints

import numpy as np

from ....agents import Agent, Family
from ....agents.cgp import Cgp
from ....agents.cgp.decoding import BROKEN
from ....core import Array, Description, InputError, Space, setting
from ..base import Problem, Score, Scores
from ..data import MAX_CLASSES, list_data_notices, load_rows
from .network import Rules, count_spikes
from .neuron import INPUTS, STATES, Neuron, neuron_of
from .rand_index import adjusted_rand_index

MAX_FEATURES, MAX_HIDDEN = 1024, 2048
MAX_NEURON_STEPS = 10**10
"""For one network. A life is one call of a kernel, which no signal can stop."""
MAX_COUNTS = 2**23
"""Rows times output neurons: 1 GB for a batch of networks."""
REMEMBERED_NEURONS = 4096


class SpikeClustering(Problem):
    """Evolve the neuron of a spiking network that clusters data without labels.

    The agent, cgp or pcgp, is the function of every neuron. It reads the neuron's four states and its input
    current, and gives the four states' changes and a spike, which is any value above 0. Features arrive as
    random spike trains at a hidden layer, which feeds an output layer. Neurons of a layer inhibit each
    other, and the weights learn by spike-timing-dependent plasticity. In a last pass with fixed weights, a
    row's cluster is the output neuron that fires most.

    An episode is the life of one network. Its seed draws the first weights, the spike trains and the order
    of the rows. Its return is the adjusted Rand index of the clusters against the true classes: 1 if they
    agree, and about 0 by chance. From chapter 4 of Dennis Wilson's thesis.
    """

    families = ("cgp", "pcgp")
    holds_gil = False
    least_batch = 8

    data: str = setting(
        "iris", "`iris`, `spirals`, `yeast`, or a `.csv` file with a header, features and then the class."
    )
    hidden: int = setting(0, "Neurons in the hidden layer. 0 is two for each feature.", ge=0, le=MAX_HIDDEN)
    outputs: int = setting(0, "Neurons in the output layer. 0 is one for each class.", ge=0, le=MAX_CLASSES)
    shuffled: bool = setting(
        True, "Show the rows in a new order in each pass. In a sorted file, time alone gives the class away."
    )
    epochs: int = setting(2, "Passes over the data in which the weights learn.", ge=0, le=1000)
    sample_steps: int = setting(350, "Steps of 1 ms for which a row is shown.", ge=1, le=100_000)
    rest_steps: int = setting(100, "Steps without input after each row.", ge=0, le=100_000)
    spike_chance: float = setting(0.055, "That a feature at its largest fires in a step.", ge=0, le=1)
    weight_mean: float = setting(0.2, "Of the first weights, which are normal and clipped.", ge=0, le=1)
    weight_spread: float = setting(0.3, "Their standard deviation.", ge=0, le=1)
    inhibition: float = setting(
        0.1, "Taken from a neuron's current for each other one of its layer that just fired.", ge=0, le=1
    )
    learning_rate: float = setting(0.0005, "eta: the size of a weight's change at a spike.", ge=0, le=0.05)
    target_trace: float = setting(
        0.8, "x_tar: a weight grows if its sender's trace is above this, and else shrinks.", ge=0, le=20
    )

    def describe(self) -> Description:
        states = [f"s{number + 1}" for number in range(STATES)]
        return Description(
            observation=Space.box(**dict.fromkeys([*states, "current"], (-1.0, 1.0))),
            action=Space.box(**dict.fromkeys([*(f"d{name}" for name in states), "spike"], (-1.0, 1.0))),
        )

    def list_notices(self) -> list[str]:
        return list_data_notices(self.data, classifies=True)

    def is_held_out(self, returns: tuple[float, ...] = ()) -> bool:
        """Evolution is scored on every row's class."""
        return False

    def scorer(self, family: Family) -> Score:
        scores = self.batch_scorer(family)
        return lambda genome, seed: scores(genome, [seed])[0]

    def batch_scorer(self, family: Family) -> Scores:
        rows, space = load_rows(self.data, classifies=True), self._plain(family).genome_space(INPUTS, INPUTS)
        sizes = self._sizes(rows.features, self.outputs or rows.classes)

        # Many mutants differ from their parent only in states that no spike depends on.
        @lru_cache(REMEMBERED_NEURONS)
        def scores_of(neuron: Neuron, *seeds: int) -> list[float]:
            if not neuron.feels_current:  # Then all fire together, and the first wins every tie.
                return [0.0] * len(seeds)
            counts = count_spikes(self._rules(), neuron, rows.features, *sizes, seeds)
            return [adjusted_rand_index(rows.targets, clusters) for clusters in counts.argmax(axis=2)]

        def scores(genome: Array, seeds: list[int]) -> list[float]:
            program = space.decode(genome[None])
            is_broken = program.lengths[0] == BROKEN
            return [np.nan] * len(seeds) if is_broken else scores_of(neuron_of(program), *seeds).copy()

        # The briefest life compiles the kernels.
        brief = self._rules()._replace(epochs=0, sample_steps=1, rest_steps=0)
        count_spikes(brief, Neuron((), b"", (0,) * INPUTS, False), rows.features[:1], *sizes, [0])
        return scores

    def spike_counts(self, agent: Agent, features: Array, seed: int) -> Array:
        """Each output neuron's spikes for each row, once a network has learned on these scaled features."""
        if not self.outputs:
            raise InputError("give the number of clusters, as outputs=N")
        program = self._plain(agent.family).genome_space(INPUTS, INPUTS).decode(agent.genome[None])
        if program.lengths[0] == BROKEN:
            raise InputError("the neuron has a gene that is not a number")
        sizes = self._sizes(features, self.outputs)
        return count_spikes(self._rules(), neuron_of(program), features, *sizes, [seed])[0]

    def _rules(self) -> Rules:
        return Rules(*(kind(getattr(self, name)) for name, kind in get_type_hints(Rules).items()))

    def _sizes(self, features: Array, outputs: int) -> tuple[int, int]:
        rows, inputs = features.shape
        if inputs > MAX_FEATURES:
            raise InputError(f"the data can have at most {MAX_FEATURES:,} features, not {inputs:,}")
        if rows * outputs > MAX_COUNTS:
            raise InputError(
                f"rows times outputs can be at most {MAX_COUNTS:,}, not {rows:,} times {outputs:,}"
            )
        hidden = self.hidden or 2 * inputs
        steps = (self.epochs + 1) * rows * (self.sample_steps + self.rest_steps)
        if steps * (inputs + hidden + outputs) > MAX_NEURON_STEPS:
            raise InputError(
                f"{steps:,} steps of {inputs + hidden + outputs:,} neurons are past the limit of "
                f"{MAX_NEURON_STEPS:,} neuron steps: use fewer rows, epochs or neurons"
            )
        return hidden, outputs

    def _plain(self, family: Family) -> Cgp:
        """The network feeds the program directly, so wiring that would change its values is refused."""
        if not isinstance(family, Cgp):
            raise InputError(f"a neuron is a cgp or pcgp agent, not {type(family).__name__}")
        scaling = family.wiring(description := self.describe()).scaling
        is_scaled = scaling.offsets.any() or (scaling.gains != 1).any() or family.input_limit < 1
        is_squashed = family.output_gain != 1 or family.squash != "clip"
        if family.sizes(description) != (INPUTS, INPUTS) or is_scaled or is_squashed:
            raise InputError("a neuron takes no history, no scaling of its inputs and no other readout")
        return family
