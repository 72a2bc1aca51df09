"""What a brain is made of, and what its ten functions read and write (tables 7.1 and 7.2 of the thesis).

A brain is one table with a column for each object: cells from column 0, and connections from
`Brain.first_connection`. Its rows are laid out so that each function's inputs follow one another.
"""

from typing import NamedTuple

import numpy as np

from ...core import Array, Record, helper
from ...core.compiler.intrinsics import call_pointer
from ...core.streams import STREAM
from ..cgp.decoding import Program

CELL_SIZE, CONNECTION_SIZE = 5, 2
"""The length of an object's parameters, and of its state."""

SOURCE, TARGET, PARAMETERS, STATE, SIGNAL = 0, 5, 10, 12, 14
"""A connection's rows: copies of its two ends' parameters, its own values, and its source's output."""
CELL_PARAMETERS, CELL_STATE = TARGET, 10
INPUT, OUTPUT, RESULT = 15, 16, 17
"""Rows that all objects have. `RESULT` takes a yes or no, or the parameters of a new object."""
SENSED, ROWS = 22, 23
"""What the world gives an interface cell."""


class Signature(NamedTuple):
    name: str
    first_input: int
    inputs: tuple[str, ...]
    outputs: dict[str, int]
    """The row that each goes to."""


def _names(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{index}" for index in range(count))


def _rows(names: tuple[str, ...], first: int) -> dict[str, int]:
    return {name: row for row, name in enumerate(names, first)}


_CELL_P, _CELL_S = _names("p", CELL_SIZE), _names("s", CELL_SIZE)
_OWN_P, _OWN_S = _names("p", CONNECTION_SIZE), _names("s", CONNECTION_SIZE)
_ENDS = _names("source", CELL_SIZE) + _names("target", CELL_SIZE)
_YES, _OUT = {"yes": RESULT}, {"out": OUTPUT}

SIGNATURES = (
    Signature("cell_division", CELL_PARAMETERS, _CELL_P, _YES),
    Signature("new_cell_parameters", CELL_PARAMETERS, _CELL_P, _rows(_CELL_P, RESULT)),
    Signature("cell_death", CELL_PARAMETERS, _CELL_P, _YES),
    Signature(
        "cell_state_update",
        CELL_PARAMETERS,
        (*_CELL_P, *_CELL_S, "received"),
        _rows(_CELL_S, CELL_STATE) | _OUT,
    ),
    Signature("cell_parameter_update", CELL_PARAMETERS, _CELL_P + _CELL_S, _rows(_CELL_P, CELL_PARAMETERS)),
    Signature("connect", SOURCE, _ENDS, _YES),
    Signature("new_connection_parameters", SOURCE, _ENDS, _rows(_OWN_P, RESULT)),
    Signature("disconnect", SOURCE, _ENDS + _OWN_P + _OWN_S, _YES),
    Signature(
        "connection_state_update",
        PARAMETERS,
        (*_OWN_P, *_OWN_S, "signal", "received"),
        _rows(_OWN_S, STATE) | _OUT,
    ),
    Signature("connection_parameter_update", SOURCE, _ENDS + _OWN_P + _OWN_S, _rows(_OWN_P, PARAMETERS)),
)
NAMES = tuple(signature.name for signature in SIGNATURES)
FUNCTIONS = len(SIGNATURES)
(
    DIVISION,
    NEW_CELL,
    DEATH,
    CELL_STEP,
    CELL_LEARNING,
    CONNECT,
    NEW_CONNECTION,
    DISCONNECT,
    CONNECTION_STEP,
    CONNECTION_LEARNING,
) = range(FUNCTIONS)

MOST_OUTPUTS = CELL_SIZE + 1
FIRST_INPUT = np.array([signature.first_input for signature in SIGNATURES], np.uint32)
INPUTS = np.array([len(signature.inputs) for signature in SIGNATURES])
OUTPUTS = np.array([len(signature.outputs) for signature in SIGNATURES])
OUTPUT_ROWS = np.array([np.resize([*each.outputs.values()], MOST_OUTPUTS) for each in SIGNATURES], np.uint32)

PLAN = np.dtype(
    [(name, np.int64) for name in ("learn_every", "develop_every", "rounds", "grid", "hidden", "steps")]
)
"""A `Plan`, as kernels read it."""
LIFE = np.dtype(
    [
        *((name, np.int64) for name in ("genome", "cells", "connections", "since_learning", "since_growth")),
        ("operations", np.int64),
        ("stream", STREAM),
    ]
)
"""`operations` is what is left of the budget. Once it is below 0 the brain is exhausted, for good."""


class Rules(NamedTuple):
    """What the brains of a population follow."""

    program: Program
    """`FUNCTIONS` rows for each genome. That of a written function is empty."""
    plans: Array
    broken: Array
    """For each genome, whether it has a gene that is not a number."""
    addresses: Array
    """For each function, the kernel that runs it (see `apply`)."""
    inputs: int
    outputs: int
    max_cells: int
    max_connections: int
    income: int
    """The operations that each step adds to the budget."""
    exhausted_output: np.float32


class Brain(NamedTuple):
    table: Array
    sources: Array
    """For each column of a connection, that of its source. `targets` is alike."""
    targets: Array
    life: Record
    values: Array
    """Scratch space for programs. `marks` is scratch space with an entry for each column."""
    marks: Array
    first_connection: int


@helper
def interface_cells(rules: Rules) -> int:
    """The inputs come first, then the outputs, then the reward cell."""
    return rules.inputs + rules.outputs + 1


@helper
def is_exhausted(brain: Brain) -> bool:
    return brain.life.operations < 0


@helper
def apply(rules: Rules, brain: Brain, function: int, first: int, count: int) -> None:
    """Run a function on `count` columns, if the budget pays for it. `first` is a multiple of `WIDTH`.

    An operation is one input, active node or output of the function, for one object.
    """
    life = brain.life
    row = life.genome * FUNCTIONS + function
    life.operations -= count * (INPUTS[function] + rules.program.lengths[row] + OUTPUTS[function])
    if count > 0 and not is_exhausted(brain):
        call_pointer(
            rules.addresses[function], (rules.program, row, brain.table, brain.values, first, first + count)
        )
