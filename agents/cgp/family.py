from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, Literal, Self, cast

import numpy as np
from pydantic import model_validator

from ...core import Array, Description, setting
from ...core.errors import unknown_name
from ..export import wired_source
from ..readout import CLIP
from ..wiring import WiredFamily, Wiring
from .functions import FUNCTIONS, THESIS_FUNCTIONS, Function
from .genome import Encoding
from .interpreter import Interpreter
from .listing import Listing, scalar_network
from .space import ProgramGenomes, choices_of

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

MAX_NODES, MAX_FUNCTIONS = 10_000, 1000


class ProgramFamily(WiredFamily):
    """What the families of Cartesian programs share."""

    default_optimizer = "one-plus-lambda"
    catalogue: ClassVar[Sequence[Function]] = FUNCTIONS
    """All the functions that the family's interpreter has."""

    nodes: int = setting(100, "Nodes in a genome at the start, active or not.", ge=1, le=MAX_NODES)
    max_nodes: int = setting(
        150, "The most that a genome can grow to, if that is more than `nodes`.", ge=0, le=MAX_NODES
    )
    recurrency: float = setting(
        0.0, "r: how far a node can connect to its right, and so read the last step's values.", ge=0, le=1
    )
    weights: bool = setting(False, "Multiply each node's result by its parameter.")
    functions: tuple[str, ...] = setting(
        THESIS_FUNCTIONS,
        "What a node can compute. One that is named twice is twice as likely.",
        min_length=1,
        max_length=MAX_FUNCTIONS,
    )
    squash: Literal["tanh", "clip", "unit"] = WiredFamily.with_default("squash", "clip")

    @model_validator(mode="after")
    def _check_functions(self) -> Self:
        names = [function.name for function in self.catalogue]
        for name in set(self.functions).difference(names):
            raise unknown_name("function", name, names)
        return self

    def wiring(self, description: Description) -> Wiring:
        """Outputs lie within -1 and 1, so they are stretched to reach a real action's farther bound."""
        wiring = super().wiring(description)
        channels = wiring.channels
        farthest = np.maximum(-channels["low"], channels["high"])
        channels["gain"] *= np.where(channels["rule"] == CLIP, farthest, 1.0)
        return wiring

    def genome_space(self, inputs: int, outputs: int) -> ProgramGenomes:
        return ProgramGenomes(self.encoding(inputs, outputs), self.nodes, self.max_nodes)

    def encoding(self, inputs: int, outputs: int) -> Encoding:
        choices = choices_of(self.functions, self.catalogue, self.weights)
        return Encoding(inputs, outputs, False, 0.0, self.recurrency, choices)

    def input_names(self, description: Description) -> list[str]:
        return self.wiring(description).input_names

    def listing(self, description: Description, genome: Array) -> Listing:
        """The genome's active program."""
        program = cast(ProgramGenomes, self.genomes(description)).decode(genome[None])
        outputs = self.wiring(description).output_names
        return Listing(program, self.catalogue, self.input_names(description), outputs)

    def _list_for_display(self, description: Description, genome: Array) -> Listing:
        """An input whose gain is 0 is shown as the constant that it is."""
        listing, wiring = self.listing(description, genome), self.wiring(description)
        zeroed = {
            name for name, gain in zip(wiring.input_names, wiring.scaling.gains, strict=True) if not gain
        }
        listing.zero_inputs = {slot for slot in listing.inputs_read if listing.inputs[slot] in zeroed}
        return listing

    def summary(self, description: Description, genome: Array) -> str:
        return self._list_for_display(description, genome).summary()

    def draw(self, description: Description, genome: Array, figure: SubFigure) -> None:
        from .picture import draw_program

        draw_program(figure, self._list_for_display(description, genome))


class Cgp(ProgramFamily):
    """Cartesian genetic programming: a row of small functions, each wired to two others or to inputs.

    Genes are real numbers that snap to the nearest node. Only the nodes that an output depends on are
    active, and they run once a step, from left to right. Inputs and all values are clipped to -1 and 1.
    From section 3.2 of Dennis Wilson's thesis.
    """

    def network(self, inputs: int, outputs: int) -> Interpreter:
        return Interpreter(self.genome_space(inputs, outputs))

    def source(self, description: Description, genome: Array) -> str | None:
        return wired_source(self, description, scalar_network(self.listing(description, genome)))


class Pcgp(Cgp):
    """Positional CGP: the places of nodes and inputs evolve too.

    A node connects to a place and not to an index, so nodes can be added, deleted and passed between
    genomes without rewiring the others. From section 3.2.3 of Dennis Wilson's thesis.
    """

    input_start: float = setting(
        -1.0, "I_start: inputs lie from here to 0, and nodes from 0 to 1.", ge=-100, le=-0.001
    )

    def encoding(self, inputs: int, outputs: int) -> Encoding:
        return super().encoding(inputs, outputs)._replace(positional=True, input_start=self.input_start)
