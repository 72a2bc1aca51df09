"""What the studies of axon guidance share: evolving a champion, and watching and testing it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..agents import Agent
from ..core import Array, Task
from ..core.seeds import FIRST_TEST_SEED
from ..envs.batch import Batch
from ..evolution import evolve
from ..evolution.episode import final_tallies
from ..evolution.scoring import episode_seeds
from .figures import new_figure
from .notebook import Notebook

Tallies = dict[str, Array]
"""Each figure, by test layout."""


class Change(NamedTuple):
    """A mean difference over the same layouts, and the half-width of its 95% interval (Student's t)."""

    mean: float
    margin: float

    @classmethod
    def between(cls, before: Array, after: Array) -> Change:
        from scipy.stats import t

        changes = after - before
        error = changes.std(ddof=1) / np.sqrt(len(changes))
        return cls(float(changes.mean()), float(t.ppf(0.975, len(changes) - 1) * error))

    @property
    def is_loss(self) -> bool:
        return self.mean + self.margin < 0

    def __str__(self) -> str:
        return f"{self.mean:+.1f} ± {self.margin:.1f}"


def champion(notebook: Notebook, name: str, task: Task, seed: int, evaluations: int) -> Agent:
    """An AGRN evolved under the task's default preset."""

    def take() -> object:
        options = {"settings": {"test_episodes": 1}, "workers": notebook.workers}
        return evolve(task, "agrn", seed=seed, evaluations=evaluations, **options).champion.to_json()

    return Agent.from_json(notebook.measure(f"{name}, champion", take))


def tested(notebook: Notebook, name: str, agent: Agent, task: Task, layouts: int) -> Tallies:
    stored = notebook.measure(name, lambda: final_tallies(agent, task, episode_seeds(layouts).tolist()))
    return {figure: np.array(values) for figure, values in stored.items()}


def watched(agent: Agent, task: Task, layout: int = 0) -> Iterator[Batch]:
    """An episode on a test layout: its one batch, after the reset and after each step."""
    batch = Batch(task, None, step_limit=task.max_episode_steps, autoreset=False)
    policy, seed = agent.policy(), FIRST_TEST_SEED + layout
    batch.reset([seed])
    policy.reset(seed)
    yield batch
    while not batch.buffers.ended[0]:
        batch.step(policy(batch.first_observation, batch.rewards.item()))
        yield batch


def gallery(notebook: Notebook, name: str, frames: dict[str, Array], caption: str) -> None:
    """The tasks' own pictures, two abreast, under their titles."""
    rows = -(-len(frames) // 2)
    figure = new_figure(13, 3.95 * rows)
    for index, (title, frame) in enumerate(frames.items()):
        axes = figure.add_subplot(rows, 2, index + 1)
        axes.imshow(frame)
        axes.set_title(title, loc="left")
        axes.set_axis_off()
    notebook.figure(name, figure, caption)
