"""The trainer for agents that learn by plasticity: one agent plays training episodes, one after another."""

import math
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from threading import Event
from typing import Any

import numpy as np

from ..agents.plastic import Learner, PlasticFamily
from ..core import Array, Block, HostTask, Task, kernel
from ..core.block import (
    Machine,
    advance_episodes,
    all_lanes,
    begin_episodes,
    new_block,
    on_own_cache_lines,
    run_reset,
    run_step,
)
from ..core.compiler.jit import bind
from ..core.host import host_seed
from ..core.rollout import Stopped
from ..core.seeds import run_seeds
from ..core.simd import WIDTH
from ..envs.hosts.global_rng import preserve_global_rngs
from ..envs.hosts.guard import GuardedEnv
from .layout import require_layout
from .trainer import Candidate, Generation, Trainer, summarize

GENERATION_STEPS = 1000
"""A generation is whole episodes, until they have taken this many steps."""
SLICE_STEPS = 256
"""How often the stop flag is read."""


@kernel
def _live(world: Machine, player: Machine, block: Block, lane: Array, step_limit: int, starts: bool) -> bool:
    """Play a slice of an episode. True once the learner has seen its end, or has broken down."""
    if starts:
        begin_episodes(world, block, lane)
        run_reset(player, block, lane)
    for _ in range(SLICE_STEPS):
        run_step(player, block, lane)
        if block.terminated[0] or block.steps[0] >= step_limit or math.isnan(block.actions[0, 0]):
            return True
        advance_episodes(world, block, lane)
    return False


class _Life:
    """A learner and its task. The block's first lane holds the episode."""

    def __init__(self, task: Task, learner: Learner, start: Array) -> None:
        description, lane = task.describe(), all_lanes(1)
        self._space, self._env = description.action, None
        self.block = block = new_block(1, description.observation.size, description.action.size)
        player = on_own_cache_lines(learner.machine(start[None], 1))
        self.memory = player.state
        if isinstance(task, HostTask):
            arguments = player.constants, player.state, block, lane
            self._reset, self._act = bind(learner.reset, arguments), bind(learner.act, arguments)
            self._env = GuardedEnv(task, task.make_env())
        else:
            world = task.machine(on_own_cache_lines(task.allocate(WIDTH)))
            self._live = bind(_live, (world, player, block, lane, task.max_episode_steps), True)

    def play(self, seed: int, stop: Event) -> tuple[float, int]:
        """The return, which is NaN if the learner broke down, and the steps."""
        block = self.block
        block.seeds[0] = seed
        with nullcontext() if self._env is None else preserve_global_rngs(host_seed(seed)):
            for _ in self._slices() if self._env is None else self._host_steps(self._env, seed):
                if stop.is_set():
                    raise Stopped
        return math.nan if np.isnan(block.actions[0, 0]) else block.returns.item(0), block.steps.item(0)

    def _slices(self) -> Iterator[None]:
        yield
        has_ended = self._live(True)
        while not has_ended:
            yield
            has_ended = self._live(False)

    def _host_steps(self, env: GuardedEnv, seed: int) -> Iterator[None]:
        block, space, truncated = self.block, self._space, False
        observation, action = block.observations[:, 0], block.actions[:, 0]
        observation[:], _ = env.reset(seed=seed)
        block.steps[0], block.rewards[0], block.returns[0], block.terminated[0] = 0, 0.0, 0.0, False
        self._reset()
        self._act()
        while not (block.terminated[0] or truncated or math.isnan(action[0])):
            yield
            chosen: Any = int(action[0]) if space.kind == "discrete" else action.astype(space.dtype)
            observation[:], reward, block.terminated[0], truncated, _ = env.step(chosen)
            block.rewards[0] = reward
            block.returns[0] += reward
            block.steps[0] += 1
            self._act()

    def close(self) -> None:
        if self._env is not None:
            self._env.close()


class LifetimeTrainer(Trainer):
    """An evaluation is an episode, and the one candidate is the agent as it stands, frozen."""

    def __init__(self, task: Task, family: PlasticFamily, seed: int) -> None:
        self._family, self._seed, self._generation = family, seed, 0
        self._learner = family.learner(task.description)
        self._life = _Life(task, self._learner, family.genomes(task.description).start)
        self._learner.start(self._life.memory, seed)
        self._lasting = self._learner.lasting(self._life.memory)
        self._broke_down = False

    def advance(self, stop: Event) -> Generation:
        before, returns, steps = self.state(), [], 0
        try:
            for seed in run_seeds("training", self._seed, self._generation, GENERATION_STEPS).tolist():
                total, length = self._life.play(seed, stop)
                returns.append(total)
                if (steps := steps + length) >= GENERATION_STEPS:
                    break
        except BaseException:
            self.restore(before)
            raise
        if not steps or not all(np.isfinite(array).all() for array in self._lasting.values()):
            self.restore(before)
            self._broke_down = True
        self._generation += 1
        return summarize(steps, len(returns), np.array(returns))

    def candidates(self) -> Iterator[Candidate]:
        yield Candidate(self._family, self._learner.genome(self._life.memory))

    def finished(self) -> str | None:
        return "the learner's numbers are no longer finite" if self._broke_down else None

    def statistics(self) -> dict[str, float]:
        return self._learner.statistics(self._life.memory)

    def close(self) -> None:
        self._life.close()

    def state(self) -> dict[str, Array]:
        counters = {"generation": self._generation, "broke_down": self._broke_down}
        return {name: np.array(value) for name, value in (self._lasting | counters).items()}

    def restore(self, state: Mapping[str, Array]) -> None:
        require_layout("learner", state, self.state())
        for name, array in self._lasting.items():
            array[...] = state[name]
        self._generation, self._broke_down = int(state["generation"]), bool(state["broke_down"])
