"""Deep RL opponents from stable-baselines3, trained in the same loop as evolved agents."""

from ...core.table import Table
from .algorithms import Baseline, Dqn, Ppo, Sac

BASELINES: Table[Baseline] = Table("baseline", {"ppo": Ppo, "dqn": Dqn, "sac": Sac})

__all__ = ["BASELINES", "Baseline"]
