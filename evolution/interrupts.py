"""Turning Ctrl-C and SIGTERM into a flag, so that a run can save before it obeys them."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ..core.rollout import Stopped

SIGNALS = (signal.SIGINT, signal.SIGTERM)
STOP_TIMEOUT_SECONDS = 1.0


SHARED_STOP: ContextVar[threading.Event | None] = ContextVar("shared_stop", default=None)
"""In a run that shares its process with others, the event that stands for their signals."""


class AnyEvent(threading.Event):
    """Set when it is set itself, or when `other` is."""

    def __init__(self, other: threading.Event) -> None:
        self._other, self._is_set = other, False

    def set(self) -> None:
        self._is_set = True

    def is_set(self) -> bool:
        return self._is_set or self._other.is_set()


class DeadlineEvent(AnyEvent):
    """Also set once `timeout` seconds have passed."""

    def __init__(self, other: threading.Event, timeout: float) -> None:
        super().__init__(other)
        self._deadline = time.monotonic() + timeout

    def is_set(self) -> bool:
        return super().is_set() or time.monotonic() > self._deadline


class Overdue(threading.Event):
    """Set a little after `stop` is first seen set, for work that is worth finishing if it is quick."""

    def __init__(self, stop: threading.Event) -> None:
        super().__init__()
        self._stop, self._deadline = stop, None

    def is_set(self) -> bool:
        if not self._stop.is_set():
            return super().is_set()
        self._deadline = self._deadline or time.monotonic() + STOP_TIMEOUT_SECONDS
        return super().is_set() or time.monotonic() > self._deadline


@contextmanager
def deferred_signals() -> Iterator[threading.Event]:
    """The first signal sets the event and is delivered again on leaving. A second is delivered at once."""
    if shared := SHARED_STOP.get():
        yield AnyEvent(shared)
        if shared.is_set():
            raise Stopped
        return
    stop, received = threading.Event(), []
    in_main_thread = threading.current_thread() is threading.main_thread()
    previous = {number: signal.getsignal(number) for number in SIGNALS if in_main_thread}
    previous = {
        number: handler for number, handler in previous.items() if handler not in (None, signal.SIG_IGN)
    }

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def defer(number: int, _frame: object) -> None:
        received.append(number)
        stop.set()
        restore()

    for number in previous:
        signal.signal(number, defer)
    try:
        yield stop
    finally:
        restore()
    if received:
        signal.raise_signal(received[0])
