from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any, ClassVar, Literal, get_args

import numpy as np

from ..core import Array, setting
from ..evolution import evolve
from ..leaderboard.statistics import interval
from .figures import grid
from .notebook import Notebook
from .study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TaskName = Literal["FrequencyDoubling", "LowPass", "GridCoverage", "FlappyBird", "ShipEscape"]
FACTORS = {"s": 2, "a": 3, "f": 3, "n": 2}
"""The four choices, and how many forms each has."""
VARIANTS = list(product(*map(range, FACTORS.values())))
PROGRAMS = {"repaired": False, "with the defects": True}
COLORS = {"repaired": "#2166ac", "with the defects": "#c0392b"}
FITNESS, HELD_OUT = range(2)

THESIS_TOP_FIVE = {
    (1, 1, 0, 0): 0.738,
    (1, 0, 1, 0): 0.727,
    (1, 0, 0, 0): 0.710,
    (1, 1, 2, 0): 0.704,
    (1, 2, 1, 0): 0.697,
}
THESIS_ANOVA = {
    "FrequencyDoubling": (9.2e-38, 1.1e-8, 1.2e-3, 1.6e-7),
    "LowPass": (3.0e-16, 0.012, 0.725, 0.544),
    "GridCoverage": (2.6e-18, 0.046, 0.080, 3.6e-17),
    "FlappyBird": (8.8e-20, 0.089, 0.233, 0.062),
    "ShipEscape": (1.2e-16, 0.175, 0.715, 0.150),
}
"""Tables 3.3 and 3.4 of the thesis."""


def chance_to_beat(first: Array, second: Array) -> Array:
    """Equation 3.17 of the thesis, for normal distributions fitted to the runs on the last axis."""
    from scipy.special import ndtr

    lead, spread = first.mean(-1) - second.mean(-1), np.sqrt(first.var(-1) + second.var(-1))
    return ndtr(lead / np.maximum(spread, 1e-12))


def competitive_scores(runs: Array, factor: int) -> Array:
    """For each form of a factor, its mean chance to beat a variant that differs in that factor alone.

    `runs` has the axes s, a, f, n and run.
    """
    forms = np.moveaxis(runs, factor, 0).reshape(runs.shape[factor], -1, runs.shape[-1])
    return _against_the_others(forms).mean(-1)


def overall_scores(runs: Array) -> Array:
    """Each variant's mean chance to beat another, over the tasks on the first axis."""
    return _against_the_others(runs.reshape(len(runs), len(VARIANTS), -1).swapaxes(0, 1)).mean(-1)


def _against_the_others(rivals: Array) -> Array:
    """A rival's chance against itself is one half, and is left out."""
    return (chance_to_beat(rivals[:, None], rivals).sum(1) - 0.5) / (len(rivals) - 1)


def anova(runs: Array, factor: int) -> float:
    """The p value of a one-way analysis of variance, with one group for each form of the factor."""
    from scipy.stats import f_oneway

    groups = np.moveaxis(runs, factor, 0).reshape(runs.shape[factor], -1)
    return float(f_oneway(*groups).pvalue) if np.ptp(groups) else 1.0


def real_against_integer(runs: Array) -> tuple[float, Array | None]:
    """The competitive score of real tags and its interval. The first axis is s, and the last the runs."""

    def score(*cells: Array) -> Array:
        integer, real = np.split(np.array(cells), 2)
        return chance_to_beat(real, integer).mean(0)

    cells = runs.reshape(-1, runs.shape[-1])
    value, bounds = float(score(*cells)), interval(score, *cells)
    # Resampling few runs narrows their spread and exaggerates the score, so only the width is kept.
    return value, None if bounds is None else value + bounds - bounds.mean()


class AgrnVariants(Study):
    """Which of the AGRN's 36 variants evolve best, and do real tags still win once GRNEAT is repaired?

    This is section 3.1 of Dennis Wilson's thesis. A variant is (s, a, f, n): integer (0) or real (1) tags,
    one of three affinities, one of three influences, and concentrations that sum to 1 (0) or are capped
    (1). Each evolves on five tasks with the `paper` preset, twice: with GRNEAT repaired, and with the two
    defects of the authors' program. The first makes the distance between any two proteins 0 for real tags.
    The second makes an unaligned regulator cost 32 times more for integer tags.
    """

    quick: ClassVar[dict[str, Any]] = {
        "tasks": ("GridCoverage",),
        "runs": 2,
        "population": 8,
        "evaluations": 16,
    }
    full: ClassVar[dict[str, Any]] = {
        "runs": 40,
        "population": 500,
        "evaluations": 146_000,
        "test_episodes": 100,
    }

    tasks: tuple[TaskName, ...] = setting(
        get_args(TaskName), "The tasks. The thesis has all five.", min_length=1, max_length=5
    )
    runs: int = setting(5, "Runs of each variant on each task. The thesis has 40.", ge=2, le=1000)
    population: int = setting(120, "Genomes in a generation. The thesis has 500.", ge=2, le=10_000)
    evaluations: int = setting(3600, "Evaluations in a run. The thesis has about 146,000.", ge=2, le=10**9)
    test_episodes: int = setting(16, "Held-out episodes for a run's last best genome.", ge=1, le=10_000)

    def run(self, notebook: Notebook) -> None:
        results = {program: self._results(program, notebook) for program in PROGRAMS}
        fitness = {program: runs[..., FITNESS] for program, runs in results.items()}
        notebook.text(
            "As in the thesis, a run's result is the best training fitness in its last generation, and a "
            "normal distribution is fitted to each variant's runs. A competitive score is the mean chance "
            "that a draw from one distribution beats a draw from another, so 0.5 means no difference."
        )
        self._report_tags(notebook, results)
        self._report_factors(notebook, fitness)
        self._report_ranking(notebook, fitness)
        notebook.heading("Analysis of variance")
        notebook.text("The p value of a one-way analysis for each factor, over all runs on a task.")
        rows = []
        for index, task in enumerate(self.tasks):
            for program, runs in fitness.items():
                rows.append((task, program, *(f"{anova(runs[index], k):.2g}" for k in range(len(FACTORS)))))
            rows.append((task, "thesis", *(f"{value:.2g}" for value in THESIS_ANOVA[task])))
        notebook.table(("Task", "GRNEAT", *FACTORS), rows)

    def results_of(
        self, task: str, variant: tuple[int, ...], defects: bool, workers: int
    ) -> list[list[float]]:
        """Each run's training fitness and held-out score. No two variants share a seed."""
        settings = dict(zip(("tags", "affinity", "influence", "normalization"), variant, strict=True)) | {
            "tags": ("integer", "real")[variant[0]],
            "truncated_distance": defects,
            "unscaled_cost": defects,
            "population": self.population,
            "validation_share": 0.0,
            "test_episodes": self.test_episodes,
        }
        results: list[list[float]] = []
        for run in range(self.runs):
            seed, last_row = run * len(VARIANTS) + VARIANTS.index(variant), {}
            options = {"settings": settings, "evaluations": self.evaluations, "workers": workers}
            score = evolve(task, "agrn", preset="paper", seed=seed, progress=last_row.update, **options).score
            results.append([last_row["best"], score])
        return results

    def _results(self, program: str, notebook: Notebook) -> Array:
        """By task, s, a, f, n and run: the fitness and the held-out score."""
        results = [
            notebook.measure(
                f"{task}, {variant}, {program}",
                partial(self.results_of, task, variant, PROGRAMS[program], notebook.workers),
            )
            for task in self.tasks
            for variant in VARIANTS
        ]
        return np.reshape(results, (len(self.tasks), *FACTORS.values(), self.runs, 2))

    def _report_tags(self, notebook: Notebook, results: dict[str, Array]) -> None:
        def cell(runs: Array) -> str:
            value, bounds = real_against_integer(runs.swapaxes(0, 1))
            return f"{value:.2f}" + ("" if bounds is None else f" ({bounds[0]:.2f} to {bounds[1]:.2f})")

        notebook.heading("Real tags against integer tags")
        notebook.text(
            "The competitive score of real tags against the same variant with integer tags, with a 95% "
            "bootstrap interval where there are at least five runs. Only a = 0 divides distances by the "
            "tags' range, so only there do the two encodings give the same networks, up to rounding."
        )
        parts = {task: np.s_[[index], ..., FITNESS] for index, task in enumerate(self.tasks)}
        parts |= {"**All tasks**": np.s_[..., FITNESS], "All tasks, by held-out score": np.s_[..., HELD_OUT]}
        parts |= {f"All tasks, a = {a}": np.s_[:, :, a, ..., FITNESS] for a in range(FACTORS["a"])}
        rows = [(name, *(cell(runs[part]) for runs in results.values())) for name, part in parts.items()]
        notebook.table(("", *(f"GRNEAT {program}" for program in results)), rows)
        repaired, defective = (runs[..., FITNESS] for runs in results.values())
        integer, real = chance_to_beat(repaired, defective).swapaxes(0, 1)
        notebook.text(
            "Each defect touches one encoding. The repaired GRNEAT's competitive score against the defective "
            f"one is {integer.mean():.2f} with integer tags, and {real.mean():.2f} with real tags."
        )

    def _report_factors(self, notebook: Notebook, fitness: dict[str, Array]) -> None:
        notebook.heading("Each factor")
        notebook.text("Each form's competitive score against variants that differ in that factor alone.")
        rows = []
        for program, tasks in fitness.items():
            scores = [
                np.concatenate([competitive_scores(runs, k) for k in range(len(FACTORS))]) for runs in tasks
            ]
            for task, row in zip(
                (*self.tasks, "**All tasks**"), (*scores, np.mean(scores, axis=0)), strict=True
            ):
                rows.append((task, program, *(f"{score:.2f}" for score in row)))
        forms = [f"{name} = {form}" for name, count in FACTORS.items() for form in range(count)]
        notebook.table(("Task", "GRNEAT", *forms), rows)

    def _report_ranking(self, notebook: Notebook, fitness: dict[str, Array]) -> None:
        scores = {program: overall_scores(runs) for program, runs in fitness.items()}
        orders = {program: np.argsort(-each, kind="stable").tolist() for program, each in scores.items()}
        notebook.heading("The top five")
        rows = [
            (
                place + 1,
                *(
                    f"{VARIANTS[order[place]]} {scores[name][order[place]]:.3f}"
                    for name, order in orders.items()
                ),
                f"{variant} {score:.3f}",
                ", ".join(str(order.index(VARIANTS.index(variant)) + 1) for order in orders.values()),
            )
            for place, (variant, score) in enumerate(THESIS_TOP_FIVE.items())
        ]
        notebook.table(("Place", *(f"GRNEAT {name}" for name in orders), "Thesis", "Its places here"), rows)
        caption = "Each variant's mean chance to beat another, over the tasks."
        notebook.figure("variants", _draw(scores), caption)


def _draw(scores: dict[str, Array]) -> Figure:
    figure, ((axes,),) = grid(1, 1, (11, 4.6))
    places = np.arange(half := len(VARIANTS) // 2)
    for shift, (program, values) in zip((-0.14, 0.14), scores.items(), strict=True):
        color, (integer, real) = COLORS[program], np.split(values, 2)
        axes.vlines(places + shift, integer, real, color=color, alpha=0.35)
        axes.scatter(places + shift, real, color=color, zorder=3, label=f"real tags, {program}")
        hollow = {"facecolor": "white", "edgecolor": color, "zorder": 3}
        axes.scatter(places + shift, integer, label=f"integer tags, {program}", **hollow)
    axes.axhline(0.5, color="#999999", linewidth=0.8)
    axes.axvspan(half / 3 - 0.5, 2 * half / 3 - 0.5, color="black", alpha=0.04, linewidth=0)
    axes.set_xticks(places, [f"a = {a}\nf = {f}\nn = {n}" for _, a, f, n in VARIANTS[:half]], fontsize=8)
    axes.set(ylabel="chance to beat another variant", xlim=(-0.5, half - 0.5))
    figure.legend(frameon=False, ncols=4, loc="outside upper center")
    return figure
