"""Any env that Gymnasium can flatten, with the flat spaces that agents are built for."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TransformAction, TransformObservation

from ...core import Array, Description, Image, InputError, Space
from ...core.description import MAX_CHOICES, MAX_ENTRIES
from .adapters import Env
from .observations import Reduction, describe_image, get_bounds, move_channels_last, reduce_observation

SPACES_VERSION = 2
"""Version 1 flattens every observation whole, and takes an integer dtype's limit for a bound."""
HUGE = 1e30
OPEN_ACTION_RANGE = 20.0
"""The width given to a real action that has no bound on one side or both."""


def flattened(env: Env, spaces_version: int = SPACES_VERSION) -> Env:
    """The env as an agent that was trained on it sees it. One whose spaces are flat comes back as it is."""
    description, acted = describe_env(env, spaces_version), env.action_space
    observed, transform, _ = _reduce(env, spaces_version)
    if transform:
        env = TransformObservation(env, transform, observed)
    flat = description.observation.to_gymnasium()
    if observed.shape != flat.shape or not isinstance(observed, spaces.Box):
        if isinstance(description.observation, Image):
            env = TransformObservation(env, move_channels_last, flat)
        else:
            env = TransformObservation(
                env, lambda seen: np.asarray(spaces.flatten(observed, seen), np.float32), flat
            )
    if (flat := description.action.to_gymnasium()) != acted:
        leaves = list(_leaves(acted, "action", spaces_version))
        env = TransformAction(env, lambda action: _rebuild(acted, _split(leaves, np.ravel(action))), flat)
    return env


def describe_env(env: Env, spaces_version: int) -> Description:
    return Description(
        observation=_observation_space(_reduce(env, spaces_version).space),
        action=_action_space(env.action_space, spaces_version),
    )


def list_space_notices(env: Env, spaces_version: int) -> list[str]:
    """Where the agent's spaces omit a part of the env's."""
    notices = []
    if keys := _reduce(env, spaces_version).ignored_keys:
        notices.append(f"The agent does not observe {', '.join(keys)}, which cannot be flattened.")
    leaves = _leaves(env.action_space, "action", spaces_version)
    if names := [leaf.name for leaf in leaves if leaf.is_unbounded]:
        notices.append(f"{', '.join(names)} is unbounded, and gets a range of width {OPEN_ACTION_RANGE:g}.")
    return notices


def _reduce(env: Env, spaces_version: int) -> Reduction:
    return (
        reduce_observation(env.observation_space) if spaces_version > 1 else Reduction(env.observation_space)
    )


def _refusal(role: str, space: spaces.Space[Any], reason: str) -> InputError:
    return InputError(f"the {role} space {space!s:.200} is not served: {reason}")


def _observation_space(space: spaces.Space[Any]) -> Space | Image:
    if image := describe_image(space):
        return image
    try:
        size = spaces.flatdim(space)
    except NotImplementedError, ValueError:
        raise _refusal("observation", space, "Gymnasium cannot flatten it to a fixed size") from None
    if not 1 <= size <= MAX_ENTRIES:
        raise _refusal("observation", space, f"it has {size:,} entries, and 1 to {MAX_ENTRIES:,} are allowed")
    box = spaces.flatten_space(space)
    assert isinstance(box, spaces.Box)
    low, high = (bound.astype(np.float64) for bound in (box.low, box.high))
    low, high = np.where(low < -HUGE, -np.inf, low), np.where(high > HUGE, np.inf, high)
    high = np.where(low < high, high, low + 1)
    return Space(kind="box", names=tuple(_entry_names(space, "")), low=low.tolist(), high=high.tolist())


def _entry_names(space: spaces.Space[Any], prefix: str) -> Iterator[str]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in _parts(space):
            yield from _entry_names(part, f"{prefix or 'x'}_{key}" if prefix or key.isdigit() else key)
    else:
        yield from (f"{prefix}_{index}" if prefix else f"x{index}" for index in range(spaces.flatdim(space)))


def _parts(space: spaces.Dict | spaces.Tuple) -> list[tuple[str, spaces.Space[Any]]]:
    pairs = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
    return [(str(key), part) for key, part in pairs]


class Leaf(NamedTuple):
    """A part of an action space that holds no other, with the inclusive range of each entry."""

    name: str
    space: Any
    low: Array
    high: Array
    is_unbounded: bool

    @property
    def is_choice(self) -> bool:
        return not isinstance(self.space, spaces.Box)


def _leaves(space: spaces.Space[Any], name: str, spaces_version: int) -> Iterator[Leaf]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in _parts(space):
            yield from _leaves(part, f"{name}_{key}", spaces_version)
        return
    is_unbounded = False
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        low = np.ravel(space.start).astype(np.float64)
        high = low + np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec) - 1
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(spaces.flatdim(space)), np.ones(spaces.flatdim(space))
    elif isinstance(space, spaces.Box):
        bounds = get_bounds(space) if spaces_version > 1 else (space.low, space.high)
        low, high = (bound.astype(np.float64).ravel() for bound in bounds)
        no_low, no_high = low < -HUGE, high > HUGE
        is_unbounded = bool((no_low | no_high).any())
        low = np.where(no_low, np.where(no_high, OPEN_ACTION_RANGE / 2, high) - OPEN_ACTION_RANGE, low)
        high = np.where(no_high, low + OPEN_ACTION_RANGE, high)
    else:
        raise _refusal("action", space, "use Box, Discrete, MultiDiscrete, MultiBinary, or a Dict or Tuple")
    yield Leaf(name, space, low, high, is_unbounded)


def _action_space(space: spaces.Space[Any], spaces_version: int) -> Space:
    """Choices count from 0. Beside real numbers, a choice is one too, and is rounded."""
    leaves = list(_leaves(space, "action", spaces_version))
    names = [
        f"{leaf.name}_{index}" if len(leaf.low) > 1 else leaf.name
        for leaf in leaves
        for index in range(len(leaf.low))
    ]
    if not 1 <= len(names) <= MAX_ENTRIES:
        raise _refusal(
            "action", space, f"it has {len(names):,} entries, and 1 to {MAX_ENTRIES:,} are allowed"
        )
    if any(leaf.is_choice and (leaf.high - leaf.low).max() >= MAX_CHOICES for leaf in leaves):
        raise _refusal("action", space, f"an entry has more than {MAX_CHOICES:,} choices")
    if all(isinstance(leaf.space, spaces.MultiBinary) for leaf in leaves):
        kind = "multi_binary"
    elif all(leaf.is_choice for leaf in leaves):
        kind = "discrete" if len(names) == 1 else "multi_discrete"
    else:
        kind = "box"
    lows, highs = [], []
    for leaf in leaves:
        origin = leaf.low if leaf.is_choice else 0.0
        margin = 0.5 if kind == "box" and leaf.space.dtype.kind != "f" else 0.0
        lows += (leaf.low - origin - margin).tolist()
        highs += (np.where(leaf.low < leaf.high, leaf.high, leaf.low + 1) - origin + margin).tolist()
    return Space(kind=kind, names=tuple(names), low=tuple(lows), high=tuple(highs))


def _split(leaves: list[Leaf], action: Array) -> Iterator[Any]:
    """Each leaf's part of a flat action."""
    entries = iter(action.tolist())
    for leaf in leaves:
        values = np.array(list(islice(entries, len(leaf.low)))) + (leaf.low if leaf.is_choice else 0.0)
        values = np.clip(values if leaf.space.dtype.kind == "f" else np.rint(values), leaf.low, leaf.high)
        values = values.astype(leaf.space.dtype).reshape(leaf.space.shape)
        yield values.item() if isinstance(leaf.space, spaces.Discrete) else values


def _rebuild(space: spaces.Space[Any], values: Iterator[Any]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _rebuild(part, values) for key, part in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_rebuild(part, values) for part in space.spaces)
    return next(values)
