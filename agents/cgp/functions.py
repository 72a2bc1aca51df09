"""The functions that a node can have, each of its two sources x and y and its parameter p.

All three are float32 and from -1 to 1, so short series serve. A function is plain arithmetic that works on
the interpreter's vectors and on numpy's arrays alike, with the same bits, and exports copy its source.
Its docstring is its formula, and says which of the three it reads.
"""

import math
from typing import NamedTuple

from ...core import helper
from ...core.compiler.intrinsics import make_switch
from ...core.compiler.jit import Kernel
from ...core.compiler.vectors import exponent_of
from ...core.maths import ATANH_SERIES, COS_SERIES, SIN_SERIES, clip, exp, greatest, least, polynomial
from ...core.simd import Vector, as_float32, floor, magnitude, power_of_two, sqrt, where

TINY = 1e-18
"""Values this small become 0, so that no product of two is denormal and slow."""
ROUNDER = 1.5 * 2.0**23
"""A float32 sum of this size has no room for a fraction."""

SINE_TERMS, COSINE_TERMS, LOG_TERMS = SIN_SERIES[-6:], COS_SERIES[-6:], ATANH_SERIES[-5:]
# Chebyshev fits to 1e-8, in a form that makes the functions exact at 0 and 1.
ARCTAN_TERMS = (
    *(0.00162327538, -0.00920360538, 0.0245224291, -0.0429774276, 0.0601269601),
    *(-0.0778952134, 0.103426045, -0.151171877, 0.273239534),
)
EXPX_TERMS = (
    *(1.81211318e-06, 1.65701766e-05, 0.000131665462, 0.000939763219),
    *(0.00578979646, 0.0300388666, 0.12703494, 0.418023292),
)


class Function(NamedTuple):
    name: str
    rule: Kernel

    @property
    def formula(self) -> str:
        return (self.rule.__doc__ or "").partition("\n")[0]

    def reads(self, argument: str) -> bool:
        return "{" + argument + "}" in self.formula


FUNCTIONS: list[Function] = []


def _node(rule: Kernel) -> Kernel:
    FUNCTIONS.append(Function(rule.__name__, compiled := helper(rule)))
    return compiled


@helper
def settle(value: Vector) -> Vector:
    """What a node keeps: the value within -1 and 1, and 0 for NaN."""
    return where(magnitude(value) > TINY, clip(value, -1.0, 1.0), 0.0)


@helper
def _raised(base: Vector, exponent: Vector) -> Vector:
    """For a base from 0 to 1 and an exponent from 0 up."""
    positive = greatest(base, TINY)
    doublings = exponent_of(positive * math.sqrt(2.0))
    mantissa = positive * power_of_two(0.0 - doublings)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    logarithm = 2.0 * ratio * polynomial(ratio * ratio, LOG_TERMS) + doublings * 0.6931471805599453
    return where(base > 0.0, exp(exponent * logarithm), as_float32(exponent <= 0.0))


@_node
def constant(x: Vector, y: Vector, p: Vector) -> Vector:
    """{p}"""
    return p


@_node
def root(x: Vector, y: Vector, p: Vector) -> Vector:
    """sqrt(abs({x}))"""
    return sqrt(magnitude(x))


@_node
def square(x: Vector, y: Vector, p: Vector) -> Vector:
    """{x} ** 2"""
    return x * x


@_node
def power_p(x: Vector, y: Vector, p: Vector) -> Vector:
    """abs({x}) ** abs({p})"""
    return _raised(magnitude(x), magnitude(p))


@_node
def expx(x: Vector, y: Vector, p: Vector) -> Vector:
    """expm1({x}) / expm1(1)"""
    return x * (1.0 + (x - 1.0) * polynomial(x, EXPX_TERMS))


@_node
def sine(x: Vector, y: Vector, p: Vector) -> Vector:
    """sin({x})"""
    return x * polynomial(x * x, SINE_TERMS)


@_node
def cosine(x: Vector, y: Vector, p: Vector) -> Vector:
    """cos({x})"""
    return polynomial(x * x, COSINE_TERMS)


@_node
def scale(x: Vector, y: Vector, p: Vector) -> Vector:
    """{p} * {x}"""
    return p * x


@_node
def sign(x: Vector, y: Vector, p: Vector) -> Vector:
    """1 if {x} >= 0 else -1"""
    return 2.0 * as_float32(x >= 0.0) - 1.0


@_node
def arccos(x: Vector, y: Vector, p: Vector) -> Vector:
    """acos({x}) / pi"""
    return 0.5 - 0.5 * arcsin(x, y, p)


@_node
def arcsin(x: Vector, y: Vector, p: Vector) -> Vector:
    """asin({x}) * 2 / pi"""
    return arctan(x / (1.0 + sqrt((1.0 - x) * (1.0 + x))), y, p)


@_node
def arctan(x: Vector, y: Vector, p: Vector) -> Vector:
    """atan({x}) * 4 / pi"""
    return x * (1.0 + (1.0 - x * x) * polynomial(x * x, ARCTAN_TERMS))


@_node
def nearest(x: Vector, y: Vector, p: Vector) -> Vector:
    """round({x})"""
    return x + ROUNDER - ROUNDER


@_node
def round_up(x: Vector, y: Vector, p: Vector) -> Vector:
    """ceil({x})"""
    return 0.0 - floor(0.0 - x)


@_node
def round_down(x: Vector, y: Vector, p: Vector) -> Vector:
    """floor({x})"""
    return floor(x)


@_node
def power(x: Vector, y: Vector, p: Vector) -> Vector:
    """abs({x}) ** abs({y})"""
    return _raised(magnitude(x), magnitude(y))


@_node
def norm(x: Vector, y: Vector, p: Vector) -> Vector:
    """hypot({x}, {y}) / sqrt(2)"""
    return sqrt((x * x + y * y) * 0.5)


@_node
def average(x: Vector, y: Vector, p: Vector) -> Vector:
    """({x} + {y}) / 2"""
    return (x + y) * 0.5


@_node
def distance(x: Vector, y: Vector, p: Vector) -> Vector:
    """abs({x} - {y}) / 2"""
    return magnitude(x - y) * 0.5


@_node
def multiply(x: Vector, y: Vector, p: Vector) -> Vector:
    """{x} * {y}"""
    return x * y


@_node
def greater(x: Vector, y: Vector, p: Vector) -> Vector:
    """{x} > {y}"""
    return as_float32(x > y)


@_node
def minimum(x: Vector, y: Vector, p: Vector) -> Vector:
    """min({x}, {y})"""
    return least(x, y)


@_node
def maximum(x: Vector, y: Vector, p: Vector) -> Vector:
    """max({x}, {y})"""
    return greatest(x, y)


THESIS_FUNCTIONS = tuple(function.name for function in FUNCTIONS)
"""The 23 above, which section 3.2 of the thesis uses on all its benchmarks."""


@_node
def add(x: Vector, y: Vector, p: Vector) -> Vector:
    """clip({x} + {y})"""
    return clip(x + y, -1.0, 1.0)


@_node
def subtract(x: Vector, y: Vector, p: Vector) -> Vector:
    """clip({x} - {y})"""
    return clip(x - y, -1.0, 1.0)


@_node
def divide(x: Vector, y: Vector, p: Vector) -> Vector:
    """clip({x} / {y})"""
    return clip(x / y, -1.0, 1.0)


@_node
def at_least(x: Vector, y: Vector, p: Vector) -> Vector:
    """{x} >= {y}"""
    return as_float32(x >= y)


@_node
def less(x: Vector, y: Vector, p: Vector) -> Vector:
    """{x} < {y}"""
    return as_float32(x < y)


@_node
def absolute(x: Vector, y: Vector, p: Vector) -> Vector:
    """abs({x})"""
    return magnitude(x)


@_node
def inverse(x: Vector, y: Vector, p: Vector) -> Vector:
    """1 / {x}"""
    return 1.0 / x


@_node
def power_p1(x: Vector, y: Vector, p: Vector) -> Vector:
    """abs({x}) ** ({p} + 1)"""
    return _raised(magnitude(x), p + 1.0)


@_node
def add_scaled(x: Vector, y: Vector, p: Vector) -> Vector:
    """clip({x} + {p} * {y})"""
    return clip(x + p * y, -1.0, 1.0)


@_node
def shift(x: Vector, y: Vector, p: Vector) -> Vector:
    """clip({x} + {p})"""
    return clip(x + p, -1.0, 1.0)


@_node
def amplify(x: Vector, y: Vector, p: Vector) -> Vector:
    """clip(8 * {p} * {x})"""
    return clip(8.0 * p * x, -1.0, 1.0)


@_node
def sawtooth(x: Vector, y: Vector, p: Vector) -> Vector:
    """wrap({x} + {p} ** 3)"""
    phase = x + p * p * p
    return phase - 2.0 * floor(0.5 * (phase + 1.0))


NEURON_FUNCTIONS = (
    *("root", "square", "power", "expx", "sine", "cosine", "norm", "multiply", "greater", "constant"),
    *("minimum", "maximum", "nearest", "round_down", "add", "subtract", "divide", "at_least"),
)
"""The 18 from which chapters 4 and 7 of the thesis build neurons."""

CLOCKS = {"sawtooth"}
"""The x of these is their own last value, whatever the genes say, and they take no weight."""

apply = make_switch([function.rule for function in FUNCTIONS])
"""`apply(index, x, y, p)` runs `FUNCTIONS[index]`."""
