"""Machine operations on scalars, arrays and function pointers that numba does not offer."""

import operator
import os
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import Kernel
from .vectors import primitive

STACK_ALIGNMENT = 64
COMPARED_BYTES = 32

yield_cpu: Kernel = types.ExternalFunction(
    "SwitchToThread" if os.name == "nt" else "sched_yield", types.int32()
)
"""Let another thread run on this core."""


def _allocate_on_stack(typing_context: Any, size: Any) -> Any:
    result = types.Array(types.float32, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = cgutils.alloca_once(builder, context.get_data_type(result.dtype), size=size.literal_value)
        data.align = STACK_ALIGNMENT
        array = context.make_array(result)(context, builder)
        length, stride = (context.get_constant(types.intp, number) for number in (size.literal_value, 4))
        context.populate_array(
            array, data=data, shape=[length], strides=[stride], itemsize=stride, meminfo=None
        )
        return array._getvalue()

    return (result(size), generate) if isinstance(size, types.IntegerLiteral) else None


allocate_on_stack: Kernel = intrinsic(prefer_literal=True)(_allocate_on_stack)
"""`allocate_on_stack(SIZE)` is an uninitialised float32 array. The size must be a constant."""


@primitive
def call_pointer(typing_context: Any, pointer: Any, arguments: Any) -> Any:
    """Run, inside a kernel, the kernel that `get_function_pointer` returned `pointer` for.

    The caller is then cached apart from its callees, and a pointer costs nothing to pass from Python,
    where one of numba's first-class functions costs tens of microseconds.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention, argument_types = context.call_conv, tuple(arguments)
        function_type = convention.get_function_type(types.none, argument_types)
        function = builder.inttoptr(values[0], function_type.as_pointer())
        unpacked = cgutils.unpack_tuple(builder, values[1])
        status, _ = convention.call_function(builder, function, types.none, argument_types, unpacked)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return types.none(pointer, arguments), generate


def make_switch(helpers: Sequence[Kernel]) -> Kernel:
    """`make_switch(helpers)(index, x, y, p)` is `helpers[index](x, y, p)`. They must all return one type."""
    choices = tuple(helpers)

    def definition(typing_context: Any, index: Any, x: Any, y: Any, p: Any) -> Any:
        callees = [choice._numba_type_ for choice in choices]
        calls = [callee.get_call_type(typing_context, (x, y, p), {}) for callee in callees]
        result = calls[0].return_type

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            chosen = cgutils.alloca_once(builder, context.get_value_type(result))
            end = builder.append_basic_block()
            cases = [builder.append_basic_block() for _ in choices]
            table = builder.switch(values[0], cases[0])
            for number, (case, callee, call) in enumerate(zip(cases, callees, calls, strict=True)):
                table.add_case(number, case)
                builder.position_at_end(case)
                value = context.get_function(callee, call)(builder, values[1:])
                builder.store(context.cast(builder, value, call.return_type, result), chosen)
                builder.branch(end)
            builder.position_at_end(end)
            return builder.load(chosen)

        return result(index, x, y, p), generate

    return primitive(definition)


@primitive
def fetch_and_add(typing_context: Any, counter: Any, amount: Any) -> Any:
    """Add to `counter[0]`, an int64, atomically, and return its earlier value."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", data, values[1], "monotonic")

    return (types.int64(counter, types.int64), generate) if counter.dtype == types.int64 else None


@primitive
def load_atomic(typing_context: Any, address: Any) -> Any:
    """Read the int64 at an address, which another thread or the host may write."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.load_atomic(
        builder.inttoptr(values[0], ir.IntType(64).as_pointer()), "monotonic", align=8
    )


@primitive
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start to fetch the cache line of `array.flat[index]`. An index out of range does no harm."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, int32 = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        function_type = ir.FunctionType(ir.VoidType(), [pointer, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(address, pointer), int32(0), int32(3), int32(1)])
        return context.get_dummy_value()

    return types.none(array, types.intp), generate


@primitive
def count_trailing_zeros(typing_context: Any, bits: Any) -> Any:
    """The index of the lowest set bit of an integer that is not 0."""
    return types.int64(types.uint64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)


@primitive
def clamp_float32(typing_context: Any, number: Any, low: Any, high: Any) -> Any:
    """One float32 within bounds. Comparisons would compile to branches, which are slow near a bound."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result, both = values[0], ir.FunctionType(ir.FloatType(), [ir.FloatType()] * 2)
        for name, bound in zip(("llvm.maxnum.f32", "llvm.minnum.f32"), values[1:], strict=True):
            result = builder.call(cgutils.get_or_insert_function(builder.module, both, name), [result, bound])
        return result

    return types.float32(*[types.float32] * 3), generate


@primitive
def compare_bytes(typing_context: Any, data: Any, first: Any, second: Any) -> Any:
    """One bit for each of `COMPARED_BYTES` bytes, set where those from `first` and from `second` differ."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        base = context.make_array(data)(context, builder, values[0]).data
        pointers = (builder.gep(base, [start]) for start in values[1:])
        vector = ir.VectorType(ir.IntType(8), COMPARED_BYTES).as_pointer()
        chunks = (builder.load(builder.bitcast(pointer, vector), align=1) for pointer in pointers)
        bits = builder.bitcast(builder.icmp_unsigned("!=", *chunks), ir.IntType(COMPARED_BYTES))
        return builder.zext(bits, ir.IntType(64))

    is_bytes = (data.dtype, data.layout) == (types.uint8, "C")
    return (types.int64(data, types.intp, types.intp), generate) if is_bytes else None


@primitive
def lane_of(typing_context: Any, data: Any, lane: Any) -> Any:
    """A NamedTuple like `data`, perhaps nested, with `array[lane]` for each array."""

    def get_row_type(kind: Any) -> Any:
        if isinstance(kind, types.NamedTuple | types.NamedUniTuple):
            return types.BaseTuple.from_types([get_row_type(member) for member in kind], kind.instance_class)
        return typing_context.resolve_function_type(operator.getitem, (kind, types.uintp), {}).return_type

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def emit_row(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.NamedTuple | types.NamedUniTuple):
                members = map(emit_row, kind, cgutils.unpack_tuple(builder, value), strict=True)
                return context.make_tuple(builder, get_row_type(kind), list(members))
            index = context.get_function(operator.getitem, get_row_type(kind)(kind, types.uintp))
            return index(builder, (value, values[1]))

        return emit_row(data, values[0])

    return get_row_type(data)(data, types.uintp), generate


@primitive
def view_flat(typing_context: Any, array: Any) -> Any:
    """`array.ravel()` of a C-contiguous array. numba's needs its runtime."""
    result = array.copy(ndim=1)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source, flat = (
            context.make_array(array)(context, builder, values[0]),
            context.make_array(result)(context, builder),
        )
        context.populate_array(
            flat,
            data=source.data,
            shape=[source.nitems],
            strides=[source.itemsize],
            itemsize=source.itemsize,
            meminfo=None,
        )
        return flat._getvalue()

    return (result(array), generate) if array.layout == "C" else None


def make_fixed_slice(size: int, readonly: bool) -> Kernel:
    """`slice(array, start)` is a view of constant length, so most of its bounds checks cost nothing."""

    def definition(typing_context: Any, array: Any, start: Any) -> Any:
        result = array.copy(readonly=readonly)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            part = context.make_array(result)(context, builder, values[0])
            part.data = cgutils.get_item_pointer(context, builder, result, part, [values[1]])
            part.nitems = context.get_constant(types.intp, size)
            part.shape = cgutils.pack_array(builder, [part.nitems])
            return part._getvalue()

        return result(array, types.intp), generate

    return primitive(definition)
