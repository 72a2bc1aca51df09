"""The studies poles and agrn-variants: their protocols and statistics, and the skill that the docs state."""

import numpy as np
import pytest
from scipy import stats

from evolarium.agents import Agent
from evolarium.core import InputError, Rollout
from evolarium.evolution import configure, evaluate, evolve
from evolarium.evolution.optimizers import OPTIMIZERS
from evolarium.studies import run_study
from evolarium.studies.agrn_variants import (
    VARIANTS,
    anova,
    chance_to_beat,
    competitive_scores,
    overall_scores,
    real_against_integer,
)
from evolarium.studies.poles_methods import METHODS, PROBLEMS
from evolarium.studies.poles_protocol import Attempt, Referee, evaluations_per_solution

STEPS = 3000


def counted_plainly(config, seed):
    """The protocol with every episode played in full: the evaluations, and the solution."""
    space, spent = config.agent.genomes(config.task.description), 0
    optimizer = OPTIMIZERS[config.optimizer_name](space, seed=seed, **dict(config.optimizer))
    short, long = (
        Rollout(config.task.replace(**changes), config.agent.controller(config.task.description))
        for changes in ({"max_episode_steps": 1000}, {"max_episode_steps": STEPS, "damping": False})
    )
    while True:
        genomes = optimizer.ask()
        fitness = lifetimes = long.play(genomes, [0]).returns[:, 0]
        if config.task.damping:
            fitness = short.play(genomes, [0]).returns[:, 0]
        if lifetimes[best := fitness.argmax()] == STEPS:
            return spent + (len(genomes) if config.task.damping else best + 1), genomes[best]
        optimizer.tell(fitness)
        spent += len(genomes)


@pytest.mark.parametrize("problem", ["2 poles", "2 poles, no velocities", "2 poles, damping"])
def test_the_referees_shortcuts_change_no_count(problem):
    config = METHODS["CMA-ES"].config(PROBLEMS[problem])
    referee = Referee(config, STEPS)
    for seed, attempt in enumerate(referee.attempts(range(3), cap=20_000)):
        evaluations, solution = counted_plainly(config, seed)
        assert attempt[:2] == (True, evaluations)
        assert (attempt.champion_tests > 0) == config.task.damping
    assert referee.attempts([seed], cap=evaluations) == [attempt]
    assert referee.attempts([seed], cap=evaluations - 1)[0][:2] == (False, evaluations - 1)
    grid = config.task.replace(start="grid", max_episode_steps=1000, damping=False)
    returns = evaluate(Agent(config.agent, grid.description, solution), episodes=625, seed=0, workers=1)
    assert referee.generalisation(solution) == (np.array(returns) == 1000).sum()


def test_a_solution_can_be_held_to_gruaus_test():
    config = METHODS["Record"].config(PROBLEMS["2 poles, damping"])
    free, held = (Referee(config, STEPS, starts).attempts(range(3), 20_000) for starts in (0, 200))
    assert min(each.generalisation for each in free) < 200 <= min(each.generalisation for each in held)


def test_a_failed_run_is_charged_in_full():
    assert evaluations_per_solution([Attempt(True, 10), Attempt(False, 100), Attempt(True, 30)]) == 70
    assert evaluations_per_solution([Attempt(False, 100)]) == np.inf


def test_the_referee_refuses_other_tasks():
    with pytest.raises(InputError, match="needs a pole task"):
        Referee(configure("CartPole", "mlp"))


def test_the_chance_to_beat_is_that_of_draws_from_the_fitted_normals():
    generator = np.random.default_rng(0)
    first, second = generator.normal(1, 2, 200_000), generator.normal(0, 0.5, 200_000)
    assert chance_to_beat(first, second) == pytest.approx((first > second).mean(), abs=0.004)
    assert chance_to_beat(np.array([[1.0, 1], [2, 2]]), np.ones(2)).tolist() == [0.5, 1]


def test_the_statistics_find_a_planted_effect_and_no_other():
    runs = np.random.default_rng(0).normal(size=(2, 2, 3, 3, 2, 200))
    runs[:, 1] += 1
    runs[:, :, :, 2] -= 2
    gain, loss = stats.norm.cdf(np.array([1, -2]) / np.sqrt(2))
    expected = [[1 - gain, gain], [0.5] * 3, [(1.5 - loss) / 2] * 2 + [loss], [0.5] * 2]
    for factor, scores in enumerate(expected):
        np.testing.assert_allclose(competitive_scores(runs[0], factor), scores, atol=0.02)
    assert [anova(runs[0], factor) < 0.01 for factor in range(4)] == [True, False, True, False]
    best = {VARIANTS[index] for index in np.argsort(overall_scores(runs))[-12:]}
    assert best == {(s, a, f, n) for s, a, f, n in VARIANTS if s == 1 and f < 2}
    _, (low, high) = real_against_integer(runs[..., :20].swapaxes(0, 1))
    assert low < gain < high < low + 0.1


@pytest.mark.parametrize(
    ("name", "expected"),
    [("poles", [*METHODS, "(1,232,296)"]), ("agrn-variants", ["(1, 1, 0, 0) 0.738", "3.6e-17"])],
)
def test_a_quick_study_writes_its_report_and_figures(name, expected, tmp_path):
    report = run_study(name, tmp_path, scale="quick", workers=1).read_text(encoding="utf-8")
    assert all(text in report for text in expected)
    assert "nan" not in report.split()
    assert report.count(".png)") == len(list(tmp_path.glob("*.png"))) > 0


@pytest.mark.parametrize(
    ("problem", "record"), [("2 poles, no velocities", 1249), ("2 poles, damping", 3416)]
)
def test_the_record_preset_needs_under_half_of_cosynes_published_evaluations(problem, record):
    attempts = Referee(METHODS["Record"].config(PROBLEMS[problem])).attempts(range(8), 10_000)
    assert evaluations_per_solution(attempts) < record / 2


CLASSICS = ["CNE", "SANE", "ESP", "NEAT", "CMA-ES", "CoSyNE"]
TRAPPED = [(name, "2 poles, damping") for name in ("ESP", "NEAT", "CoSyNE")]
PUBLISHED = [
    (name, problem)
    for name in CLASSICS
    for problem in list(PROBLEMS)[2:]
    if METHODS[name].published_on(problem)
]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "problem"), PUBLISHED)
def test_a_classic_method_needs_at_most_twice_its_published_evaluations(name, problem):
    """Where the docs report that a quarter of the runs are trapped, it holds only for the others."""
    published, referee = METHODS[name].published_on(problem), Referee(METHODS[name].config(PROBLEMS[problem]))
    attempts = referee.attempts(range(50), min(10 * published, 150_000))
    if (name, problem) in TRAPPED:
        attempts = [attempt for attempt in attempts if attempt.solved]
        assert len(attempts) >= 30
    assert evaluations_per_solution(attempts) <= 2 * published


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "least"), [("FrequencyDoubling", -122), ("LowPass", -8.25), ("GridCoverage", 0.55)]
)
def test_agrn_on_the_thesiss_tasks_over_five_seeds(task, least):
    runs = [evolve(task, "agrn", seed=seed) for seed in range(5)]
    assert max(run.evaluations for run in runs) <= 150_000
    assert np.median([run.score for run in runs]) > least
