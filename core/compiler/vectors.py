"""The vector type and its operations. `core.simd` and `core.simd8` export them.

An operation on vectors takes their width. One that makes a vector from memory or from a number comes from a
factory, for one width.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from .jit import INLINED, Kernel

INT32 = ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype} x {width})")


def _make_llvm_type(element: Any, width: int) -> Any:
    """A vector of one element is a scalar to LLVM, whose NVPTX back end aborts on `<1 x i1>`."""
    return element if width == 1 else ir.VectorType(element, width)


def _make_constant(element: Any, width: int, value: int) -> Any:
    return _make_llvm_type(element, width)(value if width == 1 else [value] * width)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, _make_llvm_type(element, vector.width))


def primitive(definition: Callable[..., Any]) -> Kernel:
    """numba's `intrinsic`, with a type that kernels can call."""
    return intrinsic(definition)


def _get_common_type(*operands: Any) -> Any:
    """The vector with the widest elements among the operands, or float64 if they are all numbers."""
    vectors = [operand for operand in operands if isinstance(operand, VectorType)]
    if len(widths := {vector.width for vector in vectors}) > 1:
        raise TypeError(f"vectors of widths {sorted(widths)} cannot be combined")
    return max(vectors, key=lambda vector: getattr(vector.dtype, "bitwidth", 1), default=types.float64)


def _emit_shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT32, len(order)), order))


def _emit_conversion(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    if source == target or not isinstance(target, VectorType):
        return context.cast(builder, value, source, target)
    result = context.get_value_type(target)
    if not isinstance(source, VectorType):
        element = context.cast(builder, value, source, target.dtype)
        if target.width == 1:
            return element
        vector = builder.insert_element(result(ir.Undefined), element, INT32(0))
        return _emit_shuffle(builder, vector, vector, [0] * target.width)
    if source.dtype == types.boolean:
        return builder.uitofp(value, result)
    return builder.fpext(value, result) if target.dtype == types.float64 else builder.fptrunc(value, result)


def _emit_pointer(context: Any, builder: Any, row_type: Any, row: Any, start: Any, width: int) -> Any:
    array = context.make_array(row_type)(context, builder, row)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(width - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    stored = _make_llvm_type(context.get_data_type(row_type.dtype), width)
    return builder.bitcast(builder.gep(array.data, [start], inbounds=True), stored.as_pointer())


def _get_alignment(row: Any) -> int:
    """That of one element. A GPU splits an access that is not aligned into single bytes."""
    return getattr(row.dtype, "bitwidth", 8) // 8 if row.aligned else 1


def _is_row(row: Any) -> bool:
    return isinstance(row, types.Array) and row.ndim == 1 and row.layout == "C"


def _define_load(row: Any, width: int, *other_types: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _emit_pointer(context, builder, row, values[0], values[1], width)
        stored = builder.load(pointer, align=_get_alignment(row))
        return (
            builder.icmp_unsigned("!=", stored, stored.type(None)) if row.dtype == types.boolean else stored
        )

    return (VectorType(row.dtype, width)(row, types.intp, *other_types), generate) if _is_row(row) else None


def _define_store(row: Any, value: Any, width: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _emit_pointer(context, builder, row, values[0], values[1], width)
        vector = _emit_conversion(context, builder, values[2], value, VectorType(row.dtype, width))
        if row.dtype == types.boolean:
            vector = builder.zext(vector, _make_llvm_type(ir.IntType(8), width))
        builder.store(vector, pointer, align=_get_alignment(row))
        return context.get_dummy_value()

    is_valid = _is_row(row) and getattr(value, "width", width) == width
    return (types.none(row, types.intp, value), generate) if is_valid else None


@cache
def make_load(width: int) -> Kernel:
    def load(typing_context: Any, row: Any, start: Any) -> Any:
        return _define_load(row, width)

    return primitive(load)


@cache
def make_store(width: int) -> Kernel:
    def store(typing_context: Any, row: Any, start: Any, value: Any) -> Any:
        return _define_store(row, value, width)

    return primitive(store)


@primitive
def load_like(typing_context: Any, row: Any, start: Any, like: Any) -> Any:
    """`load` at the width of the vector `like`, so that one helper can serve several widths."""
    return _define_load(row, like.width, like)


@primitive
def store_vector(typing_context: Any, row: Any, start: Any, vector: Any) -> Any:
    """`store` at the width of the vector."""
    return _define_store(row, vector, vector.width)


@cache
def make_filled(width: int) -> Kernel:
    def filled(typing_context: Any, like: Any, number: Any) -> Any:
        result = VectorType(like.dtype, getattr(like, "width", width))
        return result(like, number), lambda context, builder, _, values: _emit_conversion(
            context, builder, values[1], number, result
        )

    return primitive(filled)


@cache
def make_positions(width: int) -> Kernel:
    def positions(typing_context: Any, like: Any) -> Any:
        result = VectorType(like.dtype, getattr(like, "width", width))
        elements = list(range(result.width)) if result.width > 1 else 0
        return result(like), lambda context, *_: ir.Constant(context.get_value_type(result), elements)

    return primitive(positions)


@cache
def make_conversion(dtype_name: str, width: int) -> Kernel:
    def convert(typing_context: Any, value: Any) -> Any:
        result = VectorType(getattr(types, dtype_name), getattr(value, "width", width))
        return result(value), lambda context, builder, _, values: _emit_conversion(
            context, builder, values[0], value, result
        )

    return primitive(convert)


def make_shuffle(*order: int) -> Kernel:
    """A function of two vectors that picks the elements at these indices of their concatenation."""

    def shuffle(typing_context: Any, first: Any, second: Any) -> Any:
        return VectorType(first.dtype, len(order))(
            first, second
        ), lambda _, builder, __, values: _emit_shuffle(builder, values[0], values[1], list(order))

    return primitive(shuffle)


@primitive
def any_of(typing_context: Any, conditions: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(getattr(conditions, "width", 1)))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(conditions), generate


@primitive
def where(typing_context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A vector condition needs at least one vector to choose from."""
    result = _get_common_type(if_true, if_false)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chosen = _emit_conversion(context, builder, values[1], if_true, result)
        other = _emit_conversion(context, builder, values[2], if_false, result)
        return builder.select(values[0], chosen, other)

    return result(condition, if_true, if_false), generate


@primitive
def power_of_two(typing_context: Any, exponent: Any) -> Any:
    """2 to an integer, finite power; 0 or infinity past the range of normal numbers."""
    result = _get_common_type(exponent)
    bits = getattr(result, "dtype", result).bitwidth
    bias, mantissa_bits = (127, 23) if bits == 32 else (1023, 52)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def emit_constant(number: float) -> Any:
            return _emit_conversion(context, builder, ir.DoubleType()(number), types.float64, result)

        value = values[0]
        for comparison, limit in ((">", emit_constant(-bias)), ("<", emit_constant(bias + 1))):
            value = builder.select(builder.fcmp_ordered(comparison, value, limit), value, limit)
        # This sum holds the biased exponent in its lowest bits.
        shifted = builder.fadd(value, emit_constant(2.0**mantissa_bits + bias))
        shift = _make_constant(ir.IntType(bits), getattr(result, "width", 1), mantissa_bits)
        return builder.bitcast(builder.shl(builder.bitcast(shifted, shift.type), shift), value.type)

    return result(result), generate


@primitive
def apply_horner(typing_context: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule as straight-line code. LLVM leaves a loop over a long tuple rolled, with a jump table."""
    result = _get_common_type(x)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        terms = zip(cgutils.unpack_tuple(builder, values[1]), coefficients, strict=True)
        value, *rest = (_emit_conversion(context, builder, term, kind, result) for term, kind in terms)
        for coefficient in rest:
            value = builder.fadd(builder.fmul(value, values[0]), coefficient)
        return value

    return result(result, coefficients), generate


@primitive
def exponent_of(typing_context: Any, vector: Any) -> Any:
    """The base 2 logarithm, rounded down, of a vector of positive, normal float32 numbers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shift, bias = (_make_constant(INT32, vector.width, number) for number in (23, 127))
        biased = builder.lshr(builder.bitcast(values[0], shift.type), shift)
        return builder.sitofp(builder.sub(biased, bias), values[0].type)

    is_valid = isinstance(vector, VectorType) and vector.dtype == types.float32
    return (vector(vector), generate) if is_valid else None


def _make_llvm_function(name: str) -> Kernel:
    def definition(typing_context: Any, operand: Any) -> Any:
        result = _get_common_type(operand)
        width, bits = getattr(result, "width", 1), getattr(result, "dtype", result).bitwidth
        suffix = f"f{bits}" if width == 1 else f"v{width}f{bits}"

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            function_type = ir.FunctionType(values[0].type, [values[0].type])
            function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}.{suffix}")
            return builder.call(function, values)

        return result(result), generate

    return primitive(definition)


sqrt = _make_llvm_function("sqrt")
floor = _make_llvm_function("floor")
magnitude = _make_llvm_function("fabs")


@primitive
def smallest(typing_context: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        minimum, half = values[0], vector.width // 2
        while half:
            other = _emit_shuffle(builder, minimum, minimum, [index ^ half for index in range(vector.width)])
            minimum = builder.select(builder.fcmp_ordered("<", minimum, other), minimum, other)
            half //= 2
        return minimum if vector.width == 1 else builder.extract_element(minimum, INT32(0))

    return vector.dtype(vector), generate


@primitive
def as_bits(typing_context: Any, conditions: Any) -> Any:
    """A vector of conditions as the lowest bits of a uint64."""
    return types.uint64(conditions), lambda _, builder, __, values: builder.zext(
        builder.bitcast(values[0], ir.IntType(conditions.width)), ir.IntType(64)
    )


# A full-period generator modulo 2**32, from Numerical Recipes. Only its high bits reach a float32.
MULTIPLIER, INCREMENT = 1664525, 1013904223


@primitive
def next_states(typing_context: Any, states: Any) -> Any:
    """Advance a vector of uint32 random states."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        multiplier, increment = (
            _make_constant(INT32, states.width, each) for each in (MULTIPLIER, INCREMENT)
        )
        return builder.add(builder.mul(values[0], multiplier), increment)

    return states(states), generate


@primitive
def signed(typing_context: Any, states: Any) -> Any:
    """A vector of uint32 as float32 from -2**31 to 2**31."""
    result = VectorType(types.float32, states.width)
    return result(states), lambda context, builder, _, values: builder.sitofp(
        values[0], context.get_value_type(result)
    )


def _define_operator(emit: Callable[[Any, Any, Any], Any], *operators: Any, compares: bool = False) -> None:
    @primitive
    def apply(typing_context: Any, left: Any, right: Any) -> Any:
        common = _get_common_type(left, right)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            first = _emit_conversion(context, builder, values[0], left, common)
            return emit(builder, first, _emit_conversion(context, builder, values[1], right, common))

        return (VectorType(types.boolean, common.width) if compares else common)(left, right), generate

    def for_vectors(left, right):  # noqa: ANN001, ANN202 - numba compares this signature with the lambda's
        if isinstance(_get_common_type(left, right), VectorType):
            return lambda left, right: apply(left, right)
        return None

    for python_operator in operators:
        overload(python_operator, jit_options=cast(Any, INLINED))(for_vectors)


_define_operator(lambda builder, a, b: builder.fadd(a, b), operator.add, operator.iadd)
_define_operator(lambda builder, a, b: builder.fsub(a, b), operator.sub, operator.isub)
_define_operator(lambda builder, a, b: builder.fmul(a, b), operator.mul, operator.imul)
_define_operator(lambda builder, a, b: builder.fdiv(a, b), operator.truediv, operator.itruediv)
_define_operator(lambda builder, a, b: builder.and_(a, b), operator.and_)
_define_operator(lambda builder, a, b: builder.or_(a, b), operator.or_, operator.ior)
for _symbol, _comparison in {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}.items():
    _define_operator(
        lambda builder, a, b, symbol=_symbol: builder.fcmp_ordered(symbol, a, b), _comparison, compares=True
    )
