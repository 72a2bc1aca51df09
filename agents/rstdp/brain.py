"""The data of the general controller: place cells that drive one group of neurons for each choice."""

from typing import Any, NamedTuple

import numpy as np

from ...core import Array
from ...core.streams import STREAM
from ..spiking.neurons import Neurons

SHUFFLED_STEPS = 1024

CHOICE = np.dtype([("first", np.int64), ("count", np.int64), ("low", np.float64), ("high", np.float64)])
"""An entry of the action: its first output neuron, and its number of levels from low to high."""
STATUS = np.dtype([("stream", STREAM), ("value", np.float64), ("dopamine", np.float64), ("steps", np.int64)])


class Genes(NamedTuple):
    """The parts of a genome, or where each starts."""

    weights: Any
    """By place cell, then by output neuron."""
    critic: Any
    centres: Any
    """For each of the watched inputs, by place cell."""
    means: Any
    variances: Any
    """Of each input, and then of the critic's error."""


class Program(NamedTuple):
    settings: Any
    learns: bool
    starts: Genes
    gains: Array
    watched: Array
    """The inputs of each vector of place cells."""
    choices: Array
    genomes: Array


class Brain(NamedTuple):
    """One row per lane."""

    genes: Array
    """A learner's own. A frozen agent reads the program's."""
    experience: Array
    """The steps learned from, in all episodes."""
    status: Array
    neurons: Neurons
    observed: Array
    """The last observation."""
    inputs: Array
    active: Array
    """Starts with the place cells that have fired in this step."""
    received: Array
    """What the synapses have given each output neuron in this step."""
    marks: Array
    """STDP's terms of this step."""
    eligibility: Array
    credit: Array
    """For each output neuron, 1 if its group acted, and -1 if another did."""
    features: Array
    """Each place cell's share of their spikes in the last step."""
    feature_traces: Array
    held_dopamine: Array
    """Waits here for a random time, if it is shuffled."""
