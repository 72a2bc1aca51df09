"""CartPole's rules."""

from typing import TYPE_CHECKING, NamedTuple

from ...core import Array, Block, helper, kernel
from ...core.maths import clip, sin_cos
from ...core.simd import WIDTH, Vector, as_float64, load, magnitude, store
from ...core.streams import between, start_stream

if TYPE_CHECKING:
    from .task import CartPole

START_RANGE = 0.05


class Carts(NamedTuple):
    position: Array
    velocity: Array
    angle: Array
    angular_velocity: Array
    stream: Array


@helper
def _observe(world: CartPole, carts: Carts, first: int, observations: Array) -> None:
    # Only constants far from the defaults can carry the last step past twice a limit.
    reach, tilt = 2.0 * world.position_limit, 2.0 * world.angle_limit
    store(observations[0], first, clip(load(carts.position, first), -reach, reach))
    store(observations[1], first, load(carts.velocity, first))
    store(observations[2], first, clip(load(carts.angle, first), -tilt, tilt))
    store(observations[3], first, load(carts.angular_velocity, first))


@helper
def _accelerations(world: CartPole, force: Vector, angle: Vector, spin: Vector) -> tuple[Vector, Vector]:
    """Of the cart and of the pole."""
    per_mass = 1.0 / (world.cart_mass + world.pole_mass)
    pole_share = world.pole_mass * per_mass
    sine, cosine = sin_cos(angle)
    push = force * per_mass + pole_share * world.half_length * spin * spin * sine
    inertia = world.half_length * (4.0 / 3.0 - pole_share * cosine * cosine)
    angular = (world.gravity * sine - cosine * push) / inertia
    return push - pole_share * world.half_length * angular * cosine, angular


@kernel
def reset(world: CartPole, carts: Carts, block: Block, lanes: Array) -> None:
    for lane in lanes:
        start_stream(carts.stream[lane], block.seeds[lane], 0)
        for entry, variable in enumerate(
            (carts.position, carts.velocity, carts.angle, carts.angular_velocity)
        ):
            block.observations[entry, lane] = variable[lane] = between(
                carts.stream[lane], -START_RANGE, START_RANGE
            )


@kernel
def step(world: CartPole, carts: Carts, block: Block, lanes: Array) -> None:
    for first in range(0, len(carts.position), WIDTH):
        action = as_float64(load(block.actions[0], first))
        force = world.force * (action if world.continuous else 2.0 * action - 1.0)
        position, velocity = load(carts.position, first), load(carts.velocity, first)
        angle, spin = load(carts.angle, first), load(carts.angular_velocity, first)
        acceleration, angular_acceleration = _accelerations(world, force, angle, spin)
        position, angle = position + world.dt * velocity, angle + world.dt * spin
        store(carts.position, first, position)
        store(carts.velocity, first, velocity + world.dt * acceleration)
        store(carts.angle, first, angle)
        store(carts.angular_velocity, first, spin + world.dt * angular_acceleration)
        fallen = magnitude(angle) > world.angle_limit
        store(block.terminated, first, fallen | (magnitude(position) > world.position_limit))
        store(block.rewards, first, 1.0)
        _observe(world, carts, first, block.observations)
