"""Crossovers of Cartesian programs (section 3.2.4 of the thesis). A child starts out as all zeros."""

import math

from ...core import Array, Record, helper, kernel
from ...core.streams import below, uniform
from .genome import (
    GENES,
    HEADER,
    NODES,
    POSITION,
    Encoding,
    X,
    arrange_one,
    copy_row,
    count_nodes,
    items_of,
    mark_ancestors,
    nearest_item,
    output_source,
    room,
)
from .mutation import Marks, copy_genome, randomize, rows_differ

CROSSOVERS = ("single-point", "proportional", "random-node", "aligned-node", "output-graph", "subgraph")
SINGLE_POINT, PROPORTIONAL, RANDOM_NODE, ALIGNED_NODE, OUTPUT_GRAPH, SUBGRAPH = range(len(CROSSOVERS))
POSITIONAL_CROSSOVERS = CROSSOVERS[ALIGNED_NODE:]

Parents = tuple[Array, Array]


@helper
def _heads(stream: Record) -> bool:
    return uniform(stream) < 0.5


@helper
def _single_point(encoding: Encoding, shorter: Array, longer: Array, child: Array, stream: Record) -> None:
    cut = encoding.outputs + encoding.inputs + below(stream, count_nodes(encoding, shorter) + 1)
    head, tail = (shorter, longer) if _heads(stream) else (longer, shorter)
    copy_genome(encoding, tail, child)
    for row in range(cut):
        copy_row(head[row], child[row])


@helper
def _proportional(encoding: Encoding, shorter: Array, longer: Array, child: Array, stream: Record) -> None:
    copy_genome(encoding, longer, child)
    for index in range(GENES * (encoding.outputs + len(items_of(encoding, shorter)))):
        # In this form, a gene that the parents share comes through unchanged.
        blend = longer.flat[index] + uniform(stream) * (shorter.flat[index] - longer.flat[index])
        child.flat[index] = min(blend, 1.0)


@helper
def _mark_aligned(encoding: Encoding, shorter: Array, longer: Array, marks: Marks, stream: Record) -> None:
    """Pair each node of the shorter with the nearest free one of the longer, and mark one of the two."""
    paired = marks.stack
    paired[:] = False
    for node in range(encoding.inputs, len(shorter)):
        partner, least = encoding.inputs, math.inf
        for other in range(encoding.inputs, len(longer)):
            distance = abs(longer[other, POSITION] - shorter[node, POSITION])
            if distance < least and not paired[other]:
                partner, least = other, distance
        paired[partner], marks.first[node] = True, _heads(stream)
        marks.second[partner] = not marks.first[node]


@helper
def _mark_nodes(
    encoding: Encoding, kind: int, parents: Parents, child: Array, marks: Marks, stream: Record
) -> None:
    """Mark the items that each parent passes on, and fill in the child's outputs."""
    items, flags = (items_of(encoding, parents[0]), items_of(encoding, parents[1])), marks[:2]
    marks.first[:] = marks.second[:] = False
    for output in range(encoding.outputs):
        side = below(stream, 2)
        child[output, X] = parents[side][output, X]
        if kind == OUTPUT_GRAPH:
            source = output_source(encoding, items[side], child[output, X])
            mark_ancestors(encoding, items[side], source, flags[side], marks.stack)
    if kind == ALIGNED_NODE:
        _mark_aligned(encoding, items[0], items[1], marks, stream)
    elif kind != OUTPUT_GRAPH:
        for node in range(encoding.inputs, len(items[0])):
            side = below(stream, 2)
            if kind == SUBGRAPH:
                mark_ancestors(encoding, items[side], node, flags[side], marks.stack)
            flags[side][node] = True


@helper
def _is_twin(encoding: Encoding, genes: Array, items: Array, marks: Array) -> bool:
    """Whether a marked item has these very genes."""
    item = nearest_item(encoding, items, genes[POSITION])
    return marks[item] and not rows_differ(genes, items[item])


@helper
def _gather(
    encoding: Encoding, kind: int, parents: Parents, child: Array, marks: Marks, stream: Record
) -> bool:
    """Give the child its inputs and the marked nodes. False if it has no room for them."""
    items, flags = (items_of(encoding, parents[0]), items_of(encoding, parents[1])), marks[:2]
    for item in range(encoding.inputs):
        used_by_one = kind == OUTPUT_GRAPH and marks.first[item] != marks.second[item]
        side = int(marks.second[item]) if used_by_one else below(stream, 2)
        copy_row(items[side][item], child[encoding.outputs + item])
    nodes, leader = 0, below(stream, 2)
    for side in (leader, 1 - leader):
        may_repeat = kind >= OUTPUT_GRAPH and side == 1
        for node in range(encoding.inputs, len(items[side])):
            genes = items[side][node]
            if flags[side][node] and not (may_repeat and _is_twin(encoding, genes, items[0], marks.first)):
                if nodes == room(encoding, child):
                    return False
                copy_row(genes, child[encoding.outputs + encoding.inputs + nodes])
                nodes += 1
    child[HEADER, NODES] = nodes
    return True


@kernel
def cross(
    encoding: Encoding, kind: int, parents: Parents, nodes: int, child: Array, marks: Marks, stream: Record
) -> None:
    """A child that would be too large is a random genome of `nodes` nodes."""
    if count_nodes(encoding, parents[0]) > count_nodes(encoding, parents[1]):
        parents = parents[1], parents[0]
    if kind == SINGLE_POINT:
        _single_point(encoding, parents[0], parents[1], child, stream)
    elif kind == PROPORTIONAL:
        _proportional(encoding, parents[0], parents[1], child, stream)
    else:
        _mark_nodes(encoding, kind, parents, child, marks, stream)
        if not _gather(encoding, kind, parents, child, marks, stream):
            randomize(encoding, nodes, child, stream)
    arrange_one(encoding, child)
