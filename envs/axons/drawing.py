"""A tissue in three dimensions: the morphogens as a glow, and the axons that grow through it."""

from collections.abc import Iterable
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from ...core import Array
from ..canvas import NIGHT, Canvas, Color
from .tissue import Tissue, axon_paths

EDGE, FRONT_EDGE = (48, 56, 92), (84, 94, 138)
MORPHOGEN_COLORS = ((235, 64, 140), (40, 130, 255), (40, 205, 140), (240, 150, 40))
DEPTH_ACROSS, DEPTH_UP = 0.36, 0.24
"""How far the back of the cube is shifted from its front."""
SHADE = 10
"""The glow comes in steps of this size, which read as contours and keep a GIF small."""
FAINTEST = 0.02


class Cube:
    """Places the unit cube on a canvas: x across, z up and y into the picture."""

    def __init__(self, canvas: Canvas, left: int, bottom: int, side: int) -> None:
        self._canvas, self._left, self._bottom, self._side = canvas, left, bottom, side

    def at(self, places: Array) -> Array:
        x, y, z = np.moveaxis(np.asarray(places, float), -1, 0)
        across, up = x + DEPTH_ACROSS * y, z + DEPTH_UP * y
        return np.stack([self._left + self._side * across, self._bottom - self._side * up], axis=-1)

    def glow(self, morphogens: Array, brightness: float) -> None:
        """Sum the field (z, y, x, morphogen) along each line of sight. Each morphogen has its own scale."""
        light = relative_levels(morphogens).astype(np.float32) @ np.array(MORPHOGEN_COLORS, np.float32)
        points = len(light)
        across = _slice_weights(self._side, points, DEPTH_ACROSS)
        lines = (across[:, None] @ light.swapaxes(0, 1)).reshape(points**2, -1)
        image = (_row_weights(self._side, points) @ lines).reshape(-1, across.shape[1], 3)[::-1]
        image *= brightness / max(image.max(), points * 10)
        self._canvas.image(shaded(image), self._left, self._bottom - len(image))

    def edges(self, in_front: bool) -> None:
        """The three edges at the far bottom corner lie behind everything, and the rest in front."""
        for corner, axis in product(product((0, 1), repeat=3), range(3)):
            end = tuple(1 if index == axis else value for index, value in enumerate(corner))
            if corner[axis] == 0 and ((0, 1, 0) not in (corner, end)) == in_front:
                self._canvas.line(FRONT_EDGE if in_front else EDGE, *self.at([corner, end]).tolist())

    def axons(self, tissues: Tissue, lane: int, places: Array, colors: Iterable[Color], width: float) -> None:
        """Draw the axons of the cones in these places."""
        paths, lengths = (
            self.at(axon_paths(tissues, lane, places)),
            tissues.cones["waypoints"][lane, places] + 2,
        )
        for path, length, color in zip(paths, lengths.tolist(), colors, strict=True):
            self._canvas.path(color, path[:length], width)


@cache
def _slice_weights(side: int, points: int, shift: float) -> Array:
    """For each slice in y, the weight of each of its grid lines in each pixel."""
    pixels, lines = np.arange(int(side * (1 + shift))) / side, np.linspace(0, 1, points)
    within = pixels[None, :, None] - shift * lines[:, None, None]
    weights = np.maximum(0, 1 - abs(within - lines) * (points - 1)) * ((within >= 0) & (within <= 1))
    return weights.astype(np.float32)


@cache
def _row_weights(side: int, points: int) -> Any:
    """The weight of each grid line (y, z) in each row of pixels. A row meets two lines of a slice."""
    from scipy.sparse import csr_array

    return csr_array(np.hstack(list(_slice_weights(side, points, DEPTH_UP))))


def relative_levels(morphogens: Array) -> Array:
    """Each morphogen as a share of its own peak, unless that is too faint to show."""
    return morphogens / np.maximum(morphogens.reshape(-1, morphogens.shape[-1]).max(axis=0), FAINTEST)


def shaded(light: Array) -> Array:
    return np.minimum(np.floor(light / SHADE) * SHADE + np.array(NIGHT, np.float32), 255).astype(np.uint8)
