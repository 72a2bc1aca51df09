"""The leaderboard as a static site, which needs no network and no scripts."""

from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ..core import InputError
from ..core.files import make_path, write_text
from ..evolution.workers import count_workers
from .board import Board, load_board
from .headline import markdown, marked_tables, track_sheets, with_tables
from .pages import Ranking, overall_ranking, write_page
from .plots import Look, looks
from .protocol import Results
from .ranking import Overall, rank_overall
from .sharing import share
from .task_page import TaskPage

MARKER = ".evolarium-site"
"""Shows that a folder's pages are ours to overwrite."""
STAGING_PREFIX = ".staging-"


class TrackOverall(NamedTuple):
    track: str
    cpu: str | None
    overall: Overall
    ranking: Ranking


def build(
    out: str | PathLike[str] = "site",
    *,
    update: Sequence[str | PathLike[str]] = (),
    results: Results = None,
    workers: int | None = None,
) -> Board:
    """Write the site and `leaderboard.md` into `out`, and the table between each `update` file's markers.

    Entries that were refused are left out, and listed in the board that is returned. The tasks' pages are
    drawn by `workers` processes, by default one for each core.
    """
    processes = count_workers(workers)
    board, out = load_board(results=results), make_path(out)
    tables = marked_tables(board)
    updated = {make_path(path): with_tables(path, tables) for path in update}
    _claim(out)
    # The pages replace the old ones only once all are drawn, so a failure leaves the old site whole.
    with TemporaryDirectory(prefix=STAGING_PREFIX, dir=out) as staging:
        _write_pages(board, Path(staging), processes)
        if (out / "tasks").exists():
            (out / "tasks").rename(Path(staging, STAGING_PREFIX))
        for path in Path(staging).glob("[!.]*"):
            path.replace(out / path.name)
    for path, text in ({out / "leaderboard.md": markdown(board)} | updated).items():
        write_text(path, text)
    return board


def _write_pages(board: Board, out: Path, processes: int) -> None:
    look, tasks = looks(board.entries), list(dict.fromkeys(entry.task for entry in board.entries))
    pages = [TaskPage(board, task) for task in tasks]
    share([partial(page.write, out / "tasks" / page.task, tasks, look) for page in pages], processes)
    write_page(
        out / "index.html",
        "index",
        root="",
        tasks=tasks,
        protocol=board.protocol,
        sheets=track_sheets(board),
        overalls=_overalls(board, look),
        summaries={page.task: page.summary for page in pages},
        showcases={page.task: page.showcase for page in pages},
    )


def _claim(out: Path) -> None:
    if out.exists() and not (out / MARKER).exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is neither empty nor a site that was built before; choose another folder")
    out.mkdir(parents=True, exist_ok=True)
    (out / MARKER).touch()


def _overalls(board: Board, look: Mapping[str, Look]) -> list[TrackOverall]:
    rules = board.protocol.tasks
    scales = {task: rules[task].scale for task in rules if not rules[task].solved_by_random_search}
    overalls = []
    for track in board.protocol.tracks:
        ranked, _, cpu = board.on_track(track)
        if (overall := rank_overall(ranked, scales)).standings:
            overalls.append(TrackOverall(track, cpu, overall, overall_ranking(overall.standings, look)))
    return overalls
