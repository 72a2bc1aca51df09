"""What the run loop drives: something that advances by generations and offers candidates."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from ..agents import Agent, Family
from ..core import Array, Description, InputError


class Candidate(NamedTuple):
    family: Family
    genome: Array

    def agent(self, description: Description, **notes: Any) -> Agent:
        return Agent(self.family, description, self.genome, notes)

    @classmethod
    def from_json(cls, document: Any, description: Description) -> Candidate:
        agent = Agent.from_json(document)
        # The loop has compared the constants, which a later version may have added to.
        if agent.description.replace(constants=description.constants) != description:
            raise InputError("it holds an agent for another task")
        return cls(agent.family, agent.genome)


class Generation(NamedTuple):
    steps: int
    evaluations: int
    best: float
    mean: float
    """Over the evaluations that did not fail."""
    failed: int
    """Evaluations whose fitness was NaN or infinite."""


def summarize(steps: int, evaluations: int, fitness: Array) -> Generation:
    is_finite = np.isfinite(fitness)
    finite = fitness if is_finite.all() else fitness[is_finite]
    best, mean = (float(finite.max()), float(finite.sum()) / len(finite)) if len(finite) else (np.nan, np.nan)
    return Generation(steps, evaluations, best, mean, len(fitness) - len(finite))


class Trainer(ABC):
    resumes_exactly = True

    @abstractmethod
    def advance(self, stop: Event) -> Generation:
        """Run one generation. If this raises `Stopped`, the state is as it was before."""

    @abstractmethod
    def candidates(self) -> Iterator[Candidate]:
        """At least one agent worth validating, the most promising first."""

    def finished(self) -> str | None:
        """Why there is no point in going on, if so."""
        return None

    def statistics(self) -> dict[str, float]:
        """The trainer's own columns of the log."""
        return {}

    def close(self) -> None:  # noqa: B027 - most trainers hold nothing
        """Release the envs."""

    def state(self) -> dict[str, Array]:
        return {}

    def restore(self, state: Mapping[str, Array]) -> None:  # noqa: B027 - a trainer may have no state
        """Go on from a `state`."""


class FixedTrainer(Trainer):
    """For agents with no genome, so that they get a run folder and a score like any other."""

    def __init__(self, family: Family, description: Description) -> None:
        family.controller(
            description
        )  # A task without a scripted rule is refused here, before the run starts.
        self._only = Candidate(family, np.zeros(0))

    def advance(self, stop: Event) -> Generation:
        return summarize(0, 0, np.zeros(0))

    def candidates(self) -> Iterator[Candidate]:
        yield self._only

    def finished(self) -> str | None:
        return "the agent has nothing to learn"
