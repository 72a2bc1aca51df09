"""Linking kernels into one specialised LLVM module, and emitting it for a target.

This runs only in a child process: it sets LLVM's global options, and a failed LLVM assertion aborts.
"""

from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

from . import nvptx
from .bindings import Binding, UnsupportedError, flatten
from .entry import BODY, ENTRY, MAX_SMALL_STATE_BYTES, build_entry
from .jit import Kernel, compile_kernel
from .module import Module
from .target import WIDTH_VARIABLE, Target

MAX_CALL_DEPTH = 8
"""Of calls by pointer. Each level takes one round of inlining."""
CPU_UNROLL_THRESHOLD, GPU_UNROLL_THRESHOLD, LARGE_STATE_UNROLL_THRESHOLD = 1200, 6000, 300
"""A GPU keeps an array in registers only if every loop over it is unrolled. A large state never fits."""
UNROLL_ROUNDS = 3
"""A loop's length often becomes a constant only when the loop around it has been unrolled."""
EXACT_FUNCTIONS = ("sqrt", "fabs", "floor", "ceil", "trunc", "rint", "round", "copysign")
"""The libm functions whose result IEEE 754 fixes. LLVM has an intrinsic for each."""


def get_child_environment(target: Target) -> dict[str, str]:
    """The variables of a process that compiles for the target.

    Loops that numba has vectorised for unknown lengths optimise poorly once the lengths are constants.
    """
    return {WIDTH_VARIABLE: str(target.width), "NUMBA_OPT": "1", "NUMBA_LOOP_VECTORIZE": "0"}


def compile_module(
    function: Kernel, arguments: tuple[Any, ...], bindings: list[Binding], target: Target
) -> Module:
    """Specialise a kernel for example `arguments`. `bindings` has one item for each of their leaves."""
    entry = build_entry(compile_kernel(function, arguments), arguments, bindings, target)
    if any(compiled.library.has_dynamic_globals for compiled in entry.callees):
        raise UnsupportedError(
            "a kernel reads a large global array by address; pass it in the task's constants"
        )
    linker = _Linker(target)
    linker.add(entry.module, *entry.callees, _define_exact_functions())
    if target.kind == "cuda":
        linker.add(*nvptx.define_remainders())
        linker.edit(nvptx.replace_remainders)
        if any(
            nvptx.is_misaligned(leaf.dtype) for leaf in flatten(arguments) if isinstance(leaf, np.ndarray)
        ):
            linker.edit(nvptx.forget_alignment)
    linker.inline_calls()
    gpu_threshold = (
        GPU_UNROLL_THRESHOLD if entry.state_size <= MAX_SMALL_STATE_BYTES else LARGE_STATE_UNROLL_THRESHOLD
    )
    linker.optimize(gpu_threshold if target.kind == "cuda" else CPU_UNROLL_THRESHOLD)
    if target.kind == "cuda":
        linker.add(nvptx.define_zero_words())
        linker.edit(nvptx.widen_memsets)
        linker.inline_calls()
    return Module(*linker.emit(), entry.state_size, entry.workspace_size, entry.workspace_values)


def _define_exact_functions() -> ir.Module:
    module, double, int32 = ir.Module(), ir.DoubleType(), ir.IntType(32)
    for name in EXACT_FUNCTIONS:
        for suffix, number in (("", double), ("f", ir.FloatType())):
            signature = ir.FunctionType(number, [number] * (2 if name == "copysign" else 1))
            function = ir.Function(module, signature, name + suffix)
            builder = ir.IRBuilder(function.append_basic_block())
            builder.ret(
                builder.call(module.declare_intrinsic(f"llvm.{name}", [number], signature), function.args)
            )
    function = ir.Function(module, ir.FunctionType(double, [double, int32.as_pointer()]), "numba_frexp")
    builder = ir.IRBuilder(function.append_basic_block())
    signature = ir.FunctionType(ir.LiteralStructType([double, int32]), [double])
    parts = builder.call(ir.Function(module, signature, "llvm.frexp.f64.i32"), function.args[:1])
    builder.store(builder.extract_value(parts, 1), function.args[1])
    builder.ret(builder.extract_value(parts, 0))
    return module


class _Linker:
    def __init__(self, target: Target) -> None:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        self._target = target
        self._triple = nvptx.TRIPLE if target.kind == "cuda" else llvm.get_process_triple()
        options: dict[str, Any] = {"reloc": "pic", "codemodel": "small"} if target.kind == "cpu" else {}
        self._machine = llvm.Target.from_triple(self._triple).create_target_machine(
            cpu=target.processor, features=target.features, opt=3, **options
        )
        self._module = self._retarget(llvm.parse_assembly(""))

    def _retarget(self, module: Any) -> Any:
        module.triple, module.data_layout = self._triple, str(self._machine.target_data)
        return module

    def add(self, *parts: Any) -> None:
        """Each part is an `ir.Module` or a compile result of numba's."""
        for part in parts:
            is_text = isinstance(part, ir.Module)
            module = (
                llvm.parse_assembly(str(part)) if is_text else part.library._get_module_for_linking().clone()
            )
            for function in module.functions:
                if function.linkage == llvm.Linkage.linkonce_odr:
                    function.linkage = "weak_odr"  # The linker drops the other kind until something calls it.
            self._module.link_in(self._retarget(module))

    def edit(self, change_text: Callable[[str], str]) -> None:
        self._module = llvm.parse_assembly(change_text(str(self._module)))

    def _make_pass_builder(self, vectorize: bool = False) -> Any:
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization = options.loop_interleaving = vectorize
        options.slp_vectorization = False
        return llvm.create_pass_builder(self._machine, options)

    def _inline_once(self) -> None:
        passes = llvm.create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        passes.add_global_dead_code_eliminate_pass()
        passes.add_sroa_pass()
        passes.add_sccp_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(self._module, self._make_pass_builder())

    def _list_definitions(self) -> list[Any]:
        return [function for function in self._module.functions if not function.is_declaration]

    def inline_calls(self) -> None:
        """Flatten the kernels into the body first, so that its `noalias` scopes cover all their accesses."""
        for symbol in [*self._module.functions, *self._module.global_variables]:
            if not symbol.is_declaration and symbol.name != ENTRY:
                symbol.linkage = "internal"
                if (
                    symbol.is_function
                    and symbol.name != BODY
                    and b"noinline" not in b" ".join(symbol.attributes)
                ):
                    symbol.add_function_attribute("alwaysinline")
        for _ in range(MAX_CALL_DEPTH):
            self._inline_once()
            if {function.name for function in self._list_definitions()} <= {ENTRY, BODY}:
                break
        for function in self._list_definitions():
            if function.name == BODY:
                function.add_function_attribute("alwaysinline")
                return self._inline_once()
        return None

    def optimize(self, unroll_threshold: int) -> None:
        llvm.set_option("", f"-unroll-threshold={unroll_threshold}")
        llvm.set_option("", "-unroll-runtime=false")
        self.edit(lambda text: text.replace('"llvm.loop.unroll.disable"', '"unused"'))
        for _ in range(UNROLL_ROUNDS):
            builder = self._make_pass_builder()
            builder.getFunctionPassManager().run(self._module.get_function(ENTRY), builder)
        builder = self._make_pass_builder(vectorize=self._target.kind == "cpu")
        builder.getModulePassManager().run(self._module, builder)

    def emit(self) -> tuple[bytes, list[str]]:
        """The object code or PTX, and the symbols that it imports."""
        symbols = [*self._module.functions, *self._module.global_variables]
        declared = [symbol.name for symbol in symbols if symbol.is_declaration]
        imports = [name for name in declared if not name.startswith("llvm.")]
        if self._target.kind == "cpu":
            return self._machine.emit_object(self._module), imports
        if missing := imports + [match[1] for match in map(nvptx.INEXACT_INTRINSIC.match, declared) if match]:
            raise UnsupportedError(
                f"a kernel calls {', '.join(sorted(set(missing)))}, which only the CPU has; "
                "core.maths has functions that give the same bits on a GPU"
            )
        return self._machine.emit_assembly(self._module).encode(), []
