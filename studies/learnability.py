from functools import partial
from threading import Event
from typing import Any, ClassVar

import numpy as np

from ..core import Array, setting
from ..core.seeds import FIRST_TEST_SEED
from ..evolution import configure
from ..evolution.loop import Loop
from ..evolution.problems.learned_regression import LearnedRegression
from ..evolution.workers import Workers
from .estimates import band, with_interval
from .figures import grid
from .notebook import Notebook
from .study import Study

COLORS = {0: "#7f7f7f", 1: "#3b7fbf", 10: "#d9730d"}
"""By the epochs of learning in a life."""
LONGEST = max(COLORS)
ROWS = ("training", "test")
Runs = dict[int, dict[str, Array]]
"""By epochs: each measurement, with the run as its last axis."""


def _named(epochs: int) -> str:
    return f"{epochs} epoch{'' if epochs == 1 else 's'}"


class Learnability(Study):
    """Does evolution favour networks that learn well over networks that are born good?

    GRNEAT evolves differentiable AGRNs on LearnedRegression, with 0, 1 or 10 epochs of Adam before each is
    scored. What is learnt is not inherited. Section 7.3 of Dennis Wilson's thesis does this on Boston
    housing, which scikit-learn does not ship, and shows in a plot that the 10-epoch evolution favours
    individuals who learn well, even at the cost of their error at birth. Errors here are mean squared errors
    of a target scaled to [0, 1], as medians over runs, with 95% bootstrap intervals from 5 runs up.
    """

    quick: ClassVar[dict[str, Any]] = {"runs": 2, "generations": 3}
    full: ClassVar[dict[str, Any]] = {}

    data: str = LearnedRegression.with_default("data", "disease progression")
    runs: int = setting(10, "Runs for each length of life, with seeds from 0.", ge=1, le=1000)
    generations: int = setting(50, "Generations of 50 in each, under the preset `paper`.", ge=1, le=100_000)

    def run(self, notebook: Notebook) -> None:
        problem, runs = LearnedRegression(data=self.data, epochs=LONGEST), Runs()
        for epochs in COLORS:
            each = [
                notebook.measure(
                    f"{_named(epochs)}, seed {seed}",
                    partial(self._evolve, problem, epochs, seed, notebook.workers),
                )
                for seed in range(self.runs)
            ]
            runs[epochs] = {name: np.stack([run[name] for run in each], axis=-1) for name in each[0]}
        self._report_evolution(notebook, runs, problem)
        self._report_learning(notebook, runs)

    def _evolve(self, problem: LearnedRegression, epochs: int, seed: int, workers: int) -> dict[str, Any]:
        """Each generation's best, in a life with new batches, and the last one's errors in a long life."""
        own, (training, _, test) = problem.replace(epochs=epochs), problem.load_scaled_parts()
        config = configure(own, "agrn", preset="paper", seed=seed, settings={"validation_share": 0})
        errors = []
        with Workers(workers) as cores:
            loop = Loop(config, cores)
            for _ in range(self.generations):
                loop.advance(Event())
                life = own.life(*loop.champion()[0], training, FIRST_TEST_SEED)
                errors.append([learner.error(*training) for learner in life])
        life = problem.life(*loop.champion()[0], training, FIRST_TEST_SEED)
        on_training, on_test = np.array([(each.error(*training), each.error(*test)) for each in life]).T
        before, after = np.array(errors).T[[0, -1]]
        return {"before": before, "after": after, "training": on_training, "test": on_test}

    def _report_evolution(self, notebook: Notebook, runs: Runs, problem: LearnedRegression) -> None:
        notebook.heading("Error before and after learning")
        notebook.text("The best of the last generation, with the life that it was evolved for.")
        notebook.table(
            ("Evolved with", "Training, at birth", "Training, after", "Test, at birth", "Test, after"),
            (
                (_named(epochs), *(with_interval(run[rows][age], 4) for rows in ROWS for age in (0, epochs)))
                for epochs, run in runs.items()
            ),
        )
        mean, linear = _plain_fits(problem)
        notebook.text(
            f"Predicting the mean gives {mean[0]:.4f} on the training rows and {mean[1]:.4f} on the test "
            f"rows, and least squares {linear[0]:.4f} and {linear[1]:.4f}."
        )
        figure, panels = _panels("Before learning", "After learning")
        for axes, moment in zip(panels, ("before", "after"), strict=True):
            for epochs, run in runs.items():
                band(axes, 1 + np.arange(self.generations), run[moment], COLORS[epochs], _named(epochs))
            axes.axhline(linear[0], color="black", linestyle=":", linewidth=1, label="least squares")
            axes.set_xlabel("generation")
        panels[-1].legend(title="evolved with", frameon=False)
        notebook.figure(
            "evolution", figure, "The training error of each generation's best (thesis, Figure 7.3)."
        )

    def _report_learning(self, notebook: Notebook, runs: Runs) -> None:
        notebook.heading("Learnability")
        notebook.text(
            f"Every last generation's best is now given {LONGEST} epochs. Each figure is a training error "
            "of the 10-epoch evolution less that of the evolution without learning, from the same first "
            "generation."
        )
        learners, innate = runs[LONGEST]["training"], runs[0]["training"]
        gaps = learners - innate
        notebook.table(
            ("Difference in", "Thesis", "Ours", "Runs in which it is higher"),
            (
                (name, claim, with_interval(gap, 4), f"{(gap > 0).sum()} of {self.runs}")
                for name, claim, gap in (
                    ("error at birth", "higher", gaps[0]),
                    ("error removed by learning", "higher", gaps[0] - gaps[-1]),
                    ("error after learning", "not stated", gaps[-1]),
                )
            ),
        )
        figure, panels = _panels("Training rows", "Test rows")
        for axes, rows in zip(panels, ROWS, strict=True):
            for epochs, run in runs.items():
                band(axes, np.arange(LONGEST + 1), run[rows], COLORS[epochs], _named(epochs))
            axes.set_xlabel("epochs of learning")
        panels[-1].legend(title="evolved with", frameon=False)
        notebook.figure("learning", figure, "The same networks as they learn.")


def _plain_fits(problem: LearnedRegression) -> list[list[float]]:
    """The training and test errors of the mean, and of least squares."""
    training, _, test = problem.load_scaled_parts()
    fits = []
    for columns in (1, None):
        tables = [np.insert(part.features, 0, 1.0, axis=1)[:, :columns] for part in (training, test)]
        weights = np.linalg.lstsq(tables[0], training.targets)[0]
        misses = (
            table @ weights - part.targets for table, part in zip(tables, (training, test), strict=True)
        )
        fits.append([float(np.square(miss).mean()) for miss in misses])
    return fits


def _panels(*titles: str) -> tuple[Any, Any]:
    figure, (panels,) = grid(1, len(titles), (11, 4.2), sharey=True)
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(title, loc="left")
    panels[0].set_ylabel("mean squared error")
    return figure, panels
