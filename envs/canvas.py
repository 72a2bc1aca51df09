"""Smooth-edged shapes, and the score display and crash mark that the tasks' pictures share.

Everything is drawn in memory: pygame's video and audio are never started.
"""

import math
import os
from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from ..core import Array

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # The greeting would land in JSON on stdout.
import pygame

type Color = tuple[int, int, int]
type Point = tuple[float, float]

WIDTH, HEIGHT = 640, 360
OVERSAMPLING = 2
"""Shapes are drawn this much larger and then shrunk, which smooths edges with few new colours."""

INK = (27, 27, 50)
NIGHT = (14, 17, 36)
WHITE = (255, 255, 255)
MUTED = (166, 172, 208)
GOLD = (255, 208, 66)
RED = (240, 72, 78)


class Canvas:
    """A picture in the making. Coordinates are the frame's pixels from the top left, and may be fractions."""

    def __init__(self, backdrop: Canvas | None = None) -> None:
        size = (WIDTH * OVERSAMPLING, HEIGHT * OVERSAMPLING)
        self._surface: pygame.Surface = backdrop._surface.copy() if backdrop else pygame.Surface(size, 0, 32)

    def box(
        self, color: Color, left: float, top: float, right: float, bottom: float, radius: float = 0
    ) -> None:
        x, y = _fine((left, top))
        end_x, end_y = _fine((right, bottom))
        if end_x > x and end_y > y:
            rectangle = (x, y, end_x - x, end_y - y)
            pygame.draw.rect(self._surface, color, rectangle, border_radius=round(radius * OVERSAMPLING))

    def bands(self, colors: Iterable[Color], tops: Iterable[float]) -> None:
        """Fill the canvas with stripes: a sky that costs a GIF far less than a gradient."""
        for color, top in zip(colors, tops, strict=True):
            self.box(color, 0, top, WIDTH, HEIGHT)

    def disc(self, color: Color, centre: Point, radius: float) -> None:
        pygame.draw.circle(self._surface, color, _fine(centre), round(radius * OVERSAMPLING))

    def polygon(self, color: Color, corners: Iterable[Point], outline: Color | None = None) -> None:
        points = [_fine(corner) for corner in corners]
        if outline:
            pygame.draw.lines(self._surface, outline, True, points, 2 * OVERSAMPLING + 1)
        pygame.draw.polygon(self._surface, color, points)

    def line(self, color: Color, start: Point, end: Point, width: float = 1) -> None:
        """For thin lines. The ends may be far outside the frame."""
        visible = self._surface.get_rect().clipline(_fine(start), _fine(end))
        if visible:
            pygame.draw.line(self._surface, color, *visible, round(width * OVERSAMPLING))

    def path(self, color: Color, points: ArrayLike, width: float = 1) -> None:
        """A thin line through two points or more, all near the frame."""
        fine = np.floor(np.multiply(points, OVERSAMPLING) + 0.5).astype(int).tolist()
        pygame.draw.lines(self._surface, color, False, fine, round(width * OVERSAMPLING))

    def image(self, pixels: Array, left: float, top: float, scale: int = 1) -> None:
        """Paste a uint8 array of shape (height, width, 3)."""
        picture = pygame.surfarray.make_surface(pixels.swapaxes(0, 1))
        self._surface.blit(pygame.transform.scale_by(picture, scale * OVERSAMPLING), _fine((left, top)))

    def rod(self, color: Color, start: Point, end: Point, width: float) -> None:
        """A thick line with round ends."""
        length, radius = math.dist(start, end), width / 2
        along = Pose(start, math.atan2(end[1] - start[1], end[0] - start[0]))
        side = radius - 0.5 / OVERSAMPLING  # pygame's polygons include their border.
        self.polygon(color, along.all([(0, -side), (length, -side), (length, side), (0, side)]))
        self.disc(color, start, radius)
        self.disc(color, end, radius)

    def text(self, color: Color, words: str, left: float, baseline: float, size: int) -> None:
        x, y = _fine((left, baseline))
        for character in words:
            glyph, ascent = _glyph(character, size, color)
            self._surface.blit(glyph, (x, y - ascent))
            x += glyph.get_width() + OVERSAMPLING // 2

    def readout(self, label: str, value: str, left: float, top: float, color: Color = WHITE) -> None:
        """A small panel, `READOUT_WIDTH` wide, that shows one number."""
        self.box(INK, left, top, left + READOUT_WIDTH, top + 26, radius=13)
        self.text(MUTED, label, left + 12, top + 17, 15)
        self.text(color, value, left + READOUT_WIDTH - 12 - _text_width(value, 23), top + 19, 23)

    def burst(self, centre: Point, radius: float) -> None:
        """The mark of a crash."""
        for color, share in ((RED, 1.0), (GOLD, 0.7), (WHITE, 0.38)):
            reaches = [radius * share * reach for spike in _SPIKES for reach in (spike, 0.5)]
            turn = math.tau / len(reaches)
            self.polygon(color, [Pose(centre, at * turn).at(reach, 0) for at, reach in enumerate(reaches)])

    def frame(self) -> Array:
        """The finished picture, as a new uint8 array of shape (height, width, 3)."""
        pixels = np.empty((HEIGHT, WIDTH, 3), np.uint8)
        shrunk = pygame.transform.smoothscale(self._surface, (WIDTH, HEIGHT))
        pygame.image.frombuffer(pixels.data, (WIDTH, HEIGHT), "RGB").blit(shrunk, (0, 0))
        return pixels


READOUT_WIDTH = 116
_SPIKES = (1.0, 0.78, 0.95, 0.72, 1.05, 0.8, 0.92, 0.74, 1.0, 0.82)


class Pose:
    """Places a figure's own coordinates on the canvas, scaled and turned clockwise by `angle` radians."""

    def __init__(self, origin: Point, angle: float = 0.0, scale: float = 1.0) -> None:
        self._x, self._y = origin
        self._cosine, self._sine = scale * math.cos(angle), scale * math.sin(angle)

    def at(self, x: float, y: float) -> Point:
        return self._x + x * self._cosine - y * self._sine, self._y + x * self._sine + y * self._cosine

    def all(self, points: Iterable[Point]) -> list[Point]:
        return [self.at(x, y) for x, y in points]


def oval(x: float, y: float, half_width: float, half_height: float, corners: int = 20) -> list[Point]:
    angles = (math.tau * corner / corners for corner in range(corners))
    return [(x + half_width * math.cos(angle), y + half_height * math.sin(angle)) for angle in angles]


def _fine(point: Point) -> tuple[int, int]:
    return math.floor(point[0] * OVERSAMPLING + 0.5), math.floor(point[1] * OVERSAMPLING + 0.5)


def _text_width(words: str, size: int) -> float:
    return sum(_glyph(character, size, WHITE)[0].get_width() / OVERSAMPLING + 0.5 for character in words)


@cache
def _glyph(character: str, size: int, color: Color) -> tuple[pygame.Surface, int]:
    """A character and its ascent. The font is not kept, since anyone's `pygame.quit` would void it."""
    pygame.font.init()
    font = pygame.font.Font(None, size * OVERSAMPLING)
    return font.render(character, True, color), font.get_ascent()
