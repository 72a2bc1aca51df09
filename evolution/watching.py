"""Watching an agent, in a window or as a GIF, and playing by keyboard."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import count, islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..core import Array, InputError, Task
from ..core.files import make_path, require_output
from ..core.seeds import FIRST_TEST_SEED
from ..envs import TaskLike
from ..envs.gif import write_gif
from ..envs.window import Window, has_screen
from .episode import Act, Moment, open_episodes, play_episode
from .scoring import AgentLike, resolve_agent_and_task

MAX_CLIP_SECONDS = 600
MAX_CLIP_RATE = 30
PAUSE_SECONDS = 0.6
"""The last frame stays this long, so that one sees how the episode ended."""


def median_seed(returns: Sequence[float]) -> int:
    """The seed of the test episode with the middle return: a typical one to show, not a lucky one."""
    return FIRST_TEST_SEED + int(np.argsort(returns, kind="stable")[(len(returns) - 1) // 2])


def write_clip(
    agent: AgentLike,
    path: str | PathLike[str],
    *,
    seed: int = FIRST_TEST_SEED,
    task: TaskLike | None = None,
    seconds: float = 20.0,
) -> None:
    """Write the start of an episode as a GIF in real time, at most `seconds` long."""
    agent, task = resolve_agent_and_task(agent, task)
    policy = agent.policy()
    policy.reset(seed)
    _write_clip(task, seed, policy, make_path(path), seconds)


def _write_clip(task: Task, seed: int, act: Act, path: Path, seconds: float) -> None:
    require_output(path, ".gif")
    if not 0 < seconds <= MAX_CLIP_SECONDS:
        raise InputError(f"a GIF can last up to {MAX_CLIP_SECONDS} seconds, not {seconds}")
    every = math.ceil(task.frames_per_second / MAX_CLIP_RATE)
    rate = task.frames_per_second / every

    def frames() -> Iterator[Array]:
        for step, moment in enumerate(play_episode(task, seed, act, drawn=True)):
            if moment.ended:
                yield from [moment.draw()] * math.ceil(PAUSE_SECONDS * rate)
            elif step % every == 0:
                yield moment.draw()

    write_gif(islice(frames(), math.ceil(seconds * rate)), path, rate)


def watch(
    agent: AgentLike,
    *,
    seed: int = FIRST_TEST_SEED,
    task: TaskLike | None = None,
    episodes: int = 1,
) -> Iterator[float]:
    """Show episodes in a window, yielding the return of each that ends before the window is closed."""
    agent, task = resolve_agent_and_task(agent, task)
    policy = agent.policy()
    window = _open_window(task, "write a GIF with --out x.gif")
    # Closing an env may shut pygame down, so one env serves all episodes and outlives the window.
    with open_episodes(task, drawn=True) as run_episode, closing(window):
        for episode_seed in range(seed, seed + episodes):
            policy.reset(episode_seed)
            if (score := _show(window, task, run_episode(episode_seed, policy))) is None:
                return
            yield score


def play(
    task: Task, *, seed: int = FIRST_TEST_SEED, episodes: int | None = None, out: Path | None = None
) -> Iterator[float]:
    """Let the user play, yielding each episode's return. `out` gets a GIF of the last whole episode."""
    task.action_from_keys(set(), set())  # A task without keys is refused before a window opens.
    if out is not None:
        require_output(out, ".gif")
    actions: list[Any] = []
    last_whole: tuple[int, list[Any]] | None = None

    def from_keyboard(_observation: Array, _reward: float) -> Any:
        actions.append(task.action_from_keys(*window.keys()))
        return actions[-1]

    window = _open_window(task, "playing needs one")
    with open_episodes(task, drawn=True) as run_episode, closing(window):
        for episode_seed in islice(count(seed), episodes):
            actions.clear()
            if (
                score := _show(window, task, run_episode(episode_seed, from_keyboard), wait_for_key=True)
            ) is None:
                break
            last_whole = episode_seed, actions.copy()
            yield score
    if out is not None and last_whole is not None:
        recorded = iter(last_whole[1])
        _write_clip(task, last_whole[0], lambda *_: next(recorded), out, MAX_CLIP_SECONDS)


def _open_window(task: Task, advice: str) -> Window:
    if not has_screen():
        raise InputError(f"there is no screen to open a window on; {advice}")
    return Window(type(task).__name__, task.frames_per_second)


def _show(window: Window, task: Task, episode: Iterator[Moment], wait_for_key: bool = False) -> float | None:
    """The episode's return, or None if the user closed the window first."""
    for moment in episode:
        frame = moment.draw()
        window.show(frame)
        if wait_for_key:
            window.keys()  # Presses left over from the last episode start nothing.
            while not (window.closed_by_user or window.keys()[1]):
                window.show(frame)
            wait_for_key = False
        if window.closed_by_user:
            return None
        if moment.ended:
            for _ in range(math.ceil(PAUSE_SECONDS * task.frames_per_second)):
                window.show(frame)
            return moment.total
    return None
