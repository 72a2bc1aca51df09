import math
from typing import TYPE_CHECKING

import numpy as np

from ...core import Array, chance, setting
from ..encoding import Encoding, Frame, Genes, bits, weights
from .operators import OPERATORS, Plan

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure


class Gnarl(Encoding):
    """GNARL (Angeline, Saunders and Pollack 1994): recurrent networks that change by mutation alone.

    The fitter a parent, the lower its temperature, and the gentler its child's changes. A new node has no
    links and a new link has the weight zero, so neither changes the actions. No link leaves an output.
    """

    operators = OPERATORS

    recurrent: bool = setting(True, "Allow loops among the hidden nodes.")
    max_hidden: int = Encoding.with_default("max_hidden", 4)
    first_nodes: float = chance(0.7, "Chance that a founder has each hidden node.")
    first_links: float = chance(0.7, "Chance that it has each link between its nodes.")
    weight_range: float = setting(1.0, "Its weights are uniform within this of zero.", gt=0, le=1e3)
    weight_step: float = setting(
        1.5, "At the temperature 1, the weights' noise has a standard deviation up to this.", ge=0, le=1e3
    )
    add_nodes: float = chance(0.3, "Chance that a child gains nodes.")
    delete_nodes: float = chance(0.1, "Chance that it loses nodes.")
    add_links: float = chance(0.6, "Chance that it gains links.")
    delete_links: float = chance(0.2, "Chance that it loses links.")
    most_nodes: int = setting(3, "At the temperature 1, up to this many nodes at once.", ge=1, le=1000)
    most_links: int = setting(5, "And up to this many links.", ge=1, le=1000)

    def genes(self, frame: Frame) -> dict[str, Genes]:
        shape = frame.inputs + frame.hidden, frame.hidden + frame.outputs
        return {
            "nodes": bits((frame.hidden,), self.first_nodes),
            "links": bits(shape, self.first_links),
            "weights": weights(shape, self.weight_range),
        }

    def plan(self, frame: Frame) -> Plan:
        return self.filled(Plan, frame=frame, found=np.empty(math.prod(frame.shape), np.int64))

    def spell(self, frame: Frame, parts: dict[str, Array]) -> str:
        nodes, links = parts["nodes"].sum(), _links(frame, parts).sum()
        return f"genome: {nodes} hidden nodes and {links} links, idle ones included"

    def draw_genome(self, frame: Frame, parts: dict[str, Array], names: list[str], figure: SubFigure) -> None:
        from ..encoding.pictures import draw_levels

        links = _links(frame, parts)
        draw_levels(figure, frame, links, links * parts["weights"], names)


def _links(frame: Frame, parts: dict[str, Array]) -> Array:
    """Those between nodes that exist."""
    exists = np.concatenate([np.ones(frame.inputs, int), parts["nodes"], np.ones(frame.outputs, int)])
    return parts["links"] * np.outer(exists[: -frame.outputs], exists[frame.inputs :])
