from .task import BulletAnt, BulletHalfCheetah, BulletHumanoid

__all__ = ["BulletAnt", "BulletHalfCheetah", "BulletHumanoid"]
