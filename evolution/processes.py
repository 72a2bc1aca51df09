"""Worker processes that answer orders, one at a time, and never outlive their parent.

They are plain subprocesses, not `multiprocessing`, which would import the user's script again in each.
"""

import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pkgutil import resolve_name
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any, NoReturn

GRACE_SECONDS = 10.0
"""How long a worker that was told to end may take over its checkpoint."""
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

Answers = SimpleQueue[tuple["Process", Any]]


def _messages(stream: IO[bytes]) -> Iterator[Any]:
    with suppress(EOFError, pickle.UnpicklingError):  # The writer has ended, perhaps in mid-message.
        while True:
            yield pickle.load(stream)


def _write(stream: IO[bytes], message: Any) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


class Process:
    """Calls a module's function with each order. Answers go to a queue, and None says that it died."""

    def __init__(
        self, handler: Callable[..., Any], answers: Answers, environment: Mapping[str, str] | None = None
    ) -> None:
        self._process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-c",
                f"from {__name__} import serve; serve()",
                handler.__module__,
                handler.__name__,
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ
            | ONE_THREAD
            | dict(environment or {})
            | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            # Ctrl-C reaches the parent alone, which then ends the workers. Windows reads only the flag.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert self._process.stdin and self._process.stdout
        self._orders, self._output = self._process.stdin, self._process.stdout
        self._reader = Thread(target=self._forward, args=(answers,), daemon=True)
        self._reader.start()

    def _forward(self, answers: Answers) -> None:
        try:
            with self._output:
                for answer in _messages(self._output):
                    answers.put((self, answer))
        finally:
            answers.put((self, None))

    def send(self, *order: Any) -> None:
        with suppress(OSError):  # The reader reports the death. Windows raises EINVAL, not EPIPE.
            _write(self._orders, order)

    def dismiss(self) -> None:
        """The worker then gets SIGTERM, as it does when its parent dies."""
        with suppress(OSError):
            self._orders.close()

    def wait(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE_SECONDS)

    def obituary(self) -> str:
        code = self._process.wait()
        return f"was killed by signal {-code}" if code < 0 else f"exited with {code}"

    def reap(self) -> None:
        self._process.kill()
        self._process.wait()
        self.dismiss()
        self._reader.join()


def _listen(stream: IO[bytes], orders: SimpleQueue[Any]) -> NoReturn:
    try:
        for order in _messages(stream):
            orders.put(order)
        signal.raise_signal(signal.SIGTERM)  # A run defers this until its checkpoint is written.
        time.sleep(GRACE_SECONDS)
    finally:
        os._exit(1)


def serve() -> NoReturn:
    """The worker's side. The command line names the handler."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    answers, orders = os.fdopen(os.dup(1), "wb"), SimpleQueue[Any]()
    os.dup2(2, 1)  # What a library prints must not pass for an answer.
    # On Windows, loading a library such as OpenBLAS deadlocks while a thread reads the standard input.
    requests = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    handler = resolve_name(":".join(sys.argv[1:]))
    Thread(target=_listen, args=(requests, orders), daemon=True).start()
    while True:
        answer = handler(*orders.get())
        try:
            _write(answers, answer)
        except OSError:
            os._exit(1)
