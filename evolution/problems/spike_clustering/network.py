"""Networks of one kind of neuron, which learn by STDP. Those of several seeds live side by side.

A *group* is one vector of the inputs, or of a layer's neurons, of one network. The program runs on all
neurons of all networks at once, without the groups' padding. For that, output layers are one step behind
hidden layers, which they cannot affect. Synapses cost time only in a step with a spike.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....agents.cgp.functions import TINY, settle
from ....core import Array, Record, helper, kernel
from ....core.compiler.vectors import as_bits, next_states, signed
from ....core.maths import clip, greatest
from ....core.simd import WIDTH, Vector, any_of, as_float32, filled, load, padded, store, where
from ....core.streams import STREAM, below, normal, random_bits, start_stream
from .neuron import CURRENT, Neuron, Neurons, advance

TRACE_KEPT = 0.95
"""A time constant of 20 steps."""
HALF_RANGE = 2.0**31
SET_BITS = np.array([bits.bit_count() for bits in range(2**WIDTH)], np.float32)
NOWHERE = -1
WEIGHTS, SPIKES, ORDER = range(3)
"""The branches of a seed's random stream."""


class Rules(NamedTuple):
    """`SpikeClustering` describes these."""

    epochs: int
    shuffled: bool
    sample_steps: int
    rest_steps: int
    spike_chance: float
    weight_mean: float
    weight_spread: float
    inhibition: np.float32
    learning_rate: np.float32
    target_trace: np.float32


class Senders(NamedTuple):
    """The inputs, or a layer, of every network."""

    size: int
    """In one network, where they fill so many `groups`."""
    groups: int
    traces: Array
    fired: Array
    busy: Array
    """The groups in which any fired come first."""
    networks: Array
    """That each group belongs to."""


class Layer(NamedTuple):
    senders: Senders
    lanes: Array
    """Where each group starts among the neurons' values."""
    exists: Array
    """False for padding."""
    currents: Array
    """What has arrived for the next step."""
    weights: Array
    """For each group, a vector for each sender."""


class Inputs(NamedTuple):
    senders: Senders
    noise: Array
    """Each input's random state."""
    limits: Array
    """An input fires when its noise is below this."""
    orders: Array
    """Each network's order of the rows, in the current pass."""
    streams: Array


class Networks(NamedTuple):
    inputs: Inputs
    hidden: Layer
    output: Layer


def _new_senders(networks: int, size: int) -> Senders:
    groups, traces = padded(size) // WIDTH, np.zeros(networks * padded(size), np.float32)
    owners = np.arange(networks, dtype=np.uint32).repeat(groups)
    return Senders(size, groups, traces, np.zeros_like(traces), np.zeros_like(owners), owners)


def _new_inputs(networks: int, size: int, rows: int) -> Inputs:
    senders, orders = _new_senders(networks, size), np.tile(np.arange(rows), (networks, 1))
    noise, limits = np.zeros_like(senders.traces, np.uint32), np.zeros_like(senders.traces)
    return Inputs(senders, noise, limits, orders, np.zeros(networks, STREAM))


def _new_layer(networks: int, sources: int, size: int, first_lane: int) -> Layer:
    senders, places = _new_senders(networks, size), np.arange(padded(size))
    lanes = first_lane + (size * np.arange(networks)[:, None] + places[::WIDTH]).ravel()
    weights = np.zeros((len(lanes), padded(sources) * WIDTH), np.float32)
    return Layer(senders, lanes, np.tile(places < size, networks), np.zeros_like(senders.traces), weights)


@helper
def _draw_weights(rules: Rules, source: Senders, layer: Layer, network: int, stream: Record) -> None:
    for sender in range(source.size):
        for neuron in range(layer.senders.size):
            weights = layer.weights[network * layer.senders.groups + neuron // WIDTH]
            weight = rules.weight_mean + rules.weight_spread * normal(stream)
            weights[sender * WIDTH + neuron % WIDTH] = clip(weight, 0.0, 1.0)


@kernel
def _draw(rules: Rules, networks: Networks, seeds: Array) -> None:
    inputs, hidden, output = networks
    for network in range(len(seeds)):
        stream = inputs.streams[network]
        start_stream(stream, seeds[network], WEIGHTS)
        _draw_weights(rules, inputs.senders, hidden, network, stream)
        _draw_weights(rules, hidden.senders, output, network, stream)
        start_stream(stream, seeds[network], SPIKES)
        for sender in range(inputs.senders.size):
            inputs.noise[network * inputs.senders.groups * WIDTH + sender] = random_bits(stream)
        start_stream(stream, seeds[network], ORDER)


@helper
def _show(inputs: Inputs, limits: Array, place: int, shuffled: bool) -> None:
    """Give each network its next row, which it draws from those left if they are shuffled."""
    for network in range(len(inputs.orders)):
        order, width = inputs.orders[network], limits.shape[1]
        drawn = place + below(inputs.streams[network], len(order) - place) if shuffled else place
        order[place], order[drawn] = order[drawn], order[place]
        for first in range(0, width, WIDTH):
            store(inputs.limits, network * width + first, load(limits[order[place]], first))


@helper
def _note(senders: Senders, group: int, fired: Vector, busy: int) -> int:
    """Returns the number of busy groups, which was `busy` before this one."""
    first = group * WIDTH
    traces = (load(senders.traces, first) + as_float32(fired)) * TRACE_KEPT
    store(senders.traces, first, where(traces > TINY, traces, 0.0))
    store(senders.fired, first, fired)
    senders.busy[np.uintp(busy)] = group
    return busy + any_of(fired)


@helper
def _sense(inputs: Inputs) -> int:
    busy = 0
    for group in range(len(inputs.senders.busy)):
        noise = next_states(load(inputs.noise, group * WIDTH))
        store(inputs.noise, group * WIDTH, noise)
        busy = _note(inputs.senders, group, signed(noise) < load(inputs.limits, group * WIDTH), busy)
    return busy


@helper
def _deliver(source: Senders, busy: int, layer: Layer) -> None:
    for index in range(busy):
        sending = source.busy[index]
        network, first = source.networks[sending], sending * WIDTH
        first_sender, group = first - network * source.groups * WIDTH, network * layer.senders.groups
        while group < (network + 1) * layer.senders.groups:
            current, weights = load(layer.currents, group * WIDTH), layer.weights[np.uintp(group)]
            for sender in range(WIDTH):
                fired = source.fired[np.uintp(first + sender)]
                current += load(weights, (first_sender + sender) * WIDTH) * fired
            store(layer.currents, group * WIDTH, current)
            group += 1


@helper
def _feed(layer: Layer, currents: Array) -> None:
    # In this order, each group overwrites the padding of the one before.
    for group in range(len(layer.lanes)):
        store(currents, layer.lanes[group], settle(load(layer.currents, group * WIDTH)))
        store(layer.currents, group * WIDTH, 0.0)


@helper
def _inhibit(rules: Rules, layer: Layer, sending: int, fired: Vector) -> None:
    network, count = layer.senders.networks[sending], filled(fired, SET_BITS[as_bits(fired > 0.0)])
    group = network * layer.senders.groups
    while group < (network + 1) * layer.senders.groups:
        rivals = count - fired if group == sending else count
        store(layer.currents, group * WIDTH, load(layer.currents, group * WIDTH) - rivals * rules.inhibition)
        group += 1


@helper
def _learn(rules: Rules, source: Senders, layer: Layer, group: int, fired: Vector) -> None:
    rates, synapses = fired * rules.learning_rate, layer.weights[group]
    first = layer.senders.networks[group] * source.groups * WIDTH
    for sender in range(source.size):
        weights, trace = load(synapses, sender * WIDTH), source.traces[np.uintp(first + sender)]
        change = rates * (filled(rates, trace) - rules.target_trace) * (1.0 - weights)
        store(synapses, sender * WIDTH, greatest(weights + change, 0.0))


@helper
def _fire(rules: Rules, source: Senders, layer: Layer, spikes: Array, learns: bool) -> int:
    """Returns the number of busy groups."""
    busy = 0
    for group in range(len(layer.lanes)):
        fired = (load(spikes, layer.lanes[group]) > 0.0) & load(layer.exists, group * WIDTH)
        busy = _note(layer.senders, group, fired, busy)
    for index in range(busy):
        sending = layer.senders.busy[index]
        sent = load(layer.senders.fired, sending * WIDTH)
        _inhibit(rules, layer, sending, sent)
        if learns:
            _learn(rules, source, layer, sending, sent)
    return busy


@helper
def _tally(senders: Senders, busy: int, counts: Array) -> None:
    for index in range(busy):
        first = senders.busy[index] * WIDTH
        store(counts, first, load(counts, first) + load(senders.fired, first))


@kernel
def _live(rules: Rules, neurons: Neurons, networks: Networks, limits: Array, counts: Array) -> None:
    (inputs, hidden, output), rows = networks, len(limits)
    # The output layers sit out the first step, and get one more at the end.
    lanes, output_learns, counted = output.lanes[0], False, NOWHERE
    for sample in range((rules.epochs + 1) * rows + 1):
        place, learns, is_over = sample % rows, sample < rules.epochs * rows, sample // rows > rules.epochs
        if not is_over:
            _show(inputs, limits, place, rules.shuffled)
        for step in range(1 if is_over else rules.sample_steps + rules.rest_steps):
            if step == rules.sample_steps:
                inputs.limits[:] = -HALF_RANGE
            _deliver(inputs.senders, _sense(inputs), hidden)
            _feed(hidden, neurons.values[CURRENT])
            _feed(output, neurons.values[CURRENT])
            advance(neurons, lanes)
            busy = _fire(rules, hidden.senders, output, neurons.spikes, output_learns)
            if counted != NOWHERE:
                _tally(output.senders, busy, counts[counted])
            _deliver(hidden.senders, _fire(rules, inputs.senders, hidden, neurons.spikes, learns), output)
            lanes, output_learns = neurons.size, learns
            counted = NOWHERE if learns or step >= rules.sample_steps else place


def count_spikes(
    rules: Rules, neuron: Neuron, features: Array, hidden: int, outputs: int, seeds: Sequence[int]
) -> Array:
    """Train a network for each seed. Returns the spikes of one more pass, by seed, row and output neuron."""
    (rows, size), count = features.shape, len(seeds)
    limits = np.full((rows, padded(size)), -HALF_RANGE, np.float32)
    limits[:, :size] = (2 * rules.spike_chance * features - 1) * HALF_RANGE
    inputs, first_output = _new_inputs(count, size, rows), padded(count * hidden)
    layers = _new_layer(count, size, hidden, 0), _new_layer(count, hidden, outputs, first_output)
    networks = Networks(inputs, *layers)
    counts = np.zeros((rows, count, padded(outputs)), np.float32)
    _draw(rules, networks, np.array(seeds, np.uint64))
    _live(rules, neuron.born(first_output + count * outputs), networks, limits, counts.reshape(rows, -1))
    return counts[inputs.orders.argsort(axis=1), np.arange(count)[:, None], :outputs].astype(np.int64)
