import math
from collections.abc import Set

import numpy as np

from ...core import Array, Block, Controller, Description, FixedController, Space, Task, setting, step_limit
from . import course, rules, script, sensors


class ShipEscape(Task):
    """Steer a ship up a corridor full of rocks, through gates that close on a timer.

    The ship has momentum, a little drag, and some grip that bends its path towards its heading. Only the
    next gate exists: its two leaves close from the walls as its timer runs down. Passing it restarts the
    timer and makes it a wall behind the ship. Each gate is further off than the last.

    ## Action

    Two choices. The first turns: 0 right, 1 straight, 2 left. The second is 1 for thrust.

    ## Observation

    The heading's x and y, each mapped to [0, 1], then the distance along each laser beam, from right to
    left, as a share of `laser_range`. Beams see rocks, walls and the gate's leaves; their distances
    are computed in float32. The ship's velocity and the timer are hidden.

    ## Reward

    The change in y, so the return is the final y.

    ## End

    The ship hits a rock, a wall or a leaf, or the timer runs out. Episodes are truncated after 20,000 steps.

    ## Source

    Section 3.1 of Dennis Wilson's thesis (2019), with the constants of the authors' program,
    jdisset/grnbenchmarks. In that program a ship passes through rocks that overhang from the next band of
    the course, and a fast one can jump a leaf; `reference_rules=True` brings both back, for comparing
    scores. Under either rule no rock covers the start, and beams do not see a leaf behind the ship.
    """

    reset = rules.reset
    step = rules.step
    frames_per_second = 60
    key_help = "left, right: turn; up or space: thrust"

    max_episode_steps: int = step_limit(20_000)
    dt: float = setting(1 / 60, "Seconds in a step.", gt=0, le=1)
    width: float = setting(80.0, "Width of the corridor.", ge=10, le=1e4)
    turn_rate: float = setting(8.0, "Radians per second of turning.", ge=0, le=1e3)
    thrust: float = setting(2500 / 60, "Acceleration under thrust.", ge=0, le=1e4)
    drag: float = setting(0.1, "Share of the velocity lost per second.", ge=0, le=1)
    grip: float = setting(0.1, "Share of the velocity turned to the heading per step.", ge=0, le=1)
    ship_radius: float = setting(0.7, "The ship's radius, against rocks.", ge=0, le=2)
    gate_seconds: float = setting(6.0, "Time that a gate takes to close.", gt=0, le=1e6)
    gate_gap: float = setting(20.0, "Distance from the first gate to the second.", ge=2, le=1e6)
    gap_growth: float = setting(0.3, "Share of `gate_gap` added to each later gap.", ge=0, le=1e3)
    rocks_per_band: int = setting(
        4, "Rocks in every 10 units of corridor.", ge=0, le=course.MAX_ROCKS_PER_BAND
    )
    rock_radius: float = setting(2.0, "The largest rock's radius.", gt=0, le=4)
    smallest_rock: float = setting(0.3, "The smallest radius, as a share of the largest.", ge=0, le=1)
    beams: int = setting(11, "Number of laser beams.", ge=1, le=sensors.MAX_BEAMS)
    beam_spacing: float = setting(1.2 * math.pi / 11, "Radians between beams.", ge=0, le=2 * math.pi)
    laser_range: float = setting(104.0, "Reach of a beam. Rocks exist 10 bands each way.", gt=0, le=1e4)
    reference_rules: bool = setting(False, "Keep the two collision defects of the authors' program.")

    def describe(self) -> Description:
        names = ["heading_x", "heading_y", *(f"beam_{beam}" for beam in range(self.beams))]
        return Description(
            observation=Space.box(**dict.fromkeys(names, (0.0, 1.0))),
            action=Space.choices(turn=3, thrust=2),
            hides_velocity=True,
        )

    def allocate(self, lanes: int) -> Array:
        return np.zeros(lanes, rules.SHIP)

    def draw(self, state: Array, block: Block, lane: int) -> Array:
        from .drawing import draw

        return draw(self, state, block, lane)

    def action_from_keys(self, held: Set[str], pressed: Set[str]) -> list[int]:
        return [1 + ("left" in held) - ("right" in held), int(bool(held & {"up", "space"}))]

    def script(self) -> Controller:
        return FixedController(script.reset, script.act, self.constants(), script.MEMORY)
