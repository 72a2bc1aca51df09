"""RWG, CNE, SANE, ESP and CoSyNE, each against what defines it, and the echo state network."""

import numpy as np
import pytest

from evolarium.agents import Agent
from evolarium.agents.dense import split_genome
from evolarium.agents.esn import Esn
from evolarium.agents.neurons import NeuronGenomes
from evolarium.core import Description, InputError, Space
from evolarium.evolution.optimizers import OPTIMIZERS, Cma, GenomeSpace

SHAPES = [(3, 4), (4, 2)]
SPACE = NeuronGenomes(SHAPES, bias=True)
SEARCHES = ["rwg", "cne", "sane", "esp", "cosyne"]
PLAIN = Description(observation=Space.box(x=(-1, 1), y=(-1, 1)), action=Space.box(a=(-1e3, 1e3)))


def closeness(genomes):
    return -np.square(genomes - 0.5).mean(axis=1)


def make(name, space=SPACE, **settings):
    return OPTIMIZERS[name](space, **{"population": 60} | settings)


def advance(optimizer, generations, fitness=closeness):
    """The best fitness of each generation."""
    tops = []
    for _ in range(generations):
        optimizer.tell(values := fitness(optimizer.ask()))
        tops.append(values.max())
    return tops


def test_a_neuron_owns_its_incoming_and_outgoing_weights():
    hidden, outputs = split_genome(SPACE.owners, SHAPES)
    assert (hidden == np.arange(4)).all()
    assert outputs.T.tolist() == [[0, 1, 2, 3, 0]] * 2


def test_without_biases_a_vector_is_the_weights_alone():
    space = NeuronGenomes(SHAPES, bias=False)
    layers = split_genome(space.from_vectors(np.ones((1, space.size)))[0], SHAPES)
    assert [layer.sum(axis=1).tolist() for layer in layers] == [[4, 4, 4, 0], [2, 2, 2, 2, 0]]


@pytest.mark.parametrize("name", SEARCHES[1:])
def test_each_search_beats_guessing(name):
    assert advance(make(name), 80)[-1] > advance(make("rwg"), 80)[-1] / 4


@pytest.mark.parametrize("name", SEARCHES)
def test_the_best_network_is_never_lost(name):
    assert (np.diff(advance(make(name), 40)) >= 0).all()


@pytest.mark.parametrize("name", SEARCHES)
def test_failures_do_not_spread(name):
    optimizer = make(name)
    advance(optimizer, 60, lambda genomes: np.where(genomes[:, 0] > 0.3, np.nan, closeness(genomes)))
    assert np.isfinite(optimizer.ask()).all()
    assert optimizer.candidates()[0, 0] <= 0.3


@pytest.mark.parametrize("name", ["rwg", "cne", "cosyne"])
def test_bounds_hold(name):
    optimizer = make(name, GenomeSpace(6, low=0.6, high=[0.7] * 3 + [np.inf] * 3))
    for _ in range(20):
        advance(optimizer, 1)
        assert ((optimizer.space.low <= optimizer.ask()) & (optimizer.ask() <= optimizer.space.high)).all()


def test_guesses_are_uniform_and_owe_nothing_to_fitness():
    from scipy.stats import kstest

    optimizer = make("rwg", weight_range=10)
    advance(optimizer, 20)
    assert kstest(optimizer.ask()[1:].ravel(), "uniform", (-10, 20)).pvalue > 0.01


def test_cne_keeps_the_better_half_and_bursts_when_it_stagnates():
    optimizer = make("cne", burst_after=3)
    parents = optimizer.ask()[np.argsort(-closeness(optimizer.ask()))]
    advance(optimizer, 1)
    np.testing.assert_array_equal(optimizer.ask()[:30], parents[:30])
    spreads = []
    for _ in range(3):
        advance(optimizer, 1, lambda genomes: -100.0 - np.arange(len(genomes)))
        spreads.append(np.median(np.abs(optimizer.ask()[1:] - parents[0])))
    assert not (optimizer.ask()[1:] == parents[0]).any()
    assert spreads[-1] == pytest.approx(0.3, rel=0.1)  # the median size of Cauchy noise is its scale


def test_cosyne_shuffles_each_weight_among_the_survivors():
    optimizer = make("cosyne", elite=0.0, offspring=0.25)
    survivors = optimizer.ask()[np.argsort(-closeness(optimizer.ask()))[:45]]
    advance(optimizer, 1)
    shuffled = optimizer.ask()[:45]
    np.testing.assert_array_equal(np.sort(shuffled, axis=0), np.sort(survivors, axis=0))
    assert not (shuffled[:, None] == survivors).all(axis=2).any()


def test_esp_tries_each_neuron_equally_often_and_keeps_those_that_did_best():
    optimizer = make("esp", population=201, subpopulation=20)
    rivals, trials = np.unique(optimizer.ask()[1:, SPACE.owners == 2], axis=0, return_counts=True)
    assert trials.tolist() == [10] * 20
    advance(optimizer, 1, lambda genomes: genomes[:, SPACE.owners == 2][:, 0])
    kept = (rivals[:, None] == optimizer.ask()[:, SPACE.owners == 2]).all(axis=2).any(axis=1)
    assert kept[10:].all()
    assert not kept[:10].any()


def test_sane_puts_a_neuron_in_any_place_and_keeps_the_best_teams():
    optimizer = make("sane", neurons=12, blueprint_share=0.5)
    incoming = np.array([split_genome(genome, SHAPES)[0].T for genome in optimizer.ask()])
    assert len(np.unique(incoming.reshape(-1, 4), axis=0)) == len(np.unique(incoming[:, 0], axis=0)) == 12
    best_teams = optimizer.teams[::-1][:15]
    optimizer.tell(np.arange(60))
    np.testing.assert_array_equal(optimizer.teams[:15], best_teams)


@pytest.mark.parametrize(
    ("name", "space", "settings", "message"),
    [
        ("esp", GenomeSpace(5), {}, "esp evolves the neurons"),
        ("sane", NeuronGenomes([(3, 2)]), {}, "one hidden layer"),
        ("esp", SPACE, {"subpopulation": 60}, "larger than its subpopulation"),
        ("sane", NeuronGenomes([(400, 9), (9, 1)]), {"neurons": 10**6}, "2 GB"),
        ("neat", SPACE, {}, "only neat genomes"),
    ],
)
def test_what_a_search_cannot_do_is_refused(name, space, settings, message):
    with pytest.raises(InputError, match=message):
        make(name, space, **settings)


@pytest.mark.parametrize(
    ("name", "array", "value"),
    [
        ("sane", "teams", 100),
        ("esp", "teams", -1),
        ("esp", "pool", np.nan),
        ("cne", "vectors", np.inf),
        ("cosyne", "best", np.nan),
    ],
)
def test_a_damaged_state_is_refused(name, array, value):
    state = make(name).state()
    state[array][1, 1] = value
    with pytest.raises(InputError, match="the optimiser's"):
        make(name).restore(state)


@pytest.mark.parametrize("name", ["cma", "cosyne"])
def test_a_restart_leaves_a_collapsed_search_and_resumes_exactly(name):
    def summit(genomes):
        return np.minimum(closeness(genomes), -1e-3)

    optimizer, spreads = make(name, GenomeSpace(3), restart_after=15), []
    for _ in range(40):
        state = optimizer.state()
        advance(optimizer, 1, summit)
        (resumed := make(name, GenomeSpace(3), restart_after=15)).restore(state)
        advance(resumed, 1, summit)
        np.testing.assert_array_equal(resumed.ask(), optimizer.ask())
        spreads.append(np.median(np.abs(optimizer.ask() - 0.5)))
    assert min(spreads[:15]) < 0.1 < 0.3 < max(spreads[15:])


def test_a_restart_in_the_future_is_refused():
    optimizer = Cma(GenomeSpace(4), restart_after=5)
    with pytest.raises(InputError, match="last restart"):
        optimizer.restore(optimizer.state() | {"first_generation": np.array(3)})


def test_cmas_step_size_keeps_to_its_floor():
    optimizer = Cma(GenomeSpace(4), min_sigma=0.15)
    advance(optimizer, 100)
    assert optimizer.sigma == 0.15


@pytest.mark.parametrize(("units", "seed"), [(1, 0), (5, 1), (20, 0), (20, 2), (150, 3)])
def test_a_reservoir_has_the_spectral_radius_that_lapack_finds(units, seed):
    matrix = Esn(units=units, reservoir_seed=seed, spectral_radius=0.9).reservoir_matrix(2)
    assert np.abs(np.linalg.eigvals(matrix[2:-1])).max() == pytest.approx(0.9, rel=0.01)


def test_an_esn_is_a_leaky_reservoir_with_a_linear_read_out():
    family, generator = Esn(units=7, leak=0.6, squash="clip"), np.random.default_rng(0)
    genome, matrix = generator.normal(size=10), family.reservoir_matrix(2)
    policy = Agent(family, PLAIN, genome).policy()
    for _ in range(2):
        policy.reset()
        state = np.zeros(7)
        for inputs in generator.uniform(-1, 1, (30, 2)):
            state = 0.4 * state + 0.6 * np.tanh([*inputs, *state, 1] @ matrix)
            np.testing.assert_allclose(policy(inputs, 0.0), [[*inputs, *state, 1] @ genome], atol=1e-5)
