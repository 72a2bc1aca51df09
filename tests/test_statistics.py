import numpy as np
import pytest
from scipy import stats

from evolarium.evolution.result import Result
from evolarium.leaderboard.protocol import Scale
from evolarium.leaderboard.ranking import rank, rank_overall
from evolarium.leaderboard.rows import Row, RunRecord
from evolarium.leaderboard.statistics import (
    estimate_iqm,
    iqm,
    performance_profile,
    probability_of_improvement,
)

COSTS = dict.fromkeys(
    ("steps", "evaluations", "seconds", "cpu_seconds", "generations", "validation_steps", "champion_steps"), 0
)


def row(returns, method="a", task="T"):
    """`returns` has each run's episodes, or just its score."""
    results = [
        Result(**COSTS, stopped_because="", exact=True, returns=np.ravel(run).tolist(), curve=())
        for run in returns
    ]
    runs = [RunRecord(seed=seed, result=result) for seed, result in enumerate(results)]
    return Row(task=task, method=method, seeds=len(runs), runs=runs)


@pytest.mark.parametrize("runs", range(1, 14))
def test_the_iqm_is_scipys_trimmed_mean(runs):
    scores = np.random.default_rng(runs).lognormal(size=(4, runs))
    assert iqm(scores) == pytest.approx(stats.trim_mean(scores, 0.25, axis=-1))


@pytest.mark.parametrize("tasks", [1, 3])
def test_the_interval_is_scipys_stratified_percentile_bootstrap(tasks):
    generator = np.random.default_rng(1)
    samples = [generator.normal(task, 1, 10) for task in range(tasks)]
    expected = stats.bootstrap(
        samples,
        lambda *each, axis: stats.trim_mean(np.concatenate(each, axis), 0.25, axis),
        method="percentile",
        n_resamples=20_000,
        rng=generator,
    ).confidence_interval
    assert estimate_iqm(*samples)[1:] == pytest.approx(expected, abs=0.05 * (expected.high - expected.low))


@pytest.mark.parametrize(
    ("distribution", "runs", "least"),
    [
        (stats.norm(), 5, 0.85),
        (stats.norm(), 10, 0.89),
        (stats.lognorm(1), 10, 0.89),
        (stats.norm(), 20, 0.9),
    ],
    ids=["normal-5", "normal-10", "skewed-10", "normal-20"],
)
def test_intervals_cover_the_true_iqm_about_as_often_as_they_claim(distribution, runs, least):
    truth = distribution.expect(lb=distribution.ppf(0.25), ub=distribution.ppf(0.75), conditional=True)
    estimates = map(estimate_iqm, distribution.rvs((500, runs), random_state=0))
    assert least <= np.mean([low <= truth <= high for _, low, high in estimates]) <= 0.98


@pytest.mark.parametrize("score", [0.0, 0.1, 200.08, -3.3])
def test_equal_scores_give_an_interval_that_is_exactly_that_score(score):
    assert estimate_iqm([score] * 10) == (score, score, score)
    assert probability_of_improvement([[score] * 10], [[score] * 10]) == (0.5, 0.5, 0.5)


def test_there_is_no_interval_under_five_runs():
    assert estimate_iqm([1, 2, 3, 10]) == (2.5, None, None)
    assert estimate_iqm(range(10), range(3)).low is None
    assert estimate_iqm(range(5)).low is not None


def test_runs_are_resampled_and_not_episodes():
    noisy_episodes = row([[-100.0, 100.0] * 50] * 10).estimate
    assert noisy_episodes == (0, 0, 0)
    few, many = (row([[score] * episodes for score in range(10)]).estimate for episodes in (1, 1000))
    assert few == many
    assert few.high - few.low > 3


def test_the_order_of_runs_changes_nothing():
    scores = np.random.default_rng(2).normal(size=10)
    assert estimate_iqm(scores) == estimate_iqm(scores[::-1])


def test_a_failed_run_never_improves_a_figure():
    generator = np.random.default_rng(3)
    for runs in (5, 10) * 20:
        scores, rival = generator.normal(-50, 10, (2, runs))
        failed = np.where(generator.random(runs) < 0.25, -np.inf, scores)
        assert np.less_equal(estimate_iqm(failed), estimate_iqm(scores)).all()
        worse, better = (probability_of_improvement([ours], [rival]) for ours in (failed, scores))
        assert np.less_equal(worse, better).all()


def test_a_return_that_is_not_finite_fails_its_run():
    failing = row([[1.0, np.nan], [np.inf, 1.0], [1.0, 3.0]])
    assert (failing.failed, failing.estimate.value, failing.median_run.seed) == (2, -np.inf, 2)


def test_the_probability_of_improvement_is_the_mann_whitney_statistic():
    ours, theirs = np.random.default_rng(4).integers(5, size=(2, 3, 10))
    expected = stats.mannwhitneyu(ours, theirs, axis=1).statistic.mean() / 100
    value, low, high = probability_of_improvement(ours, theirs)
    assert value == pytest.approx(expected)
    assert low < value < high


def test_tasks_weigh_the_same_whatever_their_number_of_runs():
    assert estimate_iqm([0.0] * 20, [1.0] * 5).value == 0.5
    shares = performance_profile([[0.0] * 20, [1.0, 1.0, 0.5, -np.inf]], np.array([0.0, 0.5, 1.0, 1.1]))
    assert shares.tolist() == [0.875, 0.375, 0.25, 0.0]


def test_equal_scores_share_a_rank():
    standings = rank([row([1.0], "c"), row([2.0], "a"), row([2.0], "b")])
    assert [(each.rank, each.method) for each in standings] == [(1, "a"), (1, "b"), (3, "c")]


def test_the_overall_rank_uses_normalised_scores_on_tasks_that_every_ranked_method_ran():
    scores = {
        "a": {"Small": 2.0, "Large": 100.0, "Solved": 0.0},
        "b": {"Small": 1.0, "Large": 500.0, "Solved": 1e6, "Extra": 1e6},
        "narrow": {"Small": 2.0},
    }
    rows = [row([score], method, task) for method in scores for task, score in scores[method].items()]
    overall = rank_overall(rows, {"Small": Scale(1, 2), "Large": Scale(0, 1000), "Extra": Scale(0, 1)})
    assert (overall.tasks, overall.unranked) == (["Small", "Large"], ["narrow"])
    assert [(each.method, each.estimate.value) for each in overall.standings] == [("a", 0.55), ("b", 0.25)]
