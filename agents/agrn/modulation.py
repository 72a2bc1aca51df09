"""An AGRN that sets an optimiser's hyper-parameters, with one copy for each tensor (thesis, section 6.2).

Nothing here needs torch: `agents.neuromodulation` holds the optimisers.
"""

from typing import Literal

import numpy as np

from ...core import Array, Description, InputError, Space
from ...core.block import all_lanes, new_block
from ...core.compiler.jit import bind
from ...core.simd import WIDTH
from ..agent import Agent
from .family import Agrn
from .network import by_lane

type Base = Literal["sgd", "adam"]
type Scale = Literal["linear", "log"]
HYPER_PARAMETERS: dict[Base, tuple[str, ...]] = {
    "sgd": ("lr", "momentum"),
    "adam": ("lr", "beta1", "beta2", "eps"),
}
LOG_RANGES: dict[Base, tuple[tuple[float, float], ...]] = {
    "sgd": ((1e-3, 1.0), (1.0, 0.02)),
    "adam": ((1e-4, 0.1), (1.0, 0.02), (1.0, 1e-3), (1e-8, 0.01)),
}
"""On the log scale, what outputs of 0 and 1 stand for. For those `NEAR_ONE`, it is their distance from 1."""
NEAR_ONE = ("momentum", "beta1", "beta2")
MAX_BETA, MIN_EPS = 1 - 1e-7, 1e-8
FEATURES = ("location", "mean", "deviation", "gradient mean", "gradient deviation", "size")
INPUTS = (*FEATURES, *(f"next {feature}" for feature in FEATURES), "constant")


def describe_modulation(base: Base, scale: Scale) -> Description:
    """An action counts by its magnitude, which for a pair of outputs is |a - b| / (a + b)."""
    names = (name if scale == "linear" else f"log {name}" for name in HYPER_PARAMETERS[base])
    return Description(
        observation=Space.box(**dict.fromkeys(INPUTS, (0.0, 1.0))),
        action=Space.box(**dict.fromkeys(names, (-1.0, 1.0))),
    )


def check_modulator(agent: Agent, base: Base) -> None:
    description, family = agent.description, agent.family
    if not isinstance(family, Agrn) or not description.fits(describe_modulation(base, "linear")):
        raise InputError(
            f"modulating {base} takes an agrn evolved on NetworkTraining with base={base!r}, not this "
            f"{type(family).__name__} for {description.task or 'another task'} with {description.spaces()}"
        )
    if family.sizes(description)[0] != len(INPUTS):
        raise InputError("a neuromodulator sees no earlier frames: its history must be 0")


class Modulator:
    """Copies of one agent, as lanes of its compiled controller."""

    def __init__(self, agent: Agent, base: Base, copies: int) -> None:
        controller = agent.controller()
        block = new_block(copies, len(INPUTS), agent.description.action.size)
        program, memory = controller.decode(agent.genome[None]), controller.allocate(len(block.genomes))
        bind(controller.reset, (program, memory, block, all_lanes(copies)))()
        self._act = bind(controller.act, (program, memory, block, all_lanes(copies)))
        self._levels = by_lane(memory.network)[..., : program.network.starts.shape[1]]
        self._actions = block.actions[:, :copies].T
        names = np.array(HYPER_PARAMETERS[base])
        self._is_log = agent.description.action == describe_modulation(base, "log").action
        self._ends, self._near_one = np.transpose(LOG_RANGES[base]), np.isin(names, NEAR_ONE)
        self._limits = (
            np.where(names == "eps", MIN_EPS, 0),
            np.where(np.char.startswith(names, "beta"), MAX_BETA, 1),
        )
        self.inputs: Array = block.observations[:, :copies].T
        """A row for each copy, to be filled before a step."""

    def concentrations(self, copy: int) -> Array:
        """A view of one copy's outputs and regulators."""
        return self._levels[divmod(copy, WIDTH)]

    def step(self, resting: list[int]) -> Array:
        """Each copy's hyper-parameters. The `resting` copies keep their concentrations."""
        places = tuple(np.divmod(resting, WIDTH)) if resting else None
        kept = places and self._levels[places]
        self._act()
        if places:
            self._levels[places] = kept
        values = np.abs(self._actions, dtype=np.float64)
        if self._is_log:
            values = self._ends[0] * (self._ends[1] / self._ends[0]) ** values
            values = np.where(self._near_one, 1 - values, values)
        return values.clip(*self._limits)
