"""The leaderboard rejects champions that contradict their rows, and duplicated runs."""

import json
import shutil

import pytest
from small_board import command, copy_of_folders, edit_json, forge, new_results

from evolarium.core import InputError
from evolarium.evolution import evolve
from evolarium.leaderboard import add, load_board, machine, site, task_page, verify
from evolarium.leaderboard.protocol import PUBLISHED


@pytest.fixture
def folders(tmp_path_factory):
    with copy_of_folders(tmp_path_factory) as copy:
        yield copy


def copy_run(source, target):
    for name in ("champion.json", "result.json"):
        shutil.copy(source / name, target)


def test_add_rejects_a_run_copied_from_another_seed(folders, tmp_path):
    runs, results = folders.steps / "runs/FlappyBird/mlp", new_results(tmp_path / "results")
    copy_run(runs / "seed-0", runs / "seed-1")
    with pytest.raises(InputError, match="the champion of seed 1 has seed=0"):
        add(folders.steps, results=results)
    edit_json(runs / "seed-1/champion.json", lambda agent: agent["notes"].update(seed=1))
    edit_json(runs / "seed-1/result.json", lambda result: result.update(seconds=1.0))
    with pytest.raises(InputError, match="seeds 0 and 1 are duplicates"):
        add(folders.steps, results=results)
    assert not load_board(results=results).entries


@pytest.mark.parametrize(
    ("agent", "notes", "message"),
    [
        ("agrn", {}, "has agent='agrn'"),
        ("agrn", {"agent": "mlp", "optimizer": "cma"}, "does not have the row's agent"),
        ("mlp", {"steps": 20_000_000}, "has steps=20000000"),
    ],
)
def test_add_rejects_a_champion_of_another_method_or_budget(agent, notes, message, folders, tmp_path):
    settings = {"test_episodes": 6, "population": 20, "evaluation.episodes": 1}
    evolve("FlappyBird", agent, steps=3000, settings=settings, out=tmp_path / "other")
    edit_json(tmp_path / "other/champion.json", lambda document: document["notes"].update(notes))
    copy_run(tmp_path / "other", folders.steps / "runs/FlappyBird/mlp/seed-0")
    with pytest.raises(InputError, match=message):
        add(folders.steps, results=new_results(tmp_path / "results"))


def list_failures(results, **options):
    return [
        message for status, message in verify("FlappyBird", results=results, **options) if status == "failed"
    ]


def test_verify_rejects_an_entry_with_a_duplicated_run(folders):
    def duplicate_run(entry):
        entry["runs"][1] = entry["runs"][0] | {"seed": 1}

    forge(folders.results / "FlappyBird/mlp-steps", duplicate_run)
    (failure,) = list_failures(folders.results)
    assert "seeds 0 and 1 are duplicates" in failure


def test_retrain_detects_a_champion_that_its_config_does_not_give(folders):
    report = command("leaderboard", "verify", "--retrain", "--results", folders.results)
    assert (report.exit_code, report.stdout.count("gives its champion")) == (0, 4)
    forge(
        folders.results / "FlappyBird/mlp-steps",
        lambda entry: entry["config"]["optimizer"].update(sigma=0.01),
    )
    assert not list_failures(folders.results)
    (failure,) = list_failures(folders.results, retrain=True)
    assert "does not give its champion" in failure


def test_published_steps_rows_retrain(tmp_path):
    for name in ("agrn", "cgp", "neat"):
        shutil.copytree(PUBLISHED / f"FlappyBird/{name}-steps", tmp_path / f"FlappyBird/{name}-steps")
    assert [verdict.status for verdict in verify(episodes=1, retrain=True, results=tmp_path)] == [
        "passed"
    ] * 6


def test_verify_fails_if_it_checked_nothing(tmp_path):
    report = command("leaderboard", "verify", "--results", new_results(tmp_path / "results"))
    assert (report.exit_code, "no entry was checked" in report.stdout) == (1, True)


def test_site_is_built_without_the_simulators(tmp_path, monkeypatch):
    for task in ("AtariBoxing", "BulletAnt"):
        shutil.copytree(PUBLISHED / task / "mlp-steps", tmp_path / "results" / task / "mlp-steps")
    monkeypatch.setattr(machine, "distributions", lambda name: ())
    assert not site.build(tmp_path / "site", results=tmp_path / "results", workers=1).refused
    assert sorted(path.name for path in (tmp_path / "site/tasks").glob("*/*")) == ["index.html"] * 2
    assert not any("best." in page.read_text() for page in (tmp_path / "site").rglob("*.html"))


def test_failed_build_leaves_the_earlier_site(folders, tmp_path, monkeypatch):
    (tmp_path / "tasks").mkdir()
    for name in (site.MARKER, "index.html", "tasks/page.html"):
        (tmp_path / name).write_text("earlier")
    monkeypatch.setattr(task_page.Showcase, "write", lambda *_: json.loads("{"))
    with pytest.raises(json.JSONDecodeError):
        site.build(tmp_path, results=folders.results, workers=1)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["earlier"] * 3
