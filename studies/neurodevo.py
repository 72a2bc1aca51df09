from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..agents import Agent
from ..agents import neurodevo as brains
from ..core import Array, setting
from ..core.seeds import FIRST_TEST_SEED
from ..evolution import evolve
from ..evolution.problems.learned_classification import LearnedClassification, School
from ..evolution.scoring import episode_seeds
from .estimates import with_interval
from .neurodevo_figures import draw_brains, draw_evolution, draw_lives
from .notebook import Notebook
from .study import Study

PERMUTED_EPOCHS = 2
"""Under permuted labels an evaluation is three lives, so evolution keeps them short."""
CURVE_POINTS, GOOD = 50, 0.9


class Method(NamedTuple):
    preset: str
    permutes: bool
    budget: str
    """The study's setting that holds its evaluations."""


METHODS = {
    "random start": Method("paper", False, "random_evaluations"),
    "wired start": Method("default", False, "wired_evaluations"),
    "wired start, permuted": Method("default", True, "permuted_evaluations"),
    "learning rule, permuted": Method("learning-rule", True, "rule_evaluations"),
}
WRITTEN = {"Hebbian, permuted": "hebbian", "spiking, permuted": "spiking"}


class Neurodevo(Study):
    """Does evolution find a brain that learns to classify iris, or one that is born knowing the answer?

    A brain answers the training rows for five epochs, and is rewarded when it is right. Section 7.2 of Dennis
    Wilson's thesis evolves all ten functions from random programs, as the first method does here. The second
    starts from programs that pass the inputs on. The others give the classes new labels in each life, so that
    no answer can be stored: one evolves all ten functions, and one only the rule that changes the weights of
    the written Hebbian circuit. The two written function sets are tested alike, with no evolution.
    """

    quick: ClassVar[dict[str, Any]] = {
        "runs": 1,
        **{method.budget: 101 for method in METHODS.values()},
        "rule_evaluations": 1,
        "lives": 2,
    }
    full: ClassVar[dict[str, Any]] = {"runs": 10, **{method.budget: 900_000 for method in METHODS.values()}}

    runs: int = setting(5, "Runs of each method, with seeds from 0.", ge=1, le=1000)
    random_evaluations: int = setting(
        15_000, "Evaluations in a run from a random start. The author's code allows 900,000.", ge=1, le=10**9
    )
    wired_evaluations: int = setting(40_000, "The same from a wired start.", ge=1, le=10**9)
    permuted_evaluations: int = setting(15_000, "The same with permuted labels.", ge=1, le=10**9)
    rule_evaluations: int = setting(4000, "The same for the learning rule alone.", ge=1, le=10**9)
    lives: int = setting(30, "Test seeds for each brain.", ge=1, le=10_000)

    def run(self, notebook: Notebook) -> None:
        runs = {name: [self._evolve(notebook, name, seed) for seed in range(self.runs)] for name in METHODS}
        agents = {name: [Agent.from_json(run["champion"]) for run in each] for name, each in runs.items()}
        description = LearnedClassification(permute_labels=True).description
        for name, function_set in WRITTEN.items():
            family = brains.Neurodevo(evolved=(), function_set=function_set)
            agents[name] = [Agent(family, description, np.zeros(family.genomes(description).shape))]
        exams = {name: self._examine(notebook, name, each) for name, each in agents.items()}
        notebook.heading("Evolution")
        notebook.figure(
            "evolution",
            draw_evolution({name: [np.array(run["curve"]) for run in each] for name, each in runs.items()}),
            "As figure 7.1 of the thesis: each run's best and mean fitness. A mean is below chance because "
            "some brains overspend their operations, which costs 1. With permuted labels, the lives in "
            f"evolution have {PERMUTED_EPOCHS} epochs.",
        )
        self._report_learning(notebook, exams)
        self._report_brains(notebook, {name: each[_best(exams[name])] for name, each in agents.items()})

    def _evolve(self, notebook: Notebook, name: str, seed: int) -> dict[str, Any]:
        method = METHODS[name]
        task = LearnedClassification(permute_labels=method.permutes)

        def take() -> dict[str, Any]:
            log: list[Any] = []
            run = evolve(
                task.replace(epochs=PERMUTED_EPOCHS) if method.permutes else task,
                "neurodevo",
                preset=method.preset,
                settings={"test_episodes": 1},
                seed=seed,
                evaluations=getattr(self, method.budget),
                workers=notebook.workers,
                progress=log.append,
            )
            curve = np.array([(row["generation"], row["best"], row["mean"]) for row in log])
            stretches = np.array_split(curve, min(len(curve), CURVE_POINTS))
            return {
                "champion": run.champion.to_json(),
                "curve": [part.mean(0).tolist() for part in stretches],
            }

        return notebook.measure(f"{name}, seed {seed}", take)

    def _examine(self, notebook: Notebook, name: str, agents: list[Agent]) -> dict[str, Array]:
        """Each figure, by run."""

        def take(agent: Agent) -> dict[str, Any]:
            school, seeds = _school(agent), episode_seeds(self.lives).tolist()

            def mean(**options: Any) -> Array:
                return np.mean([school.teach(agent.genome, seed, **options).accuracies for seed in seeds], 0)

            *epochs, after = mean().tolist()
            before, unrewarded = mean(rewarded=False, epochs=0)[-1], mean(rewarded=False)[-1]
            return {"epochs": epochs, "before": before, "after": after, "unrewarded": unrewarded}

        taken = [
            notebook.measure(f"{name}, test {index}", lambda agent=agent: take(agent))
            for index, agent in enumerate(agents)
        ]
        return {figure: np.array([each[figure] for each in taken]) for figure in taken[0]}

    def _report_learning(self, notebook: Notebook, exams: dict[str, dict[str, Array]]) -> None:
        notebook.heading("Before and after learning")
        notebook.text(
            "Accuracy in percent: the median over runs, with a 95% bootstrap interval from five runs up. "
            "Evolution sees 90 rows, its champion is chosen on 30 more, and the last 30 are the test. "
            "*Before* is a newborn's accuracy on the test rows, with no reward. *After* follows five epochs. "
            "*Unrewarded* follows five epochs with no reward, and so equals *after* in a brain that only "
            "matures. Chance is 33."
        )
        rows: list[Any] = [("thesis, in words only", '"properly classifies"', '"high"', *"----")]
        for name, exam in exams.items():
            figures = exam["epochs"][:, -1], exam["before"], exam["after"], exam["unrewarded"]
            good = f"{np.count_nonzero(exam['after'] >= GOOD - 1e-9)} of {len(exam['after'])}"
            best = f"{100 * exam['after'][_best(exam)]:.0f}"
            rows.append((name, *(with_interval(100 * figure, 0) for figure in figures), best, good))
        header = "Last epoch", "Before", "After", "Unrewarded", "After, fittest run", "Runs with 90 after"
        notebook.table(("Method", *header), rows)
        notebook.figure(
            "lives",
            draw_lives(exams),
            "As figure 7.2 of the thesis: each champion's accuracy through its life. The lines are the "
            "training rows, and the dots the test rows.",
        )

    def _report_brains(self, notebook: Notebook, agents: dict[str, Agent]) -> None:
        grown = {}
        for name, agent in agents.items():
            school = _school(agent)
            school.teach(agent.genome, FIRST_TEST_SEED)
            grown[name] = school.brain()
        notebook.heading("Brains")
        notebook.figure(
            "brains", draw_brains(grown), "The fittest champion of each method, as its life ends."
        )
        for name in ("wired start", "learning rule, permuted"):
            agent = agents[name]
            notebook.text(f"The functions of *{name}*:")
            notebook.text(f"```text\n{agent.family.summary(agent.description, agent.genome)}\n```")


def _school(agent: Agent) -> School:
    permutes = agent.description.constants["permute_labels"]
    return School(LearnedClassification(permute_labels=permutes), agent.family)


def _best(exam: dict[str, Array]) -> int:
    """By the training rows, so that the test chooses nothing."""
    return int(exam["epochs"][:, -1].argmax())
