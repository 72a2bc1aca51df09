from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import model_validator

from ...core import Array, chance, setting
from ..circuits import MAX_HIDDEN
from ..encoding import Encoding, Frame, Genes, Operators, per_child, strand
from ..encoding.genes import MAX_WEIGHT
from .development import develop
from .listing import read_tree, spell_tree
from .program import BIAS, END, IN, LOOP, OUT, PAR, SYMBOLS, Plan
from .variation import cross, mutate

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure


class Cellular(Encoding):
    """Gruau's cellular encoding: a program tree that grows a network from one cell, by divisions.

    Each cell reads its own way down the tree. At a division the two cells take a branch each, and the other
    instructions change the cell's links. A cell at a leaf is a hidden node. Crossover swaps subtrees.
    """

    operators = Operators(develop, mutate, cross)

    max_hidden: int = setting(
        12, "A genome that makes more cells than this scores last.", ge=1, le=MAX_HIDDEN
    )
    life: int = setting(1, "How often a cell and its ancestors can go back to the root.", ge=0, le=64)
    max_new_instructions: int = setting(
        32, "A tree can grow to twice a founder's size, and this much more.", ge=0, le=10_000
    )
    first_cells: int = setting(2, "A founder has this many cells, side by side.", ge=1, le=16)
    weight_range: float = setting(1.0, "A fresh value is uniform within this of zero.", gt=0, le=1e3)
    nudge_share: float = chance(0.5, "Chance that a child's value gets noise.")
    weight_step: float = setting(0.6, "A child's noise has a standard deviation up to this.", ge=0, le=1e3)
    insertions: float = per_child(0.2, "Instructions inserted")
    divisions: float = per_child(0.1, "Divisions inserted")
    deletions: float = per_child(0.2, "Instructions deleted")
    substitutions: float = per_child(0.1, "Instructions redrawn")

    @model_validator(mode="after")
    def _check_founders(self) -> Self:
        if self.first_cells > self.max_hidden:
            raise ValueError("first_cells must not exceed max_hidden")
        return self

    def genes(self, frame: Frame) -> dict[str, Genes]:
        """A founder divides in parallel, and then each cell sets each of its weights."""
        cell = [(IN, link) for link in range(frame.inputs - 1)] + [
            (OUT, link) for link in range(frame.outputs)
        ]
        cell += [(BIAS, 0), *[(LOOP, 0)] * frame.recurrent, (END, 0)]
        program = np.array([(PAR, 0)] * (self.first_cells - 1) + cell * self.first_cells)
        reach = self.weight_range * (program[:, 0] >= BIAS)
        least, most = np.column_stack([program, 0.0 - reach]), np.column_stack([program, reach])
        low, high = (0, 0, -MAX_WEIGHT), (len(SYMBOLS) - 1, frame.shape[0] - 1, MAX_WEIGHT)
        return {
            "program": strand(Genes(least, most, low, high, (True, True, False)), self.max_new_instructions)
        }

    def plan(self, frame: Frame) -> Plan:
        heads, lives = np.empty((2, frame.hidden), np.int64)
        return self.filled(Plan, frame=frame, heads=heads, lives=lives)

    def spell(self, frame: Frame, parts: dict[str, Array]) -> str:
        return spell_tree(read_tree(parts["program"]))

    def draw_genome(self, frame: Frame, parts: dict[str, Array], names: list[str], figure: SubFigure) -> None:
        from .picture import draw_tree

        draw_tree(figure, read_tree(parts["program"]))
