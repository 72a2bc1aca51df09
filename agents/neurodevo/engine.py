"""A brain's birth, and its steps."""

import math
from typing import NamedTuple

import numpy as np

from ...core import Array, Block, Record, helper, kernel
from ...core.compiler.jit import routine, view
from ...core.simd import WIDTH, load, store
from ...core.streams import start_stream, uniform
from ..cgp.functions import settle
from .anatomy import (
    CELL_LEARNING,
    CELL_PARAMETERS,
    CELL_SIZE,
    CELL_STEP,
    CONNECTION_LEARNING,
    CONNECTION_STEP,
    INPUT,
    OUTPUT,
    SENSED,
    SIGNAL,
    Brain,
    Rules,
    apply,
    interface_cells,
    is_exhausted,
)
from .development import clear_column, develop, show_ends

BRANCH = 2**60 + 7
"""Keeps the stream of a brain apart from those that its task starts from the same seed."""
ENDOWMENT = 100
"""A brain is born with the budget of so many steps."""


class Memory(NamedTuple):
    """The parts of a `Brain`. The first four have a row for each lane."""

    tables: Array
    sources: Array
    targets: Array
    lives: Array
    values: Array
    marks: Array
    first_connection: int


@view
def _brain(memory: Memory, lane: int) -> Brain:
    table, sources, targets = memory.tables[lane], memory.sources[lane], memory.targets[lane]
    return Brain(
        table, sources, targets, memory.lives[lane], memory.values, memory.marks, memory.first_connection
    )


@helper
def _add_cells(brain: Brain, plan: Record, count: int, depth: float, role: float, is_interface: bool) -> None:
    table, life, side = brain.table, brain.life, math.ceil(math.sqrt(count))
    for index in range(count):
        clear_column(table, life.cells)
        parameters = table[CELL_PARAMETERS:, life.cells]
        for entry in range(CELL_SIZE):
            parameters[entry] = uniform(life.stream)
        if plan.grid:
            parameters[0], parameters[1] = (index // side + 1) / (side + 1), (index % side + 1) / (side + 1)
            parameters[2] = depth
        if plan.grid or is_interface:
            parameters[3] = role
        parameters[4] = is_interface
        life.cells += 1


@helper
def _transmit(rules: Rules, brain: Brain) -> None:
    """Update the cells, then the connections, then what each object receives."""
    table, life, first = brain.table, brain.life, brain.first_connection
    end, received, outputs = first + life.connections, table[INPUT], table[OUTPUT]
    apply(rules, brain, CELL_STEP, 0, life.cells)
    for column in range(np.uint64(first), np.uint64(end)):
        table[SIGNAL, column] = outputs[brain.sources[column]]
    apply(rules, brain, CONNECTION_STEP, first, life.connections)
    for start, stop in ((0, life.cells), (first, end)):
        for column in range(start, stop, WIDTH):
            store(received, column, 0.0)
    for column in range(np.uint64(first), np.uint64(end)):
        received[brain.targets[column]] += outputs[column]
    for start, stop in ((0, life.cells), (first, end)):
        for column in range(start, stop, WIDTH):
            store(received, column, settle(load(received, column)))


@routine
def _learn(rules: Rules, brain: Brain) -> None:
    apply(rules, brain, CELL_LEARNING, 0, brain.life.cells)
    show_ends(brain, brain.first_connection)
    apply(rules, brain, CONNECTION_LEARNING, brain.first_connection, brain.life.connections)


@routine
def _take_steps(rules: Rules, brain: Brain, steps: int, learn_every: int, develop_every: int) -> None:
    """The interface cells find their inputs in `SENSED`. A period of 0 means never."""
    table, life = brain.table, brain.life
    reward_cell = interface_cells(rules) - 1
    for _ in range(steps):
        if is_exhausted(brain):
            return
        life.operations += rules.income
        for cell in range(rules.inputs):
            table[INPUT, cell] = table[SENSED, cell]
        table[INPUT, reward_cell], table[SENSED, reward_cell] = table[SENSED, reward_cell], 0.0
        _transmit(rules, brain)
        life.since_learning += 1
        life.since_growth += 1
        if life.since_learning == learn_every:
            life.since_learning = 0
            _learn(rules, brain)
        if life.since_growth == develop_every:
            life.since_growth = 0
            develop(rules, brain)


@kernel
def give_birth(rules: Rules, memory: Memory, block: Block, lanes: Array) -> None:
    for lane in lanes:
        brain, plan = _brain(memory, lane), rules.plans[block.genomes[lane]]
        life = brain.life
        life.cells = life.connections = life.since_learning = life.since_growth = 0
        life.genome, life.operations = block.genomes[lane], ENDOWMENT * rules.income
        start_stream(life.stream, block.seeds[lane], BRANCH)
        hidden = min(plan.hidden, rules.max_cells - interface_cells(rules))
        groups = (rules.inputs, 0.0, 0.0), (rules.outputs, 1.0, 1.0), (1, 0.5, 0.5), (hidden, 0.5, 0.0)
        for count, depth, role in groups:
            _add_cells(brain, plan, count, depth, role, life.cells < interface_cells(rules))
        _take_steps(rules, brain, plan.rounds, np.int64(1), np.int64(1))


@kernel
def respond(rules: Rules, memory: Memory, block: Block, lanes: Array) -> None:
    for lane in lanes:
        brain, genome = _brain(memory, lane), block.genomes[lane]
        table, plan = brain.table, rules.plans[genome]
        for cell in range(rules.inputs):
            table[SENSED, cell] = settle(block.observations[cell, lane])
        table[SENSED, interface_cells(rules) - 1] = settle(block.rewards[lane])
        _take_steps(rules, brain, plan.steps, plan.learn_every, plan.develop_every)
        for output in range(rules.outputs):
            value = rules.exhausted_output if is_exhausted(brain) else table[OUTPUT, rules.inputs + output]
            block.actions[output, lane] = math.nan if rules.broken[genome] else value
