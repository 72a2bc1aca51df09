"""The signal tasks' picture: an oscilloscope whose beam sweeps from left to right."""

from functools import cache
from itertools import pairwise

import numpy as np

from ...core import Array, Block
from ..canvas import GOLD, HEIGHT, INK, MUTED, READOUT_WIDTH, WHITE, WIDTH, Canvas, Color
from .rules import TRACE

LEFT, RIGHT = 30, WIDTH - 30
INPUT_SCREEN, RESPONSE_SCREEN = (62, 142), (176, 326)
"""The rows of the levels 1 and 0."""
CASE, SCREEN, GRID = (52, 56, 92), (12, 26, 38), (26, 54, 68)
INPUT, TARGET, MISS = (110, 200, 255), (80, 150, 140), (104, 44, 62)
GAP = 0.05
"""The share of the screen that is wiped ahead of the beam."""


def draw(tape: Array, shown: int, trace: Array, block: Block, lane: int) -> Array:
    now = int(block.steps[lane])
    steps = np.arange(max(0, now - int(shown * (1 - GAP))), now)
    columns = LEFT + (RIGHT - LEFT) * (steps % shown) / shown
    moments, responses = tape[steps], trace[steps % TRACE]
    canvas = Canvas(_oscilloscope())
    canvas.readout("SCORE", f"{block.returns[lane]:z.1f}", WIDTH - READOUT_WIDTH - 20, 12)
    canvas.box(GOLD, 250, 23, 250 + 230 * now / (len(tape) - 1), 27)
    targets, answers = _rows(RESPONSE_SCREEN, moments["target"]), _rows(RESPONSE_SCREEN, responses)
    for x, target, answer, weight in zip(columns, targets, answers, moments["weight"], strict=True):
        if weight:
            canvas.box(MISS, x, min(target, answer), x + (RIGHT - LEFT) / shown, max(target, answer))
    _curve(canvas, INPUT, columns, _rows(INPUT_SCREEN, moments["input"]), 1.5)
    _curve(canvas, TARGET, columns, targets, 3)
    _curve(canvas, GOLD, columns, answers, 1.5)
    for rows in (_rows(INPUT_SCREEN, moments["input"]), answers) if now else ():
        canvas.disc(WHITE, (columns[-1], rows[-1]), 3.5)
    return canvas.frame()


def _rows(screen: tuple[int, int], levels: Array) -> Array:
    return screen[1] + (screen[0] - screen[1]) * levels


def _curve(canvas: Canvas, color: Color, columns: Array, rows: Array, width: float) -> None:
    for start, end in pairwise(zip(columns.tolist(), rows.tolist(), strict=True)):
        if start[0] < end[0]:
            canvas.line(color, start, end, width)


@cache
def _oscilloscope() -> Canvas:
    canvas = Canvas()
    canvas.box(CASE, 0, 0, WIDTH, HEIGHT)
    for top, bottom in (INPUT_SCREEN, RESPONSE_SCREEN):
        canvas.box(INK, LEFT - 14, top - 14, RIGHT + 14, bottom + 14, radius=12)
        canvas.box(SCREEN, LEFT - 11, top - 11, RIGHT + 11, bottom + 11, radius=9)
        for x in np.linspace(LEFT, RIGHT, 11):
            canvas.line(GRID, (x, top), (x, bottom))
        for y in np.linspace(top, bottom, 5):
            canvas.line(GRID, (LEFT, y), (RIGHT, y))
    for color, name, x in ((INPUT, "input", 22), (TARGET, "target", 84), (GOLD, "response", 152)):
        canvas.disc(color, (x + 4, 25), 4)
        canvas.text(MUTED, name, x + 13, 30, 18)
    canvas.box(INK, 248, 21, 482, 29, radius=4)
    return canvas
