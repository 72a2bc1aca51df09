"""One agent, and its file: JSON that holds all that acting needs."""

import hashlib
import json
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Self

from pydantic import Field

from ..core import Array, Controller, Description, InputError, Settings
from ..core.files import make_path, parse_json, plain_json, reading, stamp, unstamp, write_text
from ..core.identity import find_changed_part
from .family import FAMILIES, Family
from .genomes import read_only
from .policy import Policy

FORMAT_VERSION = 1


class _Stored(Settings):
    family: str
    settings: dict[str, Any]
    description: Description
    genome: Any
    notes: dict[str, Any] = Field(default_factory=dict)
    checksum: str | None = None


def _compute_checksum(document: dict[str, Any]) -> str:
    """Of what acting depends on. Numbers are read as floats, since JSON tools may write 1.0 as 1."""
    text = json.dumps([document[key] for key in ("family", "settings", "description", "genome")])
    canonical = json.loads(text, parse_int=float, parse_float=lambda number: float(number) + 0.0)
    return hashlib.sha256(json.dumps(canonical, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class Agent:
    """A family with its settings, a genome, and the task that they were made for."""

    family: Family
    description: Description
    genome: Array
    notes: dict[str, Any] = field(default_factory=dict)
    """Where the agent came from and what it scored. Acting does not depend on these."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "genome", read_only(self.genome.copy()))
        self.family.genomes(self.description).check(self.genome[None])

    def controller(self) -> Controller:
        if "fingerprint" in self.notes and (
            part := find_changed_part(self.notes["fingerprint"], self.family.compute_fingerprint())
        ):
            raise InputError(
                f"{part} has changed since the agent was made; restore it, or delete `fingerprint` from the "
                "agent's notes to use the new code"
            )
        return self.family.controller(self.description)

    def policy(self) -> Policy:
        return Policy(self.controller(), self.genome, self.description)

    def to_json(self) -> dict[str, Any]:
        fingerprint = self.family.compute_fingerprint() | self.notes.get("fingerprint", {})
        stored = {
            "family": FAMILIES.name_of(type(self.family)),
            "notes": self.notes | ({"fingerprint": fingerprint} if fingerprint else {}),
            "settings": self.family.model_dump(),
            "description": self.description.model_dump(),
            "genome": self.family.genomes(self.description).to_json(self.genome),
        }
        return stamp("agent", FORMAT_VERSION, plain_json(stored))

    @classmethod
    def from_json(cls, document: Any) -> Self:
        stored = _Stored(**unstamp("agent", FORMAT_VERSION, document))
        family = FAMILIES[stored.family].from_stored(stored.settings)
        genome = family.genomes(stored.description).from_json(stored.genome)
        if stored.checksum not in (None, _compute_checksum(document)):
            raise InputError("its checksum does not match; if it was edited on purpose, delete `checksum`")
        return cls(family, stored.description, genome, stored.notes)

    def save(self, path: str | PathLike[str]) -> None:
        document = self.to_json()
        document["checksum"] = _compute_checksum(document)
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in document.items())
        write_text(make_path(path), "{\n" + ",\n".join(lines) + "\n}\n")


def load(path: str | PathLike[str]) -> Agent:
    """Read and check an agent file, or a run folder's champion. Nothing that the file names is run."""
    path = make_path(path)
    if path.is_dir():
        path /= "champion.json"
    with reading(path):
        return Agent.from_json(parse_json(path.read_bytes()))
