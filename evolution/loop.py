"""The run loop: generations, validation, the budget, and the state that a checkpoint holds."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from threading import Event
from typing import Any

from pydantic import ConfigDict, NonNegativeInt

from ..agents import Family
from ..agents.plastic import PlasticFamily
from ..core import Array, InputError, Settings
from ..core.rollout import Outcomes
from .baselines import Baseline
from .config import Config
from .evaluator import Evaluator
from .optimizers import OPTIMIZERS
from .population import PopulationTrainer
from .problems import Problem
from .result import CurvePoint, Spent
from .scoring import episode_seeds
from .sections import Budget
from .trainer import Candidate, FixedTrainer, Generation, Trainer
from .validation import Validator
from .validation_queue import TrainedGeneration, ValidationQueue
from .workers import Workers

CURVE_GROWTH = 1.3
"""The test curve gets a point each time the steps have grown by this factor."""
MAX_LAG_SECONDS = 1.0
"""How far training may run ahead of validation, which must catch up before a checkpoint."""


def check_device(config: Config, workers: Workers) -> None:
    """A GPU evaluates populations. An agent that learns without an optimiser has none."""
    is_learner = config.optimizer_name is None and isinstance(config.agent, PlasticFamily | Baseline)
    if is_learner and workers.device == "cuda":
        raise InputError(
            f"the device cuda does not support {config.agent_name}, which learns without a population"
        )


def build_trainer(config: Config, workers: Workers) -> Trainer:
    task, agent = config.task, config.agent
    check_device(config, workers)
    if not isinstance(agent, Family):
        return agent.trainer(task, config.seed)
    if config.optimizer_name is None and isinstance(agent, PlasticFamily):
        from .lifetime import LifetimeTrainer

        return LifetimeTrainer(task, agent, config.seed)
    if config.optimizer_name is None:
        return FixedTrainer(agent, task.description)
    settings = dict(config.optimizer or {})
    optimizer = OPTIMIZERS[config.optimizer_name](
        agent.genomes(task.description), seed=config.seed, **settings
    )
    return PopulationTrainer(task, agent, optimizer, config.evaluation, workers)


class _Earlier(Settings):
    agent: Any
    steps: NonNegativeInt


class _Stored(Settings):
    model_config = ConfigDict(allow_inf_nan=True)

    config: dict[str, Any]
    spent: Spent
    exact: bool
    curve: list[CurvePoint]
    earlier: _Earlier
    validator: dict[str, Any]
    data_digest: str | None = None


class Loop:
    """One run's state. Only `reason_to_stop` and `champion` decide anything by the budget."""

    def __init__(self, config: Config, workers: Workers) -> None:
        self.config, self._workers, self._description = config, workers, config.task.description
        self.fingerprint = config.compute_fingerprint()
        self.set_budget(config.budget)
        workers.cpu_seconds_budget = workers.cpu_seconds_budget or config.budget.cpu_seconds
        self.trainer = workers.keep(self, lambda: build_trainer(config, workers))
        self.validator = Validator(config.task, config.evaluation, config.seed, workers)
        self.validator.compile(first := next(self.trainer.candidates()))
        self._queue = ValidationQueue(self.validator, workers)
        self._can_overlap = (
            workers.count > 1
            and isinstance(self.trainer, PopulationTrainer)
            and self.validator.is_thread_safe
            and not config.evaluation.curve_episodes
        )
        self._data_digest = config.task.data_digest() if isinstance(config.task, Problem) else None
        self.spent, self.exact, self.is_whole = Spent(), True, True
        self.curve: list[CurvePoint] = []
        self._training_steps, self._spent_at_start = 0, self.spent
        self._restored_inexactly = False
        self._earlier = first, 0
        """The leader before the last generation, and the steps spent by then."""
        self._last, self._statistics = Generation(0, 0, math.nan, math.nan, 0), self.trainer.statistics()
        self._summary, self._first_choice = self.validator.summarize(), None
        self._postponed_error: Exception | None = None
        self.start_clock()

    def set_budget(self, budget: Budget) -> None:
        self.config, self._limits = replace(self.config, budget=budget), budget.model_dump(exclude_none=True)

    def start_clock(self) -> None:
        """Time up to now does not count."""
        self._clocks = self._read_clocks()

    def _read_clocks(self) -> tuple[float, float]:
        return time.perf_counter(), self._workers.process_time()

    @property
    def is_ahead(self) -> bool:
        """Whether the trainer is past the generation of `spent`. `advance` must then be called again."""
        return bool(self._queue.generations or self._postponed_error)

    def advance(self, stop: Event, *, may_run_ahead: bool = False) -> None:
        """Complete one generation. If this raises, `is_whole` says whether the state can still be saved.

        With `may_run_ahead`, later generations are trained while it is validated, but none past the budget.
        """
        pending, earlier = self._queue.generations, (self._leader(), self.spent.steps)
        may_run_ahead &= self._can_overlap
        if not pending:
            if error := self._postponed_error:
                self._postponed_error = None
                raise error
            self.is_whole = self.trainer.resumes_exactly
            self._train(stop, may_run_ahead)
            self.is_whole = False
        while may_run_ahead and not pending[0].summary and not stop.is_set() and self._is_next_certain():
            self._queue.validate_in_background()
            try:
                if not pending[0].summary:
                    self._train(stop, True)
            except Exception as error:
                self._postponed_error = error
        self._complete(self._queue.pop())
        self._earlier = earlier
        episodes = self.config.evaluation.curve_episodes
        if episodes and (not self.curve or self.spent.steps >= CURVE_GROWTH * self.curve[-1].steps):
            score = float(self.test(self._leader(), episodes).returns.mean())
            self.curve.append(CurvePoint(self.spent.steps, self.spent.cpu_seconds, score))
            self.start_clock()
        self.is_whole = not pending

    def _train(self, stop: Event, may_run_ahead: bool) -> None:
        stats = self.trainer.advance(stop)
        self._training_steps += stats.steps
        self.exact &= not self._restored_inexactly
        candidates = self.trainer.candidates()
        if may_run_ahead:  # An optimiser may update its arrays in place.
            candidates = [Candidate(family, genome.copy()) for family, genome in candidates]
        statistics, clocks = self.trainer.statistics(), self._read_clocks()
        self._queue.append(
            TrainedGeneration(stats, statistics, self._training_steps, candidates, clocks, stop)
        )

    def _is_next_certain(self) -> bool:
        """Whether the run goes on after the pending generations, whatever their validation gives."""
        pending = self._queue.generations
        lag = pending[-1].clocks[0] - self._clocks[0]
        if self._postponed_error or lag > MAX_LAG_SECONDS or self.trainer.finished():
            return False
        most = self._add_spent(
            pending, self.validator.get_step_budget(self._training_steps), pending[-1].clocks
        )
        return all(getattr(most, name) < limit for name, limit in self._limits.items())

    def _add_spent(
        self, generations: Sequence[TrainedGeneration], validation_steps: int, clocks: tuple[float, float]
    ) -> Spent:
        return Spent(
            generation=self.spent.generation + len(generations),
            steps=generations[-1].training_steps + validation_steps,
            evaluations=self.spent.evaluations
            + sum(generation.stats.evaluations for generation in generations),
            seconds=self.spent.seconds + clocks[0] - self._clocks[0],
            cpu_seconds=self.spent.cpu_seconds + clocks[1] - self._clocks[1],
        )

    def _complete(self, generation: TrainedGeneration) -> None:
        assert generation.summary
        is_latest = not self._queue.generations
        clocks = self._read_clocks() if is_latest else generation.clocks
        self.spent, self._clocks = self._add_spent([generation], generation.summary.steps, clocks), clocks
        self._last, self._statistics, self._summary = (
            generation.stats,
            generation.statistics,
            generation.summary,
        )
        self._first_choice = None if is_latest else next(iter(generation.candidates))
        fraction = 0.0
        for name, limit in self._limits.items():
            start = getattr(self._spent_at_start, name)
            fraction = max(
                fraction, (getattr(self.spent, name) - start) / (limit - start) if limit > start else 1.0
            )
        self._workers.budget_fraction = min(fraction, 1.0) or 1.0

    def row(self) -> dict[str, float]:
        """The log's row for the last generation."""
        return {
            **self.spent._asdict(),
            "best": self._last.best,
            "mean": self._last.mean,
            "failed": self._last.failed,
            "validation_steps": self._summary.steps,
            "validation": self._summary.score,
            **self._statistics,
            **({} if self.trainer.resumes_exactly else {"resumed": int(not self.exact)}),
        }

    def reason_to_stop(self) -> str | None:
        if self.is_ahead:
            return None
        for name, limit in self._limits.items():
            if getattr(self.spent, name) >= limit:
                return f"reached the budget of {limit:,} {name.replace('cpu_', 'CPU ')}"
        return self.trainer.finished()

    def champion(self) -> tuple[Candidate, int]:
        """The champion, and the steps spent when it was chosen.

        The generation that crosses a step budget does not count, or large ones would get steps for free.
        """
        overshot = self.spent.steps > self._limits.get("steps", math.inf) and self.spent.generation > 1
        return self._earlier if overshot else (self._leader(), self.spent.steps)

    def test(self, candidate: Candidate, episodes: int) -> Outcomes:
        evaluator = Evaluator(self.config.task, candidate.family, self._workers)
        return evaluator.play(candidate.genome[None], episode_seeds(episodes))

    def _leader(self) -> Candidate:
        """Until a race between two has been decided, the trainer's own first choice leads."""
        return self._summary.winner or self._first_choice or next(self.trainer.candidates())

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        state = {
            "config": self.config.to_dict(),
            "spent": self.spent._asdict(),
            "exact": self.exact,
            "curve": self.curve,
            "earlier": {
                "agent": self._earlier[0].agent(self._description).to_json(),
                "steps": self._earlier[1],
            },
            "validator": self.validator.state(),
            "data_digest": self._data_digest,
        }
        return state, self.trainer.state()

    def restore(self, document: dict[str, Any], arrays: Mapping[str, Array]) -> None:
        state = _Stored(**document)
        before = Config.from_dict(state.config).to_dict()
        if "data" in before["task"] and state.data_digest and state.data_digest == self._data_digest:
            before["task"]["data"] = dict(self.config.task)["data"]  # The same data may have moved.
        for section, now in self.config.to_dict().items():
            if section != "budget" and before.get(section) != now:
                raise InputError(
                    f"made with another {section} than config.toml has; only the budget can change"
                )
        if state.data_digest not in (None, self._data_digest):
            raise InputError("the task's data file has changed; put the old one back, or start a new run")
        self.trainer.restore(arrays)
        self.validator.restore(state.validator)
        if not all(0 <= total < 2**63 for total in (*state.spent, state.spent.steps - self.validator.steps)):
            raise InputError("its totals are out of range")
        self.spent, self.curve = state.spent, state.curve
        self._training_steps, self._spent_at_start = self.spent.steps - self.validator.steps, self.spent
        self._summary, self._statistics = self.validator.summarize(), self.trainer.statistics()
        self._earlier = Candidate.from_json(state.earlier.agent, self._description), state.earlier.steps
        self.exact, self._restored_inexactly = state.exact, not self.trainer.resumes_exactly
