"""One task's page of the site, with the clip and the picture of its best agent."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..envs import make_task
from ..evolution.explanation import explain
from ..evolution.watching import median_seed, write_clip
from .board import Board, OnTrack
from .entries import Entry, EntryFolder
from .machine import is_installed
from .pages import Ranking, task_ranking, write_page
from .planning import why_not
from .plots import Look
from .reproduction import command

CLIP_SECONDS = 12.0


class TrackOnTask(NamedTuple):
    track: str
    cpu: str | None
    ranking: Ranking | None
    entries: list[Entry]
    elsewhere: list[Entry]
    """Timed on another type of machine."""


class Showcase(NamedTuple):
    """A task's best entry, as its median champion plays its median episode."""

    entry: Entry
    files: EntryFolder
    seed: int
    has_clip: bool
    has_picture: bool
    """Both are false if the task's simulator is not installed."""

    def write(self, folder: Path) -> None:
        if not self.has_picture:
            return
        agent, played = self.files.median_champion(self.entry), self.entry.resolved.task
        explain(agent, folder / "best.png", seed=self.seed, task=played)
        if self.has_clip:
            write_clip(agent, folder / "best.gif", seed=self.seed, task=played, seconds=CLIP_SECONDS)


class TaskPage:
    """Keeps only its task's part of the board, so that it is cheap to send to a worker."""

    def __init__(self, board: Board, task: str) -> None:
        self.task, self.summary = task, (type(make_task(task)).__doc__ or "").partition("\n")[0]
        self.showcase = _showcase(board, task)
        self._protocol, self._absent = board.protocol, _absent(board, task)
        self._tracks = {track: _part_on(task, board.on_track(track)) for track in board.protocol.tracks}

    def write(self, folder: Path, tasks: Sequence[str], look: Mapping[str, Look]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        if self.showcase:
            self.showcase.write(folder)
        write_page(
            folder / "index.html",
            "task",
            root="../../",
            tasks=tasks,
            task=self.task,
            summary=self.summary,
            rules=self._protocol.tasks[self.task],
            tracks=list(self._ranked_tracks(look)),
            showcase=self.showcase,
            absent=self._absent,
            command=partial(command, protocol=self._protocol),
            quote=shlex.quote,
        )

    def _ranked_tracks(self, look: Mapping[str, Look]) -> Iterator[TrackOnTask]:
        for track, (ranked, elsewhere, cpu) in self._tracks.items():
            if ranked or elsewhere:
                ranking = task_ranking(ranked, look) if ranked else None
                yield TrackOnTask(track, cpu, ranking, ranked + elsewhere, elsewhere)


def _part_on(task: str, track: OnTrack) -> OnTrack:
    ranked, elsewhere = ([entry for entry in group if entry.task == task] for group in track[:2])
    return OnTrack(ranked, elsewhere, track.cpu)


def _absent(board: Board, task: str) -> dict[str, str]:
    """Why each method of the board that has no row on this task has none."""
    present = {entry.method for entry in board.entries if entry.task == task}
    agents = {
        entry.method: entry.resolved.agent_name for entry in board.entries if entry.method not in present
    }
    is_playable = is_installed(built := make_task(task))
    return {method: (is_playable and why_not(agent, built)) or "not run" for method, agent in agents.items()}


def _showcase(board: Board, task: str) -> Showcase | None:
    """A trained agent comes before a scripted one, which has no structure to explain."""
    entries = [entry for entry in board.entries if entry.task == task and entry.median_run]
    if not entries:
        return None
    best = max(entries, key=lambda entry: (entry.is_trained, entry.estimate.value))
    assert best.median_run and best.median_run.result
    seed = median_seed(best.median_run.result.returns)
    is_playable = is_installed(best.resolved.task)
    return Showcase(
        best, board.files(best), seed, is_playable and best.resolved.task.offers("draw"), is_playable
    )
