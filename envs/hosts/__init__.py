"""Other people's Gymnasium environments, as tasks."""

from .flat import flattened
from .task import EnvFactory, GymTask

__all__ = ["EnvFactory", "GymTask", "flattened"]
