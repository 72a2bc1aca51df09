from .family import Mlp

__all__ = ["Mlp"]
