"""An animat's picture: the body in perspective, among specks that stay put, with a map of its trail."""

import math
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from ...core import Array
from ...core.simd8 import SIZE as CELL
from ..canvas import GOLD, HEIGHT, INK, READOUT_WIDTH, WHITE, WIDTH, Canvas
from .mesh import POSITION
from .rules import TRAIL_POINTS, Animats

if TYPE_CHECKING:
    from .task import Animat

WATER = ((36, 120, 164), (30, 106, 152), (25, 92, 140), (21, 78, 126), (18, 65, 111), (16, 53, 96))
SPECKS = ((70, 138, 178), (126, 186, 214))
RELAXED, CONTRACTED = np.array((150, 226, 232)), np.array((255, 112, 104))
SHADES, TINTS = 6, 2
"""Few colours keep a GIF small."""

TURN, TILT = 0.6, 0.5
LEVEL = np.array([(math.cos(TURN), 0, -math.sin(TURN)), (math.sin(TURN), 0, math.cos(TURN))])
UP = np.array((0.0, 1.0, 0.0))
VIEW = np.array(
    [
        LEVEL[0],
        math.cos(TILT) * UP - math.sin(TILT) * LEVEL[1],
        math.sin(TILT) * UP + math.cos(TILT) * LEVEL[1],
    ]
)
"""The picture's right, its up, and the way to the camera."""
LIGHT = np.array((-0.35, 0.75, 0.56))
CAMERA_DISTANCE, FOCAL_LENGTH = 4.0, 760.0
"""Lengths in the scene are in the body's radii."""
SPECK_CUBE = 4.4
MAP_SIDE = 96


def draw(task: Animat, animats: Animats, lane: int) -> Array:
    life, radius = animats.lives[lane], np.linalg.norm(task.body.cells, axis=1).max()
    travel = (animats.centre[lane] - animats.start[lane])[POSITION]
    last = int(life["record"]["intervals"])
    passed = animats.trail[lane, np.arange(max(0, last + 1 - TRAIL_POINTS), last + 1) % TRAIL_POINTS]
    trail = (np.vstack([passed, travel]) - travel) @ VIEW.T / radius
    cells = (animats.cells[lane].reshape(-1, CELL) - animats.centre[lane])[:, POSITION] @ VIEW.T / radius

    canvas = Canvas()
    canvas.bands(WATER, np.linspace(0, HEIGHT, len(WATER), endpoint=False))
    _specks(canvas, travel / radius)
    for start, end in pairwise(_project(trail[trail[:, 2] < CAMERA_DISTANCE / 2]).tolist()):
        canvas.line(GOLD, start, end, 1.5)
    _body(
        canvas,
        cells,
        task.body.faces,
        (animats.scales[lane] == np.float32(task.contraction))[task.body.clusters],
    )
    _map(canvas, trail)
    canvas.readout("DIST", f"{life['distance']:.0f}", WIDTH - READOUT_WIDTH - 10, 10)
    canvas.readout("TIME", f"{life['ms'] / 1000:.2f}", WIDTH - READOUT_WIDTH - 10, 42)
    return canvas.frame()


def _project(points: Array) -> Array:
    scales = FOCAL_LENGTH / (CAMERA_DISTANCE - points[:, 2:])
    return points[:, :2] * scales * (1, -1) + (WIDTH / 2, 0.45 * HEIGHT)


@cache
def _speck_places() -> Array:
    return np.random.default_rng(0).uniform(0, SPECK_CUBE, (170, 3))


def _specks(canvas: Canvas, travel: Array) -> None:
    specks = ((_speck_places() - VIEW @ travel) % SPECK_CUBE) - (
        SPECK_CUBE / 2,
        SPECK_CUBE / 2,
        SPECK_CUBE - 1,
    )
    for place, depth in zip(_project(specks).tolist(), specks[:, 2], strict=True):
        canvas.disc(SPECKS[int(depth > -1)], place, 7 / (CAMERA_DISTANCE - depth))


def _body(canvas: Canvas, cells: Array, faces: Array, is_contracted: Array) -> None:
    corners = cells[faces]
    middles = corners.mean(axis=1)
    normals = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    shades = 0.45 + 0.55 * np.round(SHADES * np.clip(0.25 + 0.85 * normals @ LIGHT, 0, 1)) / SHADES
    tints = np.round(TINTS * is_contracted[faces].mean(axis=1, keepdims=True)) / TINTS
    colors = (shades[:, None] * (RELAXED + tints * (CONTRACTED - RELAXED))).astype(int).tolist()
    seen = np.flatnonzero((normals * ((0, 0, CAMERA_DISTANCE) - middles)).sum(axis=1) > 0)
    outlines = _project(cells)[faces].tolist()
    for face in seen[np.argsort(middles[seen, 2], kind="stable")]:
        canvas.polygon(tuple(colors[face]), outlines[face])


def _map(canvas: Canvas, trail: Array) -> None:
    """The whole trail, from the camera's side."""
    left, top, low, high = 10, HEIGHT - MAP_SIDE - 10, trail[:, :2].min(axis=0), trail[:, :2].max(axis=0)
    canvas.box(INK, left, top, left + MAP_SIDE, top + MAP_SIDE, radius=10)
    scale = 0.8 * MAP_SIDE / max(2.0, *(high - low))
    points = (trail[:, :2] - (low + high) / 2) * (scale, -scale) + (left + MAP_SIDE / 2, top + MAP_SIDE / 2)
    for start, end in pairwise(points.tolist()):
        canvas.line(GOLD, start, end, 1.5)
    canvas.disc(WHITE, points[-1], 3)
