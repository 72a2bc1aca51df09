"""How a network sees an image: as the mean of each channel in each patch of a coarse grid."""

from typing import NamedTuple

import numpy as np

from .compiler.jit import Array, kernel
from .description import Image, Space


class Retina(NamedTuple):
    row_edges: Array
    column_edges: Array
    channels: int
    sums: Array
    """Of one band of rows, for each column and channel."""
    means: Array
    """From 0 to 1, by band, then patch, then channel; only lane 0 is written."""


def patch_edges(image: Image, side: int) -> tuple[Array, Array]:
    """Where the patches begin and end, down and across."""
    down, across = (min(side, length) for length in (image.height, image.width))
    return np.arange(down + 1) * image.height // down, np.arange(across + 1) * image.width // across


def patch_space(image: Image, side: int) -> Space:
    down, across = (len(edges) - 1 for edges in patch_edges(image, side))
    names = (f"patch_{y}_{x}_{channel}" for y, x, channel in np.ndindex(down, across, image.channels))
    return Space.box(**dict.fromkeys(names, (0, 1)))


def new_retina(image: Image, side: int, lanes: int) -> Retina:
    sums = np.zeros(image.width * image.channels, np.uint32)
    means = np.zeros((patch_space(image, side).size, lanes), np.float32)
    return Retina(*patch_edges(image, side), image.channels, sums, means)


@kernel
def look(retina: Retina, pixels: Array) -> None:
    rows, columns, sums, entry = retina.row_edges, retina.column_edges, retina.sums, 0
    for band in range(len(rows) - 1):
        sums[:] = 0
        for row in range(rows[band], rows[band + 1]):
            line = pixels[row * len(sums) :].flat
            for place in range(len(sums)):
                sums[place] += line[place]
        for patch in range(len(columns) - 1):
            area = (rows[band + 1] - rows[band]) * (columns[patch + 1] - columns[patch])
            for channel in range(retina.channels):
                total = 0
                for column in range(columns[patch], columns[patch + 1]):
                    total += sums[column * retina.channels + channel]
                retina.means[entry, 0] = total / (255 * area)
                entry += 1
