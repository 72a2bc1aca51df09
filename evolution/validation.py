"""Choosing the champion: candidates race it on validation episodes, within a share of the steps.

A challenger plays the same episodes as the champion, in legs that double in length, and is dropped as soon
as it is clearly behind. Races lengthen as the run goes on: short runs still see several candidates, and
long ones do not crown a lucky one. Nothing here reads the budget or the clock.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from threading import Event
from typing import Any, NamedTuple

import numpy as np
from pydantic import NonNegativeInt

from ..agents import Family
from ..core import InputError, Settings, Task
from ..core.seeds import run_seeds
from .evaluator import Evaluator
from .sections import Evaluation
from .trainer import Candidate
from .workers import Workers

FIRST_LEG, WIDEST_FIRST_LEG = 4, 32
RACES_PER_BUDGET = 8
"""A whole race may cost this fraction of all the validation steps allowed so far."""
RESERVE = 0.2
"""Up to this share of the budget is saved up, so that episodes are played many at a time."""


@dataclass
class Racer:
    candidate: Candidate
    returns: list[float] = field(default_factory=list)
    """On the first validation episodes, in order. A failed episode is minus infinity."""
    steps: int = 0

    @property
    def score(self) -> float:
        return sum(self.returns) / len(self.returns) if self.returns else math.nan


class ValidationSummary(NamedTuple):
    steps: int
    winner: Candidate | None
    score: float


class _StoredRacer(Settings):
    agent: Any
    returns: list[float | None]
    steps: NonNegativeInt


class _Stored(Settings):
    steps: NonNegativeInt
    champion: _StoredRacer | None
    challenger: _StoredRacer | None
    is_contested: bool = True


class Validator:
    def __init__(self, task: Task, evaluation: Evaluation, run_seed: int, workers: Workers) -> None:
        self._task, self._evaluation, self._workers = task, evaluation, workers
        self._description = task.description
        self._seeds = run_seeds("validation", run_seed, 0, evaluation.validation_episodes)
        self._evaluators: dict[int, tuple[Family, Evaluator]] = {}
        self.champion: Racer | None = None
        self._challenger: Racer | None = None
        self._is_contested = False
        self.steps = 0

    @property
    def winner(self) -> Racer | None:
        """The champion, once a rival has finished a race. The first is crowned alone, however poor it is."""
        return self.champion if self._is_contested else None

    def compile(self, candidate: Candidate) -> None:
        self._evaluator(candidate.family).compile(candidate.genome[None])

    @property
    def is_thread_safe(self) -> bool:
        return all(evaluator.is_thread_safe for _, evaluator in self._evaluators.values())

    def summarize(self) -> ValidationSummary:
        winner = self.winner
        return ValidationSummary(
            self.steps, winner and winner.candidate, winner.score if winner else math.nan
        )

    def get_step_budget(self, training_steps: int) -> int:
        """`steps` never exceeds this."""
        share = self._evaluation.validation_share
        return int(training_steps * share / (1 - share))

    def has_work(self, training_steps: int) -> bool:
        """False only if `spend` would play no episode."""
        budget, batch, first_leg = self._plan_races(training_steps)
        missing = self._next_leg(challenger, first_leg)[1] if (challenger := self._challenger) else first_leg
        return (budget - self.steps) // self._task.max_episode_steps >= min(batch, missing)

    def _plan_races(self, training_steps: int) -> tuple[int, int, int]:
        """The step budget, the episodes to save up for, and the length of the first leg."""
        budget = self.get_step_budget(training_steps)
        batch = max(1, int(RESERVE * budget) // self._task.max_episode_steps)
        # Once steps are plenty, a longer first leg fills more lanes at almost no cost in time.
        return budget, batch, min(max(FIRST_LEG, (1 << batch.bit_length()) // 16), WIDEST_FIRST_LEG)

    def spend(self, training_steps: int, candidates: Iterator[Candidate], stop: Event | None = None) -> None:
        """Race candidates for as long as no episode, however long, can take validation past its share."""
        for _ in self.iterate_stages(training_steps, candidates, stop):
            pass

    def iterate_stages(
        self, training_steps: int, candidates: Iterator[Candidate], stop: Event | None
    ) -> Iterator[None]:
        """`spend`, with a pause after each batch of episodes."""
        budget, batch, first_leg = self._plan_races(training_steps)
        longest = self._task.max_episode_steps
        while affordable := max(0, budget - self.steps) // longest:
            if self._challenger is None:
                if affordable < min(batch, first_leg) or (candidate := self._next_new(candidates)) is None:
                    return
                self._challenger = Racer(candidate)
            racer, missing = self._next_leg(self._challenger, first_leg)
            if affordable < min(batch, missing):
                return
            self._play(racer, min(affordable, missing), stop)
            had_champion = self.champion is not None
            self._judge(self._challenger, budget)
            self._is_contested |= had_champion and self._challenger is None
            yield

    def _next_new(self, candidates: Iterator[Candidate]) -> Candidate | None:
        for candidate in candidates:
            held = self.champion and self.champion.candidate
            if not (
                held and np.array_equal(held.genome, candidate.genome) and held.family == candidate.family
            ):
                return candidate
        return None

    def _is_leg_end(self, played: int) -> bool:
        return played == len(self._seeds) or (played >= FIRST_LEG and played.bit_count() == 1)

    def _next_leg(self, challenger: Racer, first_leg: int) -> tuple[Racer, int]:
        """Who plays next, and how many episodes."""
        played = len(challenger.returns)
        if self._is_leg_end(played) and self.champion and len(self.champion.returns) < played:
            return self.champion, played - len(self.champion.returns)
        return challenger, min(max(first_leg, 1 << played.bit_length()), len(self._seeds)) - played

    def _play(self, racer: Racer, episodes: int, stop: Event | None) -> None:
        seeds = self._seeds[len(racer.returns) :][:episodes]
        returns, steps = self._evaluator(racer.candidate.family).play(
            racer.candidate.genome[None], seeds, stop
        )
        racer.returns += [value if math.isfinite(value) else -math.inf for value in returns[0].tolist()]
        spent = int(steps.sum())
        racer.steps += spent
        self.steps += spent

    def _judge(self, challenger: Racer, budget: int) -> None:
        played, champion = len(challenger.returns), self.champion
        if challenger.score == -math.inf:
            self._challenger = None
        if (
            not self._challenger
            or not self._is_leg_end(played)
            or (champion and len(champion.returns) < played)
        ):
            return
        lead, doubt = 0.0, 0.0
        if champion and champion.score > -math.inf:
            leads = np.subtract(challenger.returns, champion.returns[:played])
            lead = leads.sum() / played
            doubt = math.sqrt(np.square(leads - lead).sum() / (played * (played - 1)))
        is_last_leg = played == len(self._seeds) or 2 * challenger.steps * RACES_PER_BUDGET > budget
        if is_last_leg and lead >= 0:  # A tie goes to the agent that has trained longer.
            self.champion = challenger
        if is_last_leg or lead + doubt < 0:
            self._challenger = None

    def _evaluator(self, family: Family) -> Evaluator:
        if id(family) not in self._evaluators:
            racing = {id(racer.candidate.family) for racer in (self.champion, self._challenger) if racer}
            self._evaluators = {key: kept for key, kept in self._evaluators.items() if key in racing}
            evaluator = Evaluator(self._task, family, self._workers)
            self._evaluators[id(family)] = family, evaluator
        return self._evaluators[id(family)][1]

    def state(self) -> dict[str, Any]:
        def stored(racer: Racer) -> dict[str, Any]:
            returns = [value if math.isfinite(value) else None for value in racer.returns]
            return {
                "agent": racer.candidate.agent(self._description).to_json(),
                "returns": returns,
                "steps": racer.steps,
            }

        racers = {"champion": self.champion, "challenger": self._challenger}
        totals = {"steps": self.steps, "is_contested": self._is_contested}
        return totals | {role: racer and stored(racer) for role, racer in racers.items()}

    def restore(self, document: dict[str, Any]) -> None:
        def racer(stored: _StoredRacer) -> Racer:
            returns = [-math.inf if value is None else value for value in stored.returns]
            return Racer(Candidate.from_json(stored.agent, self._description), returns, stored.steps)

        state = _Stored(**document)
        self.steps, self._is_contested = state.steps, state.is_contested
        self.champion, self._challenger = (
            each and racer(each) for each in (state.champion, state.challenger)
        )
        if self._challenger and self._next_leg(self._challenger, FIRST_LEG)[1] < 1:
            raise InputError("its challenger has no validation episodes left to play")
