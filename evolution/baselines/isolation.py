"""Keeping a run apart from the process-wide state that stable-baselines3 and torch work with."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

import numpy as np
import torch
from torch.distributions import Distribution

_GLOBALS_IN_USE = RLock()
"""Runs on different threads take turns."""


class Isolation:
    """A run's own states of the global generators of `random`, numpy and torch."""

    def __init__(self, seed: int) -> None:
        self._numpy = np.random.RandomState(np.random.MT19937(seed)).get_state()
        self._python = random.Random(seed).getstate()
        self._torch = torch.Generator().manual_seed(seed).get_state()

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Use the run's generators and one thread, and afterwards give the user's settings back."""
        with _GLOBALS_IN_USE:
            threads, validates = torch.get_num_threads(), Distribution._validate_args
            self._swap_generators()
            torch.set_num_threads(1)
            # These checks slow every step, and the trainer looks for NaN itself.
            Distribution.set_default_validate_args(False)
            try:
                with torch.enable_grad(), np.errstate(all="ignore"):
                    yield
            finally:
                Distribution.set_default_validate_args(validates)
                torch.set_num_threads(threads)
                self._swap_generators()

    def _swap_generators(self) -> None:
        outgoing = random.getstate(), np.random.get_state(), torch.get_rng_state()
        random.setstate(self._python)
        np.random.set_state(self._numpy)
        torch.set_rng_state(self._torch)
        self._python, self._numpy, self._torch = outgoing
