"""Problems in the run loop, and the data that they load."""

from unittest.mock import Mock

import gymnasium
import numpy as np
import pytest
from support import assert_same_run

from evolarium.core import Description, InputError, Space
from evolarium.core.rollout import Stopped
from evolarium.core.seeds import TEST, TRAINING, VALIDATION
from evolarium.evolution import configure, evaluate, evolve, resume
from evolarium.evolution.explanation import explain
from evolarium.evolution.problems import PROBLEMS, Problem
from evolarium.evolution.problems.base import ProblemRollout
from evolarium.evolution.problems.data import load_rows
from evolarium.evolution.watching import write_clip

SEEDS_SEEN = set()


class Bowl(Problem):
    """It has no score where the first gene is below -0.2."""

    families, holds_gil = ("mlp",), False

    def describe(self):
        return Description(observation=Space.box(a=(0, 1)), action=Space.box(b=(0, 1)))

    def scorer(self, family):
        def score(genome, seed):
            SEEDS_SEEN.add(seed)
            return np.nan if genome[0] < -0.2 else seed % 7 / 1e6 - np.square(genome - 0.3).sum()

        return score


@pytest.fixture(autouse=True)
def _known(monkeypatch):
    monkeypatch.setitem(PROBLEMS._rows, "Bowl", Bowl)


def test_a_problem_is_solved_resumed_and_scored_on_held_out_seeds(tmp_path):
    whole = evolve("Bowl", "mlp", evaluations=4000, workers=1, out=tmp_path / "whole")
    evolve("Bowl", "mlp", evaluations=1000, workers=2, out=tmp_path / "parts")
    resume(tmp_path / "parts", evaluations=4000, workers=2)
    assert_same_run(tmp_path / "whole", tmp_path / "parts")
    assert -0.01 < whole.score == evaluate(tmp_path / "whole").mean()
    assert all(any(seed in kind for seed in SEEDS_SEEN) for kind in (TRAINING, VALIDATION, TEST))


def test_a_problem_named_with_its_module_is_not_made_an_env(monkeypatch):
    monkeypatch.delitem(PROBLEMS._rows, "Bowl")
    assert evolve(f"{__name__}:Bowl", "mlp", evaluations=50).score < 0
    assert PROBLEMS["Bowl"] is Bowl
    assert Bowl.gymnasium_id() not in gymnasium.registry


def test_a_run_does_not_go_on_with_other_data(tmp_path):
    data, run = tmp_path / "data.csv", tmp_path / "run"
    data.write_text(rows := "x,y\n" + "".join(f"{x},{x * x}\n" for x in range(40)))
    evolve("LearnedRegression", "agrn", settings={"data": str(data)}, evaluations=1, workers=1, out=run)
    champion = (run / "champion.json").read_bytes()
    data.write_text(rows + "50,0\n")
    with pytest.raises(InputError, match=r"data\.csv has changed"):
        resume(run, evaluations=2, workers=1)
    assert (run / "champion.json").read_bytes() == champion
    data.write_text(rows)
    assert resume(run, evaluations=2, workers=1).evaluations > 1


def test_a_problems_agent_is_explained_but_not_watched(tmp_path):
    champion = evolve("Bowl", "mlp", evaluations=50).champion
    explain(champion, tmp_path / "agent.png")
    assert (tmp_path / "agent.png").stat().st_size
    with pytest.raises(InputError, match="Bowl"):
        write_clip(champion, tmp_path / "agent.gif")


@pytest.mark.parametrize("agent", ["rnn", "ppo", "rstdp"])
def test_a_problem_refuses_an_agent_that_it_cannot_score(agent, tmp_path):
    with pytest.raises(InputError, match=r"Bowl (takes mlp|scores an agent whole)"):
        evolve("Bowl", agent, evaluations=50, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("name", "shape", "classes"), [("iris", (150, 4), 3), ("yeast", (1484, 8), 10), ("spirals", (312, 2), 3)]
)
def test_a_named_set_has_its_published_size(name, shape, classes):
    rows = load_rows(name, classifies=True)
    assert (rows.features.shape, rows.classes) == (shape, classes)


def test_interrupt_ends_a_problems_episode():
    config = configure("LearnedRegression", "agrn", settings={"epochs": 10_000})
    rollout, space = ProblemRollout(config.task, config.agent), config.agent.genomes(config.task.description)
    stop = Mock(is_set=Mock(side_effect=[False] * 5 + [True]))
    with pytest.raises(Stopped):
        rollout.play(space.from_vectors(space.start[None]), np.zeros(1, np.uint64), stop)
