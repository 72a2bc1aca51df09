"""What an agent is told about a task: plain data, saved in the agent's file."""

from typing import Any, Literal, Self

import numpy as np
from gymnasium import spaces
from pydantic import ConfigDict, Field, model_validator

from .settings import Settings

MAX_ENTRIES = 2**20
MAX_CHOICES = 2**16
MAX_CELLS = 2**16
MAX_IMAGE_SIDE, MAX_CHANNELS = 2048, 16


class Space(Settings):
    """A flat space: one name and one inclusive range for each entry."""

    model_config = ConfigDict(allow_inf_nan=True)

    kind: Literal["box", "discrete", "multi_discrete", "multi_binary"]
    names: tuple[str, ...] = Field(min_length=1, max_length=MAX_ENTRIES)
    low: tuple[float, ...]
    high: tuple[float, ...]

    @classmethod
    def box(cls, **ranges: tuple[float, float]) -> Self:
        """Real numbers: `Space.box(height=(0, 1), speed=(-inf, inf))`."""
        low, high = zip(*ranges.values(), strict=True)
        return cls(kind="box", names=tuple(ranges), low=low, high=high)

    @classmethod
    def choices(cls, **counts: int) -> Self:
        """Whole numbers from 0: `Space.choices(turn=3, thrust=2)`."""
        kind = "discrete" if len(counts) == 1 else "multi_discrete"
        high = tuple(count - 1 for count in counts.values())
        return cls(kind=kind, names=tuple(counts), low=(0,) * len(counts), high=high)

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        if not len(self.low) == len(self.high) == self.size or (self.kind == "discrete" and self.size > 1):
            raise ValueError("a space needs one name, low and high for each entry")
        most = 1 if self.kind == "multi_binary" else MAX_CHOICES - 1
        for name, low, high in zip(self.names, self.low, self.high, strict=True):
            if not low < high or (self.kind != "box" and (low != 0 or high > most or high % 1)):
                raise ValueError(f"{name!r} cannot range from {low} to {high} in a {self.kind} space")
        return self

    @property
    def size(self) -> int:
        return len(self.names)

    @property
    def shape(self) -> tuple[int, ...]:
        return () if self.kind == "discrete" else (self.size,)

    @property
    def dtype(self) -> Any:
        return {"box": np.float32, "multi_binary": np.int8}.get(self.kind, np.int64)

    def to_gymnasium(self) -> spaces.Space[Any]:
        if self.kind == "box":
            return spaces.Box(np.array(self.low, np.float32), np.array(self.high, np.float32))
        if self.kind == "multi_binary":
            return spaces.MultiBinary(self.size)
        counts = np.array(self.high, np.int64) + 1
        return spaces.Discrete(counts[0]) if self.kind == "discrete" else spaces.MultiDiscrete(counts)


class Image(Settings):
    """Bytes from 0 to 255, of shape (height, width, channels).

    A block holds one lane of them: its `observations` are a uint8 column, in that order.
    """

    kind: Literal["image"] = "image"
    height: int = Field(ge=1, le=MAX_IMAGE_SIDE)
    width: int = Field(ge=1, le=MAX_IMAGE_SIDE)
    channels: int = Field(ge=1, le=MAX_CHANNELS)

    @property
    def size(self) -> int:
        return self.height * self.width * self.channels

    @property
    def shape(self) -> tuple[int, ...]:
        return self.height, self.width, self.channels

    def to_gymnasium(self) -> spaces.Space[Any]:
        return spaces.Box(0, 255, self.shape, np.uint8)


class Description(Settings):
    """All that an agent knows of its task. `Task.description` fills in `task` and `constants`."""

    observation: Space | Image = Field(discriminator="kind")
    action: Space
    hides_velocity: bool = False
    cells: int = Field(default=0, ge=0, le=MAX_CELLS)
    """If not 0, an observation and an action have this many rows, and the two spaces are those of one row."""
    actuators: tuple[tuple[float, float, float], ...] = Field(default=(), max_length=MAX_ENTRIES)
    """For a body: where each entry of the action acts, measured from the centre of mass."""
    task: str = ""
    constants: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_spaces(self) -> Self:
        if self.observation.kind not in ("box", "image"):
            raise ValueError(f"observations must be a box or an image, not {self.observation.kind}")
        if self.cells and isinstance(self.observation, Image):
            raise ValueError("a cell cannot observe an image")
        if len(self.actuators) not in (0, self.action.size):
            raise ValueError("actuators must have one position for each entry of the action")
        if np.abs(self.action.low + self.action.high).max() > 1e30:
            raise ValueError("actions must have finite bounds")
        return self

    def fits(self, other: Description) -> bool:
        """Whether an agent made for one can act in the other."""
        mine, theirs = self.action, other.action
        same_actions = (mine.kind, mine.low, mine.high) == (theirs.kind, theirs.low, theirs.high)
        return same_actions and (self.observation.shape, self.cells) == (other.observation.shape, other.cells)

    def spaces(self) -> str:
        return f"{self.observation.size} observations and actions in {self.action.to_gymnasium()}"
