from typing import Literal

import numpy as np

from ...core import Array, Block, Controller, Description, FixedController, setting
from ..axons import Development, lazy_field, tissue
from . import rules, script

MAX_EYE_NEURONS = 64
Stimulus = Literal["normal", "left_disrupted", "right_disrupted", "both_disrupted", "silent"]


class EyePatterning(Development):
    """Guide the axons of two eyes to the opposite halves of a brain, with one program in every cell.

    In a unit cube, two eyes of 20 neurons lie low on the left and the right, and 60 brain neurons on a
    lattice above them. A glial cell sits on every neuron, and 30 more lie free. The glia emit four
    morphogens, which fall off with distance and decay. Each eye neuron has a growth cone, which steers by
    the morphogens and makes a synapse on the first free brain neuron that it nears. The eyes fire in
    alternating bursts. A step is 5 ms. [Axon guidance](../axons.md) describes the model.

    ## Action

    One row for each of the 130 glia and then the 40 cones. A glial cell emits each morphogen at the rate
    `emit`. A cone does whichever of `face_up`, `face_down`, `move` and `rest` is largest. It faces up or
    down the gradient of the morphogen with the largest `select`, and moves at the speed go / (go + hold).

    ## Observation

    One row for each cell. A glial cell sees its position, the morphogens' levels, and its neuron's
    potential and kind. A cone sees each morphogen's level, how well it is aligned with each gradient, and
    whether its neuron has spiked. The other kind's entries are 0. `life` is 1 in a cell's first step,
    0.5 after it, and 0 once a cone is bound. The morphogens are float32.

    ## Reward

    1 for a synapse that crosses the midline and 0.1 for one that does not, so 40 at most. Connecting every
    axon to a random side is worth 22, so `info` has the counts `crossed` and `wrong`.

    ## End

    Every cone is bound, so that the score can change no more. Episodes are truncated after 600 steps.

    ## Source

    Section 5.3 of Dennis Wilson's thesis (2019), for which we found no published program.
    """

    reset = rules.reset
    step = rules.step

    stimulus: Stimulus = setting("normal", "A disrupted eye fires at random, at the same mean rate.")
    burst_chance: float = setting(0.2, "Chance of a stimulus in each millisecond of a burst.", ge=0, le=1)
    eye_neurons: int = setting(20, "Neurons in each eye.", ge=1, le=MAX_EYE_NEURONS)
    eye_spread: float = setting(0.03, "Standard deviation of their positions.", ge=0, le=0.05)
    brain_neurons: int = setting(60, "Neurons in the brain.", ge=1, le=rules.LATTICE**3)
    free_glia: int = setting(30, "Glial cells with no neuron.", ge=0, le=rules.LATTICE**3)
    wrong_reward: float = setting(0.1, "Worth of a synapse that does not cross.", ge=-10, le=1)
    height_reward: float = setting(0.0, "Worth of raising all the cones to the brain's floor.", ge=0, le=100)
    stops_when_wired: bool = setting(True, "End the episode once no cone can act.")

    @property
    def glia(self) -> int:
        return 2 * self.eye_neurons + self.brain_neurons + self.free_glia

    def describe(self) -> Description:
        return self.describe_cells(self.glia, 2 * self.eye_neurons)

    def constants(self) -> rules.Setup:
        left, right = (self.stimulus in (f"{eye}_disrupted", "both_disrupted") for eye in ("left", "right"))
        chance = 0.0 if self.stimulus == "silent" else self.burst_chance
        return rules.Setup(super().constants(), (left, right), chance)

    def allocate(self, lanes: int) -> rules.VisualSystem:
        return rules.VisualSystem(
            tissue.allocate(self, lanes, self.glia, 2 * self.eye_neurons, rules.LATTICE),
            lazy_field.allocate(self, lanes, self.glia),
            np.zeros(lanes, rules.SCORE),
        )

    def tallies(self, state: rules.VisualSystem, lane: int) -> dict[str, float]:
        return {name: int(state.scores[name][lane]) for name in ("crossed", "wrong")}

    def morphogens(self, state: rules.VisualSystem, lane: int) -> Array:
        """A lane's concentrations on the whole grid, by (z, y, x, morphogen)."""
        field = lazy_field.LazyField(*(array[lane].copy() for array in state.field))
        levels, points = state.tissue.levels[lane].copy(), np.arange(self.grid_points**3, dtype=np.uint32)
        lazy_field.catch_up(self.constants().world, field, levels, points)
        return tissue.as_grid(self, levels)

    def draw(self, state: rules.VisualSystem, block: Block, lane: int) -> Array:
        from .drawing import draw

        return draw(self, state, lane, int(block.steps[lane]))

    def script(self) -> Controller:
        return FixedController(script.reset, script.act, self.constants().world, script.MEMORY)
