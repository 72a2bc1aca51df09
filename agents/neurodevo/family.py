from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import PrivateAttr, model_validator

from ...core import Array, Description, setting
from ...core.errors import unknown_name
from ...core.identity import Fingerprint, fingerprint_code
from ..cgp import Pcgp
from ..cgp.family import MAX_FUNCTIONS
from ..cgp.functions import FUNCTIONS as NODE_FUNCTIONS
from ..cgp.functions import NEURON_FUNCTIONS
from ..cgp.listing import Listing
from ..cgp.mutation import GENE, Mutation
from ..wiring import WiredFamily
from .anatomy import CELL_SIZE, NAMES, SIGNATURES
from .function_set import FUNCTION_SETS, MAX_HIDDEN, FunctionSet
from .genome import BrainGenomes
from .network import Limits, Network, snapshot

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

PARTS = ("plan", *NAMES)
MAX_NODES, MAX_CONNECTIONS = 1000, 10**6
NUDGE = 0.05


class Neurodevo(WiredFamily):
    """A brain of cells and connections that grows and learns by ten functions, evolved or written.

    The functions say how cells act, divide and die, and how connections form, act, change and are cut. A
    connection leads from a cell to a cell or to another connection. Each input and output has a cell, and so
    does the reward. The brain is born anew for each episode. From section 7.1 of Dennis Wilson's thesis.
    """

    default_optimizer = "breeder"

    evolved: tuple[str, ...] = setting(
        PARTS, "The parts that evolve: `plan`, and the functions by name.", max_length=len(PARTS)
    )
    function_set: str = setting(
        "hebbian", "Where the other parts come from: `hebbian`, `spiking`, or a set that you have added."
    )
    start: Literal["wired", "random"] = setting(
        "wired",
        "The first genomes' programs. `wired` ones join the inputs to the outputs by random weights, and "
        "neither grow nor learn.",
    )
    max_hidden: int = setting(32, "The most cells, besides inputs, outputs and reward.", ge=0, le=MAX_HIDDEN)
    max_connections: int = setting(2000, "The most connections.", ge=1, le=MAX_CONNECTIONS)
    operations: int = setting(
        1000,
        "The budget that each step brings, for each input, output and reward cell. An operation is one "
        "input, active node or output of a function, for one object. A brain that overspends stops.",
        ge=1,
        le=10**6,
    )
    nodes: int = setting(30, "Nodes in each function's PCGP program, active or not.", ge=1, le=MAX_NODES)
    functions: tuple[str, ...] = setting(
        NEURON_FUNCTIONS, "What a node can compute, as for `pcgp`.", min_length=1, max_length=MAX_FUNCTIONS
    )
    input_start: float = setting(-1.0, "I_start, as for `pcgp`.", ge=-100, le=-0.001)
    part_rate: float = setting(
        0.1, "A mutation changes one part of the genome, and each other with this chance.", ge=0, le=1
    )
    gene_rate: float = setting(0.1, "Chance that a gene of such a part is redrawn.", ge=0, le=1)
    nudge_share: float = setting(
        0.0, "Chance that a program's mutation only nudges its nodes' parameters.", ge=0, le=1
    )
    exhaustion_fails: bool = setting(
        True, "A brain that overspends its operations fails its episode. If false, its outputs become 0."
    )
    output_gain: float = WiredFamily.with_default("output_gain", 3.0)

    stored_defaults: ClassVar[Mapping[str, Any]] = {"exhaustion_fails": False}

    _written: type[FunctionSet] = PrivateAttr()
    """Kept here so that it travels to workers, whose table lacks a user's set."""

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        for name in set(self.evolved).difference(PARTS):
            raise unknown_name("part", name, PARTS)
        self._written = FUNCTION_SETS[self.function_set]
        if self.start == "wired" and self.nodes < CELL_SIZE:
            raise ValueError(f"the wired start needs at least {CELL_SIZE} nodes")
        self._programs()
        return self

    def genome_space(self, inputs: int, outputs: int) -> BrainGenomes:
        """The same for any task."""
        programs, rate = self._programs(), self.gene_rate
        spaces = {
            function: programs.genome_space(len(signature.inputs), len(signature.outputs))
            for function, signature in enumerate(SIGNATURES)
            if signature.name in self.evolved
        }
        plan = None if "plan" in self.evolved else self._written.plan
        mutation = Mutation(
            GENE, rate, rate, rate, False, 1.0, 0.0, False, self.nudge_share, NUDGE, self.nodes
        )
        return BrainGenomes(plan, spaces, mutation, self.part_rate, self.start == "wired")

    def network(self, inputs: int, outputs: int) -> Network:
        limits = Limits(self.max_hidden, self.max_connections, self.operations)
        space = self.genome_space(inputs, outputs)
        return Network(space, self._written, inputs, outputs, limits, self.exhaustion_fails)

    def compute_fingerprint(self) -> Fingerprint:
        return fingerprint_code(f"the function set {self.function_set}", self._written)

    def activity(self, description: Description, memory: Any) -> dict[str, dict[str, float]]:
        brain = snapshot(memory)
        size: dict[str, float] = {"cells": len(brain.cell_outputs), "connections": len(brain.sources)}
        return {**super().activity(description, memory), "size of the brain": size}

    def listings(self, genome: Array) -> dict[str, Listing]:
        """The active program of each evolved function."""
        return {
            (signature := SIGNATURES[function]).name: Listing(
                space.decode(genome[None, rows]), NODE_FUNCTIONS, [*signature.inputs], [*signature.outputs]
            )
            for function, space, rows, _ in self.genome_space(0, 0).chromosomes
        }

    def summary(self, description: Description, genome: Array) -> str:
        plan, listings = self.genome_space(0, 0).plan_of(genome), self.listings(genome)
        lines = ["plan: " + ", ".join(f"{name} = {value}" for name, value in plan)]
        for name, listing in listings.items():
            lines += [f"{name}:", *(f"    {line}" for line in listing.equations())]
        if len(listings) < len(NAMES):
            lines.append(f"Any other function is that of the set {self.function_set}.")
        return "\n".join(
            [*lines, "p is a parameter and s a state. An output replaces the value of its name."]
        )

    def draw(self, description: Description, genome: Array, figure: SubFigure) -> None:
        from .picture import draw_brain

        wiring = self.wiring(description)
        brain = self.network(*self.sizes(description)).grown(genome)
        draw_brain(figure.subplots(), brain, wiring.input_names, wiring.output_names, "grown with no input")

    def _programs(self) -> Pcgp:
        return Pcgp(nodes=self.nodes, max_nodes=0, functions=self.functions, input_start=self.input_start)
