"""The contract of a task, and the table of tasks."""

import copyreg
import re
from abc import abstractmethod
from collections import namedtuple
from collections.abc import Mapping, Set
from functools import cache
from typing import Any, ClassVar

from pydantic import create_model

from .block import Block, Machine, assemble
from .compiler.jit import Array, Kernel
from .controller import Controller
from .description import Description
from .errors import InputError
from .identity import Fingerprint, fingerprint_code
from .settings import Settings, setting
from .table import Table

MAX_EPISODE_STEPS = 10**9


def step_limit(default: int) -> int:
    """Declare a task's `max_episode_steps`."""
    return setting(default, "Episodes are truncated after this many steps.", ge=1, le=MAX_EPISODE_STEPS)


class Task(Settings):
    """A task's constants, as fields, and its rules, as two kernels (see `core.block`).

    `reset` builds a lane's whole state from its seed and writes its observation. `step` reads the
    action and writes the observation, the reward and `terminated`. The class docstring is the task's
    page in the docs.
    """

    version: ClassVar[int] = 0
    """Rises whenever scores can change."""
    earlier_versions: ClassVar[Mapping[int, Mapping[str, Any]]] = {}
    """For each earlier version whose id stays valid, the constants that give its scores."""
    reset: ClassVar[Kernel]
    step: ClassVar[Kernel]
    seeded: ClassVar[bool] = True
    """False for a task whose episode is the same for every seed."""
    has_env: ClassVar[bool] = True
    """False for a problem, which Gymnasium does not get to know."""
    least_batch: ClassVar[int] = 1
    """So many slow episodes run faster side by side than one after another."""
    frames_per_second: ClassVar[int] = 30
    key_help: ClassVar[str | None] = None
    """One line on how to play by keyboard, if `action_from_keys` is defined."""

    max_episode_steps: int = step_limit(1000)

    @abstractmethod
    def describe(self) -> Description: ...

    @abstractmethod
    def allocate(self, lanes: int) -> Any:
        """State for this many lanes: a structured array, or a NamedTuple of arrays."""

    @classmethod
    def gymnasium_id(cls) -> str:
        return f"evolarium/{cls.__name__}-v{cls.version}"

    @property
    def description(self) -> Description:
        """`describe()`, with the id and the constants that rebuild this task."""
        return self.describe().replace(task=self.gymnasium_id(), constants=self.model_dump(mode="json"))

    def constants(self) -> Any:
        """The numeric fields as a NamedTuple, which kernels read under the same names."""
        numbers = {name: value for name, value in self if isinstance(value, int | float)}
        return _constants_class(tuple(numbers))(**numbers)

    def machine(self, state: Any) -> Machine:
        return assemble(self.reset, self.step, self.constants(), state)

    def draw(self, state: Any, block: Block, lane: int) -> Array:
        """One lane as a new uint8 image of shape (height, width, 3)."""
        raise InputError(f"{type(self).__name__} cannot be drawn")

    def action_from_keys(self, held: Set[str], pressed: Set[str]) -> Any:
        """The action for the keys that are down, and those that went down since the last step."""
        raise InputError(f"{type(self).__name__} cannot be played by keyboard")

    def script(self) -> Controller:
        """A simple rule that plays the task."""
        raise InputError(f"{type(self).__name__} has no scripted rule")

    def tallies(self, state: Any, lane: int) -> dict[str, float]:
        """Figures that belong beside a lane's score. Envs give them as `info`."""
        return {}

    def is_held_out(self, returns: tuple[float, ...] = ()) -> bool:
        """Whether test episodes differ from training episodes. `returns` are a champion's, if known."""
        return self.seeded

    def is_reproducible(self) -> bool:
        """Whether a seed and the actions fix an episode."""
        return True

    def imposes_step_limit(self) -> bool:
        """Whether `max_episode_steps` can truncate an episode that the task itself would continue."""
        return False

    def list_notices(self) -> list[str]:
        """What a user should know before a run starts, such as the size of the data that was read."""
        return []

    def compute_fingerprint(self) -> Fingerprint:
        """Hashes of what decides the task's scores, besides its id and its constants."""
        return fingerprint_code("the task", type(self))

    @classmethod
    def offers(cls, method: str) -> bool:
        """Whether the task defines `draw`, `action_from_keys`, `script` or `tallies`."""
        return getattr(cls, method) is not getattr(Task, method)


@cache
def _constants_class(fields: tuple[str, ...]) -> Any:
    cls: Any = namedtuple("Constants", fields)
    copyreg.pickle(cls, lambda constants: (_make_constants, (fields, tuple(constants))))
    return cls


def _make_constants(fields: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return _constants_class(fields)(*values)


TASKS: Table[Task] = Table("task")
"""Tasks by short name. Importing `evolarium.envs` fills it."""
PROBLEMS: Table[Task] = Table("problem")
"""Tasks that have no Gymnasium env. Importing `evolarium.evolution` fills it."""


def registered_task(name_or_id: str) -> type[Task]:
    """The task `FlappyBird` or `evolarium/FlappyBird-v0`. An unknown version is refused."""
    match = re.fullmatch(r"evolarium/(\w+)(-v\d+)?", name_or_id)
    name = match[1] if match else name_or_id
    task = PROBLEMS[name] if name in PROBLEMS else TASKS[name]
    if match and match[2] and name_or_id != task.gymnasium_id():
        if (version := int(match[2][2:])) in task.earlier_versions:
            return _make_earlier_version(task, version)
        raise InputError(f"{name_or_id} is not the installed version of that task, {task.gymnasium_id()}")
    return task


@cache
def _make_earlier_version(task: type[Task], version: int) -> type[Task]:
    fields: dict[str, Any] = {
        name: (task.model_fields[name].annotation, task.with_default(name, value))
        for name, value in task.earlier_versions[version].items()
    }
    earlier: Any = create_model(task.__name__, __base__=task, __module__=task.__module__, **fields)
    earlier.version = version
    earlier.__reduce__ = lambda self: (_restore_earlier_version, (task, version, dict(self)))
    return earlier


def _restore_earlier_version(task: type[Task], version: int, constants: dict[str, Any]) -> Task:
    return _make_earlier_version(task, version)(**constants)


def make_task(name_or_id: str, /, **constants: Any) -> Task:
    return registered_task(name_or_id)(**constants)
