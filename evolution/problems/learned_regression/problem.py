from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from ....agents import Agent, Family
from ....agents.agrn.learning import Learner, differentiable
from ....core import Array, Description, InputError, Space, setting
from ....core.seeds import FIRST_TEST_SEED, TRAINING, VALIDATION
from ..base import Problem, Score, raise_if_stopped
from ..data import SCALING_HELP, Rows, describe_columns, list_data_notices, load_split, read_rows

TRAINING_SHARE = 0.6
MAX_FEATURES = 10_000
PLAIN_WIRING = {
    "rescale": "none",
    "input_offset": (0.0,),
    "input_gain": (1.0,),
    "readout": "direct",
    "squash": "clip",
    "output_gain": 1.0,
}
"""With these, an agent's policy gives the very predictions that were scored."""


class Samples(NamedTuple):
    features: Array
    targets: Array
    """One column."""


def _make_parts(training: Rows, rest: Rows) -> list[Samples]:
    if (columns := training.features.shape[1]) > MAX_FEATURES:
        raise InputError(f"the data has {columns:,} features, and the limit is {MAX_FEATURES:,}")
    if not np.ptp(training.targets):
        raise InputError("every training row has the same target, so there is nothing to predict")
    return [Samples(rows.features, rows.targets[:, None]) for rows in (training, *rest.split(0.5))]


class LearnedRegression(Problem):
    """Be born as an AGRN that predicts a number well *after* it has learnt by gradient descent.

    This is section 7.3 of Dennis Wilson's thesis. Features and target are scaled so that the training rows
    span [0, 1], and the rows are split 60:20:20. Each row takes one step from the state after the warm-up,
    and the prediction is the output protein's concentration.

    An episode is one life: Adam trains the tags, beta and delta on the training rows, in batches that the
    seed shuffles. The score is 1 less the mean squared error at its end: on the training rows for training
    episodes, on the validation rows for validation episodes, and on the test rows for test episodes. What is
    learnt is not inherited, so a champion's file holds it as it was born; `taught` gives it as it ends.
    """

    families = ("agrn",)
    version = 1
    earlier_versions: ClassVar[Mapping[int, Mapping[str, Any]]] = {0: {"scaling": "all"}}

    data: str = setting(
        "disease progression",
        "A data set's name, or a CSV file with a header line and the target in its last column. The default "
        "is scikit-learn's diabetes set.",
    )
    scaling: Literal["training", "all"] = setting("training", SCALING_HELP)
    epochs: int = setting(10, "Passes over the training rows in a life.", ge=0, le=10_000)
    batch: int = setting(10, "Rows in a step.", ge=1, le=2**20)
    learning_rate: float = setting(1e-3, "Adam's.", gt=0, le=1)

    def describe(self) -> Description:
        names = (f"x{column}" for column in range(self.parts()[0].features.shape[1]))
        return Description(
            observation=Space.box(**dict.fromkeys(names, (0.0, 1.0))), action=Space.box(prediction=(0.0, 1.0))
        )

    def parts(self) -> list[Samples]:
        """The training, validation and test rows, in the data's own units; in version 0, scaled."""
        if self.scaling == "all":
            return self.load_scaled_parts()
        return _make_parts(*read_rows(self.data, classifies=False).split(TRAINING_SHARE))

    def load_scaled_parts(self) -> list[Samples]:
        """The same rows, as the network learns them."""
        return _make_parts(*load_split(self.data, TRAINING_SHARE, self.scaling, classifies=False))

    def list_notices(self) -> list[str]:
        return list_data_notices(self.data, classifies=False)

    def scorer(self, family: Family) -> Score:
        (training, validation, test), description = self.load_scaled_parts(), self.describe()
        family = differentiable(family, **PLAIN_WIRING)
        if family.history > 0:
            raise InputError("rows have no order, so history must be 0")

        def score(genome: Array, seed: int) -> float:
            *_, learner = self.life(family, genome, training, seed)
            judged = training if seed in TRAINING else validation if seed in VALIDATION else test
            return 1.0 - learner.error(*judged)

        space = family.genomes(description)
        score(space.from_vectors(space.start[None])[0], 0)  # This compiles the kernels.
        return score

    def life(self, family: Family, genome: Array, training: Samples, seed: int) -> Iterator[Learner]:
        """The one learner, at birth and again after each epoch."""
        learner = Learner(family, genome, training.features.shape[1], 1)
        generator = np.random.default_rng(seed)
        yield learner
        for _ in range(self.epochs):
            raise_if_stopped()
            learner.epoch(*training, generator, self.batch, self.learning_rate)
            yield learner

    def taught(self, agent: Agent, seed: int = FIRST_TEST_SEED) -> Agent:
        """The agent at the end of a life, in the units of `parts`. Reset its policy before each row."""
        if not agent.description.fits(own := self.describe()):
            raise InputError(f"the agent takes {agent.description.spaces()}, but the data has {own.spaces()}")
        *_, learner = self.life(agent.family, agent.genome, self.load_scaled_parts()[0], seed)
        if self.scaling == "all":
            return Agent(agent.family, agent.description, learner.genome())
        features, targets = self.parts()[0]
        description = agent.description.replace(
            observation=describe_columns(features),
            action=describe_columns(targets).replace(names=("prediction",)),
        )
        gains = (np.ptp(features, axis=0) > 0).astype(float).tolist()
        return Agent(
            agent.family.replace(rescale="unit", input_gain=gains, squash="unit"),
            description,
            learner.genome(),
        )
