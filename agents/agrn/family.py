from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ...core import Array, Description, setting
from ..wiring import WiredFamily
from .decoding import Dynamics
from .genome import INTEGER_TAG_RANGE, AgrnGenomes, Encoding
from .network import RegulatoryNetwork, Start

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

MAX_REGULATORS = 1000
MAX_WARM_UP = 1000
Rate = Annotated[float, Field(ge=0, le=1000)]


class Agrn(WiredFamily):
    """An artificial gene regulatory network: proteins that raise and lower each other's concentration.

    Each protein has three tags. A source enhances a target the more, the nearer its enhancer tag is to the
    target's identifier, and inhibits it likewise through its inhibitor tag. With d that distance and U the
    tags' range, `affinity` turns d into A and `influence` turns A into a weight. Each step adds
    delta / N times the weighted sum of the sources to every output and regulator, floors it at 0 and
    normalises. The four choices give the 36 variants (s, a, f, n) of section 3.1 of Dennis Wilson's thesis;
    the defaults are the thesis's best, (1, 1, 0, 0).
    """

    default_optimizer = "grneat"

    tags: Literal["real", "integer"] = setting(
        "real", "s: reals from 0 to 1 (s = 1), or integers from 0 to 32 (s = 0)."
    )
    affinity: int = setting(
        1, "a: 0 is -beta d / U; 1 is beta (U - d) - M; 2 is beta (U - d - M).", ge=0, le=2
    )
    influence: int = setting(0, "f: 0 is exp(A); 1 is 1 + tanh(A); 2 is 2 / (1 + exp(-A)).", ge=0, le=2)
    normalization: int = setting(0, "n: 0 makes concentrations sum to 1; 1 caps each at 1.", ge=0, le=1)
    maximum: Literal["code", "thesis"] = setting(
        "code", "M: the largest d, as in the authors' program, or U less the smallest d, as in the thesis."
    )
    beta_range: tuple[Rate, Rate] = setting((0.5, 2.0), "Range of beta, the sharpness of matching.")
    delta_range: tuple[Rate, Rate] = setting((0.5, 2.0), "Range of delta, the speed of change.")
    initial_concentration: Annotated[float, Field(ge=0, le=1)] | Literal["even"] = setting(
        0.5, "Of every output and regulator at an episode's start: a number, or `even` for 1 / N."
    )
    warm_up: int = setting(0, "Steps with all inputs at 0, before an episode's first.", ge=0, le=MAX_WARM_UP)
    regulators: int = setting(1, "Regulators at the start; vector optimisers keep this many.", ge=0)
    max_regulators: int = setting(50, "The most regulators that a genome can gain.", ge=0, le=MAX_REGULATORS)
    rescale: Literal["symmetric", "unit", "none"] = WiredFamily.with_default("rescale", "unit")
    readout: Literal["direct", "pairs"] = WiredFamily.with_default("readout", "pairs")

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        if self.regulators > self.max_regulators:
            raise ValueError(f"regulators ({self.regulators}) exceeds max_regulators ({self.max_regulators})")
        if not (self.beta_range[0] < self.beta_range[1] and self.delta_range[0] < self.delta_range[1]):
            raise ValueError("beta_range and delta_range must each go from low to high")
        return self

    @property
    def start(self) -> Start:
        return Start(self.initial_concentration, self.warm_up)

    def network(self, inputs: int, outputs: int, dtype: Any = np.float32) -> RegulatoryNetwork:
        dynamics = Dynamics(self.affinity, self.influence, self.normalization, self.maximum == "thesis")
        return RegulatoryNetwork(
            self._encoding(inputs, outputs), dynamics, self.start, self.max_regulators, dtype
        )

    def genome_space(self, inputs: int, outputs: int) -> AgrnGenomes:
        return AgrnGenomes(self._encoding(inputs, outputs), self.regulators, self.max_regulators)

    def activity(self, description: Description, memory: Any) -> dict[str, dict[str, float]]:
        inputs, outputs = self.sizes(description)
        levels = self.network(inputs, outputs).concentrations(memory.network)[outputs:].tolist()
        return {
            "regulator concentrations": {f"r{index}": level for index, level in enumerate(levels)},
            "output concentrations": super().activity(description, memory)["outputs"],
        }

    def draw(self, description: Description, genome: Array, figure: SubFigure) -> None:
        from .picture import draw_network

        weights = self.network(*self.sizes(description)).weight_matrix(genome)
        wiring = self.wiring(description)
        draw_network(figure, weights, wiring.input_names, wiring.output_names)

    def _encoding(self, inputs: int, outputs: int) -> Encoding:
        integer = self.tags == "integer"
        tag_range = INTEGER_TAG_RANGE if integer else 1.0
        return Encoding(inputs, outputs, integer, tag_range, self.beta_range, self.delta_range)
