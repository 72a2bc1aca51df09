"""Training and scoring agents.

`evolve` runs any agent family, or an RL baseline, on a task; `resume` goes on with a run folder;
`evaluate` scores an agent on test episodes; `tune` searches for settings. The optimisers are in
`evolarium.evolution.optimizers`.
"""

from .config import Config, configure
from .result import Run
from .scoring import evaluate
from .sections import Budget
from .training import evolve, resume, train, train_to_each
from .tuning import Tuning, tune

__all__ = [
    "Budget",
    "Config",
    "Run",
    "Tuning",
    "configure",
    "evaluate",
    "evolve",
    "resume",
    "train",
    "train_to_each",
    "tune",
]
