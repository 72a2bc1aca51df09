from collections import deque
from typing import Any, ClassVar

import numpy as np

from ..agents import Agent
from ..agents.random import Random
from ..agents.scripted import Scripted
from ..core import setting
from ..envs.batch import Batch
from ..envs.foraging import RobotForaging
from ..envs.grown_foraging import GrownForaging
from ..evolution.episode import final_tallies, play_episode
from ..evolution.scoring import episode_seeds
from .development import Change, champion, gallery, tested, watched
from .notebook import Notebook
from .study import Study

SHAPES, FAULTS = ("symmetry", "clustering"), ("blind", "mirrored")


class Topology(Study):
    """Can evolution shape a grown network, and does a brain grown for foraging use the robot's sensors?

    AGRNs guide the axons of GrownForaging's 512 neurons under three fitnesses: the network's symmetry, its
    clustering, and the food that the robot eats. Each forager is then tested on the same arenas with its
    sensors cut off, and with them swapped left for right. The first also takes away their drive to the
    network; only a loss under the second shows steering. Section 5.4 of Dennis Wilson's thesis reports that
    the two measures give different topologies, and that evolution often settles on a blind straight run.
    """

    quick: ClassVar[dict[str, Any]] = {
        "foragers": 1,
        "shape_runs": 1,
        "forager_evaluations": 1,
        "shape_evaluations": 1,
        "layouts": 2,
        "forager_steps": 10,
        "shape_steps": 10,
    }
    full: ClassVar[dict[str, Any]] = {
        "foragers": 10,
        "forager_evaluations": 146_000,
        "shape_runs": 10,
        "shape_evaluations": 146_000,
        "shape_steps": 600,
        "layouts": 100,
    }

    foragers: int = setting(3, "Runs on the fitness `food`, with seeds from 0.", ge=1, le=1000)
    forager_evaluations: int = setting(320, "Training episodes in each.", ge=1, le=10**8)
    forager_steps: int = setting(600, "Steps of 5 ms in their episodes.", ge=1, le=10_000)
    shape_runs: int = setting(2, "Runs on each of `symmetry` and `clustering`.", ge=1, le=1000)
    shape_evaluations: int = setting(448, "Training episodes in each.", ge=1, le=10**8)
    shape_steps: int = setting(100, "Steps in their episodes.", ge=1, le=10_000)
    layouts: int = setting(20, "Test arenas for each forager.", ge=2, le=10_000)

    def run(self, notebook: Notebook) -> None:
        task = GrownForaging(max_episode_steps=self.forager_steps)
        foragers = self._evolve(notebook, task, self.foragers, self.forager_evaluations)
        shapers: dict[str, Agent] = {}
        for shape in SHAPES:
            shaping = task.replace(fitness=shape, max_episode_steps=self.shape_steps)
            shapers |= self._evolve(notebook, shaping, self.shape_runs, self.shape_evaluations)
        self._report_shapes(notebook, shapers | foragers)
        self._report_foraging(notebook, foragers, task)

    def _evolve(
        self, notebook: Notebook, task: GrownForaging, runs: int, evaluations: int
    ) -> dict[str, Agent]:
        names = [f"{task.fitness}, seed {seed}" for seed in range(runs)]
        return {name: champion(notebook, name, task, seed, evaluations) for seed, name in enumerate(names)}

    def _report_shapes(self, notebook: Notebook, agents: dict[str, Agent]) -> None:
        rows, frames = [], {}
        for name, agent in agents.items():
            task = GrownForaging(**agent.description.constants)
            end: Batch = deque(watched(agent, task), maxlen=1)[0]
            tallies, measures = task.tallies(end.state, 0), task.topology(end.state, 0)
            rows.append((name, *(measures[shape] for shape in SHAPES), tallies["synapses"], tallies["cones"]))
            frames[name] = end.draw(0)
        notebook.heading("Topologies")
        notebook.text(
            "Each champion's network at the end of the first test episode. A measure is a tenth as large if "
            "no input reaches an output."
        )
        notebook.table(("Evolved for", "Symmetry", "Clustering", "Synapses", "Cones"), rows)
        gallery(
            notebook, "brains", frames, "The same networks. An axon has the colour of its neuron's layer."
        )

    def _report_foraging(self, notebook: Notebook, foragers: dict[str, Agent], task: GrownForaging) -> None:
        rows, scores, losers = [], [], dict.fromkeys(FAULTS, 0)
        for name, agent in foragers.items():
            seeing, changes = tested(notebook, f"{name}, seeing", agent, task, self.layouts), []
            for fault in FAULTS:
                faulty = tested(
                    notebook, f"{name}, {fault}", agent, task.replace(**{fault: True}), self.layouts
                )
                changes.append(Change.between(seeing["score"], faulty["score"]))
                losers[fault] += changes[-1].is_loss
            scores.append(seeing["score"].mean())
            rows.append((name, scores[-1], seeing["distance"].mean(), *changes))
        notebook.heading("Foraging")
        notebook.text("Means over the test arenas. A change in the items eaten has its 95% interval.")
        notebook.table(("Evolved for", "Eaten", "Distance", "Change, blind", "Change, mirrored"), rows)
        random, straight, script = notebook.measure("wheels", self._direct_drivers)
        notebook.text(
            f"The median forager eats {np.median(scores):.1f}. On the same arenas, random wheel speeds eat "
            f"{random:.1f}, a straight run {straight:.1f}, and RobotForaging's script {script:.1f}. Of "
            f"{len(foragers)} foragers, the number that eat less, beyond the interval, is {losers['blind']} "
            f"blind and {losers['mirrored']} mirrored."
        )

    def _direct_drivers(self) -> list[float]:
        task, seeds = (
            RobotForaging(max_episode_steps=self.forager_steps),
            episode_seeds(self.layouts).tolist(),
        )
        random, script = (
            final_tallies(Agent(family, task.description, np.zeros(0)), task, seeds)["score"]
            for family in (Random(), Scripted())
        )
        straight = [list(play_episode(task, seed, lambda *_: (1.0, 1.0)))[-1].total for seed in seeds]
        return [float(np.mean(scores)) for scores in (random, straight, script)]
