"""A check that a task keeps the kernel contract, for the authors of new tasks."""

import os
import pickle
import subprocess
import sys
from typing import Any

import numpy as np

from .block import advance_episodes, all_lanes, begin_episodes
from .cells import ALIVE, BORN, DEAD, block_for, by_episode, columns_per_lane, gymnasium_spaces, lanes_for
from .compiler.bounds_checks import locate_bounds_errors, pickle_with_source
from .compiler.jit import Array
from .description import Image
from .identity import is_user_code
from .simd import WIDTH
from .task import Task

LANES = 67  # no multiple of any vector width
LANES_WITH_CELLS, MAX_CELL_STEPS = 3, 150_000
CHILD_VARIABLE = "EVOLARIUM_IS_BOUNDS_CHECK"


class ConformanceError(AssertionError):
    """A task breaks the kernel contract."""


def check_task(task: Task, *, steps: int = 300, seeded: bool = True) -> None:
    """Play random actions for up to `steps` steps, and raise `ConformanceError` at the first fault.

    For a task whose episodes are meant to be the same for every seed, pass `seeded=False`, or set that class
    variable on the task.
    """
    description = task.describe()
    observed = description.observation
    if isinstance(observed, Image):
        raise ConformanceError("only a host task can observe an image")
    space, lanes = gymnasium_spaces(description)[1], LANES
    if description.cells:
        lanes, steps = LANES_WITH_CELLS, min(steps, MAX_CELL_STEPS // description.cells)
    space.seed(0)
    actions = np.array([space.sample() for _ in range(steps * lanes)], np.float32).reshape(steps, lanes, -1)
    seeds = all_lanes(lanes)
    state = task.allocate(lanes_for(description, lanes))
    task.machine(state)  # A kernel that does not compile raises here.
    _check_bounds(task, actions)
    episodes = _play(task, state, seeds, actions)

    everything = np.concatenate(episodes).reshape(-1, description.observation.size + 1)
    _require(np.isfinite(everything).all(), "an observation or reward is not finite, or was not written")
    for name, low, high, values in zip(
        observed.names, observed.low, observed.high, everything.T, strict=False
    ):
        _require(np.float32(low) <= values.min(), f"the observation {name!r} falls below its space")
        _require(values.max() <= np.float32(high), f"the observation {name!r} rises above its space")
        _require(values.min() < values.max(), f"the observation {name!r} never changes")
    if description.cells:
        marked = np.isin(everything[:, observed.size - 1], (DEAD, ALIVE, BORN)).all()
        _require(marked, "a cell's last observation must be DEAD, ALIVE or BORN")

    again = _play(task, state, seeds[::-1], actions[:, ::-1])[::-1]
    _require(_same(episodes, again), "state survives reset, or an episode depends on its lane")
    for count in (1, 2):
        alone = _play(task, task.allocate(lanes_for(description, count)), seeds[-count:], actions[:, -count:])
        _require(_same(episodes[-count:], alone), f"a block of {count} lanes differs from one of {lanes}")
    if seeded and task.seeded:
        twins = _play(task, state, seeds, np.repeat(actions[:, :1], lanes, axis=1))
        _require(not _same(twins[1:], twins[:-1]), "the seed has no effect")
    try:
        pickle.loads(pickle.dumps((task, state)))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise ConformanceError(f"the task or its state does not pickle: {error}") from error
    if task.offers("draw"):
        _check_drawing(task)


def _check_bounds(task: Task, actions: Array) -> None:
    """Play in a new process, since the helpers that this one has compiled lack the checks."""
    if os.environ.get(CHILD_VARIABLE):  # The child has imported a module that checks a task.
        return
    modules = {sys.modules.get(cls.__module__) for cls in type(task).__mro__ if is_user_code(cls)}
    try:
        request = pickle_with_source((task, actions), filter(None, modules))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise ConformanceError(f"the task does not pickle: {error}") from error
    variables = {
        "NUMBA_BOUNDSCHECK": "1",
        "NUMBA_OPT": "1",  # With the checks, full optimisation of a large kernel takes minutes.
        CHILD_VARIABLE: "1",
        "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
    }
    child = subprocess.run(
        [sys.executable, "-P", "-c", f"from {__name__} import play_with_bounds_checks as main; main()"],
        input=request,
        capture_output=True,
        env=os.environ | variables,
    )
    cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    _require(
        not child.returncode, cause or f"the process that played the task exited with {child.returncode}"
    )


def play_with_bounds_checks() -> None:
    """The child's side of `_check_bounds`."""
    locate_bounds_errors()
    task, actions = pickle.load(sys.stdin.buffer)
    description, lane_count = task.describe(), actions.shape[1]
    try:
        # A full vector has no padding, so an index one past its last lane is out of bounds.
        for count in {min(lane_count, WIDTH), lane_count if task.least_batch == 1 else 1}:
            _play(task, task.allocate(lanes_for(description, count)), all_lanes(count), actions[:, :count])
    except IndexError as error:
        sys.exit(f"an index is out of bounds in {error}")


def _play(task: Task, state: Any, seeds: Array, actions: Array) -> list[Array]:
    """Each lane's episode, as rows of observation and reward."""
    count, description = len(seeds), task.describe()
    block = block_for(description, count)
    requested = by_episode(description, block.actions.T)[:count]
    world, lanes = task.machine(state), all_lanes(count)
    block.seeds[:count], block.observations[:] = seeds, np.nan
    for half in (lanes[::2], lanes[1::2]):  # The second reset must leave the first one's lanes alone.
        begin_episodes(world, block, half.copy())
    episodes: list[list[Array]] = [[] for _ in lanes]
    for action in [*actions[: task.max_episode_steps], None]:
        rewards = np.repeat(block.rewards, columns_per_lane(description))
        rows = by_episode(description, np.vstack([block.observations, rewards]).T)
        for lane in lanes:
            episodes[lane].append(rows[lane])
        lanes = lanes[~block.terminated[lanes]]
        if action is not None:
            requested[...], block.rewards[:] = action.reshape(requested.shape), np.nan
            if not description.cells:
                block.observations[:] = np.nan
            advance_episodes(world, block, lanes)
    return [np.array(episode) for episode in episodes]


def _check_drawing(task: Task) -> None:
    description = task.describe()
    state, block = task.allocate(lanes_for(description, 1)), block_for(description, 1)
    begin_episodes(task.machine(state), block, all_lanes(1))
    before = pickle.dumps((state, block))
    frame = task.draw(state, block, 0)
    _require(frame.dtype == np.uint8 and frame.shape[2:] == (3,), "a frame must be uint8, height x width x 3")
    _require(np.ptp(frame, axis=(0, 1)).any(), "the first frame is blank")
    _require(pickle.dumps((state, block)) == before, "drawing changes the state")


def _same(first: list[Array], second: list[Array]) -> bool:
    return all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise ConformanceError(fault)
