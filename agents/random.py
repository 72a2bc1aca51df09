"""The agent that acts at random: the floor of every comparison."""

from typing import NamedTuple

import numpy as np

from ..core import Array, Block, Controller, Description, FixedController, kernel
from ..core.streams import STREAM, below, between, start_stream
from .family import Family

AGENT_BRANCH = 2**62
"""Keeps the agent's stream apart from those that the task starts from the same seed."""


class Ranges(NamedTuple):
    low: Array
    high: Array
    whole: bool


@kernel
def _reset(ranges: Ranges, streams: Array, block: Block, lanes: Array) -> None:
    for lane in lanes:
        start_stream(streams[lane], block.seeds[lane], AGENT_BRANCH)


@kernel
def _act(ranges: Ranges, streams: Array, block: Block, lanes: Array) -> None:
    for lane in lanes:
        for entry in range(len(ranges.low)):
            if ranges.whole:
                block.actions[entry, lane] = below(streams[lane], ranges.high[entry] + 1)
            else:
                block.actions[entry, lane] = between(streams[lane], ranges.low[entry], ranges.high[entry])


class _Blind(FixedController):
    def is_blind(self, genome: Array) -> bool:
        return True


class Random(Family):
    """Draws each action uniformly, from a stream that the episode's seed fixes."""

    def controller(self, description: Description) -> Controller:
        space = description.action
        ranges = Ranges(np.array(space.low), np.array(space.high), space.kind != "box")
        return _Blind(_reset, _act, ranges, STREAM)
