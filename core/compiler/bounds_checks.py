"""Bounds checks that name the source line, for a process that exists to check kernels."""

import inspect
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import product
from types import ModuleType
from typing import Any, cast

import cloudpickle
from numba import cloudpickle as numba_cloudpickle
from numba.core import cgutils, config
from numba.core.lowering import BaseLower


def pickle_with_source(value: object, modules: Iterable[ModuleType]) -> bytes:
    """Pickle the classes and functions of `modules` by value, so that the reader need not import them."""
    with ExitStack() as stack:
        # numba pickles a kernel with its own copy of cloudpickle.
        for module, library in product(modules, (cloudpickle, numba_cloudpickle)):
            library.register_pickle_by_value(module)
            stack.callback(library.unregister_pickle_by_value, module)
        return cloudpickle.dumps(value)


def locate_bounds_errors() -> None:
    """Make each `IndexError` name its file and line. The process needs NUMBA_BOUNDSCHECK=1 from its start."""
    assert config.BOUNDSCHECK  # pyright: ignore[reportAttributeAccessIssue]
    cgutils.do_boundscheck = _emit_bounds_check
    # This is part of the kernel cache's key, so no kernel is loaded that lacks the lines.
    cast(Any, config).FULL_TRACEBACKS = 1


def _emit_bounds_check(context: Any, builder: Any, index: Any, length: Any, axis: Any = None) -> None:
    # numba passes no location this far down, but the lowering pass up the stack holds one.
    frame = inspect.currentframe()
    while frame and not isinstance(frame.f_locals.get("self"), BaseLower):
        frame = frame.f_back
    location = frame.f_locals["self"].loc if frame else None
    message = f"{location.filename}, line {location.line}" if location else "an unknown line"
    with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, length)):
        context.call_conv.return_user_exc(builder, IndexError, (message,))
