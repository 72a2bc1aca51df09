from collections.abc import Set
from typing import Self

import numpy as np
from pydantic import model_validator

from ...core import Array, Block, Controller, Description, FixedController, Space, Task, setting, step_limit
from . import rules, script

KEYS = ("up", "down", "left", "right")


class GridCoverage(Task):
    """Visit as much as possible of a grid with obstacles, seeing only a few cells in each direction.

    The grid is 10 by 10 and wraps on both axes. Each seed places 20 obstacles so that every free cell can be
    reached. The robot starts at (0, 0), which counts as visited.

    ## Action

    0 moves north, 1 south, 2 west and 3 east. A move into an obstacle leaves the robot where it is.

    ## Observation

    For each direction in that order, the unvisited free cells among the next three, over 3; then the
    obstacles likewise; then the share of the grid that has been visited. Obstacles do not block sight, and
    the counts do not say which of the three cells is which.

    ## Reward

    0.01 for each new cell. The share visited is the return plus 0.01, and is 0.80 at most.

    ## End

    Episodes are truncated after 200 steps.

    ## Source

    Section 3.1 of Dennis Wilson's thesis (2019), with the wrapping and the ninth input of the authors'
    program, jdisset/grnbenchmarks. That program sees only two cells ahead (`sight=2`), and trains and scores
    on the same three maps, which have 17 or 18 obstacles.
    """

    reset = rules.reset
    step = rules.step
    frames_per_second = 10
    key_help = "hold an arrow key: move that way; with none held the robot goes north"

    max_episode_steps: int = step_limit(200)
    size: int = setting(10, "Cells along each side.", ge=4, le=rules.MAX_SIZE)
    obstacles: int = setting(20, "Obstacles, on a quarter of the cells at most.", ge=0)
    sight: int = setting(3, "Cells seen in each direction.", ge=1, le=rules.MAX_SIGHT)

    @model_validator(mode="after")
    def _check_room(self) -> Self:
        if self.obstacles > (most := self.size**2 // 4):
            raise ValueError(
                f"a grid of size {self.size} takes {most} obstacles at most, not {self.obstacles}"
            )
        return self

    def describe(self) -> Description:
        names = [f"{kind}_{way}" for kind in ("unvisited", "obstacles") for way in rules.DIRECTIONS]
        return Description(
            observation=Space.box(**dict.fromkeys([*names, "visited"], (0, 1))),
            action=Space.choices(move=rules.WAYS),
        )

    def constants(self) -> rules.World:
        return rules.World(self.obstacles, rules.plan_views(self.size, self.sight))

    def allocate(self, lanes: int) -> Array:
        return np.zeros(lanes, rules.ROBOT)

    def draw(self, state: Array, block: Block, lane: int) -> Array:
        from .drawing import draw

        return draw(self, state[lane], block, lane)

    def action_from_keys(self, held: Set[str], pressed: Set[str]) -> int:
        return next((way for keys in (pressed, held) for way, key in enumerate(KEYS) if key in keys), 0)

    def script(self) -> Controller:
        return FixedController(script.reset, script.act, self.constants(), script.MEMORY)
