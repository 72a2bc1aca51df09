"""Flappy Bird's picture: a bamboo grove in front of mountains."""

import math
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from ...core import Array, Block
from ..canvas import HEIGHT, INK, READOUT_WIDTH, WHITE, WIDTH, Canvas, Point, Pose, oval
from .rules import BIRD_X, Birds

if TYPE_CHECKING:
    from .task import FlappyBird

PIXELS_PER_X = 160
BIRD_COLUMN = 44
"""With the default width, a gate leaves the frame here just as the rules drop it."""

SKY = ((104, 190, 236), (122, 200, 239), (143, 210, 241), (167, 221, 242), (194, 232, 240), (222, 241, 234))
SUN, HALO, CLOUD_SHADE = (255, 246, 196), (184, 226, 236), (226, 242, 252)
MOUNTAIN, MOUNTAIN_SHADE, SNOW, SNOW_SHADE = (
    (150, 184, 222),
    (130, 165, 211),
    (246, 250, 255),
    (208, 224, 245),
)
HILL, NEAR_HILL, PINE, PINE_SHADE = (140, 204, 182), (112, 190, 156), (84, 168, 146), (68, 150, 136)
BAMBOO, BAMBOO_LIGHT, BAMBOO_SHADE, BAMBOO_EDGE = (118, 196, 62), (186, 230, 110), (76, 158, 56), (30, 84, 52)
CUT, GRASS, WOOD, WOOD_LIGHT, WOOD_SHADE = (
    (250, 232, 160),
    BAMBOO,
    (150, 98, 62),
    (190, 134, 82),
    (104, 64, 48),
)
FEATHER, WING, BELLY, BEAK = (244, 84, 66), (178, 44, 62), (255, 226, 190), (255, 190, 44)

# Each item is its column at the start, then its height or its row and size.
CLOUDS = ((150, 92, 1.0), (400, 128, 0.65), (660, 76, 0.8))
PEAKS = ((20, 84), (310, 104), (190, 152), (590, 112), (450, 136))
PINES = ((60, 34), (82, 46), (330, 40), (520, 32), (541, 48), (563, 36))


def column(x: float) -> float:
    return BIRD_COLUMN + (x - BIRD_X) * PIXELS_PER_X


def row(y: float) -> float:
    return HEIGHT * (1.0 - y)


def draw(task: FlappyBird, birds: Birds, block: Block, lane: int) -> Array:
    crashed = bool(block.terminated[lane])
    flown = float(block.returns[lane])
    canvas = Canvas(_horizon())
    _scenery(canvas, flown * PIXELS_PER_X)
    # A step tests for a crash before it scrolls, so the last frame shows the gate where it was hit.
    rewind = float(block.rewards[lane]) if crashed else 0.0
    for gate in range(birds.gates[lane]):
        left, bottom = (
            round(column(birds.gate_x[gate, lane] + rewind)),
            float(birds.opening_bottom[gate, lane]),
        )
        if left < WIDTH:
            _gate(
                canvas, left, left + task.gate_width * PIXELS_PER_X, row(bottom + task.opening), row(bottom)
            )
        else:
            _signpost(canvas, row(bottom + 0.5 * task.opening))
    _floor_and_ceiling(canvas, row(task.floor), row(task.ceiling), flown * PIXELS_PER_X)
    canvas.readout("SCORE", f"{flown:.1f}", WIDTH - READOUT_WIDTH - 14, 30)
    centre = (BIRD_COLUMN, row(min(max(float(birds.y[lane]), task.floor), task.ceiling)))
    if crashed:
        canvas.burst(centre, 34)
    _bird(canvas, centre, float(birds.velocity[lane]), bool(block.actions[0, lane]), crashed)
    return canvas.frame()


@cache
def _horizon() -> Canvas:
    """What is too far away to move. A GIF pays for it only once."""
    canvas = Canvas()
    canvas.bands(SKY, (0, 84, 140, 186, 224, 256))
    canvas.disc(HALO, (520, 104), 35)
    canvas.disc(SUN, (520, 104), 27)
    for x, height in PEAKS:
        peak = Pose((x, 316 - height), scale=height)
        canvas.polygon(MOUNTAIN, peak.all([(0, 0), (1, 1), (-1, 1)]))
        canvas.polygon(MOUNTAIN_SHADE, peak.all([(0, 0), (-0.04, 0.3), (0.1, 0.5), (-0.1, 1), (-1, 1)]))
        canvas.polygon(SNOW, peak.all([(0, 0), (0.26, 0.26), (0.14, 0.22), (0.07, 0.31), (-0.03, 0.22)]))
        canvas.polygon(SNOW_SHADE, peak.all([(0, 0), (-0.03, 0.22), (-0.15, 0.3), (-0.24, 0.24)]))
    for x, top in ((90, 280), (400, 290), (660, 274)):
        canvas.polygon(HILL, _mound(x, top, HEIGHT, 250))
    return canvas


def _repeats(start: float, scrolled: float, period: int, reach: float) -> Iterator[float]:
    """The columns of an item that recurs. Whole-pixel steps keep edges from shimmering."""
    x = (start - round(scrolled) + reach) % period - reach
    while x < WIDTH + reach:
        yield x
        x += period


def _scenery(canvas: Canvas, scrolled: float) -> None:
    for start, y, size in CLOUDS:
        for x in _repeats(start, 0.04 * scrolled, 800, 60):
            cloud = Pose((x, y), scale=size)
            canvas.rod(CLOUD_SHADE, cloud.at(-36, 2), cloud.at(38, 2), 20 * size)
            canvas.rod(WHITE, cloud.at(-36, -1), cloud.at(37, -1), 18 * size)
            canvas.disc(WHITE, cloud.at(-10, -14), 19 * size)
            canvas.disc(WHITE, cloud.at(16, -9), 14 * size)
    for start, height in PINES:
        for x in _repeats(start, 0.25 * scrolled, 720, 20):
            pine = Pose((x, 327 - height), scale=height)
            half = [(0, 0), (0.19, 0.4), (0.11, 0.4), (0.3, 0.8), (0.05, 0.8), (0.05, 1.2), (0, 1.2)]
            canvas.polygon(PINE, pine.all(half))
            canvas.polygon(PINE_SHADE, pine.all((-x, y) for x, y in half))
    canvas.box(NEAR_HILL, 0, 324, WIDTH, HEIGHT)
    for start, top in ((70, 314), (320, 317), (540, 312)):
        for x in _repeats(start, 0.25 * scrolled, 720, 110):
            canvas.polygon(NEAR_HILL, _mound(x, top, 324, 110))


def _mound(x: float, top: float, foot: float, reach: float) -> list[Point]:
    return [(x + reach * step / 8, top + (foot - top) * (step / 8) ** 2) for step in range(-8, 9)]


def _gate(canvas: Canvas, left: float, right: float, top: float, bottom: float) -> None:
    """Two stalks that fill exactly what kills, with the opening from row `top` to row `bottom`."""
    width = right - left
    for start, end, cut, away in ((0, top, top, -1), (bottom, HEIGHT, bottom, 1)):
        canvas.box(BAMBOO_EDGE, left, start, max(right, left + 1), end)
        canvas.box(BAMBOO, left + 2, start + 2, right - 2, end - 2)
        canvas.box(BAMBOO_LIGHT, left + 0.58 * width, start + 2, left + 0.78 * width, end - 2)
        canvas.box(BAMBOO_SHADE, left + 2, start + 2, left + 0.3 * width, end - 2)
        canvas.box(CUT, left + 2, cut + 5 * away - 3, right - 2, cut + 5 * away + 3)
        for distance in range(9, HEIGHT, 46):
            joint = round(cut + away * distance)
            canvas.box(BAMBOO_EDGE, left, joint - 1, right, joint + 1)
            canvas.box(BAMBOO_LIGHT, left + 2, joint + 2 * away - 1, right - 2, joint + 2 * away + 1)


def _signpost(canvas: Canvas, y: float) -> None:
    """Points at the opening of a gate that is still beyond the frame."""
    sign = Pose((WIDTH - 18, y))
    canvas.disc(BAMBOO_EDGE, sign.at(0, 0), 11)
    canvas.disc(CUT, sign.at(0, 0), 9)
    canvas.polygon(BAMBOO_EDGE, sign.all([(-4, -5), (5, 0), (-4, 5), (-2, 0)]))


def _floor_and_ceiling(canvas: Canvas, floor: float, ceiling: float, scrolled: float) -> None:
    floor, ceiling = round(floor), round(ceiling)
    canvas.box(WOOD, 0, floor, WIDTH, HEIGHT)
    canvas.box(WOOD_SHADE, 0, floor, WIDTH, floor + 12)
    canvas.box(GRASS, 0, floor, WIDTH, floor + 9)
    canvas.box(BAMBOO_LIGHT, 0, floor, WIDTH, floor + 4)
    canvas.box(BAMBOO_EDGE, 0, floor, WIDTH, floor + 2)
    canvas.box(WOOD_SHADE, 0, 0, WIDTH, ceiling)
    canvas.box(WOOD, 0, 0, WIDTH, ceiling - 3)
    canvas.box(WOOD_LIGHT, 0, ceiling - 7, WIDTH, ceiling - 4)
    for x in _repeats(20, scrolled, 128, 90):
        canvas.box(WOOD_SHADE, x, 0, x + 2, ceiling)
        canvas.box(WOOD_SHADE, x + 40, ceiling - 15, x + 84, ceiling - 14)
        canvas.box(WOOD_LIGHT, x + 10, floor + 15, x + 22, floor + 18)
        canvas.box(WOOD_SHADE, x + 70, floor + 17, x + 78, floor + 19)


def _bird(canvas: Canvas, centre: Point, velocity: float, flapping: bool, crashed: bool) -> None:
    tilt = -0.7 * math.tanh(1.1 * velocity)
    body = Pose(centre, tilt)
    canvas.polygon(WING, body.all([(-9, -3), (-20, -8), (-18, -2), (-21, 2), (-9, 4)]), INK)
    canvas.polygon(WING, body.all([(5, -9), (0, -15), (-1, -12), (-6, -14), (-4, -8)]), INK)
    canvas.polygon(INK, body.all(oval(0, 0, 13.3, 11.3)))
    canvas.polygon(FEATHER, body.all(oval(0, 0, 12, 10)))
    canvas.polygon(BELLY, body.all([*oval(0, 0, 12, 10)[1:8], (-2, 4), (5, 2)]))
    canvas.polygon(BEAK, body.all([(10, -2), (17, 1), (10, 4)]), INK)
    # The wing beats down in a flap, and lifts as the climb runs out.
    wing = Pose(body.at(-1, 0), tilt + (-0.9 if flapping else 0.25 - 0.75 * math.tanh(2 * velocity)))
    canvas.polygon(WING, wing.all([(2, 0), (0, -3), (-5, -4), (-14, -2), (-11, 2), (-6, 4), (0, 3)]), INK)
    canvas.disc(WHITE, body.at(5.5, -3.5), 4)
    if crashed:
        canvas.line(INK, body.at(3, -6), body.at(8, -1), 1.5)
        canvas.line(INK, body.at(3, -1), body.at(8, -6), 1.5)
    else:
        canvas.disc(INK, body.at(6.7, -3.5), 2)
