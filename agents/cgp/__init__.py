from .family import Cgp, Pcgp
from .interpreter import Predictor
from .space import ProgramGenomes

__all__ = ["Cgp", "Pcgp", "Predictor", "ProgramGenomes"]
