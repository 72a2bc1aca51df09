"""From a network's outputs to actions."""

from typing import Literal

import numpy as np

from ..core import Array, Record, Space, helper, kernel
from ..core.maths import clip, greatest, tanh32
from ..core.simd import WIDTH, Vector, as_float32, load, magnitude, store, where

ARGMAX, SWITCH, PAIR, TWO_PAIRS, BALANCE, TANH, CLIP, UNIT = range(8)

CHANNEL = np.dtype(
    [
        ("rule", np.int64),
        ("first_output", np.uint32),
        ("outputs", np.uint32),
        ("low", np.float64),
        ("high", np.float64),
        ("gain", np.float64),
        ("on_rising_edge", np.int64),
    ]
)
"""How one entry of the action is read from a run of outputs."""


def plan_channels(
    space: Space,
    readout: Literal["direct", "pairs"],
    squash: Literal["tanh", "clip", "unit"],
    rising_edge: bool,
    gain: float,
) -> tuple[Array, list[str]]:
    """The channels for an action space, and a name for each output that they read."""
    channels, names = [], []
    for name, low, high in zip(space.names, space.low, space.high, strict=True):
        choices = 0 if space.kind == "box" else int(high) + 1
        if readout == "pairs" and choices <= 3:
            pairs = [f"{name}=2", f"{name}=0"] if choices == 3 else [name]
            rule, outputs = (
                {0: BALANCE, 2: PAIR, 3: TWO_PAIRS}[choices],
                [f"{p} {s}" for p in pairs for s in "+-"],
            )
        elif space.kind == "box":
            rule, outputs = {"tanh": TANH, "clip": CLIP, "unit": UNIT}[squash], [name]
        elif space.kind == "multi_binary":
            rule, outputs = SWITCH, [name]
        else:
            rule, outputs = ARGMAX, [f"{name}={choice}" for choice in range(choices)]
        channels.append((rule, len(names), len(outputs), low, high, gain, rising_edge and choices == 2))
        names += outputs
    return np.array(channels, CHANNEL), names


@helper
def _within(channel: Record, value: Vector) -> Vector:
    """Map -1 to 1 onto the action's range."""
    return clip(channel.low + 0.5 * (value + 1.0) * (channel.high - channel.low), channel.low, channel.high)


@helper
def _read(channel: Record, outputs: Array, first: int) -> Vector:
    """`outputs` starts at the channel's own."""
    rule, output = channel.rule, load(outputs[0], first)
    if rule == ARGMAX:
        best = as_float32(0.0)
        for choice in range(1, channel.outputs):
            rival = load(outputs[choice], first)
            best, output = where(rival > output, choice, best), greatest(rival, output)
        return best
    if rule == SWITCH:
        return as_float32(output > 0.0)
    if rule == TANH:
        return _within(channel, tanh32(output * channel.gain))
    if rule == CLIP:
        return clip(output * channel.gain, channel.low, channel.high)
    if rule == UNIT:
        return _within(channel, 2.0 * output * channel.gain - 1.0)
    opponent = load(outputs[1], first)
    if rule == PAIR:
        return as_float32(output > opponent)
    if rule == TWO_PAIRS:
        return as_float32(output > opponent) + 1.0 - (load(outputs[2], first) > load(outputs[3], first))
    weight = magnitude(output) + magnitude(opponent)
    return _within(channel, where(weight > 0.0, (output - opponent) / weight, 0.0))


@helper
def read_lanes(channels: Array, outputs: Array, was_on: Array, actions: Array, lane_count: int) -> None:
    """A lane with an output that is not finite gets NaN actions."""
    for first in range(0, lane_count, WIDTH):
        zero_or_nan = as_float32(0.0)
        for output in range(len(outputs)):
            zero_or_nan += 0.0 * load(outputs[output], first)
        for entry in range(len(channels)):
            channel = channels[entry]
            action = _read(channel, outputs[channel.first_output :], first)
            if channel.on_rising_edge:
                held = load(was_on[entry], first)
                store(was_on[entry], first, action > 0.0)
                action = where(held, 0.0, action)
            store(actions[entry], first, action + zero_or_nan)


@kernel
def read_actions(channels: Array, outputs: Array, was_on: Array, actions: Array) -> None:
    read_lanes(channels, outputs, was_on, actions, actions.shape[1])
