"""Compiling kernels, and calling them cheaply from Python and from each other."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from numba import types
from numba.core.dispatcher import Dispatcher
from numba.core.errors import NumbaError
from numba.core.extending import _Intrinsic

from .cache import KernelCache

type Kernel = Any
"""A compiled function."""
type Record = Any
"""One element of a numpy structured array: named fields, changed in place."""
type Array = Any
"""A numpy array as compiled code sees it."""

CompileError = NumbaError

# No fastmath, so every CPU gives the same bits. No runtime: kernels cannot allocate, and views of
# arrays cost no reference counting. numpy's error model keeps zero checks out of divisions.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
UNWRAPPED: dict[str, Any] = {"no_cpython_wrapper": True}
INLINED: dict[str, Any] = {"forceinline": True, **UNWRAPPED}

KERNELS_BY_POINTER: dict[int, tuple[Kernel, Any]] = {}
"""The kernel and numba's compile result behind each value of `get_function_pointer`."""


def _make_dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    # numba has no use for annotations, but evaluates them, and they may name a class that is yet to exist.
    function.__annotations__ = {}
    return numba.njit(**OPTIONS, **options)(function)


def kernel(function: Callable[..., Any]) -> Kernel:
    """Compile a function that runs without the GIL, allocates nothing and is cached on disk."""
    dispatcher = _make_dispatcher(function, nogil=True)
    assert hasattr(dispatcher, "_cache"), f"numba {numba.__version__} has no Dispatcher._cache"
    dispatcher._cache = KernelCache(dispatcher)
    return dispatcher


def helper(function: Callable[..., Any]) -> Kernel:
    """Compile a function into the kernels that call it. Called from Python, it runs as a kernel."""
    return _Helper(function)


view: Kernel = numba.njit(inline="always")
"""In place of `helper`, for a function that returns part of an array, which numba allows only in line."""
routine: Kernel = numba.njit(**OPTIONS, **UNWRAPPED)
"""In place of `helper`, for a function that only kernels call, but too often to compile it into each."""


class _Helper:
    """numba's Python wrapper takes longer to compile than most helpers, so it is built on demand."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.inlined = _make_dispatcher(function, **INLINED)
        self._standalone = kernel(function)
        self.__doc__ = function.__doc__

    @property
    def _numba_type_(self) -> types.Type:
        return self.inlined._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        return self._standalone(*arguments)


def is_compiled(value: object) -> bool:
    """Whether it is a kernel, a helper or an intrinsic."""
    return isinstance(value, Dispatcher | _Helper | _Intrinsic)


def get_python_function(function: Any) -> Any:
    """The function behind a kernel or a helper. Any other value is returned unchanged."""
    return getattr(getattr(function, "inlined", function), "py_func", function)


def compile_with_bounds_checks(function: Any) -> Kernel:
    """A helper that raises `IndexError` for an index out of range. `function` may be compiled already."""
    return numba.njit(**OPTIONS, **INLINED, boundscheck=True)(get_python_function(function))


def unbind_kernel(function: Kernel) -> Kernel:
    """Read from an instance, a kernel binds like a method."""
    return getattr(function, "__func__", function)


def compile_kernel(function: Kernel, examples: tuple[Any, ...]) -> Any:
    """numba's compile result for arguments of the examples' types."""
    function, signature = unbind_kernel(function), tuple(numba.typeof(example) for example in examples)
    function.compile(signature)
    return function.overloads[signature]


def get_entry_point(function: Kernel, *examples: Any) -> Callable[..., Any]:
    """The kernel compiled for arguments like the examples, without numba's costly type dispatch.

    Nothing checks later arguments, so they must have exactly the examples' types.
    """
    return compile_kernel(function, examples).entry_point


def bind(function: Kernel, arguments: tuple[Any, ...], *later_examples: Any) -> Callable[..., Any]:
    """An entry point with its first arguments fixed."""
    return partial(get_entry_point(function, *arguments, *later_examples), *arguments)


def get_function_pointer(function: Kernel, *examples: Any) -> int:
    """The address of the kernel's code for arguments like the examples, for `call_pointer`."""
    compiled = compile_kernel(function, examples)
    if compiled.signature.return_type != types.none:
        raise TypeError(f"the kernel {function.__name__} must return nothing")
    pointer = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    KERNELS_BY_POINTER[pointer] = unbind_kernel(function), compiled
    return pointer
