"""Compiling specialised modules in child processes, once for each cache name.

The child has the target's SIMD width, and the run outlives it if LLVM aborts.
"""

import atexit
import io
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pkgutil import resolve_name
from queue import SimpleQueue
from threading import Event, Lock, Thread
from typing import Any

import cloudpickle
from filelock import FileLock

from ...core.compiler.bindings import UnsupportedError
from ...core.compiler.cache_files import get_cache_directory, read_cached, write_cached
from ...core.compiler.jit import is_compiled
from ...core.compiler.linker import get_child_environment
from ...core.compiler.module import Module
from ...core.compiler.target import Target
from ...core.deferred import RowKernel
from ...core.errors import unknown_name
from ...core.rollout import SLICE_SECONDS, Stopped
from ..interrupts import SHARED_STOP
from ..processes import Answers, Process

MODE_VARIABLE = "EVOLARIUM_SPECIALIZE"
MODES = ("auto", "always", "never")


def get_mode() -> str:
    if (mode := os.environ.get(MODE_VARIABLE) or "auto") not in MODES:
        raise unknown_name(f"value of {MODE_VARIABLE}", mode, MODES)
    return mode


class CompileJob:
    """One module: in the disk cache, being compiled, or not started. All backends of a process share it."""

    def __init__(self, name: str, target: Target, build: Callable[[], Module]) -> None:
        self._name, self._target, self._build = name, target, build
        self.module = _read_module(name)
        self.failure: str | None = None
        """Why there is no module, once that is final."""
        self.has_crashed = False
        self.generic_seconds = 0.0
        """The time that this process has spent on work that the module would speed up."""
        self.is_verified = False
        self._function: Any = None
        self._is_started, self._is_done, self._lock = False, Event(), Lock()

    def start(self) -> None:
        with self._lock:
            if self._is_started or self.module or self.failure:
                return
            self._is_started = True
        try:
            request = _pickle_by_reference(self._build)
        except (pickle.PicklingError, TypeError, ValueError) as error:
            self.failure = f"it cannot be pickled for the compiler: {error}"
            return
        answers: Answers = SimpleQueue()
        child = Process(compile_in_child, answers, get_child_environment(self._target))
        atexit.register(child.reap)
        child.send(self._name, request)
        Thread(target=self._receive, args=(child, answers), daemon=True).start()

    def _receive(self, child: Process, answers: Answers) -> None:
        _, answer = answers.get()
        if answer is None:
            self.has_crashed, answer = True, f"the compiler's process {child.obituary()}"
        child.reap()
        atexit.unregister(child.reap)
        self.module, self.failure = (None, answer) if isinstance(answer, str) else (answer, None)
        self._is_done.set()

    def wait(self) -> None:
        self.start()
        while not (self.module or self.failure or self._is_done.wait(SLICE_SECONDS)):
            if (stop := SHARED_STOP.get()) and stop.is_set():
                raise Stopped

    def discard(self, reason: str) -> None:
        self.module, self.failure = None, reason

    def load[Function](self, loader: Callable[[Module], Function]) -> Function:
        """The module's entry function, which is loaded only once."""
        with self._lock:
            assert self.module
            self._function = self._function or loader(self.module)
        return self._function


_JOBS: dict[str, CompileJob] = {}


def get_job(name: str, target: Target, build: Callable[[], Module]) -> CompileJob:
    """`build` is pickled, and called in the child."""
    return _JOBS.get(name) or _JOBS.setdefault(name, CompileJob(name, target, build))


def _read_module(name: str) -> Module | None:
    payload = read_cached(name)
    return None if payload is None else pickle.loads(payload)


def _pickle_by_reference(value: object) -> bytes:
    """Kernels pickle by value, with this process's SIMD width. The child must import ours afresh."""
    names = {
        id(item): f"{module_name}:{name}"
        for module_name, module in sys.modules.copy().items()
        if module_name.startswith("evolarium.")
        for name, item in vars(module).copy().items()
        if is_compiled(item) or isinstance(item, RowKernel)
    }

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            return (resolve_name, (names[id(obj)],)) if id(obj) in names else super().reducer_override(obj)

    Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def compile_in_child(name: str, request: bytes) -> Module | str:
    """The module, or the reason why there is none."""
    with ExitStack() as stack:
        with suppress(OSError):  # The workers of a comparison all want the same module at once.
            stack.enter_context(FileLock(get_cache_directory() / f"{name}.lock"))
        if module := _read_module(name):
            return module
        try:
            module = pickle.loads(request)()
        except UnsupportedError as error:
            return str(error)
        except Exception as error:  # Such as a user's module that only the parent can import.
            return f"the compiler's process raised {type(error).__name__}: {str(error).partition('\n')[0]}"
        write_cached(name, pickle.dumps(module))
        return module
