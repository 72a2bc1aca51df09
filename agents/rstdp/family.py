from collections import namedtuple
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ...core import Array, Description, InputError, Space, setting
from ...core.simd8 import SIZE
from ..genomes import GenomeSpace
from ..plastic import PlasticFamily
from ..spiking.dopamine import MethodName
from ..spiking.network import ELIGIBILITY_DECAY
from ..spiking.neurons import NOISE
from ..wiring import Factors
from .embodied import Embodied
from .general import General

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

MAX_WINDOW_MS, GENERAL_WINDOW_MS, EMBODIED_WINDOW_MS = 1000, 20, 10
MAX_NEURONS_OF_CELLS = 2**23


class Rstdp(PlasticFamily):
    """Izhikevich neurons whose synapses learn by STDP, gated by dopamine.

    On a task with a body it is the *embodied* network of section 6.1 of Dennis Wilson's thesis: 1,010
    neurons at the centre and one at each actuator, wired at random for each life. It learns within that life,
    and the genome holds the dopamine's parameters. On other tasks it is a *general* controller that learns
    from episode to episode: place cells drive one group of neurons for each choice, the group with the most
    spikes acts, and a critic's error is the dopamine. Its genome holds the learned weights, which are frozen
    when it is scored. On a task with many cells they are always frozen, and an optimiser finds them.
    """

    network: Literal["auto", "general", "embodied"] = setting(
        "auto", "`auto` is embodied where the task has actuators that take one bit each."
    )
    window_ms: int = setting(
        0, "Milliseconds of spiking in a step. 0 is 20, or for a body its `step_ms`.", ge=0, le=MAX_WINDOW_MS
    )

    method: MethodName = setting("IFDM-STDP", "Embodied: which of the dopamine's five parameters evolve.")
    reward: Literal["record", "raw"] = setting(
        "record",
        "Embodied: dopamine comes when 100 ms earn more than their fading record, or is what they earn, "
        "as it always is if the task's `record_reward` is on.",
    )
    eligibility_decay: float = setting(ELIGIBILITY_DECAY, "Embodied: kept every 10 ms.", ge=0.5, le=0.999)

    place_cells: int = setting(
        256, "General, as all below: input neurons.", ge=SIZE, le=2**15, multiple_of=SIZE
    )
    watched: int = setting(3, "The inputs that each responds to, chosen at random.", ge=1, le=64)
    spread: float = setting(1.5, "Standard deviation of their centres, in their own widths.", gt=0, le=100)
    history: int = setting(
        -1,
        "1 adds each observation's last change as an input. -1 does where velocity is hidden.",
        ge=-1,
        le=1,
    )
    input_gain: Factors = setting(
        (1.0,), "Multiplies the standardised inputs: one number, or one per input. 0 leaves one out."
    )
    group_size: int = setting(4, "Output neurons for each choice.", ge=1, le=256)
    levels: int = setting(3, "Choices for a real action, evenly spaced over its range.", ge=2, le=256)
    output_current: float = setting(2.0, "The output neurons' steady current.", ge=-100, le=100)
    noise: float = setting(NOISE, "The largest random current.", ge=0, le=100)
    depression: float = setting(0.5, "STDP's depression, against a potentiation of 1.", ge=0, le=10)
    trace_decay: float = setting(0.8, "The eligibility that is kept from step to step.", ge=0, lt=1)
    discount: float = setting(0.97, "The critic's discount.", ge=0, le=1)
    error_steps: int = setting(
        1000, "Dopamine is its error over the root mean square of about this many.", ge=1, le=10**9
    )
    learning_rate: float = setting(0.1, "Of the synapses. 0 turns plasticity off.", ge=0, le=100)
    critic_rate: float = setting(0.25, "The critic's learning rate.", ge=0, le=1)
    annealing_steps: int = setting(225_000, "Both rates fall evenly over this many steps.", ge=1, le=10**9)
    final_share: float = setting(0.05, "The share of the rates at which that fall stops.", ge=0, le=1)
    shuffle_dopamine: bool = setting(False, "A control: hold back each step's dopamine for a random time.")

    def controller(self, description: Description) -> Embodied | General:
        return (
            self.embodied(description) if self._has_body(description) else self._general(description, False)
        )

    def learner(self, description: Description) -> General:
        if self._has_body(description):
            raise InputError(
                "on a body rstdp learns anew in each life: give the optimizer cma to evolve its dopamine, "
                "or take the preset general"
            )
        if description.cells:
            raise InputError("rstdp cannot learn by plasticity on a task with many cells: give an optimizer")
        return self._general(description, True)

    def genomes(self, description: Description) -> GenomeSpace:
        return self.controller(description).space

    def activity(self, description: Description, memory: Any) -> dict[str, dict[str, float]]:
        from .picture import embodied_activity, general_activity

        if self._has_body(description):
            return embodied_activity(self.embodied(description), memory)
        return general_activity(self._general(description, False), memory)

    def draw(self, description: Description, genome: Array, figure: SubFigure) -> None:
        from .picture import draw_embodied, draw_general

        if self._has_body(description):
            draw_embodied(self.embodied(description), description, genome, figure)
        else:
            draw_general(self._general(description, False), genome, figure)

    def _has_body(self, description: Description) -> bool:
        fits = (
            bool(description.actuators)
            and description.action.kind == "multi_binary"
            and not description.cells
        )
        if self.network == "embodied" and not fits:
            raise InputError("an embodied network needs a task with actuators that take one bit each")
        return fits and self.network != "general"

    def embodied(self, description: Description) -> Embodied:
        window = self.window_ms or description.constants.get("step_ms", EMBODIED_WINDOW_MS)
        if not isinstance(window, int) or not 1 <= window <= MAX_WINDOW_MS:
            raise InputError(f"the task's step_ms must be a whole number from 1 to {MAX_WINDOW_MS:,}")
        records = self.reward == "record" and not description.constants.get("record_reward")
        return Embodied(
            np.array(description.actuators), self.method, int(window), self.eligibility_decay, records
        )

    def _general(self, description: Description, learns: bool) -> General:
        observation = description.observation
        if not isinstance(observation, Space):
            raise InputError("rstdp cannot learn from images: its place cells each watch a few numbers")
        inputs = observation.size * (1 + (description.hides_velocity if self.history < 0 else self.history))
        if len(self.input_gain) not in (1, inputs) or not any(self.input_gain):
            raise InputError(f"input_gain needs 1 or {inputs} numbers here, and not all 0")
        numbers = {name: value for name, value in self if name in Numbers._fields}
        numbers["window_ms"] = self.window_ms or GENERAL_WINDOW_MS
        gains = np.resize(np.array(self.input_gain), inputs)
        general = General(Numbers(**numbers), observation, gains, description.action, learns)
        if description.cells * general.neurons > MAX_NEURONS_OF_CELLS:
            raise InputError(
                f"{general.neurons:,} neurons in each of {description.cells:,} cells are past the limit of "
                f"{MAX_NEURONS_OF_CELLS:,} in all"
            )
        return general


Numbers = namedtuple(
    "Numbers", [name for name, field in Rstdp.model_fields.items() if field.annotation in (int, float, bool)]
)
"""The settings as kernels read them."""
