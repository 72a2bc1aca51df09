from .task import CartPole

__all__ = ["CartPole"]
