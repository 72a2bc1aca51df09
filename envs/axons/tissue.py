"""The state of a developing tissue, and the places of the entries in a cell's observation and action."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...core import Array, helper
from ...core.simd8 import SIZE
from ...core.streams import STREAM

if TYPE_CHECKING:
    from .development import Development

STEP_MS = 5
"""Neurons update every millisecond, and glia and cones once in a step."""
MORPHOGENS = 4
MAX_INPUTS = 8
WAYPOINTS, WAYPOINT_SCALE = 48, 65535.0
NOBODY = -1
NO_SOMA, INPUT, HIDDEN, OUTPUT = range(4)

# A cell's observation. One of several entries stands for its first.
POSITION, GLIA_LEVEL, POTENTIAL, SOMA_KIND, ALIGNMENT, CONE_LEVEL, SPIKED, BOUND = 0, 3, 7, 8, 9, 13, 17, 18
CONE_COUNT, LIFE = -2, -1
# A cell's action.
EMIT, SELECT = 0, 4
GO, HOLD, FACE_UP, FACE_DOWN, MOVE, REST, BRANCH, PRUNE = range(8, 16)

PLACE = [(axis, np.float64) for axis in "xyz"]
SOMA = np.dtype(
    [
        *PLACE,
        ("potential", np.float64),
        ("conductance", np.float64),
        ("spikes", np.uint64),  # One bit for each millisecond, the latest lowest.
        ("stimuli", np.uint8),  # One bit for each millisecond of the coming step, the earliest lowest.
        ("kind", np.uint8),
        ("cones", np.int16),
        ("inputs", np.uint32),
        ("sources", np.uint16, MAX_INPUTS),
    ]
)
"""A glial cell and, unless its kind is `NO_SOMA`, the neuron on which it sits."""
CONE = np.dtype(
    [
        *PLACE,
        *((f"heading_{axis}", np.float64) for axis in "xyz"),
        ("neuron", np.int16),  # NOBODY marks an empty place.
        ("target", np.int16),
        ("idle_steps", np.int16),
        ("is_new", np.bool_),
        ("has_searched", np.bool_),  # It has found no target from where it is.
        ("waypoints", np.int16),
        ("stride", np.int16),  # The waypoints' distance apart, in full moves.
        ("moved", np.float32),  # Full moves since the last waypoint.
    ]
)
CENSUS = np.dtype(
    [
        ("stream", STREAM),
        ("active", np.int64),
        ("spare", np.int64),
        ("rewirings", np.int64),  # Synapses made and lost so far.
        ("lowest_site", np.float64),
    ]
)


class Tissue(NamedTuple):
    """The lane is the first axis of each array."""

    census: Array
    somata: Array
    cones: Array
    active: Array
    """The cones that can still act, oldest first."""
    spare: Array
    """A stack of the empty places for cones."""
    seekers: Array
    """Scratch space for an index of each cone, or of each soma."""
    sites: Array
    """The neurons that accept synapses, or NOBODY, on a lattice (z, y, x) from `lowest_site` up."""
    levels: Array
    """Vectors that start with the concentrations: at each grid point, and then at each glial cell."""
    paths: Array
    """Each cone's waypoints from its soma on, times `WAYPOINT_SCALE`. Only pictures read them."""


def allocate(world: Development, lanes: int, glia: int, axons: int, lattice: int) -> Tissue:
    cones = axons * world.max_branches
    return Tissue(
        census=np.zeros((lanes, 1), CENSUS),
        somata=np.zeros((lanes, glia), SOMA),
        cones=np.zeros((lanes, cones), CONE),
        active=np.zeros((lanes, 2 * cones), np.uint32),  # A step's new cones wait behind the old list.
        spare=np.zeros((lanes, cones), np.uint32),
        seekers=np.zeros((lanes, max(cones, glia)), np.uint32),
        sites=np.zeros((lanes, lattice, lattice, lattice), np.int16),
        levels=np.zeros((lanes, (world.grid_points**3 + glia) * SIZE), np.float32),
        paths=np.zeros((lanes, cones, WAYPOINTS, 3), np.uint16),
    )


@helper
def tissue_of(tissues: Tissue, lane: int) -> Tissue:
    """One lane's views, which are what the model's functions take."""
    return Tissue(
        tissues.census[lane],
        tissues.somata[lane],
        tissues.cones[lane],
        tissues.active[lane],
        tissues.spare[lane],
        tissues.seekers[lane],
        tissues.sites[lane],
        tissues.levels[lane],
        tissues.paths[lane],
    )


def synapses(tissues: Tissue, lane: int) -> Array:
    """A row of source and target neuron for each synapse."""
    cones = tissues.cones[lane]
    bound = cones[(cones["neuron"] != NOBODY) & (cones["target"] != NOBODY)]
    return np.column_stack([bound["neuron"], bound["target"]]).astype(np.intp)


def positions(cells: Array) -> Array:
    """Somata or cones as rows of x, y and z."""
    return np.stack([cells[axis] for axis in "xyz"], axis=-1)


def as_grid(world: Development, levels: Array) -> Array:
    """One lane's `levels` by (z, y, x, morphogen)."""
    return levels[: world.grid_points**3 * SIZE].reshape(*(world.grid_points,) * 3, SIZE)[..., :MORPHOGENS]


def axon_paths(tissues: Tissue, lane: int, places: Array) -> Array:
    """For each of these cones, points from its soma to its tip, and last the neuron that it is bound to."""
    cones, waypoints = tissues.cones[lane, places], tissues.paths[lane, places] / WAYPOINT_SCALE
    tips, index = positions(cones)[:, None], np.arange(WAYPOINTS + 2)[:, None]
    ends = np.where(
        cones["target"][:, None] == NOBODY, tips[:, 0], positions(tissues.somata[lane])[cones["target"]]
    )
    count = cones["waypoints"][:, None, None]
    return np.select(
        [index < count, index == count], [np.pad(waypoints, ((0, 0), (0, 2), (0, 0))), tips], ends[:, None]
    )
