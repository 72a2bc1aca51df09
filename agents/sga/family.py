from typing import TYPE_CHECKING

import numpy as np

from ...core import Array, chance, setting
from ..encoding import Encoding, Frame, Genes, bits, per_child, whole_numbers
from .operators import OPERATORS, Plan, weight_of

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure


class Sga(Encoding):
    """The structured genetic algorithm (Dasgupta and McGregor 1992): a connection matrix over a weight level.

    A bit of the matrix switches a link on, and a string of bits on the level below gives its weight. The
    weight of a link that is off is carried along unseen. Without loops, only the upper triangle counts.
    """

    operators = OPERATORS

    max_hidden: int = Encoding.with_default("max_hidden", 2)
    first_links: float = chance(0.8, "Chance that a founder has each link.")
    weight_bits: int = setting(8, "Bits in a weight.", ge=1, le=16)
    weight_range: float = setting(2.0, "Weights are evenly spaced within this of zero.", gt=0, le=1e3)
    link_flips: float = per_child(0.5, "Bits of the connection matrix flipped")
    weight_flips: float = per_child(4.0, "Bits of the weight level flipped")

    def genes(self, frame: Frame) -> dict[str, Genes]:
        return {
            "links": bits(frame.shape, self.first_links),
            "codes": whole_numbers(frame.shape, 2**self.weight_bits),
        }

    def plan(self, frame: Frame) -> Plan:
        return self.filled(Plan, frame=frame)

    def spell(self, frame: Frame, parts: dict[str, Array]) -> str:
        links = parts["links"]
        return f"connection matrix: {links.sum()} of {links.size} bits set; {self.weight_bits} bits a weight"

    def draw_genome(self, frame: Frame, parts: dict[str, Array], names: list[str], figure: SubFigure) -> None:
        from ..encoding.pictures import draw_levels

        weights = np.vectorize(weight_of)(parts["codes"], self.weight_bits, self.weight_range)
        draw_levels(figure, frame, parts["links"], weights, names)
