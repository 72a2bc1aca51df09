from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from ....agents import Agent, Family
from ....agents.agrn.modulation import Base, Scale, check_modulator, describe_modulation
from ....core import Array, Description, setting
from ....core.extras import require_extra
from ....core.seeds import TRAINING, VALIDATION
from ..base import Problem, Score
from ..data import SCALING_HELP, list_data_notices
from .images import Images, Parts, load_parts

if TYPE_CHECKING:
    from .training import MakeOptimizer, Training

Model = Literal["m0", "m1", "m2", "mlp"]


class NetworkTraining(Problem):
    """Set the hyper-parameters of SGD or Adam, tensor by tensor and step by step, while a network learns.

    This is section 6.2 of Dennis Wilson's thesis. The agent is an AGRN with a copy for each tensor of
    weights or biases. A copy sees its layer's place and size and the magnitudes of its values and gradients,
    and the same of the next layer. The champion is an agent file for `NmSGD` or `NmAdam`.

    An episode is one training run. Its seed chooses one of `models`, the initial weights and the batches.
    The score is the accuracy at the end: for training episodes on the images that `fitness` names, for
    validation episodes on the validation images, and for test episodes on the test images. A run whose loss
    stops being finite scores NaN, which ranks last.

    The defaults are a small stand-in for the thesis's experiment, which takes a CIFAR folder as `data`,
    `shrink=1`, `widest=4096`, `epochs=20` and `batch=128`.
    """

    families = ("agrn",)
    version = 1
    earlier_versions: ClassVar[Mapping[int, Mapping[str, Any]]] = {0: {"scaling": "all"}}

    base: Base = setting("sgd", "The optimiser whose hyper-parameters the agent sets.")
    scale: Scale = setting(
        "linear",
        "`linear`: an output from 0 to 1 is the hyper-parameter, as in the thesis. `log`: it spans decades, "
        "which brings Adam's usual settings within evolution's reach.",
    )
    data: str = setting(
        "digits",
        "A data set's name or a CSV file, split 60:20:20, or a folder with the binary version of CIFAR-10 "
        "or CIFAR-100, a tenth of whose training images are for validation.",
    )
    scaling: Literal["training", "all"] = setting("training", SCALING_HELP)
    models: tuple[Model, ...] = setting(("m0", "m1", "m2"), "The networks to draw from.", min_length=1)
    shrink: int = setting(4, "Every hidden layer's width is divided by this.", ge=1, le=4096)
    widest: int = setting(64, "The most units or channels that a hidden layer keeps.", ge=1, le=4096)
    epochs: int = setting(6, "Passes over the training images.", ge=1, le=10_000)
    batch: int = setting(64, "Images in a step.", ge=1, le=2**16)
    fitness: Literal["training", "validation", "both"] = setting(
        "training", "The images on which training episodes are scored; `both` is the mean of the two."
    )

    def describe(self) -> Description:
        return describe_modulation(self.base, self.scale)

    def list_notices(self) -> list[str]:
        return list_data_notices(self.data, classifies=True)

    def scorer(self, family: Family) -> Score:
        require_extra("studies", "torch", type(self).__name__)
        from ....agents.neuromodulation import MODULATED

        parts, description, space = (
            load_parts(self.data, self.scaling),
            self.description,
            family.genomes(self.description),
        )
        check_modulator(Agent(family, description, space.from_vectors(space.start[None])[0]), self.base)

        def score(genome: Array, seed: int) -> float:
            optimizer = partial(MODULATED[self.base], agent=Agent(family, description, genome))
            training = self.begin(parts, optimizer, seed)
            for _ in range(self.epochs):
                training.epoch()
            return float(np.mean([training.accuracy(images) for images in self._judges(parts, seed)]))

        return score

    def begin(self, parts: Parts, make_optimizer: MakeOptimizer, seed: int) -> Training:
        """The episode with this seed, before its first epoch, under any torch optimiser."""
        from .models import build_model
        from .training import Training

        images, name = parts.training, self.models[seed % len(self.models)]
        make_model = partial(
            build_model, name, images.pixels.shape[1:], images.classes, self.shrink, self.widest
        )
        return Training(make_model, make_optimizer, images, self.batch, seed)

    def _judges(self, parts: Parts, seed: int) -> tuple[Images, ...]:
        if seed in TRAINING:
            return parts[:2] if self.fitness == "both" else (getattr(parts, self.fitness),)
        return (parts.validation if seed in VALIDATION else parts.test,)
