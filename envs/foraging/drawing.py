"""The arena's picture, from above, beside the robot's sensors and wheels."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise, product
from typing import TYPE_CHECKING

import numpy as np

from ...core import Array
from ..canvas import (
    GOLD,
    HEIGHT,
    INK,
    MUTED,
    NIGHT,
    READOUT_WIDTH,
    RED,
    WHITE,
    WIDTH,
    Canvas,
    Color,
    Point,
    Pose,
)
from .arena import SENSORS, TRAIL, Arena

if TYPE_CHECKING:
    from .task import Foraging

GROUND, FURROW, CRUMB = (20, 44, 52), (26, 54, 62), (58, 92, 92)
LEAF, SHINE, TEAL = (120, 214, 120), (255, 176, 160), (84, 226, 210)
STONE, STONE_LIGHT = (96, 106, 132), (136, 146, 170)
TRAIL_COLORS = ((38, 84, 94), (46, 122, 126), (62, 174, 168), TEAL)
SECTOR_COLORS = ((32, 66, 72), (104, 116, 70), (170, 160, 68), GOLD)
SIDE, MARGIN = 336, 12


def draw(
    task: Foraging, arena: Arena, lane: int, steps: int, wheels: Sequence[float], obstacles: Array = ()
) -> Array:
    canvas = Canvas()
    draw_arena(canvas, task, arena, lane, steps, (MARGIN, MARGIN, SIDE), obstacles)
    left = 2 * MARGIN + SIDE
    middle = (left + WIDTH - MARGIN) / 2
    canvas.readout("EATEN", f"{round(arena.eaten[lane])}", middle - READOUT_WIDTH - 6, MARGIN, GOLD)
    canvas.readout("STEP", f"{steps}", middle + 6, MARGIN)
    close_up = Pose((middle, 222), -math.pi / 2)
    _fan(canvas, close_up, 132, arena.sensors[:, lane].tolist(), gap=0.02)
    _robot(canvas, Pose((middle, 222), -math.pi / 2, 26))
    for speed, x in zip(wheels, (middle - 62, middle + 50), strict=True):
        canvas.box(INK, x, 236, x + 12, 316, radius=3)
        canvas.box(TEAL, x, 316 - 80 * speed, x + 12, 316, radius=3)
    canvas.text(MUTED, "SENSORS", middle - 26, 76, 15)
    canvas.text(MUTED, "WHEELS", middle - 23, 316, 15)
    return canvas.frame()


def draw_arena(
    canvas: Canvas,
    task: Foraging,
    arena: Arena,
    lane: int,
    steps: int,
    square: tuple[int, int, int],
    obstacles: Array = (),
) -> None:
    """Paint the whole canvas: the arena in the square (left, top, side), and night around it.

    `obstacles` has rows of x, y and radius.
    """
    left, top, side = square
    size, scale = task.arena_size, side / task.arena_size

    def images(x: float, y: float, radius: float) -> Iterable[Point]:
        """Where a thing shows, which is more than once if it lies across an edge."""
        for across, up in product((x - size, x, x + size), (y - size, y, y + size)):
            if -radius <= across <= size + radius and -radius <= up <= size + radius:
                yield left + across * scale, top + side - up * scale

    canvas.box(GROUND, left, top, left + side, top + side)
    for line in np.linspace(0, side, 11)[1:-1].tolist():
        canvas.box(FURROW, left + line, top, left + line + 1, top + side)
        canvas.box(FURROW, left, top + line, left + side, top + line + 1)
    x, y = float(arena.x[lane]), float(arena.y[lane])
    heading = math.atan2(-arena.heading_y[lane], arena.heading_x[lane])
    for centre in images(x, y, task.sensor_range):
        _fan(canvas, Pose(centre, heading), task.sensor_range * scale, arena.sensors[:, lane].tolist())
    _trail(canvas, arena.trail[lane], steps, size, square)
    for *place, radius in np.asarray(obstacles).tolist():
        for centre in images(place[0], place[1], radius):
            canvas.disc(STONE, centre, radius * scale)
            canvas.disc(
                STONE_LIGHT, Pose(centre, scale=radius * scale).at(-0.12, -0.12), 0.7 * radius * scale
            )
    foods = (part[:, lane].tolist() for part in (arena.food_x, arena.food_y, arena.uneaten))
    for food_x, food_y, uneaten in zip(*foods, strict=True):
        for centre in images(food_x, food_y, 0):
            _food(canvas, centre, uneaten)
    for centre in images(x, y, task.wheel_base):
        _robot(canvas, Pose(centre, heading, max(5.0, 0.5 * task.wheel_base * scale)))
    canvas.box(NIGHT, 0, 0, WIDTH, top)
    canvas.box(NIGHT, 0, top + side, WIDTH, HEIGHT)
    canvas.box(NIGHT, 0, 0, left, HEIGHT)
    canvas.box(NIGHT, left + side, 0, WIDTH, HEIGHT)


def _trail(canvas: Canvas, trail: Array, steps: int, size: float, square: tuple[int, int, int]) -> None:
    """The path fades with age. A leg that crosses an edge is drawn from both of its ends."""
    left, top, side = square
    shares = trail[np.arange(max(0, steps + 1 - TRAIL), steps + 1) % TRAIL] / size
    points = np.column_stack([left + side * shares[:, 0], top + side * (1 - shares[:, 1])]).tolist()
    for age, (start, end) in zip(range(len(points) - 1, 0, -1), pairwise(points), strict=True):
        color = TRAIL_COLORS[(age < 120) + (age < 50) + (age < 16)]
        across, down = (side * round((b - a) / side) for a, b in zip(start, end, strict=True))
        canvas.line(color, start, (end[0] - across, end[1] - down), 1.5)
        if across or down:
            canvas.line(color, (start[0] + across, start[1] + down), end, 1.5)


def _fan(canvas: Canvas, pose: Pose, reach: float, sensors: list[float], gap: float = 0.0) -> None:
    for sector, closeness in enumerate(sensors):
        angles = np.linspace(sector + gap, sector + 1 - gap, 5) * math.pi / SENSORS - math.pi / 2
        rim = [(reach * math.cos(angle), reach * math.sin(angle)) for angle in angles.tolist()]
        color: Color = SECTOR_COLORS[math.ceil(closeness * (len(SECTOR_COLORS) - 1))]
        canvas.polygon(color, pose.all([(0, 0), *rim]))


def _food(canvas: Canvas, centre: Point, uneaten: bool) -> None:
    if not uneaten:
        canvas.disc(CRUMB, centre, 2)
        return
    berry = Pose(centre)
    canvas.disc(RED, centre, 4)
    canvas.disc(SHINE, berry.at(-1.3, -1.2), 1.2)
    canvas.polygon(LEAF, berry.all([(0, -3), (1.5, -6.5), (4, -6), (2.5, -3.5)]))


def _robot(canvas: Canvas, pose: Pose) -> None:
    """The pose's unit is half the wheel base."""
    unit = math.dist(pose.at(0, 0), pose.at(1, 0))
    for side in (-1, 1):
        canvas.rod(STONE_LIGHT, pose.at(-0.45, side), pose.at(0.45, side), 0.55 * unit)
    canvas.disc(INK, pose.at(0, 0), unit)
    canvas.disc(WHITE, pose.at(0, 0), 0.88 * unit)
    canvas.polygon(INK, pose.all([(0.68, 0), (-0.3, 0.45), (-0.08, 0), (-0.3, -0.45)]))
