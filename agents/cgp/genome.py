"""The layout of a Cartesian program's genome, and where its genes point. All genes are from 0 to 1.

A genome is an array of rows of five: one row for each output, each input and each node, in that order.
Inputs and nodes are its *items*. An output has only the gene `X` and an input only `POSITION`. Only a
positional genome has positions, and its items stand in their order. The last row holds the number of nodes,
and all else is zero. No gene, however wrong, makes these helpers give an index out of range.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core import Array, Record, helper, kernel
from ...core.compiler.jit import routine, view

GENES = 5
X, Y, FUNCTION, PARAMETER, POSITION = range(GENES)
HEADER, NODES = -1, 0

CHOICE = np.dtype(
    [("function", np.uint32), *((flag, bool) for flag in ("reads_x", "reads_y", "reads_p", "is_weighted"))],
    align=True,
)
"""What a function gene can choose, and which of the node's other genes then count."""


class Encoding(NamedTuple):
    """What all genomes of a run share."""

    inputs: int
    outputs: int
    positional: bool
    input_start: float
    recurrency: float
    choices: Array


@helper
def node_genes(encoding: Encoding) -> int:
    return GENES if encoding.positional else POSITION


@helper
def room(encoding: Encoding, genome: Array) -> int:
    """The most nodes that the genome can hold."""
    return len(genome) - 1 - encoding.outputs - encoding.inputs


@helper
def count_nodes(encoding: Encoding, genome: Array) -> int:
    count = genome[HEADER, NODES]
    return int(count) if 0 <= count <= room(encoding, genome) else 0


@view
def items_of(encoding: Encoding, genome: Array) -> Array:
    return genome[encoding.outputs : encoding.outputs + encoding.inputs + count_nodes(encoding, genome)]


@helper
def pick(share: float, count: int) -> int:
    """The index, from 0, of the one of `count` equal parts of 0 to 1 that holds `share`."""
    return math.ceil(min(share, 1.0) * count) - 1 if share > 0.0 else 0


@helper
def position(encoding: Encoding, items: Array, item: int) -> float:
    return items[item, POSITION] * (encoding.input_start if item < encoding.inputs else 1.0)


@helper
def reach(encoding: Encoding, place: float) -> float:
    """How far to the right a node at this place can connect."""
    return place + encoding.recurrency * (1.0 - place)


@routine
def nearest_item(encoding: Encoding, items: Array, target: float) -> int:
    """Of a positional genome's items. Ties go to the first."""
    item, last = 0, len(items) - 1
    while item < last:
        middle = (item + last) // 2
        item, last = (middle + 1, last) if position(encoding, items, middle) < target else (item, middle)
    while item > 0 and target - position(encoding, items, item - 1) <= abs(
        position(encoding, items, item) - target
    ):
        item -= 1
    return item


@helper
def output_source(encoding: Encoding, items: Array, gene: float) -> int:
    return nearest_item(encoding, items, gene) if encoding.positional else pick(gene, len(items))


@helper
def node_source(encoding: Encoding, items: Array, node: int, gene: float) -> int:
    """The item that a connection gene of the item `node` attaches to."""
    allowed = len(items) if encoding.recurrency > 0.0 else node
    if encoding.positional:
        span = reach(encoding, items[node, POSITION]) - encoding.input_start
        return nearest_item(encoding, items[:allowed], encoding.input_start + gene * span)
    target = gene * reach(encoding, (node + 1) / len(items))
    return min(pick(target - 0.5 / len(items), len(items)), allowed - 1)


@helper
def choice_of(encoding: Encoding, genes: Array) -> Record:
    return encoding.choices[pick(genes[FUNCTION], len(encoding.choices))]


@routine
def mark_ancestors(encoding: Encoding, items: Array, item: int, marks: Array, stack: Array) -> None:
    """Mark an item and all that it reaches through either connection, whatever the functions read."""
    stack[0], depth = item, int(not marks[item])
    marks[item] = True
    while depth:
        depth -= 1
        node = stack[depth]
        for gene in range(X, Y + 1 if node >= encoding.inputs else X):
            source = node_source(encoding, items, node, items[node, gene])
            if not marks[source]:
                marks[source], stack[depth] = True, source
                depth += 1


@helper
def copy_row(source: Array, target: Array) -> None:
    for gene in range(GENES):
        target[gene] = source[gene]


@routine
def sort_rows(rows: Array, sign: float) -> None:
    """By position times `sign`, with Shell's method, which is quick on rows that are nearly in order."""
    gap = len(rows)
    while gap > 1:
        gap = gap // 3 | 1
        for row in range(gap, len(rows)):
            while row >= gap and sign * rows[row - gap, POSITION] > sign * rows[row, POSITION]:
                for gene in range(GENES):
                    rows[row - gap, gene], rows[row, gene] = rows[row, gene], rows[row - gap, gene]
                row -= gap


@helper
def arrange_one(encoding: Encoding, genome: Array) -> None:
    """Put a positional genome's items in order. Inputs lie left of 0, so their genes descend."""
    if encoding.positional:
        items = items_of(encoding, genome)
        sort_rows(items[: encoding.inputs], -1.0)
        sort_rows(items[encoding.inputs :], 1.0)


@kernel
def arrange(encoding: Encoding, genomes: Array) -> None:
    for index in range(len(genomes)):
        arrange_one(encoding, genomes[index])
