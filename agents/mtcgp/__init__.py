from .family import Mtcgp

__all__ = ["Mtcgp"]
