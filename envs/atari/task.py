from collections.abc import Set
from typing import Any, Literal

import gymnasium
from pydantic import create_model

from ...core import Description, HostTask, Image, Space, setting, step_limit
from .emulator import RAM_BYTES, AtariEnv, inspect_game
from .games import GAMES


class Atari(HostTask):
    """An Atari 2600 game, under the protocol of Wilson, Cussat-Blanc, Luga and Miller (2018).

    It needs the `atari` extra. `game` is any one-player game of ale-py. The 15 games with published scores
    also have ids of their own, such as `evolarium/AtariBoxing-v0`.

    Every episode starts from the same state, with no random no-ops and no sticky actions. The seed decides
    only which actions last a second frame. A reset restores a saved state; for a game with no id of its own
    it loads the ROM again, since ALE's saved states of some games are incomplete.

    ## Action

    An index into the game's minimal set. It lasts one frame, or two with the chance `second_frame`.

    ## Observation

    The screen as 210 x 160 x 3 bytes (a few games are taller), or with `observation="ram"` the console's
    128 bytes, as float32.

    ## Reward

    The change in the game's score, unclipped.

    ## End

    The game is over, with all lives spent. Episodes are truncated after 18,000 decisions.
    """

    skips_observations = True
    simulators = ("ale-py",)
    frames_per_second = 48
    key_help = "arrows: move; space: fire"

    max_episode_steps: int = step_limit(18_000)
    game: str = setting("Boxing", "The game, such as `Pong` or `kung_fu_master`.")
    observation: Literal["pixels", "ram"] = setting("pixels", "What the agent sees.")
    second_frame: float = setting(0.25, "The chance that an action lasts one more frame.", ge=0, le=1)

    def describe(self) -> Description:
        (height, width), actions = inspect_game(self.game)
        ram = Space.box(**{f"ram_{address}": (0, 255) for address in range(RAM_BYTES)})
        return Description(
            observation=ram if self.observation == "ram" else Image(height=height, width=width, channels=3),
            action=Space.choices(action=len(actions)),
        )

    def is_held_out(self, returns: tuple[float, ...] = ()) -> bool:
        return 0 < self.second_frame < 1

    def make_env(self, render_mode: str | None = None) -> gymnasium.Env[Any, Any]:
        return AtariEnv(self, render_mode)

    def action_from_keys(self, held: Set[str], pressed: Set[str]) -> int:
        """The action that uses the most of the keys that are down, and no other."""
        words = {"FIRE" if key == "space" else key.upper() for key in held}

        def fit(action: str) -> int:
            used = [word for word in ("UP", "DOWN", "LEFT", "RIGHT", "FIRE") if word in action]
            return len(used) if words.issuperset(used) else -1

        actions = inspect_game(self.game)[1]
        return actions.index(max(actions, key=fit))


for _game in GAMES:
    _only: Any = Literal
    globals()[f"Atari{_game}"] = create_model(
        f"Atari{_game}",
        __base__=Atari,
        __module__=__name__,
        __doc__=f"The Atari 2600 game {_game}.",
        game=(_only[_game], setting(_game, "The game.")),
    )
