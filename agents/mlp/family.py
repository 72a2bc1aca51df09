from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from ...core import Array, Controller, Description, setting
from ..dense import MAX_UNITS, DenseNetwork, split_genome
from ..neurons import NeuronGenomes
from ..wiring import WiredFamily

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure


class Mlp(WiredFamily):
    """A feed-forward network of fixed shape, whose genome is its weights and biases."""

    default_optimizer = "cma"

    hidden: tuple[Annotated[int, Field(ge=1, le=MAX_UNITS)], ...] = setting(
        (16,), "Units in each hidden layer. With none, the policy is linear.", max_length=64
    )
    activation: Literal["tanh", "relu"] = setting("tanh", "The hidden units' activation.")
    bias: bool = setting(True, "Evolve the biases. Otherwise they stay 0.")
    history: int = WiredFamily.with_default("history", -1)

    def network(self, inputs: int, outputs: int) -> Controller:
        return DenseNetwork(self._shapes(inputs, outputs), self.activation)

    def genome_space(self, inputs: int, outputs: int) -> NeuronGenomes:
        return NeuronGenomes(self._shapes(inputs, outputs), self.bias)

    def draw(self, description: Description, genome: Array, figure: SubFigure) -> None:
        from ..pictures import draw_layers

        wiring = self.wiring(description)
        hidden = [[f"h{layer + 1}.{unit}" for unit in range(size)] for layer, size in enumerate(self.hidden)]
        names = pairwise([wiring.input_names, *hidden, wiring.output_names])
        draw_layers(figure, split_genome(genome, self._shapes(*self.sizes(description))), list(names))

    def _shapes(self, inputs: int, outputs: int) -> list[tuple[int, int]]:
        return list(pairwise([inputs, *self.hidden, outputs]))
