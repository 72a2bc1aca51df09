"""The entry function of a specialised module, which builds a kernel's arguments from their bindings."""

from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .bindings import RAISED, STATUS, THREAD_COUNT, WORKSPACE, Binding, UnsupportedError, flatten, get_order
from .jit import KERNELS_BY_POINTER, Array
from .target import Target

ENTRY, BODY = "evolarium_entry", "evolarium_body"
ALIGNMENT = 64
MAX_LOCAL_BYTES = 48 * 1024
"""Of one GPU thread. The driver reserves a kernel's share for every thread that the GPU can hold."""
MAX_SMALL_STATE_BYTES = 16 * 1024
"""A thread with more state than this takes slow steps."""

BYTE, INT32, INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
POINTER = BYTE.as_pointer()


class Entry(NamedTuple):
    module: ir.Module
    callees: list[Any]
    """numba's compile result of each kernel that the module calls."""
    state_size: int
    """The bytes of all of a thread's private arrays."""
    workspace_size: int
    """The bytes of those that are not on its stack."""
    workspace_values: list[tuple[int, bytes]]
    """The offset and initial contents of each of those arrays that does not start at zero."""


def build_entry(compiled: Any, arguments: tuple[Any, ...], bindings: list[Binding], target: Target) -> Entry:
    """`compiled` is numba's result for the example `arguments`. `bindings` has one item for each leaf."""
    return _EntryBuilder(compiled, arguments, bindings, target).build()


def _is_zero(array: Array) -> bool:
    return not np.count_nonzero(np.ravel(array).view(np.uint8))


class _EntryBuilder:
    """The body takes each array through a `noalias` parameter, which LLVM remembers when it inlines it."""

    def __init__(
        self, compiled: Any, arguments: tuple[Any, ...], bindings: list[Binding], target: Target
    ) -> None:
        self._compiled, self._context, self._target = compiled, compiled.target_context, target
        self._arguments, self._leaves = arguments, list(zip(bindings, flatten(arguments), strict=True))
        self._module, self._callees = ir.Module("entry"), [compiled]
        self._is_threaded = Binding.THREAD_INDEX in bindings
        self._word_types: list[Any] = [INT64, POINTER, POINTER]
        for binding, leaf in self._leaves:
            if binding is Binding.SCALAR:
                self._word_types.append(INT64)
            elif binding in (Binding.FIXED_ARRAY, Binding.ARRAY):
                self._word_types += [POINTER] + [INT64] * (leaf.ndim if binding is Binding.ARRAY else 0)
        self._offsets, self._workspace_size = self._plan_workspace()

    def _plan_workspace(self) -> tuple[dict[int, int], int]:
        """The offset of each private array that is not on the stack, by leaf index, and their total size.

        A kernel without threads keeps its state from call to call, so none of it is on the stack.
        """
        sizes = {
            i: leaf.nbytes for i, (binding, leaf) in enumerate(self._leaves) if binding is Binding.PRIVATE
        }
        offsets, total, stack_bytes = {}, 0, 0
        for index in sorted(sizes, key=sizes.__getitem__):
            stack_bytes += sizes[index]
            if not self._is_threaded or stack_bytes > MAX_LOCAL_BYTES:
                offsets[index] = total
                total += -(-sizes[index] // ALIGNMENT) * ALIGNMENT
        return offsets, total

    def build(self) -> Entry:
        body = self._define_body()
        (self._define_cuda_entry if self._target.kind == "cuda" else self._define_cpu_entry)(body)
        arrays = [(offset, self._leaves[index][1]) for index, offset in self._offsets.items()]
        values = [
            (offset, array.tobytes(get_order(array))) for offset, array in arrays if not _is_zero(array)
        ]
        state_size = sum(leaf.nbytes for binding, leaf in self._leaves if binding is Binding.PRIVATE)
        return Entry(self._module, self._callees, state_size, self._workspace_size, values)

    def _define_function(self, name: str, parameter_types: list[Any]) -> tuple[Any, Any]:
        function = ir.Function(self._module, ir.FunctionType(ir.VoidType(), parameter_types), name)
        for parameter in function.args:
            if parameter.type == POINTER:
                parameter.add_attribute("noalias")
        return function, ir.IRBuilder(function.append_basic_block())

    def _define_cuda_entry(self, body: Any) -> None:
        function, builder = self._define_function(ENTRY, self._word_types)
        function.calling_convention = "ptx_kernel"

        def read_register(name: str) -> Any:
            intrinsic = ir.Function(
                self._module, ir.FunctionType(INT32, []), f"llvm.nvvm.read.ptx.sreg.{name}.x"
            )
            return builder.zext(builder.call(intrinsic, []), INT64)

        index = builder.add(builder.mul(read_register("ctaid"), read_register("ntid")), read_register("tid"))
        with builder.if_then(builder.icmp_unsigned("<", index, function.args[THREAD_COUNT])):
            self._emit_body_call(builder, body, list(function.args), index)
        builder.ret_void()

    def _define_cpu_entry(self, body: Any) -> None:
        """It takes the address of the words, and runs a threaded kernel's threads one after another."""
        function, builder = self._define_function(ENTRY, [INT64.as_pointer()])
        function.attributes.add("nounwind")  # llvmlite prints no attributes if this set is empty.
        function.attributes.alignstack = ALIGNMENT  # Otherwise spilled vectors straddle cache lines.
        words = [
            builder.load(
                builder.bitcast(builder.gep(function.args[0], [INT64(index)]), word_type.as_pointer())
            )
            for index, word_type in enumerate(self._word_types)
        ]
        with cgutils.for_range(builder, words[THREAD_COUNT] if self._is_threaded else INT64(1)) as loop:
            self._emit_body_call(builder, body, words, loop.index)
        builder.ret_void()

    def _emit_body_call(self, builder: Any, body: Any, words: list[Any], index: Any) -> None:
        workspace = builder.gep(words[WORKSPACE], [builder.mul(index, INT64(self._workspace_size))])
        arrays = [builder.gep(workspace, [INT64(offset)], inbounds=True) for offset in self._offsets.values()]
        builder.call(body, [index, *words, *arrays])

    def _define_body(self) -> Any:
        parameter_types = [INT64, *self._word_types, *[POINTER] * len(self._offsets)]
        function, builder = self._define_function(BODY, parameter_types)
        self._thread_index, *parameters = function.args
        self._words = iter(parameters[WORKSPACE + 1 :])
        self._workspace_arrays = dict(zip(self._offsets, parameters[len(self._word_types) :], strict=True))
        for parameter in self._workspace_arrays.values():
            parameter.attributes.align = ALIGNMENT
        self._builder, self._leaf_indices = builder, iter(range(len(self._leaves)))
        signature = self._compiled.signature
        values = list(map(self._emit_value, signature.args, self._arguments, strict=True))
        status, result = self._context.call_conv.call_function(
            builder, self._declare(self._compiled), signature.return_type, signature.args, values
        )
        status_pointer = builder.bitcast(parameters[STATUS], INT64.as_pointer())
        with builder.if_else(status.is_error, likely=False) as (on_error, on_success):
            with on_error:
                builder.store(INT64(RAISED), status_pointer)
            with on_success:
                if signature.return_type == types.boolean:
                    builder.store(builder.zext(result, INT64), status_pointer)
        builder.ret_void()
        return function

    def _declare(self, compiled: Any) -> Any:
        signature = compiled.signature
        function_type = self._context.call_conv.get_function_type(signature.return_type, signature.args)
        return cgutils.get_or_insert_function(self._module, function_type, compiled.fndesc.llvm_func_name)

    def _emit_value(self, value_type: Any, value: Any) -> Any:
        if isinstance(value, tuple):
            items = list(map(self._emit_value, value_type, value, strict=True))
            return self._context.make_tuple(self._builder, value_type, items)
        index = next(self._leaf_indices)
        binding = self._leaves[index][0]
        if isinstance(value, np.ndarray):
            return self._emit_array(value_type, value, binding, index)
        if binding is Binding.THREAD_INDEX:
            return self._thread_index
        if binding is Binding.SCALAR:
            word, source = next(self._words), types.int64
            if value_type == types.boolean:
                return self._builder.trunc(word, ir.IntType(1))
            if isinstance(value_type, types.Float):
                word, source = self._builder.bitcast(word, ir.DoubleType()), types.float64
            return self._context.cast(self._builder, word, source, value_type)
        if type(value) is int and value in KERNELS_BY_POINTER:
            self._callees.append(callee := KERNELS_BY_POINTER[value][1])
            return self._builder.ptrtoint(self._declare(callee), INT64)
        if value is None:
            return self._context.get_dummy_value()
        if not isinstance(value_type, types.Boolean | types.Integer | types.Float):
            raise UnsupportedError(f"a kernel's argument has the type {numba.typeof(value)}")
        return self._context.get_constant(value_type, np.asarray(value).item())

    def _emit_array(self, array_type: Any, example: Array, binding: Binding, index: int) -> Any:
        builder, shape = self._builder, [INT64(size) for size in example.shape]
        if binding is Binding.CONSTANT:
            data = self._define_constant(example)
        elif binding is not Binding.PRIVATE:
            data = next(self._words)
            if self._target.kind == "cuda":
                data.attributes.align = 16
            if binding is Binding.ARRAY:
                shape = [next(self._words) for _ in shape]
        elif index in self._workspace_arrays:
            data = self._workspace_arrays[index]
        else:
            data = self._emit_stack_copy(example)
        strides, stride = list[Any](shape), INT64(example.itemsize)
        for axis in range(len(shape))[:: 1 if get_order(example) == "F" else -1]:
            strides[axis], stride = stride, builder.mul(stride, shape[axis])
        array = self._context.make_array(array_type)(self._context, builder)
        data, itemsize = builder.bitcast(data, array.data.type), INT64(example.itemsize)
        self._context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=itemsize, meminfo=None
        )
        return array._getvalue()

    def _define_constant(self, array: Array) -> Any:
        value = ir.Constant(ir.ArrayType(BYTE, array.nbytes), bytearray(array.tobytes(get_order(array))))
        variable: Any = ir.GlobalVariable(self._module, value.type, self._module.get_unique_name("constant"))
        variable.initializer, variable.global_constant = value, True
        variable.linkage, variable.align = "internal", ALIGNMENT
        return self._builder.bitcast(variable, POINTER)

    def _emit_stack_copy(self, array: Array) -> Any:
        builder = self._builder
        data = builder.alloca(ir.ArrayType(BYTE, max(1, array.nbytes)))
        data.align = 16
        data = builder.bitcast(data, POINTER)
        if _is_zero(array):
            cgutils.memset(builder, data, INT64(array.nbytes), 0)
        else:
            cgutils.raw_memcpy(builder, data, self._define_constant(array), INT64(array.nbytes), 1)
        return data
