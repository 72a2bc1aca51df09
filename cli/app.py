"""The table of commands, and how the process ends. Commands import what they need, so `--help` is quick."""

import atexit
import signal
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from . import agents, board, comparing, listing, studying, training, tuning
from .output import divert_native_stdout, divert_prints, note, print_result

WRONG_CALL, FAILURE = 2, 1

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command("list")(listing.list_parts)
for _command in (training.train, training.resume, tuning.tune, agents.watch, agents.play, agents.explain):
    app.command()(_command)
app.command("eval")(agents.evaluate)
app.command()(comparing.compare)
app.command()(studying.study)
app.add_typer(board.app, name="leaderboard")
for _info in (*app.registered_commands, *board.app.registered_commands):
    _info.callback = _info.callback and divert_prints()(_info.callback)


def _print_version(wanted: bool) -> None:
    if wanted:
        print_result(version("evolarium"))
        raise typer.Exit


@app.callback()
def _root(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
    modules: Annotated[
        list[str] | None,
        typer.Option(
            "--import",
            metavar="MODULE",
            envvar="EVOLARIUM_IMPORT",
            help="A module of yours that adds tasks, agents or optimisers. Repeatable.",
        ),
    ] = None,
) -> None:
    """Evolve agents on compiled Gymnasium environments, and compare them with deep RL."""
    for module in modules or ():
        from ..envs.lookup import import_named

        with divert_prints():
            import_named(module)


def main() -> None:
    # An orderly exit restores the terminal.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    divert_native_stdout()
    try:
        app(prog_name="evolarium")
    except Exception as error:
        from ..core import InputError
        from ..core.host import EnvError

        if not isinstance(error, InputError | EnvError | OSError | FloatingPointError):
            raise
        if isinstance(error, EnvError) and error.details:
            note(error.details)
        note(f"error: {error}")
        sys.exit(WRONG_CALL if isinstance(error, InputError) else FAILURE)
    finally:
        atexit.register(setattr, sys, "stdout", sys.stderr)  # It runs before an env's own exit handlers.
