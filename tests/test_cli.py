"""Each command as a user calls it."""

import json
import signal
import sys

import pytest
from PIL import Image
from support import random_agent

from evolarium.agents import FAMILIES
from evolarium.cli import main
from evolarium.envs import make_task, window
from evolarium.evolution import evaluate


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    handler = signal.getsignal(signal.SIGTERM)

    def run(line, code=0):
        monkeypatch.setattr(sys, "argv", ["evolarium", *line.split()])
        with pytest.raises(SystemExit) as exit_:
            main()
        out, err = capsys.readouterr()
        assert exit_.value.code == code, err
        return err if code else json.loads(out) if "--json" in line else out

    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def bird(tmp_path):
    (agent := random_agent(make_task("FlappyBird"), "random")).save(tmp_path / "bird.json")
    return agent


def test_list(cli):
    listed = cli("list --json")
    assert {"FlappyBird", "ShipEscape", "CartPole"} <= set(listed["tasks"])
    assert {"agrn", "mlp", "rnn", "random", "scripted", "ppo"} <= set(listed["agents"])
    assert {"grneat", "cma", "openes"} <= set(listed["optimizers"])
    assert {"poles", "conditioning"} <= set(listed["studies"])
    assert "Fly a bird" in cli("list")
    assert cli("list grneat --json")["population"]["default"] == 500
    assert "gravity" in cli("list FlappyBird")


def test_train_resume_and_eval_agree(cli, tmp_path):
    trained = cli(
        "train CartPole --agent mlp --steps 20k --set hidden=[4] --set activation=relu --gif --json"
    )
    assert set(trained) == {"steps", "evaluations", "seconds", "score"}
    folder = tmp_path / "runs" / "CartPole-mlp-1"
    written = {path.name for path in folder.glob("[!.]*")}
    assert written == {
        "config.toml",
        "log.csv",
        "champion.json",
        "checkpoint.npz",
        "result.json",
        "curve.png",
        "champion.gif",
    }
    assert 'activation = "relu"' in (folder / "config.toml").read_text()
    resumed = cli(f"resume {folder} --steps 1e5 --json")
    assert resumed["steps"] >= 100_000 > trained["steps"] >= 20_000
    assert sum(cli(f"eval {folder} --json")["returns"]) / 100 == resumed["score"]
    report = cli("train CartPole --agent mlp --evaluations 1")
    assert "reached the budget of 1 evaluations" in report
    assert "CartPole-mlp-2" in report


def test_eval_takes_seeds_and_constants(cli, bird):
    returns = evaluate(bird, episodes=9, seed=0).tolist()
    assert cli("eval bird.json --episodes 5 --seed 4 --json") == {"returns": returns[4:]}
    assert cli("eval bird.json --episodes 9 --seed 0 --set start_speed=1 --json")["returns"] != returns


def test_watch(cli, bird, tmp_path):
    assert cli("watch bird.json --seed 3") == f"return {evaluate(bird, episodes=1, seed=3)[0]:.4g}\n"
    cli("watch bird.json --out bird.gif --seconds 0.2")
    with Image.open(tmp_path / "bird.gif") as gif:
        assert gif.n_frames == 5


def test_play_takes_keys_and_records(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(window.Window, "keys", lambda self: (set(), {"space"}))
    assert cli("play FlappyBird --episodes 1 --out me.gif").startswith("return 0.0808")
    assert (tmp_path / "me.gif").exists()


def test_without_a_screen_watch_points_to_a_gif(cli, bird, monkeypatch):
    monkeypatch.setattr("evolarium.evolution.watching.has_screen", lambda: False)
    assert "--out x.gif" in cli("watch bird.json", code=2)


@pytest.mark.parametrize(
    ("name", "family"),
    [*(("FlappyBird", family) for family in FAMILIES), ("ShipEscape", "agrn"), ("EyePatterning", "agrn")],
)
def test_explain(cli, name, family, tmp_path):
    random_agent(make_task(name), family).save(tmp_path / "agent.json")
    cli("explain agent.json --steps 20 --out agent.svg")
    picture = (tmp_path / "agent.svg").read_text()
    assert f"{family} on {name}" in picture
    assert ("regulator concentrations" in picture) == (family == "agrn")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train Flappy --agent agrn", "did you mean 'FlappyBird'"),
        ("train FlappyBird", "no agent was named"),
        ("train FlappyBird --agent agrn --set population", "KEY=VALUE"),
        ("train FlappyBird --agent agrn --steps lots", "not a whole number"),
        ("train FlappyBird --agent agrn --workers 0", "workers"),
        ("train FlappyBird --agent agrn --out bird.json", "not an empty folder"),
        ("resume nowhere", "not a run folder"),
        ("eval nothing.json", "nothing.json"),
        ("eval bird.json --episodes 0", "episodes"),
        ("eval bird.json --seed -1", "seed"),
        ("eval bird.json --task CartPole", "4 observations"),
        ("watch bird.json --out bird.json", "must end in .gif"),
        ("explain bird.json --out missing/x.png", "does not exist"),
        ("list mpl", "did you mean 'mlp'"),
    ],
)
def test_a_wrong_call_exits_with_2_and_leaves_nothing(cli, bird, line, message, tmp_path):
    assert message in cli(line, code=2)
    assert [path.name for path in tmp_path.iterdir()] == ["bird.json"]
