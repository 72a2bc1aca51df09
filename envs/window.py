"""A window that shows frames at a steady rate and reports the keyboard."""

import os

import numpy as np

from ..core import Array
from .canvas import pygame

SCREENLESS_DRIVERS = ("offscreen", "dummy", "evdev")


def has_screen() -> bool:
    """Whether anyone could see a window. A driver chosen through SDL_VIDEODRIVER is taken on trust."""
    if os.environ.get("SDL_VIDEODRIVER"):
        return True
    try:
        _start_video()
    except pygame.error:
        return False
    return pygame.display.get_driver() not in SCREENLESS_DRIVERS


class Window:
    """Opens on the first frame. Any number may be open at once."""

    def __init__(self, title: str, frames_per_second: int) -> None:
        self.closed_by_user = False
        """Set by the close button or Escape, after which `show` does nothing."""
        self._title, self._frames_per_second = title, frames_per_second
        self._clock = pygame.time.Clock()
        self._native: pygame.Window | None = None
        self._held: set[str] = set()
        self._pressed: set[str] = set()

    def show(self, frame: Array) -> None:
        """Show a uint8 image of shape (height, width, 3), then wait until the next one is due."""
        _deliver_events()
        if self.closed_by_user:
            return
        size = (frame.shape[1], frame.shape[0])
        if self._native is None:
            _start_video()
            self._native = pygame.Window(self._title, size)
            _open_windows.append(self)
        image = pygame.image.frombuffer(np.ascontiguousarray(frame).data, size, "RGB")
        self._native.get_surface().blit(image, (0, 0))
        self._native.flip()
        self._clock.tick(self._frames_per_second)

    def keys(self) -> tuple[set[str], set[str]]:
        """The names of the keys that are down, and of those that went down since the last call."""
        _deliver_events()
        pressed, self._pressed = self._pressed, set()
        return set(self._held), pressed

    def close(self) -> None:
        if self._native is not None:
            _open_windows.remove(self)
            if pygame.display.get_init():
                self._native.destroy()
            self._native = None
            self._held.clear()

    def _handle(self, event: pygame.Event) -> None:
        if getattr(event, "window", None) not in (None, self._native):
            return
        escape = event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
        if escape or event.type in (pygame.WINDOWCLOSE, pygame.QUIT):
            self.closed_by_user = True
            self.close()
        elif event.type == pygame.KEYDOWN:
            self._held.add(pygame.key.name(event.key))
            self._pressed.add(pygame.key.name(event.key))
        elif event.type == pygame.KEYUP:
            self._held.discard(pygame.key.name(event.key))


_open_windows: list[Window] = []


def _start_video() -> None:
    """Video is never stopped again, since other code in the process may be using it."""
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SDL would swallow SIGTERM
    pygame.display.init()


def _deliver_events() -> None:
    """A process has one event queue, so whichever window reads it serves them all."""
    if not pygame.display.get_init():  # Other code has shut pygame down, which destroyed the windows.
        while _open_windows:
            _open_windows.pop()._native = None
    if _open_windows:
        for event in pygame.event.get():
            for window in _open_windows.copy():
                window._handle(event)
