"""The env as a baseline sees it: wired as the exported agent will be, and normalised."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecNormalize
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvStepReturn, VecEnvWrapper

from ...agents.senses import Scaling, Senses, new_senses, sense
from ...core import Array
from ...core.compiler.jit import bind
from ...core.simd import padded
from .cell_lanes import CellLanes

RAW_TERMINAL = "raw_terminal_observation"


class WiredEnv(VecEnvWrapper):
    """Observations pass through `sense`, the kernel that gives an agent file its frame history."""

    def __init__(self, env: VecEnv, scaling: Scaling) -> None:
        inputs, lanes = len(scaling.offsets), padded(env.num_envs)
        super().__init__(env, spaces.Box(-np.inf, np.inf, (inputs,), np.float32))
        self._frames = np.zeros((spaces.flatdim(env.observation_space), lanes), np.float32)
        self._senses, self._final_senses = new_senses(lanes, inputs), new_senses(lanes, inputs)
        self._sense = bind(sense, (scaling,), self._senses, self._frames)

    def reset(self) -> Array:
        self._senses.fresh[:] = True
        return self._inputs(self._senses, self.venv.reset())

    def step_async(self, actions: Array) -> None:
        if isinstance(space := self.action_space, spaces.Box):
            actions = np.clip(actions, space.low, space.high)  # SAC's rescaling can round past a bound.
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        if ended := dones.nonzero()[0].tolist():
            # An episode's last frame extends a copy of the history, since the lanes that go on need theirs.
            for copy, original in zip(self._final_senses, self._senses, strict=True):
                copy[...] = original
            final = np.array(observations)
            final[ended] = [infos[lane]["terminal_observation"] for lane in ended]
            final = self._inputs(self._final_senses, final)
            for lane in ended:
                infos[lane]["terminal_observation"] = infos[lane][RAW_TERMINAL] = final[lane]
            self._senses.fresh[ended] = True
        if isinstance(self.venv, CellLanes):
            self._senses.fresh[: self.num_envs] |= self.venv.newborn()
        return self._inputs(self._senses, observations), rewards, dones, infos

    def _inputs(self, senses: Senses, observations: Array) -> Array:
        self._frames[:, : self.num_envs] = observations.T
        self._sense(senses, self._frames)
        return senses.inputs[:, : self.num_envs].T.copy()


class ReplayNormalizer(VecNormalize):
    """For off-policy models, which store raw steps and normalise each sample by the latest moments.

    They recover a terminal observation by `unnormalize_obs`, which cannot undo clipping. So it stays raw.
    """

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = super().step_wait()
        for lane in dones.nonzero()[0]:
            infos[lane]["terminal_observation"] = infos[lane][RAW_TERMINAL]
        return observations, rewards, dones, infos

    def unnormalize_obs(self, obs: Any) -> Any:
        return obs
