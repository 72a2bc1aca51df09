"""The picture of CartPole and of the pole tasks: a cart on a trestle, in a desert at dusk."""

import math
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from ...core import Array, Block
from ..canvas import GOLD, HEIGHT, INK, READOUT_WIDTH, RED, WHITE, WIDTH, Canvas, Color, Point, Pose

if TYPE_CHECKING:
    from .rules import Carts
    from .task import CartPole

HALF_TRAVEL = 250
"""Pixels from the middle of the track to the position limit, where the cart's side meets a buffer."""
HALF_CART = 38
RAIL_ROW = 292
PIVOT_ROW = RAIL_ROW - 46
PIVOT_GAP = 40
WHEEL_RADIUS = 11

SKY = (
    (58, 48, 112),
    (80, 56, 126),
    (112, 66, 136),
    (152, 78, 140),
    (196, 96, 136),
    (232, 124, 126),
    (250, 160, 120),
)
SUN, HALO, STAR = (255, 226, 160), (255, 188, 128), (196, 180, 230)
FAR_MESA, MESA, MESA_LIGHT, DUNE, GROUND = (
    (190, 98, 124),
    (132, 68, 112),
    (160, 80, 116),
    (92, 52, 98),
    (62, 40, 82),
)
TRESTLE, RAIL, RAIL_LIGHT = (38, 30, 62), (150, 140, 186), (226, 218, 240)
CART, CART_LIGHT, CART_SHADE = (40, 190, 184), (140, 236, 216), (24, 136, 152)
POLE, POLE_LIGHT = (255, 190, 84), (255, 238, 190)
SHORT_POLE = (130, 200, 255)


class Rod(NamedTuple):
    """A pole as it is drawn. Angles are in radians."""

    half_length: float
    angle: float
    limit: float


def column(task: CartPole, position: float) -> float:
    return _column(position / task.position_limit)


def _column(travel: float) -> float:
    """A fatal step may end anywhere, so the cart is held at the buffer."""
    return WIDTH / 2 + HALF_TRAVEL * min(max(travel, -1.0), 1.0)


def pole_pixels(pole: CartPole | Rod) -> float:
    """The pole has a scale of its own, so that it is large but fits whatever its length."""
    return 24 + 190 * pole.half_length / (pole.half_length + 0.2)


def draw(task: CartPole, state: Carts, block: Block, lane: int) -> Array:
    action = float(block.actions[0, lane])
    push = action if task.continuous or block.steps[lane] == 0 else 2.0 * action - 1.0
    rod = Rod(task.half_length, float(state.angle[lane]), task.angle_limit)
    return draw_cart(
        float(state.position[lane]) / task.position_limit, [rod], push, f"{block.returns[lane]:.0f}"
    )


def draw_cart(travel: float, rods: list[Rod], push: float, score: str) -> Array:
    """`travel` and `push` are shares of their limits."""
    x = _column(travel)
    pivots = [(x + PIVOT_GAP * (index - (len(rods) - 1) / 2), PIVOT_ROW) for index in range(len(rods))]
    canvas = Canvas(_desert())
    canvas.readout("SCORE", score, WIDTH - READOUT_WIDTH - 14, 14)
    for pivot, rod in zip(pivots, rods, strict=True):
        _angle_limits(canvas, pivot, pole_pixels(rod), rod.limit, rod.angle)
        if abs(rod.angle) > rod.limit:
            canvas.burst(Pose(pivot, rod.angle).at(0, -pole_pixels(rod)), 30)
    if abs(travel) > 1:
        canvas.burst((x + math.copysign(HALF_CART, travel), RAIL_ROW - 26), 34)
    _cart(canvas, x)
    _push(canvas, x, push)
    for pivot, rod, colors in zip(pivots, rods, ((POLE, POLE_LIGHT), (SHORT_POLE, WHITE)), strict=False):
        _pole(canvas, pivot, pole_pixels(rod), rod.angle, *colors)
    return canvas.frame()


@cache
def _desert() -> Canvas:
    canvas = Canvas()
    canvas.bands(SKY, (0, 52, 98, 138, 172, 202, 228))
    for star in range(1, 26):
        canvas.disc(STAR, (star * 251 % WIDTH, 6 + star * star * 37 % 110), 0.5 if star % 3 else 1)
    canvas.disc(HALO, (452, 240), 50)
    canvas.disc(SUN, (452, 240), 40)
    for x, half_width, height in ((210, 30, 34), (262, 8, 26), (372, 14, 16), (530, 34, 28)):
        canvas.polygon(FAR_MESA, _mesa(x, half_width, height + 12))
    canvas.box(FAR_MESA, 0, 262, WIDTH, HEIGHT)
    for x, half_width, height in ((58, 36, 114), (128, 7, 88), (610, 28, 94)):
        canvas.polygon(MESA_LIGHT, _mesa(x, half_width, height))
        canvas.polygon(MESA, _mesa(x - 4, half_width - 3, height))
    canvas.box(MESA, 0, 274, WIDTH, HEIGHT)
    for color, top, phase in ((MESA, 271, 0.6), (DUNE, 300, 2.4), (GROUND, 336, 5.0)):
        crest = [(x, top + 6 * math.sin(x / 75 + phase)) for x in range(0, WIDTH + 1, 8)]
        canvas.polygon(color, [*crest, (WIDTH, HEIGHT), (0, HEIGHT)])
    _track(canvas)
    return canvas


def _mesa(x: float, half_width: float, height: float) -> list[Point]:
    side = [
        (half_width, 1.0),
        (half_width + 4, 0.94),
        (half_width + 7, 0.5),
        (half_width + 0.7 * height, 0.0),
    ]
    outline = side + [(-across, up) for across, up in reversed(side)]
    return [(x + across, 276 - up * height) for across, up in outline]


def _track(canvas: Canvas) -> None:
    for x in range(0, WIDTH + 1, 80):
        canvas.box(TRESTLE, x - 4, RAIL_ROW, x + 4, HEIGHT)
        canvas.rod(TRESTLE, (x, RAIL_ROW + 14), (x + 80, HEIGHT + 6), 3)
        canvas.rod(TRESTLE, (x + 80, RAIL_ROW + 14), (x, HEIGHT + 6), 3)
    canvas.box(TRESTLE, 0, RAIL_ROW, WIDTH, RAIL_ROW + 16)
    canvas.box(RAIL, 0, RAIL_ROW, WIDTH, RAIL_ROW + 5)
    canvas.box(RAIL_LIGHT, 0, RAIL_ROW, WIDTH, RAIL_ROW + 2)
    for mark in range(-5, 6):
        x = WIDTH / 2 + mark * HALF_TRAVEL / 5
        canvas.box(RAIL if mark % 5 else GOLD, x - 1, RAIL_ROW + 8, x + 1, RAIL_ROW + 13)
    for side in (-1, 1):
        x = WIDTH / 2 + side * (HALF_TRAVEL + HALF_CART + 7)
        canvas.polygon(TRESTLE, [(x, RAIL_ROW - 36), (x + 22 * side, RAIL_ROW - 1), (x, RAIL_ROW - 1)])
        canvas.box(INK, x - 7, RAIL_ROW - 48, x + 7, RAIL_ROW, radius=3)
        for stripe in range(5):
            top = RAIL_ROW - 46 + 9 * stripe
            canvas.box(WHITE if stripe % 2 else RED, x - 5, top, x + 5, top + 9)


def _angle_limits(canvas: Canvas, pivot: Point, length: float, limit: float, angle: float) -> None:
    """A dial above the pole. The side that the pole is about to pass turns red."""
    if limit >= math.pi:
        return
    radius = length + 16
    arc = [Pose(pivot, limit * step / 16).at(0, -radius) for step in range(-16, 17)]
    for start, end in pairwise(arc):
        canvas.line(STAR, start, end)
    for side in (-1, 1):
        edge, color = Pose(pivot, side * limit), RED if side * angle > 0.7 * limit else STAR
        for distance in range(round(radius) - 12, round(0.6 * radius), -12):
            canvas.line(color, edge.at(0, -distance), edge.at(0, 5 - distance))
        canvas.rod(color, edge.at(0, 4 - radius), edge.at(0, -4 - radius), 3)
    canvas.disc(WHITE, Pose(pivot, min(max(angle, -limit), limit)).at(0, -radius), 3)


def _cart(canvas: Canvas, x: float) -> None:
    left, right, top, bottom = x - HALF_CART, x + HALF_CART, RAIL_ROW - 43, RAIL_ROW - 11
    canvas.box(INK, left, top, right, bottom, radius=8)
    canvas.box(CART_SHADE, left + 2, top + 2, right - 2, bottom - 2, radius=6)
    canvas.box(CART, left + 2, top + 2, right - 2, bottom - 8, radius=6)
    canvas.box(CART_LIGHT, left + 7, top + 4, right - 7, top + 7, radius=1.5)
    for offset in (-21, 21):
        wheel = Pose((x + offset, RAIL_ROW - WHEEL_RADIUS), x / WHEEL_RADIUS)
        for color, radius in (
            (INK, WHEEL_RADIUS),
            (RAIL_LIGHT, WHEEL_RADIUS - 2),
            (TRESTLE, WHEEL_RADIUS - 4),
        ):
            canvas.disc(color, wheel.at(0, 0), radius)
        canvas.rod(RAIL, wheel.at(-6, 0), wheel.at(6, 0), 2)
        canvas.rod(RAIL, wheel.at(0, -6), wheel.at(0, 6), 2)
        canvas.disc(GOLD, wheel.at(0, 0), 2.5)


def _push(canvas: Canvas, x: float, push: float) -> None:
    """An arrow on the side towards which the cart is pushed, sized by the force."""
    if abs(push) > 0.02:
        start = (x + math.copysign(HALF_CART + 7, push), RAIL_ROW - 27)
        arrow = Pose(start, 0.0 if push > 0 else math.pi, math.sqrt(abs(push)))
        canvas.polygon(
            WHITE, arrow.all([(0, -3), (14, -3), (14, -8), (26, 0), (14, 8), (14, 3), (0, 3)]), INK
        )


def _pole(canvas: Canvas, pivot: Point, length: float, angle: float, body: Color, light: Color) -> None:
    pole = Pose(pivot, angle)
    canvas.rod(INK, pivot, pole.at(0, -length), 13)
    canvas.rod(body, pivot, pole.at(0, -length), 9)
    canvas.rod(light, pole.at(1.5, -12), pole.at(1.5, -length), 3)
    for color, radius in ((INK, 10), (RAIL_LIGHT, 8), (INK, 3)):
        canvas.disc(color, pivot, radius)
