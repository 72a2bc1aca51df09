"""Neurodevo as plain Python objects, written from the thesis's text, to check the compiled engine."""

from dataclasses import dataclass, field

import numpy as np

RULES = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "maximum": max,
    "minimum": min,
    "greater": np.greater,
    "at_least": np.greater_equal,
    "round_down": np.floor,
}
EXACT = (*RULES, "constant")
"""numpy gives these the interpreter's bits."""


def plain_functions(family, genome):
    listings = family.listings(genome)

    def function(name, inputs):
        values = list(inputs)
        for node in listings[name].nodes:
            sources, rule = [values[slot] for slot in node.sources.values()], RULES.get(node.function.name)
            value = np.float32(rule(*sources) if rule else node.parameter)
            values.append(min(max(value, -np.float32(1)), np.float32(1)) * (abs(value) > 1e-18))
        return [values[slot] for _, slot in listings[name].outputs]

    return function


def clip(values):
    values = np.nan_to_num(np.asarray(values, np.float32))
    return np.where(np.abs(values) > 1e-18, np.clip(values, -1, 1), 0).astype(np.float32)


@dataclass(eq=False)
class Part:
    """A cell, or with a source and a target a connection."""

    parameters: np.ndarray
    source: Part | None = None
    target: Part | None = None
    received: np.float32 = field(default_factory=np.float32)
    output: np.float32 = field(default_factory=np.float32)

    def __post_init__(self):
        self.state = np.zeros_like(self.parameters)

    def shown(self):
        return [*self.parameters, 0, 0, 0][:5]

    def ends(self):
        return [*self.source.shown(), *self.target.shown()]


class PlainBrain:
    """`function(name, inputs)` gives a function's outputs."""

    def __init__(self, function, plan, cells, inputs, outputs, max_cells, max_connections):
        self.call = lambda name, *values: clip(function(name, np.array(values, np.float32)))
        self.plan, self.inputs, self.interface = plan, inputs, inputs + outputs + 1
        self.max_cells, self.max_connections = max_cells, max_connections
        self.cells, self.connections, self.time = [Part(parameters) for parameters in cells], [], 0
        for _ in range(plan.rounds):
            self.step(np.zeros(inputs), 0)
            self.learn()
            self.develop()

    def __call__(self, observation, reward):
        for step in range(self.plan.steps):
            self.step(observation, reward * (step == 0))
            self.time += 1
            if self.plan.learn_every and self.time % self.plan.learn_every == 0:
                self.learn()
            if self.plan.develop_every and self.time % self.plan.develop_every == 0:
                self.develop()
        return [cell.output for cell in self.cells[self.inputs : self.interface - 1]]

    def step(self, observation, reward):
        for cell, value in zip(self.cells, observation, strict=False):
            cell.received = clip(value)
        self.cells[self.interface - 1].received = clip(reward)
        for cell in self.cells:
            *cell.state, cell.output = self.call(
                "cell_state_update", *cell.parameters, *cell.state, cell.received
            )
        for link in self.connections:
            given = *link.parameters, *link.state, link.source.output, link.received
            *link.state, link.output = self.call("connection_state_update", *given)
        for part in self.cells + self.connections:
            part.received = np.float32(0)
        for link in self.connections:
            link.target.received += link.output
        for part in self.cells + self.connections:
            part.received = clip(part.received)

    def learn(self):
        for cell in self.cells:
            cell.parameters = self.call("cell_parameter_update", *cell.parameters, *cell.state)
        updated = [self.of_link("connection_parameter_update", link) for link in self.connections]
        for link, parameters in zip(self.connections, updated, strict=True):
            link.parameters = parameters

    def of_link(self, name, link):
        return self.call(name, *link.ends(), *link.parameters, *link.state)

    def develop(self):
        for cell in list(self.cells):
            if self.call("cell_division", *cell.parameters)[0] > 0 and len(self.cells) < self.max_cells:
                self.cells.append(Part(self.call("new_cell_parameters", *cell.parameters)))
        linked, targets = (
            {(link.source, link.target) for link in self.connections},
            self.cells + self.connections,
        )
        for source in self.cells:
            for target in targets:
                ends, has_room = (
                    (*source.shown(), *target.shown()),
                    len(self.connections) < self.max_connections,
                )
                if has_room and (source, target) not in linked and self.call("connect", *ends)[0] > 0:
                    self.connections.append(
                        Part(self.call("new_connection_parameters", *ends), source, target)
                    )
        hidden = self.cells[self.interface :]
        self.cells[self.interface :] = [c for c in hidden if self.call("cell_death", *c.parameters)[0] <= 0]
        self.connections = [link for link in self.connections if self.of_link("disconnect", link)[0] <= 0]
        while dangling := [
            link
            for link in self.connections
            if not {link.source, link.target} <= {*self.cells, *self.connections}
        ]:
            self.connections = [link for link in self.connections if link not in dangling]
