"""A run's config: a preset, overlaid by a file, overlaid by single settings."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any

import tomli_w

from ..agents import FAMILIES, Family
from ..agents.plastic import PlasticFamily
from ..core import InputError, Settings, Task
from ..core.errors import naming, unknown_name
from ..core.files import make_path, reading
from ..core.identity import Fingerprint, fingerprint_code
from ..core.table import IF_YOUR_OWN
from ..envs import TaskLike
from ..envs.lookup import stored_task_class, task_class
from .baselines import BASELINES, Baseline
from .optimizers import OPTIMIZERS
from .presets import Layer, preset_layers
from .problems import Problem
from .problems.data import make_data_path_absolute
from .sections import Budget, Evaluation

NAMED = ("task", "agent", "optimizer")
SECTIONS = (*NAMED, "evaluation", "budget")
DEFAULT_BUDGET = {"steps": 10_000_000}
MAX_SEED = 2**63 - 1


@dataclass(frozen=True)
class Config:
    """Every setting of a run. With a step budget it fixes the run's result."""

    seed: int
    preset: str
    task: Task
    agent_name: str
    agent: Family | Baseline
    optimizer_name: str | None
    optimizer: Settings | None
    evaluation: Evaluation
    budget: Budget

    @classmethod
    def from_dict(cls, tables: Layer, task: type[Task] | None = None, *, is_stored: bool = True) -> Config:
        """The inverse of `to_dict`. No preset is read, so a stored config outlives changes to them.

        No module that the tables name is imported; such a task can be played only if its class is given.
        If the tables are `is_stored`, a setting that they lack keeps the behaviour from before it existed.
        """
        _check_layout(tables)
        task = task or stored_task_class(_choose_name("task", None, tables))
        agent = _choose_name("agent", None, tables)
        optimizer = _choose_optimizer(agent, None, tables, [])
        built: dict[str, Any] = {"optimizer": None}
        for section, settings_class in _section_classes(task, agent, optimizer).items():
            values = dict(tables.get(section, {}))
            if section in NAMED:
                values.pop("name", None)
            with naming(section):
                built[section] = settings_class.from_stored(values) if is_stored else settings_class(**values)
        if not built["budget"].model_dump(exclude_none=True):
            raise InputError("budget: give at least one limit")
        seed, preset = (
            _checked_run_seed(tables.get("seed", 0)),
            _text("preset", tables.get("preset", "default")),
        )
        return cls(seed=seed, preset=preset, agent_name=agent, optimizer_name=optimizer, **built)

    def to_dict(self) -> dict[str, Any]:
        names = {"task": self.task.gymnasium_id(), "agent": self.agent_name, "optimizer": self.optimizer_name}
        tables: dict[str, Any] = {"seed": self.seed, "preset": self.preset}
        for section in SECTIONS:
            if (settings := getattr(self, section)) is not None:
                name = {"name": names[section]} if section in names else {}
                tables[section] = name | settings.model_dump(mode="json", exclude_none=True)
        return tables

    def compute_fingerprint(self) -> Fingerprint:
        """Hashes of what decides the result besides the settings: the user's code, arguments and data."""
        fingerprint = self.task.compute_fingerprint()
        if isinstance(self.agent, Family):
            fingerprint |= self.agent.compute_fingerprint() | fingerprint_code("the agent", type(self.agent))
        if self.optimizer_name:
            fingerprint |= fingerprint_code("the optimizer", OPTIMIZERS[self.optimizer_name])
        return fingerprint

    def to_toml(self) -> str:
        return tomli_w.dumps(self.to_dict())


def agent_names() -> list[str]:
    return [*FAMILIES, *BASELINES]


def agent_class(name: str) -> type[Family] | type[Baseline]:
    if name not in agent_names():
        raise unknown_name("agent", name, agent_names(), IF_YOUR_OWN)
    return FAMILIES[name] if name in FAMILIES else BASELINES[name]


def read_config(path: str | PathLike[str]) -> Layer:
    path = make_path(path)
    with reading(path):
        text = path.read_text(encoding="utf-8-sig")
        try:
            return tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            # Quoting the line in ASCII shows up no-break spaces and curly quotes.
            place = re.search(r"at line (\d+)", str(error))
            line = text.split("\n")[int(place[1]) - 1 if place else -1]
            raise InputError(f"not valid TOML: {error}: {line!a:.100}") from None


def configure(
    task: TaskLike | None = None,
    agent: str | None = None,
    *,
    optimizer: str | None = None,
    preset: str | None = None,
    seed: int | None = None,
    config: str | PathLike[str] | Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    **budget: float | None,
) -> Config:
    """Resolve and check a config.

    `config` is a TOML file or its tables. `settings` maps `"section.name"` to a value; the section can be
    left out where only one has that name. The other keywords are the fields of `Budget`; giving any of
    them replaces the whole budget of the file or the preset.
    """
    file = dict(config) if isinstance(config, Mapping) else {} if config is None else read_config(config)
    _check_layout(file)
    call: Layer = {section: {} for section in SECTIONS}
    call["budget"] = {name: limit for name, limit in budget.items() if limit is not None}
    if isinstance(task, Task):
        call["task"] = dict(task)

    chosen = task_class(_choose_name("task", None, file) if task is None else task)
    agent = _choose_name("agent", agent, file)
    preset = preset or _text("preset", file.get("preset", "default"))
    layers = preset_layers(agent, preset, chosen)
    optimizer = _choose_optimizer(agent, optimizer, file, layers)
    classes = _section_classes(chosen, agent, optimizer)
    for key, value in (settings or {}).items():
        section, name = _locate(key, classes)
        call[section][name] = value

    if "data" in chosen.model_fields and issubclass(chosen, Problem):
        for layer in (layer for layer in (file, call) if isinstance(layer.get("task", {}).get("data"), str)):
            layer["task"] = {**layer["task"], "data": make_data_path_absolute(layer["task"]["data"])}

    merged: Layer = {"seed": file.get("seed", 0) if seed is None else seed, "preset": preset}
    for section in classes:
        tables = [layer[section] for layer in (*layers, file, call) if layer.get(section)]
        if section == "budget":
            tables = [DEFAULT_BUDGET, *tables][-1:]
        merged[section] = {name: value for table in tables for name, value in table.items()}
    for section, name in zip(NAMED, (chosen.gymnasium_id(), agent, optimizer), strict=True):
        if name is not None:
            merged[section]["name"] = name
    return Config.from_dict(merged, chosen, is_stored=False)


def _section_classes(task: type[Task], agent: str, optimizer: str | None) -> dict[str, type[Settings]]:
    classes: dict[str, type[Settings]] = {"task": task, "agent": agent_class(agent)}
    if optimizer is not None:
        classes["optimizer"] = OPTIMIZERS[optimizer].Options
    return {**classes, "evaluation": Evaluation, "budget": Budget}


def _check_layout(file: Layer) -> None:
    for key, value in file.items():
        if key not in (*SECTIONS, "seed", "preset"):
            raise unknown_name("config section", key, (*SECTIONS, "seed", "preset"))
        if key in SECTIONS and not isinstance(value, Mapping):
            raise InputError(
                f'{key} must be a table: write [{key}] on a line, then name = "..." and its settings'
            )


def _text(place: str, value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(f"{place} must be text, not {value!r:.60}")
    return value


def _choose_name(section: str, given: str | None, file: Layer) -> str:
    """The call's name wins, but settings written for one agent or optimiser never go to another."""
    table = file.get(section, {})
    if given is None and "name" not in table:
        raise InputError(f"no {section} was named, in the call or in a config's [{section}] table")
    name = _text(section, table["name"] if given is None else given)
    if section == "agent":
        agent_class(name)  # An unknown one is refused before its presets or its optimiser are looked for.
    if section != "task" and table.get("name", name) != name and len(table) > 1:
        raise InputError(f"the config has settings for the {section} {table['name']!r}, not {name!r}")
    return name


def _choose_optimizer(agent: str, given: str | None, file: Layer, layers: list[Layer]) -> str | None:
    """Also takes from the preset's layers the settings that were meant for another optimiser."""
    family = agent_class(agent)
    name = family.default_optimizer if issubclass(family, Family) else None
    if name is None and not issubclass(family, PlasticFamily):
        if given or file.get("optimizer"):
            raise InputError(f"the agent {agent!r} takes no optimizer")
        return None
    meant_for = []
    for layer in layers:
        meant_for.append(name := layer.get("optimizer", {}).get("name", name))
    if given or "name" in file.get("optimizer", {}):
        name = _choose_name("optimizer", given, file)
    for layer, intended in zip(layers, meant_for, strict=True):
        if intended != name:
            layer.pop("optimizer", None)
        if name in layer.get("optimizers", {}):
            layer["optimizer"] = layer["optimizers"][name]
    return name


def _locate(key: str, classes: dict[str, type[Settings]]) -> tuple[str, str]:
    places = {
        f"{section}.{name}": (section, name) for section, cls in classes.items() for name in cls.model_fields
    }
    matches = [full for full, (_, name) in places.items() if key in (full, name)]
    if len(matches) > 1:
        raise InputError(f"the setting {key!r} is ambiguous: write {' or '.join(matches)}")
    if not matches:
        section = key.rpartition(".")[0]
        near = [full for full in places if full.startswith(f"{section}.")] or list(places)
        raise unknown_name("setting", key, near if section else {name for _, name in places.values()})
    return places[matches[0]]


def _checked_run_seed(seed: Any) -> int:
    if isinstance(seed, bool) or not hasattr(seed, "__index__") or not 0 <= seed <= MAX_SEED:
        raise InputError(f"a run's seed must be a whole number from 0 to 2**63 - 1, not {seed!r:.60}")
    return int(seed)
