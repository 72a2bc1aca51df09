from string import ascii_lowercase, ascii_uppercase
from typing import TYPE_CHECKING

import numpy as np

from ...core import Array, chance, setting
from ..encoding import Encoding, Frame, Genes, per_child, weights, whole_numbers
from .operators import CORNERS, OPERATORS, SMALL_LETTERS, Plan

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

LEAST_DOUBLINGS = 3


class Kitano(Encoding):
    """Kitano's matrix rewriting: rules turn each symbol into 2 x 2 symbols, until there is a matrix of bits.

    That is the connection matrix, so a few rules give a network of any size, with repeated patterns. The
    rules say nothing of weights, which evolve beside them.
    """

    operators = OPERATORS

    max_hidden: int = Encoding.with_default("max_hidden", 6)
    capitals: int = setting(8, "Symbols that have evolving rules.", ge=1, le=len(ascii_uppercase))
    weight_range: float = setting(1.0, "A founder's weights are uniform within this of zero.", gt=0, le=1e3)
    rule_changes: float = per_child(2.0, "Symbols redrawn")
    nudge_share: float = chance(0.5, "Chance that a child's weight gets noise.")
    weight_step: float = setting(0.5, "A child's noise has a standard deviation up to this.", ge=0, le=1e3)

    def genes(self, frame: Frame) -> dict[str, Genes]:
        return {
            "start": whole_numbers((CORNERS,), self.capitals),
            "rules": whole_numbers((self.capitals, CORNERS), self.capitals),
            "endings": whole_numbers((self.capitals, CORNERS), SMALL_LETTERS),
            "weights": weights(frame.shape, self.weight_range),
        }

    def plan(self, frame: Frame) -> Plan:
        return self.filled(
            Plan, frame=frame, doublings=max(LEAST_DOUBLINGS, (frame.shape[0] - 1).bit_length())
        )

    def spell(self, frame: Frame, parts: dict[str, Array]) -> str:
        """The rules that each rewriting uses."""
        used, lines = np.unique(parts["start"]), [f"start -> {_square(parts['start'], ascii_uppercase)}"]
        for rules in self._tables(frame, parts):
            letters = ascii_lowercase if rules is parts["endings"] else ascii_uppercase
            lines.append(
                ", ".join(f"{ascii_uppercase[old]} -> {_square(rules[old], letters)}" for old in used)
            )
            used = np.unique(rules[used])
        return "\nthen ".join(lines)

    def draw_genome(self, frame: Frame, parts: dict[str, Array], names: list[str], figure: SubFigure) -> None:
        from .picture import draw_rewriting

        draw_rewriting(figure, frame, self._tables(frame, parts), parts, names)

    def _tables(self, frame: Frame, parts: dict[str, Array]) -> list[Array]:
        """The rules of each rewriting after the start."""
        return [*[parts["rules"]] * (self.plan(frame).doublings - LEAST_DOUBLINGS), parts["endings"]]


def _square(symbols: Array, letters: str) -> str:
    return "{}{}/{}{}".format(*(letters[symbol] for symbol in symbols))
