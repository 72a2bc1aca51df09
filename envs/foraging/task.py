from collections.abc import Set
from typing import Self

from pydantic import model_validator

from ...core import Array, Block, Controller, Description, FixedController, Space, Task, setting, step_limit
from . import arena, rules, script

MAX_FOOD, STEP_LIMIT = 1000, 600


class Foraging(Task):
    """The arena's constants, which all the foraging tasks have."""

    max_episode_steps: int = step_limit(STEP_LIMIT)
    arena_size: float = setting(50.0, "Side of the arena, which wraps around.", ge=10, le=1000)
    food: int = setting(40, "Items of food. None is replaced.", ge=1, le=MAX_FOOD)
    eating_radius: float = setting(2.0, "Food this near is eaten.", gt=0, le=100)
    sensor_range: float = setting(7.5, "Food this far away is not sensed.", gt=0, le=500)
    wheel_base: float = setting(2.0, "Distance between the wheels.", ge=0.1, le=100)
    top_speed: float = setting(1.0, "Distance that a wheel at full speed covers in a step.", gt=0, le=5)

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        if not self.eating_radius < self.sensor_range <= self.arena_size / 2:
            raise ValueError("sensor_range must exceed eating_radius, and be at most half of arena_size")
        return self


class RobotForaging(Foraging):
    """Drive a two-wheeled robot round an arena, and eat the 40 items of food that are scattered over it.

    The arena wraps around at its edges. The robot starts at the centre with a random heading. It has no
    mass, and in each step it follows the arc that its wheel speeds give. Random wheel speeds eat about 16
    items and a blind straight run about 27, so only a higher score shows that the sensors are used.

    ## Action

    The speed of the left and of the right wheel, each from 0 to 1.

    ## Observation

    Eight sensors cover the half-plane ahead in equal sectors, from left to right. Each gives the closeness
    of the nearest food in its sector: 0 from `sensor_range` outwards, rising to 1 at `eating_radius`.
    The food's positions and distances are float32.

    ## Reward

    1 for each item eaten.

    ## End

    All the food is eaten. Episodes are truncated after 600 steps.

    ## Source

    Section 5.4 of Dennis Wilson's thesis (2019), with the sizes of the author's earlier program,
    d9w/Neurodevo.jl. There a grown brain drives the wheels, as in GrownForaging.
    """

    reset = rules.reset
    step = rules.step
    key_help = "up: drive; left, right: turn"

    def allocate(self, lanes: int) -> arena.Arena:
        return arena.allocate(self, lanes)

    def draw(self, state: arena.Arena, block: Block, lane: int) -> Array:
        from .drawing import draw

        return draw(self, state, lane, int(block.steps[lane]), block.actions[:, lane].tolist())

    def describe(self) -> Description:
        sensors = (f"sector_{sector}" for sector in range(arena.SENSORS))
        return Description(
            observation=Space.box(**dict.fromkeys(sensors, (0.0, 1.0))),
            action=Space.box(left_wheel=(0.0, 1.0), right_wheel=(0.0, 1.0)),
        )

    def action_from_keys(self, held: Set[str], pressed: Set[str]) -> list[float]:
        left, right, forward = "left" in held, "right" in held, "up" in held
        return [float(right or (forward and not left)), float(left or (forward and not right))]

    def script(self) -> Controller:
        return FixedController(script.reset, script.act, self.constants(), script.NO_MEMORY)
