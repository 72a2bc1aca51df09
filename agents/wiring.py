"""Wiring a network to a task: inputs are scaled on the way in, and outputs read as actions."""

from abc import abstractmethod
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field

from ..core import Array, Block, Controller, Description, Image, InputError, Space, helper, kernel, setting
from ..core.block import Machine, count_used_lanes, run_reset, run_step
from ..core.retina import Retina, look, new_retina, patch_space
from ..core.simd import WIDTH
from .family import Family
from .genomes import GenomeSpace
from .readout import plan_channels, read_lanes
from .senses import Scaling, Senses, new_senses, sense_lanes

MAX_HISTORY = 64
HUGE = 1e30
"""Environments often spell "unbounded" as the largest float32."""
Factors = Annotated[
    tuple[Annotated[float, Field(ge=-1e12, le=1e12)], ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value,)),
]


class Wiring(NamedTuple):
    """A family's wiring settings, worked out for one task."""

    scaling: Scaling
    channels: Array
    input_names: list[str]
    output_names: list[str]


class WiredFamily(Family):
    """A family whose network maps a vector of inputs to a vector of outputs."""

    history: int = setting(
        0,
        "Earlier frames seen, each as the change from one frame to the next. "
        "-1 means one where the task hides velocity, and otherwise none.",
        ge=-1,
        le=MAX_HISTORY,
    )
    rescale: Literal["symmetric", "unit", "none"] = setting(
        "symmetric", "Map each bounded observation onto [-1, 1] or [0, 1], before the offset and the gain."
    )
    input_offset: Factors = setting(
        (0.0,), "Subtracted from inputs: one number, or one per observation or input."
    )
    input_gain: Factors = setting((1.0,), "Multiplies inputs: one number, or one per observation or input.")
    change_gain: Factors = setting(
        (10.0,), "Also multiplies the changes: one number, or one per observation."
    )
    input_limit: float = setting(1e6, "Scaled inputs are clipped to plus or minus this.", gt=0, le=1e30)
    readout: Literal["direct", "pairs"] = setting(
        "direct",
        "`direct`: the largest of one output per choice wins, and a real action has one output. `pairs`: a "
        "pair is on while its first output exceeds its second; two choices take one pair, three take two, "
        "and a real action follows the pair's balance.",
    )
    squash: Literal["tanh", "clip", "unit"] = setting(
        "tanh", "How a direct output is brought into a real action's range; `unit` maps [0, 1] onto it."
    )
    output_gain: float = setting(1.0, "Multiplies a direct output before that.", ge=-1e6, le=1e6)
    rising_edge: bool = setting(False, "A two-way action is 1 only in the step in which it turns on.")
    retina: int = setting(
        8, "An image is averaged, channel by channel, over this many patches down and across.", ge=1, le=256
    )

    @abstractmethod
    def network(self, inputs: int, outputs: int) -> Controller:
        """A controller that finds its inputs in `block.observations` and puts outputs in `block.actions`."""

    @abstractmethod
    def genome_space(self, inputs: int, outputs: int) -> GenomeSpace: ...

    def genomes(self, description: Description) -> GenomeSpace:
        return self.genome_space(*self.sizes(description))

    def controller(self, description: Description) -> Controller:
        wiring = self.wiring(description)
        network = self.network(len(wiring.input_names), len(wiring.output_names))
        if isinstance(image := description.observation, Image):
            return SeeingController(wiring, network, image, self.retina)
        return WiredController(wiring, network)

    def sizes(self, description: Description) -> tuple[int, int]:
        """The network's number of inputs and of outputs."""
        wiring = self.wiring(description)
        return len(wiring.input_names), len(wiring.output_names)

    def activity(self, description: Description, memory: Any) -> dict[str, dict[str, float]]:
        names = self._channels(description)[1]
        return {"outputs": dict(zip(names, memory.outputs[:, 0].tolist(), strict=True))}

    def wiring(self, description: Description) -> Wiring:
        observation = description.observation
        if isinstance(observation, Image):
            observation = patch_space(observation, self.retina)
        history = int(description.hides_velocity) if self.history < 0 else self.history
        names = [name + "'" * age for age in range(history + 1) for name in observation.names]
        channels, outputs = self._channels(description)
        return Wiring(self._scaling(observation, history), channels, names, outputs)

    def _channels(self, description: Description) -> tuple[Array, list[str]]:
        return plan_channels(
            description.action, self.readout, self.squash, self.rising_edge, self.output_gain
        )

    def _scaling(self, observation: Space, history: int) -> Scaling:
        low, high = np.array(observation.low), np.array(observation.high)
        shape = history + 1, len(low)
        origins, slopes = np.zeros(shape), np.ones(shape)
        if self.rescale != "none":
            bounded = (low > -HUGE) & (high < HUGE)
            low, span = low[bounded], high[bounded] - low[bounded]
            symmetric = self.rescale == "symmetric"
            origins[0, bounded], slopes[:, bounded] = low + span / 2 * symmetric, (1 + symmetric) / span
        shifts = _spread("input_offset", self.input_offset, shape)
        if len(self.input_offset) < shifts.size:
            shifts[1:] = 0.0  # An offset common to all frames cancels in their differences.
        gains = slopes * _spread("input_gain", self.input_gain, shape)
        gains[1:] *= _spread("change_gain", self.change_gain, (1, shape[1]))
        offsets = origins + shifts / slopes
        if max(np.abs(offsets).max(), np.abs(gains).max()) > np.finfo(np.float32).max:
            raise InputError(
                "the inputs' scaling is past the range of float32; check the observations' bounds"
            )
        return Scaling(
            offsets.astype(np.float32).ravel(), gains.astype(np.float32).ravel(), np.float32(self.input_limit)
        )


def _spread(name: str, values: tuple[float, ...], shape: tuple[int, int]) -> Array:
    lengths = sorted({1, shape[1], shape[0] * shape[1]})
    if len(values) not in lengths:
        raise InputError(f"{name} needs {' or '.join(map(str, lengths))} numbers here, not {len(values)}")
    return np.resize(np.array(values), shape)


class WiredProgram(NamedTuple):
    scaling: Scaling
    channels: Array
    network: Any
    network_reset: int
    network_act: int


class WiredMemory(NamedTuple):
    senses: Senses
    outputs: Array
    was_on: Array
    network: Any
    retina: Retina | None = None


@helper
def _network(program: WiredProgram, memory: WiredMemory, block: Block) -> tuple[Machine, Block]:
    """The network, and the block as it sees it."""
    return (
        Machine(program.network, memory.network, program.network_reset, program.network_act),
        Block(memory.senses.inputs, memory.outputs, *block[2:]),
    )


@kernel
def _reset(program: WiredProgram, memory: WiredMemory, block: Block, lanes: Array) -> None:
    for lane in lanes:
        memory.senses.fresh[lane] = True
        memory.was_on[:, lane] = False
    network, inner_block = _network(program, memory, block)
    run_reset(network, inner_block, lanes)


@kernel
def _act(program: WiredProgram, memory: WiredMemory, block: Block, lanes: Array) -> None:
    lane_count = count_used_lanes(lanes, block)
    sense_lanes(program.scaling, memory.senses, block.observations, lane_count)
    network, inner_block = _network(program, memory, block)
    run_step(network, inner_block, lanes)
    read_lanes(program.channels, memory.outputs, memory.was_on, block.actions, lane_count)


@kernel
def _look_and_act(program: WiredProgram, memory: Any, block: Block, lanes: Array) -> None:
    look(memory.retina, block.observations)
    _act(program, memory, Block(memory.retina.means, *block[1:]), lanes)


class WiredController(Controller):
    reset, act = _reset, _act
    _addresses: tuple[int, int] | None = None

    def __init__(self, wiring: Wiring, network: Controller) -> None:
        self._wiring, self._network = wiring, network

    def decode(self, genomes: Array) -> WiredProgram:
        program = self._network.decode(genomes)
        if self._addresses is None:
            self._addresses = self._network.machine(genomes[:1], WIDTH)[2:]
        return WiredProgram(self._wiring.scaling, self._wiring.channels, program, *self._addresses)

    def is_blind(self, genome: Array) -> bool:
        return self._network.is_blind(genome)

    def allocate(self, lanes: int) -> WiredMemory:
        return WiredMemory(
            senses=new_senses(lanes, len(self._wiring.input_names)),
            outputs=np.zeros((len(self._wiring.output_names), lanes), np.float32),
            was_on=np.zeros((len(self._wiring.channels), lanes), np.bool_),
            network=self._network.allocate(lanes),
        )


class SeeingController(WiredController):
    """For observations that are images."""

    act = _look_and_act

    def __init__(self, wiring: Wiring, network: Controller, image: Image, side: int) -> None:
        super().__init__(wiring, network)
        self._image, self._side = image, side

    def allocate(self, lanes: int) -> WiredMemory:
        return super().allocate(lanes)._replace(retina=new_retina(self._image, self._side, lanes))
