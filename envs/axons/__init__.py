"""The model of axon guidance that EyePatterning and GrownForaging share: chapter 5 of Dennis Wilson's thesis.

Glial cells emit morphogens, growth cones steer by them and make synapses, and the neurons spike.
"""

from .development import Development

__all__ = ["Development"]
