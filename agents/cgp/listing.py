"""A program as text: its formula, and the source of its network."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..export import Network, comment
from .decoding import Program
from .functions import Function, settle

LONGEST_TERM = 48
"""A node that is read once is written into its reader's formula, unless it is longer than this."""
MOST_NAMES = 24
SIMPLE = re.compile(r"""[\w.']+|"[^"]*"|-[\d.e-]+""")


class Node(NamedTuple):
    slot: int
    function: Function
    sources: dict[str, int]
    """The slot behind each of x and y that the function reads."""
    parameter: str
    weight: str


class Listing:
    """One genome's active program, with names."""

    def __init__(
        self, program: Program, functions: Sequence[Function], inputs: list[str], outputs: list[str]
    ) -> None:
        self.inputs, self.inputs_read = inputs, program.inputs_read(len(inputs))
        self.zero_inputs = set[int]()
        self.outputs = list(zip(outputs, program.outputs[0].tolist(), strict=True))
        self.nodes: list[Node] = []
        for slot, step in enumerate(program.steps(), len(inputs)):
            function = functions[step["function"]]
            sources = {side: int(step[side]) for side in "xy" if function.reads(side)}
            self.nodes.append(Node(slot, function, sources, str(step["parameter"]), str(step["weight"])))
        self._prefix = "n"
        while any(re.fullmatch(rf"{self._prefix}\d+", name) for name in inputs):
            self._prefix += "n"

    def name(self, slot: int) -> str:
        if slot >= len(self.inputs):
            return f"{self._prefix}{slot - len(self.inputs)}"
        return "0" if slot in self.zero_inputs else _quoted(self.inputs[slot])

    def formula(self, node: Node, term: Callable[[int], str]) -> str:
        """A node's formula, with rounded numbers. `term` writes the value that a slot has by then."""
        terms = {"p": f"{float(node.parameter):.3g}"}
        for side, slot in node.sources.items():
            terms[side] = f"last({self.name(slot)})" if slot >= node.slot else term(slot)
        template = node.function.formula
        if terms["p"].startswith("-") and "+ {p}" in template:
            template, terms["p"] = template.replace("+ {p}", "- {p}"), terms["p"][1:]
        text = _filled(template, terms)
        weight = float(node.weight)
        return text if weight == 1 else _filled("{w} * {f}", {"w": f"{weight:.3g}", "f": text})

    def summary(self) -> str:
        read = [self.name(slot) for slot in self.inputs_read if slot not in self.zero_inputs]
        if not read:
            heading = "reads no input: this program is blind"
        else:
            more = ", ..." if len(read) > MOST_NAMES else ""
            heading = f"reads {len(read)} of {len(self.inputs)} inputs: {', '.join(read[:MOST_NAMES])}{more}"
        lines = [f"{len(self.nodes)} active node{'s' * (len(self.nodes) != 1)}; {heading}", *self.equations()]
        if any(slot >= node.slot for node in self.nodes for slot in node.sources.values()):
            lines.append("last(n) is the value of n in the step before, and 0 at first.")
        return "\n".join(lines)

    def equations(self) -> list[str]:
        readings = Counter(slot for _, slot in self.outputs)
        for node in self.nodes:
            for slot in node.sources.values():
                readings[slot] += 1 if slot < node.slot else 2  # A value that is remembered needs its name.
        lines, terms = [], {slot: self.name(slot) for slot in self.inputs_read}
        for node in self.nodes:
            terms[node.slot] = formula = self.formula(node, terms.__getitem__)
            if readings[node.slot] > 1 or len(formula) > LONGEST_TERM:
                terms[node.slot] = self.name(node.slot)
                lines.append(f"{terms[node.slot]} = {formula}")
        return lines + [f"output {_quoted(name)} = {terms[slot]}" for name, slot in self.outputs]

    def statements(self, runner: Callable[[Node], str], output: str = "{}") -> str:
        """The body of `network`, for inputs `x` and nodes `n`. `runner` names what runs a node."""

        def value(slot: int) -> str:
            return f"x[{slot}]" if slot < len(self.inputs) else f"n[{slot - len(self.inputs)}]"

        lines = [comment(f"x[{slot}] is {self.inputs[slot]}") for slot in self.inputs_read]
        for node in self.nodes:
            arguments = [
                node.function.name,
                *(f"{side}={value(slot)}" for side, slot in node.sources.items()),
            ]
            arguments += [f"p={node.parameter}"] * node.function.reads("p")
            arguments += [f"weight={node.weight}"] * (float(node.weight) != 1)
            lines.append(f"{value(node.slot)} = {runner(node)}({', '.join(arguments)})")
        results = (f"    {output.format(value(slot))},  {comment(name)}" for name, slot in self.outputs)
        return "\n".join(f"    {line}" for line in (*lines, "return [", *results, "]"))

    def rules(self) -> dict[str, object]:
        return {node.function.name: node.function.rule for node in self.nodes}


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_][\w=']*", name, re.ASCII) else ascii(name)


def _is_one_term(text: str) -> bool:
    """Whether a formula is a name, a number or a call, and so needs no brackets."""
    while (shorter := re.sub(r"\([^()]*\)", "", text)) != text:
        text = shorter
    return bool(SIMPLE.fullmatch(text))


def _filled(template: str, terms: dict[str, str]) -> str:
    def term(place: re.Match[str]) -> str:
        before, after, text = template[: place.start()], template[place.end() :], terms[place[1]]
        is_argument = before.endswith(("(", ", ")) and after.startswith((")", ","))
        binds_tightly = _is_one_term(text) and not (text.startswith("-") and after.startswith(" **"))
        return text if is_argument or binds_tightly or not before + after else f"({text})"

    return re.sub(r"\{(\w)\}", term, template)


SCALAR_NETWORK = '''
def network(inputs, n):
    """The evolved program. The nodes `n` keep their values from one step to the next."""
    x = settle(inputs)
{statements}


def node(function, x=0.0, y=0.0, p=0.0, weight=1.0):
    return settle(function(np.float32(x), np.float32(y), np.float32(p)) * weight)


def new_memory():
    return np.zeros({nodes}, np.float32)
'''


def scalar_network(listing: Listing) -> Network:
    text = SCALAR_NETWORK.format(statements=listing.statements(lambda _: "node"), nodes=len(listing.nodes))
    return Network(text, {**listing.rules(), "settle": settle})
