"""An encoding's operators, and the kernels that apply them to a population."""

from functools import cache
from typing import Any, NamedTuple

from ...core import Array, Record, helper, kernel
from ...core.compiler.jit import Kernel


@helper
def _never_cross(plan: Any, child: Array, mate: Array, stream: Record) -> None:
    pass


class Operators(NamedTuple):
    """Helpers over one genome. They get only genes within their limits, and must keep them so."""

    develop: Kernel
    """`develop(plan, genome, draft)` fills a draft that starts as zeros."""
    mutate: Kernel
    """`mutate(plan, genome, temperature, stream)`, where the temperature is the parent's, from 0 to 1."""
    cross: Kernel = _never_cross
    """`cross(plan, child, mate, stream)`, where the child starts as its first parent."""


class Brood(NamedTuple):
    children: Array
    """They start as copies of their first parents."""
    temperatures: Array
    mates: Array
    """For each child a row of `parents`, or a negative number for none."""
    parents: Array


@cache
def for_developing(develop: Kernel) -> Kernel:
    @kernel
    def develop_each(plan: Any, genomes: Array, drafts: Array) -> None:
        for index in range(len(genomes)):
            if drafts[index, 0, 0] == 0.0:  # Else it was given up, as outside its limits.
                develop(plan, genomes[index], drafts[index])

    return develop_each


@cache
def for_varying(mutate: Kernel, cross: Kernel) -> Kernel:
    @kernel
    def vary_each(plan: Any, brood: Brood, streams: Array) -> None:
        for index in range(len(brood.children)):
            if brood.mates[index] >= 0:
                cross(plan, brood.children[index], brood.parents[brood.mates[index]], streams[0])
            mutate(plan, brood.children[index], brood.temperatures[index], streams[0])

    return vary_each
