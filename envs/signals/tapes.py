"""The signals themselves."""

import math
from functools import cache

import numpy as np

from ...core import Array, kernel
from ...core.maths import sin_cos
from .rules import MOMENT

WARM_UP = 25
SAMPLE_RATE = 1000
HALF_PERIODS = (125, 500)
CHORDS = (((7, 0.7), (250, 0.2), (1250, 0.1)), ((17, 0.4), (350, 0.2), (1100, 0.2), (2000, 0.2)))
"""Frequencies in hertz, with amplitudes. The first of each chord is the one to keep."""


@kernel
def _add_tone(wave: Array, frequency: int, amplitude: float) -> None:
    for time in range(len(wave)):
        wave[time] += 0.5 * amplitude * sin_cos(math.tau * (frequency * time % SAMPLE_RATE) / SAMPLE_RATE)[1]


def _wave(*tones: tuple[int, float]) -> Array:
    """One second of cosines around one half."""
    wave = np.full(SAMPLE_RATE, 0.5)
    for frequency, amplitude in tones:
        _add_tone(wave, frequency, amplitude)
    return wave.clip(0.0, 1.0)


def _segment(inputs: Array, targets: Array, weights: Array | float = 1.0, crossings: int = 0) -> Array:
    moments = np.zeros(WARM_UP + len(inputs), MOMENT)
    moments["time"] = np.arange(-WARM_UP, len(inputs))
    scored = moments[WARM_UP:]
    scored["input"], scored["target"], scored["weight"] = inputs, targets, weights
    scored["crossings_due"][-1] = crossings
    return moments


def _tape(segments: list[Array], silence: int) -> Array:
    tape = np.concatenate([*segments, _segment(np.zeros(silence), np.zeros(silence)), np.zeros(1, MOMENT)])
    tape.flags.writeable = False
    return tape


@cache
def doubling_tape() -> Array:
    segments = []
    for half_period in HALF_PERIODS:
        cycles = SAMPLE_RATE // (2 * half_period)
        targets = _wave((2 * cycles, -1.0))
        segments.append(_segment(_wave((cycles, -1.0)), targets, 1.0 + targets, crossings=4 * cycles))
    return _tape(segments, silence=1000)


@cache
def low_pass_tape() -> Array:
    return _tape([_segment(_wave(*chord), _wave(chord[0])) for chord in CHORDS], silence=500)
