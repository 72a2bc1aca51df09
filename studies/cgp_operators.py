from collections.abc import Mapping
from itertools import count
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from ..agents.cgp.crossover import CROSSOVERS, POSITIONAL_CROSSOVERS
from ..agents.cgp.mutation import MUTATIONS
from ..core import Array, setting
from ..core.extras import require_extra
from ..envs import make_task
from ..evolution.search import Range, search
from ..evolution.tuning.trials import FIRST_RUN_SEED
from ..evolution.workers import Workers
from .datasets import CLASSIFICATION, CREDIT, DATA_SETS, load_data_set
from .estimates import band, with_interval
from .figures import grid
from .notebook import Notebook
from .program_benchmarks import (
    Benchmark,
    ControlBenchmark,
    DataBenchmark,
    Method,
    checkpoints,
    evolve_program,
)
from .study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SETS = {
    "e0": ("cgp", "CGP, 1 + lambda", "#2166ac"),
    "e1": ("pcgp", "PCGP, 1 + lambda", "#67a9cf"),
    "e2": ("cgp", "CGP, GA", "#b2182b"),
    "e3": ("pcgp", "PCGP, GA", "#ef8a62"),
    "e4": ("cgp", "CGP's usual settings", "#333333"),
    "e5": ("cgp", "the GA of Clegg and others", "#1b9e77"),
}
"""Each parameter set's agent, meaning and colour."""
TUNED = ("e0", "e1", "e2", "e3")
ROBOTS = ("BulletAnt", "BulletHalfCheetah", "BulletHumanoid")


class Group(NamedTuple):
    """A class of problems, with its scale."""

    title: str
    preset_suffix: str
    benchmarks: Mapping[str, Benchmark]
    runs: int
    evaluations: int
    trials: int


class Runs(NamedTuple):
    curves: Array
    """By checkpoint and run."""
    tests: Array


Results = dict[str, dict[str, Runs]]
"""By method and benchmark."""


def search_space(method: Method) -> dict[str, Range]:
    """Table 3.5 of the thesis."""
    is_positional = method.family == "pcgp"
    space = {
        "mutation": Range(choices=MUTATIONS if is_positional else MUTATIONS[:-1]),
        "recurrency": Range(low=0.0, high=1.0),
        "weights": Range(choices=(False, True)),
        "until_active": Range(choices=(False, True)),
        "output_rate": Range(low=0.1, high=1.0),
        "node_rate": Range(low=0.1, high=1.0),
        "size_step": Range(low=0.1, high=0.5),
        "modify": Range(low=0.1, high=0.9),
    }
    if is_positional:
        space |= {"input_start": Range(low=-1.0, high=-0.1), "input_rate": Range(low=0.0, high=1.0)}
    if method.optimizer["name"] != "ga":
        return space | {"population": Range(low=2, high=11)}
    crossovers = tuple(name for name in CROSSOVERS if is_positional or name not in POSITIONAL_CROSSOVERS)
    return space | {
        "population": Range(low=20, high=200),
        "crossover": Range(choices=crossovers),
        "elite_share": Range(low=0.0, high=0.8),
        "crossover_share": Range(low=0.1, high=1.0),
        "mutant_share": Range(low=0.1, high=1.0),
    }


def _varied(method: Method, settings: Mapping[str, Any]) -> Method:
    """As in the thesis, genomes that can grow start at half the size."""
    can_grow = settings["mutation"] != "gene" or settings.get("crossover") in ("output-graph", "subgraph")
    return method.with_settings({**settings, "nodes": 50 if can_grow else 100, "grow_when_large": False})


class CgpOperators(Study):
    """Do positions, crossover and tuned settings make Cartesian GP better?

    Section 3.2.6 of Dennis Wilson's thesis compares six parameter sets on three problems each of
    classification, regression and control. Four were tuned by irace for each class: CGP and positional CGP,
    with the 1 + lambda algorithm and with a GA. It finds that they beat the GA of Clegg, Walker and Miller
    (e5), that CGP's usual settings (e4) do well, that the PCGP GA (e3) is best at control, and that no set is
    best everywhere.

    Here the six sets are run as published. The four are also tuned afresh, over the thesis's ranges, by the
    search that `evolarium tune` uses. An evaluation is a program that the run has not met before.
    """

    quick: ClassVar[dict[str, Any]] = {
        **{"runs": 2, "evaluations": 20, "trials": 1},
        **{"control_runs": 1, "control_evaluations": 2, "episode_steps": 3},
    }
    full: ClassVar[dict[str, Any]] = {
        **{"runs": 20, "evaluations": 20_000, "trials": 200},
        **{"control_runs": 20, "control_evaluations": 10_000, "control_trials": 50, "episode_steps": 1000},
    }

    runs: int = setting(7, "Runs on a data set, with seeds from 0. The thesis has 20.", ge=1, le=1000)
    evaluations: int = setting(4000, "In each of them. The thesis has 20,000.", ge=1, le=10**7)
    trials: int = setting(32, "Settings tried in tuning a set for a class of data sets.", ge=0, le=10**4)
    control_runs: int = setting(2, "Runs on a robot. The thesis has 20.", ge=1, le=1000)
    control_evaluations: int = setting(400, "In each of them. The thesis has 10,000.", ge=1, le=10**7)
    control_trials: int = setting(0, "Settings tried in tuning a set for the robots.", ge=0, le=10**4)
    episode_steps: int = setting(30, "The longest episode of a robot. The thesis has 1,000.", ge=1, le=1000)

    def run(self, notebook: Notebook) -> None:
        require_extra("studies", "optuna", "This study")
        require_extra("bullet", "pybullet", "This study")
        notebook.table(("Set", "Method"), [(name, meaning) for name, (_, meaning, _) in SETS.items()])
        notebook.text(
            "Each cell is the best program's held-out score: the median over runs, with a 95% bootstrap "
            "interval where there are at least five. The rank is the mean over the three problems."
        )
        with Workers(notebook.workers) as workers:
            groups = [(group, self._compare(group, notebook)) for group in self._groups(workers)]
        notebook.heading("Fitness")
        caption = "The best training fitness so far of the published sets: the median run and its interval."
        notebook.figure("fitness", _draw(groups), caption)
        notebook.heading("Data")
        notebook.text(f"{CREDIT} Breast cancer has only the 683 complete rows of 699.")

    def _groups(self, workers: Workers) -> list[Group]:
        def data_sets(classifies: bool) -> dict[str, Benchmark]:
            names = [name for name in DATA_SETS if (name in CLASSIFICATION) == classifies]
            return {name: DataBenchmark(*load_data_set(name)) for name in names}

        tasks = {name: make_task(name).replace(max_episode_steps=self.episode_steps) for name in ROBOTS}
        robots = {name: ControlBenchmark(task, workers) for name, task in tasks.items()}
        scale = self.runs, self.evaluations, self.trials
        return [
            Group("Classification", "-classify", data_sets(True), *scale),
            Group("Regression", "-regress", data_sets(False), *scale),
            Group("Control", "", robots, self.control_runs, self.control_evaluations, self.control_trials),
        ]

    def _compare(self, group: Group, notebook: Notebook) -> Results:
        methods = {
            name: Method.from_preset(family, name + group.preset_suffix * (name in TUNED))
            for name, (family, *_) in SETS.items()
        }
        found = {name: _tune(name, methods[name], group, notebook) for name in TUNED if group.trials}
        methods |= {f"{name}, tuned afresh": _varied(methods[name], found[name]) for name in found}
        results = {
            label: {name: _runs(label, method, name, group, notebook) for name in group.benchmarks}
            for label, method in methods.items()
        }
        notebook.heading(group.title)
        _tabulate(group, results, notebook)
        if found:
            notebook.text(f"The best of {group.trials} trials, each scored by its mean training fitness:")
            names = dict.fromkeys(name for settings in found.values() for name in settings)
            rows = [(f"`{name}`", *(str(each.get(name, "")) for each in found.values())) for name in names]
            notebook.table(("Setting", *found), rows)
        return results


def _tune(label: str, method: Method, group: Group, notebook: Notebook) -> dict[str, Any]:
    """A trial is one run on each problem. It sees no held-out score, and no reported run's seed."""
    numbers = count()

    def objective(settings: dict[str, Any]) -> float:
        def mean_fitness() -> float:
            tried, problems = _varied(method, settings), group.benchmarks.values()
            runs = [evolve_program(each, tried, FIRST_RUN_SEED, group.evaluations) for each in problems]
            return sum(run.curve[-1] for run in runs) / len(runs)

        return notebook.measure(f"{group.title}, {label}, trial {next(numbers)}", mean_fitness)

    trials = search(search_space(method), objective, trials=group.trials)
    return max(trials, key=lambda trial: trial.score).settings


def _runs(label: str, method: Method, name: str, group: Group, notebook: Notebook) -> Runs:
    def measure(seed: int) -> Any:
        arguments = group.benchmarks[name], method, seed, group.evaluations
        return notebook.measure(f"{name}, {label}, seed {seed}", lambda: evolve_program(*arguments))

    curves, tests = zip(*map(measure, range(group.runs)), strict=True)
    return Runs(np.array(curves).T, np.array(tests))


def _tabulate(group: Group, results: Results, notebook: Notebook) -> None:
    from scipy.stats import rankdata

    medians = np.array([[np.median(runs.tests) for runs in row.values()] for row in results.values()])
    ranks = rankdata(-medians, axis=0).mean(axis=1)
    header = [f"{name}: {benchmark.measure}" for name, benchmark in group.benchmarks.items()]
    rows = [
        (label, *(with_interval(runs.tests, 1) for runs in row.values()), f"{rank:.1f}")
        for (label, row), rank in zip(results.items(), ranks, strict=True)
    ]
    notebook.table(("Method", *header, "Rank"), rows)


def _draw(groups: list[tuple[Group, Results]]) -> Figure:
    figure, panels = grid(len(groups), 3, (12, 9.5))
    for row, (group, results) in zip(panels, groups, strict=True):
        for axes, (name, benchmark) in zip(row, group.benchmarks.items(), strict=True):
            spent = checkpoints(group.evaluations)
            for label, (_, meaning, color) in SETS.items():
                band(axes, spent, results[label][name].curves, color, f"{label}: {meaning}")
            # The first programs can be far worse than a constant, and would flatten the rest.
            medians = np.median([results[label][name].curves for label in SETS], axis=-1)
            low, high = medians[:, len(spent) // 2].min(), medians.max()
            margin = 0.25 * (high - low) or 1.0
            axes.set(xscale="log", ylim=(low - margin, high + margin), ylabel=benchmark.measure)
            axes.set_title(name, loc="left")
            axes.margins(x=0)
    lines, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(lines, labels, loc="outside upper center", ncols=3, frameon=False)
    figure.supxlabel("evaluations")
    return figure
