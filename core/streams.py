"""Random streams for kernels (SplitMix64; Steele, Lea and Flood 2014).

A stream is a one-field record, so it sits inside a lane's state and is pickled with it.
"""

import math

import numpy as np

from .compiler.jit import Record, helper
from .maths import log

STREAM = np.dtype([("counter", np.uint64)])
INCREMENT = np.uint64(0x9E3779B97F4A7C15)


@helper
def scramble(bits: int) -> np.uint64:
    mixed = np.uint64(bits)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


@helper
def start_stream(stream: Record, seed: int, branch: int) -> None:
    """Start the stream that belongs to a seed. Its branches are unrelated streams."""
    stream.counter = scramble(scramble(np.uint64(seed) + INCREMENT) + np.uint64(branch) * INCREMENT)


@helper
def random_bits(stream: Record) -> np.uint64:
    stream.counter += INCREMENT
    return scramble(stream.counter)


@helper
def uniform(stream: Record) -> float:
    """A number in [0, 1)."""
    return float(np.int64(random_bits(stream) >> np.uint64(11))) * 2.0**-53


@helper
def between(stream: Record, low: float, high: float) -> float:
    return low + (high - low) * uniform(stream)


@helper
def below(stream: Record, count: int) -> int:
    """A whole number from 0 to `count` - 1."""
    return int(uniform(stream) * count)


@helper
def normal(stream: Record) -> float:
    """A standard normal number, by Marsaglia's polar method."""
    while True:
        x, y = between(stream, -1.0, 1.0), between(stream, -1.0, 1.0)
        square = x * x + y * y
        if 0.0 < square < 1.0:
            return x * math.sqrt(-2.0 * log(square) / square)
