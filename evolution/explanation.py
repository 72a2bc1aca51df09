"""A picture of an agent: its structure, beside what goes on inside it during an episode."""

from collections import defaultdict
from itertools import islice
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure, SubFigure

from ..agents import FAMILIES, Agent
from ..agents.pictures import INPUT_RMS
from ..agents.wiring import WiredMemory
from ..core import Array, InputError, Space, Task
from ..core.files import make_path, replacing, require_output
from ..core.seeds import FIRST_TEST_SEED
from ..envs import TaskLike
from .baselines import BASELINES
from .episode import play_episode
from .influence import measure_influence
from .problems import Problem
from .scoring import AgentLike, resolve_agent_and_task

MAX_STEPS = 100_000
MAX_ABLATED_STEPS = 600
MAX_LINES = 6
"""A group of more series than this is drawn as a heat map. So is one whose title starts with "spikes"."""
MAX_LABELS = 16

Series = dict[str, list[float]]


class Recording(NamedTuple):
    groups: dict[str, Series]
    """What the agent saw, its inner values, and what it did."""
    influence: dict[str, float]
    input_rms: Array | None
    """The root mean square of each of the network's scaled inputs, if the agent has such."""


def record_episode(agent: Agent, task: Task, seed: int, steps: int, cell: int = 0) -> Recording:
    """In a task with many cells, the series are those of `cell`."""
    policy, description = agent.policy(), agent.description
    # A policy exposes the memory of its first cell only, so a second one sees the chosen cell there.
    observer, order = agent.policy() if cell else policy, np.roll(np.arange(description.cells), -cell)
    policy.reset(seed)
    observer.reset(seed)
    groups: dict[str, Series] = defaultdict(lambda: defaultdict(list))
    observations, rewards, inputs = [], [], []

    def act(observation: Any, reward: float) -> Any:
        action = policy(observation, reward)
        if cell:
            observer(observation[order], reward)
        sensed, done = (observation[cell], action[cell]) if description.cells else (observation, action)
        seen = {}
        if isinstance(description.observation, Space):
            seen["observations"] = dict(zip(description.observation.names, sensed.tolist(), strict=True))
            if len(rewards) < MAX_ABLATED_STEPS:
                observations.append(np.array(observation))
                rewards.append(reward)
        if isinstance(observer.memory, WiredMemory):
            inputs.append(observer.memory.senses.inputs[:, 0].astype(np.float64))
        moment = {
            **seen,
            **agent.family.activity(description, observer.memory),
            "actions": dict(zip(description.action.names, np.ravel(done).tolist(), strict=True)),
        }
        for title, values in moment.items():
            for name, value in values.items():
                groups[title][name].append(value)
        return action

    for _ in islice(play_episode(task, seed, act), steps + 1):
        pass
    influence = measure_influence(agent, seed, np.array(observations), rewards, cell) if rewards else {}
    return Recording(groups, influence, np.sqrt(np.square(inputs).mean(axis=0)) if inputs else None)


def explain(
    agent: AgentLike,
    path: str | PathLike[str],
    *,
    seed: int = FIRST_TEST_SEED,
    task: TaskLike | None = None,
    steps: int = 600,
    cell: int = 0,
) -> None:
    """Write the picture as PNG, SVG or PDF, by the path's suffix. It plots the episode's first `steps`.

    In a task with many cells, `cell` is the index of the one to plot.
    """
    require_output(path := make_path(path), ".png", ".svg", ".pdf")
    if not 1 <= steps <= MAX_STEPS:
        raise InputError(f"steps must be from 1 to {MAX_STEPS:,}, not {steps}")
    agent, task = resolve_agent_and_task(agent, task)
    if cell not in range(max(1, agent.description.cells)):
        raise InputError(
            f"cell is {cell!r}; expected an index from 0 to {max(0, agent.description.cells - 1)}"
        )
    groups, influence, input_rms = (
        ({}, {}, None) if isinstance(task, Problem) else record_episode(agent, task, seed, steps, cell)
    )
    with rc_context({"text.parse_math": False}):  # Names from a file stay text.
        figure = Figure(
            figsize=(14, max(9 if influence else 7.5, 1.7 * len(groups))), dpi=100, layout="constrained"
        )
        figure.suptitle(f"{_name(agent)} on {type(task).__name__}", fontsize=14, weight="bold")
        if groups:
            structure, episode = figure.subfigures(1, 2, squeeze=False, width_ratios=(1, 1.15))[0]
            whose = f", in cell {cell}" if agent.description.cells else ""
            _plot_episode(episode, groups, f"step of the episode with seed {seed}{whose}")
        else:
            structure = figure.subfigures(1, 1, squeeze=False)[0, 0]
        if influence:
            structure, bars = structure.subfigures(2, 1, squeeze=False, height_ratios=(4, 1))[:, 0]
            _plot_influence(bars.subplots(), influence)
        with INPUT_RMS.set(input_rms):
            agent.family.draw(agent.description, agent.genome, structure)
        with replacing(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower())


def _plot_influence(axes: Any, influence: dict[str, float]) -> None:
    names = sorted(influence, key=influence.__getitem__, reverse=True)[:MAX_LABELS]
    axes.bar(range(len(names)), [influence[name] for name in names], color="#7fc97f")
    axes.set_xticks(range(len(names)), names, fontsize=7, rotation=30, ha="right")
    axes.set_title(
        "mean change in the actions when an observation is held at its mean", loc="left", fontsize=10
    )
    axes.set_ylim(bottom=0)
    axes.spines[["top", "right"]].set_visible(False)


def _plot_episode(figure: SubFigure, groups: dict[str, Series], time_label: str) -> None:
    heights = [2] * (len(groups) - 1) + [1]
    rows = figure.subplots(len(groups), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    labels = MAX_LABELS if len(groups) <= 4 else MAX_LABELS // 2
    for axes, height, (title, series) in zip(rows, heights, groups.items(), strict=True):
        _plot(axes, title, series, labels * height // 2)
    rows[-1].set_xlabel(time_label)


def _name(agent: Agent) -> str:
    """An RL baseline's champion is stored as an `mlp`."""
    family, trainer = FAMILIES.name_of(type(agent.family)), str(agent.notes.get("agent"))
    return f"{trainer}'s {family}" if trainer in BASELINES else family


def _plot(axes: Any, title: str, series: Series, labels: int) -> None:
    axes.set_title(title, loc="left", fontsize=10)
    is_raster = title.startswith("spikes")
    if is_raster or len(series) > MAX_LINES:
        values = np.array(list(series.values()))
        style: dict[str, Any] = {"cmap": "viridis"}
        if is_raster:  # A rare burst must not make single spikes pale.
            style = {"cmap": "Greys", "vmin": 0, "vmax": max(1, np.quantile(values, 0.98))}
        # With more rows or steps than pixels, the nearest value alone would drop most spikes.
        interpolation = "antialiased" if is_raster else "nearest"
        image = axes.imshow(values, aspect="auto", interpolation=interpolation, **style)
        every = -(-len(series) // labels)
        axes.set_yticks(range(0, len(series), every), list(series)[::every], fontsize=7)
        axes.figure.colorbar(image, cax=axes.inset_axes((1.02, 0, 0.02, 1)))
        return
    for name, values in series.items():
        axes.plot(values, label=name, linewidth=1, drawstyle="steps-mid" if title == "actions" else "default")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0)
