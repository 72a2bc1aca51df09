"""The trainer for ask/tell optimisers."""

from collections.abc import Iterator, Mapping
from threading import Event

import numpy as np

from ..agents import Family
from ..core import Array, InputError, Task
from ..core.seeds import run_seeds
from .evaluator import Evaluator
from .ledger import Ledger
from .optimizers import Optimizer
from .sections import Evaluation
from .trainer import Candidate, Generation, Trainer, summarize
from .workers import Workers

PATIENCE, PROGRAM_PATIENCE = 100, 2000
"""Generations in which no new genome, or program, takes a step, after which the search counts as over."""


class PopulationTrainer(Trainer):
    def __init__(
        self, task: Task, family: Family, optimizer: Optimizer, evaluation: Evaluation, workers: Workers
    ) -> None:
        self._family, self._optimizer, self._evaluation = family, optimizer, evaluation
        optimizer.workers = workers
        description = task.description
        if evaluation.episode_steps and evaluation.episode_steps < task.max_episode_steps:
            task = task.replace(max_episode_steps=evaluation.episode_steps)
        self._evaluator = Evaluator(task, family, workers, description, device_genomes=optimizer.candidates())
        self._evaluator.compile(optimizer.candidates(), optimizer.list_deferred_examples())
        self._ledger = Ledger(optimizer.space)
        self._idle_generations = 0

    def advance(self, stop: Event) -> Generation:
        optimizer, evaluation, steps = self._optimizer, self._evaluation, 0
        fresh, hold = evaluation.fresh_episodes, evaluation.hold_episodes

        def evaluate(genomes: Array) -> Array:
            nonlocal steps
            draw = optimizer.generation // hold if fresh else 0
            seeds = run_seeds("training", optimizer.seed, draw, evaluation.episodes)
            outcomes = self._evaluator.play(genomes, seeds, stop)
            steps = int(outcomes.steps.sum())
            if len(seeds) == 1:  # numpy is slow to sum along a short axis.
                return outcomes.returns[:, 0]
            return outcomes.returns.sum(axis=1) / len(seeds)

        if fresh and hold == 1 and not self._ledger.holds_programs:
            genomes = optimizer.ask_deferred()
            fitness, evaluations = evaluate(genomes), len(genomes)
        else:
            fitness, evaluations = self._ledger.fitness(optimizer.ask(), evaluate)
        optimizer.tell(fitness)
        if fresh and optimizer.generation % hold == 0:
            self._ledger.forget()
        self._idle_generations = 0 if steps else self._idle_generations + 1
        return summarize(steps, evaluations, fitness)

    def candidates(self) -> Iterator[Candidate]:
        for genome in self._optimizer.candidates():
            yield Candidate(self._family, genome)

    def finished(self) -> str | None:
        patience = PROGRAM_PATIENCE if self._ledger.holds_programs else PATIENCE
        over = self._optimizer.exhausted() or self._idle_generations >= patience
        return "the search stopped producing new genomes" if over else None

    def statistics(self) -> dict[str, float]:
        return self._optimizer.statistics()

    def state(self) -> dict[str, Array]:
        idle = {"idle_generations": np.array(self._idle_generations)}
        return self._optimizer.state() | self._ledger.state() | idle

    def restore(self, state: Mapping[str, Array]) -> None:
        self._optimizer.restore(state)
        self._ledger.restore(state)
        idle = state["idle_generations"]
        if idle.shape or idle.dtype.kind != "i" or idle < 0:
            raise InputError("idle_generations must be one whole number from 0 up")
        self._idle_generations = int(idle)
