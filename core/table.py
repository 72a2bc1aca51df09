"""Tables of named parts (tasks, agent families, optimisers), imported on first use."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import cast

from .errors import InputError, unknown_name

IF_YOUR_OWN = ". If it is your own, import its module first: evolarium --import MODULE"


class Table[Part]:
    """Maps a name to a class, given as itself or as "module:Class"."""

    def __init__(self, kind: str, rows: dict[str, type[Part] | str] | None = None) -> None:
        self.kind = kind
        self._rows = rows or {}

    def add(self, name: str, part: type[Part] | str) -> None:
        if name in self._rows:
            raise InputError(f"the {self.kind} name {name!r} is taken")
        self._rows[name] = part

    def __getitem__(self, name: str) -> type[Part]:
        if name not in self._rows:
            raise unknown_name(self.kind, name, self._rows, IF_YOUR_OWN)
        row = self._rows[name]
        return cast(type[Part], resolve_name(row) if isinstance(row, str) else row)

    def name_of(self, part: type[Part]) -> str:
        for name, row in self._rows.items():
            if row is part or (str(row).endswith(f":{part.__name__}") and self[name] is part):
                return name
        raise InputError(f"{part.__name__} is not in the table of {self.kind}s; add it first")

    def __contains__(self, name: object) -> bool:
        return name in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)
