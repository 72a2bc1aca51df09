from ...core import Array, Controller, Description, Image
from ..cgp import ProgramGenomes
from ..cgp.family import ProgramFamily
from ..export import wired_source
from .functions import CATALOGUE, PAPER_FUNCTIONS
from .interpreter import VectorInterpreter
from .screen import ScreenController
from .source import mixed_network

LEAST_LONGEST = 64
"""Arrays can grow to the size of the largest input, or to this."""


class Mtcgp(ProgramFamily):
    """Mixed-type CGP: programs whose values are scalars, vectors and matrices.

    An image's inputs are its planes, each byte divided by 256; `history`, `retina` and the settings that
    scale inputs do not apply to it. Other observations are one vector, and also their entries one by one. An
    output that is an array counts as its mean. From Wilson, Cussat-Blanc, Luga and Miller (2018).
    """

    catalogue = CATALOGUE

    nodes: int = ProgramFamily.with_default("nodes", 40)
    max_nodes: int = ProgramFamily.with_default("max_nodes", 0)
    recurrency: float = ProgramFamily.with_default("recurrency", 0.1)
    weights: bool = ProgramFamily.with_default("weights", True)
    functions: tuple[str, ...] = ProgramFamily.with_default("functions", PAPER_FUNCTIONS)

    def genome_space(self, inputs: int, outputs: int) -> ProgramGenomes:
        return super().genome_space(1 + inputs, outputs)

    def network(self, inputs: int, outputs: int) -> Controller:
        return VectorInterpreter(self.genome_space(inputs, outputs), max(inputs, LEAST_LONGEST))

    def genomes(self, description: Description) -> ProgramGenomes:
        return super().genome_space(len(self.input_names(description)), self.sizes(description)[1])

    def controller(self, description: Description) -> Controller:
        if not isinstance(image := description.observation, Image):
            return super().controller(description)
        channels = self.wiring(description).channels
        return ScreenController(self.genomes(description), image, channels, self._longest(description))

    def input_names(self, description: Description) -> list[str]:
        if not isinstance(image := description.observation, Image):
            return ["all_inputs", *super().input_names(description)]
        planes = [f"plane_{index}" for index in range(image.channels)]
        return ["red", "green", "blue"] if image.channels == 3 else planes

    def source(self, description: Description, genome: Array) -> str | None:
        is_image = isinstance(description.observation, Image)
        network = mixed_network(self.listing(description, genome), self._longest(description), is_image)
        return wired_source(self, description, network)

    def _longest(self, description: Description) -> int:
        seen = description.observation
        largest = seen.height * seen.width if isinstance(seen, Image) else self.sizes(description)[0]
        return max(largest, LEAST_LONGEST)
