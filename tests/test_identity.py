"""Stored work is reused only with the same task, arguments, data and code, and is never deleted."""

import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from bit_env import ScaledEnv
from small_board import command, edit_json
from support import assert_same_run, random_agent

from evolarium.agents import load
from evolarium.agents.neurodevo import FUNCTION_SETS, FunctionSet
from evolarium.core import InputError
from evolarium.core.host import EnvError
from evolarium.core.identity import fingerprint_callable
from evolarium.envs import TASKS, make_task
from evolarium.evolution import evaluate, evolve, resume, tune
from evolarium.evolution.scoring import task_for
from evolarium.leaderboard import compare, load_comparison
from evolarium.studies import STUDIES, Study, run_study

pytestmark = pytest.mark.usefixtures("no_curves")
FEW = {"test_episodes": 2}
SMALL = FEW | {"population": 6, "evaluation.episodes": 1}
SOURCE = '''
from bit_env import ScaledEnv
OPTIONS, calls, call_count = {"scale": 1}, [], 0

def get_scale():
    return OPTIONS["scale"] * 2

class Env(ScaledEnv):
    """An env."""
    bonus = 0

    def step(self, action):
        global call_count
        call_count += 1
        calls.append(action)
        return super().step(action + self.bonus)

def make_env():
    return Env(get_scale())
'''


def load_factory(source):
    exec(source, namespace := {"__name__": "user_module"})
    return namespace["make_env"]


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("[!.]*") if path.is_file()}


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("* 2", "* 3", False),
        ('"scale": 1', '"scale": 5', False),
        ("bonus = 0", "bonus = 1", False),
        ("action + self", "action - self", False),
        ('"""An env."""', '"""Another docstring."""  # and a comment\n\n', True),
        ("def make_env", "def unused():\n    pass\n\ndef make_env", True),
    ],
)
def test_fingerprint_follows_the_code_that_a_factory_reaches(old, new, is_same):
    first, second = (
        fingerprint_callable(load_factory(text), {}) for text in (SOURCE, SOURCE.replace(old, new))
    )
    assert (first == second) == is_same


def test_fingerprint_ignores_state_that_the_env_changes(tmp_path):
    evolve(factory := load_factory(SOURCE), "cgp", steps=100, settings=FEW, workers=1, out=tmp_path)
    assert factory.__globals__["calls"]
    assert resume(tmp_path, task=factory, steps=1000, workers=1).steps >= 1000


def run_compare(task, out, **settings):
    compare(task, "agrn", runs=1, evaluations=1, settings=FEW | settings, workers=1, out=out)


def run_tune(task, out, **settings):
    space = {"optimizer.population": {"choices": [30]}}
    tune(
        task,
        "agrn",
        trials=1,
        runs=1,
        space=space,
        evaluations=1,
        settings=FEW | settings,
        workers=1,
        out=out,
    )


def run_or_resume(task, out, **settings):
    if out.exists():
        resume(out, task=task, workers=1)
    else:
        evolve(task, "agrn", evaluations=1, settings=FEW | settings, workers=1, out=out)


every_reuse = pytest.mark.parametrize("run", [run_compare, run_tune, run_or_resume])


@every_reuse
def test_changed_bound_argument_is_rejected(run, tmp_path):
    for _ in range(2):
        run(partial(ScaledEnv, np.float64(1)), tmp_path / "out")
    before = read_files(tmp_path)
    with pytest.raises(InputError, match="an argument that is bound to the env has changed"):
        run(partial(ScaledEnv, np.float64(2)), tmp_path / "out")
    assert read_files(tmp_path) == before


def write_table(path, slope=1):
    path.write_text("x,y\n" + "".join(f"{index},{slope * index % 7}\n" for index in range(30)))
    return str(path)


@every_reuse
def test_changed_data_file_is_rejected(run, tmp_path):
    run("LearnedRegression", tmp_path / "out", data=write_table(tmp_path / "rows.csv"), epochs=0)
    before = read_files(tmp_path / "out")
    with pytest.raises(InputError, match=r"the data in .*rows\.csv has changed"):
        run("LearnedRegression", tmp_path / "out", data=write_table(tmp_path / "rows.csv", 2), epochs=0)
    assert read_files(tmp_path / "out") == before


def test_relative_data_path_resumes_elsewhere_and_eval_checks_the_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_or_resume("LearnedRegression", tmp_path / "run", data=write_table(Path("rows.csv")), epochs=0)
    monkeypatch.chdir(tmp_path / "run")
    assert resume(".", evaluations=300, workers=1).score == evaluate(".", episodes=2).mean()
    moved = shutil.copy(tmp_path / "rows.csv", tmp_path / "moved.csv")
    write_table(tmp_path / "rows.csv", 2)
    with pytest.raises(InputError, match=r"rows\.csv has changed since the agent was trained"):
        evaluate(".")
    assert resume(".", task=make_task("LearnedRegression", data=str(moved)), workers=1).evaluations >= 300


def test_data_directory_is_hashed(tmp_path):
    (tmp_path / "train.bin").write_bytes(b"1")
    before = make_task("NetworkTraining", data=str(tmp_path)).compute_fingerprint()
    (tmp_path / "train.bin").write_bytes(b"2")
    assert make_task("NetworkTraining", data=str(tmp_path)).compute_fingerprint() != before


class LineCount(Study):
    """Counts lines."""

    quick = full = {}  # noqa: RUF012
    data: str = ""

    def run(self, notebook):
        notebook.text(str(notebook.measure("lines", lambda: Path(self.data).read_text().count("\n"))))


def test_study_rejects_other_data_and_another_version(tmp_path, monkeypatch):
    monkeypatch.setitem(STUDIES._rows, "line-count", LineCount)
    run = partial(
        run_study, "line-count", tmp_path / "out", settings={"data": write_table(tmp_path / "rows.csv")}
    )
    assert run() == run()
    write_table(tmp_path / "rows.csv", 2)
    with pytest.raises(InputError, match=r"rows\.csv has changed"):
        run()
    edit_json(tmp_path / "out/study.json", lambda identity: identity.update(source="0.0.9"))
    with pytest.raises(InputError, match=r"from Evolarium 0\.0\.9"):
        run()


def test_env_that_raised_can_be_repaired_and_resumed(tmp_path):
    broken = SOURCE.replace("calls.append(action)", "assert call_count < 2000")
    with pytest.raises(EnvError):
        evolve(load_factory(broken), "cgp", steps=5000, settings=FEW, workers=1, out=tmp_path)
    assert resume(tmp_path, task=load_factory(SOURCE), workers=1).steps >= 5000


def test_resume_rejects_a_task_with_other_constants(tmp_path):
    evolve("FlappyBird", "mlp", steps=100, settings=SMALL | {"gravity": 3}, out=tmp_path)
    with pytest.raises(InputError, match=r"opening=0\.25, not 0\.18"):
        resume(tmp_path, task=make_task("FlappyBird", opening=0.18))
    assert resume(tmp_path, task=make_task("FlappyBird")).config.task.gravity == 3


@pytest.mark.parametrize("name", ["FlappyBird", "evolarium.envs.flappy_bird:FlappyBird", TASKS["FlappyBird"]])
def test_naming_the_training_task_keeps_its_constants(name):
    assert task_for(random_agent(make_task("FlappyBird", opening=0.4), "mlp"), name).opening == 0.4


def test_edited_function_set_is_rejected(tmp_path, monkeypatch):
    def add_set(gain):
        update = staticmethod(lambda parameters, state, received: gain * received)
        cls = type("Mine", (FunctionSet,), {"cell_state_update": update, "__module__": __name__})
        monkeypatch.setitem(FUNCTION_SETS._rows, "mine", cls)

    add_set(1.0)
    random_agent(make_task("CartPole"), "neurodevo", function_set="mine").save(tmp_path / "agent.json")
    load(tmp_path / "agent.json").controller()
    add_set(0.5)
    with pytest.raises(InputError, match="the function set mine has changed"):
        evaluate(tmp_path / "agent.json")


def test_changed_digit_in_an_agent_file_is_detected(tmp_path):
    random_agent(make_task("CartPole"), "mlp").save(path := tmp_path / "agent.json")
    edit_json(path, lambda agent: agent["notes"].update(comment="Notes are free."))
    load(path)
    edit_json(path, lambda agent: agent["genome"].__setitem__(0, 0.5))
    with pytest.raises(InputError, match="checksum does not match"):
        load(path)
    edit_json(path, lambda agent: agent.pop("checksum"))
    assert load(path).genome[0] == 0.5


@pytest.mark.parametrize("workers", [1, 2])
def test_exception_from_progress_saves_a_checkpoint(workers, tmp_path):
    def fail(row):
        if row["generation"] == 3:
            raise KeyError("enough")

    run = partial(evolve, "FlappyBird", "mlp", steps=50_000, settings=SMALL, workers=workers)
    run(out=tmp_path / "whole")
    with pytest.raises(KeyError, match="enough"):
        run(out=tmp_path / "parts", progress=fail)
    assert load(tmp_path / "parts").notes["steps"] > 0
    resume(tmp_path / "parts")
    assert_same_run(tmp_path / "whole", tmp_path / "parts")


@pytest.fixture
def unfinished(tmp_path):
    """A comparison whose one run has a checkpoint and no result."""
    run = partial(compare, "FlappyBird", "mlp", runs=1, settings=SMALL, workers=1, out=tmp_path)
    run(steps=2000)
    (directory := tmp_path / "runs/FlappyBird/mlp/seed-0").joinpath("result.json").unlink()
    return run, directory


def test_compare_rejects_other_settings_for_an_unfinished_run(unfinished, tmp_path):
    run, _ = unfinished
    before = read_files(tmp_path)
    with pytest.raises(InputError, match="holds an unfinished run with"):
        run()
    assert read_files(tmp_path) == before


def test_compare_moves_aside_a_run_of_another_version(unfinished, caplog):
    run, directory = unfinished
    checkpoint = (directory / "checkpoint.npz").read_bytes()
    edit_json(directory.with_suffix(".json"), lambda note: note["machine"]["versions"].update(numpy="1.0"))
    run(steps=2000)
    assert (directory.with_name("seed-0-attempt-1") / "checkpoint.npz").read_bytes() == checkpoint
    assert "seed-0-attempt-1" in caplog.text


def test_comparison_of_the_first_release_resumes_with_its_stored_config(tmp_path):
    directory = shutil.copytree(Path(__file__).with_name("data") / "comparison-v1", tmp_path / "comparison")
    (expected,) = load_comparison(directory).rows
    shutil.rmtree(directory / "runs/FlappyBird/mlp/seed-1")
    settings = {
        f"{section}.{name}": value
        for section in ("agent", "optimizer", "evaluation")
        for name, value in expected.config[section].items()
        if name != "name"
    }
    (row,) = compare(
        "FlappyBird", "mlp", runs=2, steps=3000, settings=settings, workers=1, out=directory
    ).rows
    assert (row.config, row.runs[0]) == (expected.config, expected.runs[0])


def test_compare_takes_the_presets_of_a_track_that_has_its_budget(tmp_path):
    words = (
        "compare",
        "CartPole",
        "--agents=mlp",
        "--runs=1",
        "--workers=1",
        "--steps=250k",
        "--out",
        tmp_path,
    )
    table = command(*words).stdout
    assert load_comparison(tmp_path).rows[0].resolved.preset == "steps"
    assert ["CartPole", "steps", "mlp", "steps"] in [line.split()[:4] for line in table.splitlines()]


def test_row_past_its_budget_is_flagged_in_json_and_csv(tmp_path):
    words = "compare", "CartPole", "--agents=mlp", "--runs=1", "--workers=1", "--steps=5", "--json"
    assert json.loads(command(*words, "--out", tmp_path).stdout)[0]["is_past_budget"] is True
    header, line = (text.split(",") for text in (tmp_path / "summary.csv").read_text().splitlines())
    assert line[header.index("is_past_budget")] == "True"


class LoggingEnv(ScaledEnv):
    def __init__(self, scale_path, log_path):
        self.scale, self.log_path = float(Path(scale_path).read_text()), log_path

    def reset(self, **options):
        with Path(self.log_path).open("a") as log:
            log.write("episode\n")
        return super().reset(**options)


@every_reuse
def test_file_that_an_env_reads_is_checked_and_its_log_is_not(run, tmp_path):
    (scale_path := tmp_path / "scale.txt").write_text("1")
    factory = partial(LoggingEnv, str(scale_path), str(tmp_path / "episodes.log"))
    for _ in range(3):
        run(factory, tmp_path / "out")
    scale_path.write_text("2")
    with pytest.raises(InputError, match=r"the env's file .*scale\.txt has changed"):
        run(factory, tmp_path / "out")


def test_agent_of_an_env_that_writes_a_log_evaluates(tmp_path):
    (scale_path := tmp_path / "scale.txt").write_text("1")
    factory = partial(LoggingEnv, str(scale_path), str(tmp_path / "episodes.log"))
    run = evolve(factory, "cgp", steps=100, settings=FEW, workers=1)
    assert tuple(evaluate(run, episodes=2)) == run.result.returns
