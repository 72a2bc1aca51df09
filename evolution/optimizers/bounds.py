"""Keeping a Gaussian search within bounds."""

import numpy as np

from ...agents import GenomeSpace
from ...core import Array

MARGIN = 0.05
"""The share of a range, next to each bound, over which the fold is rounded."""


class Bounds:
    """Folds unbounded search points into a space's bounds, as mirrors would.

    The fold is rounded into a parabola at each bound (as in Hansen's `cma`), so a smooth fitness stays
    smooth and an optimum on the bound becomes an ordinary one. Samples never pile up on an edge.
    """

    def __init__(self, space: GenomeSpace) -> None:
        self._space = space
        self._bounded = bool((np.isfinite(space.low) | np.isfinite(space.high)).any())
        span = space.high - space.low
        self._margin = MARGIN * np.where(np.isfinite(span), span, 1.0)
        self._left, self._right = space.low - self._margin, space.high + self._margin

    def start(self) -> Array:
        """The search point that folds to the space's start."""
        start, margin = self._space.start, self._margin
        above, below = start - self._space.low, self._space.high - start
        with np.errstate(invalid="ignore"):  # An infinite bound gives NaN in the branch not taken.
            start = np.where(above < margin, self._left + 2 * np.sqrt(margin * above), start)
            return np.where(below < margin, self._right - 2 * np.sqrt(margin * below), start)

    def genomes(self, points: Array) -> Array:
        return self._space.from_vectors(self._fold(points) if self._bounded else points)

    def _fold(self, points: Array) -> Array:
        left, right, margin = self._left, self._right, self._margin
        with np.errstate(invalid="ignore"):
            period = 2 * (right - left)
            far = np.isfinite(period) & ((points < left) | (points > right))
            points = np.where(far, left + (points - left) % period, points)
            points = np.where(points > right, 2 * right - points, points)
            points = np.where(points < left, 2 * left - points, points)
            above, below = points - left, right - points
            points = np.where(above < 2 * margin, self._space.low + above**2 / (4 * margin), points)
            return np.where(below < 2 * margin, self._space.high - below**2 / (4 * margin), points)
