"""An entry, and its folder: `entry.json`, the median `champion.json`, and all champions in `champions.xz`.

The wheel takes the JSON files and leaves the archive.
"""

import json
import lzma
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from ..agents import Agent
from ..core import InputError
from ..core.files import (
    MAX_FILE_BYTES,
    parse_json,
    plain_json,
    reading,
    replacing,
    stamp,
    unstamp,
    write_text,
)
from ..evolution.scoring import task_for
from .integrity import check_distinct_runs, check_provenance
from .machine import is_installed
from .methods import slug
from .protocol import Protocol
from .rows import Row, RunRecord, digest
from .rules import breaches

ENTRY_VERSION = CHAMPIONS_VERSION = 1
MAX_ENTRY_BYTES = 200_000


class Entry(Row):
    """A row that kept to the protocol."""

    protocol: int
    tuning_trials: int = Field(ge=0)
    """The configs tried in choosing this one. Zero marks the row as untuned."""

    @property
    def place(self) -> Path:
        """Its folder, within the results."""
        return Path(self.task, f"{slug(self.method)}-{self.track}")

    def to_text(self) -> str:
        """A line for each field and for each run, so that a diff can be read."""
        content = plain_json(self.model_dump())
        runs = content.pop("runs")
        head = stamp("entry", ENTRY_VERSION, {"checksum": digest(content | {"runs": runs}), **content})
        fields = "".join(f"{json.dumps(key)}: {json.dumps(value)},\n" for key, value in head.items())
        text = "{\n" + fields + '"runs": [\n' + ",\n".join(map(json.dumps, runs)) + "\n]\n}\n"
        if len(text) > MAX_ENTRY_BYTES:
            raise InputError(
                f"the entry would take {len(text):,} bytes, past the limit of {MAX_ENTRY_BYTES:,}"
            )
        return text


class EntryFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.entry, self.median = path / "entry.json", path / "champion.json"
        self.archive = path / "champions.xz"

    def save(self, entry: Entry, champions: Mapping[int, Any]) -> None:
        """`champions` has the agent file's content for each seed that has one."""
        self.path.mkdir(parents=True, exist_ok=True)
        by_seed = {str(seed): champion for seed, champion in champions.items()}
        with replacing(self.archive) as file:
            file.write(lzma.compress(json.dumps(stamp("champions", CHAMPIONS_VERSION, by_seed)).encode()))
        if median := entry.median_run:
            write_text(self.median, json.dumps(champions[median.seed]) + "\n")
        else:
            self.median.unlink(missing_ok=True)
        write_text(self.entry, entry.to_text())

    def load(self, protocol: Protocol) -> Entry:
        with reading(self.entry):
            if self.entry.stat().st_size > MAX_ENTRY_BYTES:
                raise InputError(f"larger than the limit of {MAX_ENTRY_BYTES:,} bytes")
            content = unstamp("entry", ENTRY_VERSION, parse_json(self.entry.read_bytes()))
            if content.pop("checksum", None) != digest(content):
                raise InputError("edited since it was added: its checksum does not match")
            entry = Entry(**content)
            if entry.protocol != protocol.version:
                raise InputError(
                    f"made under version {entry.protocol} of the protocol, not {protocol.version}"
                )
            if breach := next(breaches(entry, protocol), None):
                raise InputError(breach)
            check_distinct_runs(entry, {})
            if self.path.parts[-2:] != entry.place.parts:
                raise InputError(f"belongs in {entry.place.as_posix()}")
        if entry.median_run:
            self.median_champion(entry)
        return entry

    def median_champion(self, entry: Entry) -> Agent:
        if entry.median_run is None:
            raise InputError(f"{entry.title} has no champion: all its runs failed")
        with reading(self.median):
            return checked_champion(parse_json(self.median.read_bytes()), entry, entry.median_run)

    def champions(self, entry: Entry) -> dict[int, Agent]:
        """By seed: all of them, or only the median one where there is no archive."""
        if not self.archive.exists():
            return {entry.median_run.seed: self.median_champion(entry)} if entry.median_run else {}
        with reading(self.archive):
            try:
                with lzma.open(self.archive) as file:
                    text = file.read(MAX_FILE_BYTES)
            except (lzma.LZMAError, EOFError) as error:
                raise InputError(f"damaged or cut short ({error})") from None
            stored = unstamp("champions", CHAMPIONS_VERSION, parse_json(text))
            return {
                run.seed: checked_champion(stored.get(str(run.seed)), entry, run)
                for run in entry.runs
                if run.result
            }


def checked_champion(document: Any, row: Row, run: RunRecord) -> Agent:
    if digest(document) != run.champion:
        raise InputError(f"the champion of seed {run.seed} is not the one that the entry recorded")
    agent = Agent.from_json(document)
    if agent.description.task != row.resolved.task.gymnasium_id():
        raise InputError(f"the champion of seed {run.seed} was made for {agent.description.task!r:.80}")
    if is_installed(row.resolved.task):
        task_for(agent, row.resolved.task)
    check_provenance(agent, row, run)
    return agent
