from typing import TYPE_CHECKING, Any

import numpy as np

from ...core import Array, Description, setting
from ..dense import MAX_UNITS
from ..neurons import NeuronGenomes
from ..wiring import WiredFamily
from .network import EchoNetwork
from .reservoir import Recipe, Reservoir, build_reservoir

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure


class Esn(WiredFamily):
    """An echo state network (Jaeger 2001): a fixed, random, recurrent reservoir with an evolved read-out.

    The read-out is linear in the inputs and the reservoir's tanh units, and is the whole genome. The settings
    alone fix the reservoir, so runs with different seeds share it.
    """

    default_optimizer = "cma"

    units: int = setting(20, "Units in the reservoir.", ge=1, le=MAX_UNITS)
    connections: int = setting(
        4, "Links to each unit from units, and at most as many from inputs.", ge=1, le=256
    )
    spectral_radius: float = setting(0.8, "The nearer to 1, the longer the reservoir remembers.", ge=0, le=10)
    input_scale: float = setting(1.0, "Weights from inputs are uniform within this of zero.", ge=0, le=1e3)
    bias_scale: float = setting(0.2, "The units' biases are uniform within this of zero.", ge=0, le=1e3)
    leak: float = setting(1.0, "The share of a unit's state that a step replaces.", gt=0, le=1)
    reservoir_seed: int = setting(0, "Chooses the reservoir.", ge=0, le=2**63 - 1)
    bias: bool = setting(True, "Evolve the read-out's biases. Otherwise they stay 0.")

    def reservoir(self, inputs: int) -> Reservoir:
        return build_reservoir(Recipe(*(getattr(self, name) for name in Recipe._fields)), inputs)

    def network(self, inputs: int, outputs: int) -> EchoNetwork:
        return EchoNetwork(self.reservoir(inputs), inputs, outputs)

    def genome_space(self, inputs: int, outputs: int) -> NeuronGenomes:
        return NeuronGenomes([(inputs + self.units, outputs)], self.bias)

    def activity(self, description: Description, memory: Any) -> dict[str, dict[str, float]]:
        states = dict(
            zip(self._unit_names(), memory.network.features[-self.units :, 0].tolist(), strict=True)
        )
        return {"reservoir": states, **super().activity(description, memory)}

    def reservoir_matrix(self, inputs: int) -> Array:
        """The weights from the inputs and the units to the units, with the biases as the last row."""
        sources, weights, biases, _ = self.reservoir(inputs)
        matrix = np.zeros((inputs + self.units, self.units))
        np.add.at(matrix, (sources, np.arange(self.units)[:, None]), weights)
        return np.vstack([matrix, biases])

    def draw(self, description: Description, genome: Array, figure: SubFigure) -> None:
        from ..pictures import draw_layers

        wiring, units = self.wiring(description), self._unit_names()
        features = wiring.input_names + units
        layers = [self.reservoir_matrix(len(wiring.input_names)), genome.reshape(len(features) + 1, -1)]
        draw_layers(figure, layers, [(features, units), (features, wiring.output_names)])

    def _unit_names(self) -> list[str]:
        return [f"r{unit}" for unit in range(self.units)]
