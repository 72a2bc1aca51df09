"""The table of tasks, and their registration with Gymnasium."""

from typing import Any

import gymnasium

from ..core import Task
from ..core.task import PROBLEMS, TASKS
from .atari.games import GAMES

BUILT_IN = (
    # Name, package, version, step limit. Gymnasium needs the last two before the task is imported.
    ("FlappyBird", "flappy_bird", 0, 2000),
    ("ShipEscape", "ship_escape", 0, 20_000),
    ("CartPole", "cart_pole", 0, 500),
    ("SinglePole", "poles", 0, 1000),
    ("SinglePoleNoVelocity", "poles", 0, 1000),
    ("DoublePole", "poles", 0, 1000),
    ("DoublePoleNoVelocity", "poles", 0, 1000),
    ("FrequencyDoubling", "signals", 0, 3075),
    ("LowPass", "signals", 0, 2575),
    ("GridCoverage", "grid_coverage", 0, 200),
    ("AnimatQuadropus", "animat", 0, 2000),
    ("AnimatStingray", "animat", 0, 2000),
    ("EyePatterning", "eye_patterning", 0, 600),
    ("RobotForaging", "foraging", 0, 600),
    ("RobotForagingRigid", "foraging.rigid", 0, 600),
    ("GrownForaging", "grown_foraging", 0, 600),
    *((f"Atari{game}", "atari.task", 0, 18_000) for game in ("", *GAMES)),
    *((f"Bullet{robot}", "bullet", 0, 1000) for robot in ("Ant", "HalfCheetah", "Humanoid")),
)


def register(task: type[Task]) -> str:
    """Make a task known by its class's name to `evolve`, and to Gymnasium if it has an env. Gives its id."""
    if task.has_env:
        _register(task.__name__, task, task.version, task.model_fields["max_episode_steps"].default)
    else:
        PROBLEMS.add(task.__name__, task)
    return task.gymnasium_id()


class _UserTaskName(str):
    """Pickles with its class, so that the processes of an async vector env can register the task."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_task_name, (TASKS[self],)


def _restore_task_name(task: type[Task]) -> str:
    if task.__name__ not in TASKS:
        register(task)
    return _UserTaskName(task.__name__)


def _register(name: str, task: type[Task] | str, version: int, step_limit: int) -> None:
    TASKS.add(name, task)
    gymnasium.register(
        f"evolarium/{name}-v{version}",
        entry_point=f"{__package__}.entry_points:single_env",
        vector_entry_point=f"{__package__}.entry_points:vector_env",
        kwargs={"task": name if isinstance(task, str) else _UserTaskName(name)},
        max_episode_steps=step_limit,
        # Our envs check every action and the order of calls themselves, faster than these wrappers.
        order_enforce=False,
        disable_env_checker=True,
    )


for _name, _package, _version, _step_limit in BUILT_IN:
    _register(_name, f"{__package__}.{_package}:{_name}", _version, _step_limit)
