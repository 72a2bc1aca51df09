"""The published leaderboard against its plan."""

import runpy
from dataclasses import replace
from pathlib import Path

import pytest

from evolarium.evolution import Config, configure, train
from evolarium.leaderboard import load_board
from evolarium.leaderboard.machine import Machine, this_machine
from evolarium.leaderboard.protocol import load_protocol
from evolarium.leaderboard.rows import flatten

CAMPAIGN = Path(__file__).parents[1] / "benchmarks" / "campaign"
PROTOCOL = load_protocol()
USE_BLAS = ("cma", "openes")


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(CAMPAIGN)
    return lambda name: runpy.run_path(str(CAMPAIGN / f"{name}.py"))


def test_each_tuned_preset_is_the_winner_of_an_equal_search(script):
    tuning, trials = script("tune"), script("plan")["PLAN"]["tuning"]["trials"]
    assert tuning["PRESETS"].read_text(encoding="utf-8") == tuning["presets_text"]()
    tuned = [entrant for entrant in tuning["entrants"]() if entrant.record]
    assert {len(entrant.record["trials"]) for entrant in tuned} == {trials}
    for entrant in tuned:
        winner = entrant.record["winner"]
        assert winner == max(entrant.record["finals"], key=lambda trial: float(trial["score"]))["settings"]
        for task in entrant.tuning_tasks:
            config = configure(task, entrant.agent, preset=entrant.preset)
            found = {
                tuning["shared_name"](config, key): value for key, value in flatten(config.to_dict()).items()
            }
            assert all(found.get(key, value) == value for key, value in winner.items())
            assert not winner or len(found.keys() & winner.keys()) > 1


def resolve_with_new_defaults(entry):
    """A setting that is newer than the entry was in no preset when the entry was made."""
    return Config.from_dict(entry.config, is_stored=False)


def test_an_entry_that_claims_tuning_has_its_tuned_preset(script):
    plan = script("plan")
    claims = [
        entry
        for entry in load_board().entries
        if entry.tuning_trials and entry.method in plan["PLAN"]["methods"]
    ]
    assert claims
    for entry in claims:
        entrant, config = plan["Entrant"](entry.method, entry.track), resolve_with_new_defaults(entry)
        preset = configure(entry.task, entrant.agent, preset=entrant.preset)
        assert entrant.record
        assert (config.agent, config.optimizer) == (preset.agent, preset.optimizer), entry.title


@pytest.mark.parametrize("task", PROTOCOL.tasks)
def test_every_planned_row_is_published_with_its_methods_settings_and_tuning(script, task):
    publishing = script("publish")
    published = {entry.title: entry for entry in load_board(task).entries}
    planned = publishing["planned_rows"]([task])
    assert planned
    for _, entrant, settings in planned:
        cell = publishing["cell_of"](task, entrant, settings)
        entry = published[cell.title]
        assert entrant.record or not entrant.start, cell.title
        assert resolve_with_new_defaults(entry) == cell.resolved, cell.title
        assert entry.tuning_trials == publishing["trials_behind"](task, entrant), cell.title


@pytest.mark.slow
@pytest.mark.parametrize("task", [task for task in PROTOCOL.tasks if not PROTOCOL.is_slow(task)])
def test_evolution_repeats_its_rows_of_the_steps_track(task):
    """`verify` replays champions, so it cannot see that training has changed under a row."""
    evolved = [e for e in load_board(task).entries if e.track == "steps" and e.resolved.optimizer_name]
    assert evolved
    for entry in evolved:
        is_same_cpu = {machine.cpu for machine in entry.machines} == {this_machine(()).cpu}
        if is_same_cpu or entry.resolved.optimizer_name not in USE_BLAS:
            for run in entry.runs:
                again = train(replace(entry.resolved, seed=run.seed), workers=1).result
                assert tuple(again.returns) == tuple(run.result.returns), (entry.title, run.seed)


def test_timed_rows_are_published_only_on_the_type_of_cpu_that_is_ranked(script, monkeypatch, capsys):
    ranked = load_board().on_track("time").cpu
    for cpu, expected in ((ranked, ["steps", "time"]), ("Another", ["steps"])):
        machine = Machine(cpu=cpu, platform="", versions={})
        monkeypatch.setattr("evolarium.leaderboard.machine.this_machine", lambda _, machine=machine: machine)
        assert list(script("publish")["tracks_ranked_here"](["steps", "time"])) == expected
    assert capsys.readouterr().out == f"The time track is left out: it ranks {ranked}, and this is Another.\n"
