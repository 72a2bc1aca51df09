"""Finding a task by what a user or a file calls it."""

import re
import sys
from difflib import get_close_matches
from functools import partial, reduce
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

import gymnasium
from gymnasium.envs.registration import EnvSpec

from ..core import InputError, Task
from ..core.extras import require_extra
from ..core.table import IF_YOUR_OWN
from ..core.task import PROBLEMS, TASKS, registered_task
from .hosts import EnvFactory
from .hosts.task import GymTask, gym_task
from .registry import register

type TaskLike = str | Task | EnvFactory
"""A short name, a Gymnasium id, `module:Env-v0`, `module:Task`, `module:factory`, a task, or a factory."""

_BY_ID: dict[str, type[GymTask]] = {}


def make_task(task: TaskLike, /, **constants: Any) -> Task:
    """Build a task. Constants that are not given are the task's own, or its defaults."""
    if isinstance(task, Task):
        return task.replace(**constants) if constants else task
    return task_class(task)(**constants)


def task_class(task: TaskLike) -> type[Task]:
    """This imports the module that `module:...` names, so the name must come from the user."""
    if isinstance(task, Task):
        return type(task)
    if isinstance(task, type) and issubclass(task, Task):
        return task
    if callable(task):
        return gym_task(_name_of(task), task)
    if not isinstance(task, str):
        raise InputError(f"a task is a name, an id or a function that makes an env, not {task!r:.60}")
    module, colon, name = task.rpartition(":")
    if not colon:
        return stored_task_class(task)
    imported = import_named(module)
    if name.startswith("evolarium/"):
        return registered_task(name)
    if name in gymnasium.registry:
        return _from_spec(task, gymnasium.registry[name])
    factory = reduce(lambda holder, part: getattr(holder, part, None), name.split("."), imported)
    if isinstance(factory, type) and issubclass(factory, Task):
        table = TASKS if factory.has_env else PROBLEMS
        if factory.__name__ not in table or table[factory.__name__] is not factory:
            register(factory)
        return factory
    if not callable(factory):
        raise InputError(f"the module {module} registers no env {name!r}, and has no function of that name")
    return gym_task(task, cast(EnvFactory, factory))


def stored_task_class(name: str) -> type[Task]:
    """For a name from a file. One that needs a module gives a class that cannot be played."""
    if ":" in name:
        return gym_task(name, None)
    if name in TASKS or name in PROBLEMS or name.startswith("evolarium/"):
        return registered_task(name)
    if name.startswith("ALE/"):
        require_extra("atari", "ale_py", name)
        import_module("ale_py")
    if name not in gymnasium.registry and find_spec("ale_py"):
        import_module("ale_py")  # It registers ids such as PongNoFrameskip-v4.
    if name not in gymnasium.registry:
        raise _unknown(name)
    return _from_spec(name, gymnasium.registry[name])


def _from_spec(env_id: str, spec: EnvSpec) -> type[GymTask]:
    if env_id not in _BY_ID or _BY_ID[env_id].source[0] is not spec:
        _BY_ID[env_id] = gym_task(env_id, spec)
    return _BY_ID[env_id]


def _name_of(factory: EnvFactory) -> str:
    while isinstance(factory, partial):
        factory = factory.func
    named = factory if hasattr(factory, "__qualname__") else type(factory)
    return f"{named.__module__}:{named.__qualname__}"


def import_named(module: str) -> Any:
    """A module in the working directory is found too, though a command does not look there by itself."""
    if not re.fullmatch(r"\w+(\.\w+)*", module):
        raise InputError(f"{module!r:.60} is not the name of a module")
    package, here = module.partition(".")[0], str(Path.cwd())
    if package not in sys.modules and find_spec(package) is None and PathFinder.find_spec(package, [here]):
        sys.path.append(here)
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"cannot import {module}: {error}") from error


def _unknown(name: str) -> InputError:
    known = [*TASKS, *PROBLEMS, *(each for each in gymnasium.registry if not each.startswith("evolarium/"))]
    by_lowercase = {each.lower(): each for each in known}
    (nearest,) = get_close_matches(name.lower(), by_lowercase, n=1, cutoff=0.0)
    return InputError(
        f"unknown task {name!r:.80}; did you mean {by_lowercase[nearest]!r}? "
        f"(`evolarium list` shows ours; for an env that a module registers, write module:Env-v0){IF_YOUR_OWN}"
    )
