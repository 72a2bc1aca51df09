import math
from collections.abc import Set

import numpy as np

from ...core import Array, Block, Description, Space, Task, setting, step_limit
from ...core.streams import STREAM
from . import rules


class CartPole(Task):
    """Balance a pole on a cart by pushing the cart left or right.

    This is Gymnasium's `CartPole-v1`, the yardstick that other libraries share: from the same state and
    action the two agree to 1e-12. Each state variable starts uniformly within 0.05 of zero, as there,
    though a seed gives another draw.

    ## Action

    0 pushes left and 1 pushes right. With `continuous=True` the action is the force as a share of
    `force`, from -1 to 1, for methods that need a Box.

    ## Observation

    The cart's position and velocity, and the pole's angle and angular velocity.

    ## Reward

    1 for every step, the last one included. A mean return of 475 counts as solved.

    ## End

    The cart leaves the track or the pole passes its limit. Episodes are truncated after 500 steps.

    ## Source

    Barto, Sutton and Anderson (1983), with the constants and the Euler step of Gymnasium.
    """

    reset = rules.reset
    step = rules.step
    frames_per_second = 50
    key_help = "hold right: push right; otherwise the cart is pushed left"

    max_episode_steps: int = step_limit(500)
    dt: float = setting(0.02, "Seconds in a step.", gt=0, le=1)
    gravity: float = setting(9.8, "Acceleration of gravity.", ge=0, le=1e3)
    cart_mass: float = setting(1.0, "Mass of the cart.", ge=1e-3, le=1e3)
    pole_mass: float = setting(0.1, "Mass of the pole.", ge=0, le=1e3)
    half_length: float = setting(0.5, "Half the length of the pole.", ge=1e-2, le=1e2)
    force: float = setting(10.0, "Strength of a push.", ge=0, le=1e4)
    position_limit: float = setting(2.4, "Half the length of the track.", ge=0.1, le=1e3)
    angle_limit: float = setting(12 * 2 * math.pi / 360, "The pole's limit, in radians.", ge=0.05, le=1e3)
    continuous: bool = setting(False, "Take the force as a real number.")

    def describe(self) -> Description:
        unbounded = (-math.inf, math.inf)
        return Description(
            observation=Space.box(
                position=(-2 * self.position_limit, 2 * self.position_limit),
                velocity=unbounded,
                angle=(-2 * self.angle_limit, 2 * self.angle_limit),
                angular_velocity=unbounded,
            ),
            action=Space.box(push=(-1, 1)) if self.continuous else Space.choices(push=2),
        )

    def allocate(self, lanes: int) -> rules.Carts:
        return rules.Carts(*(np.zeros(lanes) for _ in range(4)), stream=np.zeros(lanes, STREAM))

    def draw(self, state: rules.Carts, block: Block, lane: int) -> Array:
        from .drawing import draw

        return draw(self, state, block, lane)

    def action_from_keys(self, held: Set[str], pressed: Set[str]) -> int | list[float]:
        right = int("right" in held)
        return [float(right - ("left" in held))] if self.continuous else right
