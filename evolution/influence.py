"""How much each component of the observation decides an agent's actions, by ablation."""

from collections.abc import Sequence

import numpy as np

from ..agents import Agent
from ..agents.policy import NotFiniteError
from ..core import Array, Space

MAX_COMPONENTS = 128


def measure_influence(
    agent: Agent, seed: int, observations: Array, rewards: Sequence[float], cell: int = 0
) -> dict[str, float]:
    """For each component, the mean change in the actions when a replay holds that component at its mean.

    A choice counts 1 if it differs, and a real action by the fraction of its range. The result is empty for
    images and for more than `MAX_COMPONENTS` components.
    """
    observed, acted, cell_count = (
        agent.description.observation,
        agent.description.action,
        agent.description.cells,
    )
    if not isinstance(observed, Space) or observed.size > MAX_COMPONENTS:
        return {}
    policy = agent.policy()

    def replay(sequence: Array) -> Array:
        policy.reset(seed)
        actions = np.array([policy(*step) for step in zip(sequence, rewards, strict=True)], np.float64)
        return (actions[:, cell] if cell_count else actions).reshape(len(sequence), -1)

    expected, influence = replay(observations), {}
    # A cell's last component only marks it as alive.
    for index, name in enumerate(observed.names[:-1] if cell_count else observed.names):
        ablated = observations.astype(np.float64)
        values = ablated[:, cell, index] if cell_count else ablated[:, index]
        values[:] = values.mean()
        try:
            change = np.abs(replay(ablated) - expected)
        except NotFiniteError:
            influence[name] = 1.0
            continue
        change = change / np.subtract(acted.high, acted.low) if acted.kind == "box" else change > 0
        influence[name] = float(change.mean())
    return influence
