from collections.abc import Set
from inspect import cleandoc
from typing import ClassVar, Literal

import numpy as np

from ...core import Array, Block, Controller, Description, FixedController, Space, Task, setting, step_limit
from ...core.simd import WIDTH
from . import rules, script
from .mesh import build_mesh
from .shapes import QUADROPUS, STINGRAY, Body, Shape, build_body

SIDES = {"left": (0, -1), "right": (0, 1), "up": (2, 1), "down": (2, -1)}
"""For each key, an axis and the side of the body along it."""


class Animat(Task):
    """The body is a lattice of cells joined by damped springs. Water pushes back on each part of its surface
    that advances, and not on those that retreat, so any twitching makes it drift; a gait goes much farther.
    There is no gravity, and parts of the body can pass through each other. The cells' state is float32.

    ## Action

    One bit for each cluster of cells. A 1 shrinks the cluster's springs to 90% for the next 20 ms.

    ## Observation

    The sine and cosine of the phase of a stimulus clock that turns every 90 ms; the velocity of the centre
    of mass, each part as v / (|v| + 4), in units per 100 ms; and the share of each cluster's contraction that
    is still to come. The seed sets the clock's first phase and nothing else.

    ## Reward

    The change in the distance of the centre of mass from its start, so the return is the final distance.
    With `record_reward` it is the thesis's: every 100 ms, ten times the share by which that change beats its
    record, which fades by 1% each time. The first second sets no record. Either way, `info` has the
    `distance`.

    ## End

    A life is truncated after 2,000 steps of 10 ms. For the thesis's steps of 1 ms, give `step_ms=1` and
    `max_episode_steps=20_000`.

    ## Source

    Section 6.1.4 of Dennis Wilson's thesis (2019). The bodies are generated to the dimensions of those in
    the author's program, d9w/lala. That program applies its drag to a shell of voxels and not to the body's
    own faces, so distances here cannot be compared with the thesis's.
    """

    shape: ClassVar[Shape]
    gait_ms: ClassVar[int]
    """The scripted gait's period."""
    gait_slowness: ClassVar[tuple[float, float, float]]
    """The milliseconds that its wave takes to cross one unit, along each axis."""

    reset = rules.reset
    step = rules.step
    least_batch = WIDTH
    frames_per_second = 100
    key_help = "space: contract the whole body; arrows: contract one side"

    max_episode_steps: int = step_limit(2000)
    step_ms: Literal[1, 2, 5, 10] = setting(10, "Milliseconds in a step.")
    record_reward: bool = setting(False, "Reward new records of speed, and not distance.")
    contraction: float = setting(0.9, "A contracted cluster's scale.", ge=0.8, le=1)
    contraction_ms: int = setting(20, "How long a contraction lasts.", ge=11, le=1000)
    density: float = setting(0.0005, "The water's density.", ge=0, le=0.002)
    friction: float = setting(0.0, "A drag on every cell alike, which propels nothing.", ge=0, le=1)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.__doc__ = f"{cleandoc(cls.__doc__ or '')}\n\n{cleandoc(Animat.__doc__ or '')}"

    @property
    def body(self) -> Body:
        return build_body(self.shape)

    @property
    def actuators(self) -> Array:
        return self.body.cells[self.body.leaders]

    def describe(self) -> Description:
        clusters = tuple(f"cluster_{cluster}" for cluster in range(self.shape.clusters))
        signed = dict.fromkeys(
            ("phase_sin", "phase_cos", "velocity_x", "velocity_y", "velocity_z"), (-1.0, 1.0)
        )
        return Description(
            observation=Space.box(**signed, **dict.fromkeys(clusters, (0.0, 1.0))),
            action=Space(
                kind="multi_binary", names=clusters, low=(0,) * len(clusters), high=(1,) * len(clusters)
            ),
            actuators=self.actuators.round(3).tolist(),
        )

    def constants(self) -> rules.World:
        return rules.World(super().constants(), build_mesh(self.shape))

    def allocate(self, lanes: int) -> rules.Animats:
        return rules.allocate(build_mesh(self.shape), lanes)

    def draw(self, state: rules.Animats, block: Block, lane: int) -> Array:
        from .drawing import draw

        return draw(self, state, lane)

    def tallies(self, state: rules.Animats, lane: int) -> dict[str, float]:
        return {"distance": float(state.lives[lane]["distance"])}

    def action_from_keys(self, held: Set[str], pressed: Set[str]) -> Array:
        chosen = np.full(self.shape.clusters, "space" in pressed)
        for key in pressed & SIDES.keys():
            axis, side = SIDES[key]
            chosen |= side * self.actuators[:, axis] > self.shape.side
        return chosen.astype(np.int8)

    def script(self) -> Controller:
        delays = np.floor((self.actuators * self.gait_slowness).sum(axis=1)).astype(np.int64)
        gait = script.Gait(self.step_ms, self.gait_ms, delays)
        return FixedController(script.reset, script.act, gait, script.MEMORY)


class AnimatQuadropus(Animat):
    """Swim as far as possible with a soft body of a head and four arms: 476 cells in 87 clusters."""

    shape = QUADROPUS
    gait_ms, gait_slowness = 30, (0.0, -2 / 45, 0.0)


class AnimatStingray(Animat):
    """Swim as far as possible with a soft, flat body that has a tail: 488 cells in 74 clusters."""

    shape = STINGRAY
    gait_ms, gait_slowness = 30, (0.0, 0.0, -2 / 14)
