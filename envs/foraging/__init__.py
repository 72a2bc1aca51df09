from .task import RobotForaging

__all__ = ["RobotForaging"]
