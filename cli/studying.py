"""The `study` command."""

from pathlib import Path
from typing import Annotated

import typer

from .options import Assignments, Device, Scheduler, Workers, parse_settings
from .output import note, print_result


def study(
    name: Annotated[str, typer.Argument(help="See `list`.")],
    quick: Annotated[bool, typer.Option("--quick", help="The same code on a small budget.")] = False,
    full: Annotated[bool, typer.Option("--full", help="The source's own scale; it can take days.")] = False,
    assignments: Assignments = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    device: Device = "auto",
    out: Annotated[
        Path | None, typer.Option(help="A new folder, or one to go on in; by default one under runs/.")
    ] = None,
) -> None:
    """Run one of the papers' experiments, and write its report."""
    from ..studies import run_study

    if quick and full:
        raise typer.BadParameter("choose one of --quick and --full")
    scale = "quick" if quick else "full" if full else "default"
    out = out or Path(f"runs/study-{name}-{scale}")
    print_result(
        run_study(
            name,
            out,
            scale=scale,
            settings=parse_settings(assignments),
            workers=workers,
            scheduler=scheduler,
            device=device,
            progress=note,
        )
    )
