from typing import ClassVar

import numpy as np

from ...core import Array, Block, Controller, Description, FixedController, Space, Task, step_limit
from . import rules, script, tapes


class Signal(Task):
    """What the two signal tasks share."""

    reset = rules.reset
    step = rules.step
    seeded: ClassVar[bool] = False
    steps_shown: ClassVar[int]
    """How much of the signal a picture holds."""

    def describe(self) -> Description:
        return Description(observation=Space.box(signal=(0, 1)), action=Space.box(response=(0, 1)))

    def allocate(self, lanes: int) -> Array:
        return np.zeros(lanes, rules.LISTENER)

    def draw(self, state: Array, block: Block, lane: int) -> Array:
        from .drawing import draw

        return draw(self.constants().tape, self.steps_shown, state[lane]["trace"], block, lane)


class FrequencyDoubling(Signal):
    """Answer a sine wave with one of twice its frequency.

    An episode is three segments of 1,000 steps: a wave with a half-period of 125 steps, one with a
    half-period of 500, and silence. Each follows 25 unscored steps of zero input. Every seed gives the same
    episode, so a score says how well this signal was fitted, and nothing about others.

    ## Action

    The response y, from 0 to 1.

    ## Observation

    The input, (1 - cos(pi t / H)) / 2 for the half-period H. The target g is (1 - cos(2 pi t / H)) / 2.

    ## Reward

    -|g - y| (1 + g) in each scored step. A wave's last step pays back up to half of its summed error, the
    more the nearer the response's crossings of one half came to the right number. A perfect response returns
    0, and silence -1,750.

    ## End

    After the third segment, at step 3,075.

    ## Source

    Section 3.1 of Dennis Wilson's thesis (2019), with the signal and the score of the authors' program,
    jdisset/grnbenchmarks. That program resets its network before each segment; here the agent is not reset.
    Its response is three times the output protein's concentration, which is the agent's `output_gain`.
    """

    frames_per_second = 150
    steps_shown = 500

    max_episode_steps: int = step_limit(3075)

    def constants(self) -> rules.World:
        return rules.World(tapes.doubling_tape(), squared=False)

    def script(self) -> Controller:
        return FixedController(script.reset, script.act, True, script.MEMORY)


class LowPass(Signal):
    """Keep the slowest tone of a signal and remove the rest.

    An episode is three segments, sampled at 1 kHz: 1,000 steps of 7, 250 and 1,250 Hz; 1,000 steps of 17,
    350, 1,100 and 2,000 Hz; and 500 steps of silence. Each follows 25 unscored steps of zero input. Every
    seed gives the same episode, so a score says how well this signal was fitted, and nothing about others.

    Sampling turns 1,250 Hz into 250 Hz, 1,100 Hz into 100 Hz, and 2,000 Hz into a constant 0.1, which no
    true low-pass filter removes.

    ## Action

    The response, from 0 to 1.

    ## Observation

    The input, from 0 to 1. The target is its slowest tone alone, around one half.

    ## Reward

    Minus the squared difference from the target, in each scored step. A perfect response returns 0, copying
    the input -31.25, and silence -581.25.

    ## End

    After the third segment, at step 2,575.

    ## Source

    Section 3.1 of Dennis Wilson's thesis (2019), with the signal and the score of the authors' program,
    jdisset/grnbenchmarks. That program resets its network before each segment; here the agent is not reset.
    """

    frames_per_second = 60
    steps_shown = 200

    max_episode_steps: int = step_limit(2575)

    def constants(self) -> rules.World:
        return rules.World(tapes.low_pass_tape(), squared=True)

    def script(self) -> Controller:
        return FixedController(script.reset, script.act, False, script.MEMORY)
