"""The protocol: budgets, runs and reference scores, read from versioned data."""

import tomllib
from os import PathLike
from pathlib import Path
from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from ..core import Array, Settings, setting
from ..core.errors import unknown_name
from ..core.files import make_path, reading
from ..evolution.sections import Budget

PUBLISHED = Path(__file__).parent / "results"
PROTOCOL_FILE = "protocol.toml"

Word = Annotated[str, Field(pattern=r"^\w[\w-]{0,79}$")]
"""The name of a task or a track, which is safe in a path."""
Results = str | PathLike[str] | None
"""A folder of entries; by default the published ones."""


class Scale(NamedTuple):
    """The scores that normalise to 0 and to 1."""

    zero: float
    one: float

    def normalize(self, scores: Array) -> Array:
        return (scores - self.zero) / (self.one - self.zero)


class Track(Settings):
    budget: Budget
    overrun: float = setting(0.0, "The share of a time budget by which a run's last generation may pass it.")

    @property
    def is_timed(self) -> bool:
        return self.budget.cpu_seconds is not None


class PublishedFigure(Settings):
    """A score from a paper. It was measured under other rules, so it is never ranked."""

    who: str
    score: float
    protocol: str
    source: str


class TaskRules(Settings):
    id: str
    random: float
    reference: float
    reference_is: str
    solved_by_random_search: bool = setting(False, "Such a task is left out of the overall rank.")
    replays_anywhere: bool = setting(True, "False where scores depend on the platform and the simulator.")
    runs: int | None = setting(None, "In place of the protocol's, for a slow task.", ge=1)
    test_episodes: int | None = setting(None, "Likewise.", ge=1)
    curve_episodes: int | None = setting(None, "Likewise.", ge=1)
    budgets: dict[str, Budget] = setting({}, "Likewise, by track.")
    overrun: float | None = setting(None, "Likewise.", ge=0)
    open_constants: tuple[str, ...] = setting((), "Constants that each method may choose.")
    published: tuple[PublishedFigure, ...] = ()

    @model_validator(mode="after")
    def _check_scale(self) -> Self:
        if self.reference <= self.random:
            raise ValueError("the reference must be above the random score")
        return self

    @property
    def scale(self) -> Scale:
        return Scale(self.random, self.reference)


class Terms(NamedTuple):
    """What the protocol asks of one row."""

    budget: Budget
    runs: int
    test_episodes: int
    curve_episodes: int
    overrun: float


class Protocol(Settings):
    version: int
    runs: int = Field(ge=1)
    test_episodes: int = Field(ge=1)
    curve_episodes: int = Field(ge=1)
    tracks: dict[Word, Track] = Field(min_length=1)
    tasks: dict[Word, TaskRules]

    @property
    def first_track(self) -> str:
        return next(iter(self.tracks))

    def terms(self, task: str, track: str) -> Terms:
        """A task that the protocol does not list gets the general terms."""
        if track not in self.tracks:
            raise unknown_name("track", track, self.tracks)
        general = Terms(
            self.tracks[track].budget,
            self.runs,
            self.test_episodes,
            self.curve_episodes,
            self.tracks[track].overrun,
        )
        if (own := self.tasks.get(task)) is None:
            return general
        given = dict(own) | {"budget": own.budgets.get(track)}
        return general._replace(**{name: given[name] for name in Terms._fields if given[name] is not None})

    def is_slow(self, task: str) -> bool:
        return task in self.tasks and self.tasks[task].runs is not None


def results_folder(results: Results) -> Path:
    return PUBLISHED if results is None else make_path(results)


def load_protocol(results: Results = None) -> Protocol:
    """A results folder with a `protocol.toml` is a leaderboard of its own; any other follows ours."""
    own = results_folder(results) / PROTOCOL_FILE
    path = own if own.exists() else PUBLISHED / PROTOCOL_FILE
    with reading(path):
        return Protocol(**tomllib.loads(path.read_text(encoding="utf-8")))


def describe_budget(budget: Budget) -> str:
    limits = budget.model_dump(exclude_none=True).items()
    return " or ".join(f"{limit:,.15g} {name.replace('cpu_', 'CPU ')}" for name, limit in limits)
