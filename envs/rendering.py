"""Gymnasium's render modes, for the single and the vector env."""

from typing import TYPE_CHECKING, Any

from ..core import Array, HostTask, Task
from ..core.errors import unknown_name

if TYPE_CHECKING:
    from .window import Window

RENDER_MODES = ["rgb_array", "human"]


class Renderer:
    """Holds the mode and, in human mode, the window, which opens on first use and is not pickled."""

    def __init__(self, task: Task, mode: str | None) -> None:
        modes = RENDER_MODES if task.offers("draw") or isinstance(task, HostTask) else []
        if mode is not None and mode not in RENDER_MODES:
            raise unknown_name("render mode", mode, RENDER_MODES)
        self.metadata = {"render_modes": modes, "render_fps": task.frames_per_second}
        self._title = type(task).__name__
        self._window: Window | None = None

    def show(self, frame: Array) -> None:
        if self._window is None:
            from .window import Window  # pygame is slow to import

            self._window = Window(self._title, self.metadata["render_fps"])
        self._window.show(frame)

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_window": None}
