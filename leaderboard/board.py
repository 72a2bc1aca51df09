"""Reading a folder of entries, and opening a published champion by name."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Group

from ..agents import Agent, load
from ..core import InputError
from ..core.errors import unknown_name
from ..core.files import make_path
from .entries import Entry, EntryFolder
from .protocol import Protocol, Results, load_protocol, results_folder
from .ranking import grouped
from .tables import render, score_table


class OnTrack(NamedTuple):
    ranked: list[Entry]
    elsewhere: list[Entry]
    """Timed on another type of machine than `cpu`."""
    cpu: str | None


@dataclass(frozen=True)
class Board:
    folder: Path
    protocol: Protocol
    entries: tuple[Entry, ...]
    """In the protocol's order of tasks and tracks, then the best first."""
    refused: tuple[str, ...]
    """For each entry that could not be read, its file and why."""

    def files(self, entry: Entry) -> EntryFolder:
        return EntryFolder(self.folder / entry.place)

    def summary(self) -> list[dict[str, Any]]:
        return [entry.summary() for entry in self.entries]

    def on_track(self, track: str) -> OnTrack:
        """A timed track ranks one type of machine: that with the most trained rows."""
        entries = [entry for entry in self.entries if entry.track == track]
        timed = [entry for entry in entries if entry.is_trained and self.protocol.tracks[track].is_timed]
        counts = Counter(entry.machines[0].cpu for entry in timed)
        cpu = max(sorted(counts), key=counts.__getitem__, default=None)
        elsewhere = [entry for entry in timed if entry.machines[0].cpu != cpu]
        return OnTrack([entry for entry in entries if entry not in elsewhere], elsewhere, cpu)

    def table(self) -> Group:
        unranked = [entry for track in self.protocol.tracks for entry in self.on_track(track).elsewhere]
        groups = grouped(self.entries, lambda entry: (entry.task, entry.track))
        return score_table(groups.values(), unranked=unranked)

    def __repr__(self) -> str:
        return render(self.table())


def load_board(tasks: str | Sequence[str] = (), *, results: Results = None) -> Board:
    """The entries of these tasks, or of all. A bad entry is listed as refused, and spoils no other."""
    folder, protocol = results_folder(results), load_protocol(results)
    if not folder.is_dir():
        raise InputError(f"the results folder {folder} does not exist")
    tasks = [tasks] if isinstance(tasks, str) else tasks
    for task in tasks:
        if task not in protocol.tasks:
            raise unknown_name("task", task, protocol.tasks)
    entries, refused = [], []
    for path in _places(folder, tasks):
        try:
            if not path.is_dir():
                raise InputError(f"{path}: not an entry, which is a folder made by `leaderboard add`")
            entries.append(EntryFolder(path).load(protocol))
        except InputError as error:
            refused.append(str(error))
    order: list[str | None] = [*protocol.tasks, *protocol.tracks]
    entries.sort(key=lambda entry: (order.index(entry.task), order.index(entry.track), -entry.estimate.value))
    return Board(folder, protocol, tuple(entries), tuple(refused))


def _places(folder: Path, tasks: Sequence[str]) -> Iterator[Path]:
    """All that might be meant as an entry, so that a stray file is refused and not passed over."""
    for path in sorted(folder.glob("[!._]*")):
        if path.is_dir() and (not tasks or path.name in tasks):
            yield from sorted(path.glob("[!.]*"))
        elif path.suffix == ".json" and not tasks:
            yield path


def open_agent(name_or_path: str | PathLike[str], *, results: Results = None) -> Agent:
    """An agent file or a run folder; or else a published median champion.

    `FlappyBird/agrn` is that of the method's better track, and `FlappyBird/agrn/steps` picks a track.
    """
    name = str(name_or_path)
    task, slash, _ = name.partition("/")
    if not isinstance(name_or_path, str) or make_path(name).exists() or not slash:
        return load(name_or_path)
    is_task = task in load_protocol(results).tasks
    if not is_task and (make_path(name).suffix or Path(task).exists()):
        return load(name)  # It was meant as a path, so say that the file is missing.
    board = load_board([task] if is_task else [], results=results)
    named: dict[str, Entry] = {}
    for entry in sorted(board.entries, key=lambda entry: -entry.estimate.value):
        named.setdefault(f"{entry.task}/{entry.method}", entry)
    named |= {entry.title: entry for entry in board.entries}
    if name not in named:
        problem = unknown_name("published agent", name, sorted(named))
        raise InputError("; ".join([f"there is no such file, and {problem}", *board.refused]))
    return board.files(named[name]).median_champion(named[name])
