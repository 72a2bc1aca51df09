"""The Gymnasium env of `RobotForagingRigid`."""

from itertools import product
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
import pymunk
from gymnasium.error import ResetNeeded
from pymunk.constraints import PivotJoint

from ...core import Array, InputError
from ...core.seeds import checked_seed
from ..rendering import RENDER_MODES, Renderer
from .arena import Arena, allocate, lay_out, place_robot

if TYPE_CHECKING:
    from .rigid import RobotForagingRigid

TRIES_PER_OBSTACLE = 100
OBSTACLE_FRICTION = 0.2


def scatter_obstacles(task: RobotForagingRigid, arena: Arena, seed: int) -> Array:
    """Rows of x, y and radius. The robot fits between any two, and between one and the food or its start."""
    generator, size, radius = np.random.default_rng(seed), task.arena_size, task.obstacle_radius
    things = np.column_stack([[arena.x[0], *arena.food_x[:, 0]], [arena.y[0], *arena.food_y[:, 0]]])
    placed = np.zeros((0, 2))

    def is_clear(centre: Array, others: Array, clearance: float) -> bool:
        return bool((np.hypot(*((others - centre + size / 2) % size - size / 2).T) > clearance).all())

    for centre in generator.uniform(0, size, (TRIES_PER_OBSTACLE * task.obstacles, 2)):
        if len(placed) == task.obstacles:
            break
        if is_clear(centre, things, radius + task.wheel_base / 2) and is_clear(
            centre, placed, 2 * radius + task.wheel_base
        ):
            placed = np.vstack([placed, centre])
    return np.column_stack([placed, np.full(len(placed), radius)])


class RigidForagingEnv(gymnasium.Env[Array, Any]):
    """`arena` is the compiled arena, whose lane 0 follows the pymunk body `robot`."""

    metadata = {"render_modes": RENDER_MODES}  # noqa: RUF012 - Gymnasium reads it from the class

    def __init__(self, task: RobotForagingRigid, render_mode: str | None = None) -> None:
        self.task, self._renderer = task, Renderer(task, render_mode)
        self.metadata, self.render_mode = self._renderer.metadata, render_mode
        description = task.describe()
        self.observation_space = description.observation.to_gymnasium()
        self.action_space = description.action.to_gymnasium()
        self.arena, self._world = allocate(task, 1), task.constants()
        self._space: pymunk.Space | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        layout = int(self.np_random.integers(2**62, 2**63)) if seed is None else checked_seed(seed)
        lay_out(self._world, self.arena, 0, np.uint64(layout))
        self.obstacles = scatter_obstacles(self.task, self.arena, layout)
        self._steps, self._wheels = 0, [0.0, 0.0]
        self._build()
        if self.render_mode == "human":
            self.render()
        return self.arena.sensors[:, 0].copy(), {}

    def _build(self) -> None:
        """A new space, since a used one remembers contacts."""
        task, arena, radius = self.task, self.arena, self.task.wheel_base / 2
        self._space = space = pymunk.Space()
        self.robot = pymunk.Body(task.mass, pymunk.moment_for_circle(task.mass, 0, radius))
        self.robot.position = arena.x.item(0), arena.y.item(0)
        self.robot.angle = pymunk.Vec2d(arena.heading_x.item(0), arena.heading_y.item(0)).angle
        hull = pymunk.Circle(self.robot, radius)
        hull.friction = 1.0
        space.add(self.robot, hull)
        # A tread moves at its wheel's commanded speed, and drags the robot through a joint that can slip.
        self._treads = [pymunk.Body(body_type=pymunk.Body.KINEMATIC) for _ in range(2)]
        for tread, side in zip(self._treads, (radius, -radius), strict=True):
            grip = PivotJoint(tread, self.robot, (0, 0), (0, side))
            grip.max_bias, grip.max_force = 0.0, task.traction
            space.add(tread, grip)
        shifts = (-task.arena_size, 0.0, task.arena_size)
        for (x, y, size), across, up in product(self.obstacles.tolist(), shifts, shifts):
            disc = pymunk.Circle(space.static_body, size, (x + across, y + up))
            disc.friction = OBSTACLE_FRICTION
            space.add(disc)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._space is None:
            raise ResetNeeded("call reset before step")
        task, robot, self._wheels = self.task, self.robot, self._checked(action)
        for _ in range(task.substeps):
            heading_x, heading_y = robot.rotation_vector
            for tread, speed in zip(self._treads, self._wheels, strict=True):
                tread.velocity = heading_x * speed * task.top_speed, heading_y * speed * task.top_speed
            self._space.step(1 / task.substeps)
        x, y = robot.position
        if not (0 <= x < task.arena_size and 0 <= y < task.arena_size):
            robot.position = x, y = x % task.arena_size, y % task.arena_size
        self._steps += 1
        before = self.arena.eaten.item(0)
        place_robot(self._world, self.arena, (x, y, *robot.rotation_vector), self._steps)
        eaten = self.arena.eaten.item(0)
        if self.render_mode == "human":
            self.render()
        return self.arena.sensors[:, 0].copy(), eaten - before, eaten >= task.food, False, {}

    def _checked(self, action: Any) -> list[float]:
        try:
            left, right = np.asarray(action, np.float32).tolist()
            if 0 <= left <= 1 and 0 <= right <= 1:
                return [left, right]
        except TypeError, ValueError:
            pass
        raise InputError(f"the action {action!r:.80} is not in {self.action_space}")

    def render(self) -> Array | None:
        if self.render_mode is None:
            return None
        if self._space is None:
            raise ResetNeeded("call reset before render")
        from .drawing import draw

        frame = draw(self.task, self.arena, 0, self._steps, self._wheels, self.obstacles)
        if self.render_mode == "human":
            self._renderer.show(frame)
        return frame if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        self._renderer.close()
