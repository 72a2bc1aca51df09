"""Ship escape's rules: flight, passing gates, and crashes."""

from typing import TYPE_CHECKING

import numpy as np

from ...core import Array, Block, Record, helper, kernel
from ...core.geometry import length, rotate
from ...core.maths import sin_cos
from .course import COURSE, follow, hits_rock, on_leaf, start_course
from .sensors import observe

if TYPE_CHECKING:
    from .task import ShipEscape

FIRST_GATE = 1.0
FIRST_REAR_WALL = -1000.0
PASSING_DISTANCE = 1.0
LEAF_HALF_THICKNESS = 0.5

FLIGHT = [(name, np.float64) for name in ("x", "y", "velocity_x", "velocity_y", "heading_x", "heading_y")]
SHIP = np.dtype(
    [
        *FLIGHT,
        ("gate_y", np.float64),
        ("rear_wall_y", np.float64),
        ("seconds_left", np.float64),
        ("gates_passed", np.int64),
        ("course", COURSE),
    ]
)


@helper
def launch(world: ShipEscape, ship: Record) -> None:
    ship.x, ship.y, ship.velocity_x, ship.velocity_y = 0.5 * world.width, 0.0, 0.0, 0.0
    ship.heading_x, ship.heading_y = 0.0, 1.0


@helper
def fly(world: ShipEscape, ship: Record, action: Array, turning: tuple[float, float]) -> None:
    """`turning` is the sine and cosine of one step's turn to the left."""
    turn, thrust = action[0] - 1.0, action[1] * world.thrust
    heading_x, heading_y = rotate(
        ship.heading_x, ship.heading_y, turn * turning[0], turning[1] if turn else 1.0
    )
    norm = length(heading_x, heading_y)
    heading_x, heading_y = heading_x / norm, heading_y / norm
    velocity_x, velocity_y = ship.velocity_x, ship.velocity_y
    speed = length(velocity_x, velocity_y)
    if speed > 0.0:
        grip = world.grip * max(0.0, (velocity_x * heading_x + velocity_y * heading_y) / speed)
        velocity_x = grip * speed * heading_x + (1.0 - grip) * velocity_x
        velocity_y = grip * speed * heading_y + (1.0 - grip) * velocity_y
    ship.heading_x, ship.heading_y = heading_x, heading_y
    ship.velocity_x = velocity_x + (thrust * heading_x - world.drag * velocity_x) * world.dt
    ship.velocity_y = velocity_y + (thrust * heading_y - world.drag * velocity_y) * world.dt
    ship.x += ship.velocity_x * world.dt
    ship.y += ship.velocity_y * world.dt


@helper
def _crossed_leaf(world: ShipEscape, ship: Record, old_x: float, old_y: float) -> bool:
    if world.reference_rules or (old_y < ship.gate_y) == (ship.y < ship.gate_y):
        return False
    return on_leaf(world, ship, old_x + (ship.x - old_x) * (ship.gate_y - old_y) / (ship.y - old_y))


@helper
def _pass_gate(world: ShipEscape, ship: Record) -> None:
    ship.rear_wall_y = ship.gate_y
    ship.gate_y += world.gate_gap * (1.0 + world.gap_growth * ship.gates_passed)
    ship.gates_passed += 1
    ship.seconds_left = world.gate_seconds


@helper
def _is_lost(world: ShipEscape, ship: Record) -> bool:
    return (
        ship.x < 0.0
        or ship.x > world.width
        or ship.y < ship.rear_wall_y
        or ship.seconds_left <= 0.0
        or (abs(ship.y - ship.gate_y) < LEAF_HALF_THICKNESS and on_leaf(world, ship, ship.x))
        or hits_rock(world, ship.course, ship.x, ship.y)
    )


@kernel
def reset(world: ShipEscape, ships: Array, block: Block, lanes: Array) -> None:
    for lane in lanes:
        ship = ships[lane]
        launch(world, ship)
        ship.gate_y, ship.rear_wall_y = FIRST_GATE, FIRST_REAR_WALL
        ship.seconds_left, ship.gates_passed = world.gate_seconds, 0
        start_course(ship.course, block.seeds[lane])
        follow(world, ship.course, ship.y)
    observe(world, ships, block, lanes)


@kernel
def step(world: ShipEscape, ships: Array, block: Block, lanes: Array) -> None:
    turning = sin_cos(world.turn_rate * world.dt)
    for lane in lanes:
        ship = ships[lane]
        old_x, old_y = ship.x, ship.y
        ship.seconds_left -= world.dt
        fly(world, ship, block.actions[:, lane], turning)
        crossed_leaf = _crossed_leaf(world, ship, old_x, old_y)
        if ship.y >= ship.gate_y + PASSING_DISTANCE and not crossed_leaf:
            _pass_gate(world, ship)
        follow(world, ship.course, ship.y)
        block.terminated[lane] = crossed_leaf or _is_lost(world, ship)
        block.rewards[lane] = ship.y - old_y
    observe(world, ships, block, lanes)
