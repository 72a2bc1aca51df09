"""The `tune` command."""

import itertools
import json
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from .options import (
    AgentName,
    AsJson,
    Assignments,
    ConfigFile,
    Device,
    Evaluations,
    OptimizerName,
    PresetName,
    Scheduler,
    Seconds,
    Steps,
    TaskName,
    Workers,
    parse_settings,
    unused_folder,
)
from .output import note, print_json


def tune(
    task: TaskName = None,
    agent: AgentName = None,
    optimizer: OptimizerName = None,
    preset: PresetName = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    space: Annotated[
        Path | None, typer.Option(help="A TOML file of ranges; by default the method's.")
    ] = None,
    trials: Annotated[int, typer.Option(help="Settings to try.")] = 30,
    runs: Annotated[int, typer.Option(help="Runs in a trial.")] = 2,
    seed: Annotated[int, typer.Option(help="The search's seed.")] = 0,
    steps: Steps = None,
    evaluations: Evaluations = None,
    seconds: Seconds = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    device: Device = "auto",
    out: Annotated[
        Path | None, typer.Option(help="A new folder, or one to go on in; by default one under runs/.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Search for settings on validation scores, and write a config for `train`. Budgets are per run."""
    from .. import evolution

    choices = {
        "optimizer": optimizer,
        "preset": preset,
        "config": config,
        "settings": parse_settings(assignments),
    }
    choices |= {"steps": steps, "evaluations": evaluations, "seconds": seconds}
    base = evolution.configure(task, agent, **choices)
    out, numbers = (
        out or unused_folder(f"tune-{type(base.task).__name__}-{base.agent_name}"),
        itertools.count(1),
    )
    note(f"Tuning in {out}; if it is stopped, give that as --out to go on.")
    tuning = evolution.tune(
        task,
        agent,
        trials=trials,
        runs=runs,
        space=space,
        seed=seed,
        workers=workers,
        scheduler=scheduler,
        device=device,
        out=out,
        progress=lambda trial: note(
            f"trial {next(numbers)}: {trial.score:.4g} with {_shown(trial.settings)}"
        ),
        **choices,
    )
    say, path = note if as_json else print, out / "config.toml"
    say(f"Best:    {_shown(tuning.settings) or 'the settings that the search began from'}")
    say(f"Score:   {tuning.score:.4g} on validation episodes, against {tuning.untuned_score:.4g} untuned")
    say(f"Train:   evolarium train --config {shlex.quote(str(path))}")
    if as_json:
        scores = {"score": tuning.score, "untuned_score": tuning.untuned_score}
        print_json({"config": str(path), "settings": tuning.settings, **scores})


def _shown(settings: dict[str, Any]) -> str:
    return " ".join(f"{name}={json.dumps(value, separators=(',', ':'))}" for name, value in settings.items())
