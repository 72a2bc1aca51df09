"""The interpreter's instructions on many vectors at once, for lanes that all have the same program.

A node's function is then chosen once for all lanes, and no lane waits for its last result.
"""

import numpy as np

from ...core import Array, Record, helper
from ...core.compiler.intrinsics import make_switch
from ...core.compiler.jit import Kernel
from ...core.simd import WIDTH, filled, load, store
from .decoding import Program
from .functions import FUNCTIONS, settle


def _on_every_lane(rule: Kernel) -> Kernel:
    def update(instruction: Record, rows: tuple[Array, Array, Array], lanes: int) -> None:
        x, y, own = rows
        p, weight, first = filled(own, instruction.parameter), filled(own, instruction.weight), 0
        while True:  # A range takes longer to set up than a vector takes to compute.
            store(own, first, settle(rule(load(x, first), load(y, first), p) * weight))
            first += WIDTH
            if first >= lanes:
                return

    return helper(update)


_update = make_switch([_on_every_lane(function.rule) for function in FUNCTIONS])


@helper
def run_abreast(program: Program, genome: int, inputs: int, values: Array, lanes: int) -> None:
    """`interpreter.run` for the first lanes, at least one, of `values`, which has a row for each slot."""
    instructions = program.instructions[genome]
    for step in range(np.uintp(program.lengths[genome])):
        instruction = instructions[step]
        rows = values[instruction.x], values[instruction.y], values[np.uintp(inputs) + step]
        _update(instruction.function, instruction, rows, lanes)
