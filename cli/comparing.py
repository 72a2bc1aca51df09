"""The `compare` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .board import ResultsFolder, print_table
from .options import AsJson, Device, Evaluations, Scheduler, Seconds, Steps, parse_settings
from .output import note, print_json, print_result

if TYPE_CHECKING:
    from ..leaderboard.comparison import Ended


def compare(
    tasks: Annotated[list[str], typer.Argument(metavar="TASK...", help="Short names such as FlappyBird.")],
    agents: Annotated[
        str,
        typer.Option(
            metavar="METHODS",
            help="Parted by commas. Each is an agent, perhaps with an optimizer, a preset or a name: "
            "ppo,mlp:openes,agrn@paper,mine=mlp:cma@default",
        ),
    ],
    out: Annotated[Path, typer.Option(help="A new folder, or that of a comparison to go on with.")],
    runs: Annotated[int | None, typer.Option(help="Runs of each method; by default the protocol's.")] = None,
    track: Annotated[
        str | None,
        typer.Option(help="steps or time: that track's budget and presets. Without a budget, steps."),
    ] = None,
    steps: Steps = None,
    evaluations: Evaluations = None,
    seconds: Seconds = None,
    cpu_seconds: Annotated[float | None, typer.Option(help="Budget of process time.")] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="A setting for every method that has it, or as METHOD:KEY=VALUE for one. Repeatable.",
        ),
    ] = None,
    workers: Annotated[int | None, typer.Option(help="Runs at a time; by default one for each core.")] = None,
    scheduler: Scheduler = None,
    device: Device = "auto",
    results: ResultsFolder = None,
    as_json: AsJson = False,
) -> None:
    """Train several methods on equal terms, and write a table, plots and an HTML report."""
    from .. import leaderboard
    from ..leaderboard.comparison import MANIFEST

    out = out.expanduser()
    try:
        comparison = leaderboard.compare(
            tasks,
            agents,
            runs=runs,
            track=track,
            steps=steps,
            evaluations=evaluations,
            seconds=seconds,
            cpu_seconds=cpu_seconds,
            settings=parse_settings(assignments),
            workers=workers,
            scheduler=scheduler,
            device=device,
            out=out,
            results=results,
            progress=_show_progress,
        )
    except KeyboardInterrupt, SystemExit:
        if (out / MANIFEST).exists():
            note("Stopped: interrupted. The same command goes on from here.")
        raise
    print_table(comparison.table(), to_stderr=as_json)
    (note if as_json else print_result)(f"Report: {out / 'report.html'}")
    if as_json:
        print_json(comparison.summary())
    if any(row.failed for row in comparison.rows):
        raise typer.Exit(1)


def _show_progress(ended: Ended) -> None:
    cell, run = ended.cell, ended.run
    outcome = f"failed: {run.failure}" if run.failure else f"{run.score:.4g}"
    note(f"[{ended.done}/{ended.total}] {cell.method} on {cell.task}, seed {run.seed}: {outcome}")
