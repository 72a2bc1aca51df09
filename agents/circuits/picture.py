"""A circuit as a graph."""

import numpy as np
from matplotlib.figure import SubFigure

from ..graphs import Arrow, Box, draw_graph
from ..pictures import INPUT_RMS
from .listing import Listing

POSITIVE, NEGATIVE = "#2166ac", "#b2182b"
MAX_LINKS = 120


def draw_network(figure: SubFigure, listing: Listing) -> None:
    layout, names, wires = listing.layout, listing.names, listing.wires.copy()
    if (input_rms := INPUT_RMS.get()) is not None:
        is_from_input = wires["source"] < len(input_rms)
        wires["weight"][is_from_input] *= input_rms[wires["source"][is_from_input]]
        wires = wires[~is_from_input | (wires["weight"] != 0)]
    strongest = wires[np.argsort(np.abs(wires["weight"]))[-MAX_LINKS:]].tolist()
    largest = max((abs(weight) for *_, weight in strongest), default=0.0) or 1.0
    arrows = [
        Arrow(
            source,
            target,
            is_recurrent=listing.is_delayed(source, target),
            color=POSITIVE if weight > 0 else NEGATIVE,
            width=0.4 + 2.2 * abs(weight) / largest,
        )
        for source, target, weight in strongest
    ]
    read = sorted({source for source, *_ in strongest if source < layout.first_output})
    boxes = {slot: Box(names[slot], "input") for slot in read}
    boxes |= {
        slot: Box(names[slot], "node" if slot >= layout.first_hidden else "output") for slot in listing.order
    }
    axes = figure.subplots()
    shown = f"the {len(arrows)} strongest of {len(wires)}" if len(arrows) < len(wires) else len(wires)
    title = f"{shown} links: blue is positive, red is negative, dashed is from the step before"
    axes.set_title(title, loc="left", fontsize=10)
    draw_graph(axes, {**boxes}, arrows)
