"""The specialised rollout of one task and agent for one target: its cache name, its job and its check."""

from functools import partial
from threading import Event

import numpy as np

from ...core import Array, Rollout
from ...core.compiler.bindings import Binding
from ...core.compiler.module import Module
from ...core.compiler.target import Target
from ...core.rollout import Outcomes, wrap_controller
from ...core.signature import Signature
from ...core.specialization import compile_rollout
from ..cluster_worker import edition
from .base import Match
from .compile_jobs import get_job


def _build_module(
    match: Match,
    genome: Array,
    bindings: tuple[list[Binding], list[Binding]],
    target: Target,
    lane_count: int | None,
) -> Module:
    controller = wrap_controller(match.family.controller(match.description), match.task.describe())
    return compile_rollout(match.task, controller, genome, bindings, target, lane_count)


class Specializer:
    """Raises `UnsupportedError` for a pair that has no module. `lane_count` is as for `compile_rollout`."""

    def __init__(
        self, match: Match, rollout: Rollout, genome: Array, target: Target, lane_count: int | None
    ) -> None:
        self.signature, self._rollout = Signature(match.task, rollout.controller, genome), rollout
        target, bindings = self.signature.fit_target(target), self.signature.bindings
        name = self.signature.make_cache_name(target, lane_count, edition())
        self.job = get_job(name, target, partial(_build_module, match, genome, bindings, target, lane_count))

    def verify(self, genomes: Array, seeds: Array, outcomes: Outcomes, stop: Event) -> bool:
        """Replay some of the module's first episodes with the generic kernels. A difference discards it."""
        if not self.job.is_verified:
            for index in {0, outcomes.returns.size - 1}:
                row, column = divmod(index, len(seeds))
                expected = self._rollout.play(
                    np.asarray(genomes[row : row + 1]), seeds[column : column + 1], stop
                )
                actual = [each[row, column] for each in outcomes]
                if not np.array_equal(np.ravel(expected), actual, equal_nan=True):
                    self.job.discard(
                        f"its return and steps for seed {seeds[column]} are {np.ravel(actual).tolist()}; "
                        f"expected the generic kernels' {np.ravel(expected).tolist()}"
                    )
                    return False
            self.job.is_verified = True
        return True
