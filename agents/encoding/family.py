import math
from abc import abstractmethod
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from ...core import Array, Description, InputError, setting
from ..circuits import CircuitFamily
from .drafts import Frame
from .genes import Genes
from .operators import Operators
from .space import EncodedGenomes

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

MAX_TERMINALS, MAX_LINKS = 4096, 500_000
OVERGROWN = "The genome grows past its limits, so it has no network and scores last."


def per_child(default: float, description: str) -> float:
    """The mean of a number of changes."""
    return setting(default, f"{description} in a child, on average.", ge=0, le=1000)


class Encoding(CircuitFamily):
    """A family whose genomes develop into circuits. The rates of its variation are among its settings."""

    default_optimizer = "breeder"
    operators: ClassVar[Operators]

    @abstractmethod
    def genes(self, frame: Frame) -> dict[str, Genes]:
        """The arrays that a genome holds, in order."""

    @abstractmethod
    def plan(self, frame: Frame) -> Any:
        """The operators' first argument: their constants, and fresh scratch space."""

    def spell(self, frame: Frame, parts: dict[str, Array]) -> str:
        """A genome in words, for `explain`."""
        return "genome: " + ", ".join(f"{part.size} {name}" for name, part in parts.items())

    def draw_genome(self, frame: Frame, parts: dict[str, Array], names: list[str], figure: SubFigure) -> None:
        """`names` are those of a draft's rows."""
        figure.text(0.5, 0.5, self.spell(frame, parts), ha="center", va="center", wrap=True)

    def filled[Plan](self, plan: type[Plan], **others: Any) -> Plan:
        """A NamedTuple whose remaining fields are the settings of the same names."""
        values = dict(self) | others
        return plan(*(values[name] for name in vars(plan)["_fields"]))

    def genome_space(self, inputs: int, outputs: int) -> EncodedGenomes:
        frame = Frame(inputs + 1, self.max_hidden, outputs, self.recurrent)
        if inputs + outputs > MAX_TERMINALS or math.prod(frame.shape) > MAX_LINKS:
            raise InputError(
                f"{inputs:,} inputs and {outputs:,} outputs are too many: an encoding has at most "
                f"{MAX_TERMINALS:,} of them, and {MAX_LINKS:,} possible links"
            )
        return EncodedGenomes(frame, self.genes(frame), self.operators, partial(self.plan, frame))

    def summary(self, description: Description, genome: Array) -> str:
        space = self.genome_space(*self.sizes(description))
        network = super().summary(description, genome) if self._develops(description, genome) else OVERGROWN
        return f"{self.spell(space.frame, space.parts(genome))}\n{network}"

    def source(self, description: Description, genome: Array) -> str | None:
        return super().source(description, genome) if self._develops(description, genome) else None

    def draw(self, description: Description, genome: Array, figure: SubFigure) -> None:
        wiring, space = self.wiring(description), self.genome_space(*self.sizes(description))
        hidden = (f"node {node}" for node in range(self.max_hidden))
        names = [*wiring.input_names, "bias", *hidden, *wiring.output_names]
        above, below = figure.subfigures(2, squeeze=False)[:, 0]
        self.draw_genome(space.frame, space.parts(genome), names, above)
        if self._develops(description, genome):
            super().draw(description, genome, below)
        else:
            below.text(0.5, 0.5, OVERGROWN, ha="center")

    def _develops(self, description: Description, genome: Array) -> bool:
        return not math.isnan(self.genome_space(*self.sizes(description)).drafts(genome[None])[0, 0, 0])
