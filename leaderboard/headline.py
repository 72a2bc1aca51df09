"""The leaderboard's own tables, for the site's first page and as Markdown: all rows, and a summary."""

import re
from collections.abc import Callable, Mapping
from os import PathLike
from typing import NamedTuple

from ..core import InputError
from ..core.files import make_path, reading
from .board import Board
from .entries import Entry
from .protocol import describe_budget
from .ranking import grouped, rank
from .tables import number

START, END = "<!-- leaderboard -->", "<!-- /leaderboard -->"
SUMMARY_START, SUMMARY_END = "<!-- leaderboard summary -->", "<!-- /leaderboard summary -->"
UNTUNED, FAILED = "†", "‡"
NOT_HELD_OUT = "\N{SECTION SIGN}"
KINDS: dict[str, Callable[[Entry], bool]] = {
    "evolution": lambda entry: entry.resolved.optimizer is not None,
    "RL": lambda entry: entry.is_baseline,
}


class Score(NamedTuple):
    text: str
    is_best: bool


class Sheet(NamedTuple):
    columns: list[str]
    lines: dict[str, list[Score | None]]
    """By task."""
    caption: str


def track_sheets(board: Board) -> dict[str, Sheet]:
    """For each track that has entries, a column for each method, those that rank best first."""
    sheets = {}
    for track in board.protocol.tracks:
        if not (by_task := grouped(entries := board.on_track(track).ranked, lambda entry: entry.task)):
            continue
        places: dict[str, list[float]] = {}
        for own in by_task.values():
            for standing in rank(own):
                places.setdefault(standing.method, []).append(standing.rank / len(own))
        methods = sorted(places, key=lambda method: sum(places[method]) / len(places[method]))
        lines = {}
        for task, own in by_task.items():
            scores = {entry.method: _score(entry, own) for entry in own}
            lines[task] = [scores.get(method) for method in methods]
        sheets[track] = Sheet(methods, lines, _caption(board, entries))
    return sheets


def summary_sheet(board: Board) -> Sheet:
    """For each task and track, the best evolved method and the best RL baseline; then the scripted rule."""
    ranked = {track: board.on_track(track).ranked for track in board.protocol.tracks}
    lines, shown = {}, list[Entry]()
    for task, own in grouped(board.entries, lambda entry: entry.task).items():
        line = lines[task] = list[Score | None]()
        for entries in ranked.values():
            rivals = [entry for entry in entries if entry.task == task]
            for is_of_kind in KINDS.values():
                best = next(filter(is_of_kind, rivals), None)
                shown += [best] if best else []
                line.append(best and _score(best, rivals, f" {best.method}"))
        for agent in ("scripted", "random"):
            fixed = next((entry for entry in own if entry.method == agent), None)
            line.append(fixed and _score(fixed, own))
    columns = [f"{track.capitalize()}: {kind}" for track in ranked for kind in KINDS]
    lines = {task: line for task, line in lines.items() if any(line[: len(columns)])}
    return Sheet([*columns, "Scripted", "Random"], lines, _caption(board, shown))


def _score(entry: Entry, rivals: list[Entry], suffix: str = "") -> Score:
    best = max((rival.estimate.value for rival in rivals if rival.is_trained), default=None)
    text = number(entry.estimate.value) + _marks(entry) + suffix
    return Score(text, entry.is_trained and entry.estimate.value == best)


def _marks(entry: Entry) -> str:
    is_untuned = entry.is_trained and not entry.tuning_trials
    return UNTUNED * is_untuned + FAILED * bool(entry.failed) + NOT_HELD_OUT * (not entry.is_held_out)


def _caption(board: Board, entries: list[Entry]) -> str:
    sentences = ["Interquartile mean over runs of the return on test episodes; the best trained one is bold."]
    for track, own in grouped(entries, lambda entry: str(entry.track)).items():
        budget = describe_budget(usual := board.protocol.tracks[track].budget)
        exceptions = ", or a task's own budget" * any(entry.resolved.budget != usual for entry in own)
        cpu = board.on_track(track).cpu
        where = (
            f". It runs on one thread of {cpu}, and compares implementations, not algorithms" if cpu else ""
        )
        sentences.append(f"The {track} track allows {budget}{exceptions}{where}.")
    used = "".join(map(_marks, entries))
    meanings = {
        UNTUNED: "Untuned.",
        FAILED: "Has failed runs, which count as the worst.",
        NOT_HELD_OUT: "Not held out: the task has one episode.",
    }
    return " ".join(sentences + [f"{mark} {meaning}" for mark, meaning in meanings.items() if mark in used])


def markdown(board: Board) -> str:
    parts = [
        f"**{_escaped(track.capitalize())} track**\n\n{_markdown(sheet)}"
        for track, sheet in track_sheets(board).items()
    ]
    return "\n".join(parts) or "There are no entries yet.\n"


def marked_tables(board: Board) -> dict[tuple[str, str], str]:
    return {(START, END): markdown(board), (SUMMARY_START, SUMMARY_END): _markdown(summary_sheet(board))}


def _markdown(sheet: Sheet) -> str:
    def cell(score: Score | None) -> str:
        return (
            "" if score is None else f"**{_escaped(score.text)}**" if score.is_best else _escaped(score.text)
        )

    lines = [
        ["Task", *map(_escaped, sheet.columns)],
        [":--", *["--:"] * len(sheet.columns)],
        *([_escaped(task), *map(cell, scores)] for task, scores in sheet.lines.items()),
    ]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines) + f"\n{_escaped(sheet.caption)}\n"


def _escaped(text: str) -> str:
    """As entities, since Markdown's dialects disagree on what a backslash escapes."""
    return re.sub(r"[\\`*_{}\[\]<>|&~$/#!\n\r]", lambda match: f"&#{ord(match[0])};", text)


def with_tables(path: str | PathLike[str], tables: Mapping[tuple[str, str], str]) -> str:
    """The file's text, with each table in place of what is between its markers."""
    with reading(make_path(path)):
        text, has_markers = make_path(path).read_bytes().decode(), False
        for (start, end), table in tables.items():
            before, _, rest = text.partition(start)
            _, found, after = rest.partition(end)
            if found:
                text, has_markers = f"{before}{start}\n\n{table}\n{end}{after}", True
        if not has_markers:
            raise InputError(f"has no {START} followed by {END}")
    return text
