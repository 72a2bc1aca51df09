"""Playing whole episodes in compiled code, for any task and any controller."""

import math
import time
from collections.abc import Callable
from functools import partial
from threading import Event
from typing import Any, NamedTuple

import numpy as np

from .block import (
    Block,
    Machine,
    advance_episodes,
    all_lanes,
    assemble,
    begin_episodes,
    on_own_cache_lines,
    run_reset,
    run_step,
)
from .cells import CellController, block_for, lanes_for
from .compiler.intrinsics import fetch_and_add, load_atomic, view_flat
from .compiler.jit import Array, get_entry_point, helper, kernel
from .controller import Controller
from .description import Description
from .simd import WIDTH, any_of, as_float32, load, padded, where
from .task import Task

MAX_LANES = 64
SLICE_SECONDS = 0.02
"""About how long compiled code runs before Python looks for a signal."""

PROGRESS = np.dtype([("live", np.int64), ("is_drained", np.int64)])


class Stopped(Exception):  # noqa: N818 - a request, not an error
    """The stop flag was set before the episodes ended."""


class Outcomes(NamedTuple):
    """Arrays of shape (genomes, seeds). An episode in which the controller gave NaN returns NaN."""

    returns: Array
    steps: Array


class EpisodeQueue(NamedTuple):
    """Every genome of a program on every seed. Threads share one, and take episodes as lanes free up."""

    seeds: Array
    step_limit: int
    started: Array
    """One int64: the episodes taken so far, genome by genome. It can pass their number."""
    outcomes: Outcomes

    def is_drained(self) -> bool:
        return self.started[0] >= self.outcomes.returns.size


class Schedule(NamedTuple):
    lanes: Array
    """Every lane, the live ones first."""
    seed_of_lane: Array
    progress: Array


def make_outcomes(genome_count: int, seed_count: int) -> Outcomes:
    shape = genome_count, seed_count
    return Outcomes(np.empty(shape), np.empty(shape, np.int64))


def make_queue(task: Task, seeds: Array, outcomes: Outcomes) -> EpisodeQueue:
    return EpisodeQueue(np.array(seeds, np.uint64), task.max_episode_steps, np.zeros(1, np.int64), outcomes)


def make_schedule(lane_count: int) -> Schedule:
    return Schedule(all_lanes(lane_count), np.zeros(lane_count, np.uint32), np.zeros(1, PROGRESS))


@helper
def _refill(
    world: Machine, player: Machine, block: Block, schedule: Schedule, queue: EpisodeQueue, max_live: int
) -> None:
    progress = schedule.progress[0]
    free = min(max_live, len(schedule.lanes)) - progress.live
    if free > 0 and not progress.is_drained:
        episode = fetch_and_add(queue.started, free)
        count = min(free, queue.outcomes.returns.size - episode)
        progress.is_drained = count < free
        if count > 0:
            fresh = schedule.lanes[progress.live : progress.live + count]
            for lane in fresh:
                block.genomes[lane], schedule.seed_of_lane[lane] = divmod(episode, len(queue.seeds))
                block.seeds[lane] = queue.seeds[schedule.seed_of_lane[lane]]
                episode += 1
            begin_episodes(world, block, fresh)
            run_reset(player, block, fresh)
            progress.live += count


@helper
def _retire(position: int, score: float, block: Block, schedule: Schedule, outcomes: Outcomes) -> None:
    progress, lanes = schedule.progress[0], schedule.lanes
    lane = lanes[position]
    episode = block.genomes[lane], schedule.seed_of_lane[lane]
    outcomes.returns[episode], outcomes.steps[episode] = score, block.steps[lane]
    progress.live -= 1
    lanes[position], lanes[progress.live] = lanes[progress.live], lane


@helper
def _any_nan(values: Array) -> bool:
    found = False
    for value in values:
        found |= math.isnan(value)
    return found


@helper
def _any_action_nan(block: Block) -> bool:
    """A quick look at all lanes, as in `_any_ended`."""
    actions, found = view_flat(block.actions), as_float32(0.0)
    has_cells = block.actions.shape[1] > len(block.steps)  # Their NaN is in every row of the first column.
    for first in range(0, WIDTH if has_cells else len(actions), WIDTH):
        action = load(actions, first)
        found = where(action <= action, found, 1.0)
    return any_of(found > 0.0)


@helper
def _has_ended(block: Block, queue: EpisodeQueue, lane: int) -> bool:
    return block.terminated[lane] | (block.steps[lane] >= queue.step_limit)


@helper
def _any_ended(block: Block, queue: EpisodeQueue) -> bool:
    """A quick look at all lanes, idle ones too, which usually spares the look at each live one."""
    found = False
    for lane in range(len(block.steps)):
        found |= _has_ended(block, queue, lane)
    return found


@kernel
def play_queue(
    world: Machine,
    player: Machine,
    queue: EpisodeQueue,
    block: Block,
    schedule: Schedule,
    max_live: int,
    rounds: int,
    is_first_call: bool,
) -> bool:
    """Advance up to `max_live` lanes `rounds` times at most. True once this thread has no episode left."""
    progress, lanes, outcomes = schedule.progress[0], schedule.lanes, queue.outcomes
    if is_first_call:
        progress.live = progress.is_drained = 0
        for lane in range(len(lanes)):  # so that a part-filled block uses whole groups
            lanes[lane] = lane
    for _ in range(rounds):
        _refill(world, player, block, schedule, queue, max_live)
        if progress.live == 0:
            return True
        run_step(player, block, lanes[: progress.live])
        if _any_action_nan(block):
            for position in range(progress.live - 1, -1, -1):
                if _any_nan(block.actions[:, lanes[position]]):
                    _retire(position, math.nan, block, schedule, outcomes)
        advance_episodes(world, block, lanes[: progress.live])
        if _any_ended(block, queue):
            for position in range(progress.live - 1, -1, -1):
                if _has_ended(block, queue, lanes[position]):
                    _retire(position, block.returns[lanes[position]], block, schedule, outcomes)
    return False


@kernel
def play_episode(
    world: Machine,
    player: Machine,
    queue: EpisodeQueue,
    block: Block,
    lanes: Array,
    stop_address: int,
    poll_mask: int,
    thread: int,
) -> None:
    """One GPU thread's episode, in lane 0. It reads the stop flag at steps with no bit of `poll_mask`."""
    genome, seed_index = divmod(np.uint32(thread), np.uint32(len(queue.seeds)))
    block.genomes[0], block.seeds[0] = genome, queue.seeds[seed_index]
    begin_episodes(world, block, lanes)
    run_reset(player, block, lanes)
    while block.steps[0] & poll_mask or not load_atomic(stop_address):
        run_step(player, block, lanes)
        if _any_nan(block.actions[:, 0]):
            block.returns[0] = math.nan
            break
        advance_episodes(world, block, lanes)
        if _has_ended(block, queue, 0):
            break
    queue.outcomes.returns[genome, seed_index] = block.returns[0]
    queue.outcomes.steps[genome, seed_index] = block.steps[0]


class Slicer:
    """Runs `play_queue` in calls of about `SLICE_SECONDS`."""

    def __init__(self) -> None:
        self._rounds = 16

    def run(self, play_slice: Callable[[int, bool], Any], stop: Event | None) -> None:
        """`play_slice` takes the last two arguments of `play_queue`."""
        is_first_call = True
        while stop is None or not stop.is_set():
            began = time.perf_counter()
            if play_slice(self._rounds, is_first_call):
                return
            is_slow, is_first_call = time.perf_counter() - began > SLICE_SECONDS, False
            self._rounds = max(1, self._rounds // 2) if is_slow else 2 * self._rounds
        raise Stopped


def wrap_controller(controller: Controller, description: Description) -> Controller:
    """The controller that a rollout calls: for a task with many cells, one that runs `controller` in each."""
    return CellController(controller, description) if description.cells else controller


class Rollout:
    """Plays episodes on a block of lanes, refilling each as it ends. Use one per thread."""

    def __init__(self, task: Task, controller: Controller, lanes: int = MAX_LANES) -> None:
        self._task, self._description, self._arguments = task, task.describe(), (task, controller, lanes)
        self.controller = wrap_controller(controller, self._description)
        self._max_lanes = 1 if self._description.cells else padded(lanes)
        self._world = task.machine(task.allocate(lanes_for(self._description, 1)))
        self._player: Machine | None = None
        self._workspaces: dict[int, tuple[Any, Any, Block, Schedule]] = {}
        self._compiled = None
        self._slicer = Slicer()

    def __reduce__(self) -> tuple[Any, ...]:
        """It keeps nothing between calls, but holds addresses."""
        return type(self), self._arguments

    def _workspace(self, episodes: int) -> tuple[Any, Any, Block, Schedule]:
        """The task's state, the memory and so on, sized to be filled twice, since idle lanes cost too."""
        lanes = min(max(WIDTH, 1 << (episodes // 4).bit_length()), self._max_lanes)
        if lanes not in self._workspaces:
            block = block_for(self._description, lanes)
            workspace = (
                self._task.allocate(lanes),
                self.controller.allocate(lanes),
                block,
                make_schedule(lanes),
            )
            self._workspaces[lanes] = on_own_cache_lines(workspace)
        return self._workspaces[lanes]

    def play(self, genomes: Array, seeds: Array, stop: Event | None = None) -> Outcomes:
        """Play every genome on every seed. No outcome depends on the other episodes."""
        outcomes = make_outcomes(len(genomes), len(seeds))
        # The cells' controller can share the weights of a lone genome.
        size = 1 if self._description.cells else max(1, len(genomes))
        for rows in (slice(start, start + size) for start in range(0, len(genomes), size)):
            queue = make_queue(self._task, seeds, Outcomes(outcomes.returns[rows], outcomes.steps[rows]))
            self.play_queue((self.controller.decode(genomes[rows]), queue), queue.outcomes.returns.size, stop)
        return outcomes

    def prepare(self, program: Any, queue: EpisodeQueue) -> tuple[Any, EpisodeQueue]:
        """The first argument of `play_queue`, for any thread's rollout."""
        return program, queue

    def play_queue(self, prepared: tuple[Any, EpisodeQueue], max_live: int, stop: Event | None) -> None:
        """Take episodes until the queue is drained, and finish them. At most `max_live` run at once."""
        program, queue = prepared
        state, memory, block, schedule = self._workspace(max_live)
        self._player = self._player or assemble(self.controller.reset, self.controller.act, program, memory)
        world, player = (
            self._world._replace(state=state),
            self._player._replace(constants=program, state=memory),
        )
        arguments = world, player, queue, block, schedule, max_live
        self._compiled = self._compiled or get_entry_point(play_queue, *arguments, 1, True)
        self._slicer.run(partial(self._compiled, *arguments), stop)

    def tallies(self, genome: Array, seed: int) -> dict[str, float]:
        """Play one episode, and give its `score` and the task's tallies at its end."""
        score = self.play(genome[None], [seed]).returns.item()
        return {"score": score, **self._task.tallies(self._workspace(1)[0], 0)}
