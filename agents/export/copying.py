"""Copying kernels, and all that they use, as plain Python."""

import ast
import inspect
import textwrap
from collections.abc import Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from ...core.compiler.jit import get_python_function
from . import one_lane


def comment(text: str) -> str:
    """One line of comment, whatever the text holds."""
    return "# " + text.encode("unicode_escape").decode("ascii")


def copied_source(wanted: Mapping[str, Any], *stand_ins: ModuleType) -> str:
    """Source that defines these names, as the kernels, helpers and constants given for them.

    What exists only in compiled code is taken, by its name, from the modules of `stand_ins` or from
    `one_lane`. The source expects `math`, and numpy as `np`.
    """
    replacements = {name: value for module in (one_lane, *stand_ins) for name, value in _own(module).items()}
    defined: dict[str, Any] = {}
    constants, functions, waiting = [], [], list(wanted.items())
    while waiting:
        name, value = waiting.pop(0)
        value = replacements.get(name, get_python_function(value))
        if name in defined and defined[name] is not value and defined[name] != value:
            raise ValueError(f"two different things in an export are named {name}")
        if name in defined or isinstance(value, ModuleType):
            continue
        defined[name] = value
        if isinstance(value, FunctionType):
            tree = _bare_definition(value, name)
            functions.append(ast.unparse(tree))
            waiting += _globals_used(value, tree)
        else:
            constants.append(f"{name} = {_literal(name, value)}")
    return "\n\n\n".join(filter(None, ["\n".join(constants), *functions])) + "\n"


def _own(module: ModuleType) -> dict[str, Any]:
    return {
        name: value
        for name, value in vars(module).items()
        if name.isupper() or (isinstance(value, FunctionType) and value.__module__ == module.__name__)
    }


def _bare_definition(function: FunctionType, name: str) -> ast.FunctionDef:
    """Without decorators and annotations."""
    tree = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    assert isinstance(tree, ast.FunctionDef)
    tree.name, tree.decorator_list, tree.returns = name, [], None
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
    return tree


def _globals_used(function: FunctionType, tree: ast.FunctionDef) -> list[tuple[str, Any]]:
    names = dict.fromkeys(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
    known = function.__globals__.keys() - {*function.__code__.co_varnames, *function.__code__.co_cellvars}
    return [(name, function.__globals__[name]) for name in names if name in known]


def _literal(name: str, value: Any) -> str:
    if isinstance(value, np.generic):
        return f"np.{value.dtype.name}({_literal(name, value.item())})"
    if isinstance(value, float) and not np.isfinite(value):
        return f"float('{value}')"
    try:
        ast.literal_eval(repr(value))
    except ValueError, SyntaxError:
        raise TypeError(f"{name} has no form in plain Python: give it a stand-in") from None
    return repr(value)
