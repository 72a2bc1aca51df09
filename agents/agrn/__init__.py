from .family import Agrn
from .genome import AgrnGenomes

__all__ = ["Agrn", "AgrnGenomes"]
