"""What a specialised module assumes about a task and a controller.

Integers, flags, small integer tables and the shapes of all state are compiled in. Real constants stay
arguments, so a sweep over one needs one module.
"""

from typing import Any

import numpy as np

from .cells import lanes_for
from .compiler.bindings import (
    Binding,
    UnsupportedError,
    encode_scalar,
    flatten,
    make_contiguous,
)
from .compiler.cache import make_cache_name
from .compiler.fingerprint import iterate_reachable
from .compiler.jit import KERNELS_BY_POINTER, Array, Kernel, get_python_function, unbind_kernel
from .compiler.target import GENERIC_WIDTH, Target
from .controller import Controller
from .simd import as_float32, as_float64, filled, load, positions, store
from .task import Task

MAX_CONSTANT_BYTES = 4096
"""A larger table is passed by address."""
WIDTH_BOUND = (load, store, filled, positions, as_float32, as_float64)


class MismatchError(Exception):
    """The specialised module cannot finish these episodes, and the generic kernels must run them."""


def _is_same(first: Any, second: Any) -> bool:
    return first is second or (not isinstance(first, np.ndarray) and first == second)


def _is_view(leaf: Any, genomes: Array) -> bool:
    layout = [
        (each.ctypes.data, each.shape, each.strides, each.dtype)
        for each in (leaf, genomes)
        if isinstance(each, np.ndarray)
    ]
    return len(layout) == 2 and layout[0] == layout[1]


def _choose_binding(first: Any, second: Any) -> Binding:
    """`first` and `second` are the same leaf of two programs, for different numbers of genomes."""
    if isinstance(first, np.ndarray):
        if first is not second:
            return Binding.ARRAY
        if first.dtype == np.int64 and not KERNELS_BY_POINTER.keys().isdisjoint(first.flat[:16].tolist()):
            raise UnsupportedError("the agent chooses its kernels at run time")
        is_table = first.dtype.kind != "f" and first.nbytes <= MAX_CONSTANT_BYTES
        return Binding.CONSTANT if is_table else Binding.FIXED_ARRAY
    return Binding.SCALAR if isinstance(first, float | np.floating) or first != second else Binding.CONSTANT


def _describe_leaf(binding: Binding, leaf: Any) -> Any:
    """All that a module assumes about the leaf."""
    if not isinstance(leaf, np.ndarray):
        return leaf if binding is Binding.CONSTANT else None
    if binding is Binding.CONSTANT:
        return leaf.shape, leaf.tobytes()
    return leaf.shape if binding is Binding.FIXED_ARRAY else None


class Signature:
    """The binding of each leaf of the task's constants and of the controller's program."""

    def __init__(self, task: Task, controller: Controller, genome: Array) -> None:
        self._task, self._controller, self._constants = task, controller, task.constants()
        genomes = np.array(genome[None], np.float64)
        self._program = controller.decode(genomes)
        constants, program = flatten([self._constants]), flatten([self._program])
        self.task_bindings = [
            Binding.SCALAR if name == "max_episode_steps" else _choose_binding(leaf, leaf)
            for name, leaf in zip(_list_field_names(self._constants), constants, strict=True)
        ]
        other_program = flatten([controller.decode(np.stack([genome] * 2))])
        self.program_bindings = list(map(_choose_binding, program, other_program, strict=True))
        self._program_facts = list(map(_describe_leaf, self.program_bindings, program, strict=True))
        self.task_leaves = _encode_scalars(_select_runtime_leaves(self.task_bindings, constants))
        self.example_leaves = _encode_scalars(_select_runtime_leaves(self.program_bindings, program))
        varying = [
            leaf for leaf, other in zip(program, other_program, strict=True) if not _is_same(leaf, other)
        ]
        self.is_program_genomes = bool(varying) and all(_is_view(leaf, genomes) for leaf in varying)
        """Whether decoding only puts the genomes beside constants, so that they can stay on a GPU."""
        pointers = [
            leaf for leaf in (*constants, *program) if type(leaf) is int and leaf in KERNELS_BY_POINTER
        ]
        kernels = task.reset, task.step, controller.reset, controller.act
        self._kernels = [
            *map(unbind_kernel, kernels),
            *(KERNELS_BY_POINTER[pointer][0] for pointer in pointers),
        ]

    @property
    def bindings(self) -> tuple[list[Binding], list[Binding]]:
        return self.task_bindings, self.program_bindings

    def get_program_leaves(self, program: Any) -> list[tuple[Binding, Any]]:
        """The module's run-time leaves. Raises `MismatchError` if a compiled-in one differs."""
        leaves = flatten([program])
        if list(map(_describe_leaf, self.program_bindings, leaves, strict=True)) != self._program_facts:
            raise MismatchError
        return _select_runtime_leaves(self.program_bindings, leaves)

    def fit_target(self, target: Target) -> Target:
        """A user's kernel that builds vectors may rely on their width, so it keeps the generic one."""
        is_width_bound = any(map(_is_width_bound, self._kernels))
        return target._replace(width=GENERIC_WIDTH) if is_width_bound else target

    def make_cache_name(self, *inputs: object) -> str:
        """The name of the module's file. `inputs` are whatever else it depends on."""
        description = self._task.describe()
        lane_count = lanes_for(description, 1)
        state = self._task.allocate(lane_count), self._controller.allocate(lane_count)
        facts = [*map(_describe_leaf, self.task_bindings, flatten([self._constants]), strict=True)]
        facts = [
            None if type(fact) is int and fact in KERNELS_BY_POINTER else fact
            for fact in facts + self._program_facts
        ]
        bindings = [binding.name for binding in self.task_bindings + self.program_bindings]
        sizes = description.observation.size, description.action.size, description.cells
        return make_cache_name(
            type(self._task).__name__,
            *self._kernels,
            (bindings, facts, sizes),
            state,
            *inputs,
            typed=(self._constants, self._program, state),
        )


def _list_field_names(tree: Any, name: str | None = None) -> list[str | None]:
    """The name of each leaf, in the order of `flatten`."""
    if not isinstance(tree, tuple):
        return [name]
    names = getattr(tree, "_fields", [None] * len(tree))
    return [leaf for item, field in zip(tree, names, strict=True) for leaf in _list_field_names(item, field)]


def _select_runtime_leaves(bindings: list[Binding], leaves: list[Any]) -> list[tuple[Binding, Any]]:
    return [
        (binding, make_contiguous(leaf) if isinstance(leaf, np.ndarray) else leaf)
        for binding, leaf in zip(bindings, leaves, strict=True)
        if binding is not Binding.CONSTANT
    ]


def _encode_scalars(leaves: list[tuple[Binding, Any]]) -> list[tuple[Binding, Any]]:
    """Leaves that are quicker to encode again."""
    return [(binding, encode_scalar(leaf) if binding is Binding.SCALAR else leaf) for binding, leaf in leaves]


def _is_width_bound(function: Kernel) -> bool:
    if (get_python_function(function).__module__ or "").startswith("evolarium."):
        return False
    return any(
        any(value is primitive for primitive in WIDTH_BOUND) or "WIDTH" in getattr(value, "co_names", ())
        for value in iterate_reachable(function)
    )
