"""Run the leaderboard's rows that are missing or out of date, and add each as it finishes.

A row is out of date if its method's preset has changed. A method that is still to be tuned is
left out, unless --untuned is given. Give the time track a quiet machine, of the type that it ranks:
on another, its rows are left out unless --any-cpu is given. On a slow task one run serves both tracks,
and a row takes one core: start a process for each, on different tasks or methods.
"""

import argparse
import shutil
from collections import defaultdict

from plan import PLAN, PROTOCOL, WORK, add_filters, planned_rows

from evolarium.core.files import write_text
from evolarium.evolution import train_to_each
from evolarium.leaderboard import add, compare, load_board
from evolarium.leaderboard.comparison import Manifest
from evolarium.leaderboard.jobs import Job
from evolarium.leaderboard.machine import this_machine
from evolarium.leaderboard.planning import Request
from evolarium.leaderboard.rows import digest


def trials_behind(task, entrant):
    return PLAN["tuning"]["trials"] if entrant.record and not PROTOCOL.is_slow(task) else 0


def cell_of(task, entrant, settings):
    request = Request(PROTOCOL, entrant.track, None, {}, settings)
    (cell,) = request.plan([task], [entrant.method_on(task)], ()).cells
    return cell


def is_published(cell, trials):
    for entry in (board := load_board(cell.task)).entries:
        if (entry.title, entry.resolved) == (cell.title, cell.resolved):
            if entry.tuning_trials != trials:  # Its settings have since won their search.
                relabelled = entry.model_copy(update={"tuning_trials": trials})
                write_text(board.files(entry).entry, relabelled.to_text())
            return True
    return False


def folder_of(cell):
    return WORK / "rows" / f"{cell.task}-{cell.method}-{cell.track}-{digest(cell.config)[:8]}"


def run_together(cells):
    """Fill the folders of cells that differ only in their budgets, as `compare` would."""
    for cell in cells:
        folder_of(cell).mkdir(parents=True, exist_ok=True)
        Manifest(protocol=PROTOCOL, cells=(cell,), inapplicable=(), policies=()).save(folder_of(cell))
    for seed in cells[0].distinct_seeds:
        if jobs := [job for cell in cells if not (job := Job(folder_of(cell), cell, seed)).is_finished()]:
            runs = train_to_each(jobs[0].config, [job.config.budget for job in jobs], workers=1)
            for job, run in zip(jobs, runs, strict=True):
                shutil.rmtree(job.folder.path, ignore_errors=True)  # what an interrupted `compare` left
                job.prepare()
                job.folder.path.mkdir()
                write_text(job.folder.config, run.config.to_toml())
                run.champion.save(job.folder.champion)
                job.folder.save_result(run.result)


def tracks_ranked_here(tracks):
    """A row timed on another type of CPU would replace a ranked one, and not be ranked itself."""
    board = load_board()
    for track in tracks:
        if (cpu := board.on_track(track).cpu) in (None, here := this_machine(()).cpu):
            yield track
        else:
            print(f"The {track} track is left out: it ranks {cpu}, and this is {here}.", flush=True)


def publish(task, entrants, settings, workers):
    """One method on one task, on each of its tracks."""
    cells = {entrant: cell_of(task, entrant, settings) for entrant in entrants}
    due = {one: cell for one, cell in cells.items() if not is_published(cell, trials_behind(task, one))}
    if len(due) > 1 and len({digest(cell.config | {"budget": None}) for cell in due.values()}) == 1:
        run_together(list(due.values()))
    for entrant, cell in due.items():
        method, out = entrant.method_on(task), folder_of(cell)
        compare(task, [method], track=entrant.track, settings=settings, workers=workers, out=out)
        (entry,) = add(out, tuning_trials=trials_behind(task, entrant), replace=True).written
        print(f"{entry.title}: {entry.estimate.value:.4g}", flush=True)


if __name__ == "__main__":
    add_filters(parser := argparse.ArgumentParser(description=__doc__))
    parser.add_argument("--tasks", nargs="+", default=(), choices=PROTOCOL.tasks)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--untuned", action="store_true")
    parser.add_argument("--any-cpu", action="store_true")
    options = parser.parse_args()
    tracks = list(options.tracks or PROTOCOL.tracks)
    if not (tracks := tracks if options.any_cpu else list(tracks_ranked_here(tracks))):
        raise SystemExit(1)
    entrants, settings = defaultdict(list), {}
    for task, entrant, own in planned_rows(options.tasks, options.methods, tracks):
        if options.untuned or entrant.record or not entrant.start or PROTOCOL.is_slow(task):
            entrants[task, entrant.method].append(entrant)
            settings[task, entrant.method] = own
    for (task, method), on_each_track in entrants.items():
        publish(task, on_each_track, settings[task, method], options.workers)
