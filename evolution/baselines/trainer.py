"""The trainer that drives a stable-baselines3 model."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from threading import Event
from typing import Any

import numpy as np
import torch

from ...core import Array, InputError, Task
from ...core.host import EnvError
from ...core.seeds import TRAINING, run_seeds
from ..layout import require_layout
from ..trainer import Candidate, Generation, Trainer, summarize
from .algorithms import Baseline
from .export import export
from .isolation import Isolation
from .models import Model, actor_of, build_env, build_model, continue_from, learned_arrays, replay_arrays

MOMENTS = ("mean", "var", "count")


class BaselineTrainer(Trainer):
    """`model` is the stable-baselines3 model, and `env` its normalising env."""

    resumes_exactly = False

    def __init__(self, baseline: Baseline, task: Task, seed: int) -> None:
        self._baseline, self._family, self._seed = baseline, baseline.family(), seed
        with Isolation(seed).entered():
            _warm_up(baseline.rehearsal(), task)
        with Isolation(seed).entered():
            self.env = build_env(baseline, task)
            self.model = build_model(baseline, self.env)
        self._actor, self._learned = actor_of(self.model), learned_arrays(self.model)
        self._normalizers: dict[str, Any] = {"returns": self.env.ret_rms}
        if baseline.normalize_observations:
            self._normalizers["observations"] = self.env.obs_rms
        self._diverged = False
        self._candidate: Candidate | None = None
        self._start_episodes()

    def _start_episodes(self) -> None:
        """Seed the lanes and the generators from the run's seed and the steps taken."""
        first = int(run_seeds("training", self._seed, self.model.num_timesteps, 1)[0])
        self.env.seed(first)
        self.model.action_space.seed(first)
        self._isolation = Isolation(first)

    def advance(self, stop: Event) -> Generation:
        """`stop` ends the generation after the update under way."""
        model, steps_before, sound = self.model, self.model.num_timesteps, self._parameters()
        with self._isolation.entered():
            try:
                for _ in range(self._baseline.updates_per_generation()):
                    _update(model, self._baseline)
                    if stop.is_set():
                        break
            except InputError, RuntimeError, EnvError:  # how the env and torch's sampling refuse NaN
                if self._is_finite():
                    raise
            self._diverged = not self._is_finite()
        if self._diverged:
            self._set_parameters(sound)
        self._candidate = None
        assert model.ep_info_buffer is not None
        returns = np.array([episode["r"] for episode in model.ep_info_buffer])
        model.ep_info_buffer.clear()
        lanes_per_world = model.n_envs // self._baseline.envs
        return summarize((model.num_timesteps - steps_before) // lanes_per_world, len(returns), returns)

    def _is_finite(self) -> bool:
        observations = self.model._last_obs  # None until a reset has succeeded
        with torch.no_grad():
            outputs = 0.0 if observations is None else self._actor(torch.as_tensor(observations)).numpy()
        return all(np.isfinite(array).all() for array in (outputs, *self._parameters().values()))

    def candidates(self) -> Iterator[Candidate]:
        if self._candidate is None:
            self._candidate = export(self._actor, self.env, self._family)
        yield self._candidate

    def close(self) -> None:
        self.env.close()

    def finished(self) -> str | None:
        return "training diverged: the network's numbers are no longer finite" if self._diverged else None

    def _parameters(self) -> dict[str, Array]:
        """A copy of all that has been learned."""
        moments = {
            f"{subject}.{name}": getattr(normalizer, name)
            for subject, normalizer in self._normalizers.items()
            for name in MOMENTS
        }
        return {name: np.array(values) for name, values in (self._learned | moments).items()}

    def _set_parameters(self, parameters: Mapping[str, Array]) -> None:
        for name, live in self._learned.items():
            live[...] = parameters[name]
        for subject, normalizer in self._normalizers.items():
            for name in MOMENTS:
                setattr(normalizer, name, parameters[f"{subject}.{name}"].copy()[()])

    def state(self) -> dict[str, Array]:
        steps = self.model.num_timesteps
        replay = {name: live.copy() for name, live in replay_arrays(self.model, steps).items()}
        return self._parameters() | replay | self._counters()

    def _counters(self) -> dict[str, Array]:
        return {"steps": np.array(self.model.num_timesteps, np.int64), "diverged": np.array(self._diverged)}

    def restore(self, state: Mapping[str, Array]) -> None:
        parameters = self._parameters()
        require_layout("model", state, parameters | self._counters())
        steps = int(state["steps"])
        if steps < 0 or not all(np.isfinite(state[name]).all() for name in parameters):
            raise InputError("the model's state holds numbers that are out of range")
        replay = replay_arrays(self.model, steps)
        require_layout("model", state, replay)
        self._set_parameters(state)
        for name, live in replay.items():
            live[...] = state[name]
        continue_from(self.model, steps)
        self._diverged, self._candidate = bool(state["diverged"]), None
        self._start_episodes()


def _update(model: Model, baseline: Baseline) -> None:
    lane_steps = baseline.steps_per_update() * model.n_envs // baseline.envs
    model.learn(lane_steps, log_interval=sys.maxsize, reset_num_timesteps=False)


def _warm_up(rehearsal: Baseline, task: Task) -> None:
    """Torch loads much of itself on first use. A throwaway model does that before the run's clock starts."""
    env = build_env(rehearsal, task)
    env.seed(TRAINING.start)
    # The run will meet the same fault, and report it.
    with closing(env), suppress(InputError, RuntimeError, EnvError):
        _update(build_model(rehearsal, env), rehearsal)
