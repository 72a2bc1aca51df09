"""A mixed-type program as the network of an export."""

from ..cgp.functions import FUNCTIONS, settle
from ..cgp.listing import Listing, Node
from ..export import Network
from . import plain
from .functions import WIRES, mean_of
from .screen import LEVEL_PER_BYTE

NETWORK = '''
def network(inputs, n):
    """The evolved program. The nodes `n` keep their values from one step to the next."""
    x = {inputs}
{statements}


def each(function, x=np.float32(0), y=np.float32(0), p=0.0, weight=1.0):
    """A node that works element by element."""
    if rank(x) and rank(y):
        x, y = cropped(x, y), cropped(y, x)
    return settle(function(x, y, np.float32(p)) * weight)


def whole(function, x=None, y=None, p=0.0, weight=1.0):
    """A node that works on whole values. An empty result is 0, and a long one is cut."""
    result = np.float32(function(x, y, float(np.float32(p))))
    if size(result) > {longest}:
        result = part(result, 0, {longest})
    return settle(result * weight) if size(result) else np.float32(0)


def on_array(function, x, y=None, p=0.0, weight=1.0):
    """The same, but a scalar passes through."""
    return whole(function, x, y, p, weight) if rank(x) else settle(x * weight)


def new_memory():
    return [np.float32(0)] * {nodes}
'''
PLANES = f"np.float32(np.moveaxis(inputs, -1, 0)) * {LEVEL_PER_BYTE}"
ENTRIES = "[settle(inputs), *settle(inputs)]"


def mixed_network(listing: Listing, longest: int, reads_image: bool) -> Network:
    def runner(node: Node) -> str:
        return (
            "each" if node.function in FUNCTIONS else "on_array" if node.function.name in WIRES else "whole"
        )

    text = NETWORK.format(
        inputs=PLANES if reads_image else ENTRIES,
        statements=listing.statements(runner, "mean_of({})"),
        longest=longest,
        nodes=len(listing.nodes),
    )
    uses = {name: getattr(plain, name) for name in ("rank", "size", "part", "cropped")}
    return Network(
        text, {**listing.rules(), **uses, "settle": settle, "mean_of": mean_of}, (plain,), reads_image
    )
