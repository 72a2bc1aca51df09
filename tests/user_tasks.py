"""Tasks as users write them, for the tests of specialised modules. None follows the package's own habits."""

import math
import os
from typing import NamedTuple

import numpy as np

from evolarium.core import Description, Space, Task, kernel, setting, step_limit
from evolarium.core.compiler.target import WIDTH_VARIABLE
from evolarium.core.maths import log, sin_cos
from evolarium.core.simd import load, store
from evolarium.core.streams import STREAM, between, normal, start_stream

# Packed, so that its array is not aligned.
DIAL = np.dtype([("is_slow", np.bool_), ("angles", np.float64, 2), ("stream", STREAM)])


class DialConstants(NamedTuple):
    gain: float
    failing_step: int
    table: np.ndarray


@kernel
def reset_dials(constants, dials, block, lanes):
    for lane in lanes:
        dial = dials[lane]
        start_stream(dial.stream, block.seeds[lane], 0)
        dial.is_slow, dial.angles[0], dial.angles[1] = False, between(dial.stream, -9.0, 9.0), 0.0
        block.observations[0, lane] = 0.0


@kernel
def step_dials(constants, dials, block, lanes):
    for lane in lanes:
        dial = dials[lane]
        if block.steps[lane] == constants.failing_step:
            raise ValueError("the dial is stuck")
        dial.is_slow = not dial.is_slow
        turn = constants.table[int(dial.is_slow), 2] * constants.gain * block.actions[0, lane]
        dial.angles[0] = (dial.angles[0] + turn + 100.0 * normal(dial.stream)) % math.tau
        block.observations[0, lane] = sin_cos(dial.angles[0])[0]
        block.rewards[lane] = log(1.0 + dial.angles[0]) + round(turn) + math.sqrt(abs(turn)) + turn**2
        block.terminated[lane] = False


class Dial(Task):
    """Scalar code with a remainder, a transposed table and an exception."""

    reset, step = reset_dials, step_dials

    max_episode_steps: int = step_limit(30)
    gain: float = setting(2.0, "Of the action.")
    failing_step: int = setting(-1, "The kernel raises at this step.")

    def describe(self):
        return Description(observation=Space.box(sine=(-1, 1)), action=Space.box(turn=(-1, 1)))

    def constants(self):
        return DialConstants(self.gain, self.failing_step, np.arange(6.0).reshape(3, 2).T)

    def allocate(self, lanes):
        return np.zeros(lanes, DIAL)


@kernel
def step_with_libm(constants, dials, block, lanes):
    for lane in lanes:
        block.rewards[lane] = math.sin(dials[lane].angles[0] + block.actions[0, lane])


class LibmDial(Dial):
    step = step_with_libm


@kernel
def reset_sliders(constants, positions, block, lanes):
    for lane in lanes:
        block.observations[0, lane] = positions[lane] = block.seeds[lane] % 7 / 7


@kernel
def step_sliders(constants, positions, block, lanes):
    for first in range(0, len(positions), 8):
        store(positions, first, 0.5 * (load(positions, first) + load(block.actions[0], first)))
        for lane in range(first, first + 8):
            block.rewards[lane] = block.observations[0, lane] = positions[lane]


class Slider(Dial):
    """Vector code that relies on the width being 8."""

    reset, step = reset_sliders, step_sliders

    def allocate(self, lanes):
        return np.zeros(lanes)


class AbortingDial(Dial):
    """Kills the compiler's process, as an LLVM assertion does."""

    def allocate(self, lanes):
        if WIDTH_VARIABLE in os.environ:
            os.abort()
        return super().allocate(lanes)


class InconsistentDial(Dial):
    """Has other constants in the compiler's process."""

    def constants(self):
        table = np.full((2, 3), 1 + (WIDTH_VARIABLE in os.environ), np.int32)
        return super().constants()._replace(table=table)
