"""The spiking engine against its equations, written out plainly in float64."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from evolarium.agents.spiking import dense
from evolarium.agents.spiking.dopamine import METHODS, Method, release
from evolarium.agents.spiking.network import run_neurons, run_plasticity
from evolarium.agents.spiking.neurons import FAST, REGULAR, fire, integrate, new_neurons, start_neurons
from evolarium.core import kernel
from evolarium.core.compiler.intrinsics import lane_of
from evolarium.core.streams import STREAM
from evolarium.studies.distal_reward import A, DistalReward


def first_lane(data):
    return data._make(rows[0] for rows in data)


@kernel
def start(neurons, kind, streams):
    start_neurons(neurons, kind, streams[0])


@kernel
def step(neurons, noise):
    count = fire(neurons)
    integrate(neurons, noise)
    return count


@kernel
def millisecond(networks, method, reward):
    network = lane_of(networks, 0)
    run_neurons(network)
    release(network.dopamine, network.neurons, method, reward)
    run_plasticity(network, 0.002 + 0.01 * (1.0 - method.modulation), method.modulation, 0.99)


def lone_neurons(kind, currents):
    neurons = first_lane(new_neurons(1, len(currents)))
    start(neurons, kind, np.zeros(1, STREAM))
    neurons.steady[:] = currents
    return neurons


def exact_spikes(kind, current, ms):
    """Izhikevich's differential equations, solved by scipy."""

    def slopes(_, state):
        v, u = state
        return 0.04 * v * v + 5 * v + 140 - u + current, kind[0] * (0.2 * v - u)

    def peak(_, state):
        return state[0] - 30

    peak.terminal = True
    now, state, spikes = 0, (-65, -13), 0
    while (solution := solve_ivp(slopes, (now, ms), state, events=peak, rtol=1e-5)).status == 1:
        now, state, spikes = solution.t[-1], (-65, solution.y[1, -1] + kind[1]), spikes + 1
    return spikes


def test_regular_neurons_fire_near_the_rates_of_the_differential_equations():
    currents = [0, 2, 3, 5, 7, 10, 15, 20]
    neurons = lone_neurons(REGULAR, currents)
    for _ in range(1000):
        step(neurons, 0.0)
    exact = [exact_spikes(REGULAR, current, 1000) for current in currents]
    assert exact[1] == 0 < exact[3]
    assert neurons.spikes == pytest.approx(
        exact, rel=0.3
    )  # Steps of 1 ms overshoot the peak, and so fire less.


@pytest.mark.parametrize("kind", [REGULAR, FAST])
def test_no_current_makes_a_neuron_diverge(kind):
    neurons, generator = lone_neurons(kind, [0] * 64), np.random.default_rng(0)
    for _ in range(2000):
        neurons.pulse[:] = generator.choice([-1, 1], 64) * 10 ** generator.uniform(0, np.arange(64) / 2)
        step(neurons, 6.5)
        assert abs(neurons.potential).max() < 1e5


def test_the_noise_is_uniform_and_unrelated_between_neurons_and_steps():
    neurons, draws = lone_neurons(REGULAR, [0] * 32), []
    for _ in range(4000):
        draws.append(neurons.noise.view(np.int32) / 2**31)
        step(neurons, 6.5)
    assert np.histogram(draws, 8, (-1, 1))[0] == pytest.approx([16_000] * 8, rel=0.03)
    assert abs(np.corrcoef(np.hstack([draws[1:], draws[:-1]]).T) - np.eye(64)).max() < 0.07


@pytest.mark.parametrize("method", [METHODS["STDP"], METHODS["DA-STDP"], Method(1.5, 0.7, 0.8, 2.0, 0.01)])
def test_lazy_synapses_follow_the_rule_that_sweeps_them_all(method):
    """The model takes the engine's potentials at each step, since rounding would soon move a spike."""
    networks = DistalReward(method, 0, 17).network
    neurons, synapses, dopamine = map(first_lane, networks[:3])
    sources, targets = np.repeat(np.arange(1000), 100), synapses.targets
    inhibitory, plastic = np.arange(1000) >= 800, sources < 800
    rate, jump = np.where(inhibitory, 0.1, 0.02), np.where(inhibitory, 2, 8)
    incoming = np.split(np.argsort(targets, kind="stable"), np.cumsum(np.bincount(targets))[:-1])
    weights, eligibility = np.where(plastic, 1.0, -1.0), np.zeros(len(sources))
    trace, level, rewards = np.zeros(1000), np.zeros(1000), np.zeros(1700)
    rewards[[300, 304, 900, 1450]] = 0.5, 0.5, 2.0, 0.5
    for ms in range(1600):
        v, u = neurons.potential.astype(float), neurons.recovery.astype(float)
        current = 6.5 * neurons.noise.view(np.int32) / 2**31 + method.induced_firing * level
        fired = v >= 30
        v[fired], trace[fired], u = -65, 0.1, u + jump * fired
        for neuron in np.flatnonzero(fired):
            outgoing = slice(100 * neuron, 100 * neuron + 100)
            np.add.at(current, targets[outgoing], weights[outgoing])
            eligibility[outgoing] -= 1.5 * trace[targets[outgoing]]
            eligibility[incoming[neuron]] += trace[sources[incoming[neuron]]]
        for _ in range(2):
            v += 0.5 * (0.04 * v * v + 5 * v + 140 - u + current)
        u += rate * (0.2 * v - u)
        trace *= 0.95
        level = (1 - method.absorption) * level + dopamine.share * rewards[ms - dopamine.lag.astype(int)]
        if ms % 10 == 9:
            gain = 0.002 + 0.01 * (1 - method.modulation)
            gain += method.modulation * (level[sources] + level[targets]) / 2
            weights = np.where(plastic, np.clip(weights + gain * eligibility, 0, 4), -1)
            eligibility *= 0.99
        millisecond(networks, method, rewards[ms])
        assert np.allclose((neurons.potential, neurons.recovery), (v, u), rtol=1e-3, atol=0.01)
    exposure = synapses.exposure[sources] + synapses.exposure[targets]
    ours = np.clip(synapses.values["base"] + synapses.values["eligibility"] * exposure, 0, 4)
    np.testing.assert_allclose(ours[plastic], weights[plastic], atol=1e-3)
    np.testing.assert_allclose(dopamine.level, level, rtol=1e-3, atol=1e-9)
    assert np.ptp(weights[plastic]) >= (4 if method == METHODS["DA-STDP"] else 0.1)  # Both bounds were met.


def test_a_fractional_lag_splits_a_reward_between_two_updates():
    networks, levels = DistalReward(METHODS["R-STDP"], 0, 17).network, []
    networks.dopamine.lag[0, :3], networks.dopamine.share[0, :3] = (0, 2.25, 10), (1, 1, 0.5)
    for ms in range(13):
        millisecond(networks, METHODS["R-STDP"], 4.0 * (ms == 0))
        levels.append(networks.dopamine.level[0, :3].tolist())
    arrivals = {tuple(place): levels[place[0]][place[1]] for place in np.argwhere(levels).tolist()}
    assert arrivals == {(0, 0): 4, (2, 1): 3, (3, 1): 1, (10, 2): 2}


def test_dense_synapses_follow_the_same_rule():
    generator = np.random.default_rng(0)
    neurons, weights = lone_neurons(REGULAR, [0] * 40), generator.uniform(0, 4, (24, 16)).astype(np.float32)
    neurons.trace[:] = generator.choice([0, 0.03, 0.095, 0.1], 40)
    fired, marks = neurons.trace == np.float32(0.1), np.zeros_like(weights)
    sources, traced = (np.flatnonzero(chosen[:24]) for chosen in (fired, neurons.trace))
    dense.drive(weights.ravel(), 24, neurons, sources)
    dense.mark(marks.ravel(), 24, 0.5, neurons, sources, traced)
    np.testing.assert_allclose(neurons.pulse[24:], fired[:24] @ weights, rtol=1e-6)
    expected = np.outer(neurons.trace[:24], fired[24:]) - 0.5 * np.outer(fired[:24], neurons.trace[24:])
    np.testing.assert_allclose(marks, expected, atol=1e-7)


def test_izhikevichs_network_idles_at_about_one_hertz():
    experiment = DistalReward(METHODS["DA-STDP"], 0, 17)
    synapses = first_lane(experiment.network.synapses)
    assert (synapses.inhibitory.sum(), synapses.starts[-1]) == (200, 100_000)
    assert not synapses.inhibitory[synapses.targets[80_000:]].any()
    assert 1.2 <= experiment.trial(A).rate <= 1.9
