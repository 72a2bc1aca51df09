from .family import Esn

__all__ = ["Esn"]
