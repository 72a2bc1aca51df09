from collections.abc import Set

from ...core import Array, Block, Controller, Description, FixedController, Space, Task, setting, step_limit
from . import rules, script


class FlappyBird(Task):
    """Fly a bird through gates that come ever faster.

    The world is 1 high and 5 wide, and the bird is a point at x = 0.1. Gravity pulls it down; a flap adds
    to its speed in place of gravity for one step. Each gate has one opening, at a random height.

    ## Action

    0 glides and 1 flaps.

    ## Observation

    The bird's height, the height of the middle of the oldest gate's opening, and that gate's left edge
    as a share of the world's width. A gate stays in view until it is two gate widths off the screen.
    With no gate the last two are 0 and 1. The bird's speed is hidden.

    ## Reward

    The distance flown in the step, the fatal step included. Flying all 2,000 steps returns 200.08.

    ## End

    The bird dies on the floor, the ceiling or a gate. From about step 2,000 a step is longer than a gate
    is wide, so episodes are truncated there.

    ## Source

    Section 3.1 of Dennis Wilson's thesis (2019), with the constants of the authors' program,
    jdisset/grnbenchmarks. The thesis reports a human mean of 20.3. The first step of that program never
    flaps, so `reset` takes it, and a return here is 0.02 below the distance that the program reports.
    """

    reset = rules.reset
    step = rules.step
    frames_per_second = 25
    key_help = "space or up: flap"

    max_episode_steps: int = step_limit(2000)
    dt: float = setting(0.04, "Seconds in a step.", gt=0, le=1)
    gravity: float = setting(2.0, "Downward acceleration while gliding.", ge=0, le=1e3)
    flap_acceleration: float = setting(30.0, "Upward acceleration in the step of a flap.", ge=0, le=1e4)
    floor: float = setting(0.06, "Height of the floor.", ge=0, lt=0.5)
    ceiling: float = setting(0.94, "Height of the ceiling.", gt=0.5, le=1)
    start_speed: float = setting(0.5, "Scroll speed at the start.", gt=0, le=5)
    speed_gain: float = setting(0.05, "Growth of the scroll speed per second.", ge=0, le=10)
    gate_width: float = setting(0.18, "Width of a gate.", gt=0, le=1)
    opening: float = setting(0.25, "Height of a gate's opening.", gt=0, le=1)
    gate_spacing: float = setting(4.0, "Mean distance between gates.", ge=0.5, le=1e3)
    gate_spacing_sd: float = setting(1.0, "Standard deviation of that distance.", ge=0, le=1e3)

    def describe(self) -> Description:
        gate_range = (-2 * self.gate_width / rules.WORLD_WIDTH, rules.SPAWN_X / rules.WORLD_WIDTH)
        return Description(
            observation=Space.box(height=(0, 1), opening_height=(0, 1), gate_distance=gate_range),
            action=Space.choices(flap=2),
            hides_velocity=True,
        )

    def allocate(self, lanes: int) -> rules.Birds:
        return rules.allocate(lanes)

    def draw(self, state: rules.Birds, block: Block, lane: int) -> Array:
        from .drawing import draw

        return draw(self, state, block, lane)

    def action_from_keys(self, held: Set[str], pressed: Set[str]) -> int:
        return int(bool(pressed & {"space", "up"}))

    def script(self) -> Controller:
        return FixedController(script.reset, script.act, self.constants(), script.MEMORY)
