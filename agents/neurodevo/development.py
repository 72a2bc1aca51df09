"""Changes to a brain's structure: cells divide and die, and connections form and are cut."""

import numpy as np

from ...core import Array, helper
from ...core.compiler.jit import routine
from ...core.simd import WIDTH, any_of, load, store
from .anatomy import (
    CELL_PARAMETERS,
    CELL_SIZE,
    CONNECT,
    CONNECTION_SIZE,
    DEATH,
    DISCONNECT,
    DIVISION,
    NEW_CELL,
    NEW_CONNECTION,
    PARAMETERS,
    RESULT,
    ROWS,
    SOURCE,
    TARGET,
    Brain,
    Rules,
    apply,
    interface_cells,
    is_exhausted,
)

GONE = -1


@helper
def clear_column(table: Array, column: int) -> None:
    for row in range(ROWS):
        table[row, column] = 0.0


@helper
def _copy(table: Array, row: int, column: int, to_row: int, to_column: int, count: int) -> None:
    for entry in range(count):
        table[np.uint64(to_row + entry), np.uint64(to_column)] = table[
            np.uint64(row + entry), np.uint64(column)
        ]


@helper
def _show_as_target(table: Array, connection: int, column: int) -> None:
    """A connection's parameters are padded with zeros, to stand where a cell's would."""
    _copy(table, PARAMETERS, connection, TARGET, column, CONNECTION_SIZE)
    for row in range(TARGET + CONNECTION_SIZE, TARGET + CELL_SIZE):
        table[row, np.uint64(column)] = 0.0


@routine
def show_ends(brain: Brain, first: int) -> None:
    """Give each connection from the column `first` on the present parameters of its source and target."""
    table, first_connection = brain.table, brain.first_connection
    for column in range(first, first_connection + brain.life.connections):
        target = brain.targets[column]
        _copy(table, CELL_PARAMETERS, brain.sources[column], SOURCE, column, CELL_SIZE)
        if target < first_connection:
            _copy(table, CELL_PARAMETERS, target, TARGET, column, CELL_SIZE)
        else:
            _show_as_target(table, target, column)


@helper
def _divide(rules: Rules, brain: Brain) -> None:
    table, life, parents, children = brain.table, brain.life, brain.marks, 0
    apply(rules, brain, DIVISION, 0, life.cells)
    for cell in range(life.cells):
        if table[RESULT, cell] > 0.0 and life.cells + children < rules.max_cells:
            parents[children] = cell
            children += 1
    apply(rules, brain, NEW_CELL, 0, life.cells if children else 0)
    for child in range(children):
        clear_column(table, life.cells)
        _copy(table, RESULT, parents[child], CELL_PARAMETERS, life.cells, CELL_SIZE)
        life.cells += 1


@helper
def _reach(rules: Rules, brain: Brain, source: int, first: int, count: int) -> None:
    """Connect a cell to those of `count` columns that `connect` allows, and that are not marked for it."""
    table, life = brain.table, brain.life
    for entry in range(CELL_SIZE):
        for column in range(first, first + count, WIDTH):
            store(table[SOURCE + entry], column, table[CELL_PARAMETERS + entry, source])
    apply(rules, brain, CONNECT, first, count)
    for group in range(first, first + count, WIDTH):
        wanted = any_of(load(table[RESULT], group) > 0.0)
        for target in range(group, min(group + WIDTH, first + count) if wanted else group):
            is_new = table[RESULT, target] > 0.0 and brain.marks[target] != source
            if is_new and life.connections < rules.max_connections:
                column = brain.first_connection + life.connections
                brain.sources[column], brain.targets[column] = source, target
                life.connections += 1


@helper
def _connect(rules: Rules, brain: Brain) -> None:
    """Offer each cell every object that there was before this round."""
    table, life, first = brain.table, brain.life, brain.first_connection
    old = life.connections
    for column in range(first + old):
        brain.marks[column] = GONE
    for column in range(first, first + old):
        _show_as_target(table, column, column)
    for source in range(life.cells):
        if life.connections == rules.max_connections or is_exhausted(brain):
            break
        for column in range(first, first + old):
            if brain.sources[np.uint64(column)] == source:
                brain.marks[brain.targets[np.uint64(column)]] = source
        for start, count in ((0, life.cells), (first, old)):
            _reach(rules, brain, source, start, count)
    for column in range(first + old, first + life.connections):
        clear_column(table, column)
    if life.connections > old:
        show_ends(brain, first + old)
        whole = old // WIDTH * WIDTH
        apply(rules, brain, NEW_CONNECTION, first + whole, life.connections - whole)
    for column in range(first + old, first + life.connections):
        _copy(table, RESULT, column, PARAMETERS, column, CONNECTION_SIZE)


@helper
def _keep(brain: Brain, column: int, place: int, stays: bool) -> int:
    """Move an object that stays up to `place`, mark where it went, and return the next free place."""
    brain.marks[column] = place if stays else GONE
    if stays and place != column:
        _copy(brain.table, 0, column, 0, place, RESULT)
    return place + stays


@helper
def _prune(rules: Rules, brain: Brain) -> None:
    table, life, moved, first = brain.table, brain.life, brain.marks, brain.first_connection
    apply(rules, brain, DEATH, 0, life.cells)
    show_ends(brain, first)
    apply(rules, brain, DISCONNECT, first, life.connections)
    place = 0
    for cell in range(life.cells):
        place = _keep(brain, cell, place, cell < interface_cells(rules) or table[RESULT, cell] <= 0.0)
    life.cells, place = place, first
    # A connection's target is older than it, and so has its new place by the time that it is asked for.
    for column in range(first, first + life.connections):
        source, target = moved[brain.sources[column]], moved[brain.targets[column]]
        stays = source != GONE and target != GONE and table[RESULT, column] <= 0.0
        if stays:
            brain.sources[place], brain.targets[place] = source, target
        place = _keep(brain, column, place, stays)
    life.connections = place - first


@routine
def develop(rules: Rules, brain: Brain) -> None:
    _divide(rules, brain)
    _connect(rules, brain)
    _prune(rules, brain)
