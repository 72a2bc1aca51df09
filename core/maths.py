"""Elementary functions as plain arithmetic: they vectorise, and agree on every CPU, which libm does not.

All but `log` take a number or a vector.
"""

import math
from typing import Any

from .compiler.jit import helper
from .compiler.vectors import apply_horner
from .simd import any_of, floor, magnitude, power_of_two, where

# Each constant is split so that its head times a small whole number is exact.
LN2_HEAD, LN2_TAIL = 0.693359375, -2.1219444005469058e-4
HALF_PI_HEAD, HALF_PI_TAIL = 1.5707963267341256, 6.077100506506192e-11

# Series coefficients, highest power first.
EXP_SERIES = tuple(1 / math.factorial(n) for n in range(12, -1, -1))
SIN_SERIES = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(7, -1, -1))
COS_SERIES = tuple((-1) ** n / math.factorial(2 * n) for n in range(8, -1, -1))
ATANH_SERIES = tuple(1 / (2 * n + 1) for n in range(10, -1, -1))

# A minimax fit of tanh(x) / x in x squared on [0, 9]; the relative error is 2.2e-8 before rounding.
TANH_RANGE = 9.0
TANH_NUMERATOR = (1.341982832e-08, 2.066126706e-05, 0.003498996344, 0.1338398049, 1.0)
TANH_DENOMINATOR = (7.804731958e-07, 0.0003291038814, 0.02589020739, 0.4671730198, 1.0)


@helper
def polynomial(x: Any, coefficients: tuple[float, ...]) -> Any:
    """The coefficients start with the highest power's."""
    return apply_horner(x, coefficients)


@helper
def least(first: Any, second: Any) -> Any:
    return where(first < second, first, second)


@helper
def greatest(first: Any, second: Any) -> Any:
    return where(first > second, first, second)


@helper
def clip(x: Any, low: Any, high: Any) -> Any:
    """NaN stays NaN."""
    return least(high, greatest(low, x))


@helper
def exp(x: Any) -> Any:
    """Results too small to be normal numbers are 0, and so never slow later arithmetic."""
    x = clip(x, -800.0, 800.0)
    doublings = floor(x * 1.4426950408889634 + 0.5)
    rest = x - doublings * LN2_HEAD - doublings * LN2_TAIL
    return polynomial(rest, EXP_SERIES) * power_of_two(doublings)


@helper
def tanh32(x: Any) -> Any:
    """tanh to float32 precision, at a third of the cost of `exp`."""
    x = clip(x, -TANH_RANGE, TANH_RANGE)
    square = x * x
    return x * polynomial(square, TANH_NUMERATOR) / polynomial(square, TANH_DENOMINATOR)


@helper
def log(x: float) -> float:
    """The natural logarithm of a positive, finite number."""
    mantissa, exponent = math.frexp(x)  # exact, so libm cannot change the result
    if mantissa < 0.7071067811865476:
        mantissa, exponent = 2.0 * mantissa, exponent - 1
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return 2.0 * ratio * polynomial(ratio * ratio, ATANH_SERIES) + exponent * LN2_TAIL + exponent * LN2_HEAD


@helper
def _small_sin_cos(angle: Any) -> tuple[Any, Any]:
    square = angle * angle
    return angle * polynomial(square, SIN_SERIES), polynomial(square, COS_SERIES)


@helper
def sin_cos(angle: Any) -> tuple[Any, Any]:
    """Sine and cosine, within 1e-15 up to a million radians."""
    if not any_of(magnitude(angle) > 0.75):
        return _small_sin_cos(angle)  # the same bits, with no turn to take off
    quarters = floor(angle * (2.0 / math.pi) + 0.5)
    rest = angle - quarters * HALF_PI_HEAD - quarters * HALF_PI_TAIL
    sine, cosine = _small_sin_cos(rest)
    halves = floor(0.5 * quarters)
    odd_quarter = quarters > 2.0 * halves
    sign = 1.0 - 2.0 * (halves - 2.0 * floor(0.5 * halves))
    return sign * where(odd_quarter, cosine, sine), sign * where(odd_quarter, 0.0 - sine, cosine)
