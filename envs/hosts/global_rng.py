"""The process-wide generators of `random`, numpy and torch, which many envs draw from."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def seed_global_rngs(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed % 2**64)


def hash_global_rngs() -> int:
    """A value that changes with every draw."""
    torch = sys.modules.get("torch")
    _, key, *position = np.random.get_state()
    torch_state = torch and torch.get_rng_state().numpy().tobytes()
    return hash((random.getstate(), np.asarray(key).tobytes(), *position, torch_state))


@contextmanager
def preserve_global_rngs(seed: int | None = None) -> Iterator[None]:
    """Restore the caller's states on exit. With a `seed`, the block starts from it."""
    torch = sys.modules.get("torch")
    python_state, numpy_state = random.getstate(), np.random.get_state()
    torch_state = torch and torch.get_rng_state()
    try:
        if seed is not None:
            seed_global_rngs(seed)
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        if torch:
            torch.set_rng_state(torch_state)
