"""What a run has spent, and what it ends with."""

import operator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import ConfigDict, Field

from ..agents import Agent
from ..core import Settings
from .config import Config


class Spent(NamedTuple):
    """The totals that budgets are set against."""

    generation: int = 0
    steps: int = 0
    evaluations: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0


class CurvePoint(NamedTuple):
    """The champion's mean return on the first test episodes, at some moment of the run."""

    steps: int
    cpu_seconds: float
    score: float


class Result(Settings):
    """A finished run's figures, kept as `result.json`."""

    model_config = ConfigDict(allow_inf_nan=True)

    steps: int
    evaluations: int
    seconds: float
    cpu_seconds: float
    generations: int
    validation_steps: int
    champion_steps: int
    """The steps spent when the champion was chosen."""
    stopped_because: str
    exact: bool
    """False once a trainer that cannot resume bit for bit has been resumed."""
    returns: tuple[float, ...]
    curve: tuple[CurvePoint, ...]
    is_held_out: bool = Field(True, exclude_if=bool)
    """False if the test episodes, or their data, are those of training."""
    is_reproducible: bool = Field(True, exclude_if=bool)
    """False if the env gives different episodes for one seed."""
    truncated_episodes: int = Field(0, exclude_if=operator.not_)
    """Test episodes that reached a `max_episode_steps` that is not the env's own."""

    def get_flags(self) -> dict[str, int]:
        """The fields that qualify the score, where they differ from their defaults."""
        return self.model_dump(include={"is_held_out", "is_reproducible", "truncated_episodes"})

    @property
    def score(self) -> float:
        """The champion's mean return on the test episodes."""
        return float(np.mean(self.returns))


@dataclass(frozen=True)
class Run:
    """What `evolve` returns."""

    config: Config
    champion: Agent
    result: Result
    folder: Path | None

    @property
    def score(self) -> float:
        return self.result.score

    @property
    def steps(self) -> int:
        return self.result.steps

    @property
    def evaluations(self) -> int:
        return self.result.evaluations

    @property
    def seconds(self) -> float:
        return self.result.seconds

    def __repr__(self) -> str:
        extra = "".join(f", {name}={value}" for name, value in self.result.get_flags().items())
        return f"Run(score={self.score:.4g}, steps={self.steps}, folder={self.folder}{extra})"
