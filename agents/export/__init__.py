"""An agent as a Python module that needs only numpy and gives the agent's very actions.

A family writes its network as a `Network`, and `wired_source` adds the scaling of inputs and the reading of
outputs. The module runs copies of the kernels' own source, so the two cannot drift apart.
"""

from .copying import comment, copied_source
from .module import Network, wired_source

__all__ = ["Network", "comment", "copied_source", "wired_source"]
