from .trials import Tuning, tune

__all__ = ["Tuning", "tune"]
