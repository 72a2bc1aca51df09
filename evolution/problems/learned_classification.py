"""Learning to classify within one life, from rewards alone (section 7.2 of Dennis Wilson's thesis)."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from ...agents import Family
from ...agents.neurodevo import Snapshot, is_exhausted, snapshot
from ...core import Array, Block, Description, Space, helper, kernel, setting
from ...core.block import Machine, all_lanes, new_block, run_reset, run_step
from ...core.compiler.jit import get_entry_point
from ...core.seeds import TRAINING, VALIDATION
from ...core.simd import WIDTH
from ...core.streams import STREAM, below, start_stream
from .base import Problem, Score, raise_if_stopped
from .data import SCALING_HELP, Rows, describe_columns, list_data_notices, load_rows, read_rows

MAX_EPOCHS = 1000
EXHAUSTION_PENALTY = 1.0


class Course(NamedTuple):
    """What a life is shown."""

    features: Array
    targets: Array
    training_rows: int
    """Epochs show so many of the rows. If there are more, a last pass shows those."""
    order: Array
    labels: Array
    """For each class, the answer that is right."""
    stream: Array


class Life(NamedTuple):
    accuracies: Array
    """Of each epoch, then of the held-out rows if there are any. Each is a mean over the labellings."""
    exhausted: bool


@helper
def _shuffle(values: Array, stream: Array) -> None:
    """Fill with 0, 1, 2, ... in a random order."""
    for index in range(len(values)):
        other = below(stream[0], index + 1)
        values[index] = values[other]
        values[other] = index


@kernel
def _live(
    player: Machine, block: Block, lanes: Array, course: Course, turn: int, reward: float, accuracies: Array
) -> None:
    """Add one life's accuracies. A `turn` from 0 up shuffles the labels, then moves them on by so many."""
    labels, epochs = course.labels, len(accuracies)
    start_stream(course.stream[0], block.seeds[0], 0)
    _shuffle(labels, course.stream)
    for label in range(len(labels)):
        labels[label] = label if turn < 0 else (labels[label] + turn) % len(labels)
    block.rewards[0] = 0.0
    run_reset(player, block, lanes)
    for epoch in range(epochs):
        is_exam = epoch == epochs - 1 and len(course.targets) > course.training_rows
        first, end = (course.training_rows, len(course.targets)) if is_exam else (0, course.training_rows)
        order, hits = course.order[: end - first], 0.0
        _shuffle(order, course.stream)
        for place in order:
            for feature in range(len(block.observations)):
                block.observations[feature, 0] = course.features[first + place, feature]
            run_step(player, block, lanes)
            answer = block.actions[0, 0]
            is_right = answer == labels[course.targets[first + place]]
            block.rewards[0] = reward * is_right
            hits += math.nan if math.isnan(answer) else is_right
        accuracies[epoch] += hits / len(order)


class LearnedClassification(Problem):
    """A brain is born, and is shown the rows of a data set one by one. It answers each with a class, and is
    rewarded with the next row if that was right. It is never told the right class.

    The training score is the accuracy of the last epoch. A validation or test life goes on to rows of its
    own that evolution never sees, and scores the accuracy on those; each is answered once, before its reward.
    A brain that overspends its operations scores 1 less. From section 7.2 of Dennis Wilson's thesis.

    With `permute_labels` an episode is one life for each class. The seed shuffles the labels, and each life
    moves them on by one. A brain that ignores rewards then scores exactly one over the number of classes.
    """

    families = ("neurodevo",)
    holds_gil = False
    version = 1
    earlier_versions: ClassVar[Mapping[int, Mapping[str, Any]]] = {0: {"scaling": "all"}}

    data: str = setting("iris", "A data set's name, or a `.csv` file with the class in its last column.")
    scaling: Literal["training", "all"] = setting("training", SCALING_HELP)
    epochs: int = setting(5, "Passes over the training rows in a life.", ge=1, le=MAX_EPOCHS)
    permute_labels: bool = setting(False, "Give the classes other labels in each life.")
    held_out: float = setting(
        0.4, "Share of the rows kept from evolution: half for validation and half for the test.", ge=0, le=0.9
    )

    def describe(self) -> Description:
        rows, _ = self.load_rows()
        unit_range = np.repeat([[0.0], [1.0]], rows.features.shape[1], axis=1)
        observation = describe_columns(rows.features if self.scaling == "training" else unit_range)
        return Description(observation=observation, action=Space.choices(label=rows.classes))

    def load_rows(self) -> tuple[Rows, Rows | None]:
        """The training rows and the others. The agent scales them, by the ranges in its description."""
        rows = (read_rows if self.scaling == "training" else load_rows)(self.data, classifies=True)
        return rows.split(1 - self.held_out) if self.held_out else (rows, None)

    def is_held_out(self, returns: tuple[float, ...] = ()) -> bool:
        return self.held_out > 0

    def list_notices(self) -> list[str]:
        return list_data_notices(self.data, classifies=True)

    def scorer(self, family: Family) -> Score:
        school = School(self, family)

        def score(genome: Array, seed: int) -> float:
            life = school.teach(genome, seed)
            return life.accuracies[-1] - EXHAUSTION_PENALTY * life.exhausted

        return score


class School:
    """Runs the lives of a `LearnedClassification`. Use one per thread."""

    def __init__(self, problem: LearnedClassification, family: Family) -> None:
        (training, held_out), description = problem.load_rows(), problem.describe()
        family = family.replace(exhaustion_fails=False)  # The score has a graded penalty of its own.
        self._training = _course(training)
        self._validation, self._test = (
            (_course(training, part) for part in held_out.split(0.5)) if held_out else [self._training] * 2
        )
        self._epochs = problem.epochs
        self._turns = range(training.classes) if problem.permute_labels else [-1]
        self._controller, space = family.controller(description), family.genomes(description)
        self._genome = space.from_vectors(space.start[None])[0]
        self._player = self._controller.machine(self._genome[None], WIDTH)
        self._block, self._lanes = new_block(1, training.features.shape[1], 1), all_lanes(1)
        self._live = get_entry_point(
            _live, self._player, self._block, self._lanes, self._test, 0, 0.0, np.zeros(0)
        )

    def teach(self, genome: Array, seed: int, *, rewarded: bool = True, epochs: int | None = None) -> Life:
        """The range that the seed is in decides which rows, if any, follow the epochs."""
        if not np.array_equal(genome, self._genome):
            self._player = self._player._replace(constants=self._controller.decode(genome[None]))
            self._genome = genome.copy()
        course = (
            self._training if seed in TRAINING else self._validation if seed in VALIDATION else self._test
        )
        accuracies = np.zeros((self._epochs if epochs is None else epochs) + (course is not self._training))
        self._block.seeds[0], exhausted = seed, False
        for turn in self._turns:
            raise_if_stopped()
            self._live(self._player, self._block, self._lanes, course, turn, float(rewarded), accuracies)
            exhausted |= is_exhausted(self._player.state)
        return Life(accuracies / len(self._turns), exhausted)

    def brain(self) -> Snapshot:
        """At the end of the last life."""
        return snapshot(self._player.state)


def _course(*parts: Rows) -> Course:
    targets = np.concatenate([part.targets for part in parts]).astype(np.int64)
    features = np.concatenate([part.features for part in parts]).astype(np.float32, order="C")
    scratch = np.zeros(len(targets), np.int64), np.zeros(parts[0].classes, np.int64), np.zeros(1, STREAM)
    return Course(features, targets, len(parts[0].targets), *scratch)
