from .family import Neat
from .genome import NeatGenomes

__all__ = ["Neat", "NeatGenomes"]
