"""Statistics over runs. A sample is one method's scores on one task, with the runs on its last axis.

A failed run scores minus infinity. Every statistic here rises with each score, so a failure can never
give a better figure than the run would have.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core import Array

LEAST_RUNS = 5
"""With fewer runs, a percentile interval covers far less often than it claims to."""
RESAMPLES = 2000
TAILS = (0.025, 0.975)


class Estimate(NamedTuple):
    """A statistic and its 95% interval, if there are enough runs for one."""

    value: float
    low: float | None = None
    high: float | None = None


def iqm(scores: ArrayLike) -> Array:
    """The interquartile mean: that of the runs left without the lowest and the highest quarter."""
    ordered = np.sort(np.asarray(scores, np.float64))
    runs = ordered.shape[-1]
    middle = ordered[..., runs // 4 : runs - runs // 4]
    return np.clip(middle.mean(-1), middle[..., 0], middle[..., -1])  # Equal scores suffer no rounding.


def interval(statistic: Callable[..., Array], *samples: Array) -> Array | None:
    """The percentile bootstrap's two bounds. Each sample's runs are drawn again, apart from the others'."""
    if min(sample.shape[-1] for sample in samples) < LEAST_RUNS:
        return None
    generator = np.random.default_rng(0)  # The same scores always give the same interval.
    resampled = [
        np.sort(sample)[..., generator.integers(sample.shape[-1], size=(RESAMPLES, sample.shape[-1]))]
        for sample in samples
    ]
    # Interpolating between quantiles would make NaN of a failure's infinity.
    return np.quantile(statistic(*resampled), TAILS, axis=-1, method="inverted_cdf")


def estimate_iqm(*tasks: ArrayLike) -> Estimate:
    """Of the runs on one task, or pooled over several that weigh the same."""
    return _estimate(_pooled_iqm, tasks)


def probability_of_improvement(ours: Sequence[ArrayLike], theirs: Sequence[ArrayLike]) -> Estimate:
    """The chance that a run of ours beats one of theirs, averaged over tasks. A tie counts as half."""

    def chance(*samples: Array) -> Array:
        pairs = zip(samples[: len(ours)], samples[len(ours) :], strict=True)
        return np.mean([_share_of_wins(a[..., :, None], b[..., None, :]) for a, b in pairs], axis=0)

    return _estimate(chance, [*ours, *theirs])


def performance_profile(tasks: Sequence[ArrayLike], thresholds: Array) -> Array:
    """The share of runs that reach each threshold, averaged over tasks."""
    return np.mean([(np.asarray(scores) >= thresholds[:, None]).mean(-1) for scores in tasks], axis=0)


def _estimate(statistic: Callable[..., Array], samples: Sequence[ArrayLike]) -> Estimate:
    arrays = [np.asarray(sample, np.float64) for sample in samples]
    bounds = interval(statistic, *arrays)
    return Estimate(float(statistic(*arrays)), *(() if bounds is None else bounds.tolist()))


def _pooled_iqm(*tasks: Array) -> Array:
    common = math.lcm(*(scores.shape[-1] for scores in tasks))
    return iqm(np.concatenate([scores.repeat(common // scores.shape[-1], -1) for scores in tasks], -1))


def _share_of_wins(ours: Array, theirs: Array) -> Array:
    return ((ours > theirs).mean((-2, -1)) + (ours >= theirs).mean((-2, -1))) / 2
