from .task import Animat, AnimatQuadropus, AnimatStingray

__all__ = ["Animat", "AnimatQuadropus", "AnimatStingray"]
