"""The contract of a host task: one that Python steps, through a Gymnasium env."""

import traceback
from abc import abstractmethod
from typing import Any, ClassVar, NoReturn

import gymnasium

from .errors import InputError
from .seeds import TRAINING, VALIDATION
from .task import Task

BLIND = {"blind": True}
"""The options of a reset after which nobody reads the observations."""


class HostTask(Task):
    """A task with an env in place of kernels. Controllers act in it as in any other.

    The env's spaces are those of `describe`, and its episodes depend on their seeds alone. The caller
    applies `max_episode_steps`.
    """

    skips_observations: ClassVar[bool] = False
    """Whether the env saves time when reset with the options `BLIND`."""
    simulators: ClassVar[tuple[str, ...]] = ()
    """The distributions whose versions decide its scores."""

    @abstractmethod
    def make_env(self, render_mode: str | None = None) -> gymnasium.Env[Any, Any]: ...

    def uses_global_rng(self) -> bool:
        """Whether its episodes draw from a process-wide generator, and so cannot run on threads at once."""
        return False

    def allocate(self, lanes: int) -> NoReturn:
        raise InputError(f"{type(self).__name__} is stepped by Python, and has no native batch")


def host_seed(seed: int) -> int:
    """Many envs take no seed past 31 bits, so a run's are folded into two ranges below that."""
    if seed in TRAINING:
        return 2**30 + seed % 2**30
    return 2**29 + seed % 2**29 if seed in VALIDATION else seed


class EnvError(Exception):
    """A host env failed. `details` is the traceback of its own error, which survives pickling."""

    details = ""

    @classmethod
    def in_episode(cls, task: Task, seed: int, fault: Exception | str) -> EnvError:
        raised = isinstance(fault, Exception)
        what = f"{type(fault).__name__}: {fault}" if raised else fault
        error = cls(f"{task.gymnasium_id()} failed in the episode with seed {seed}: {what}")
        error.details = "".join(traceback.format_exception(fault)) if raised else ""
        return error

    @classmethod
    def of_deaths(cls, task: Task, seeds: Any, ending: str) -> EnvError:
        first = ", ".join(str(host_seed(seed)) for seed in seeds[:5].tolist())
        return cls(
            f"a process that played {task.gymnasium_id()} {ending} on the same episodes, "
            f"whose seeds start with {first}"
        )
