"""Options that several commands share."""

import itertools
import tomllib
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

SUFFIXES = {"k": 10**3, "K": 10**3, "M": 10**6, "G": 10**9}


def count(typed: str | int) -> int:
    """A whole number as people type it: 250000, 250_000, 2.5e5 or 250k."""
    text = str(typed)
    factor = SUFFIXES.get(text[-1:], 1)
    try:
        number = Decimal(text[:-1] if factor > 1 else text)
        if abs(number) < 10**30 and (number * factor) % 1 == 0:
            return int(number * factor)
    except InvalidOperation:
        pass
    raise typer.BadParameter(f"{text!r} is not a whole number such as 250000, 2.5e5, 250k or 100M")


def parse_settings(assignments: list[str] | None) -> dict[str, Any]:
    """Values are read as TOML; anything else is text, so that words need no quotes."""
    settings = {}
    for assignment in assignments or ():
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise typer.BadParameter(f"write KEY=VALUE, not {assignment!r}", param_hint="--set")
        try:
            settings[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            settings[key] = text
    return settings


def unused_folder(stem: str) -> Path:
    return next(path for number in itertools.count(1) if not (path := Path(f"runs/{stem}-{number}")).exists())


TaskName = Annotated[
    str | None, typer.Argument(help="A short name such as FlappyBird, a Gymnasium id, or module:Env-v0.")
]
AgentName = Annotated[str | None, typer.Option(help="An agent family or an RL baseline; see `list`.")]
OptimizerName = Annotated[str | None, typer.Option(help="By default, the preset's.")]
PresetName = Annotated[str | None, typer.Option(help="Named settings for the agent; see `list`.")]
ConfigFile = Annotated[Path | None, typer.Option(help="A TOML file of settings, laid over the preset.")]
Steps = Annotated[
    int | None, typer.Option(parser=count, metavar="N", help="Budget of env steps, such as 100M.")
]
Evaluations = Annotated[
    int | None, typer.Option(parser=count, metavar="N", help="Budget of genomes evaluated.")
]
Seconds = Annotated[float | None, typer.Option(help="Budget of wall time.")]
Workers = Annotated[int | None, typer.Option(help="Cores to use; all by default. No result depends on it.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler whose workers do the work.")
]
Device = Annotated[
    Literal["auto", "cpu", "cuda"],
    typer.Option(help="Where episodes run; auto is the CPU. No result depends on it."),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="One setting, such as optimizer.population=200. Repeatable."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON value.")]
