"""`tune`, and the search behind it."""

import csv
import json
import math
import subprocess

import pytest
from support import COMMAND, METHODS

from evolarium.core import InputError, seeds
from evolarium.evolution import configure, evolve, tune
from evolarium.evolution.engines.threads import Threads
from evolarium.evolution.search import Range, search
from evolarium.evolution.tuning import spaces, trials

SMALL = {"steps": 20_000, "settings": {"test_episodes": 10}, "runs": 1, "workers": 1}
SIGMA = {"optimizer": {"sigma": {"low": 0.1, "high": 2.0}}}


def test_the_search_climbs_and_survives_failures():
    space = {
        "x": Range(low=0.001, high=10.0, log=True),
        "n": Range(low=1, high=9),
        "c": Range(choices=[[], [1]]),
    }

    def objective(chosen):
        return -abs(math.log10(chosen["x"])) - abs(chosen["n"] - 3) if chosen["c"] else math.nan

    found = list(search(space, objective, trials=50))
    assert max(trial.score for trial in found if trial.settings["c"]) > -0.2
    assert [trial.settings for trial in search(space, objective, trials=12)] == [
        t.settings for t in found[:12]
    ]


def test_tuning_mends_a_bad_setting_on_validation_episodes_alone(tmp_path, monkeypatch):
    played, play = set(), Threads.play

    def recording_play(self, genomes, episode_seeds, outcomes, stop):
        played.update(episode_seeds.tolist())
        play(self, genomes, episode_seeds, outcomes, stop)

    monkeypatch.setattr(Threads, "play", recording_play)
    stuck = {"optimizer": {"sigma": 1e-30, "population": 8}, "agent": {"input_gain": 0}}
    space = SIGMA | {"input_gain": {"choices": [1, 2]}}
    tuning = tune("CartPole", "mlp", config=stuck, space=space, trials=3, out=tmp_path, **SMALL)
    assert tuning.score > 3 * tuning.untuned_score
    assert min(played) >= seeds.VALIDATION.start
    assert configure(config=tmp_path / "config.toml") == tuning.config
    assert evolve(config=tmp_path / "config.toml").score > 3 * tuning.untuned_score


def test_a_tuning_goes_on_where_it_stopped(tmp_path, monkeypatch):
    whole = tune("FlappyBird", "mlp", space=SIGMA, trials=4, **SMALL)
    tune("FlappyBird", "mlp", space=SIGMA, trials=2, out=tmp_path, **SMALL)
    runs, score = [], trials.validation_score
    monkeypatch.setattr(trials, "validation_score", lambda *given: runs.append(given[-1]) or score(*given))
    parts = tune("FlappyBird", "mlp", space=SIGMA, trials=4, out=tmp_path, **SMALL)
    new = {str(trial.settings) for trial in whole.trials} - {
        str(trial.settings) for trial in whole.trials[:2]
    }
    assert (parts.trials, parts.config, runs.count(0)) == (whole.trials, whole.config, len(new))
    with (tmp_path / "trials.csv").open() as file:
        assert [float(row["score"]) for row in csv.DictReader(file)] == [
            trial.score for trial in whole.trials
        ]
    with pytest.raises(InputError, match="other settings"):
        tune("FlappyBird", "rnn", space=SIGMA, trials=4, out=tmp_path, **SMALL)


@pytest.mark.parametrize(
    ("agent", "optimizer"), [*METHODS, ("ppo", None), ("dqn", None), ("sac", None), ("rstdp", None)]
)
def test_every_method_has_a_search_space_that_fits_it(agent, optimizer):
    base = configure("CartPole", agent, optimizer=optimizer)
    known = spaces.default_space(base)
    assert set(spaces.search_ranges(base, None, {})) == set(spaces.search_ranges(base, known, {}))
    assert known["optimizer" if optimizer else "agent"]


def test_a_setting_that_the_user_gave_is_not_searched():
    assert "optimizer.sigma" not in spaces.search_ranges(configure("CartPole", "mlp"), None, {"sigma": 1})


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"sigmma": {"low": 1, "high": 2}}, "did you mean 'sigma'"),
        ({"sigma": {"low": 2, "high": 1}}, "low must be below high"),
        ({"sigma": {"low": -1.0, "high": 1.0}}, "sigma: .*greater than 0"),
        ({"sigma": [1, 2]}, "write { low"),
        ({"sigma": {"min": 1, "max": 2}}, "unknown setting 'min'"),
        ({"gravity": {"low": 1, "high": 2}}, "the same for all trials"),
        ({"budget.steps": {"low": 1, "high": 2}}, "the same for all trials"),
        ({}, "nothing to tune"),
    ],
)
def test_a_wrong_space_is_refused_before_any_run(space, message, tmp_path):
    with pytest.raises(InputError, match=message):
        tune("CartPole", "mlp", space=space, out=tmp_path / "tuning")
    assert not (tmp_path / "tuning").exists()


def test_the_command_tunes_a_baseline(tmp_path):
    small = "--set=envs=2", "--set=n_steps=16", "--set=n_epochs=1", "--set=test_episodes=2"
    words = "tune", "CartPole", "--agent=ppo", "--steps=64", "--trials=2", "--runs=1", "--json", *small
    answer = json.loads(subprocess.check_output([*COMMAND, *words], cwd=tmp_path))
    assert configure(config=tmp_path / answer["config"]).agent_name == "ppo"
    assert answer["score"] >= answer["untuned_score"]
