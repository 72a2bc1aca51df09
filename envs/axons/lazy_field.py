"""The morphogen field for glia that lie anywhere: only the grid points that cells read are kept up to date.

A point that comes back into use catches up. Without the cap at 1, its concentration U would be linear in
the glia's decayed sums of emissions. The cap takes off the largest of U - 1 in any earlier step, decayed.
A glial cell that has never come near the cap needs no grid point: it is supplied as a point of its own.
"""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...core import Array, helper
from ...core.compiler.jit import view
from ...core.compiler.vectors import load_like, store_vector
from ...core.maths import exp, greatest
from ...core.simd import Vector, any_of, where
from ...core.simd8 import SIZE, filled, load, padded, store
from .field import (
    CHUNK,
    FourRows,
    Span,
    compute_supplied,
    filled_chunk,
    flushed,
    glia_point,
    interpolate_glia,
    load_chunk,
    reach,
    retention,
    spans_around,
    store_chunk,
    sum_chunk,
    weigh,
    weigh_four,
)
from .tissue import EMIT, MORPHOGENS, NOBODY, STEP_MS, Tissue

if TYPE_CHECKING:
    from .development import Development

PRECISION = 2.0**-24
CORNERS = 8
ALWAYS = 2**31 - 1
FAR = 1e3
"""Where the glia that pad a row lie."""
POINT = np.dtype([(name, np.int32) for name in ("wanted_in", "valid_in", "visited_in", "row")])
"""The first three are steps. A point is visited when a cone is in the cube whose lowest corner it is."""
LEDGER = np.dtype([(name, np.int64) for name in ("step", "rows", "always_wanted", "linear")])


class LazyField(NamedTuple):
    """The lane is the first axis of each array."""

    ledger: Array
    points: Array
    wanted: Array
    """The grid points that glia read, then those that cones read in this step."""
    linear: Array
    """The glia's own points, those that have never come near the cap first."""
    glia: Array
    rows: Array
    """For each point used so far, the `reach` of each glial cell."""
    sums: Array
    """A ring of the latest steps' decayed sums of emissions, in chunks. Two rows of scratch follow it."""
    residues: Array
    """The same ring of what is left of the starting concentration."""


def allocate(world: Development, lanes: int, glia: int) -> LazyField:
    points, kept = world.grid_points**3, 1.0 - STEP_MS / world.absorption_ms
    ring = next(steps for steps in range(2, 100) if math.prod([kept] * steps) <= PRECISION)
    return LazyField(
        ledger=np.zeros((lanes, 1), LEDGER),
        points=np.zeros((lanes, points + glia), POINT),
        wanted=np.zeros((lanes, points + 1), np.uint32),
        linear=np.zeros((lanes, glia), np.uint32),
        glia=np.zeros((lanes, 3, padded(glia)), np.float32),
        rows=np.zeros((lanes, points + glia, padded(glia)), np.float32),
        sums=np.zeros((lanes, ring + 2, MORPHOGENS * padded(glia)), np.float32),
        residues=np.zeros((lanes, ring)),
    )


@helper
def field_of(fields: LazyField, lane: int) -> LazyField:
    return LazyField(
        fields.ledger[lane],
        fields.points[lane],
        fields.wanted[lane],
        fields.linear[lane],
        fields.glia[lane],
        fields.rows[lane],
        fields.sums[lane],
        fields.residues[lane],
    )


@helper
def _want(field: LazyField, count: int, point: int, step: int) -> int:
    """List a point unless it is listed. Returns the new count."""
    record = field.points[np.uint64(point)]
    field.wanted[np.uint64(count)] = point
    count += record.wanted_in < step
    record.wanted_in = max(record.wanted_in, step)
    return count


@helper
def _want_plane(field: LazyField, count: int, plane: int, u: Span, v: Span, step: int) -> int:
    for offset in (u.low + v.low, u.high + v.low, u.low + v.high, u.high + v.high):
        count = _want(field, count, plane + offset, step)
    return count


@helper
def _want_for_cones(world: Development, tissue: Tissue, field: LazyField, step: int) -> int:
    count = field.ledger[0].always_wanted
    for place in tissue.active[: tissue.census[0].active]:
        x, y, z = spans_around(world, tissue.cones[place])
        corner = field.points[np.uint64(x.low + y.low + z.low)]
        if corner.visited_in == step:
            continue
        corner.visited_in = step
        for plane in (x.before, x.low, x.high, x.after):
            count = _want_plane(field, count, plane, y, z, step)
        for plane in (y.before, y.after):
            count = _want_plane(field, count, plane, x, z, step)
        for plane in (z.before, z.after):
            count = _want_plane(field, count, plane, x, y, step)
    return count


@helper
def _store_reach(
    world: Development, field: LazyField, point: tuple[float, ...], row: Array, start: int, like: Vector
) -> None:
    x, y, z = (
        load_like(field.glia[0], start, like),
        load_like(field.glia[1], start, like),
        load_like(field.glia[2], start, like),
    )
    store_vector(row, start, reach(world, x - point[0], y - point[1], z - point[2]))


@helper
def _row_of(world: Development, field: LazyField, point: int) -> int:
    record, side = field.points[point], world.grid_points
    if record.row == NOBODY:
        record.row = field.ledger[0].rows
        field.ledger[0].rows += 1
        x, y, z = point % side / (side - 1), point // side % side / (side - 1), point // side**2 / (side - 1)
        row = field.rows[record.row]
        tail = len(row) - len(row) % CHUNK  # Wide vectors overlap the exponentials' long chains.
        for start in range(0, tail, CHUNK):
            _store_reach(world, field, (x, y, z), row, start, filled_chunk(row, 0.0))
        for start in range(tail, len(row), SIZE):
            _store_reach(world, field, (x, y, z), row, start, filled(row, 0.0))
    return record.row


@helper
def _uncapped(row: Array, sums: Array, residue: float) -> Vector:
    return sum_chunk(weigh(row, sums)) + residue


@helper
def _find_peaks(field: LazyField) -> None:
    peaks = field.sums[-1]
    for start in range(0, len(peaks), CHUNK):
        peak = filled_chunk(peaks, 0.0)
        for slot in range(len(field.residues)):
            peak = greatest(load_chunk(field.sums[slot], start), peak)
        store_chunk(peaks, start, peak)


@helper
def catch_up(world: Development, field: LazyField, levels: Array, points: Array) -> None:
    """Bring these points to the field's step."""
    step, ring, has_peaks = field.ledger[0].step, len(field.residues), False
    for point in points:
        if field.points[point].valid_in == step:
            continue
        if not has_peaks:
            _find_peaks(field)
            has_peaks = True
        row = field.rows[_row_of(world, field, point)]
        now = _uncapped(row, field.sums[step % ring], field.residues[step % ring])
        worst = _uncapped(row, field.sums[-1], field.residues[max(step + 1 - ring, 0) % ring]) - 1.0
        excess, decay = greatest(now - 1.0, 0.0), 1.0
        for earlier in range(step - 1, max(step - ring, 0), -1):
            decay *= retention(world)
            if not any_of(worst * decay > excess):
                break
            then = _uncapped(row, field.sums[earlier % ring], field.residues[earlier % ring])
            excess = greatest((then - 1.0) * decay, excess)
        store(levels, point * SIZE, where(now - 1.0 >= excess, 1.0, flushed(now - excess)))
        field.points[point].valid_in = step


@helper
def _corner(spans: tuple[Span, Span, Span], corner: int) -> tuple[int, float]:
    """One of the eight grid points around a place, and its weight there."""
    point, weight = 0, 1.0
    for axis, span in enumerate(spans):
        point += span.high if corner >> axis & 1 else span.low
        weight *= span.share if corner >> axis & 1 else 1.0 - span.share
    return point, weight


@helper
def start_field(world: Development, tissue: Tissue, field: LazyField) -> None:
    ledger, glia = field.ledger[0], len(tissue.somata)
    ledger.step, ledger.rows, ledger.always_wanted, ledger.linear = 0, glia, 0, glia
    for point in range(len(field.points)):
        record = field.points[point]
        record.wanted_in = record.valid_in = record.visited_in = record.row = NOBODY
    field.glia[:], field.sums[:], field.residues[0], tissue.levels[:] = (
        FAR,
        0.0,
        world.start_level,
        world.start_level,
    )
    for index in range(glia):
        soma = tissue.somata[index]
        field.glia[0, index], field.glia[1, index], field.glia[2, index] = soma.x, soma.y, soma.z
    for index in range(glia):
        field.linear[index], field.points[glia_point(world, index)].row = glia_point(world, index), index
        row = field.rows[index]
        row[:] = 0.0
        for corner in range(CORNERS):
            point, weight = _corner(spans_around(world, tissue.somata[index]), corner)
            if weight > 0.0:
                reaches = field.rows[_row_of(world, field, point)]
                for at in range(0, len(row), SIZE):
                    store(row, at, load(row, at) + load(reaches, at) * weight)


@helper
def _get_four_points(points: Array, first: int) -> tuple[int, ...]:
    """The last point repeats."""
    last = len(points) - 1
    return (
        points[min(first, last)],
        points[min(first + 1, last)],
        points[min(first + 2, last)],
        points[min(first + 3, last)],
    )


@view
def _get_rows(field: LazyField, four: tuple[int, ...]) -> FourRows:
    rows, points = field.rows, field.points
    return (
        rows[points[four[0]].row],
        rows[points[four[1]].row],
        rows[points[four[2]].row],
        rows[points[four[3]].row],
    )


@helper
def _supply_points(world: Development, field: LazyField, levels: Array, points: Array) -> None:
    for first in range(0, len(points), 4):
        four, next_four = _get_four_points(points, first), _get_four_points(points, first + 4)
        chunks = weigh_four(_get_rows(field, four), field.sums[-2], _get_rows(field, next_four))
        # A point can repeat, so all four are read before any is written.
        totals = (
            compute_supplied(world, levels, four[0], sum_chunk(chunks[0])),
            compute_supplied(world, levels, four[1], sum_chunk(chunks[1])),
            compute_supplied(world, levels, four[2], sum_chunk(chunks[2])),
            compute_supplied(world, levels, four[3], sum_chunk(chunks[3])),
        )
        for offset in range(4):
            store(levels, four[offset] * SIZE, totals[offset])
            field.points[four[offset]].valid_in = field.ledger[0].step + 1


@helper
def _watch_glia_near_the_cap(world: Development, tissue: Tissue, field: LazyField) -> None:
    """Below `safe`, no corner of a glial cell's cube can be at the cap."""
    ledger, safe = field.ledger[0], exp(-world.falloff * math.sqrt(3.0) / (world.grid_points - 1))
    for place in range(ledger.linear - 1, -1, -1):
        own_point = field.linear[place]
        if any_of(load(tissue.levels, own_point * SIZE) >= safe):
            ledger.linear -= 1
            field.linear[place], field.linear[ledger.linear] = field.linear[ledger.linear], own_point
            for corner in range(CORNERS):
                point, weight = _corner(
                    spans_around(world, tissue.somata[field.points[own_point].row]), corner
                )
                if weight > 0.0:
                    ledger.always_wanted = _want(field, ledger.always_wanted, point, ALWAYS)


@helper
def advance_field(world: Development, tissue: Tissue, field: LazyField, actions: Array, first: int) -> None:
    """Take the glia's emissions from the columns of `actions` that start at `first`."""
    ledger, ring, emissions = field.ledger[0], len(field.residues), field.sums[-2]
    for morphogen in range(MORPHOGENS):
        for at in range(0, field.glia.shape[1], SIZE):
            emitted = flushed(load(actions[EMIT + morphogen], first + at))
            store(
                emissions,
                at * MORPHOGENS + morphogen * SIZE,
                where(load(field.glia[0], at) < FAR, emitted, 0.0),
            )
    _supply_points(world, field, tissue.levels, field.linear[: ledger.linear])
    _watch_glia_near_the_cap(world, tissue, field)
    wanted = field.wanted[: _want_for_cones(world, tissue, field, ledger.step + 1)]
    catch_up(world, field, tissue.levels, wanted)
    _supply_points(world, field, tissue.levels, wanted)
    for own_point in field.linear[ledger.linear :]:
        interpolate_glia(world, tissue, field.points[own_point].row)
    before, now = ledger.step % ring, (ledger.step + 1) % ring
    ledger.step += 1
    field.residues[now] = flushed(field.residues[before] * retention(world))
    for start in range(0, len(emissions), CHUNK):
        kept = flushed(load_chunk(field.sums[before], start) * retention(world))
        store_chunk(field.sums[now], start, kept + load_chunk(emissions, start))
