"""GRNEAT, OpenES and CMA-ES on a user's function, and CMA-ES against Hansen's `cma` package."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evolarium.agents.agrn import Agrn
from evolarium.evolution.optimizers import OPTIMIZERS, Cma, GenomeSpace, Grneat, OpenEs, maximize
from evolarium.evolution.optimizers.bounds import Bounds
from evolarium.evolution.optimizers.species import adapt_thresholds, offspring_quotas, surviving_species
from evolarium.evolution.workers import Workers

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import cma

on_an_agrn = pytest.mark.parametrize("name", ["grneat", "cma", "openes"])
SPACE = Agrn(max_regulators=6).genome_space(2, 2)


def make(name, seed=0):
    return OPTIMIZERS[name](SPACE, seed=seed, population=41)


def closeness(genomes):
    """Always negative; best where the fixed proteins' tags are all 0.8."""
    return -1 - np.square(genomes[..., 1:5, :] - 0.8).sum(axis=(-1, -2))


def advance(optimizer, generations, fitness=closeness):
    for _ in range(generations):
        optimizer.tell(fitness(optimizer.ask()))
    return optimizer


@on_an_agrn
def test_it_maximises_a_users_function_of_negative_values(name):
    best, fitness = maximize(closeness, make(name), evaluations=8000)
    assert -1.05 < fitness == closeness(best)


@on_an_agrn
@pytest.mark.parametrize("failure", [np.nan, np.inf, -np.inf])
def test_failures_rank_last(name, failure):
    def fitness(genomes):
        return np.where(genomes[:, 1, 0] > 0.5, failure, closeness(genomes))

    optimizer = advance(make(name), 150, fitness)
    assert optimizer.candidates()[0, 1, 0] < 0.52
    assert closeness(optimizer.candidates()[0]) > -1.4


@on_an_agrn
@pytest.mark.parametrize("flat", [0.0, -5.0, np.nan])
def test_it_goes_on_after_flat_generations(name, flat):
    optimizer = advance(make(name), 30, lambda genomes: np.full(len(genomes), flat))
    assert len(np.unique(optimizer.ask(), axis=0)) > 20
    assert closeness(advance(optimizer, 200).candidates()[0]) > -1.05


def test_grneat_keeps_its_best_genome_as_species_split_and_die():
    optimizer, bests, species = Grneat(SPACE, population=120, threshold=0.1, min_species_size=5), [], set()
    for _ in range(80):
        fitness = closeness(optimizer.ask())
        optimizer.tell(fitness)
        bests.append(fitness.max())
        species.add(optimizer.statistics()["species"])
    assert bests == sorted(bests)
    assert len(species) > 3


def test_grneat_starts_again_from_new_founders_but_first_offers_its_best():
    plain, restarting = (advance(Grneat(SPACE, population=60, restart_every=n), 39) for n in (0, 40))
    assert np.array_equal(plain.ask(), last := restarting.ask())
    first = Grneat(SPACE, population=60).ask()
    for _ in range(2):
        founded = advance(restarting, 1).ask()
        assert closeness(founded).max() < -1.2 < closeness(last).max()
        assert closeness(restarting.candidates()[0]) == closeness(last).max()
        assert not np.array_equal(founded, first)
        first, last = founded, advance(restarting, 39).ask()


@pytest.mark.parametrize("period", [1, 2, 5])
@pytest.mark.parametrize("stop", range(7))
def test_grneat_resumes_exactly_around_a_restart(period, stop):
    settings = {"population": 40, "threshold": 0.1, "min_species_size": 3, "restart_every": period}
    original, restored = advance(Grneat(SPACE, **settings), stop), Grneat(SPACE, **settings)
    restored.restore(original.state())
    assert np.array_equal(advance(original, 8).ask(), advance(restored, 8).ask())


def test_grneat_grows_networks_when_that_pays():
    assert (
        advance(Grneat(SPACE, population=60), 30, lambda genomes: genomes[:, 0, 2]).candidates()[0, 0, 2]
        == 10
    )


@pytest.mark.parametrize(("population", "smallest"), [(2, 15), (3, 1), (29, 15), (50, 1)])
def test_grneat_keeps_its_population_size(population, smallest):
    optimizer = Grneat(SPACE, population=population, min_species_size=smallest, threshold=0.01)
    SPACE.check(genomes := advance(optimizer, 20).ask())
    assert len(genomes) == population


def test_grneat_breeds_the_same_children_in_parts_on_threads_as_in_one_piece(monkeypatch):
    alone, shared = (Grneat(SPACE, population=203, threshold=0.1, min_species_size=5) for _ in range(2))
    with Workers(3) as shared.workers:
        monkeypatch.setattr(shared.workers, "threads_for", lambda seconds: 3)
        assert np.array_equal(advance(shared, 25).ask(), advance(alone, 25).ask())
    assert alone.statistics()["species"] > 1


def test_species_bookkeeping():
    assert offspring_quotas(np.array([0.0, 2.0, 995.0]), 100).tolist() == [1, 1, 98]
    assert offspring_quotas(np.array([0.0, 2.0]), 100).tolist() == [25, 75]
    assert surviving_species(np.array([3, 20, 14]), 15, protected=0).tolist() == [True, True, False]
    assert surviving_species(np.array([3, 9, 4]), 15, protected=None).tolist() == [False, True, False]
    adapted = adapt_thresholds(np.array([0.3, 0.3, 0.8]), np.array([40, 30, 20]), 0.01, (0.01, 0.8))
    assert adapted == pytest.approx([0.29, 0.29, 0.8])


def sphere(x):
    return float(x @ x)


def ellipsoid(x):
    return float(np.logspace(0, 6, len(x)) @ x**2)


def rotated_ellipsoid(x):
    return ellipsoid(ROTATION @ x)


def rosenbrock(x):
    return float((100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum())


def cornered(x):
    return sphere(x - 2) - len(x)


ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(10, 10)))[0]


@pytest.mark.parametrize(
    ("cost", "diagonal", "bound"),
    [
        (sphere, False, None),
        (rotated_ellipsoid, False, None),
        (rosenbrock, False, None),
        (ellipsoid, True, None),
        (cornered, False, 1),
    ],
)
def test_cma_needs_about_as_many_evaluations_as_the_cma_package(cost, diagonal, bound):
    start, reach = np.full(10, -0.5 if bound else 0.3), bound or np.inf

    def evaluations(optimizer, tell):
        for generation in range(1, 3000):
            points = optimizer.ask()
            costs = np.array([cost(point) for point in points])
            if costs.min() < 1e-8:
                return generation * len(points)
            tell(points, costs)
        return np.inf

    ours, theirs = [], []
    for seed in range(1, 4):
        mine = Cma(GenomeSpace(10, -reach, reach, start), seed=seed, sigma=0.3, diagonal=diagonal)
        ours.append(evaluations(mine, lambda _, costs, mine=mine: mine.tell(-costs)))
        options = {
            "seed": seed,
            "verbose": -9,
            "CMA_diagonal": diagonal,
            "bounds": [-reach, reach] if bound else None,
        }
        peer = cma.CMAEvolutionStrategy(start, 0.3, options)
        theirs.append(evaluations(peer, lambda points, costs, peer=peer: peer.tell(points, costs.tolist())))
    print(ours, theirs)
    assert 0.6 < np.median(ours) / np.median(theirs) < 1.25


def test_cma_says_when_it_has_converged():
    optimizer = Cma(GenomeSpace(3, start=1.0))
    maximize(lambda x: -sphere(x - 2), optimizer, evaluations=10**6)
    assert optimizer.exhausted()
    assert optimizer.generation < 1000


def test_openes_mirrors_its_samples_and_takes_adams_first_step():
    optimizer = OpenEs(GenomeSpace(3, start=1.0), population=2000, sigma=0.2, learning_rate=0.05)
    population = optimizer.ask()
    np.testing.assert_allclose(population[:1000] + population[1000:], 2)
    assert population.std() == pytest.approx(0.2, rel=0.05)
    optimizer.tell(population @ [1, -1, 1])
    np.testing.assert_allclose(optimizer.candidates()[0], [1.05, 0.95, 1.05])


@given(st.floats(-1e9, 1e9), st.floats(0, 1))
def test_bounds_hold_for_any_point_and_keep_the_start(point, share):
    low, high = np.array([-1, 0, -np.inf, -np.inf]), np.array([3, np.inf, 5, np.inf])
    space = GenomeSpace(4, low, high, start=[4 * share - 1, share, 5 - share, share])
    bounds = Bounds(space)
    folded = bounds.genomes(np.full((1, 4), point))[0]
    assert ((low <= folded) & (folded <= high)).all()
    assert folded[3] == point
    np.testing.assert_allclose(bounds.genomes(bounds.start()[None])[0], space.start, atol=1e-12)
