from typing import TYPE_CHECKING, Any

from ...core import Array, Description, setting
from ..dense import MAX_UNITS, DenseNetwork, split_genome
from ..neurons import NeuronGenomes
from ..wiring import WiredFamily

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure


class Rnn(WiredFamily):
    """An Elman network: one tanh layer that also reads its own last state, and a linear read-out."""

    default_optimizer = "cma"

    hidden: int = setting(8, "Recurrent units.", ge=1, le=MAX_UNITS)
    bias: bool = setting(True, "Evolve the biases. Otherwise they stay 0.")

    def network(self, inputs: int, outputs: int) -> DenseNetwork:
        return DenseNetwork(self._shapes(inputs, outputs), "tanh", recurrent=True)

    def genome_space(self, inputs: int, outputs: int) -> NeuronGenomes:
        return NeuronGenomes(self._shapes(inputs, outputs), self.bias)

    def activity(self, description: Description, memory: Any) -> dict[str, dict[str, float]]:
        states = self.network(*self.sizes(description)).first_layer(memory.network)
        hidden = dict(zip(self._unit_names(), states.tolist(), strict=True))
        return {"hidden units": hidden, **super().activity(description, memory)}

    def draw(self, description: Description, genome: Array, figure: SubFigure) -> None:
        from ..pictures import draw_layers

        wiring, units = self.wiring(description), self._unit_names()
        names = [(wiring.input_names + units, units), (units, wiring.output_names)]
        draw_layers(figure, split_genome(genome, self._shapes(*self.sizes(description))), names)

    def _unit_names(self) -> list[str]:
        return [f"h{unit}" for unit in range(self.hidden)]

    def _shapes(self, inputs: int, outputs: int) -> list[tuple[int, int]]:
        return [(inputs + self.hidden, self.hidden), (self.hidden, outputs)]
