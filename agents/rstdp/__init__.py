from .family import Rstdp

__all__ = ["Rstdp"]
