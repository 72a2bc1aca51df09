"""A damaged file gives a clear error or a valid result.

`.ci/full` runs the long sample with numba's bounds checks on, so that a stray index is an error there.
"""

import faulthandler
import json
import lzma
import shutil
import zipfile
from collections import Counter
from random import Random

import damage
import pytest
from support import METHOD_CASES, SLOW, python, random_agent

from evolarium.agents import FAMILIES, load
from evolarium.core import InputError
from evolarium.core.files import stamp
from evolarium.envs import make_task
from evolarium.evolution import Config, configure, evaluate, evolve, resume
from evolarium.evolution.loop import Loop
from evolarium.evolution.scoring import task_for
from evolarium.evolution.workers import Workers
from evolarium.leaderboard import load_board, verify
from evolarium.leaderboard.protocol import PUBLISHED
from evolarium.leaderboard.rows import digest

pytestmark = [
    pytest.mark.usefixtures("no_curves"),
    # Numbers that are valid but absurd may overflow, which numpy tells the user.
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]
TRAINED = [*METHOD_CASES, ("rstdp", None)]
HANG_SECONDS = 600
SMALL = {"max_episode_steps": 40, "test_episodes": 2, "validation_episodes": 8}


def samples(quick, long):
    return pytest.mark.parametrize("count", [quick, pytest.param(long, marks=SLOW)])


def try_damaged(path, spoil, use, count):
    """Counts the files that were refused, and those that served."""
    sound, endings = path.read_bytes(), Counter()
    for seed in range(count):
        path.write_bytes(spoil(sound, Random(f"{path.parent.name} {seed}")))
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        try:
            use()
            endings["served"] += 1
        except InputError as error:
            assert "\n" not in str(error)
            endings["refused"] += 1
        except Exception as error:
            error.add_note(f"The damage had the seed {seed}, and is in {path}")
            raise
        finally:
            faulthandler.cancel_dump_traceback_later()
    return endings


def small_run(family, optimizer, folder):
    settings = SMALL | ({"optimizer.population": 24} if optimizer else {})
    return evolve("FlappyBird", family, optimizer=optimizer, steps=6000, settings=settings, out=folder)


@samples(40, 350)
@pytest.mark.parametrize("family", list(FAMILIES))
def test_agent_files(family, count, tmp_path):
    def use():
        agent = load(path)
        assert (
            evaluate(agent, task=task_for(agent).replace(max_episode_steps=40), episodes=2, workers=1).size
            == 2
        )

    (path := tmp_path / family / "agent.json").parent.mkdir()
    random_agent(make_task("FlappyBird"), family).save(path)
    assert try_damaged(path, damage.in_json, use, count)["refused"] > count / 4


@samples(12, 60)
@pytest.mark.parametrize(("family", "optimizer"), TRAINED)
def test_checkpoints(family, optimizer, count, tmp_path):
    def use():
        shutil.rmtree(tmp_path / "copy", ignore_errors=True)
        run = resume(shutil.copytree(folder, tmp_path / "copy"), steps=steps + 1500, workers=1)
        assert len(run.result.returns) == 2

    steps = small_run(family, optimizer, folder := tmp_path / f"{family}-{optimizer}").steps
    assert try_damaged(folder / "checkpoint.npz", damage.in_checkpoint, use, count)["refused"] > 0


@samples(10, 25)
@pytest.mark.parametrize(("family", "optimizer"), TRAINED)
def test_configs(family, optimizer, count, tmp_path):
    def use():
        config = configure(config=path)
        with Workers(1) as one:
            assert Loop(config, one).row()["steps"] == 0
        assert Config.from_dict(config.to_dict()) == config

    (path := tmp_path / f"{family}-{optimizer}" / "config.toml").parent.mkdir()
    path.write_text(configure("FlappyBird", family, optimizer=optimizer).to_toml())
    assert try_damaged(path, damage.in_toml, use, count)["refused"] > 0


def in_entry(content, random):
    """The checksum is made good again, or it would stop nearly all."""
    entry = damage.in_document(json.loads(content), random)
    inner = {
        key: value for key, value in entry.items() if key not in ("format", "format_version", "checksum")
    }
    return json.dumps(entry | {"checksum": digest(inner)}).encode()


def in_archive(content, random):
    return lzma.compress(damage.in_json(lzma.decompress(content), random), preset=0)


@samples(15, 300)
@pytest.mark.parametrize(
    ("file", "spoil"),
    [
        ("entry.json", in_entry),
        ("entry.json", damage.in_bytes),
        ("champion.json", damage.in_json),
        ("champions.xz", damage.in_bytes),
        ("champions.xz", in_archive),
    ],
)
def test_entries(file, spoil, count, tmp_path):
    def use():
        load_board(results=tmp_path).summary()
        statuses.update(verdict.status for verdict in verify(episodes=1, results=tmp_path))

    statuses = Counter()
    folder = shutil.copytree(PUBLISHED / "FlappyBird/agrn-steps", tmp_path / "FlappyBird/agrn-steps")
    try_damaged(folder / file, spoil, use, count)
    assert statuses["failed"] > count / 4


REFUSED_UNDER_A_CAP = """
import resource, sys
from evolarium.core import InputError
from evolarium.evolution import evaluate, evolve, resume
resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30, 2 * 2**30))
for kind, path in {}:
    try:
        dict(agent=evaluate, run=resume, config=lambda path: evolve(config=path))[kind](path)
        sys.exit(f"{{path}} was taken")
    except InputError:
        print("refused")
"""


def absurd_files(folder):
    """Each declares far more than it holds, or asks for more than a machine has."""
    small_run("agrn", "grneat", run := folder / "run")
    sound = (run / "checkpoint.npz").read_bytes()
    for number, content in enumerate(
        [
            damage.with_member(
                sound, "generation.npy", lambda old: old.replace(b"(), }" + b" " * 12, b"(99999999999,), }")
            ),
            damage.with_member(sound, "state.npy", lambda old: old + bytes(2**24), zipfile.ZIP_DEFLATED),
        ]
    ):
        (shutil.copytree(run, folder / f"run-{number}") / "checkpoint.npz").write_bytes(content)
        yield "run", str(folder / f"run-{number}")
    for family in FAMILIES:
        file = random_agent(make_task("FlappyBird"), family).to_json()
        for name in (
            name for name, value in file["settings"].items() if type(value) is int and "seed" not in name
        ):
            (path := folder / f"{family}-{name}.json").write_text(
                json.dumps(stamp("agent", 1, file | {"settings": file["settings"] | {name: 10**12}}))
            )
            yield "agent", str(path)
    for number, (agent, tables) in enumerate(
        [
            ("mlp", "hidden = [4096, 4096, 4096]"),
            ("mlp", "hidden = [1000, 1000]\n[optimizer]\nname = 'openes'\npopulation = 1000000"),
            ("mlp", "hidden = [300, 300]\n[optimizer]\nname = 'cma'\ndiagonal = false"),
            ("agrn", "[evaluation]\nepisodes = 1000000000"),
            ("cgp", "nodes = 1000000000"),
        ]
    ):
        path = folder / f"config-{number}.toml"
        path.write_text(f"[task]\nname = 'FlappyBird'\n[agent]\nname = '{agent}'\n{tables}")
        yield "config", str(path)


def test_an_absurd_size_is_refused_under_a_cap_of_2_gb(tmp_path):
    files = list(absurd_files(tmp_path))
    assert python(REFUSED_UNDER_A_CAP.format(files)).split() == ["refused"] * len(files)
