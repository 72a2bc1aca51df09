"""The spiking engine, and the family that evolves networks on it."""

from .dopamine import METHODS, Method
from .family import Spiking

__all__ = ["METHODS", "Method", "Spiking"]
