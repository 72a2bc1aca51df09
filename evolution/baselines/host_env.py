"""A host task as stable-baselines3 takes it."""

from contextlib import closing
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import TransformAction, TransformObservation
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from ...core import Array, HostTask, Image, InputError
from ...core.retina import look, new_retina, patch_space
from ...envs.hosts import GymTask
from ...envs.hosts.guard import GuardedEnv
from .subprocess_env import SubprocessEnv

MAX_ENV_PROCESSES = 32


def host_lanes(task: HostTask, count: int, retina: int) -> DummyVecEnv:
    """Observations and actions have the types that they have for an agent file."""
    observed, acted = (description := task.describe()).observation, description.action

    def act(action: Array) -> Any:
        return int(action) if acted.kind == "discrete" else action.astype(acted.dtype)

    is_exclusive = isinstance(task, GymTask) and _is_exclusive(task)
    if is_exclusive and count > MAX_ENV_PROCESSES:
        raise InputError(
            f"{task.gymnasium_id()} allows one instance per process, so each env needs a process; "
            f"envs is {count}, and the limit is {MAX_ENV_PROCESSES}"
        )

    def build() -> gymnasium.Env[Any, Any]:
        env = SubprocessEnv(task) if is_exclusive else GuardedEnv(task, task.make_env())
        env = TransformAction(env, act, acted.to_gymnasium())
        if not isinstance(observed, Image):
            return Monitor(TransformObservation(env, np.float32, observed.to_gymnasium()))
        eye = new_retina(observed, retina, 1)

        def see(image: Array) -> Array:
            look(eye, np.array(image, np.uint8, order="C").reshape(-1, 1))
            return eye.means[:, 0].copy()

        return Monitor(TransformObservation(env, see, patch_space(observed, retina).to_gymnasium()))

    return DummyVecEnv([build] * count)


def _is_exclusive(task: GymTask) -> bool:
    """Whether a second instance fails while one is open. Validation needs one beside those of training."""
    with closing(task.make_env()):
        try:
            task.make_env().close()
        except InputError:
            return True
    return False
