"""Matrices that are computed where they are needed, on the CPU or on a GPU, with the same bits."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .compiler.bindings import Binding
from .compiler.jit import Array, Kernel, kernel
from .compiler.linker import compile_module
from .compiler.module import Module
from .compiler.target import Target


class RowKernel:
    """Made from a helper `function(inputs, row, values, start, stride)`, at the top level of a module.

    The helper sets `values[start::stride]` of that row. A CPU thread computes whole rows, and a GPU thread
    one element.
    """

    def __init__(self, function: Kernel) -> None:
        def compute_rows(inputs: Any, first_row: int, output: Array) -> None:
            for row in range(len(output)):
                function(inputs, first_row + row, output[row], 0, 1)

        def compute_element(inputs: Any, first_row: int, output: Array, thread: int) -> None:
            row, column = divmod(np.uint32(thread), np.uint32(output.shape[1]))
            function(inputs, first_row + row, output[row], column, output.shape[1])

        self.compute_rows, self.compute_element = kernel(compute_rows), kernel(compute_element)

    def compile(self, examples: tuple[Any, ...], target: Target) -> Module:
        tail = [Binding.SCALAR, Binding.ARRAY, Binding.THREAD_INDEX]
        bindings = [*map(get_input_binding, examples), *tail]
        return compile_module(self.compute_element, (examples, 0, np.zeros((1, 1)), 0), bindings, target)


def get_input_binding(value: Any) -> Binding:
    return Binding.ARRAY if isinstance(value, np.ndarray) else Binding.SCALAR


@dataclass(frozen=True)
class DeferredArray:
    """Some rows of a float64 matrix. `np.asarray` computes them on the CPU."""

    kernel: RowKernel
    inputs: tuple[Any, ...]
    """Numbers and contiguous arrays. A read-only array must never change, since a GPU keeps its copy."""
    rows: range
    column_count: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.column_count

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> DeferredArray:
        assert rows.step is None
        return replace(self, rows=self.rows[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        output = np.empty(self.shape)
        self.kernel.compute_rows(self.inputs, self.rows.start, output)
        return output
