"""The contract of an agent family, and the table of families."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from ..core import Array, Controller, Description, Settings
from ..core.identity import Fingerprint
from ..core.table import Table
from .genomes import GenomeSpace

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure


class Family(Settings):
    """A kind of agent. Its fields are its settings, and are saved in the agent's file."""

    default_optimizer: ClassVar[str | None] = None
    """None for a family that needs none."""

    @abstractmethod
    def controller(self, description: Description) -> Controller: ...

    def genomes(self, description: Description) -> GenomeSpace:
        return GenomeSpace(0)

    def compute_fingerprint(self) -> Fingerprint:
        """Hashes of the user's code that a setting names. An agent file holds them."""
        return {}

    def activity(self, description: Description, memory: Any) -> dict[str, dict[str, float]]:
        """Groups of named values from lane 0 of a memory, which `explain` plots over an episode."""
        return {}

    def summary(self, description: Description, genome: Array) -> str | None:
        """What `explain` prints, such as a program's formula and the inputs that it uses."""
        return None

    def source(self, description: Description, genome: Array) -> str | None:
        """For a program: a Python module that needs only numpy, and gives the agent's very actions."""
        return None

    def draw(self, description: Description, genome: Array, figure: SubFigure) -> None:
        """Draw the agent's structure for `explain`."""
        figure.text(
            0.5, 0.5, (type(self).__doc__ or "").partition("\n")[0], ha="center", va="center", wrap=True
        )


FAMILIES: Table[Family] = Table(
    "agent",
    {
        "agrn": f"{__package__}.agrn:Agrn",
        "cgp": f"{__package__}.cgp:Cgp",
        "pcgp": f"{__package__}.cgp:Pcgp",
        "mtcgp": f"{__package__}.mtcgp:Mtcgp",
        "neat": f"{__package__}.neat:Neat",
        "sga": f"{__package__}.sga:Sga",
        "gnarl": f"{__package__}.gnarl:Gnarl",
        "kitano": f"{__package__}.kitano:Kitano",
        "cellular": f"{__package__}.cellular:Cellular",
        "age": f"{__package__}.age:Age",
        "mlp": f"{__package__}.mlp:Mlp",
        "rnn": f"{__package__}.rnn:Rnn",
        "esn": f"{__package__}.esn:Esn",
        "rstdp": f"{__package__}.rstdp:Rstdp",
        "spiking": f"{__package__}.spiking:Spiking",
        "neurodevo": f"{__package__}.neurodevo:Neurodevo",
        "random": f"{__package__}.random:Random",
        "scripted": f"{__package__}.scripted:Scripted",
    },
)
