"""The nine benchmarks of section 3.2 of Dennis Wilson's thesis, and a run on any of them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, cast

import numpy as np

from ..agents import FAMILIES
from ..agents.cgp import Predictor, ProgramGenomes
from ..agents.cgp.family import ProgramFamily
from ..core import Array, Task
from ..core.seeds import run_seeds
from ..evolution.evaluator import Evaluator
from ..evolution.ledger import Ledger
from ..evolution.optimizers import OPTIMIZERS
from ..evolution.population import PROGRAM_PATIENCE
from ..evolution.presets import preset_layers
from ..evolution.problems.data import Rows
from ..evolution.scoring import episode_seeds
from ..evolution.workers import Workers

TEST_EPISODES = 3

Scores = Callable[[Array], Array]
"""Gives each of some genomes a score. Higher is better."""


class Method(NamedTuple):
    family: str
    agent: dict[str, Any]
    optimizer: dict[str, Any]
    """With the optimiser's `name`."""

    @classmethod
    def from_preset(cls, family: str, preset: str) -> Method:
        method = cls(family, {}, {"name": FAMILIES[family].default_optimizer})
        for layer in preset_layers(family, preset, Task):
            method.agent.update(layer.get("agent", {}))
            method.optimizer.update(layer.get("optimizer", {}))
        return method

    def with_settings(self, settings: Mapping[str, Any]) -> Method:
        agent = {
            name: value for name, value in settings.items() if name in FAMILIES[self.family].model_fields
        }
        optimizer = {name: value for name, value in settings.items() if name not in agent}
        return Method(self.family, self.agent | agent, self.optimizer | optimizer)


class Benchmark(ABC):
    measure: str

    @abstractmethod
    def open(self, family: ProgramFamily, seed: int) -> tuple[ProgramGenomes, Scores, Scores]:
        """The genomes of a run, their fitness, and their held-out scores."""


class DataBenchmark(Benchmark):
    def __init__(self, training: Rows, test: Rows) -> None:
        self._training, self._test = training, test
        self.measure = "accuracy, %" if training.classes else "variance explained, %"

    def open(self, family: ProgramFamily, seed: int) -> tuple[ProgramGenomes, Scores, Scores]:
        space = family.genome_space(self._training.features.shape[1], self._training.classes or 1)
        return space, self._scores(space, self._training), self._scores(space, self._test)

    def _scores(self, space: ProgramGenomes, rows: Rows) -> Scores:
        predict, count, variance = Predictor(space, rows.features), len(rows.targets), rows.targets.var()

        def accuracy(genomes: Array) -> Array:
            return 100 * (predict(genomes).argmax(axis=2) == rows.targets).sum(axis=1) / count

        def variance_explained(genomes: Array) -> Array:
            """It ranks genomes as the thesis's squared error does, and 0 is the best constant."""
            return (
                100 - 100 * np.square(predict(genomes)[..., 0] - rows.targets).sum(axis=1) / count / variance
            )

        return accuracy if rows.classes else variance_explained


class ControlBenchmark(Benchmark):
    """Fitness is the return of one episode, which is the same throughout a run."""

    measure = "return"

    def __init__(self, task: Task, workers: Workers) -> None:
        self._task, self._workers = task, workers

    def open(self, family: ProgramFamily, seed: int) -> tuple[ProgramGenomes, Scores, Scores]:
        evaluator = Evaluator(self._task, family, self._workers)

        def mean_return(seeds: Array) -> Scores:
            return lambda genomes: evaluator.play(genomes, seeds).returns.mean(axis=1)

        space = cast(ProgramGenomes, family.genomes(self._task.description))
        return (
            space,
            mean_return(run_seeds("training", seed, 0, 1)),
            mean_return(episode_seeds(TEST_EPISODES)),
        )


class Evolution(NamedTuple):
    curve: list[float]
    """The best fitness by each of the `checkpoints`."""
    test: float


def checkpoints(evaluations: int) -> Array:
    return np.unique(np.geomspace(min(10, evaluations), evaluations, 30).round().astype(int))


def evolve_program(benchmark: Benchmark, method: Method, seed: int, evaluations: int) -> Evolution:
    """The last generation is cut at the budget, so that large populations get no more than small ones."""
    family = cast(ProgramFamily, FAMILIES[method.family](**method.agent))
    space, fitness_of, test_score = benchmark.open(family, seed)
    options = dict(method.optimizer)
    optimizer, ledger = OPTIMIZERS[options.pop("name")](space, seed=seed, **options), Ledger(space)
    history, best, best_fitness, idle_generations = [], optimizer.candidates()[0], -math.inf, 0

    def evaluate(genomes: Array) -> Array:
        nonlocal best, best_fitness
        fitness, paid_for = np.full(len(genomes), -np.inf), genomes[: evaluations - len(history)]
        fitness[: len(paid_for)] = fitness_of(paid_for)
        history.extend(fitness[: len(paid_for)].tolist())
        if fitness[leader := fitness.argmax()] > best_fitness:
            best, best_fitness = genomes[leader], fitness[leader]
        return fitness

    while len(history) < evaluations and idle_generations < PROGRAM_PATIENCE:
        fitness, new = ledger.fitness(optimizer.ask(), evaluate)
        optimizer.tell(fitness)
        idle_generations = 0 if new else idle_generations + 1
    curve = np.maximum.accumulate(history).take(checkpoints(evaluations) - 1, mode="clip")
    return Evolution(curve.tolist(), test_score(best[None]).item())
