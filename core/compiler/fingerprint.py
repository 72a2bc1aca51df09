"""A hash of all that a compiled function is made from."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, cast

import numpy as np
from numba import types
from numba.core.ccallback import CFunc
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.np.ufunc.dufunc import DUFunc
from numba.np.ufunc.gufunc import GUFunc

# Their code is fixed by their versions, which the cache key holds.
LIBRARIES = {"builtins", "math", "operator", "numpy", "numba", "llvmlite"}


def fingerprint(*roots: object) -> str:
    """Hash the roots and every function and constant that they reach, in whatever file."""
    digest = hashlib.sha256()
    for value in iterate_reachable(*roots):
        digest.update(repr(_describe(value)).encode())
        if isinstance(value, np.ndarray):
            digest.update(value.tobytes())
    return digest.hexdigest()


def iterate_reachable(*roots: object) -> Iterator[Any]:
    """The roots and every value that their code refers to, depth first."""
    seen: set[object] = set()
    for root in roots:
        yield from _walk(root, (), seen)


def _walk(value: Any, names: tuple[str, ...], seen: set[object]) -> Iterator[Any]:
    """`names` are those used by the code that refers to the value."""
    yield value
    parts: list[object] = []
    if isinstance(value, Dispatcher):
        parts = [value.py_func]
    elif _is_helper(value):
        parts = [value.inlined]
    elif isinstance(value, _Intrinsic):
        parts = [value._defn]
    elif isinstance(value, DUFunc):
        ufunc = cast(Any, value)
        parts = [ufunc._dispatcher.py_func, tuple(ufunc.types) if ufunc._frozen else None]
    elif isinstance(value, GUFunc):
        parts = [cast(Any, value).gufunc_builder.py_func]
    elif isinstance(value, CFunc):
        parts = [cast(Any, value)._pyfunc]
    elif isinstance(value, FunctionType):
        if not _in_library(value.__module__) and value not in seen:
            seen.add(value)
            names = tuple(_names_in(value.__code__))
            parts = [value.__code__, value.__defaults__]
            parts += [cell.cell_contents for cell in value.__closure__ or ()]
            parts += [value.__globals__[name] for name in names if name in value.__globals__]
    elif isinstance(value, CodeType):
        parts = list(value.co_consts)
    elif isinstance(value, ModuleType):
        if not _in_library(value.__name__) and (value, names) not in seen:
            seen.add((value, names))
            parts = [vars(value)[name] for name in names if name in vars(value)]
    elif isinstance(value, tuple | types.BaseTuple):
        parts = list(cast(Any, value))
    for part in parts:
        yield from _walk(part, names, seen)


def _is_helper(value: Any) -> bool:
    return isinstance(getattr(value, "__dict__", {}).get("inlined"), Dispatcher)


def _describe(value: Any) -> object:
    """What identifies a value, apart from the values that it refers to."""
    if isinstance(value, Dispatcher):
        return sorted(value.targetoptions.items()), value.locals
    if _is_helper(value) or isinstance(value, _Intrinsic | DUFunc | GUFunc | CFunc):
        return type(value).__name__
    if isinstance(value, FunctionType):
        # The source covers numba overloads, which sit beside a function and are not named by it.
        source = None if _in_library(value.__module__) else _source_hash(value.__code__.co_filename)
        return value.__module__, value.__qualname__, source
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, value.co_varnames
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape
    if isinstance(value, tuple | types.BaseTuple):
        return len(value), getattr(value, "_fields", None), getattr(value, "fields", None)
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    if isinstance(value, type):
        members = list(getattr(value, "__members__", {}).items())
        return value.__qualname__, getattr(value, "_fields", None), members
    return value


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _in_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in LIBRARIES


@cache
def _source_hash(filename: str) -> str | None:
    with suppress(OSError):  # Code typed at a prompt has no file; its bytecode is still hashed.
        return hashlib.sha256(Path(filename).read_bytes()).hexdigest()
    return None
