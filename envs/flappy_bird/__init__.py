from .task import FlappyBird

__all__ = ["FlappyBird"]
