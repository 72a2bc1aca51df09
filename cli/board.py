"""The `leaderboard` commands."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import AsJson, Workers
from .output import get_result_stream, note, print_json, print_result

if TYPE_CHECKING:
    from rich.console import Group

    from ..leaderboard import Board

app = typer.Typer(no_args_is_help=True, help="Show, add to, replay and build the published results.")

ResultsFolder = Annotated[
    Path | None,
    typer.Option(
        "--results", metavar="DIR", help="A folder of entries, and perhaps a protocol, in place of ours."
    ),
]
Tasks = Annotated[list[str] | None, typer.Argument(metavar="TASK...", help="By default, all.")]


def print_table(table: Group, to_stderr: bool = False) -> None:
    from rich.console import Console

    console = Console(file=sys.stderr if to_stderr else get_result_stream())
    if not console.is_terminal:
        console.width = 200  # Nothing is folded in a file or a pipe.
    console.print(table)


def _note_refusals(board: Board) -> None:
    for message in board.refused:
        note(f"refused: {message}")


@app.command()
def show(tasks: Tasks = None, results: ResultsFolder = None, as_json: AsJson = False) -> None:
    """Print each row's interquartile mean and its interval."""
    from ..leaderboard import load_board

    board = load_board(tasks or (), results=results)
    _note_refusals(board)
    if as_json:
        print_json(board.summary())
    elif board.entries:
        print_table(board.table())
    else:
        print_result("There are no entries yet.")


@app.command()
def add(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `compare` wrote.")],
    tuning_trials: Annotated[
        int, typer.Option(help="Configs tried for each method; 0 marks the rows as untuned.")
    ] = 0,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite entries of the same names.")] = False,
    results: ResultsFolder = None,
) -> None:
    """Turn a comparison into entries, if all of it kept to the protocol."""
    from .. import leaderboard
    from ..leaderboard.protocol import results_folder

    added = leaderboard.add(folder, tuning_trials=tuning_trials, replace=replace, results=results)
    for entry in added.written:
        print_result(f"added {entry.title}: {results_folder(results) / entry.place}")
    for entry in added.unchanged:
        print_result(f"unchanged {entry.title}")
    for row in added.left_out:
        note(f"left out {row.title}: it was trained elsewhere, so it cannot be replayed")


@app.command()
def verify(
    tasks: Tasks = None,
    episodes: Annotated[
        int | None, typer.Option(help="Replay only this many episodes of each champion.")
    ] = None,
    retrain: Annotated[
        bool,
        typer.Option("--retrain", help="Also repeat the median run of each evolved row with a step budget."),
    ] = False,
    results: ResultsFolder = None,
) -> None:
    """Replay the champions, and fail if a score, genome or env version has changed, or none was checked."""
    from ..leaderboard import load_board
    from ..leaderboard.verification import verdicts

    counts = Counter[str]()
    for status, message in verdicts(load_board(tasks or (), results=results), episodes, retrain):
        counts[status] += 1
        print_result(f"{status}: {message}")
    print_result(", ".join(f"{times} {status}" for status, times in counts.items()))
    if counts["failed"]:
        raise typer.Exit(1)


@app.command()
def build(
    out: Annotated[Path, typer.Option(help="A new folder, or a site that was built before.")] = Path("site"),
    update: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="Also rewrite the table between this file's leaderboard markers. Repeatable."
        ),
    ] = None,
    results: ResultsFolder = None,
    workers: Workers = None,
) -> None:
    """Write the Markdown table and the static site."""
    from ..leaderboard import site

    _note_refusals(site.build(out, update=update or (), results=results, workers=workers))
    for path in (out / "index.html", out / "leaderboard.md", *(update or ())):
        print_result(path)
