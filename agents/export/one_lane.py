"""`core.simd` for exports, in which a vector is a numpy number or array. Numbers take its type there too."""

from typing import Any

import numpy as np

WIDTH = 1


def load(row: Any, lane: int) -> Any:
    return row[lane]


def store(row: Any, lane: int, value: Any) -> None:
    row[lane] = value


def filled(like: Any, number: Any) -> Any:
    return like.dtype.type(number)


def as_float32(value: Any) -> Any:
    return np.float32(value)


def as_float64(value: Any) -> Any:
    return np.float64(value)


def any_of(conditions: Any) -> Any:
    return np.any(conditions)


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    return np.where(condition, if_true, if_false)[()]


def sqrt(x: Any) -> Any:
    return np.sqrt(x)


def floor(x: Any) -> Any:
    return np.floor(x)


def magnitude(x: Any) -> Any:
    return np.abs(x)


def power_of_two(exponent: Any) -> Any:
    one = np.ones_like(exponent)
    power = np.ldexp(one, np.int32(np.clip(exponent, -2000, 2000)))
    return where(exponent >= np.finfo(one.dtype).minexp, power, 0.0)


def apply_horner(x: Any, coefficients: tuple[float, ...]) -> Any:
    value = coefficients[0]
    for coefficient in coefficients[1:]:
        value = value * x + coefficient
    return value


def exponent_of(x: Any) -> Any:
    return np.float32(np.frexp(x)[1] - 1)
