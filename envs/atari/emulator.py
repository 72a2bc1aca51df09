"""The Arcade Learning Environment as a Gymnasium env whose episodes depend on their seeds alone."""

from functools import cache
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from ...core import Array, InputError
from ...core.errors import unknown_name
from ...core.extras import require_extra
from ...core.host import BLIND
from ..rendering import Renderer
from .games import RESTORABLE_GAMES

if TYPE_CHECKING:
    from .task import Atari

RAM_BYTES = 128
DRAWS_AT_ONCE = 1024


def _load(game: str) -> Any:
    require_extra("atari", "ale_py", "Atari")
    from ale_py import ALEInterface, LoggerMode, roms

    # ale-py registers just the ROMs that one player can play.
    playable = {
        spec.name: spec.kwargs["game"] for spec in gymnasium.registry.values() if spec.namespace == "ALE"
    }
    matches = [rom for name, rom in playable.items() if name.lower() == game.lower().replace("_", "")]
    if not matches:
        raise unknown_name("game", game, playable)
    ALEInterface.setLoggerMode(LoggerMode.Error)
    console = ALEInterface()
    console.setInt("random_seed", 0)
    # ALE's sticky actions keep a memory that its saved states lack.
    console.setFloat("repeat_action_probability", 0.0)
    console.loadROM(str(roms.get_rom_path(matches[0])))
    return console


@cache
def inspect_game(game: str) -> tuple[tuple[int, int], tuple[str, ...]]:
    """The screen's height and width, and the names of the actions."""
    console = _load(game)
    return console.getScreenDims(), tuple(action.name for action in console.getMinimalActionSet())


class AtariEnv(gymnasium.Env[Array, Any]):
    def __init__(self, task: Atari, render_mode: str | None) -> None:
        description = task.describe()
        self.task, self._renderer = task, Renderer(task, render_mode)
        self.metadata, self.render_mode = self._renderer.metadata, render_mode
        self.observation_space = description.observation.to_gymnasium()
        self.action_space = description.action.to_gymnasium()
        self.ale = _load(task.game)
        self._actions = dict(enumerate(self.ale.getMinimalActionSet()))
        self._start, self._first_screen = self.ale.cloneState(include_rng=True), self.ale.getScreenRGB()
        self._second_frames: list[bool] = []
        self._is_blind, self._is_running, self._has_stepped = False, False, False

    def get_action_meanings(self) -> list[str]:
        return [action.name for action in self._actions.values()]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        if self._has_stepped and self.task.game not in RESTORABLE_GAMES:
            self.ale = _load(self.task.game)
        self.ale.restoreState(self._start)
        self._second_frames.clear()
        self._is_blind, self._is_running, self._has_stepped = options == BLIND, True, False
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self._is_running:
            raise ResetNeeded("call reset before step")
        button = self._actions.get(action) if type(action) is int else None
        if button is None:
            if action not in self.action_space:
                raise InputError(f"the action {action!r:.60} is not in {self.action_space}")
            button = self._actions[int(action)]
        if not self._second_frames:
            self._second_frames = (self.np_random.random(DRAWS_AT_ONCE) < self.task.second_frame).tolist()
        reward = self.ale.act(button)
        if self._second_frames.pop():
            reward += self.ale.act(button)
        over = self.ale.game_over()
        self._is_running, self._has_stepped = not over, True
        return None if self._is_blind else self._observe(), float(reward), over, False, {}

    def _screen(self) -> Array:
        """A saved state has no picture."""
        return self.ale.getScreenRGB() if self._has_stepped else self._first_screen.copy()

    def _observe(self) -> Array:
        if self.render_mode == "human":
            self.render()
        return self.ale.getRAM().astype(np.float32) if self.task.observation == "ram" else self._screen()

    def render(self) -> Array | None:
        # The console's pixels are twice as wide as they are tall.
        frame = self._screen().repeat(2, axis=1)
        if self.render_mode == "human":
            self._renderer.show(frame)
        return frame if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        self._renderer.close()
