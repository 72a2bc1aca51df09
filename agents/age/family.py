from string import ascii_uppercase
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import model_validator

from ...core import Array, chance, setting
from ..circuits import MAX_HIDDEN
from ..encoding import Encoding, Frame, Genes, Operators, per_child, strand
from ..encoding.genes import MAX_WEIGHT
from .devices import INPUT, LETTERS, MAX_TERMINAL, NEURON, OUTPUT, TERMINATOR, TOKEN, Plan, find_devices
from .interaction import MAX_SCORE, develop
from .variation import cross, mutate

if TYPE_CHECKING:
    from matplotlib.figure import SubFigure

ANY = -1


class Age(Encoding):
    """Analog genetic encoding (Dürr, Mattiussi and Floreano 2006): a string of letters, read as DNA is.

    Tokens mark devices and their terminals. The weight between two devices comes from how well their
    terminals align. Any string is a genome, so the operators can cut, copy and move any part of it.
    """

    operators = Operators(develop, mutate, cross)

    recurrent: bool = setting(False, "Allow loops among the neurons.")
    max_hidden: int = setting(8, "A genome with more neurons than this scores last.", ge=0, le=MAX_HIDDEN)
    max_new_letters: int = setting(
        128, "A genome can grow to twice a founder's length, and this much more.", ge=0, le=100_000
    )
    first_neurons: int = setting(2, "Neurons in a founder.", ge=0, le=MAX_HIDDEN)
    terminal_length: int = setting(20, "Letters in a fresh terminal.", ge=1, le=MAX_TERMINAL)
    weight_unit: float = setting(0.2, "The weight for scores that differ by 1.", gt=0, le=100)
    weight_growth: float = setting(
        1.0, "Each further point adds this many times what the last added.", ge=1, le=2
    )
    substitutions: float = per_child(3.0, "Letters replaced")
    insertions: float = per_child(1.0, "Letters inserted")
    deletions: float = per_child(1.0, "Letters deleted")
    delete_fragment: float = chance(0.03, "Chance that a child loses a fragment.")
    transpose_fragment: float = chance(0.03, "Chance that one moves.")
    duplicate_fragment: float = chance(0.03, "Chance that one is copied to another place.")
    fragment_length: int = setting(32, "The most letters in a fragment.", ge=1, le=10_000)
    insert_device: float = chance(0.03, "Chance that a child gains a random neuron.")
    duplicate_genome: float = chance(0.002, "Chance that its whole genome is doubled.")

    @model_validator(mode="after")
    def _check_founders(self) -> Self:
        if self.first_neurons > self.max_hidden:
            raise ValueError("first_neurons must not exceed max_hidden")
        return self

    def genes(self, frame: Frame) -> dict[str, Genes]:
        terminal = [*[ANY] * self.terminal_length, *TERMINATOR]
        letters = np.array(
            [*INPUT, *terminal] * frame.inputs
            + [*OUTPUT, *terminal] * frame.outputs
            + [*NEURON, *terminal, *terminal] * self.first_neurons
        )
        founders = Genes(letters.clip(0), np.where(letters == ANY, LETTERS, letters), 0, LETTERS - 1, True)
        return {"letters": strand(founders, self.max_new_letters)}

    def plan(self, frame: Frame) -> Plan:
        steps = np.cumprod([self.weight_unit, *[self.weight_growth] * (MAX_SCORE - 1)])
        sources, targets = (np.empty((count, 2), np.int64) for count in frame.shape)
        return self.filled(
            Plan,
            frame=frame,
            strengths=np.cumsum([0.0, *steps]).clip(max=MAX_WEIGHT),
            sources=sources,
            targets=targets,
            spare=np.empty(max(self.fragment_length, 2 * MAX_TERMINAL + 3 * TOKEN)),
        )

    def spell(self, frame: Frame, parts: dict[str, Array]) -> str:
        return "".join(ascii_uppercase[letter] for letter in parts["letters"])

    def draw_genome(self, frame: Frame, parts: dict[str, Array], names: list[str], figure: SubFigure) -> None:
        from .picture import draw_letters

        plan, letters = self.plan(frame), parts["letters"]
        find_devices(frame, np.array([len(letters), *letters], float), plan.sources, plan.targets)
        draw_letters(figure, frame, self.spell(frame, parts), plan.sources - 1, plan.targets - 1)
