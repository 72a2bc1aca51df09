"""Files written by each released format version keep opening, on any machine."""

import pickle
import shutil
from pathlib import Path

import pytest
from support import COMPILED, METHODS

from evolarium.agents import FAMILIES, load
from evolarium.evolution import configure, evaluate, resume
from evolarium.evolution.folder import RunFolder
from evolarium.leaderboard import load_comparison, verify

pytestmark = pytest.mark.usefixtures("no_curves")
DATA = Path(__file__).parent / "data"


def every(pattern):
    paths = sorted(DATA.glob(pattern))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


@every("run-*")
def test_a_stored_champion_earns_its_recorded_returns(path):
    recorded = RunFolder(path).load_result().returns
    assert tuple(evaluate(path, episodes=len(recorded))) == recorded


@every("run-*")
def test_a_stored_run_resumes(path, tmp_path):
    copy = shutil.copytree(path, tmp_path / "run")
    before = RunFolder(path).load_result()
    assert resume(copy).result.returns == before.returns
    assert resume(copy, steps=2 * before.steps).result.generations > before.generations
    assert (copy / "log.csv").read_bytes().startswith((path / "log.csv").read_bytes())


@every("agents-*/*.json")
def test_a_stored_agent_earns_its_recorded_returns(path):
    recorded = (agent := load(path)).notes["returns"]
    assert evaluate(agent, episodes=len(recorded)).tolist() == recorded


def test_every_family_compiled_task_and_optimizer_has_a_stored_file():
    agents = [load(path) for path in DATA.glob("agents-*/*.json")]
    assert {FAMILIES.name_of(type(agent.family)) for agent in agents} == set(FAMILIES)
    assert {agent.description.task.split("/")[1].split("-")[0] for agent in agents} == set(COMPILED)
    optimizers = {configure(config=path).optimizer_name for path in DATA.glob("run-*/config.toml")}
    assert optimizers == {None, *(optimizer for _, optimizer in METHODS)}


@every("comparison-*")
def test_a_stored_comparison_opens(path):
    assert [(row["method"], row["runs"]) for row in load_comparison(path).summary()] == [("mlp", 2)]


@every("results-*")
def test_a_stored_entry_replays(path):
    assert [verdict.status for verdict in verify(episodes=5, results=path)] == ["passed"]


def test_short_name_stands_for_the_stored_version_of_a_task(tmp_path):
    path = shutil.copytree(DATA / "run-v1-regression", tmp_path / "run")
    recorded = RunFolder(path).load_result().returns
    assert tuple(evaluate(path, task="LearnedRegression", episodes=len(recorded))) == recorded
    task = resume(path, task="LearnedRegression").config.task
    assert pickle.loads(pickle.dumps(task)).gymnasium_id() == "evolarium/LearnedRegression-v0"
