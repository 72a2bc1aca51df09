"""The interaction map: from the local alignment (Smith and Waterman) of two terminals to a weight.

The letters stand in a circle. A pair scores `MATCH` less the steps between them, and a gap costs `GAP`. The
source is aligned once as it is, which excites, and once as its opposite across the circle, which inhibits.
The weight grows with the difference of the two scores. They are whole numbers, exact in float32.
"""

from ...core import Array, helper, kernel
from ...core.compiler.intrinsics import allocate_on_stack
from ...core.maths import greatest
from ...core.simd import WIDTH, Vector, filled, load, magnitude, store
from ..encoding import give_up
from .devices import LETTERS, MAX_TERMINAL, Plan, find_devices

MATCH, GAP, HALF_CIRCLE = 5.0, 4.0, LETTERS / 2
MAX_SCORE = int(MATCH) * MAX_TERMINAL
ROW = MAX_TERMINAL * WIDTH
PAST_THE_END = -1e6


@helper
def _cell(diagonal: Vector, score: Vector, above: Vector, left: Vector) -> Vector:
    return greatest(greatest(greatest(diagonal + score, above - GAP), 0.0), left - GAP)


@kernel
def _align(source: Array, letters: Array, matches: Array, length: int, differences: Array) -> None:
    """One source against `WIDTH` targets. `matches` is `MATCH` wherever a target has a letter."""
    exciting, inhibiting, zero = allocate_on_stack(ROW), allocate_on_stack(ROW), filled(letters, 0.0)
    for place in range(0, length * WIDTH, WIDTH):
        store(exciting, place, zero)
        store(inhibiting, place, zero)
    excitation = inhibition = zero
    for letter in source:
        left = diagonal = opposite_left = opposite_diagonal = zero
        for place in range(0, length * WIDTH, WIDTH):
            from_opposite = magnitude(magnitude(load(letters, place) - letter) - HALF_CIRCLE)
            match, above, opposite_above = (
                load(matches, place),
                load(exciting, place),
                load(inhibiting, place),
            )
            left = _cell(diagonal, match - HALF_CIRCLE + from_opposite, above, left)
            opposite_left = _cell(opposite_diagonal, match - from_opposite, opposite_above, opposite_left)
            store(exciting, place, left)
            store(inhibiting, place, opposite_left)
            diagonal, opposite_diagonal = above, opposite_above
            excitation, inhibition = greatest(excitation, left), greatest(inhibition, opposite_left)
    store(differences, 0, excitation - inhibition)


@helper
def _aligned(span: Array) -> slice:
    return slice(span[0], min(span[1], span[0] + MAX_TERMINAL))


@helper
def develop(plan: Plan, genome: Array, draft: Array) -> None:
    frame = plan.frame
    neurons = find_devices(frame, genome, plan.sources, plan.targets)
    if neurons > frame.hidden:
        give_up(draft)
        return
    letters, matches, differences = allocate_on_stack(ROW), allocate_on_stack(ROW), allocate_on_stack(WIDTH)
    # The targets in use are the neurons and then the outputs, which a gap of columns parts.
    targets, gap = neurons + frame.outputs, frame.hidden - neurons
    for first in range(0, targets, WIDTH):
        lanes, length = min(WIDTH, targets - first), 0
        for place in range(ROW):
            letters[place], matches[place] = 0.0, PAST_THE_END
        for lane in range(lanes):
            terminal = genome[_aligned(plan.targets[first + lane + gap * (first + lane >= neurons)])]
            length = max(length, len(terminal))
            for place in range(len(terminal)):
                letters[place * WIDTH + lane], matches[place * WIDTH + lane] = terminal[place], MATCH
        for source in range(frame.inputs + neurons):
            _align(genome[_aligned(plan.sources[source])], letters, matches, length, differences)
            for lane in range(lanes):
                strength = plan.strengths[int(abs(differences[lane]))]
                column = first + lane + gap * (first + lane >= neurons)
                draft[source, column] = strength if differences[lane] >= 0 else -strength
