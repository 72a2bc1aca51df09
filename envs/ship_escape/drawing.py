"""Ship escape's picture: the corridor from above, with a camera that follows the ship."""

import math
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from ...core import Array, Block, Record
from ..canvas import GOLD, HEIGHT, INK, READOUT_WIDTH, RED, WHITE, WIDTH, Canvas, Color, Point, Pose, oval
from .rules import LEAF_HALF_THICKNESS

if TYPE_CHECKING:
    from .task import ShipEscape

PIXELS_PER_UNIT = 7.5
SHIP_ROW = 276
WALL_IN_VIEW = 20
NEAR_PIXELS = 130
HURRY_SHARE = 0.3
"""The gate and its timer turn red with this share of the time left."""

SPACE, PLANET, PLANET_LIGHT, RING = (14, 15, 42), (24, 24, 64), (36, 32, 84), (44, 38, 94)
STARS = ((66, 72, 122), (116, 124, 178), (196, 204, 240))
ROCK, ROCK_LIGHT, ROCK_SHADE = (164, 132, 128), (214, 180, 158), (104, 82, 104)
STEEL, STEEL_LIGHT, STEEL_SHADE = (48, 54, 98), (76, 86, 140), (32, 36, 72)
NEON, BEAM, FLAME = (84, 226, 240), (48, 176, 200), (255, 128, 48)
HULL_SHADE = (186, 198, 228)


class Camera:
    """Shows the corridor's whole width if that fits. It moves by whole pixels, so rocks do not shimmer."""

    def __init__(self, task: ShipEscape, ship: Record) -> None:
        slack = max(0.0, 0.5 * task.width - (0.5 * WIDTH - WALL_IN_VIEW) / PIXELS_PER_UNIT)
        x = 0.5 * task.width + min(max(float(ship["x"]) - 0.5 * task.width, -slack), slack)
        self.left = round(0.5 * WIDTH - x * PIXELS_PER_UNIT)
        self.climbed = round(float(ship["y"]) * PIXELS_PER_UNIT)

    def column(self, x: float) -> float:
        return self.left + x * PIXELS_PER_UNIT

    def row(self, y: float) -> float:
        return SHIP_ROW + self.climbed - y * PIXELS_PER_UNIT


def draw(task: ShipEscape, state: Array, block: Block, lane: int) -> Array:
    ship = state[lane]
    camera = Camera(task, ship)
    centre = (camera.column(float(ship["x"])), camera.row(float(ship["y"])))
    heading = math.atan2(-ship["heading_y"], ship["heading_x"])
    seconds_left = max(float(ship["seconds_left"]), 0.0)
    alert = RED if seconds_left < HURRY_SHARE * task.gate_seconds else GOLD
    leaf = 0.5 * task.width * (1.0 - seconds_left / task.gate_seconds)

    canvas = Canvas(_space())
    for x, y, depth in _stars():
        y = (y + camera.climbed * (1 + depth) // 24) % HEIGHT
        size = 2 if depth else 1
        canvas.box(STARS[depth], x, y, x + size, y + size)
    beam_ends = _beam_ends(task, centre, heading, block.observations[2:, lane].tolist())
    for end, _ in beam_ends:
        _beam(canvas, centre, end)
    _rocks(canvas, camera, ship["course"])
    _gate(canvas, camera, task, float(ship["gate_y"]), leaf, alert)
    _walls(canvas, camera, task.width, float(ship["rear_wall_y"]))
    for end, hit in beam_ends:
        if hit:
            canvas.disc(NEON, end, 2.5)
    if block.terminated[lane]:
        canvas.burst(centre, 28)
    thrusting = block.actions[1, lane] > 0 and not block.terminated[lane]
    _ship(canvas, centre, heading, task.ship_radius, int(block.steps[lane]) if thrusting else None)

    top = HEIGHT - 36
    canvas.readout("SCORE", f"{round(block.returns[lane])}", 30, top)
    canvas.readout("GATE", f"{seconds_left:.1f}s", WIDTH - 30 - READOUT_WIDTH, top, alert)
    return canvas.frame()


@cache
def _space() -> Canvas:
    """The planet is dim, so that no one takes it for a rock."""
    canvas = Canvas()
    canvas.box(SPACE, 0, 0, WIDTH, HEIGHT)
    planet = Pose((486, 112), -0.35)
    outer, inner = oval(0, 0, 118, 27, 96), oval(0, 0, 92, 18, 96)
    canvas.polygon(RING, planet.all(outer))
    canvas.polygon(SPACE, planet.all(inner))
    canvas.disc(PLANET_LIGHT, planet.at(0, 0), 62)
    canvas.disc(PLANET, planet.at(2, 7), 55)
    canvas.polygon(RING, planet.all(outer[:49] + inner[48::-1]))
    return canvas


@cache
def _stars() -> list[list[int]]:
    """Each star's column, row and depth. Nearer stars are brighter and drift faster."""
    places = np.random.default_rng(4).integers((WIDTH, HEIGHT), size=(48, 2))
    return np.column_stack([places, np.repeat([0, 1, 2], [30, 12, 6])]).tolist()


def _beam_ends(
    task: ShipEscape, centre: Point, heading: float, shares: list[float]
) -> list[tuple[Point, bool]]:
    """Where each beam ends, and whether it hit something."""
    first = heading + 0.5 * (task.beams - 1) * task.beam_spacing
    reach = task.laser_range * PIXELS_PER_UNIT
    return [
        (Pose(centre, first - beam * task.beam_spacing).at(share * reach, 0), share < 1.0)
        for beam, share in enumerate(shares)
    ]


def _beam(canvas: Canvas, start: Point, end: Point) -> None:
    """Solid when it hits something near. The rest are dotted, which is calmer and shrinks a GIF."""
    length = math.dist(start, end)
    if length < NEAR_PIXELS:
        canvas.line(BEAM, start, end, 1)
        return
    across, down = (end[0] - start[0]) / length, (end[1] - start[1]) / length
    for distance in range(24, round(min(length, WIDTH + HEIGHT)), 12):
        x, y = round(start[0] + distance * across), round(start[1] + distance * down)
        if not (0 <= x < WIDTH and 0 <= y < HEIGHT):
            break
        canvas.box(BEAM, x - 1, y, x + 1, y + 1)


def _rocks(canvas: Canvas, camera: Camera, course: Record) -> None:
    radii = course["radius"] * PIXELS_PER_UNIT
    seen = (radii > 0) & (abs(camera.row(course["y"]) - HEIGHT / 2) < HEIGHT / 2 + radii)
    for x, y, radius in zip(
        course["x"][seen].tolist(), course["y"][seen].tolist(), radii[seen].tolist(), strict=True
    ):
        centre = (camera.column(x), camera.row(y))
        lit = Pose(centre, scale=radius)
        canvas.disc(ROCK_SHADE, centre, radius)
        canvas.disc(ROCK_LIGHT, lit.at(-0.12, -0.12), 0.83 * radius)
        canvas.disc(ROCK, lit.at(-0.02, -0.02), 0.74 * radius)
        if radius > 7:
            craters = Pose(lit.at(-0.04, -0.04), 1000 * x, radius)  # Any angle that stays with the rock.
            canvas.disc(ROCK_SHADE, craters.at(0.32, 0), 0.21 * radius)
            canvas.disc(ROCK_SHADE, craters.at(-0.28, 0.26), 0.12 * radius)


def _gate(canvas: Canvas, camera: Camera, task: ShipEscape, y: float, leaf: float, color: Color) -> None:
    middle, half = round(camera.row(y)), round(LEAF_HALF_THICKNESS * PIXELS_PER_UNIT)
    left_tip, right_tip = camera.column(leaf), camera.column(task.width - leaf)
    if middle < -half:  # Still out of sight: mark how far it has closed.
        for tip, inward in ((left_tip, 1), (right_tip, -1)):
            canvas.polygon(color, [(tip, 3), (tip - 12 * inward, 3), (tip, 13)])
        return
    for x in range(4, WIDTH, 16):
        if left_tip < x < right_tip - 6:
            canvas.box(STEEL_LIGHT, x, middle, x + 6, middle + 1)
    for tip, wall, outward in ((left_tip, 0, -1), (right_tip, WIDTH, 1)):
        canvas.box(color, min(tip, wall), middle - half, max(tip, wall), middle + half)
        first = tip + 12 * outward
        for x in np.arange(first, wall, 16 * outward).tolist():
            if 0 < x < WIDTH:
                canvas.polygon(INK, Pose((x, middle)).all([(-1, -3), (5, -3), (1, 2.5), (-5, 2.5)]))
        canvas.box(WHITE, tip + 1.5 * outward - 1.5, middle - half, tip + 1.5 * outward + 1.5, middle + half)


def _walls(canvas: Canvas, camera: Camera, width: float, rear_wall_y: float) -> None:
    left, right, rear = round(camera.column(0)), round(camera.column(width)), round(camera.row(rear_wall_y))
    if rear < HEIGHT:
        canvas.box(STEEL_SHADE, 0, rear, WIDTH, HEIGHT)
        canvas.box(STEEL, 0, rear, WIDTH, rear + 12)
        canvas.box(NEON, 0, rear, WIDTH, rear + 2)
    canvas.box(STEEL, 0, 0, left, HEIGHT)
    canvas.box(STEEL, right, 0, WIDTH, HEIGHT)
    for y in range(camera.climbed % 90 - 90, HEIGHT, 90):
        for start, end, lamp in ((0, left, left - 12), (right, WIDTH, right + 8)):
            canvas.box(STEEL_SHADE, start, y, end, y + 3)
            canvas.box(STEEL_LIGHT, lamp, y + 38, lamp + 4, y + 54)
    canvas.box(NEON, left - 2, 0, left, min(rear + 2, HEIGHT))
    canvas.box(NEON, right, 0, right + 2, min(rear + 2, HEIGHT))


def _ship(canvas: Canvas, centre: Point, heading: float, radius: float, burn_step: int | None) -> None:
    """The hull is about the circle that hits rocks. Only the nose and the wing tips reach beyond it."""
    hull = Pose(centre, heading, 1.25 * max(radius, 0.5) * PIXELS_PER_UNIT)
    if burn_step is not None:
        length = 4.0 + 0.5 * (burn_step % 3)
        for color, size in ((FLAME, 1.0), (GOLD, 0.68), (WHITE, 0.36)):
            flame = [(0, -0.4), (-0.7, -0.7), (-length, 0), (-0.7, 0.7), (0, 0.4)]
            canvas.polygon(color, hull.all((size * x - 1.1, size * y) for x, y in flame))
    canvas.polygon(
        RED, hull.all([(0.6, 0), (-0.6, 1.35), (-1.5, 1.45), (-0.8, 0), (-1.5, -1.45), (-0.6, -1.35)]), INK
    )
    side = [(2.0, 0), (1.1, 0.52), (0, 0.68), (-1.1, 0.5), (-1.1, 0)]
    canvas.polygon(HULL_SHADE, hull.all(side))
    canvas.polygon(WHITE, hull.all((x, -y) for x, y in side))
    canvas.polygon(BEAM, hull.all(oval(0.5, 0, 0.5, 0.28, 10)))
