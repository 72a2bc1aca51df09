"""A block of lanes stepped from Python: what the single, vector and SB3 adapters share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space
from gymnasium.error import ResetNeeded

from ..core import Array, Block, InputError, Task, helper, kernel
from ..core.block import Machine, advance_episodes, all_lanes, begin_episodes, on_own_cache_lines
from ..core.cells import block_for, by_episode, columns_per_lane, gymnasium_spaces, lanes_for
from ..core.compiler.jit import bind
from ..core.description import MAX_CHOICES
from ..core.seeds import checked_seed, next_seed

MAX_LANES = 2**20
MAX_LANES_WITH_CELLS = 128
WHOLE_NUMBERS = {int, np.int64}
STEPPED, BAD_ACTION, NEEDS_RESET = range(3)


class Rules(NamedTuple):
    bounds: Array
    """The lowest and highest value of each action entry."""
    whole_actions: bool
    step_limit: int
    autoreset: bool


class Buffers(NamedTuple):
    """Arrays with one row per env. The first three have one for each of the block's columns."""

    requested: Array
    """The caller's actions, in float64 so that rounding hides no fault."""
    observations: Array
    final_observations: Array
    truncated: Array
    ended: Array
    """Lanes whose episode has ended and not yet restarted."""
    lanes: Array


@helper
def _are_valid(rules: Rules, requested: Array) -> bool:
    valid, entries = True, requested.shape[1]
    for entry in range(entries):
        low, high = rules.bounds[entry, 0], rules.bounds[entry, 1]
        for lane in range(len(requested)):
            exact = requested.flat[lane * entries + entry]
            action = np.float32(exact)
            valid &= (
                (low <= action) & (action <= high) & ((np.floor(exact) == exact) | (not rules.whole_actions))
            )
    return valid


@helper
def _select(flags: Array, wanted: bool, lanes: Array) -> int:
    """List the lanes whose flag is `wanted` at the front of `lanes`, and count them."""
    count = np.uint64(0)
    for lane in range(len(flags)):
        lanes[count] = lane
        count += np.uint64(flags[lane] == wanted)
    return int(np.int64(count))


@helper
def _begin(world: Machine, block: Block, buffers: Buffers, lanes: Array) -> None:
    begin_episodes(world, block, lanes)
    each = len(buffers.observations) // len(buffers.ended)
    for lane in lanes:
        buffers.ended[lane] = False
        for column in range(lane * each, (lane + 1) * each):
            for entry in range(len(block.observations)):
                buffers.final_observations[column, entry] = buffers.observations[column, entry]
                buffers.observations[column, entry] = block.observations[entry, column]


@kernel
def _reset(world: Machine, block: Block, buffers: Buffers, chosen: Array, seeded: Array) -> None:
    lanes = buffers.lanes[: _select(chosen, True, buffers.lanes)]
    for lane in lanes:
        if not seeded[lane]:
            block.seeds[lane] = next_seed(block.seeds[lane])
    _begin(world, block, buffers, lanes)


@kernel
def _restart_ended(world: Machine, block: Block, buffers: Buffers) -> int:
    lanes = buffers.lanes[: _select(buffers.ended, True, buffers.lanes)]
    for lane in lanes:
        block.seeds[lane] = next_seed(block.seeds[lane])
    if len(lanes):
        _begin(world, block, buffers, lanes)
    return len(lanes)


@kernel
def _step(world: Machine, block: Block, rules: Rules, buffers: Buffers) -> int:
    count, columns = len(buffers.ended), len(buffers.requested)
    if not _are_valid(rules, buffers.requested):
        return BAD_ACTION
    live = buffers.lanes[: _select(buffers.ended, False, buffers.lanes)]
    if len(live) < count and not rules.autoreset:
        return NEEDS_RESET
    for entry in range(len(block.actions)):
        for column in range(columns):
            block.actions[entry, column] = buffers.requested.flat[column * len(block.actions) + entry]
    advance_episodes(world, block, live)
    for entry in range(len(block.observations)):
        for column in range(columns):
            buffers.observations[column, entry] = block.observations[entry, column]
    if len(live) < count:
        _restart_ended(world, block, buffers)
    for lane in range(count):
        buffers.truncated[lane] = block.steps[lane] >= rules.step_limit
    for lane in range(count):
        buffers.ended[lane] = block.terminated[lane] | buffers.truncated[lane]
    return STEPPED


class Batch:
    """Lanes of one task. Each call overwrites `observations`, `rewards`, `terminated` and `buffers`.

    With `autoreset`, a lane whose episode has ended restarts in place of its next step.
    """

    def __init__(self, task: Task, lanes: int | None, *, step_limit: int, autoreset: bool) -> None:
        """`lanes=None` is one lane whose actions have no batch axis."""
        self.task, self.description = task, task.describe()
        action, cells = self.description.action, self.description.cells
        most = MAX_LANES_WITH_CELLS if cells else MAX_LANES
        if lanes is not None and not (isinstance(lanes, int | np.integer) and 1 <= lanes <= most):
            raise InputError(f"the number of envs must be from 1 to {most}, not {lanes!r}")
        count = int(lanes or 1)
        columns = count * columns_per_lane(self.description)
        self.state = on_own_cache_lines(task.allocate(lanes_for(self.description, count)))
        self.block = on_own_cache_lines(block_for(self.description, count))
        self.buffers = Buffers(
            requested=np.full((columns, action.size), action.low),
            truncated=np.zeros(count, np.bool_),
            ended=np.zeros(count, np.bool_),
            observations=np.zeros((columns, self.description.observation.size), np.float32),
            final_observations=np.zeros((columns, self.description.observation.size), np.float32),
            lanes=all_lanes(count),
        )
        bounds = np.column_stack([action.low, action.high]).astype(np.float32)
        self._rules = Rules(bounds, action.kind != "box", step_limit, autoreset)
        shape = (cells, *action.shape) if cells else action.shape
        self._action_shape = shape if lanes is None else (count, *shape)
        self.started = False
        self._link()

    def _link(self) -> None:
        """Make the views and bound kernels, which are not pickled."""
        world = self.task.machine(self.state)
        flags = self.buffers.ended
        self.rewards, self.terminated = self.block.rewards[: len(flags)], self.block.terminated[: len(flags)]
        self._requested = by_episode(self.description, self.buffers.requested).reshape(self._action_shape)
        self._one_choice = self.buffers.requested[0].data
        self.observations = by_episode(self.description, self.buffers.observations)
        self.final_observations = by_episode(self.description, self.buffers.final_observations)
        self.first_observation = self.observations[0]
        self._reset = bind(_reset, (world, self.block, self.buffers), flags, flags)
        self._step = bind(_step, (world, self.block, self._rules, self.buffers))
        self.restart_ended = bind(_restart_ended, (world, self.block, self.buffers))
        """Restart the ended lanes now, keeping their final observations. Returns their number."""
        self._all, self._none = np.ones_like(flags), np.zeros_like(flags)

    def __getstate__(self) -> dict[str, Any]:
        kept = ("task", "description", "state", "block", "buffers", "started", "_rules", "_action_shape")
        return {name: getattr(self, name) for name in kept}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._link()

    def reset(self, seeds: Sequence[int | None] | None = None, mask: Array | None = None) -> None:
        """Restart the lanes in `mask`, or all. A lane without a seed takes the one after its last."""
        chosen, seeded = self._all, self._none
        if mask is not None:
            chosen = np.array(mask)
            if chosen.dtype != np.bool_ or chosen.shape != self._all.shape:
                raise InputError(f"reset_mask must be a bool array of shape {self._all.shape}")
            if not self.started and not chosen.all():
                raise ResetNeeded("the first reset must cover every env")
        if seeds is not None and len(seeds) != len(chosen):
            raise InputError(f"expected {len(chosen)} seeds, got {len(seeds)}")
        checked = [checked_seed(seed) for seed in seeds or () if seed is not None]
        if not self.started:
            self.block.seeds[: len(chosen)] = np.random.default_rng().integers(2**63, size=len(chosen))
        if seeds is not None:
            seeded = np.array([seed is not None for seed in seeds])
            self.block.seeds[np.flatnonzero(seeded & chosen)] = np.array(checked, np.uint64)[chosen[seeded]]
        self._reset(chosen, seeded)
        self.started = True

    def step(self, actions: Any) -> None:
        """Step every lane, or none of them if any action is wrong."""
        if not self.started:
            raise ResetNeeded("call reset before step")
        if type(actions) in WHOLE_NUMBERS and not self._action_shape and abs(actions) <= MAX_CHOICES:
            self._one_choice[0] = actions  # A third of a single env's time would go on making an array.
        else:
            self._requested[...] = self._as_array(actions)
        status = self._step()
        if status == NEEDS_RESET:
            raise ResetNeeded("an episode has ended; call reset before step")
        if status == BAD_ACTION:
            raise InputError(self._explain_bad_action())

    def _as_array(self, actions: Any) -> Array:
        try:
            array = np.asarray(actions)
            if array.shape == self._action_shape and array.dtype.kind in "biuf":
                return array
        except ValueError:  # ragged
            pass
        raise InputError(
            f"expected an action of numbers with shape {self._action_shape}, got {actions!r:.80}"
        )

    def spaces(self) -> tuple[Space[Any], Space[Any]]:
        """One env's observation space and action space."""
        return gymnasium_spaces(self.description)

    def draw(self, lane: int) -> Array:
        if not self.started:
            raise ResetNeeded("call reset before render")
        return self.task.draw(self.state, self.block, lane)

    def _explain_bad_action(self) -> str:
        requested, space = self.buffers.requested, self.description.action
        row = next(
            row for row in range(len(requested)) if not _are_valid(self._rules, requested[row : row + 1])
        )
        lane, cell = divmod(row, columns_per_lane(self.description))
        place = f" of cell {cell}" if self.description.cells else ""
        place += f" of env {lane}" if len(self.rewards) > 1 else ""
        action = requested[row].reshape(space.shape).tolist()
        return f"the action {action}{place} is not in {space.to_gymnasium()}"
