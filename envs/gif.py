"""Writing frames as a small looping GIF.

One palette serves the whole clip and nothing is dithered, so a colour never flickers.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import GifImagePlugin, Image

from ..core import Array, InputError
from ..core.files import replacing

UNCHANGED = 255
"""The transparent index, which lets the previous frame show. Colours take the indices below it."""
MAX_FRAMES_PER_SECOND = 50
"""Players slow down any delay under 20 ms."""
CLOSE_ENOUGH = 12
"""A rare colour this near to one in the palette is merged with it. Fewer colours compress better."""
COMMON_SHARE = 1e-3
"""A colour that covers this share of the clip is kept exactly."""


class Runs(NamedTuple):
    """A frame as its own palette and runs of one colour, held until the clip's palette is known."""

    colors: Array
    """Packed as 0xBBGGRR."""
    indices: Array
    lengths: Array


def write_gif(frames: Iterable[Array], path: Path, frames_per_second: float) -> None:
    """Write uint8 images of one shape, (height, width, 3). `frames` is read once."""
    if not 0.01 <= frames_per_second <= MAX_FRAMES_PER_SECOND:
        raise InputError(
            f"a GIF plays 0.01 to {MAX_FRAMES_PER_SECOND} frames a second, not {frames_per_second}"
        )
    with replacing(path) as file:  # Opened first, so that a bad path fails before the frames are made.
        clip, shape = [], ()
        for frame in frames:
            shape = shape or (*frame.shape[:2], 3)
            if frame.shape != shape or frame.dtype != np.uint8:
                raise InputError(f"frame {len(clip)} is {frame.dtype} {frame.shape}, expected uint8 {shape}")
            clip.append(_to_runs(frame))
        if not clip:
            raise InputError("a GIF needs at least one frame")
        file.writelines(_encode(clip, shape[:2], frames_per_second))


def _to_runs(frame: Array) -> Runs:
    packed = np.frombuffer(Image.fromarray(frame).tobytes("raw", "RGBX"), "<u4")
    starts = np.flatnonzero(np.concatenate([[True], packed[1:] != packed[:-1]]))
    colors, indices = np.unique(packed[starts] & 0xFFFFFF, return_inverse=True)
    lengths = np.diff(starts, append=len(packed))
    return Runs(colors, *(array.astype(np.min_scalar_type(array.max())) for array in (indices, lengths)))


def _choose_palette(clip: list[Runs]) -> tuple[Array, Array, Array]:
    """The palette as RGB rows, the clip's packed colours in order, and the palette index of each.

    Each new entry is the colour worst served so far, weighted by its area. Entries are thus real colours
    and not averages, which keeps flat areas exact.
    """
    colors, places = np.unique(np.concatenate([runs.colors for runs in clip]), return_inverse=True)
    areas = np.bincount(places, np.concatenate([np.bincount(runs.indices, runs.lengths) for runs in clip]))
    rgb = np.column_stack([colors >> shift & 0xFF for shift in (0, 8, 16)]).astype(np.int32)
    tolerance = np.where(areas >= COMMON_SHARE * areas.sum(), 0, CLOSE_ENOUGH**2)
    weights, errors = np.sqrt(areas), np.full(len(colors), 3 * 256**2)
    chosen, nearest = [], np.zeros(len(colors), np.uint8)
    while len(chosen) < UNCHANGED and (errors > tolerance).any():
        color = rgb[np.argmax(weights * errors * (errors > tolerance))]
        distances = ((rgb - color) ** 2).sum(axis=1)
        nearest[distances < errors] = len(chosen)
        errors = np.minimum(errors, distances)
        chosen.append(color)
    return np.array(chosen, np.uint8), colors, nearest


def _patch(pixels: Array, previous: Array) -> tuple[Image.Image, tuple[int, int]]:
    """The smallest rectangle that holds every change, transparent elsewhere, and its top left corner."""
    changed = pixels != previous
    box = Image.fromarray(changed).getbbox() or (0, 0, 1, 1)
    return Image.fromarray(np.where(changed, pixels, UNCHANGED)).crop(box), box[:2]


def _encode(clip: list[Runs], shape: tuple[int, ...], frames_per_second: float) -> Iterator[bytes]:
    palette, colors, nearest = _choose_palette(clip)
    screen = Image.new("P", (shape[1], shape[0]))
    screen.putpalette(palette.tobytes().ljust(3 * 256, b"\0"))
    yield from GifImagePlugin.getheader(screen, info={"loop": 0})[0]
    previous = np.full(shape, UNCHANGED, np.uint8)
    for number, runs in enumerate(clip):
        entries = nearest[np.searchsorted(colors, runs.colors)]
        pixels = np.repeat(entries[runs.indices], runs.lengths).reshape(shape)
        # Delays are whole hundredths of a second. Rounding the running time keeps the mean rate exact.
        delay = 10 * (round(100 * (number + 1) / frames_per_second) - round(100 * number / frames_per_second))
        patch = _patch(pixels, previous)
        yield b"".join(GifImagePlugin.getdata(*patch, duration=delay, transparency=UNCHANGED, disposal=1))
        previous = pixels
    yield b";"
