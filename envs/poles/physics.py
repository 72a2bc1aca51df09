"""The motion of a cart with one or two poles (Wieland 1991, as Gomez et al. 2008 state it)."""

from typing import Any, NamedTuple

from ...core import helper
from ...core.maths import sin_cos
from ...core.simd import Vector, as_float64

DT = 0.02
SUBSTEPS = 2
SUBSTEP = DT / SUBSTEPS
STAGE_REACH = (SUBSTEP / 2, SUBSTEP / 2, SUBSTEP, 0.0)
STAGE_WEIGHT = (SUBSTEP / 6, SUBSTEP / 3, SUBSTEP / 3, SUBSTEP / 6)


class Pole(NamedTuple):
    mass: float
    half_length: float


class Rig(NamedTuple):
    poles: int
    long: Pole
    short: Pole
    cart_mass: float
    gravity: float
    track_friction: float
    hinge_friction: float


class Motion(NamedTuple):
    """The state or its rate of change: arrays over all lanes, or vectors for a group of them."""

    position: Any
    velocity: Any
    angle: Any
    spin: Any
    short_angle: Any
    short_spin: Any


@helper
def _pole_terms(rig: Rig, pole: Pole, angle: Vector, spin: Vector) -> tuple[Vector, Vector, Vector, Vector]:
    """The force and the mass that a pole adds to the cart's, its own braking term, and its angle's cosine."""
    sine, cosine = sin_cos(angle)
    moment = pole.mass * pole.half_length
    braking = spin * (rig.hinge_friction / moment) - rig.gravity * sine
    force = moment * spin * spin * sine + 0.75 * pole.mass * braking * cosine
    return force, pole.mass * (1.0 - 0.75 * cosine * cosine), braking, cosine


@helper
def _rates(rig: Rig, now: Motion, push: Vector) -> Motion:
    force, mass, braking, cosine = _pole_terms(rig, rig.long, now.angle, now.spin)
    short_braking = short_cosine = as_float64(0.0)
    if rig.poles == 2:
        more_force, more_mass, short_braking, short_cosine = _pole_terms(
            rig, rig.short, now.short_angle, now.short_spin
        )
        force, mass = force + more_force, mass + more_mass
    heading = as_float64(now.velocity > 0.0) - (now.velocity < 0.0)
    acceleration = (push - rig.track_friction * heading + force) / (rig.cart_mass + mass)
    return Motion(
        now.velocity,
        acceleration,
        now.spin,
        (acceleration * cosine + braking) * (-0.75 / rig.long.half_length),
        now.short_spin,
        (acceleration * short_cosine + short_braking) * (-0.75 / rig.short.half_length),
    )


@helper
def _moved(start: Motion, rates: Motion, seconds: float) -> Motion:
    return Motion(
        start.position + rates.position * seconds,
        start.velocity + rates.velocity * seconds,
        start.angle + rates.angle * seconds,
        start.spin + rates.spin * seconds,
        start.short_angle + rates.short_angle * seconds,
        start.short_spin + rates.short_spin * seconds,
    )


@helper
def advance(rig: Rig, motion: Motion, push: Vector) -> Motion:
    """One control step, by the classical Runge-Kutta method."""
    for _ in range(SUBSTEPS):
        start = trial = motion
        for stage in range(len(STAGE_WEIGHT)):
            rates = _rates(rig, trial, push)
            trial, motion = (
                _moved(start, rates, STAGE_REACH[stage]),
                _moved(motion, rates, STAGE_WEIGHT[stage]),
            )
    return motion
