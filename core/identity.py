"""Fingerprints of what decides a result but is in no config: a user's code, bound arguments and data files.

A fingerprint maps the name of each part to its hash. Two are compared on the parts that both have, so a
file without one, or from another version of Python, is compared on what it can be.
"""

import dis
import hashlib
import json
import os
import re
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import Enum
from functools import cache, cached_property, partial
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from .compiler.jit import get_python_function, is_compiled
from .errors import InputError
from .files import parse_json, reading, write_text

type Fingerprint = dict[str, str]

FILE_NAME = "fingerprint.json"
FILE_PREFIX = "the data in "
ENV_FILE_PREFIX = "the env's file "
"""An env may read such a file or write it. One that it writes is stored as null, which matches any hash."""
CODE_PREFIX = "the code of "
CODE_SUFFIX = f" (Python {sys.version_info.major}.{sys.version_info.minor})"
STORE_OPERATIONS = {"STORE_GLOBAL", "STORE_ATTR"}
MUTATING_METHODS = {"append", "extend", "add", "update", "setdefault", "pop", "clear"}


def hash_path(path: Path) -> str:
    """Of a file, or of a directory's files and their relative paths."""
    if not path.is_dir():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    files = sorted(file for file in path.rglob("[!.]*") if file.is_file())
    listing = [(file.relative_to(path).as_posix(), hash_path(file)) for file in files]
    return hashlib.sha256(json.dumps(listing).encode()).hexdigest()


def fingerprint_code(name: str, root: object) -> Fingerprint:
    """The user's code that `root` reaches. Empty for code of Evolarium or of an installed library."""
    if not is_user_code(root):
        return {}
    (walker := _Walker()).add_root(root)
    return {f"{CODE_PREFIX}{name}{CODE_SUFFIX}": walker.get_digest()}


def fingerprint_callable(factory: object, keywords: Mapping[str, Any]) -> Fingerprint:
    """An env factory's code, its bound arguments, and the files that these or `keywords` name."""
    arguments: list[object] = []
    while isinstance(factory, partial):
        arguments += [factory.args, factory.keywords]
        factory = factory.func
    argument_walker, code_walker = _Walker(), _Walker()
    argument_walker.add_root(arguments)
    code_walker.add_root(factory)
    paths = _find_paths([dict(keywords), *argument_walker.strings, *code_walker.strings])
    suffix = CODE_SUFFIX * argument_walker.has_code
    return {
        f"an argument that is bound to the env{suffix}": argument_walker.get_digest(),
        f"{CODE_PREFIX}the env, or a value that it refers to{CODE_SUFFIX}": code_walker.get_digest(),
        **{ENV_FILE_PREFIX + str(path): hash_path(path) for path in paths if path.is_file()},
    }


def fingerprint_files(values: object) -> Fingerprint:
    """The files and directories that strings among the `values` name."""
    return {FILE_PREFIX + str(path): hash_path(path) for path in _find_paths(values)}


def _find_paths(values: object) -> list[Path]:
    """A bare word is a name, even if a file has it."""
    (walker := _Walker()).add_root(values)
    texts = sorted(text for text in walker.strings if re.search(r"\w[./\\]\w", text))
    return [Path(text) for text in texts if os.path.exists(text)]  # noqa: PTH110 - any string may be given


def select_files(fingerprint: Fingerprint) -> Fingerprint:
    return {part: digest for part, digest in fingerprint.items() if part.startswith(FILE_PREFIX)}


def _check_fingerprint(stored: object) -> dict[str, str | None]:
    if not isinstance(stored, dict):
        raise InputError(f"a fingerprint is {stored!r:.60}; expected a JSON object")
    return stored


def find_changed_part(document: object, current: Fingerprint) -> str | None:
    stored = _check_fingerprint(document)
    changed = (part for part, digest in current.items() if stored.get(part) not in (None, digest))
    return next((part.removesuffix(CODE_SUFFIX) for part in changed), None)


def require_unchanged(directory: Path, current: Fingerprint) -> None:
    """Raise `InputError` if the directory's results were made with another fingerprint."""
    if part := find_changed_part(_load_fingerprint(directory), current):
        raise InputError(
            f"{part} has changed since {directory} was written; restore it, or use a new directory. "
            f"If the change alters no result, delete {directory / FILE_NAME}"
        )


@contextmanager
def record_fingerprint(directory: Path, fingerprint: Fingerprint) -> Iterator[None]:
    """Store the fingerprint of the work in this block.

    An env's file that changes during work, or that appears after the first, is an output such as a log.
    """
    stored = _load_fingerprint(directory)
    env_files = [part for part in fingerprint if part.startswith(ENV_FILE_PREFIX)]
    outputs = [part for part in env_files if stored and stored.get(part) is None]
    if fingerprint:
        _save_fingerprint(directory, {**fingerprint, **dict.fromkeys(outputs)})
    try:
        yield
    finally:
        paths = {part: Path(part.removeprefix(ENV_FILE_PREFIX)) for part in env_files if part not in outputs}
        if written := [
            part for part, path in paths.items() if not path.is_file() or hash_path(path) != fingerprint[part]
        ]:
            _save_fingerprint(directory, _load_fingerprint(directory) | dict.fromkeys(written))


def allow_code_changes(directory: Path) -> None:
    if stored := _load_fingerprint(directory):
        _save_fingerprint(directory, stored | {part: None for part in stored if part.startswith(CODE_PREFIX)})


def _load_fingerprint(directory: Path) -> dict[str, str | None]:
    if not (path := directory / FILE_NAME).exists():
        return {}
    with reading(path):
        return _check_fingerprint(parse_json(path.read_bytes()))


def _save_fingerprint(directory: Path, fingerprint: Mapping[str, str | None]) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    write_text(directory / FILE_NAME, json.dumps(fingerprint, indent=1) + "\n")


def is_user_code(value: Any) -> bool:
    """Whether a module, class or function is neither Evolarium's nor an installed library's."""
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    return _is_user_module(name or "__main__")


@cache
def _is_user_module(name: str) -> bool:
    if (package := name.partition(".")[0]) == "evolarium" or package in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(name), "__file__", None)
    if name == "__main__" or not file:
        return True
    is_installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return not is_installed and not Path(file).is_relative_to(sysconfig.get_path("purelib"))


def _iterate_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    for instruction in dis.get_instructions(code):
        yield instruction
        if isinstance(instruction.argval, CodeType):
            yield from _iterate_instructions(instruction.argval)


class _Walker:
    """Hashes bytecode, so comments, docstrings and layout do not count.

    Globals and attributes count, except those that the code itself changes, such as counters and caches.
    """

    def __init__(self) -> None:
        self.strings, self.has_code = set[str](), False
        self._tokens: list[object] = []
        self._variables: list[tuple[str, Any]] = []
        self._mutated_names = set[str]()
        self._visited: dict[int, object] = {}

    def get_digest(self) -> str:
        return hashlib.sha256(repr(self._tokens).encode()).hexdigest()

    def add_root(self, root: object) -> None:
        self._visit_value(root)
        # Code comes first, since it shows which of the other variables are mutated.
        while self._variables:
            indices = (index for index, (_, value) in enumerate(self._variables) if callable(value))
            name, value = self._variables.pop(next(indices, 0))
            if name not in self._mutated_names or callable(value):
                self._tokens.append(name)
                self._visit_value(value)

    def _visit_value(self, value: Any) -> None:
        value = get_python_function(value) if is_compiled(value) else value
        if isinstance(value, str | PurePath):
            self.strings.add(str(value))
            self._tokens.append(str(value))
        elif value is None or isinstance(value, int | float | complex | bytes | Enum | np.generic | slice):
            self._tokens.append(repr(value))
        elif isinstance(value, tuple):
            self._tokens.append(len(value))
            for item in value:
                self._visit_value(item)
        elif isinstance(value, set | frozenset):
            self._tokens.append(sorted(repr(item) for item in value if isinstance(item, str | int | float)))
        elif id(value) not in self._visited:
            self._visited[id(value)] = value
            self._visit_object(value)

    def _visit_object(self, value: Any) -> None:
        if isinstance(value, list | dict):
            self._visit_value(tuple(value.items() if isinstance(value, dict) else value))
        elif isinstance(value, type | FunctionType):
            self._tokens.append(value.__qualname__)
            if is_user_code(value):
                self.has_code = True
                self._visit_class(value) if isinstance(value, type) else self._visit_function(value)
        elif isinstance(value, partial):
            self._visit_value((value.func, value.args, value.keywords))
        elif isinstance(value, MethodType):
            self._visit_value((value.__func__, value.__self__))
        elif isinstance(value, staticmethod | classmethod):
            self._visit_value(value.__func__)
        elif isinstance(value, property | cached_property):
            self._visit_value(value.fget if isinstance(value, property) else value.func)
        elif hasattr(type(value), "__array__"):
            # Arrays, tensors and data frames.
            array = np.asarray(value.detach().cpu() if hasattr(type(value), "detach") else value)
            content = repr(array.tolist()).encode() if array.dtype.hasobject else array.tobytes()
            self._tokens.append((array.shape, hashlib.sha256(content).hexdigest()))
        elif not isinstance(value, ModuleType):
            self._visit_value(type(value))
            if is_user_code(type(value)) or type(value).__name__.endswith("Namespace"):
                self._variables += getattr(value, "__dict__", {}).items()

    def _visit_class(self, cls: type) -> None:
        self._visit_value(cls.__bases__)
        for name, value in sorted(vars(cls).items()):
            is_method = isinstance(value, FunctionType) and not name.startswith("__annotate")
            if is_method or not name.startswith(("__", "_abc_", "model_")):
                self._variables.append((name, value))

    def _visit_function(self, function: FunctionType) -> None:
        instructions = list(_iterate_instructions(function.__code__))
        for instruction in instructions:
            if instruction.opname != "NOP":
                is_plain = not isinstance(instruction.argval, CodeType)
                self._visit_value((instruction.opname, instruction.argval if is_plain else None))
        self._note_mutations(instructions, function.__name__ in ("__init__", "__post_init__"))
        self._visit_value((function.__defaults__, function.__kwdefaults__))
        names = list(dict.fromkeys(each.argval for each in instructions if each.opcode in dis.hasname))
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            try:
                self._variables.append((name, cell.cell_contents))
            except ValueError:  # The variable is not assigned yet.
                continue
        namespaces = [function.__globals__]
        for namespace in namespaces:
            for name in (name for name in names if name in namespace and not name.startswith("__")):
                if not isinstance(value := namespace[name], ModuleType):
                    self._variables.append((name, value))
                elif is_user_code(value) and not any(vars(value) is known for known in namespaces):
                    namespaces.append(vars(value))

    def _note_mutations(self, instructions: list[dis.Instruction], is_constructor: bool) -> None:
        """Finds `x = ...` on a global or an attribute, `x.append(...)`, and `x[key] = ...`."""
        for index, instruction in enumerate(instructions):
            previous = instructions[index - 1]
            if instruction.opname in STORE_OPERATIONS:
                is_initialization = is_constructor and "self" in str(previous.argval)
                self._mutated_names |= set() if is_initialization else {instruction.argval}
            elif instruction.opname == "LOAD_ATTR" and instruction.argval in MUTATING_METHODS:
                self._mutated_names.add(str(previous.argval))
            elif instruction.opname == "STORE_SUBSCR":
                self._mutated_names.add(str(instructions[index - 2].argval))
