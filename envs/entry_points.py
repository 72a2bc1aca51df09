"""What `gym.make` and `gym.make_vec` call for a registered task."""

from typing import Any

import gymnasium
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.wrappers import TimeLimit

from ..core.host import HostTask
from ..core.task import TASKS
from .rendering import RENDER_MODES
from .single import NO_LIMIT, TaskEnv
from .vector import TaskVectorEnv


def single_env(task: str, render_mode: str | None = None, **constants: Any) -> gymnasium.Env[Any, Any]:
    if issubclass(cls := TASKS[task], HostTask):
        return cls(**constants).make_env(render_mode)
    return TaskEnv(task, render_mode, **constants)


vars(single_env)["metadata"] = {"render_modes": RENDER_MODES}  # Gymnasium reads it from the entry point.


def vector_env(
    task: str,
    num_envs: int = 1,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    render_mode: str | None = None,
    **constants: Any,
) -> VectorEnv[Any, Any, Any]:
    if not issubclass(cls := TASKS[task], HostTask):
        return TaskVectorEnv(task, num_envs, autoreset_mode, render_mode, **constants)
    limit = constants.pop("max_episode_steps", None)
    host = cls(**constants, **({} if limit in (None, -1) else {"max_episode_steps": limit}))
    limit = NO_LIMIT if limit == -1 else host.max_episode_steps
    builders = [lambda: TimeLimit(host.make_env(render_mode), limit)] * num_envs
    return SyncVectorEnv(builders, autoreset_mode=autoreset_mode)
