"""Running the functions of a `FunctionSet`, on one object at a time."""

from functools import cache

import numpy as np

from ...core import Array, helper, kernel
from ...core.compiler.intrinsics import make_fixed_slice
from ...core.compiler.jit import Kernel, compile_with_bounds_checks
from ...core.simd import WIDTH, load, store
from ..cgp.decoding import Program
from ..cgp.functions import settle
from . import anatomy as the
from .anatomy import CELL_SIZE, CONNECTION_SIZE, FUNCTIONS, INPUT, NAMES, OUTPUT, OUTPUT_ROWS, OUTPUTS, RESULT
from .function_set import FunctionSet

_cell, _cell_to_read = (make_fixed_slice(CELL_SIZE, readonly) for readonly in (False, True))
_link, _link_to_read = (make_fixed_slice(CONNECTION_SIZE, readonly) for readonly in (False, True))


@helper
def _scale(table: Array, function: int, first: int, end: int, kept: float) -> None:
    """Multiply the function's outputs by `kept`, and clip them."""
    for output in range(OUTPUTS[function]):
        row = table[OUTPUT_ROWS[function, output]]
        for column in range(first, end, WIDTH):
            store(row, column, settle(kept * load(row, column)))


@cache
def compile_set(functions: type[FunctionSet]) -> Kernel:
    """A kernel with the arguments of `run_program`."""
    divides, new_cell, dies, cell_step, cell_learning, *rest = (
        compile_with_bounds_checks(getattr(functions, n)) for n in NAMES
    )
    connects, new_connection, disconnects, connection_step, connection_learning = rest

    def run_written(program: Program, row: int, table: Array, values: Array, first: int, end: int) -> None:
        function = row % FUNCTIONS
        if function in (the.NEW_CELL, the.NEW_CONNECTION):
            _scale(table, function, first, end, 0.0)
        for index in range(np.uint64(first), np.uint64(end)):
            column = table[:, index]
            source, target = _cell_to_read(column, the.SOURCE), _cell_to_read(column, the.TARGET)
            cell, cell_state = (
                _cell_to_read(column, the.CELL_PARAMETERS),
                _cell_to_read(column, the.CELL_STATE),
            )
            own, state = _link_to_read(column, the.PARAMETERS), _link_to_read(column, the.STATE)
            if function == the.CONNECTION_STEP:
                column[OUTPUT] = connection_step(
                    own, _link(column, the.STATE), column[the.SIGNAL], column[INPUT]
                )
            elif function == the.CONNECTION_LEARNING:
                connection_learning(source, target, _link(column, the.PARAMETERS), state)
            elif function == the.CELL_STEP:
                column[OUTPUT] = cell_step(cell, _cell(column, the.CELL_STATE), column[INPUT])
            elif function == the.CELL_LEARNING:
                cell_learning(_cell(column, the.CELL_PARAMETERS), cell_state)
            elif function == the.CONNECT:
                column[RESULT] = connects(source, target)
            elif function == the.NEW_CONNECTION:
                new_connection(source, target, _link(column, RESULT))
            elif function == the.DISCONNECT:
                column[RESULT] = disconnects(source, target, own, state)
            elif function == the.DIVISION:
                column[RESULT] = divides(cell)
            elif function == the.NEW_CELL:
                new_cell(cell, _cell(column, RESULT))
            else:
                column[RESULT] = dies(cell)
        _scale(table, function, first, end, 1.0)

    return kernel(run_written)
