"""Searches stay bounded on flat or scale-free fitness, and still reach an optimum that is far away."""

import numpy as np
import pytest
from support import ONE_OF_EACH_OPTIMIZER

from evolarium.core import InputError
from evolarium.evolution import evolve
from evolarium.evolution.optimizers import Cma, GenomeSpace, maximize

SIZE = 8


def score_classifier(genomes, generator):
    """The accuracy of a linear classifier on a few samples, which no scaling of its weights changes."""
    samples = generator.normal(size=(SIZE, 5))
    return ((genomes @ samples > 0) == (samples[0] > 0)).mean(axis=1)


def score_noise(genomes, generator):
    return generator.integers(2, size=len(genomes))


def measure_peaks(score, **settings):
    optimizer, generator, peaks = Cma(GenomeSpace(SIZE), **settings), np.random.default_rng(0), np.zeros(2)
    for _ in range(3000):
        optimizer.tell(score(genomes := optimizer.ask(), generator))
        peaks = np.maximum(peaks, [np.abs(genomes).max(), optimizer.sigma])
    return peaks


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize("score", [score_classifier, score_noise])
def test_cma_stays_bounded(score, diagonal, seed):
    assert measure_peaks(score, seed=seed, diagonal=diagonal).max() < 1000


def test_cma_without_its_scale_limit_diverges():
    assert measure_peaks(score_classifier, scale_limit=0)[0] > 1e6


@pytest.mark.parametrize("seed", range(3))
def test_cma_reaches_a_distant_optimum(seed):
    optimum = np.random.default_rng(seed).normal(0, 1e5, SIZE)
    best, _ = maximize(
        lambda x: -np.square(x - optimum).sum(), Cma(GenomeSpace(SIZE), seed=seed), evaluations=5000
    )
    np.testing.assert_allclose(best, optimum, atol=1e-2)


def test_maximize_rejects_a_function_that_returns_none():
    with pytest.raises(InputError, match="returned None"):
        maximize(lambda genome: None, Cma(GenomeSpace(SIZE)), evaluations=10)


def test_mlp_champion_has_moderate_weights():
    """Without the scale limit they reach 1e11."""
    run = evolve("CartPole", "mlp", preset="time", steps=30_000_000, settings={"test_episodes": 10})
    assert run.score == 500
    assert np.abs(run.champion.genome).max() < 100


@pytest.mark.slow
@pytest.mark.parametrize(("family", "optimizer"), ONE_OF_EACH_OPTIMIZER)
def test_optimizer_does_not_degenerate_in_100_default_budgets(family, optimizer, monkeypatch):
    """CartPole is solved early, and its fitness is then flat."""
    monkeypatch.setenv("EVOLARIUM_SPECIALIZE", "auto")
    rows = []
    run = evolve("CartPole", family, optimizer=optimizer, steps=100 * 10_000_000, progress=rows.append)
    assert run.score > 475
    assert not any(row["failed"] for row in rows)
    assert np.nanmax(np.abs(run.champion.genome)) < 1e4
