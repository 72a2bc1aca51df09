"""One method on one task: as planned (a cell), and with its runs (a row)."""

import hashlib
import json
import math
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from ..agents import Family
from ..agents.plastic import PlasticFamily
from ..core import Array, InputError, Settings
from ..evolution import Config
from ..evolution.result import Result
from .machine import Machine, packages_behind
from .methods import Name
from .protocol import Word
from .statistics import Estimate, estimate_iqm

MAX_RUNS = 1000
MAX_REASON_LENGTH = 300
USUAL_FLAGS = {"is_past_budget": False, "is_held_out": True, "is_reproducible": True, "truncated_episodes": 0}


def one_line(text: str) -> str:
    """An error's text may hold anything, and is shown in a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)[:MAX_REASON_LENGTH]


Reason = Annotated[str, AfterValidator(one_line)]


def describe_error(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


def digest(document: Any) -> str:
    """A hash of what a JSON document says, whatever its layout and line endings."""
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()


class RunRecord(Settings):
    """A run's result, or why it crashed."""

    seed: int
    result: Result | None = None
    crash: Reason | None = None
    champion: str | None = None
    """The digest of the champion's agent file."""

    @model_validator(mode="after")
    def _check_outcome(self) -> Self:
        if (self.result is None) == (self.crash is None) or (self.result and not self.result.returns):
            raise ValueError("a run has either a result with returns, or a crash")
        return self

    @property
    def failure(self) -> str | None:
        if self.result and not np.isfinite(self.result.returns).all():
            return "the agent's output was not finite in a test episode"
        return self.crash

    @property
    def score(self) -> float:
        return self.result.score if self.result and self.failure is None else -math.inf


class Cell(Settings):
    task: Word
    method: Name
    track: Word | None = None
    seeds: int = Field(ge=1, le=MAX_RUNS)
    """The number of runs, whose seeds count from 0."""
    config: dict[str, Any] | None = None
    """Every setting but the seed. None for a policy that was trained elsewhere."""

    @cached_property
    def resolved(self) -> Config:
        if self.config is None:
            raise InputError(f"{self.method!r} was trained elsewhere, so it has no config")
        return Config.from_dict(self.config)

    @property
    def is_baseline(self) -> bool:
        return not isinstance(self.resolved.agent, Family)

    @property
    def packages(self) -> tuple[str, ...]:
        """Those whose versions a run records."""
        return packages_behind(self.resolved.task, with_rl=self.is_baseline)

    @property
    def is_fixed(self) -> bool:
        """An agent that learns nothing plays the test episodes alike in every run, so one stands for all."""
        agent = self.config and self.resolved.agent
        return (
            isinstance(agent, Family)
            and not isinstance(agent, PlasticFamily)
            and self.resolved.optimizer is None
        )

    @property
    def is_trained(self) -> bool:
        return self.config is not None and not self.is_fixed

    @property
    def distinct_seeds(self) -> range:
        return range(1 if self.is_fixed else self.seeds)

    @property
    def title(self) -> str:
        return "/".join(part for part in (self.task, self.method, self.track) if part)


class Row(Cell):
    machines: tuple[Machine, ...] = ()
    runs: tuple[RunRecord, ...]

    @model_validator(mode="after")
    def _check_seeds(self) -> Self:
        if (seeds := [run.seed for run in self.runs]) != list(self.distinct_seeds):
            raise ValueError(
                f"the runs must have the seeds 0 to {self.distinct_seeds[-1]}, not {seeds!s:.80}"
            )
        return self

    @property
    def scores(self) -> Array:
        """One for each seed. That of a failed run is minus infinity."""
        return np.repeat([run.score for run in self.runs], self.seeds // len(self.runs))

    @property
    def failed(self) -> int:
        return int(np.isinf(self.scores).sum())

    @cached_property
    def estimate(self) -> Estimate:
        return estimate_iqm(self.scores)

    @property
    def median_run(self) -> RunRecord | None:
        """The lower middle one of all the runs; if that failed, the worst that did not."""
        ordered = sorted(self.runs, key=lambda run: run.score)
        return next((run for run in ordered[(len(ordered) - 1) // 2 :] if run.failure is None), None)

    def get_flags(self) -> dict[str, Any]:
        """What qualifies the score."""
        results = [run.result for run in self.runs if run.result]
        # A run's first generation always counts, even if it alone is larger than the budget.
        step_budget = (self.is_trained and self.resolved.budget.steps) or math.inf
        return {
            "is_past_budget": any(result.champion_steps > step_budget for result in results),
            "is_held_out": self.is_held_out,
            "is_reproducible": all(result.is_reproducible for result in results),
            "truncated_episodes": sum(result.truncated_episodes for result in results),
        }

    @property
    def preset(self) -> str:
        return self.resolved.preset if self.is_trained else ""

    @property
    def is_held_out(self) -> bool:
        """Results of version 0.1.0 do not say, so the task is asked too."""
        is_recorded = all(run.result.is_held_out for run in self.runs if run.result)
        return not self.is_trained or (is_recorded and self.resolved.task.is_held_out())

    def summary(self) -> dict[str, Any]:
        """What `--json` prints. A flag appears only where it qualifies the score."""
        value, low, high = self.estimate
        raised = {name: value for name, value in self.get_flags().items() if value != USUAL_FLAGS[name]}
        names = {"task": self.task, "method": self.method, "track": self.track}
        return names | {"runs": self.seeds, "iqm": value, "low": low, "high": high} | raised


class Inapplicable(Settings):
    task: Word
    method: Name
    reason: Reason


def flatten(tables: dict[str, Any]) -> dict[str, Any]:
    """A config's settings under the names that `--set` takes."""
    flat = {}
    for section, table in tables.items():
        flat |= (
            {f"{section}.{k}": v for k, v in table.items()} if isinstance(table, dict) else {section: table}
        )
    return flat


def first_difference(found: dict[str, Any], expected: dict[str, Any]) -> str | None:
    found, expected = flatten(found), flatten(expected)
    for key in found | expected:
        if found.get(key) != expected.get(key):
            return f"{key} = {found.get(key)!r:.60}, not {expected.get(key)!r:.60}"
    return None
