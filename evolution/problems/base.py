"""The contract of a problem: a task that takes an agent whole, and not one action at a time."""

from abc import abstractmethod
from collections.abc import Callable
from contextvars import ContextVar
from threading import Event
from typing import ClassVar, NoReturn

from ...agents import FAMILIES, Family
from ...core import Array, InputError, Task, setting
from ...core.identity import FILE_PREFIX, Fingerprint, hash_path
from ...core.rollout import Outcomes, Stopped, make_outcomes
from .data import find_data_path

type Score = Callable[[Array, int], float]
"""The fitness of a genome in the episode with a seed. Higher is better, and NaN ranks last."""
type Scores = Callable[[Array, list[int]], list[float]]


_EPISODE_STOP: ContextVar[Event | None] = ContextVar("episode_stop", default=None)


def raise_if_stopped() -> None:
    """Call this now and then in a slow score, so that Ctrl-C can end the episode and save the run."""
    if (stop := _EPISODE_STOP.get()) and stop.is_set():
        raise Stopped


class Problem(Task):
    """For an agent that is a part of something larger, such as a neuron or a learning rule.

    An episode is one call of the score, and counts as one step. `describe` gives the agent's inputs and
    outputs. A problem has no Gymnasium env, but runs, resumes and spreads over workers like any task.
    """

    has_env = False
    families: ClassVar[tuple[str, ...]]
    """The agents that it can score."""
    holds_gil: ClassVar[bool] = True
    """False if a score is nearly all kernel, so that threads can share the work in place of processes."""

    max_episode_steps: int = setting(1, "An episode is one step.", ge=1, le=1)

    @abstractmethod
    def scorer(self, family: Family) -> Score:
        """Load the data and compile the kernels. Each thread gets a score of its own."""

    def batch_scorer(self, family: Family) -> Scores:
        """For a problem that plays `least_batch` episodes of a genome faster together than one by one."""
        score = self.scorer(family)
        return lambda genome, seeds: [score(genome, seed) for seed in seeds]

    def data_digest(self) -> str | None:
        """A hash of the file or directory that a setting `data` names."""
        path = find_data_path(getattr(self, "data", None))
        return path and hash_path(path)

    def compute_fingerprint(self) -> Fingerprint:
        name = find_data_path(getattr(self, "data", None)) or getattr(self, "data", "")
        return super().compute_fingerprint() | (
            {f"{FILE_PREFIX}{name}": digest} if (digest := self.data_digest()) else {}
        )

    def allocate(self, lanes: int) -> NoReturn:
        raise InputError(f"{type(self).__name__} scores an agent whole, and has no steps to play or watch")


class ProblemRollout:
    def __init__(self, problem: Problem, family: Family) -> None:
        if (name := FAMILIES.name_of(type(family))) not in problem.families:
            raise InputError(f"{type(problem).__name__} takes {' or '.join(problem.families)}, not {name}")
        self._scores, self._batch = problem.batch_scorer(family), problem.least_batch

    def play(self, genomes: Array, seeds: Array, stop: Event | None = None) -> Outcomes:
        with _EPISODE_STOP.set(stop):
            return self._play(genomes, seeds)

    def _play(self, genomes: Array, seeds: Array) -> Outcomes:
        outcomes = make_outcomes(len(genomes), len(seeds))
        outcomes.steps[:] = 1
        for row, genome in enumerate(genomes):
            for first in range(0, len(seeds), self._batch):
                raise_if_stopped()
                part = slice(first, first + self._batch)
                outcomes.returns[row, part] = self._scores(genome, seeds[part].tolist())
        return outcomes
