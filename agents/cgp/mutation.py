"""Mutations of Cartesian programs (section 3.2.4 of the thesis). A child starts out as all zeros."""

from typing import NamedTuple

import numpy as np

from ...core import Array, Record, helper, kernel
from ...core.compiler.jit import routine
from ...core.maths import clip
from ...core.streams import below, normal, uniform
from .genome import (
    GENES,
    HEADER,
    NODES,
    PARAMETER,
    POSITION,
    Encoding,
    X,
    Y,
    arrange_one,
    copy_row,
    count_nodes,
    items_of,
    mark_ancestors,
    node_genes,
    output_source,
    position,
    reach,
    room,
    sort_rows,
)

MUTATIONS = ("gene", "mixed-node", "mixed-subgraph")
GENE, MIXED_NODE, MIXED_SUBGRAPH = range(len(MUTATIONS))
RETRIES = 10


class Mutation(NamedTuple):
    """`ProgramVariation` describes most of these."""

    kind: int
    input_rate: float
    output_rate: float
    node_rate: float
    until_active: bool
    modify: float
    size_step: float
    grow_when_large: bool
    nudge_share: float
    nudge: float
    start_nodes: int


class Marks(NamedTuple):
    """Scratch space with an entry for each item: flags for two genomes, and a stack."""

    first: Array
    second: Array
    stack: Array


def new_marks(items: int) -> Marks:
    return Marks(np.zeros(items, np.bool_), np.zeros(items, np.bool_), np.zeros(items, np.int64))


@routine
def copy_genome(encoding: Encoding, source: Array, target: Array) -> None:
    for index in range(GENES * (encoding.outputs + len(items_of(encoding, source)))):
        target.flat[index] = source.flat[index]
    target[HEADER, NODES] = source[HEADER, NODES]


@helper
def _redraw(genes: Array, rate: float, stream: Record) -> None:
    for gene in range(len(genes)):
        if uniform(stream) < rate:
            genes[gene] = uniform(stream)


@routine
def _redraw_genes(encoding: Encoding, rates: tuple[float, ...], genome: Array, stream: Record) -> None:
    (input_rate, output_rate, node_rate), items = rates, items_of(encoding, genome)
    _redraw(genome[: encoding.outputs, X], output_rate, stream)
    _redraw(items[: encoding.inputs if encoding.positional else 0, POSITION], input_rate, stream)
    for node in range(encoding.inputs, len(items)):
        _redraw(items[node, : node_genes(encoding)], node_rate, stream)
    arrange_one(encoding, genome)


@routine
def randomize(encoding: Encoding, nodes: int, genome: Array, stream: Record) -> None:
    genome[:] = 0.0
    genome[HEADER, NODES] = nodes
    _redraw_genes(encoding, (1.0, 1.0, 1.0), genome, stream)


@routine
def _mark_active(encoding: Encoding, genome: Array, marks: Array, stack: Array) -> None:
    items = items_of(encoding, genome)
    marks[: len(items)] = False
    for output in range(encoding.outputs):
        mark_ancestors(encoding, items, output_source(encoding, items, genome[output, X]), marks, stack)


@helper
def rows_differ(first: Array, second: Array) -> bool:
    differ = False
    for gene in range(GENES):
        differ |= first[gene] != second[gene]
    return differ


@helper
def _mutate_genes(
    encoding: Encoding, mutation: Mutation, parent: Array, child: Array, marks: Marks, stream: Record
) -> None:
    rates = mutation.input_rate, mutation.output_rate, mutation.node_rate
    before, after = items_of(encoding, parent), items_of(encoding, child)
    if mutation.until_active:
        _mark_active(encoding, parent, marks.first, marks.stack)
        for _ in range(RETRIES):
            _redraw_genes(encoding, rates, child, stream)
            _mark_active(encoding, child, marks.second, marks.stack)
            for node in range(encoding.inputs, len(before)):
                if marks.first[node] and marks.second[node] and rows_differ(before[node], after[node]):
                    return
            copy_genome(encoding, parent, child)
    _redraw_genes(encoding, rates, child, stream)


@helper
def _nudge(encoding: Encoding, mutation: Mutation, genome: Array, stream: Record) -> None:
    items = items_of(encoding, genome)
    for node in range(encoding.inputs, len(items)):
        items[node, PARAMETER] = clip(items[node, PARAMETER] + mutation.nudge * normal(stream), 0.0, 1.0)


@helper
def _link_subgraph(encoding: Encoding, old: Array, new: Array, stream: Record) -> None:
    """Aim each new node at earlier new nodes, and at as many old items to its left, plus one."""
    sort_rows(new, 1.0)
    left = encoding.inputs
    for node in range(len(new)):
        while left < len(old) and old[left, POSITION] < new[node, POSITION]:
            left += 1
        span = reach(encoding, new[node, POSITION]) - encoding.input_start
        for gene in (X, Y):
            drawn = below(stream, 2 * node + 1)
            target = new[drawn, POSITION] if drawn < node else position(encoding, old, below(stream, left))
            new[node, gene] = min((target - encoding.input_start) / span, 1.0)


@helper
def _add_nodes(encoding: Encoding, mutation: Mutation, genome: Array, stream: Record) -> None:
    old, count = items_of(encoding, genome), int(mutation.start_nodes * mutation.size_step) + 1
    if count_nodes(encoding, genome) + count > room(encoding, genome):
        randomize(encoding, mutation.start_nodes, genome, stream)
        return
    genome[HEADER, NODES] += count
    new = items_of(encoding, genome)[len(old) :]
    for node in range(len(new)):
        _redraw(new[node, : node_genes(encoding)], 1.0, stream)
    if mutation.kind == MIXED_SUBGRAPH:
        _link_subgraph(encoding, old, new, stream)
    arrange_one(encoding, genome)


@helper
def _delete_nodes(
    encoding: Encoding, mutation: Mutation, genome: Array, marks: Marks, stream: Record
) -> None:
    items, nodes = items_of(encoding, genome), count_nodes(encoding, genome)
    exposed = marks.first[: len(items)]
    exposed[:] = mutation.kind == MIXED_NODE
    if mutation.kind == MIXED_SUBGRAPH and nodes:
        mark_ancestors(encoding, items, encoding.inputs + below(stream, nodes), exposed, marks.stack)
    left, wanted = 0, round(mutation.start_nodes * mutation.size_step)
    for node in range(encoding.inputs, len(items)):
        left += exposed[node]
    kept = encoding.inputs
    for node in range(encoding.inputs, len(items)):
        # Knuth's selection sampling: every set of the wanted size is as likely.
        if exposed[node] and below(stream, left) < wanted:
            wanted -= 1
        else:
            copy_row(items[node], items[kept])
            kept += 1
        left -= exposed[node]
    items[kept:] = 0.0
    genome[HEADER, NODES] = kept - encoding.inputs


@kernel
def mutate(
    encoding: Encoding, mutation: Mutation, parent: Array, child: Array, marks: Marks, stream: Record
) -> None:
    copy_genome(encoding, parent, child)
    if uniform(stream) < mutation.nudge_share:
        _nudge(encoding, mutation, child, stream)
    elif mutation.kind == GENE or uniform(stream) < mutation.modify:
        _mutate_genes(encoding, mutation, parent, child, marks, stream)
    else:
        least, most = mutation.start_nodes, room(encoding, parent)
        fullness = (count_nodes(encoding, parent) - least) / (most - least)
        if uniform(stream) < (fullness if mutation.grow_when_large else 1.0 - fullness):
            _add_nodes(encoding, mutation, child, stream)
        else:
            _delete_nodes(encoding, mutation, child, marks, stream)
