"""Turning a request for a comparison into checked configs, before any run starts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..agents import Family
from ..core import InputError, Task
from ..core.errors import naming, unknown_name
from ..envs import TaskLike
from ..envs.lookup import task_class
from ..evolution import Config, configure
from ..evolution.config import SECTIONS, agent_class
from ..evolution.loop import build_trainer, check_device
from ..evolution.presets import presets_of
from ..evolution.sections import Budget
from ..evolution.workers import Workers
from .methods import Method
from .protocol import Protocol
from .rows import MAX_RUNS, Cell, Inapplicable, first_difference, flatten


class Plan(NamedTuple):
    cells: list[Cell]
    inapplicable: list[Inapplicable]
    tests: dict[str, tuple[Task, int]]
    """By its name, each task as all its methods play it, and the number of test episodes."""


def why_not(agent: str, task: Task) -> str | None:
    """Why no settings could make this agent serve this task."""
    default = agent_class(agent)()
    try:
        if isinstance(default, Family):
            default.controller(task.description)
        elif task.describe().action.kind not in default.action_kinds:
            default.check(task)
    except InputError as error:
        return str(error)
    return None


def track_preset(agent: str, task: str, track: str | None, protocol: Protocol) -> str:
    """A track's presets are tuned on fast tasks, and their generations would not fit a slow one's budget."""
    return track if track and track in presets_of(agent) and not protocol.is_slow(task) else "default"


@dataclass(frozen=True)
class Request:
    protocol: Protocol
    track: str | None
    runs: int | None
    limits: Mapping[str, Any]
    """The caller's budget, if any."""
    settings: Mapping[str, Any]

    def plan(self, tasks: Sequence[TaskLike], methods: Sequence[Method], policies: Iterable[str]) -> Plan:
        labels = [method.label for method in methods]
        built = [self._build_task(task) for task in tasks]
        _require_distinct("task", [type(task).__name__ for task in built])
        _require_distinct("method", [*labels, *policies])
        if self.runs is not None and not (isinstance(self.runs, int) and 1 <= self.runs <= MAX_RUNS):
            raise InputError(f"runs must be a whole number from 1 to {MAX_RUNS:,}, not {self.runs!r}")
        plan, unused, known = Plan([], [], {}), set(self.settings), set[str]()
        for task in built:  # All methods get this whole task, whatever constants their presets have.
            name, cells = type(task).__name__, []
            unused -= {key for key in self.settings if key.removeprefix("task.") in dict(task)}
            for method in methods:
                if reason := why_not(method.agent, task):
                    plan.inapplicable.append(Inapplicable(task=name, method=method.label, reason=reason))
                    continue
                with naming(f"{method.label} on {name}"):
                    names = _setting_names(self._configure(task, method, {}))
                    own = self._settings_for(method.label, names)
                    cells.append(self._cell(method, self._configure(task, method, own)))
                unused -= set(own)
                known |= names
            _require_equal_terms(cells)
            plan.cells.extend(cells)
            terms = cells[0].resolved.evaluation if cells else self.protocol.terms(name, self._terms_track)
            plan.tests[name] = (
                task.replace(**dict(cells[0].resolved.task if cells else {})),
                terms.test_episodes,
            )
        if methods and not plan.cells:
            raise InputError("; ".join(pair.reason for pair in plan.inapplicable))
        for key in sorted(unused):
            raise _unknown_setting(key, labels, known)
        return plan

    def _build_task(self, task: TaskLike) -> Task:
        cls = task_class(task)
        settings = {key.removeprefix("task."): value for key, value in self.settings.items()}
        constants = {name: value for name, value in settings.items() if name in cls.model_fields}
        with naming(cls.__name__):
            return task.replace(**constants) if isinstance(task, Task) else cls(**constants)

    @property
    def _terms_track(self) -> str:
        return self.track or self.protocol.first_track

    def _settings_for(self, label: str, names: set[str]) -> dict[str, Any]:
        """Those for all methods that this one has, then those written `label:key`, which win."""
        keys = [key for key in self.settings if key in names]
        keys += [key for key in self.settings if key.removeprefix(f"{label}:") in names - {key}]
        return {key: self.settings[key] for key in keys}

    def _configure(self, task: Task, method: Method, settings: dict[str, Any]) -> Config:
        terms = self.protocol.terms(name := type(task).__name__, self._terms_track)
        episodes = {"test_episodes": terms.test_episodes, "curve_episodes": terms.curve_episodes}
        with naming("budget"):
            track = self.track or self._track_with(name, Budget(**self.limits))
        return configure(
            task,
            method.agent,
            optimizer=method.optimizer,
            preset=method.preset or track_preset(method.agent, name, track, self.protocol),
            config={"evaluation": episodes},
            settings={key.rpartition(":")[2]: value for key, value in settings.items()},
            **(self.limits or dict(terms.budget)),
        )

    def _cell(self, method: Method, config: Config) -> Cell:
        with Workers(1) as thread:
            thread.cpu_seconds_budget = config.budget.cpu_seconds
            if isinstance(config.agent, Family):  # This also compiles the kernels once, for all the workers.
                build_trainer(config, thread)
            else:
                check_device(config, thread)
                config.agent.check(config.task)
        task, tables = type(config.task).__name__, config.to_dict()
        del tables["seed"]
        runs = self.runs or self.protocol.terms(task, self._terms_track).runs
        track = self._track_with(task, config.budget)
        return Cell(task=task, method=method.label, track=track, seeds=runs, config=tables)

    def _track_with(self, task: str, budget: Budget) -> str | None:
        """A row is on a track if it has that track's budget, however that was asked for."""
        tracks = [self.track] if self.track else self.protocol.tracks
        return next((track for track in tracks if self.protocol.terms(task, track).budget == budget), None)


def _setting_names(config: Config) -> set[str]:
    fields = {section: dict(getattr(config, section) or {}) for section in SECTIONS}
    return {name for full in flatten(fields) for name in (full, full.partition(".")[2])}


def _unknown_setting(key: str, labels: list[str], known: set[str]) -> InputError:
    label, colon, name = key.rpartition(":")
    if colon and label not in labels:
        return unknown_name("method", label, labels)
    if name in known:
        return InputError(f"the method {label!r} has no setting {name!r}")
    return unknown_name("setting", name, sorted(other for other in known if ("." in other) == ("." in name)))


def _require_distinct(kind: str, names: list[str]) -> None:
    if not names:
        raise InputError(f"name at least one {kind}")
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise InputError(f"the {kind} {name!r} is given {times} times; each needs a name of its own")


def _require_equal_terms(cells: list[Cell]) -> None:
    """A setting for one method could otherwise give it an easier task or a larger budget."""

    def terms(cell: Cell) -> dict[str, Any]:
        tables = cell.resolved.to_dict()
        episodes = tables["evaluation"]["test_episodes"]
        return {"task": tables["task"], "budget": tables["budget"], "test_episodes": episodes}

    for cell in cells[1:]:
        if difference := first_difference(terms(cell), terms(cells[0])):
            raise InputError(
                f"methods must be compared on equal terms, but on {cell.task} {cell.method!r} has "
                f"{difference} as {cells[0].method!r} has"
            )
