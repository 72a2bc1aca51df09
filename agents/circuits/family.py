from abc import abstractmethod
from typing import TYPE_CHECKING, Any, Literal

from ...core import Array, Description, setting
from ..export import wired_source
from ..wiring import WiredFamily
from .circuit import MAX_HIDDEN, CircuitGenomes
from .listing import Listing
from .network import CircuitNetwork, hidden_values

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure


class CircuitFamily(WiredFamily):
    """A family whose genomes decode to circuits."""

    recurrent: bool = setting(False, "Allow loops, and links from outputs.")
    activation: Literal["tanh", "sigmoid"] = setting("tanh", "The nodes' activation.")
    slope: float = setting(1.0, "Multiplies a node's sum. NEAT's paper has a sigmoid with 4.9.", gt=0, le=100)
    max_hidden: int = setting(32, "The most hidden nodes that a network can have.", ge=0, le=MAX_HIDDEN)
    history: int = WiredFamily.with_default("history", -1)

    @abstractmethod
    def genome_space(self, inputs: int, outputs: int) -> CircuitGenomes: ...

    def network(self, inputs: int, outputs: int) -> CircuitNetwork:
        return CircuitNetwork(self.genome_space(inputs, outputs), self.activation == "sigmoid", self.slope)

    def activity(self, description: Description, memory: Any) -> dict[str, dict[str, float]]:
        values = hidden_values(sum(self.sizes(description)) + 1, memory.network).tolist()
        hidden = {"hidden nodes": {f"h{node}": value for node, value in enumerate(values)}} if values else {}
        return hidden | super().activity(description, memory)

    def summary(self, description: Description, genome: Array) -> str:
        return self._listing(description, genome).summary(self.activation == "sigmoid")

    def source(self, description: Description, genome: Array) -> str | None:
        network = self._listing(description, genome).network(self.activation == "sigmoid")
        return wired_source(self, description, network)

    def draw(self, description: Description, genome: Array, figure: SubFigure) -> None:
        from .picture import draw_network

        draw_network(figure, self._listing(description, genome))

    def _listing(self, description: Description, genome: Array) -> Listing:
        wiring, sizes = self.wiring(description), self.sizes(description)
        layout, wires = self.genome_space(*sizes).layout, self.network(*sizes).wires(genome)
        return Listing(layout, wires, wiring.input_names, wiring.output_names)
