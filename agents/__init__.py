"""Agent families, and the agent file.

`load(path).policy()` gives a callable that acts exactly as the agent did in evolution. A new family
subclasses `Family`, or `WiredFamily` to share the scaling of inputs and the reading of outputs, and is
added with `FAMILIES.add(name, cls)`.
"""

from .agent import Agent, load
from .family import FAMILIES, Family
from .genomes import GenomeSpace
from .policy import Policy
from .wiring import WiredFamily

__all__ = ["FAMILIES", "Agent", "Family", "GenomeSpace", "Policy", "WiredFamily", "load"]
