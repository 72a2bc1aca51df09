"""GridCoverage's rules. The cell at (x, y) has the number y * size + x."""

from typing import NamedTuple

import numpy as np

from ...core import Array, Block, Record, helper, kernel
from ...core.streams import STREAM, below, start_stream

DIRECTIONS = {"north": (0, 1), "south": (0, -1), "west": (-1, 0), "east": (1, 0)}
WAYS = len(DIRECTIONS)
MAX_SIZE, MAX_SIGHT = 16, 3
VISITED, UNVISITED, OBSTACLE, UNREACHED = 0, 1, 4, 16
"""The sum of three cells' codes holds both counts. The last marks free cells while a map is checked."""
THIRDS = (np.arange(OBSTACLE) / MAX_SIGHT).astype(np.float32)

ROBOT = np.dtype(
    [
        ("stream", STREAM),
        ("cell", np.uint32),
        ("visited", np.uint32),
        ("cells", np.uint8, MAX_SIZE**2),
        ("queue", np.uint8, MAX_SIZE**2),
    ]
)


class World(NamedTuple):
    obstacles: int
    views: Array
    """For each cell and direction, the cells in sight, nearest first. A place out of sight names the cell."""


def plan_views(size: int, sight: int) -> Array:
    y, x = np.divmod(np.arange(size**2)[:, None, None], size)
    reach = np.arange(1, MAX_SIGHT + 1) * (np.arange(MAX_SIGHT) < sight)
    across, up = np.array(list(DIRECTIONS.values())).T[..., None] * reach
    return ((y + up) % size * size + (x + across) % size).astype(np.uint8, order="C")


@helper
def _observe(world: World, robot: Record, observations: Array, lane: int) -> None:
    cells = robot.cells
    for way in range(WAYS):
        codes = np.uint32(0)
        for distance in range(MAX_SIGHT):
            codes = np.uint32(codes + cells[world.views[robot.cell, way, distance]])
        observations[way, lane] = THIRDS[codes % np.uint32(OBSTACLE)]
        observations[WAYS + way, lane] = THIRDS[codes // np.uint32(OBSTACLE)]
    observations[2 * WAYS, lane] = robot.visited / len(world.views)


@helper
def _try_map(world: World, robot: Record) -> bool:
    """Place the obstacles, and say whether every free cell can be reached."""
    cells, queue, count = robot.cells, robot.queue, len(world.views)
    cells[:count], cells[0], placed = UNREACHED, VISITED, 0
    while placed < world.obstacles:
        cell = below(robot.stream, count)
        if cells[cell] == UNREACHED:
            cells[cell], placed = OBSTACLE, placed + 1
    queue[0], done, reached = 0, 0, 1
    while done < reached:
        for way in range(WAYS):
            neighbour = world.views[queue[done], way, 0]
            if cells[neighbour] == UNREACHED:
                cells[neighbour], queue[reached], reached = UNVISITED, neighbour, reached + 1
        done += 1
    return reached + placed == count


@kernel
def reset(world: World, robots: Array, block: Block, lanes: Array) -> None:
    for lane in lanes:
        robot = robots[lane]
        start_stream(robot.stream, block.seeds[lane], 0)
        while not _try_map(world, robot):
            pass
        robot.cell, robot.visited = 0, 1
        _observe(world, robot, block.observations, lane)


@kernel
def step(world: World, robots: Array, block: Block, lanes: Array) -> None:
    for lane in lanes:
        robot = robots[lane]
        ahead = np.uint32(world.views[robot.cell, np.uint32(block.actions[0, lane]), 0])
        code = robot.cells[ahead]
        robot.cell = robot.cell if code == OBSTACLE else ahead
        robot.cells[robot.cell] = VISITED
        robot.visited += code == UNVISITED
        block.rewards[lane] = (code == UNVISITED) * (1.0 / len(world.views))
        _observe(world, robot, block.observations, lane)
