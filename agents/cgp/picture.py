"""The active graph of a program."""

from collections import defaultdict
from collections.abc import Hashable

from matplotlib.figure import SubFigure

from ..graphs import Arrow, Box, draw_graph
from .listing import Listing

COLORS = {"x": "#444444", "y": "#2b7bba"}
MAX_NODES = 300


def draw_program(figure: SubFigure, listing: Listing) -> None:
    if len(listing.nodes) > MAX_NODES:
        figure.text(0.5, 0.5, f"{len(listing.nodes):,} active nodes are too many to draw", ha="center")
        return
    boxes: dict[Hashable, Box] = {
        slot: Box("0") if slot in listing.zero_inputs else Box(listing.inputs[slot], "input")
        for slot in listing.inputs_read
    }
    arrows = []
    for node in listing.nodes:
        factors = [f"p = {float(node.parameter):.2g}"] * node.function.reads("p")
        factors += [f"\N{MULTIPLICATION SIGN} {float(node.weight):.2g}"] * (float(node.weight) != 1)
        boxes[node.slot] = Box("\n".join([node.function.name, *factors]))
        arrows += [
            Arrow(slot, node.slot, slot >= node.slot, COLORS[side]) for side, slot in node.sources.items()
        ]
    readers = defaultdict(list)
    for name, slot in listing.outputs:
        readers[slot].append(name)
    for slot, names in readers.items():
        more = [f"and {len(names) - 2} more"] if len(names) > 3 else names[2:]
        boxes["output", slot] = Box("\n".join(names[:2] + more), "output")
        arrows.append(Arrow(slot, ("output", slot)))
    axes = figure.subplots()
    draw_graph(axes, boxes, arrows)
    read_count = len(listing.inputs_read) - len(listing.zero_inputs)
    read = f"{read_count} of {len(listing.inputs)} inputs" if read_count else "no input"
    legend = "grey is x, blue is y, dashed is the last step's"
    axes.set_title(f"the active graph, which reads {read}: {legend}", loc="left", fontsize=10)
