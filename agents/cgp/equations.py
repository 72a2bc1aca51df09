"""Genomes whose active program is given as equations such as `y0 = add(x0, multiply(x1, 0.5))`.

Inputs are `x0`, `x1` and so on, and outputs `y0`, `y1`. Any other name holds a value for later equations.
"""

import ast
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core import Array, InputError
from ...core.errors import unknown_name
from .functions import CLOCKS, FUNCTIONS
from .genome import FUNCTION, PARAMETER, POSITION, Encoding, X, Y

MAX_EQUATION_LENGTH = 1000


class _Node(NamedTuple):
    choice: int
    sources: tuple[int, ...]
    """Inputs, and then nodes, counted from 0."""
    parameter: float | None


class Graph:
    """Equations as nodes. A term that occurs twice is one node."""

    def __init__(self, encoding: Encoding, equations: Sequence[str]) -> None:
        if encoding.choices["is_weighted"].any():
            raise InputError("equations need an agent without weights")
        self._encoding, self._nodes = encoding, dict[_Node, int]()
        self._choices = {
            FUNCTIONS[function].name: choice
            for choice, function in enumerate(encoding.choices["function"].tolist())
            if function < len(FUNCTIONS) and FUNCTIONS[function].name not in CLOCKS
        }
        self._names = {f"x{entry}": entry for entry in range(encoding.inputs)}
        for equation in equations:
            self._read(equation)
        self._outputs = [self._names.get(f"y{entry}", 0) for entry in range(encoding.outputs)]
        for entry, source in enumerate(self._outputs):
            if source < encoding.inputs:
                raise InputError(f"the equations must set y{entry} to a function's result or a number")

    def write_into(self, genome: Array, nodes: int, generator: np.random.Generator) -> None:
        """Make this the active program of a genome of so many nodes. The others keep their genes."""
        encoding = self._encoding
        if len(self._nodes) > nodes:
            raise InputError(f"the equations take {len(self._nodes)} nodes, and the agent has {nodes}")
        count, start = encoding.inputs + nodes, encoding.input_start
        items = genome[encoding.outputs :][:count]
        chosen = np.sort(generator.permutation(nodes)[: len(self._nodes)]) + encoding.inputs
        homes, places = np.r_[: encoding.inputs, chosen], np.arange(1, count + 1) / count
        if encoding.positional:
            places = items[:, POSITION] * np.where(np.arange(count) < encoding.inputs, start, 1.0)
        for node, item in zip(self._nodes, chosen, strict=True):
            span = places[item] + encoding.recurrency * (1 - places[item]) - start
            for gene, source in zip((X, Y), node.sources, strict=False):
                items[item, gene] = (places[homes[source]] - start) / span
            items[item, FUNCTION] = (node.choice + 0.5) / len(encoding.choices)
            if node.parameter is not None:
                items[item, PARAMETER] = (node.parameter + 1) / 2
        genome[: encoding.outputs, X] = places[homes[self._outputs]] - (not encoding.positional) / (2 * count)

    def _read(self, equation: str) -> None:
        if len(equation) > MAX_EQUATION_LENGTH:
            raise InputError(f"an equation can have at most {MAX_EQUATION_LENGTH:,} characters")
        try:
            statements = ast.parse(equation.strip()).body
        except SyntaxError, ValueError, RecursionError, MemoryError:
            statements = []
        match statements:
            case [ast.Assign([ast.Name(name)], term)]:
                self._names[name] = self._source(term)
            case _:
                raise InputError(f"expected an equation such as 'y0 = add(x0, 0.5)', not {equation!r:.80}")

    def _source(self, term: ast.expr) -> int:
        match term:
            case ast.Name(name):
                if name not in self._names:
                    raise unknown_name("value", name, self._names)
                return self._names[name]
            case ast.Call(ast.Name(name), arguments, []):
                return self._node(name, arguments)
            case _:
                return self._node("constant", [term])

    def _node(self, name: str, arguments: list[ast.expr]) -> int:
        """The arguments are those of x, y and p that the function reads."""
        if name not in self._choices:
            raise unknown_name("function of this agent", name, self._choices)
        choice = self._encoding.choices[self._choices[name]]
        links = int(choice["reads_x"]) + int(choice["reads_y"])
        if len(arguments) != (expected := links + int(choice["reads_p"])):
            raise InputError(f"{name} takes {expected} argument{'s' * (expected != 1)}, not {len(arguments)}")
        parameter = _number(arguments[-1]) if choice["reads_p"] else None
        node = _Node(self._choices[name], tuple(map(self._source, arguments[:links])), parameter)
        return self._nodes.setdefault(node, self._encoding.inputs + len(self._nodes))


def _number(term: ast.expr) -> float:
    match term:
        case ast.Constant(int(number) | float(number)) if number <= 1:
            return number
        case ast.UnaryOp(ast.USub(), ast.Constant() as positive):
            return -_number(positive)
        case _:
            raise InputError("a term must be a name, a function's call or a number from -1 to 1")
