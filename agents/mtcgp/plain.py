"""Stand-ins for `values.py` and `arranging.py` in exports, where a value is a numpy number or array."""

from typing import Any

import numpy as np

from .values import GRAINS, MARGIN, from_middle, grains, raised


def rank(x: Any) -> int:
    return np.ndim(x)


def size(x: Any) -> int:
    return np.size(x)


def total(x: Any) -> float:
    """Sums count in whole grains, which makes them the same in any order."""
    return int(np.sum(grains(np.float64(x)), dtype=np.int64)) / GRAINS


def moment(x: Any, centre: float, gain: float, order: int) -> float:
    return total(raised((np.float64(x) - centre) * gain, order)) / size(x)


def extremes(x: Any) -> tuple[float, float]:
    return float(np.min(x)), float(np.max(x))


def element(x: Any, index: int) -> float:
    return float(np.ravel(x)[index])


def peak(x: Any, sign: float) -> tuple[float, float]:
    """How far across and down the largest elements of `sign * x` lie on average, inside the margin."""
    rows, columns = np.atleast_2d(x).shape
    top, side = rows // MARGIN, columns // MARGIN
    inner = sign * np.atleast_2d(x)[top : rows - top, side : columns - side]
    down, across = np.nonzero(inner == inner.max())
    places = int(np.sum(across + side)), int(np.sum(down + top))
    return from_middle(places[0], len(down), columns), from_middle(places[1], len(down), rows)


def part(x: Any, start: int, stop: int) -> Any:
    return np.ravel(x)[start:stop]


def flattened(x: Any) -> Any:
    return np.ravel(x)


def full(like: Any, level: float) -> Any:
    return np.full(np.shape(like), level, np.float32)


def joined(x: Any, y: Any) -> Any:
    return np.append(x, y)


def flipped(x: Any) -> Any:
    return np.ravel(x)[::-1]


def changes(x: Any) -> Any:
    return np.diff(np.ravel(x))


def rolled(x: Any, places: int) -> Any:
    return np.roll(x, places, axis=-1)


def transposed(x: Any) -> Any:
    return np.atleast_2d(x).T


def cropped(x: Any, other: Any) -> Any:
    """The part of one array that pairs with another, element by element."""
    rows, columns = np.atleast_2d(other).shape
    block = np.atleast_2d(x)[:rows, :columns]
    return block if rank(x) == rank(other) == 2 else block[0]
