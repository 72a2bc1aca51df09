from functools import lru_cache
from typing import Any, Literal

import numpy as np

from ...core import Array, Block, Description, setting
from ..axons import Development, tissue
from ..axons.mirrored_field import Mirrors, plan_mirrors
from ..foraging import arena
from ..foraging.task import Foraging
from . import rules
from .topology import NEURONS, SIDE, measure, new_graph


class GrownForaging(Development, Foraging):
    """Grow the brain that drives a foraging robot, with one program in every cell, while the robot runs.

    The brain is 8 x 8 x 8 neurons, each with a glial cell, and starts with no synapse. Each neuron below
    the top layer has a growth cone, which can branch into ten, and which binds neurons of its own layer or
    a higher one. Each of the robot's eight sensors stimulates a column of the bottom layer, the more of it
    the nearer the food; the first row is always stimulated. A wheel's speed is the share of its half of the
    top layer that has spiked. The arena is that of RobotForaging. A step is 5 ms.
    [Axon guidance](../axons.md) describes the model.

    ## Action

    One row for each of the 512 glia and then the 4,480 places for cones. The entries are those of
    EyePatterning, and a cone can also `branch` or `prune` itself.

    ## Observation

    One row for each cell, as in EyePatterning. A cone also sees whether it is `bound`. `life` is 0 for an
    empty place, and for a new branch while it idles. The morphogens are float32.

    ## Reward

    1 for each item eaten. Under the fitness `symmetry` or `clustering` the robot stands still, and the
    reward is the change in that measure of the synapses. `info` has the `synapses`, the `cones` and the
    `distance` driven.

    ## End

    All the food is eaten. Episodes are truncated after 600 steps.

    ## Source

    Section 5.4 of Dennis Wilson's thesis (2019), for which we found no published program.
    """

    reset = rules.reset
    step = rules.step

    diffusion_ms: float = Development.with_default("diffusion_ms", 80.0)
    max_inputs: int = Development.with_default("max_inputs", 5)
    max_branches: int = Development.with_default("max_branches", 10)
    fitness: Literal["food", "symmetry", "clustering"] = setting(
        "food",
        "`symmetry` is the share of synapses that have a mirror image, and `clustering` the mean local "
        "clustering coefficient. Each is a tenth as large if no input reaches an output.",
    )
    blind: bool = setting(False, "Cut the sensors off, which shows whether a brain needs their drive.")
    mirrored: bool = setting(False, "Swap the sensors left for right, which shows whether it steers by them.")

    def describe(self) -> Description:
        return self.describe_cells(NEURONS, rules.AXONS)

    def constants(self) -> rules.Setup:
        world = super().constants()
        return rules.Setup(world, rules.FITNESSES.index(self.fitness), _mirrors(world))

    def allocate(self, lanes: int) -> rules.Robots:
        ground = arena.allocate(self, lanes)
        return rules.Robots(
            tissue.allocate(self, lanes, NEURONS, rules.AXONS, SIDE),
            ground,
            wheels=np.zeros((2, len(ground.x))),
            progress=np.zeros(lanes, rules.PROGRESS),
            emissions=np.zeros(tissue.MORPHOGENS * NEURONS, np.float32),
            graph=new_graph(),
        )

    def tallies(self, state: rules.Robots, lane: int) -> dict[str, float]:
        somata = state.tissue.somata[lane]
        return {
            "synapses": int(somata["inputs"].sum()),
            "cones": int(somata["cones"].sum()),
            "distance": float(state.progress["distance"][lane]),
        }

    def topology(self, state: rules.Robots, lane: int) -> dict[str, float]:
        """A lane's symmetry and clustering, whatever the fitness."""
        return dict(zip(rules.FITNESSES[1:], measure(state.tissue.somata[lane], new_graph()), strict=True))

    def morphogens(self, state: rules.Robots, lane: int) -> Array:
        """A lane's concentrations on the whole grid, by (z, y, x, morphogen)."""
        return tissue.as_grid(self, state.tissue.levels[lane].copy())

    def draw(self, state: rules.Robots, block: Block, lane: int) -> Array:
        from .drawing import draw

        return draw(self, state, lane, int(block.steps[lane]))


@lru_cache(maxsize=4)
def _mirrors(world: Any) -> Mirrors:
    return plan_mirrors(world, SIDE)
