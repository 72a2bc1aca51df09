"""A small protocol, and comparisons under it that several test files share."""

import json
import shutil
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from typer.testing import CliRunner

from evolarium.cli.app import app
from evolarium.leaderboard import add, compare
from evolarium.leaderboard.rows import digest

PROTOCOL = """
version = 1
runs = 5
test_episodes = 6
curve_episodes = 3
tracks.steps.budget.steps = 3000
tracks.time = { budget.cpu_seconds = 0.002, overrun = 1e6 }

[tasks.FlappyBird]
id = "evolarium/FlappyBird-v0"
random = 0.14
reference = 200.08
reference_is = "a full flight"
published = [{ who = "A human", score = 20.3, protocol = "Twenty games.", source = "a thesis" }]

[tasks.CartPole]
id = "evolarium/CartPole-v0"
random = 22.4
reference = 500
reference_is = "a full episode"
solved_by_random_search = true
runs = 2
"""
HOSTILE = "=<script>document.title=1</script>|[red]$\\x$ 鳥/../../x"
TASKS = ["FlappyBird", "CartPole"]
METHODS = ["random", "scripted", "mlp", f"{HOSTILE}=mlp:openes"]
SETTINGS = {"population": 6, "evaluation.episodes": 1}
"""A generation then fits in the small budget, whatever the presets say."""
SET_OPTIONS = [f"--set={key}={value}" for key, value in SETTINGS.items()]


class Folders(NamedTuple):
    steps: Path
    time: Path
    results: Path


def new_results(path, protocol=PROTOCOL):
    path.mkdir()
    (path / "protocol.toml").write_text(protocol)
    return path


@cache
def _make(base):
    folders = Folders(base / "steps", base / "time", new_results(base / "results"))
    compare(TASKS, METHODS, settings=SETTINGS, workers=2, out=folders.steps, results=folders.results)
    compare("FlappyBird", "mlp", track="time", workers=1, out=folders.time, results=folders.results)
    add(folders.steps, results=folders.results)
    add(folders.time, tuning_trials=7, results=folders.results)
    return folders


@contextmanager
def copy_of_folders(tmp_path_factory):
    """A comparison on each track, and the results that hold both. The caller may damage them.

    The copy is removed at once, since thousands of small files are slow to delete once they are on disk.
    """
    originals = _make(tmp_path_factory.getbasetemp())
    with TemporaryDirectory(dir=tmp_path_factory.getbasetemp()) as target:
        yield Folders(*(shutil.copytree(path, Path(target, path.name)) for path in originals))


def edit_json(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def forge(path, change):
    """Edit an entry, and mend its checksum."""

    def with_checksum(entry):
        change(entry)
        marks = ("format", "format_version", "checksum")
        entry["checksum"] = digest({key: value for key, value in entry.items() if key not in marks})

    edit_json(path / "entry.json", with_checksum)


def crash_run(comparison, task, method, seed):
    """Leave what a run that crashed leaves."""
    run = comparison / "runs" / task / method / f"seed-{seed}"
    shutil.rmtree(run)
    edit_json(run.with_suffix(".json"), lambda note: note.update(crash=["MemoryError: <b>full</b>", ""]))


def command(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
