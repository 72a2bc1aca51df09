"""Plane geometry for kernels."""

from typing import Any

from .compiler.jit import Array, helper
from .maths import least
from .simd import WIDTH, any_of, filled, load, smallest, sqrt, where


@helper
def rotate(x: Any, y: Any, sine: Any, cosine: Any) -> tuple[Any, Any]:
    """Turn (x, y) anticlockwise by the angle with this sine and cosine."""
    return x * cosine - y * sine, x * sine + y * cosine


@helper
def length(x: Any, y: Any) -> Any:
    return sqrt(x * x + y * y)


@helper
def enter_circle(centre: tuple[Any, Any], squared_radius: Any, direction: tuple[Any, Any], reach: Any) -> Any:
    """`cast_at_circles` for one circle. Each of the numbers may be a vector."""
    x, y = centre
    along, across = x * direction[0] + y * direction[1], x * direction[1] - y * direction[0]
    square = squared_radius - across * across
    if WIDTH == 1 and not any_of(square >= 0.0):  # A GPU's root of a negative number takes a slow path.
        return reach
    entry = along - sqrt(square)  # NaN for a miss
    return least(where(entry > 0.0, entry, reach), reach)


@helper
def cast_at_circles(
    circles: tuple[Array, Array, Array], span: tuple[int, int], direction: tuple[float, float], reach: float
) -> float:
    """How far a ray from (0, 0) runs before it enters a circle; `reach` if it enters none.

    `circles` is x, y and the squared radius, each padded to whole vectors with radius 0. Circles outside
    the index range `span` may be skipped. `direction` has length 1. A circle around the origin is not seen.
    """
    xs, ys, squared_radii = circles
    nearest = filled(xs, reach)
    start = span[0] & -WIDTH
    while start < span[1]:
        nearest = enter_circle(
            (load(xs, start), load(ys, start)), load(squared_radii, start), direction, nearest
        )
        start += WIDTH
    return smallest(nearest)
