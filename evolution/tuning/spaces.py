"""Which settings a tuning searches, and over what values."""

import tomllib
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from ...core import InputError
from ...core.errors import naming
from ..config import Config, configure, read_config
from ..search import Range

SearchSpace = str | PathLike[str] | Mapping[str, Any]


def changed(base: Config, settings: Mapping[str, Any]) -> Config:
    return configure(base.task, config=base.to_dict(), settings=settings)


def default_space(base: Config) -> dict[str, Any]:
    known = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {
        "agent": known["agent"].get(base.agent_name, {}),
        "optimizer": known["optimizer"].get(base.optimizer_name, {}),
        "evaluation": known["evaluation"] if base.optimizer and base.task.seeded else {},
    }


def search_ranges(base: Config, space: SearchSpace | None, fixed: Mapping[str, Any]) -> dict[str, Range]:
    """Each setting's range, checked. Without a space they are the method's own. `fixed` ones are left out."""
    if space is None:
        usable = dict(_usable(base, default_space(base)))
    else:
        usable = dict(_entries(space if isinstance(space, Mapping) else read_config(space)))
    ranges = {}
    for name, values in usable.items():
        if name not in fixed and name.rpartition(".")[2] not in fixed:
            with naming(f"the search space's {name}"):
                ranges[name] = _checked(base, name, values)
    if not ranges:
        raise InputError(f"{base.agent_name} has nothing to tune here; give a search space")
    return ranges


def _entries(tables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tables.items():
        if isinstance(value, Mapping) and all(isinstance(inner, Mapping | Range) for inner in value.values()):
            yield from _entries(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _usable(base: Config, space: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """A default range is left out where the other settings forbid it."""
    for name, values in _entries(space):
        try:
            yield name, _checked(base, name, values)
        except InputError:
            continue


def _checked(base: Config, name: str, values: Any) -> Range:
    if not isinstance(values, Mapping | Range):
        raise InputError(f"write {{ low = ..., high = ... }} or {{ choices = [...] }}, not {values!r:.60}")
    checked, before = values if isinstance(values, Range) else Range(**values), _terms(base)
    if any(_terms(changed(base, {name: value})) != before for value in checked.extremes):
        raise InputError("the task, the budget and the test episodes are the same for all trials")
    return checked


def _terms(config: Config) -> tuple[Any, ...]:
    """By changing these, a trial could win with an easier task or a longer run."""
    return config.task, config.budget, config.evaluation.test_episodes
