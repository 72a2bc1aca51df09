from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ..agents.spiking.dopamine import METHODS, MethodName
from ..core import Array, setting
from .distal_reward import A, B, DistalReward, Trial
from .estimates import band, with_interval
from .figures import grid
from .notebook import Notebook
from .study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLORS = {"A": "#c0392b", "B": "#2166ac"}


class Conditioning(Study):
    """Can a network learn from a reward that comes up to a second after the spikes that earned it?

    This is Izhikevich's instrumental conditioning (2007), as section 6.1.3 of Dennis Wilson's thesis runs it
    for six methods. Of 1,000 randomly wired neurons, 50 are stimulated every 10 s. In the first half of the
    trials the network is rewarded if group A then outfires group B within 20 ms, and in the second half if B
    outfires A. A method that learns raises the weights from the stimulated neurons to the rewarded group.
    """

    quick: ClassVar[dict[str, Any]] = {"runs": 2, "trials": 4}
    full: ClassVar[dict[str, Any]] = {"runs": 20, "stimulus": 15.0, "absorption": 0.001}

    runs: int = setting(10, "Networks for each method, with seeds from 0. The thesis has 20.", ge=1, le=1000)
    trials: int = setting(400, "Trials in each half.", ge=4, le=10_000)
    stimulus: float = setting(17.0, "The stimulus's current. The thesis has 15.", ge=0, le=100)
    absorption: float = setting(
        0.005, "Dopamine absorbed per ms, where it lingers: Izhikevich's. The thesis has 0.001.", gt=0, le=1
    )

    def run(self, notebook: Notebook) -> None:
        with ThreadPoolExecutor(notebook.workers) as threads:
            histories = {name: self._histories(name, notebook, threads) for name in METHODS}
        notebook.heading("Weights")
        notebook.figure(
            "weights",
            self._draw(histories),
            "The mean weight from the stimulated neurons to each group: the median run and its 95% interval.",
        )
        notebook.heading("Results")
        notebook.text(
            "The lead is the mean weight to A less that to B. Rewarded trials are counted over the last "
            "quarter of each half; ties earn nothing, so chance is below 50%. Each figure is the median over "
            "runs, with a 95% bootstrap interval where there are at least five."
        )
        header = "Lead at the switch", "Lead at the end", "A rewarded, %", "B rewarded, %", "Firing, Hz"
        notebook.table(
            ("Method", *header), [(name, *self._figures(runs)) for name, runs in histories.items()]
        )

    def history(self, name: MethodName, seed: int) -> list[Trial]:
        """One network's trials."""
        method = METHODS[name]
        if method.absorption < 1:
            method = method._replace(absorption=self.absorption)
        experiment = DistalReward(method, seed, self.stimulus)
        return [experiment.trial(wanted) for wanted in (A, B) for _ in range(self.trials)]

    def _histories(
        self, name: MethodName, notebook: Notebook, threads: ThreadPoolExecutor
    ) -> dict[str, Array]:
        """Each field of a trial, by trial and run."""

        def measure(seed: int) -> Any:
            return notebook.measure(f"{name}, seed {seed}", lambda: self.history(name, seed))

        return dict(zip(Trial._fields, np.array(list(threads.map(measure, range(self.runs)))).T, strict=True))

    def _figures(self, runs: dict[str, Array]) -> list[str]:
        lead, ends = runs["weight_a"] - runs["weight_b"], (self.trials, 2 * self.trials)
        return [
            *(with_interval(lead[end - 1], 2) for end in ends),
            *(with_interval(100 * runs["rewarded"][end - self.trials // 4 : end].mean(0), 0) for end in ends),
            with_interval(runs["rate"].mean(0), 2),
        ]

    def _draw(self, histories: dict[str, dict[str, Array]]) -> Figure:
        figure, panels = grid(2, 3, (11, 6), sharex=True, sharey=True)
        for axes, (name, runs) in zip(panels.flat, histories.items(), strict=True):
            for half, (group, color) in enumerate(COLORS.items()):
                axes.axvspan(
                    half * self.trials, (half + 1) * self.trials, color=color, alpha=0.04, linewidth=0
                )
                band(
                    axes,
                    np.arange(2 * self.trials) + 1,
                    runs[f"weight_{group.lower()}"],
                    color,
                    f"to {group}",
                )
            axes.set_title(name, loc="left")
            axes.margins(x=0)
        panels[0, 0].legend(frameon=False)
        figure.supxlabel("trial: A is rewarded in the first half, and B in the second")
        figure.supylabel("mean weight")
        return figure
