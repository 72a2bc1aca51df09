from .task import GrownForaging

__all__ = ["GrownForaging"]
