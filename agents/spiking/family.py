from typing import TYPE_CHECKING, Any

from ...core import Array, Description, setting
from ..genomes import GenomeSpace
from ..wiring import WiredFamily
from .evolved import Dynamics, EvolvedNetwork

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

MAX_HIDDEN = 1024


class Spiking(WiredFamily):
    """A recurrent network of Izhikevich neurons, with evolved weights and thresholds.

    Inputs are currents into the hidden neurons, whose spikes drive each other and the output neurons. A
    neuron's threshold is the current that it needs to fire. An output is how fast its neuron has fired of
    late, from -1 for silence. All neurons are of the fast-spiking kind, and no weight changes in a life.
    """

    default_optimizer = "cma"

    hidden: int = setting(8, "Hidden neurons.", ge=1, le=MAX_HIDDEN)
    window_ms: int = setting(10, "Milliseconds of spiking in a step.", ge=1, le=1000)
    input_current: float = setting(
        60.0, "The current of a unit of weighted input or threshold.", gt=0, le=1000
    )
    spike_current: float = setting(40.0, "The current of a spike over a weight of 1.", gt=0, le=1000)
    idle_current: float = setting(30.0, "Every neuron's steady current, before its threshold.", ge=0, le=1000)
    noise: float = setting(0.0, "The largest random current.", ge=0, le=100)

    def network(self, inputs: int, outputs: int) -> EvolvedNetwork:
        dynamics = Dynamics(
            self.window_ms, self.input_current, self.spike_current, self.idle_current, self.noise
        )
        return EvolvedNetwork(inputs, self.hidden, outputs, dynamics)

    def genome_space(self, inputs: int, outputs: int) -> GenomeSpace:
        return self.network(inputs, outputs).space

    def activity(self, description: Description, memory: Any) -> dict[str, dict[str, float]]:
        groups = super().activity(description, memory)
        names = [*self._hidden_names(), *groups["outputs"]]
        return {"spikes": dict(zip(names, memory.network.neurons.spikes[0].tolist(), strict=False)), **groups}

    def draw(self, description: Description, genome: Array, figure: SubFigure) -> None:
        from ..pictures import draw_matrix

        wiring, hidden = self.wiring(description), self._hidden_names()
        sensing, synapses, thresholds = self.network(*self.sizes(description)).split(genome)
        neurons, panels = hidden + wiring.output_names, figure.subplots(3, height_ratios=(4, 4, 1))
        draw_matrix(panels[0], sensing, wiring.input_names, hidden, "weights from the inputs")
        draw_matrix(panels[1], synapses, hidden, neurons, "synapses, from row to column")
        draw_matrix(panels[2], thresholds[None], [""], neurons, "thresholds")

    def _hidden_names(self) -> list[str]:
        return [f"h{neuron}" for neuron in range(self.hidden)]
