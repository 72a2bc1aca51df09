"""An agent as a Python callable, running the same kernels as evolution does."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core import Array, Block, Controller, Description, Image, InputError, helper
from ..core.block import Machine, all_lanes, list_arrays, run_reset, run_step
from ..core.cells import CellController, block_for, by_episode
from ..core.compiler.jit import get_function_pointer
from ..core.compiler.packed_arguments import PackedArguments
from ..core.seeds import checked_seed
from ..core.simd import padded
from .genomes import read_only

STATUS = np.dtype([("started", np.bool_), ("saw_nan", np.bool_)])


class NotFiniteError(FloatingPointError):
    """The agent's numbers have broken down."""


class Lane(NamedTuple):
    player: Machine
    block: Block
    lanes: Array
    status: Array


@helper
def _reset(lane: Lane, genome: float) -> None:
    block, status = lane.block, lane.status[0]
    block.genomes[0], block.steps[0], block.returns[0], block.rewards[0] = genome, 0, 0.0, 0.0
    block.actions[:, 0] = 0.0
    status.started = status.saw_nan = False
    run_reset(lane.player, block, lane.lanes)


@helper
def _act(lane: Lane, reward: float) -> float:
    """Returns the action's first entry."""
    block, status = lane.block, lane.status[0]
    block.rewards[0] = reward
    if status.started:
        block.steps[0] += 1
        block.returns[0] += reward
    status.started, saw_nan = True, False
    for entry in range(len(block.observations)):
        saw_nan |= np.isnan(block.observations[entry, 0])
    status.saw_nan |= saw_nan
    run_step(lane.player, block, lane.lanes)
    return block.actions[0, 0]


class Policy:
    """Call `reset` at the start of each episode, then `policy(observation, last_reward)` for each action.

    For a task with many cells, the observation and the action have a row for each.
    """

    def __init__(self, controller: Controller, genome: Array, description: Description) -> None:
        self._source, self._genomes = (controller, description), read_only(np.array(genome)[None])
        if description.cells:
            controller = CellController(controller, description)
        observed, self._controller = description.observation, controller
        block = block_for(description, 1)
        if isinstance(observed, Image):
            block = block._replace(observations=np.zeros((observed.size, 1), np.uint8))
        rows = (description.cells,) if description.cells else ()
        self._shape, self._action_type = (*rows, *observed.shape), description.action.dtype
        self._observation = by_episode(description, block.observations.T)[0].reshape(self._shape)
        self._action = by_episode(description, block.actions.T)[0].reshape((*rows, *description.action.shape))
        self._is_one_choice = description.action.kind == "discrete" and not rows
        memory = controller.allocate(padded(1))
        self.memory = memory.cells if rows else memory
        """The controller's live memory, in which this policy, or its first cell, is lane 0."""
        arguments = controller.decode(self._genomes), memory, block, all_lanes(1)
        addresses = (
            get_function_pointer(function, *arguments) for function in (controller.reset, controller.act)
        )
        self._lane = Lane(Machine(*arguments[:2], *addresses), *arguments[2:], np.zeros(1, STATUS))
        self._packed = PackedArguments(self._lane)
        self._reset, self._act = self._packed.bind(_reset), self._packed.bind(_act)
        self.reset()

    def load(self, genomes: Array) -> None:
        """Take other genomes, of which `reset` chooses one."""
        if (genomes := read_only(genomes)).shape[1:] != self._genomes.shape[1:] or not len(genomes):
            raise InputError(
                f"expected genomes of shape {self._genomes.shape[1:]}, got an array of {genomes.shape}"
            )
        player = self._lane.player._replace(constants=self._controller.decode(genomes))
        self._packed.replace(self._lane._replace(player=player))
        self._genomes = genomes
        self.reset(0)

    def reset(self, seed: int | None = None, *, genome: int = 0) -> None:
        """Clear the memory. Give the episode's seed to repeat what an agent that draws random numbers did."""
        if not 0 <= genome < len(self._genomes):
            raise InputError(f"there is no genome {genome}: the policy holds {len(self._genomes)}")
        seed = np.random.default_rng().integers(2**63).item() if seed is None else checked_seed(seed)
        self._lane.block.seeds[0] = seed
        self._reset(genome)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, even a shallow one, has its own memory and continues the episode."""
        controller, description = self._source
        return type(self), (controller, self._genomes[0], description), (self._genomes, self._list_state())

    def __setstate__(self, state: tuple[Array, list[Array]]) -> None:
        self.load(state[0])
        for array, values in zip(self._list_state(), state[1], strict=True):
            if array.flags.writeable:
                array[...] = values

    def _list_state(self) -> list[Array]:
        return list_arrays((self._lane.player.state, self._lane.block, self._lane.status))

    @property
    def saw_nan(self) -> bool:
        """Whether an observation since `reset` held NaN."""
        return self._lane.status.item()[1]

    def __call__(self, observation: ArrayLike, reward: float = 0.0) -> Any:
        observation = np.asarray(observation)
        if observation.shape != self._shape:
            raise InputError(f"expected an observation of shape {self._shape}, got {observation.shape}")
        self._observation[...] = observation
        return self.act_blind(None, reward)

    def act_blind(self, _observation: object, reward: float) -> Any:
        """Act on the last observation given, which will do for a genome that reads none."""
        first = self._act(reward)
        if first != first:
            raise NotFiniteError(f"the agent's output is not finite for the observation {self._observation}")
        return int(first) if self._is_one_choice else self._action.astype(self._action_type)
