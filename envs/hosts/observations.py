"""Reducing an observation to its usable parts: images in stacks and Dicts, and non-numeric entries."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ...core import Array, Image
from ...core.description import MAX_CHANNELS
from ...core.retina import look, new_retina

MIN_IMAGE_SIDE = 17
"""Smaller grids of bytes are usually symbols, which must not be averaged."""
PATCHES_PER_SIDE = 8


class Reduction(NamedTuple):
    space: spaces.Space[Any]
    transform: Callable[[Any], Any] | None = None
    """None where observations pass unchanged."""
    ignored_keys: tuple[str, ...] = ()


def move_channels_last(image: Array) -> Array:
    image = np.atleast_3d(image)
    return np.moveaxis(image, 0, -1) if image.shape[-1] > MAX_CHANNELS else image


def describe_image(space: spaces.Space[Any]) -> Image | None:
    if isinstance(space, spaces.Box) and space.dtype == np.uint8 and len(space.shape) in (2, 3):
        height, width, channels = move_channels_last(space.low).shape
        if min(height, width) >= MIN_IMAGE_SIDE and channels <= MAX_CHANNELS and space.high.max() == 255:
            return Image(height=height, width=width, channels=channels)
    return None


def get_bounds(box: spaces.Box) -> tuple[Array, Array]:
    """In float64. Gymnasium stores an integer Box's infinite bound as its dtype's limit."""
    low, high = box.low.astype(np.float64), box.high.astype(np.float64)
    if box.dtype is not None and box.dtype.kind in "iu":
        limits, is_wide = np.iinfo(box.dtype.name), box.dtype.itemsize >= 4
        low = np.where(~box.bounded_below | (is_wide & (box.low == limits.min) & (low < 0)), -np.inf, low)
        high = np.where(~box.bounded_above | (is_wide & (box.high == limits.max)), np.inf, high)
    return low, high


def reduce_observation(space: spaces.Space[Any], *, is_nested: bool = False) -> Reduction:
    """An image that is the whole observation stays one. Beside other entries it becomes its patch means."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return _reduce_composite(space)
    if not isinstance(space, spaces.Box):
        return Reduction(space)
    is_stack = len(space.shape) == 4 and space.dtype == np.uint8
    if image := describe_image(
        spaces.Box(space.low[0], space.high[0], dtype=np.uint8) if is_stack else space
    ):
        frame_count = space.shape[0] if is_stack else 1
        if is_nested or frame_count * image.channels > MAX_CHANNELS:
            return _pool_frames(image, frame_count, is_stack)
        if not is_stack:
            return Reduction(space)
        merged = image.replace(channels=frame_count * image.channels).to_gymnasium()
        return Reduction(merged, lambda frames: np.dstack([move_channels_last(frame) for frame in frames]))
    low, high = get_bounds(space)
    if np.array_equal(low, space.low) and np.array_equal(high, space.high):
        return Reduction(space)
    return Reduction(spaces.Box(low, high, dtype=np.float64), lambda values: np.asarray(values, np.float64))


def _pool_frames(image: Image, frame_count: int, is_stack: bool) -> Reduction:
    retina = new_retina(image, PATCHES_PER_SIDE, 1)

    def pool(frames: Array) -> Array:
        means = np.empty((frame_count, len(retina.means)), np.float32)
        for index, frame in enumerate(frames if is_stack else [frames]):
            pixels = np.array(move_channels_last(frame), np.uint8, order="C")
            if pixels.shape != image.shape:
                raise ValueError(f"an image has the shape {pixels.shape}; its space declares {image.shape}")
            look(retina, pixels.reshape(-1, 1))
            means[index] = retina.means[:, 0]
        return means

    return Reduction(spaces.Box(0, 1, (frame_count, len(retina.means))), pool)


def _reduce_composite(space: spaces.Dict | spaces.Tuple) -> Reduction:
    items: list[tuple[Any, Any]] = list(
        space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
    )
    parts, ignored_keys = dict[Any, Reduction](), list[str]()
    for key, subspace in items:
        if _is_flattenable((part := reduce_observation(subspace, is_nested=True)).space):
            parts[key] = part
            ignored_keys += [f"{key}.{inner}" for inner in part.ignored_keys]
        else:
            ignored_keys.append(str(key))
    if not parts or not (ignored_keys or any(part.transform for part in parts.values())):
        return Reduction(space)

    def transform(observation: Any) -> dict[str, Any]:
        return {
            str(key): part.transform(observation[key]) if part.transform else observation[key]
            for key, part in parts.items()
        }

    reduced = spaces.Dict([(str(key), part.space) for key, part in parts.items()])
    return Reduction(reduced, transform, tuple(ignored_keys))


def _is_flattenable(space: spaces.Space[Any]) -> bool:
    try:
        spaces.flatdim(space)
    except NotImplementedError, ValueError:
        return False
    return True
