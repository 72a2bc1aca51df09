"""The functions of whole arrays. As in `cgp.functions`, a docstring is the formula, and exports copy them.

Here x and y are scalars, vectors or matrices, and p and the numbers taken from arrays are float64.
"""

import math
from collections.abc import Callable

from ...core import helper
from ...core.compiler.intrinsics import make_switch
from ...core.compiler.jit import Kernel, routine
from ..cgp.functions import FUNCTIONS, Function
from ..cgp.genome import pick
from .arranging import changes, flattened, flipped, full, joined, part, rolled, transposed
from .values import Value, element, extremes, moment, peak, rank, size, total

REDUCTIONS: list[Function] = []
"""These give a number."""
ARRANGEMENTS: list[Function] = []
WIRES: set[str] = set()
"""Functions that pass a scalar x through, and so are called only with an array."""
GAP_GAIN = 2.0
"""Things matter to each other when they are near, so a gap of a quarter of the array is 1."""


def _node(kind: list[Function], wire: bool = True) -> Callable[[Kernel], Kernel]:
    def add(rule: Kernel) -> Kernel:
        kind.append(Function(rule.__name__, compiled := helper(rule)))
        WIRES.update([rule.__name__] * wire)
        return compiled

    return add


@helper
def mean_of(x: Value) -> float:
    return total(x) / size(x) if rank(x) else element(x, 0)


@helper
def _place(x: Value, number: float) -> int:
    """An index into x, for a number from -1 to 1."""
    return pick((number + 1.0) / 2.0, size(x))


@routine
def _shape_moments(x: Value, order: int) -> tuple[float, float, float]:
    """The range of x, and in that unit its variance and its central moment of this order; or all 0."""
    low, high = extremes(x)
    if high == low:
        return 0.0, 0.0, 0.0
    centre, gain = min(max(mean_of(x), low), high), 1.0 / (high - low)
    variance = moment(x, centre, gain, 2)
    return high - low, variance, variance if order == 2 else moment(x, centre, gain, order)


@_node(REDUCTIONS, wire=False)
def deviation(x: Value, y: Value, p: float) -> float:
    """std({x})"""
    unit, variance, _ = _shape_moments(x, 2)
    return unit * math.sqrt(variance * size(x) / max(1, size(x) - 1))


@_node(REDUCTIONS)
def skew(x: Value, y: Value, p: float) -> float:
    """skew({x})"""
    _, variance, third = _shape_moments(x, 3)
    return third / (variance * math.sqrt(variance)) if variance else 0.0


@_node(REDUCTIONS)
def kurtosis(x: Value, y: Value, p: float) -> float:
    """kurtosis({x})"""
    _, variance, fourth = _shape_moments(x, 4)
    return fourth / (variance * variance) - 3.0 if variance else 0.0


@_node(REDUCTIONS)
def span(x: Value, y: Value, p: float) -> float:
    """ptp({x}) - 1"""
    low, high = extremes(x)
    return high - low - 1.0


@_node(REDUCTIONS)
def mean(x: Value, y: Value, p: float) -> float:
    """mean({x})"""
    return mean_of(x)


@_node(REDUCTIONS)
def summed(x: Value, y: Value, p: float) -> float:
    """sum({x})"""
    return total(x)


@_node(REDUCTIONS)
def largest(x: Value, y: Value, p: float) -> float:
    """max({x})"""
    return extremes(x)[1]


@_node(REDUCTIONS)
def smallest(x: Value, y: Value, p: float) -> float:
    """min({x})"""
    return extremes(x)[0]


@_node(REDUCTIONS)
def index_y(x: Value, y: Value, p: float) -> float:
    """at({x}, {y})"""
    return element(x, _place(x, mean_of(y)))


@_node(REDUCTIONS)
def index_p(x: Value, y: Value, p: float) -> float:
    """at({x}, {p})"""
    return element(x, _place(x, p))


@_node(REDUCTIONS)
def first(x: Value, y: Value, p: float) -> float:
    """first({x})"""
    return element(x, 0)


@_node(REDUCTIONS)
def final(x: Value, y: Value, p: float) -> float:
    """final({x})"""
    return element(x, size(x) - 1)


@_node(REDUCTIONS)
def mean_difference(x: Value, y: Value, p: float) -> float:
    """mean(diff({x}))"""
    return (element(x, size(x) - 1) - element(x, 0)) / max(1, size(x) - 1)


@_node(ARRANGEMENTS)
def between(x: Value, y: Value, p: float) -> Value:
    """between({x}, {y}, {p})"""
    one, other = _place(x, mean_of(y)), _place(x, p)
    return part(x, min(one, other), max(one, other) + int(one != other))


@_node(ARRANGEMENTS)
def before(x: Value, y: Value, p: float) -> Value:
    """before({x}, {p})"""
    return part(x, 0, _place(x, p) + 1) if size(x) > 1 else x


@_node(ARRANGEMENTS)
def after(x: Value, y: Value, p: float) -> Value:
    """after({x}, {p})"""
    return part(x, _place(x, p), size(x)) if size(x) > 1 else x


@_node(ARRANGEMENTS)
def flatten(x: Value, y: Value, p: float) -> Value:
    """flatten({x})"""
    return flattened(x)


@_node(ARRANGEMENTS)
def reverse(x: Value, y: Value, p: float) -> Value:
    """reverse({x})"""
    return flipped(x)


@_node(ARRANGEMENTS)
def differences(x: Value, y: Value, p: float) -> Value:
    """diff({x})"""
    return changes(x)


@_node(ARRANGEMENTS)
def rotate(x: Value, y: Value, p: float) -> Value:
    """roll({x}, ceil({p}))"""
    return rolled(x, math.ceil(p))


@_node(ARRANGEMENTS)
def transpose(x: Value, y: Value, p: float) -> Value:
    """transpose({x})"""
    return transposed(x)


@_node(ARRANGEMENTS, wire=False)
def push_back(x: Value, y: Value, p: float) -> Value:
    """join({x}, {y})"""
    return joined(x, y)


@_node(ARRANGEMENTS, wire=False)
def push_front(x: Value, y: Value, p: float) -> Value:
    """join({y}, {x})"""
    return joined(y, x)


@_node(ARRANGEMENTS, wire=False)
def spread(x: Value, y: Value, p: float) -> Value:
    """spread({x}, {y})"""
    return full(y, mean_of(x)) if rank(y) or not rank(x) else full(x, mean_of(y))


@_node(ARRANGEMENTS, wire=False)
def as_array(x: Value, y: Value, p: float) -> Value:
    """array({x})"""
    return x if rank(x) else flattened(x)


@_node(ARRANGEMENTS, wire=False)
def same_x(x: Value, y: Value, p: float) -> Value:
    """{x}"""
    return x


@_node(ARRANGEMENTS, wire=False)
def same_y(x: Value, y: Value, p: float) -> Value:
    """{y}"""
    return y


@_node(ARRANGEMENTS, wire=False)
def fill_p(x: Value, y: Value, p: float) -> Value:
    """full_like({x}, {p})"""
    return full(x, p)


@_node(ARRANGEMENTS, wire=False)
def zeros(x: Value, y: Value, p: float) -> Value:
    """zeros_like({x})"""
    return full(x, 0.0)


@_node(ARRANGEMENTS, wire=False)
def ones(x: Value, y: Value, p: float) -> Value:
    """ones_like({x})"""
    return full(x, 1.0)


PAPER_FUNCTIONS = (
    *("average", "distance", "multiply", "power", "norm", "less", "greater", "maximum", "minimum", "scale"),
    *("inverse", "absolute", "root", "power_p1", "expx", "sine", "cosine", "arccos", "arcsin", "arctan"),
    *("nearest", "round_up", "round_down", "constant"),
    *(function.name for function in (*REDUCTIONS, *ARRANGEMENTS)),
)
"""The 54 of the authors' program."""


@_node(REDUCTIONS)
def peak_across(x: Value, y: Value, p: float) -> float:
    """peak_across({x})"""
    return peak(x, 1.0)[0]


@_node(REDUCTIONS)
def peak_down(x: Value, y: Value, p: float) -> float:
    """peak_down({x})"""
    return peak(x, 1.0)[1]


@_node(REDUCTIONS)
def gap_across(x: Value, y: Value, p: float) -> float:
    """gap_across({x})"""
    return GAP_GAIN * (peak(x, 1.0)[0] - peak(x, -1.0)[0])


@_node(REDUCTIONS)
def gap_down(x: Value, y: Value, p: float) -> float:
    """gap_down({x})"""
    return GAP_GAIN * (peak(x, 1.0)[1] - peak(x, -1.0)[1])


CATALOGUE = (*FUNCTIONS, *REDUCTIONS, *ARRANGEMENTS)
reduce = make_switch([function.rule for function in REDUCTIONS])
arrange = make_switch([function.rule for function in ARRANGEMENTS])
