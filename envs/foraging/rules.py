"""Robot foraging's rules, with the wheels driven by the action."""

from typing import TYPE_CHECKING

from ...core import Array, Block, kernel
from ...core.simd import WIDTH, load, store
from .arena import SENSORS, Arena, drive, forage, lay_out, leave_trail

if TYPE_CHECKING:
    from .task import Foraging


@kernel
def reset(world: Foraging, arena: Arena, block: Block, lanes: Array) -> None:
    for lane in lanes:
        lay_out(world, arena, lane, block.seeds[lane])
        for sector in range(SENSORS):
            block.observations[sector, lane] = arena.sensors[sector, lane]


@kernel
def step(world: Foraging, arena: Arena, block: Block, lanes: Array) -> None:
    for first in range(0, len(arena.x), WIDTH):
        drive(world, arena, first, load(block.actions[0], first), load(block.actions[1], first))
        before = load(arena.eaten, first)
        forage(world, arena, first, True)
        store(block.rewards, first, load(arena.eaten, first) - before)
        store(block.terminated, first, load(arena.eaten, first) >= world.food)
        for sector in range(SENSORS):
            store(block.observations[sector], first, load(arena.sensors[sector], first))
    for lane in lanes:
        leave_trail(arena, lane, block.steps[lane] + 1)
