"""The rollout, specialised for one task and one controller.

The process that runs episodes describes the pair with a `Signature`. A child process, whose SIMD width is the
target's, builds the pair again and calls `compile_rollout`.
"""

from threading import Event
from typing import Any

import numpy as np

from .block import Machine, all_lanes, assemble
from .cells import block_for, lanes_for
from .compiler.bindings import (
    HEADER_WORDS,
    RAISED,
    Binding,
    encode_leaves,
    flatten,
)
from .compiler.jit import Array
from .compiler.linker import compile_module
from .compiler.module import CpuFunction, Module
from .compiler.target import Target
from .controller import Controller
from .rollout import EpisodeQueue, Slicer, make_outcomes, make_queue, make_schedule, play_episode, play_queue
from .signature import MismatchError, Signature
from .task import Task

QUEUE_BINDINGS = [Binding.ARRAY, Binding.SCALAR, Binding.FIXED_ARRAY, Binding.ARRAY, Binding.ARRAY]
"""One for each leaf of an `EpisodeQueue`."""


def compile_rollout(
    task: Task,
    controller: Controller,
    genome: Array,
    bindings: tuple[list[Binding], list[Binding]],
    target: Target,
    lane_count: int | None,
) -> Module:
    """Compile `play_queue` for `lane_count` lanes, or `play_episode` if that is None.

    `bindings` are those of the pair's `Signature`.
    """
    description = task.describe()
    count = lanes_for(description, lane_count or 1)
    world = task.machine(task.allocate(count))
    player = assemble(
        controller.reset, controller.act, controller.decode(genome[None]), controller.allocate(count)
    )
    queue, block = make_queue(task, np.zeros(1), make_outcomes(1, 1)), block_for(description, count)

    def bind_private(tree: Any) -> list[Binding]:
        return [
            Binding.PRIVATE if isinstance(leaf, np.ndarray) else Binding.CONSTANT for leaf in flatten([tree])
        ]

    def bind_machine(machine: Machine, constant_bindings: list[Binding]) -> list[Binding]:
        return [*constant_bindings, *bind_private(machine[1:])]

    shared = [
        *bind_machine(world, bindings[0]),
        *bind_machine(player, bindings[1]),
        *QUEUE_BINDINGS,
        *bind_private(block),
    ]
    if lane_count is None:
        tail = all_lanes(1), 0, 0, 0
        tail_bindings = [Binding.CONSTANT, Binding.SCALAR, Binding.SCALAR, Binding.THREAD_INDEX]
    else:
        tail = make_schedule(count), 1, 1, True
        tail_bindings = bind_private(tail[0]) + [Binding.SCALAR] * 3
    function = play_episode if lane_count is None else play_queue
    return compile_module(function, (world, player, queue, block, *tail), shared + tail_bindings, target)


class SpecializedRollout:
    """Has `prepare` and `play_queue` as `Rollout` does, on a module for this CPU. Use one per thread."""

    def __init__(self, signature: Signature, module: Module, function: CpuFunction) -> None:
        self._signature, self._function, self._slicer = signature, function, Slicer()
        self._workspace, self._status = module.allocate_workspace(), np.zeros(1, np.int64)
        self._task_words = encode_leaves(signature.task_leaves)
        self._words: Array | None = None

    def prepare(self, program: Any, queue: EpisodeQueue) -> tuple[Array, Any]:
        """The words that all threads share, and the arrays that they point to."""
        leaves = [
            *self._signature.get_program_leaves(program),
            *zip(QUEUE_BINDINGS, flatten(queue), strict=True),
        ]
        return np.array(self._task_words + encode_leaves(leaves), np.uint64), leaves

    def play_queue(self, prepared: tuple[Array, Any], max_live: int, stop: Event | None) -> None:
        if (words := self._words) is None:
            header = 1, self._status.ctypes.data, self._workspace.ctypes.data
            words = self._words = np.array([*header, *prepared[0], 0, 0, 0], np.uint64)
            self._address = words.ctypes.data
        words[HEADER_WORDS:-3], words[-3] = prepared[0], max_live

        def play_slice(rounds: int, is_first_call: bool) -> bool:
            words[-2], words[-1] = rounds, is_first_call
            self._function.call(self._address)
            if (status := self._status.item()) == RAISED:
                raise MismatchError
            return status == 1

        self._slicer.run(play_slice, stop)
