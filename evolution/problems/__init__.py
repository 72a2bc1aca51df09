"""Tasks that score an agent whole. Importing `evolarium.evolution` lets `evolve` find them by name."""

from ...core.task import PROBLEMS
from .base import Problem, Score, raise_if_stopped

PROBLEMS.add("SpikeClustering", f"{__package__}.spike_clustering:SpikeClustering")
PROBLEMS.add("NetworkTraining", f"{__package__}.network_training:NetworkTraining")
PROBLEMS.add("LearnedRegression", f"{__package__}.learned_regression:LearnedRegression")
PROBLEMS.add("LearnedClassification", f"{__package__}.learned_classification:LearnedClassification")

__all__ = ["PROBLEMS", "Problem", "Score", "raise_if_stopped"]
