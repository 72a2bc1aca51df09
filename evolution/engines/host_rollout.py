"""Playing whole episodes of a host task: Python steps the env, and the controller's kernel acts."""

import math
from contextlib import nullcontext
from threading import Event, Lock

from ...agents import Family, Policy
from ...agents.policy import NotFiniteError
from ...core import Array, Description, HostTask
from ...core.host import BLIND, EnvError, host_seed
from ...core.rollout import Outcomes, Stopped, make_outcomes
from ...envs.hosts.adapters import Env
from ...envs.hosts.global_rng import preserve_global_rngs, seed_global_rngs
from ...envs.hosts.guard import BAD_REWARD, NAN_OBSERVATION, holds_nan

_GLOBAL_RNG_LOCK = Lock()
"""A Dask worker may run several rollouts on threads."""


class HostRollout:
    """Plays one episode after another in an env, which others may use in between."""

    def __init__(self, task: HostTask, env: Env, family: Family, description: Description) -> None:
        self._task, self._env, self._description = task, env, description
        self._controller = family.controller(description)
        self._policy: Policy | None = None
        self._uses_global_rng = task.uses_global_rng()

    def play(self, genomes: Array, seeds: Array, stop: Event | None = None) -> Outcomes:
        """Every genome on every seed. Raises `EnvError` if the env fails."""
        with _GLOBAL_RNG_LOCK if self._uses_global_rng else nullcontext(), preserve_global_rngs():
            return self._play(genomes, seeds, stop)

    def _play(self, genomes: Array, seeds: Array, stop: Event | None) -> Outcomes:
        policy = self._policy = self._policy or Policy(self._controller, genomes[0], self._description)
        policy.load(genomes)
        outcomes, stop = make_outcomes(len(genomes), len(seeds)), stop or Event()
        for row, genome in enumerate(genomes):
            is_blind = self._task.skips_observations and self._controller.is_blind(genome)
            for column, seed in enumerate(map(host_seed, seeds.tolist())):
                policy.reset(seed, genome=row)
                seed_global_rngs(seed)
                outcome = self._episode(policy, seed, is_blind, stop)
                outcomes.returns[row, column], outcomes.steps[row, column] = outcome
        return outcomes

    def _episode(self, policy: Policy, seed: int, is_blind: bool, stop: Event) -> tuple[float, int]:
        act, step, is_stopped = policy.act_blind if is_blind else policy.__call__, self._env.step, stop.is_set
        limit, steps, total, reward, observation = self._task.max_episode_steps, 0, 0.0, 0.0, None
        has_broken_down = False
        try:
            observation, _ = self._env.reset(seed=seed, options=BLIND if is_blind else None)
            while steps < limit:
                if is_stopped():
                    raise Stopped
                observation, earned, terminated, truncated, _ = step(act(observation, reward))
                steps += 1
                total += (reward := float(earned))
                if terminated or truncated:
                    break
        except Stopped:
            raise
        except NotFiniteError:
            has_broken_down = True
        except Exception as error:
            raise EnvError.in_episode(self._task, seed, error) from error
        if policy.saw_nan or holds_nan(observation):
            raise EnvError.in_episode(self._task, seed, NAN_OBSERVATION)
        if not math.isfinite(total):
            raise EnvError.in_episode(self._task, seed, BAD_REWARD)
        return math.nan if has_broken_down else total, steps
