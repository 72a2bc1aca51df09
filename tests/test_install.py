"""The package works away from the checkout, among a user's own `envs/` and `agents/` folders."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PROGRAM = """
import agents, envs, gymnasium, evolarium.envs
from evolarium.agents import load
assert agents.MINE and envs.MINE and "site-packages" in evolarium.envs.__file__
env = gymnasium.make("evolarium/FlappyBird-v0", render_mode="rgb_array")
policy = load("run/champion.json").policy()
env.step(policy(env.reset(seed=7)[0], 0.0))
assert env.render().any()
"""


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_base_install(source, tmp_path):
    venv.create(tmp_path / "venv", with_pip=True)
    programs, work = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin"), tmp_path / "work"
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", requirement, cwd=tmp_path)
        (requirement,) = tmp_path.glob("*.whl")
        assert requirement.stat().st_size < 30e6
    run(
        programs / "python", "-m", "pip", "install", "-c", ROOT / "constraints.txt", requirement, cwd=tmp_path
    )
    for folder in ("envs", "agents"):
        (work / folder).mkdir(parents=True)
        (work / folder / "__init__.py").write_text("MINE = True")

    command = programs / "evolarium"
    trained = run(
        command,
        "train",
        "FlappyBird",
        "--agent=agrn",
        "--steps=10M",
        "--out=run",
        "--gif",
        "--json",
        cwd=work,
    )
    assert json.loads(trained)["score"] > 20
    run(programs / "python", "-c", PROGRAM, cwd=work)
    assert len(json.loads(run(command, "eval", "FlappyBird/agrn", "--json", cwd=work))["returns"]) == 100
    refused = subprocess.run(
        [command, "train", "CartPole", "--agent=ppo"], cwd=work, capture_output=True, text=True
    )
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert '"rl" extra' in refused.stderr
    shutil.rmtree(tmp_path / "venv")
