"""An env in a process of its own, for simulators that allow one instance per process."""

import pickle
from queue import SimpleQueue
from typing import Any

import cloudpickle
import gymnasium

from ...core import Array, HostTask
from ...core.host import EnvError
from ...envs.hosts.global_rng import seed_global_rngs
from ...envs.hosts.guard import GuardedEnv
from ..processes import Answers, Process


class SubprocessEnv(gymnasium.Env[Array, Any]):
    """Behaves as the task's `GuardedEnv`."""

    def __init__(self, task: HostTask) -> None:
        description = task.describe()
        self.observation_space = description.observation.to_gymnasium()
        self.action_space = description.action.to_gymnasium()
        self._env_id = task.gymnasium_id()
        self._responses: Answers = SimpleQueue()
        self._process = Process(call_env, self._responses)
        self._process.send("load", cloudpickle.dumps(task))
        self._is_loading, self._is_alive = True, True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        return self._call("reset", seed), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        return *self._call("step", action), {}

    def close(self) -> None:
        try:
            if self._is_alive and not self._is_loading:
                self._call("close", None)
        finally:
            self._is_alive = False
            self._process.reap()

    def _call(self, method: str, argument: Any) -> Any:
        if self._is_loading:
            self._receive()
            self._is_loading = False
        self._process.send(method, argument)
        return self._receive()

    def _receive(self) -> Any:
        if (response := self._responses.get()[1]) is None:
            self._is_alive = False
            raise EnvError(f"the process of {self._env_id} {self._process.obituary()}")
        if isinstance(response, EnvError):
            raise response
        return response


_worker_env: GuardedEnv


def call_env(method: str, argument: Any) -> Any:
    """The worker's handler. It never returns None, which signals the worker's death."""
    global _worker_env
    try:
        if method == "step":
            return _worker_env.step(argument)[:4]
        if method == "reset":
            if argument is not None:
                seed_global_rngs(argument)
            return _worker_env.reset(seed=argument)[0]
        if method == "load":
            _worker_env = GuardedEnv(task := pickle.loads(argument), task.make_env())
        else:
            _worker_env.close()
    except Exception as error:
        return error if isinstance(error, EnvError) else EnvError(f"{type(error).__name__}: {error}")
    return True
