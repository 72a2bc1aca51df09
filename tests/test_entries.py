import json
import lzma
import shutil
import subprocess
import sys

import pytest
from small_board import HOSTILE, PROTOCOL, command, copy_of_folders, crash_run, edit_json, forge, new_results

from evolarium.agents import FAMILIES, Agent
from evolarium.core import InputError
from evolarium.envs import TASKS
from evolarium.evolution import evaluate
from evolarium.leaderboard import add, load_board, load_comparison, open_agent, verify
from evolarium.leaderboard.entries import MAX_ENTRY_BYTES
from evolarium.leaderboard.protocol import load_protocol
from evolarium.leaderboard.rows import digest

ENTRIES = 8


@pytest.fixture
def folders(tmp_path_factory):
    with copy_of_folders(tmp_path_factory) as copy:
        yield copy


@pytest.fixture
def place(folders):
    return folders.results / "FlappyBird" / "mlp-steps"


def entry_of(results, title="FlappyBird/mlp/steps"):
    return next(entry for entry in load_board(results=results).entries if entry.title == title)


def messages(results, status, **options):
    return [
        each.message for each in verify("FlappyBird", results=results, **options) if each.status == status
    ]


def test_every_published_entry_loads_with_all_its_champions_and_keeps_the_size_limit():
    board = load_board()
    assert board.refused == ()
    assert len(board.entries) == len(list(board.folder.rglob("entry.json")))
    for entry in board.entries:
        files = board.files(entry)
        assert files.entry.stat().st_size < MAX_ENTRY_BYTES == 200_000
        assert len(files.champions(entry)) == sum(run.result is not None for run in entry.runs)


FEWER_EPISODES = {
    **dict.fromkeys(("AtariBoxing", "AtariKungFuMaster", "BulletAnt", "BulletHalfCheetah"), 20),
    **dict.fromkeys(("AnimatQuadropus", "AnimatStingray"), 48),
    **dict.fromkeys(("EyePatterning", "BulletHumanoid"), 100),
    "AtariCentipede": 30,
    "GrownForaging": 40,
}


@pytest.mark.parametrize(
    "task",
    [
        pytest.param(task, marks=[pytest.mark.slow] * (task in FEWER_EPISODES))
        for task in load_protocol().tasks
    ],
)
def test_the_protocol_has_the_installed_task_and_its_random_score(task):
    rules, family, description = load_protocol().tasks[task], FAMILIES["random"](), TASKS[task]().description
    agent = Agent(family, description, family.genomes(description).start)
    assert rules.id == description.task
    episodes = FEWER_EPISODES.get(task, 10_000)
    assert evaluate(agent, episodes=episodes).mean() == pytest.approx(rules.random, rel=1e-3)


def test_an_entry_holds_its_row_and_says_how_it_was_tuned(folders):
    entry, timed = entry_of(folders.results), entry_of(folders.results, "FlappyBird/mlp/time")
    row = next(row for row in load_comparison(folders.steps).rows if row.title == entry.title)
    assert (entry.runs, entry.config, entry.machines) == (row.runs, row.config, row.machines)
    assert (entry.tuning_trials, timed.tuning_trials) == (0, 7)
    assert "numba" in entry.machines[0].versions


def test_show_gives_the_fixed_fields_for_the_tasks_named(folders):
    rows = json.loads(
        command("leaderboard", "show", "FlappyBird", "--results", folders.results, "--json").stdout
    )
    assert [list(row) for row in rows] == [["task", "method", "track", "runs", "iqm", "low", "high"]] * 5
    assert all(row["low"] <= row["iqm"] <= row["high"] and row["runs"] == 5 for row in rows)
    table = command("leaderboard", "show", "--results", folders.results).stdout
    assert HOSTILE in table
    assert table.count("untuned") == 4
    with pytest.raises(InputError, match="did you mean 'FlappyBird'"):
        load_board("Flappy", results=folders.results)


@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [
        ("3000", "4000", "its budget is 3,000 steps, not 4,000 steps"),
        ("tracks.steps", "tracks.short", "and the tracks have"),
        ("runs = 5", "runs = 6", "number of runs is 5, not 6"),
        ("test_episodes = 6", "test_episodes = 7", "6 test episodes, not 7"),
        ("curve_episodes = 3", "curve_episodes = 4", "3 episodes a point, not 4"),
        ("FlappyBird-v0", "FlappyBird-v1", "not evolarium/FlappyBird-v1"),
        ("tasks.CartPole", "tasks.Other", "the protocol has no task CartPole"),
    ],
)
def test_add_refuses_all_of_a_comparison_made_on_other_terms(folders, tmp_path, ours, theirs, message):
    results = new_results(tmp_path / "results", PROTOCOL.replace(ours, theirs))
    with pytest.raises(InputError, match=message):
        add(folders.steps, results=results)
    assert [path.name for path in results.iterdir()] == ["protocol.toml"]


@pytest.mark.parametrize(
    ("track", "change", "message"),
    [
        ("steps", {"exact": False}, r"was resumed.*\(seed 3\)"),
        ("steps", {"champion_steps": 3001}, "past the budget"),
        ("steps", {"returns": [200.0] * 6}, "and its run 200.0"),
        ("time", {"seconds": 1.0, "cpu_seconds": 1.9}, "more than one thread"),
        ("time", {"seconds": 1e4, "cpu_seconds": 1e4}, "passed its time"),
    ],
)
def test_add_refuses_a_run_that_broke_the_protocol(folders, track, change, message):
    comparison = getattr(folders, track)
    edit_json(comparison / "runs/FlappyBird/mlp/seed-3/result.json", lambda result: result.update(change))
    with pytest.raises(InputError, match=message):
        add(comparison, replace=True, results=folders.results)


def test_add_refuses_a_run_that_is_missing_or_has_another_seed(folders):
    runs = folders.steps / "runs/FlappyBird/mlp"
    shutil.rmtree(runs / "seed-3")
    with pytest.raises(InputError, match="no finished run with the seed 3"):
        add(folders.steps, results=folders.results)
    shutil.copytree(runs / "seed-0", runs / "seed-3")
    with pytest.raises(InputError, match="seed = 0, not 3"):
        add(folders.steps, results=folders.results)


def test_add_refuses_times_from_two_types_of_machine(folders):
    edit_json(
        folders.time / "runs/FlappyBird/mlp/seed-3.json", lambda note: note["machine"].update(cpu="Z80")
    )
    with pytest.raises(InputError, match="more than one type of machine"):
        add(folders.time, replace=True, results=folders.results)


def test_add_replaces_an_entry_only_when_told_to(folders):
    words = "leaderboard", "add", folders.time, "--results", folders.results, "--tuning-trials"
    assert command(*words, 7).stdout == "unchanged FlappyBird/mlp/time\n"
    with pytest.raises(InputError, match="--replace"):
        command(*words, 8)
    assert entry_of(folders.results, "FlappyBird/mlp/time").tuning_trials == 7
    command(*words, 8, "--replace")
    assert entry_of(folders.results, "FlappyBird/mlp/time").tuning_trials == 8


def test_a_crashed_run_is_published_as_failed(folders):
    crash_run(folders.steps, "FlappyBird", "mlp", 1)
    add(folders.steps, replace=True, results=folders.results)
    assert entry_of(folders.results).failed == 1
    assert "seed 1, failed: MemoryError" in repr(load_board(results=folders.results))
    assert not messages(folders.results, "failed")


def first_return(entry, value):
    entry["runs"][0]["result"]["returns"][0] = value


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-40])


def nudge(champion):
    champion["genome"][0] += 1e-9


DAMAGE = {
    "checksum": lambda place: edit_json(place / "entry.json", lambda entry: first_return(entry, 9.0)),
    "cut short": lambda place: cut_short(place / "entry.json"),
    "not an Evolarium entry": lambda place: shutil.copy(place / "champion.json", place / "entry.json"),
    "format version 2": lambda place: edit_json(place / "entry.json", lambda e: e.update(format_version=2)),
    "larger than": lambda place: forge(place, lambda entry: entry.update(padding=" " * 200_000)),
    "No such file": lambda place: (place / "champion.json").unlink(),
    "not the one that the entry recorded": lambda place: edit_json(place / "champion.json", nudge),
    "version 2 of the protocol": lambda place: forge(place, lambda entry: entry.update(protocol=2)),
    "seeds 0 to 4": lambda place: forge(place, lambda entry: entry["runs"].pop(0)),
    "belongs in": lambda place: forge(place, lambda entry: entry.update(method="../../other")),
    "name of another agent": lambda place: forge(place, lambda entry: entry.update(method="ppo")),
    "task: string should match": lambda place: forge(place, lambda entry: entry.update(task="../x")),
    "constants: gravity = 1.0": lambda place: forge(place, lambda e: e["config"]["task"].update(gravity=1)),
    "unknown agent": lambda place: forge(place, lambda e: e["config"]["agent"].update(name="os:system")),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_bad_entry_is_refused_by_name_and_the_others_load(folders, place, message):
    DAMAGE[message](place)
    board = load_board(results=folders.results)
    (refusal,) = board.refused
    assert refusal.startswith(str(place))
    assert message in refusal
    assert len(board.entries) == ENTRIES - 1
    assert messages(folders.results, "failed", episodes=1) == [refusal]


def test_a_stray_file_is_refused(folders):
    for stray in ("mine.json", "CartPole/mine.json"):
        (folders.results / stray).write_text("{}")
    assert [refusal.count("mine.json") for refusal in load_board(results=folders.results).refused] == [1, 1]


def test_verify_passes_until_a_return_changes_in_its_last_bit(folders, place):
    words = "leaderboard", "verify", "--results", folders.results
    done = command(*words)
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (0, f"{ENTRIES} passed")
    forge(place, lambda entry: first_return(entry, entry["runs"][0]["result"]["returns"][0] * (1 + 2**-52)))
    done = command(*words, "--episodes", 1)
    assert done.exit_code == 1
    assert "failed: FlappyBird/mlp/steps: the champion of seed 0 returns" in done.stdout
    assert command(*words, "CartPole").exit_code == 0


def test_verify_fails_on_a_changed_genome_even_if_its_digest_was_mended(folders, place):
    seed = (entry_of(folders.results).median_run.seed + 1) % 5
    champions = json.loads(lzma.decompress((place / "champions.xz").read_bytes()))
    champion = champions[str(seed)]
    champion["genome"] = [-gene for gene in champion["genome"]]
    del champion["checksum"]
    (place / "champions.xz").write_bytes(lzma.compress(json.dumps(champions).encode()))
    assert f"seed {seed} is not the one" in messages(folders.results, "failed")[0]
    forge(place, lambda entry: entry["runs"][seed].update(champion=digest(champion)))
    assert f"seed {seed} returns" in messages(folders.results, "failed")[0]
    cut_short(place / "champions.xz")
    assert "cut short" in messages(folders.results, "failed")[0]


def test_verify_fails_when_the_env_has_a_new_version(folders, monkeypatch):
    monkeypatch.setattr(TASKS["FlappyBird"], "version", 1)
    assert ["not the installed version" in each for each in messages(folders.results, "failed")] == [True] * 5


def test_verify_says_what_it_could_not_check(folders, place):
    (place / "champions.xz").unlink()
    assert "FlappyBird/mlp/steps: 1 of 5 champions, 2 of 6 episodes each" in messages(
        folders.results, "passed", episodes=2
    )
    (message,) = messages(folders.results, "not checked")
    assert "4 champions besides the median" in message


def test_a_row_that_needs_its_own_platform_is_never_passed_elsewhere(folders, place):
    protocol = PROTOCOL.replace("random = 0.14", "random = 0.14\nreplays_anywhere = false")
    (folders.results / "protocol.toml").write_text(protocol)
    forge(place, lambda entry: entry["machines"][0].update(platform="Plan 9"))
    assert [each.split(":")[0] for each in messages(folders.results, "not checked")] == [
        "FlappyBird/mlp/steps"
    ]
    assert len(messages(folders.results, "passed")) == 4


def test_such_a_row_is_still_replayed_with_a_newer_python(folders, place):
    protocol = PROTOCOL.replace("random = 0.14", "random = 0.14\nreplays_anywhere = false")
    (folders.results / "protocol.toml").write_text(protocol)
    forge(place, lambda entry: entry["machines"][0]["versions"].update(python="3.0.0", numpy="1.0"))
    assert len(messages(folders.results, "passed")) == 5


def test_a_published_name_opens_the_median_champion(folders):
    def score(name):
        return evaluate(open_agent(name, results=folders.results), episodes=6).mean()

    entries = [entry_of(folders.results, f"FlappyBird/mlp/{track}") for track in ("steps", "time")]
    for entry in entries:
        assert score(entry.title) == sorted(entry.scores)[2]
    assert score("FlappyBird/mlp") == max(entries, key=lambda entry: entry.estimate.value).median_run.score
    assert open_agent(f"CartPole/{HOSTILE}", results=folders.results).notes["optimizer"] == "openes"


def test_a_path_wins_over_a_name_and_a_wrong_name_gets_the_nearest(folders, monkeypatch):
    monkeypatch.chdir(folders.results)
    shutil.copytree("CartPole/random-steps", "CartPole/mlp")
    assert open_agent("CartPole/mlp", results=".").notes["agent"] == "random"
    for wrong in ("FlappyBird/mpl", "Flappybird/mlp"):
        with pytest.raises(InputError, match="did you mean 'FlappyBird/mlp'"):
            open_agent(wrong, results=".")
    with pytest.raises(InputError, match="No such file"):
        open_agent("runs/champion.json", results=".")


def test_opening_an_agent_imports_nothing_heavy(folders):
    code = (
        "import sys; from evolarium.leaderboard import open_agent;"
        "open_agent('FlappyBird/mlp', results=sys.argv[1]);"
        "print({'scipy.stats', 'matplotlib', 'jinja2', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, folders.results], text=True) == "set()\n"
