from .task import EyePatterning

__all__ = ["EyePatterning"]
