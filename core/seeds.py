"""Episode seeds. Test, validation and training episodes come from disjoint ranges."""

import hashlib
from numbers import Integral
from typing import Literal

import numpy as np

from .compiler.jit import Array, helper
from .errors import InputError
from .streams import INCREMENT, scramble

TEST = range(2**61)
VALIDATION = range(2**61, 2**62)
TRAINING = range(2**62, 2**63)

FIRST_TEST_SEED = 1_000_000
"""Reported scores use the seeds from here up, clear of the small ones that people train with."""


def checked_seed(seed: object) -> int:
    """A seed as kernels take it. One past 64 bits is hashed, so that its high bits still count."""
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"a seed must be a whole number from 0 up, not {seed!r}")
    return int(seed) if int(seed) < 2**64 else _hash(hex(int(seed)))


def consecutive_seeds(first: int, count: int) -> Array:
    checked_seed(first)
    return np.array([checked_seed(int(first) + index) for index in range(count)], np.uint64)


def run_seeds(
    purpose: Literal["training", "validation"], run_seed: int, generation: int, count: int
) -> Array:
    """Seeds that depend only on the run's seed, the generation and their own index."""
    allowed = TRAINING if purpose == "training" else VALIDATION
    offset = _hash(f"{purpose} {run_seed} {generation}") % (len(allowed) // 2)
    return np.arange(allowed.start + offset, allowed.start + offset + count, dtype=np.uint64)


FIRST_TRAINING_SEED = np.uint64(TRAINING.start)


@helper
def next_seed(seed: int) -> np.uint64:
    """The seed of the episode that follows when a reset gives none. It is always a training seed."""
    return FIRST_TRAINING_SEED + scramble(np.uint64(seed) + INCREMENT) % FIRST_TRAINING_SEED


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())
