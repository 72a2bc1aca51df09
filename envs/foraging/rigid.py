"""Robot foraging on pymunk. The layout, the sensors and the picture are those of the compiled arena."""

from typing import TYPE_CHECKING, Any

from ...core import HostTask, setting, step_limit
from .task import STEP_LIMIT, RobotForaging

if TYPE_CHECKING:
    from gymnasium import Env

MAX_OBSTACLES = 100


class RobotForagingRigid(HostTask, RobotForaging):
    """RobotForaging in the physics engine pymunk, where the robot has mass and its wheels can slip.

    A seed gives the same food and heading as in RobotForaging, and the spaces are the same. So
    `evolarium eval FILE --task RobotForagingRigid` measures how much an agent loses to the change of
    simulator. The robot is a disc as wide as its wheel base. Each wheel pulls its patch of the robot towards
    the commanded speed, with a force of at most `traction`; past that it slips, forwards or sideways.
    `obstacles` adds solid discs, which the sensors do not see.

    ## Action

    The commanded speed of the left and of the right wheel, each from 0 to 1.

    ## Observation

    The closeness of the nearest food in each of eight sectors ahead, as in RobotForaging.

    ## Reward

    1 for each item eaten.

    ## End

    All the food is eaten. Episodes are truncated after 600 steps.

    ## Source

    The arena of section 5.4 of Dennis Wilson's thesis (2019). The physics is this project's addition.
    """

    simulators = ("pymunk",)

    max_episode_steps: int = step_limit(STEP_LIMIT)
    mass: float = setting(1.0, "The robot's mass.", ge=1e-3, le=1e3)
    traction: float = setting(
        0.15, "The most force that a wheel can give, with a step as the unit of time.", gt=0, le=1e3
    )
    substeps: int = setting(4, "Steps of the engine in one step.", ge=1, le=100)
    obstacles: int = setting(
        0,
        "Solid discs. One that finds no place clear of the others, the food and the start is left out.",
        ge=0,
        le=MAX_OBSTACLES,
    )
    obstacle_radius: float = setting(2.0, "Their radius.", ge=0.1, le=100)

    def make_env(self, render_mode: str | None = None) -> Env[Any, Any]:
        from .rigid_env import RigidForagingEnv  # pymunk is slow to import

        return RigidForagingEnv(self, render_mode)
