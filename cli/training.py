"""The `train` and `resume` commands."""

import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
from .output import note, print_json, print_result

if TYPE_CHECKING:
    from ..evolution import Config, Run

Gif = Annotated[
    bool, typer.Option("--gif", help="Also write champion.gif, the champion's median test episode.")
]


def train(
    task: TaskName = None,
    agent: AgentName = None,
    optimizer: OptimizerName = None,
    preset: PresetName = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    seed: Annotated[int | None, typer.Option(help="The run's seed; 0 by default.")] = None,
    steps: Steps = None,
    evaluations: Evaluations = None,
    seconds: Seconds = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    device: Device = "auto",
    out: Annotated[Path | None, typer.Option(help="A new folder; by default one under runs/.")] = None,
    gif: Gif = False,
    as_json: AsJson = False,
) -> None:
    """Train an agent on a task, and score its champion on test episodes."""
    from .. import evolution

    choices = {"optimizer": optimizer, "preset": preset, "seed": seed, "config": config}
    budget = {"steps": steps, "evaluations": evaluations, "seconds": seconds}
    resolved = evolution.configure(task, agent, **choices, settings=parse_settings(assignments), **budget)
    out = out.expanduser() if out else unused_folder(f"{type(resolved.task).__name__}-{resolved.agent_name}")
    _report(
        _supervise(
            partial(evolution.train, resolved, workers=workers, scheduler=scheduler, device=device, out=out),
            resolved,
            out,
        ),
        gif,
        as_json,
    )


def resume(
    folder: Annotated[Path, typer.Argument(help="A run folder.")],
    task: Annotated[str | None, typer.Option(help="The run's task again, if it comes from a module.")] = None,
    steps: Steps = None,
    evaluations: Evaluations = None,
    seconds: Seconds = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    device: Device = "auto",
    gif: Gif = False,
    as_json: AsJson = False,
) -> None:
    """Go on with a run, to its budget or to a larger one, counted from its start."""
    from ..evolution import training

    budget = {"steps": steps, "evaluations": evaluations, "seconds": seconds}
    config = training.stored_config(folder, task, **budget)
    _report(
        _supervise(
            partial(
                training.resume,
                folder,
                task=config.task,
                workers=workers,
                scheduler=scheduler,
                device=device,
                **budget,
            ),
            config,
            folder,
        ),
        gif,
        as_json,
    )


def _supervise(run: Callable[..., Run], config: Config, folder: Path) -> Run:
    from ..evolution.folder import RunFolder

    try:
        return run(progress=True)
    except KeyboardInterrupt, SystemExit:
        if RunFolder(folder).config.exists():
            task = config.task.gymnasium_id()
            words = ["evolarium", "resume", str(folder), *(["--task", task] if ":" in task else [])]
            note(f"Stopped: interrupted. Go on with: {shlex.join(words)}")
        raise


def _report(run: Run, gif: bool, as_json: bool) -> None:
    result, say = run.result, note if as_json else print_result
    assert run.folder is not None
    say(f"Stopped: {result.stopped_because}.")
    say(f"Spent:   {run.steps:,} steps and {run.evaluations:,} evaluations in {run.seconds:.1f} s")
    episodes = "held-out episodes" if result.is_held_out else "episodes that are not held out from training"
    say(f"Score:   {run.score:.4g}, the champion's mean return on {len(result.returns)} {episodes}")
    if result.truncated_episodes:
        limit = run.config.task.max_episode_steps
        say(f"         {result.truncated_episodes} of them were truncated by max_episode_steps={limit}")
    if not result.is_reproducible:
        say("         The env is not reproducible, so this score does not replay.")
    say(f"Folder:  {run.folder}")
    if gif:
        from ..evolution.watching import median_seed, write_clip

        path = run.folder / "champion.gif"
        write_clip(run.champion, path, seed=median_seed(result.returns), task=run.config.task)
        say(f"GIF:     {path}")
    if as_json:
        print_json(
            {"steps": run.steps, "evaluations": run.evaluations, "seconds": run.seconds, "score": run.score}
            | result.get_flags()
        )
