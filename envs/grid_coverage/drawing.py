"""GridCoverage's picture: a robot mowing a lawn with rocks in it. The lawn repeats, dimmed, on both sides."""

import math
from typing import TYPE_CHECKING

from ...core import Array, Block, Record
from ..canvas import GOLD, HEIGHT, INK, READOUT_WIDTH, RED, WHITE, WIDTH, Canvas, Color, Pose, oval
from .rules import OBSTACLE, VISITED

if TYPE_CHECKING:
    from .task import GridCoverage

SIDE = 340
LEFT, BOTTOM = (WIDTH - SIDE) / 2, (HEIGHT + SIDE) / 2
GRASS, BLADE, MOWN = (44, 122, 72), (78, 164, 88), ((168, 216, 112), (152, 204, 102))
ROCK, ROCK_LIGHT, SHADOW = (128, 130, 156), (186, 188, 208), (28, 84, 60)
HEADINGS = (0.0, math.pi, -math.pi / 2, math.pi / 2)
BOULDER = [(-0.4, 0.25), (-0.36, -0.12), (-0.14, -0.36), (0.2, -0.32), (0.4, -0.02), (0.34, 0.3), (0, 0.36)]


def draw(task: GridCoverage, robot: Record, block: Block, lane: int) -> Array:
    canvas, size, pitch = Canvas(), task.size, SIDE / task.size

    def place(x: int, y: int, heading: float = 0.0) -> Pose:
        return Pose((LEFT + (x + 0.5) * pitch, BOTTOM - (y + 0.5) * pitch), heading, pitch)

    canvas.box(INK, 0, 0, WIDTH, HEIGHT)
    beyond = math.ceil(LEFT / pitch)
    for y in range(size):
        for x in range(-beyond, size + beyond):
            _cell(canvas, place(x, y), robot["cells"][y * size + x % size], (x + y) % 2, 0 <= x < size)
    for seen in set(task.constants().views[robot["cell"]].flat) - {robot["cell"]}:
        canvas.disc(WHITE, place(int(seen) % size, int(seen) // size).at(0, 0), 2)
    y, x = divmod(int(robot["cell"]), size)
    _mower(canvas, place(x, y, HEADINGS[int(block.actions[0, lane])]), pitch)
    canvas.readout("STEP", str(block.steps[lane]), 16, 20)
    canvas.readout("VISITED", f"{robot['visited']}", WIDTH - READOUT_WIDTH - 16, 20)
    return canvas.frame()


def _square(half: float) -> list[tuple[float, float]]:
    return [(-half, -half), (half, -half), (half, half), (-half, half)]


def _cell(canvas: Canvas, cell: Pose, code: int, parity: int, lit: bool) -> None:
    def shaded(color: Color) -> Color:
        red, green, blue = ((part + 3 * dark) // 4 for part, dark in zip(color, INK, strict=True))
        return color if lit else (red, green, blue)

    canvas.polygon(shaded(MOWN[parity] if code == VISITED else GRASS), cell.all(_square(0.5)))
    if code == OBSTACLE:
        canvas.polygon(shaded(SHADOW), cell.all(oval(0.03, 0.22, 0.44, 0.22)))
        canvas.polygon(shaded(ROCK), cell.all(BOULDER))
        canvas.polygon(shaded(ROCK_LIGHT), cell.all([*BOULDER[1:4], (0.08, -0.06)]))
    elif code != VISITED:
        for x, y in ((-0.22, -0.1 + 0.4 * parity), (0.2, 0.3 - 0.4 * parity)):
            for lean in (-0.12, 0.0, 0.12):
                canvas.line(shaded(BLADE), cell.at(x + lean / 3, y), cell.at(x + lean, y - 0.2), 1.5)


def _mower(canvas: Canvas, mower: Pose, pitch: float) -> None:
    for side in (-0.36, 0.36):
        canvas.rod(INK, mower.at(side, -0.2), mower.at(side, 0.28), 0.2 * pitch)
    canvas.polygon(RED, mower.all(oval(0, 0, 0.32, 0.42)), INK)
    canvas.disc(GOLD, mower.at(0, 0.14), 0.12 * pitch)
    for side in (-0.13, 0.13):
        canvas.disc(WHITE, mower.at(side, -0.2), 0.11 * pitch)
        canvas.disc(INK, mower.at(side, -0.24), 0.05 * pitch)
