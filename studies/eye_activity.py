from typing import Any, ClassVar

import numpy as np

from ..agents import Agent
from ..agents.scripted import Scripted
from ..core import setting
from ..envs.eye_patterning import EyePatterning
from .development import Change, Tallies, champion, gallery, tested
from .estimates import with_interval
from .eye_figures import draw_morphogens, draw_rasters, draw_synapses, record
from .notebook import Notebook
from .study import Study

NORMAL, DISRUPTED, SILENT = "normal", ("left_disrupted", "right_disrupted", "both_disrupted"), "silent"
STIMULI = (NORMAL, *DISRUPTED, SILENT)
FIGURES = ("score", "crossed", "wrong")


class EyeActivity(Study):
    """Does an evolved rule of development come to depend on the pattern of the eyes' activity?

    AGRNs are evolved on EyePatterning with the eyes firing in alternating bursts. Each champion then grows
    axons on the same test layouts with one eye or both firing at random, at the same mean rate, and with both
    silent. Nothing in the fitness asks for a dependence. Section 5.3 of Dennis Wilson's thesis reports, for
    one champion, that disrupting an eye costs crossed synapses, and that disrupting both leaves fewer crossed
    than wrong.
    """

    quick: ClassVar[dict[str, Any]] = {"runs": 1, "evaluations": 1, "layouts": 2, "steps": 40}
    full: ClassVar[dict[str, Any]] = {"runs": 10, "evaluations": 146_000}

    runs: int = setting(5, "Runs, with seeds from 0. The thesis has 10.", ge=1, le=1000)
    evaluations: int = setting(9450, "Training episodes in a run.", ge=1, le=10**8)
    layouts: int = setting(100, "Test layouts for each champion and stimulus.", ge=2, le=10_000)
    steps: int = setting(600, "Steps of 5 ms in an episode.", ge=4, le=10_000)

    def run(self, notebook: Notebook) -> None:
        task = EyePatterning(max_episode_steps=self.steps)
        agents = {
            f"seed {seed}": champion(notebook, f"seed {seed}", task, seed, self.evaluations)
            for seed in range(self.runs)
        }
        runs = {name: self._test(notebook, name, agent, task) for name, agent in agents.items()}
        script = self._test(notebook, "script", Agent(Scripted(), task.description, np.zeros(0)), task)
        self._tabulate(notebook, runs, script)
        self._conclude(notebook, runs)
        ranking = sorted(runs, key=lambda name: runs[name][NORMAL]["score"].mean())
        median = ranking[len(ranking) // 2]
        self._draw(notebook, median, agents[median], task)

    def _test(self, notebook: Notebook, name: str, agent: Agent, task: EyePatterning) -> dict[str, Tallies]:
        return {
            stimulus: tested(
                notebook, f"{name}, {stimulus}", agent, task.replace(stimulus=stimulus), self.layouts
            )
            for stimulus in STIMULI
        }

    def _tabulate(
        self, notebook: Notebook, runs: dict[str, dict[str, Tallies]], script: dict[str, Tallies]
    ) -> None:
        def cell(tallies: Tallies) -> str:
            return "{:.1f} ({:.1f} / {:.1f})".format(*(tallies[figure].mean() for figure in FIGURES))

        everyone = runs | {"script": script}
        notebook.heading("Scores")
        notebook.text(
            "The mean score, with the crossed and the wrong synapses in brackets. Connecting all 40 axons to "
            "random sides scores 22 (20 / 20)."
        )
        notebook.table(
            ("Agent", *STIMULI), [(name, *map(cell, results.values())) for name, results in everyone.items()]
        )
        scores = np.array([results[NORMAL]["score"].mean() for results in runs.values()])
        notebook.text(f"The median run scores {with_interval(scores, 1)} under the normal stimulus.")
        notebook.heading("Dependence on activity")
        notebook.text("The change in crossed synapses from the normal stimulus, with its 95% interval.")
        notebook.table(
            ("Agent", *STIMULI[1:]),
            [(name, *(_change(results, each) for each in STIMULI[1:])) for name, results in everyone.items()],
        )

    def _conclude(self, notebook: Notebook, runs: dict[str, dict[str, Tallies]]) -> None:
        def losers(stimulus: str) -> int:
            return sum(_change(results, stimulus).is_loss for results in runs.values())

        ends = [results["both_disrupted"] for results in runs.values()]
        overturned = sum(end["crossed"].mean() < end["wrong"].mean() for end in ends)
        left, right, both = map(losers, DISRUPTED)
        notebook.text(
            f"Of {len(runs)} champions, the number that lose crossed synapses beyond that interval is {left} "
            f"with the left eye disrupted, {right} with the right, {both} with both, and {losers(SILENT)} in "
            f"silence. With both disrupted, the number left with fewer crossed than wrong is {overturned}."
        )

    def _draw(self, notebook: Notebook, name: str, agent: Agent, task: EyePatterning) -> None:
        records = {
            stimulus: record(agent, task.replace(stimulus=stimulus, stops_when_wired=False))
            for stimulus in (NORMAL, *DISRUPTED)
        }
        notebook.heading(f"The median champion, {name}, on the first test layout")
        frames = {stimulus: each.frame for stimulus, each in records.items()}
        gallery(notebook, "topology", frames, "The axons at the end. The left eye's are gold.")
        notebook.figure(
            "morphogens",
            draw_morphogens(records[NORMAL]),
            "Each morphogen under the normal stimulus, averaged from front to back.",
        )
        notebook.figure("rasters", draw_rasters(records), "Spikes. A brain neuron has its input's colour.")
        notebook.figure("synapses", draw_synapses(records), "Synapses over time, by eye.")


def _change(results: dict[str, Tallies], stimulus: str) -> Change:
    return Change.between(results[NORMAL]["crossed"], results[stimulus]["crossed"])
