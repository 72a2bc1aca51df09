from .task import DoublePole, DoublePoleNoVelocity, Poles, SinglePole, SinglePoleNoVelocity

__all__ = ["DoublePole", "DoublePoleNoVelocity", "Poles", "SinglePole", "SinglePoleNoVelocity"]
