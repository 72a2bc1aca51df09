"""One run of a comparison: its folder, and a note beside it of where it ran and how it crashed."""

import json
import logging
import shutil
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from ..core import InputError, Settings
from ..core.files import parse_json, reading, replacing, stamp, unstamp, write_text
from ..evolution import Config, resume, train
from ..evolution.cluster import CLUSTER
from ..evolution.config import read_config
from ..evolution.folder import RunFolder
from ..evolution.training import Progress
from .machine import Machine, this_machine
from .methods import slug
from .rows import Cell, RunRecord, describe_error, digest, first_difference

NOTE_VERSION = 1
_LOGGER = logging.getLogger(__name__)


class Crash(NamedTuple):
    reason: str
    traceback: str = ""


class _Note(Settings):
    machine: Machine
    crash: Crash | None = None


@dataclass(frozen=True)
class Job:
    comparison: Path
    cell: Cell
    seed: int

    @property
    def config(self) -> Config:
        return replace(self.cell.resolved, seed=self.seed)

    @property
    def folder(self) -> RunFolder:
        cell = self.cell
        return RunFolder(self.comparison / "runs" / cell.task / slug(cell.method) / f"seed-{self.seed}")

    @property
    def note_path(self) -> Path:
        return self.folder.path.with_suffix(".json")

    def is_finished(self) -> bool:
        """Refuses a run that had other settings, which is neither to be used nor overwritten."""
        folder = self.folder
        is_finished = folder.result.exists()
        if (is_finished or folder.checkpoint.exists()) and (difference := self._difference()):
            state = "a finished" if is_finished else "an unfinished"
            raise InputError(
                f"{folder.path} holds {state} run with {difference}; "
                "use its settings, or another folder or name"
            )
        return is_finished

    def has_results(self) -> bool:
        """Whether the comparison would use what an earlier attempt left."""
        folder = self.folder
        return folder.result.exists() or (folder.checkpoint.exists() and not self._find_restart_reason())

    def prepare(self) -> None:
        """Move an earlier attempt aside, unless resuming it gives what an uninterrupted run would."""
        folder = self.folder
        if folder.checkpoint.exists():
            if reason := self._find_restart_reason():
                paths = (folder.path.with_name(f"{folder.path.name}-attempt-{n}") for n in count(1))
                folder.path.rename(archive := next(path for path in paths if not path.exists()))
                _LOGGER.warning(f"{folder.path} starts again, since {reason}. Its files are in {archive}")
        elif folder.path.exists():  # Without a checkpoint it holds no progress.
            shutil.rmtree(folder.path)
        folder.path.parent.mkdir(parents=True, exist_ok=True)
        self.write_note(None)

    def _find_restart_reason(self) -> str | None:
        if CLUSTER.get():
            return "a cluster's runs do not resume"
        if self.cell.is_baseline:
            return "an RL baseline does not resume exactly"
        if not self.note_path.exists() or (note := self._note()).crash:
            return "it crashed"
        return (
            "the machine or a version has changed"
            if note.machine != this_machine(self.cell.packages)
            else None
        )

    def write_note(self, crash: Crash | None, machine: Machine | None = None) -> None:
        note = _Note(machine=machine or this_machine(self.cell.packages), crash=crash)
        write_text(self.note_path, json.dumps(stamp("run-note", NOTE_VERSION, note.model_dump()), indent=1))

    def receive(self, files: Mapping[str, bytes], crash: Crash | None, machine: Machine) -> None:
        """Store a run that was made elsewhere. The result comes last, since it marks the run as finished."""
        self.prepare()
        self.write_note(crash, machine)
        self.folder.path.mkdir(exist_ok=True)
        for name in sorted(files, key=lambda name: name == self.folder.result.name):
            with replacing(self.folder.path / name) as file:
                file.write(files[name])

    def record(self) -> tuple[RunRecord, Machine]:
        if self.is_finished():
            result, champion = self.folder.load_result(), digest(self.champion())
            return RunRecord(seed=self.seed, result=result, champion=champion), self._note().machine
        if self.note_path.exists() and (note := self._note()).crash:
            return RunRecord(seed=self.seed, crash=note.crash.reason), note.machine
        raise InputError(
            f"{self.cell.title} has no finished run with the seed {self.seed}; "
            f"give the comparison in {self.comparison} again to finish it"
        )

    def champion(self) -> Any:
        with reading(self.folder.champion):
            return parse_json(self.folder.champion.read_bytes())

    def _difference(self) -> str | None:
        """The preset is only a name."""
        tables = read_config(self.folder.config)
        with reading(self.folder.config):
            stored = replace(Config.from_dict(tables), preset=self.config.preset)
        return first_difference(stored.to_dict(), self.config.to_dict())

    def _note(self) -> _Note:
        with reading(self.note_path):
            return _Note(**unstamp("run-note", NOTE_VERSION, parse_json(self.note_path.read_bytes())))


def jobs_of(comparison: Path, cell: Cell) -> list[Job]:
    return [Job(comparison, cell, seed) for seed in cell.distinct_seeds]


def attempt(config: Config, folder: Path, progress: Progress | None = None) -> Crash | None:
    """Train on one thread, so that the process's time is the run's."""
    try:
        if RunFolder(folder).config.exists():
            resume(folder, task=config.task, workers=1, progress=progress)
        else:
            train(config, workers=1, out=folder, progress=progress)
    except Exception as error:
        return Crash(describe_error(error), traceback.format_exc())
    return None
