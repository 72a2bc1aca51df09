"""The commands that use a finished agent, and `play`."""

import itertools
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .options import AsJson, Device, Workers, count, parse_settings
from .output import note, print_json, print_result

if TYPE_CHECKING:
    from ..agents import Agent
    from ..core import Task

AgentFile = Annotated[
    str,
    typer.Argument(
        metavar="FILE", help="An agent file, a run folder, or a published name such as FlappyBird/agrn."
    ),
]
OtherTask = Annotated[
    str | None,
    typer.Option(help="Another task with the same spaces, or the agent's own if it comes from a module."),
]
Constants = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A constant of the task. Repeatable.")
]
EpisodeSeed = Annotated[int | None, typer.Option(help="By default, that of the first test episode.")]


def _constants(assignments: list[str] | None) -> dict[str, Any]:
    return {key.removeprefix("task."): value for key, value in parse_settings(assignments).items()}


def _open(
    file: str, task: str | None, assignments: list[str] | None, seed: int | None
) -> tuple[Agent, Task, int]:
    from ..core.seeds import FIRST_TEST_SEED
    from ..evolution.scoring import task_for
    from ..leaderboard import open_agent

    agent = open_agent(file)
    chosen = task_for(agent, task, **_constants(assignments))
    return agent, chosen, FIRST_TEST_SEED if seed is None else seed


def evaluate(
    file: AgentFile,
    episodes: Annotated[
        int, typer.Option(parser=count, metavar="N", help="Episode i has the seed SEED + i.")
    ] = 100,
    seed: EpisodeSeed = None,
    task: OtherTask = None,
    constants: Constants = None,
    workers: Workers = None,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Score an agent. The defaults are the test episodes behind a run's score."""
    import numpy as np

    from .. import evolution

    agent, chosen, seed = _open(file, task, constants, seed)
    returns = evolution.evaluate(
        agent, episodes=episodes, seed=seed, task=chosen, workers=workers, device=device
    )
    if failed := int(np.isnan(returns).sum()):
        note(f"The agent's output was not finite in {failed} episodes.")
    if as_json:
        print_json({"returns": returns.tolist()})
    else:
        print_result(f"{chosen.gymnasium_id()}, {episodes:,} episodes from seed {seed}")
        print_result(
            f"mean {returns.mean():.4g}, median {np.median(returns):.4g}, "
            f"from {returns.min():.4g} to {returns.max():.4g}"
        )


def watch(
    file: AgentFile,
    out: Annotated[Path | None, typer.Option(help="Write this GIF and open no window.")] = None,
    seed: EpisodeSeed = None,
    episodes: Annotated[int, typer.Option(min=1, help="Episodes to show in the window.")] = 1,
    seconds: Annotated[float, typer.Option(help="The longest that the GIF may be.")] = 20.0,
    task: OtherTask = None,
    constants: Constants = None,
) -> None:
    """Watch an agent in a window, or write a GIF of it."""
    from ..evolution import watching

    agent, chosen, seed = _open(file, task, constants, seed)
    if out is not None:
        watching.write_clip(agent, out, seed=seed, task=chosen, seconds=seconds)
        print_result(out)
    else:
        for score in watching.watch(agent, seed=seed, task=chosen, episodes=episodes):
            print_result(f"return {score:.4g}")


def play(
    task: Annotated[str, typer.Argument(help="A short name such as FlappyBird.")],
    out: Annotated[Path | None, typer.Option(help="Also write the last episode as this GIF.")] = None,
    seed: EpisodeSeed = None,
    episodes: Annotated[
        int | None, typer.Option(min=1, help="By default, until the window is closed.")
    ] = None,
    constants: Constants = None,
) -> None:
    """Play a task with the keyboard, on the agents' test episodes. Escape quits."""
    from ..core.seeds import FIRST_TEST_SEED
    from ..envs import make_task
    from ..evolution import watching

    chosen, scores = make_task(task, **_constants(constants)), []
    note(f"{chosen.key_help}. Any key starts an episode, and Escape quits.")
    for score in watching.play(
        chosen, seed=FIRST_TEST_SEED if seed is None else seed, episodes=episodes, out=out
    ):
        scores.append(score)
        print_result(f"return {score:.4g}; mean of {len(scores)}: {sum(scores) / len(scores):.4g}")


def explain(
    file: AgentFile,
    out: Annotated[
        Path | None, typer.Option(help="A .png, .svg or .pdf file; by default beside the agent.")
    ] = None,
    seed: EpisodeSeed = None,
    steps: Annotated[int, typer.Option(help="The most steps of the episode to plot.")] = 600,
    cell: Annotated[int, typer.Option(help="In a task with many cells, the index of the one to plot.")] = 0,
    task: OtherTask = None,
    constants: Constants = None,
) -> None:
    """Draw an agent and what goes on inside it. A program is also printed, and written as Python."""
    from ..core.files import write_text
    from ..evolution.explanation import explain

    agent, chosen, seed = _open(file, task, constants, seed)
    path = Path(file).expanduser()
    beside = (
        path / "champion"
        if path.is_dir()
        else path.with_suffix("")
        if path.exists()
        else "-".join(path.parts)
    )
    out = out.expanduser() if out else Path(f"{beside}-explained.png")
    explain(agent, out, seed=seed, task=chosen, steps=steps, cell=cell)
    if summary := agent.family.summary(agent.description, agent.genome):
        note(summary)
    print_result(out)
    if source := agent.family.source(agent.description, agent.genome):
        write_text(module := _module_path(out, source), source)
        print_result(module)


def _module_path(picture: Path, source: str) -> Path:
    """Beside the picture, under a name that can be imported. Another Python file is never overwritten."""
    stem = re.sub(r"\W", "_", picture.stem)
    paths = (
        picture.with_name(f"{stem}{f'_{number}' if number > 1 else ''}.py") for number in itertools.count(1)
    )
    return next(path for path in paths if not path.exists() or path.read_bytes() == source.encode())
