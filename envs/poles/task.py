import math
from collections.abc import Set
from typing import ClassVar, Literal

import numpy as np

from ...core import Array, Block, Controller, Description, FixedController, Space, Task, setting
from . import rules, script
from .physics import Pole, Rig

DEGREE = math.pi / 180


class Poles(Task):
    """What the four pole tasks share."""

    reset = rules.reset
    step = rules.step
    frames_per_second = 50
    key_help = "hold left or right: push the cart"
    poles: ClassVar[int] = 1
    shows_velocity: ClassVar[bool] = True

    start: Literal["seeded", "fixed", "grid"] = setting(
        "seeded",
        "`seeded`: drawn from the seed. `fixed`: at rest, with the long pole at `start_angle`. "
        "`grid`: start number seed mod 625 of Gruau's test.",
    )
    start_spread: float = setting(0.5, "A seeded start's range, as a share of Gruau's.", ge=0, le=1)
    start_angle: float = setting(4.0, "The long pole's angle at a fixed start, in degrees.", ge=-90, le=90)
    damping: bool = setting(False, "Make the return Gruau's damping fitness.")
    angle_limit: float = setting(12.0, "A pole's limit, in degrees.", ge=4, le=90)
    position_limit: float = setting(2.4, "Half the length of the track.", ge=2.2, le=1e3)
    force: float = setting(10.0, "The strongest push, in newtons.", ge=0.1, le=100)
    gravity: float = setting(9.8, "Acceleration of gravity.", ge=0, le=100)
    cart_mass: float = setting(1.0, "Mass of the cart.", ge=0.1, le=100)
    pole_mass: float = setting(0.1, "Mass of the long pole.", ge=1e-3, le=10)
    half_length: float = setting(0.5, "Half the length of the long pole.", ge=0.01, le=10)
    track_friction: float = setting(5e-4, "Friction of the cart on the track.", ge=0, le=1)
    hinge_friction: float = setting(2e-6, "Friction of a pole's hinge.", ge=0, le=1e-5)

    def is_held_out(self, returns: tuple[float, ...] = ()) -> bool:
        return self.start == "seeded" and self.start_spread > 0

    def describe(self) -> Description:
        parts = [("position", "velocity"), ("angle", "spin"), ("short_angle", "short_spin")]
        ranges = {}
        for offset, speed in parts[: self.poles + 1]:
            ranges[offset] = -1, 1
            if self.shows_velocity:
                ranges[speed] = -math.inf, math.inf
        return Description(
            observation=Space.box(**ranges),
            action=Space.box(push=(-1, 1)),
            hides_velocity=not self.shows_velocity,
        )

    def constants(self) -> rules.World:
        long, frictions = Pole(self.pole_mass, self.half_length), (self.track_friction, self.hinge_friction)
        return rules.World(
            rig=Rig(self.poles, long, self._short_pole() or long, self.cart_mass, self.gravity, *frictions),
            force=self.force,
            position_limit=self.position_limit,
            angle_limit=self.angle_limit * DEGREE,
            shows_velocity=self.shows_velocity,
            damping=self.damping,
            start=rules.STARTS[self.start],
            start_angle=self.start_angle * DEGREE,
            start_spread=self.start_spread,
        )

    def _short_pole(self) -> Pole | None:
        return None

    def allocate(self, lanes: int) -> rules.Carts:
        return rules.allocate(lanes)

    def draw(self, state: rules.Carts, block: Block, lane: int) -> Array:
        from ..cart_pole.drawing import Rod, draw_cart

        world, motion = self.constants(), state.motion
        rods = [
            Rod(world.rig.long.half_length, float(motion.angle[lane]), world.angle_limit),
            Rod(world.rig.short.half_length, float(motion.short_angle[lane]), world.angle_limit),
        ]
        score = f"{block.returns[lane]:.{3 if self.damping else 0}f}"
        travel = float(motion.position[lane]) / self.position_limit
        return draw_cart(travel, rods[: self.poles], float(block.actions[0, lane]), score)

    def action_from_keys(self, held: Set[str], pressed: Set[str]) -> list[float]:
        return [0.5 * (("right" in held) - ("left" in held))]

    def script(self) -> Controller:
        rule = script.Rule(self.constants(), np.array(script.GAINS[self.poles]))
        return FixedController(script.reset, script.act, rule, script.MEMORY)


class SinglePole(Poles):
    """Balance a pole on a cart with a continuous force: the first of neuroevolution's classic benchmarks.

    Unlike CartPole it has friction, and each step of 0.02 s is two Runge-Kutta steps. Gruau's ranges are
    2.16 m and 1.35 m/s for the cart, and 3.6 degrees and 8.6 degrees a second for the pole, to either side
    of zero. By default an episode starts uniformly within half of each.

    ## Action

    The force, as a share of 10 N, from -1 to 1. It is never weaker than 1/256, and 0 pushes right.

    ## Observation

    The cart's position and velocity, and the pole's angle and spin. Position and angle are shares of their
    limits, and velocities are halved.

    ## Reward

    1 for each step survived. With `damping=True` the return is Gruau's fitness: 0.1 t / 1000 for t steps
    survived, and from the 100th step also 0.9 times 0.75 over the sum, through the last 100 steps, of the
    magnitudes of the cart's position and velocity and the pole's angle and spin.

    ## End

    The cart leaves the track or the pole passes 12 degrees. Episodes are truncated after 1,000 steps.

    ## Source

    Gomez, Schmidhuber and Miikkulainen (2008), whose protocol is `start="fixed"` and
    `max_episode_steps=100_000`. `start="grid"` with the seeds 0 to 624 is the generalisation test of
    Stanley and Miikkulainen (2002), which is passed by lasting 1,000 steps from 200 starts.
    """


class SinglePoleNoVelocity(Poles):
    """Balance a pole on a cart without seeing how fast either moves.

    This is SinglePole, with the same action, reward, end and source, for agents that have a memory.

    ## Observation

    The cart's position and the pole's angle, as shares of their limits.
    """

    shows_velocity = False


class DoublePole(Poles):
    """Balance two poles at once on one cart, one a tenth as long as the other.

    This is SinglePole, with the same action, reward, starts and options, and a second pole that starts
    upright and at rest. The short pole falls faster, which is all that lets one force steer both.
    The picture draws it longer than it is.

    ## Observation

    The cart's position and velocity, then the angle and spin of the long pole and of the short one.
    Position and angles are shares of their limits, and velocities are halved.

    ## End

    The cart leaves the track or either pole passes 36 degrees. Episodes are truncated after 1,000 steps.

    ## Source

    Wieland (1991), with the equations and constants of Gomez, Schmidhuber and Miikkulainen (2008).
    """

    poles = 2

    angle_limit: float = Poles.with_default("angle_limit", 36.0)
    short_mass: float = setting(0.01, "Mass of the short pole.", ge=1e-3, le=10)
    short_half_length: float = setting(0.05, "Half the length of the short pole.", ge=0.01, le=10)

    def _short_pole(self) -> Pole:
        return Pole(self.short_mass, self.short_half_length)


class DoublePoleNoVelocity(DoublePole):
    """Balance two poles on one cart without seeing any velocity: the hardest of the classic benchmarks.

    This is DoublePole, with the same action, reward, end and source, for agents that have a memory.
    An agent can keep both poles up by shaking the cart, with no estimate of the velocities;
    `damping=True` is the fitness that Gruau designed to penalise that.

    ## Observation

    The cart's position and the angles of the long and the short pole, as shares of their limits.
    """

    shows_velocity = False
