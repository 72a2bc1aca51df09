"""The papers' protocol for pole balancing: how many networks are evaluated before one keeps its poles up."""

from collections.abc import Generator, Iterable, Sequence
from typing import Literal, NamedTuple, cast

import numpy as np

from ..agents import Family
from ..core import Array, InputError, Rollout
from ..core.rollout import Outcomes
from ..core.simd import WIDTH
from ..envs.poles import Poles
from ..envs.poles.rules import DAMPING_STEPS, GRID_STARTS
from ..evolution import Config
from ..evolution.optimizers import OPTIMIZERS
from ..evolution.optimizers.base import rankable

SOLVED_STEPS = 100_000
ONE_EPISODE = np.zeros(1, np.uint64)
BATCH_NUMBERS = 2**18
"""Searches share a rollout until their genomes hold this many numbers, which still fit the CPU's cache."""


class Attempt(NamedTuple):
    solved: bool
    evaluations: int
    """Every network that the optimiser proposed, repeats included, up to the solution or the cap."""
    champion_tests: int = 0
    """Long episodes that tested a champion of the damping fitness. They are not evaluations."""
    generalisation: int = 0
    """Under that fitness, the starts out of 625 from which the solution lasts 1,000 steps."""


class Request(NamedTuple):
    """Genomes that a search wants played from the fixed start."""

    length: Literal["short", "long"]
    genomes: Array


Search = Generator[Request, Outcomes, Attempt]


class Referee:
    """Runs a config's agent and optimiser from the fixed start until a network lasts `solved_steps`.

    Fitness is the steps survived, and the first network in the optimiser's order to last ends the count.
    With the task's `damping`, each generation is counted whole and only its champion is tested; with
    `least_starts`, it must also last 1,000 steps from that many of the 625 starts. Stanley and Miikkulainen
    (2002) ask for 200.
    """

    def __init__(self, config: Config, solved_steps: int = SOLVED_STEPS, least_starts: int = 0) -> None:
        if not isinstance(config.task, Poles) or config.optimizer_name is None:
            raise InputError("the protocol needs a pole task and an agent that is evolved")
        if solved_steps < DAMPING_STEPS:
            raise InputError(f"a solution must last at least {DAMPING_STEPS:,} steps, not {solved_steps:,}")
        self._config, self._family, self._damping = config, cast(Family, config.agent), config.task.damping
        self._solved_steps, self._least_starts = solved_steps, least_starts
        self._rollouts = {
            "short": self._rollout(start="fixed", max_episode_steps=DAMPING_STEPS),
            "long": self._rollout(start="fixed", max_episode_steps=solved_steps, damping=False),
        }
        self._grid = self._rollout(start="grid", max_episode_steps=DAMPING_STEPS, damping=False)

    def _rollout(self, **constants: object) -> Rollout:
        task = self._config.task.replace(**constants)
        return Rollout(task, self._family.controller(task.description))

    def attempts(self, seeds: Iterable[int], cap: int) -> list[Attempt]:
        """One search for each seed, of `cap` evaluations at most. None depends on the others.

        They advance together, since eight episodes side by side cost no more than one, and a long episode
        waits until every search wants one.
        """
        if cap < 1:
            raise InputError(f"a search needs at least one evaluation, not {cap}")
        searches = [self._search(seed, cap) for seed in seeds]
        waiting, ended = {search: next(search) for search in searches}, {}
        while waiting:
            batch = _next_batch(waiting)
            length, groups = waiting[batch[0]].length, [waiting.pop(search).genomes for search in batch]
            returns, steps = self._rollouts[length].play(np.concatenate(groups), ONE_EPISODE)
            end = 0
            for search, genomes in zip(batch, groups, strict=True):
                start, end = end, end + len(genomes)
                try:
                    waiting[search] = search.send(Outcomes(returns[start:end, 0], steps[start:end, 0]))
                except StopIteration as stop:
                    ended[search] = stop.value
        return [ended[search] for search in searches]

    def _search(self, seed: int, cap: int) -> Search:
        config = self._config
        space = self._family.genomes(config.task.description)
        optimizer = OPTIMIZERS[config.optimizer_name or ""](space, seed=seed, **dict(config.optimizer or {}))
        spent, lifetimes = 0, {}
        while spent < cap and not optimizer.exhausted():
            genomes = optimizer.ask()
            fitness, steps = yield Request("short", genomes)
            # The episode is always the same, so only those that lasted so far can last any longer.
            lasting = np.flatnonzero((steps == DAMPING_STEPS) & np.isfinite(fitness))
            if not self._damping:
                for first in range(0, len(lasting), WIDTH):
                    batch = lasting[first : first + WIDTH]
                    fitness[batch] = yield from _lifetimes(genomes[batch], lifetimes)
                    for solver in batch[fitness[batch] == self._solved_steps].tolist():
                        return Attempt(spent + solver < cap, min(spent + solver + 1, cap))
            elif (best := rankable(fitness).argmax()) in lasting and spent + len(genomes) <= cap:
                is_new = genomes[best].tobytes() not in lifetimes
                if is_new and (yield from _lifetimes(genomes[best][None], lifetimes)) == [self._solved_steps]:
                    starts = self.generalisation(genomes[best])
                    if starts >= self._least_starts:
                        return Attempt(True, spent + len(genomes), len(lifetimes), starts)
            optimizer.tell(fitness)
            spent += len(genomes)
        return Attempt(False, min(spent, cap), len(lifetimes) if self._damping else 0)

    def generalisation(self, genome: Array) -> int:
        """The starts, out of Gruau's 625, from which a genome lasts 1,000 steps."""
        return int((self._grid.play(genome[None], np.arange(GRID_STARTS)).returns == DAMPING_STEPS).sum())


def _lifetimes(genomes: Array, known: dict[bytes, float]) -> Generator[Request, Outcomes, list[float]]:
    """An elite comes back in every generation, and its long episode is played only once."""
    keys = [genome.tobytes() for genome in genomes]
    if new := {key: index for index, key in enumerate(keys) if key not in known}:
        outcomes = yield Request("long", genomes[list(new.values())])
        known.update(zip(new, outcomes.returns.tolist(), strict=True))
    return [known[key] for key in keys]


def _next_batch(waiting: dict[Search, Request]) -> list[Search]:
    wanting_short = [search for search, request in waiting.items() if request.length == "short"]
    searches = wanting_short or list(waiting)
    return searches[: max(1, BATCH_NUMBERS // waiting[searches[0]].genomes.size)]


def evaluations_per_solution(attempts: Sequence[Attempt]) -> float:
    """All evaluations over the number of solutions: the mean, when every attempt succeeds."""
    solutions = sum(attempt.solved for attempt in attempts)
    return sum(attempt.evaluations for attempt in attempts) / solutions if solutions else np.inf
