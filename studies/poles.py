from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ..core import Array, setting
from ..leaderboard.statistics import interval
from .figures import grid
from .notebook import Notebook
from .poles_methods import METHODS, PROBES, PROBLEMS, Probe
from .poles_protocol import SOLVED_STEPS, Attempt, Referee, evaluations_per_solution
from .study import Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Results = dict[tuple[str, str], list[Attempt]]
"""By method and problem."""
OURS, THEIRS = "#2166ac", "#c0392b"
AXIS_END = 1e7
"""An interval with no upper bound is drawn to here."""


class Poles(Study):
    """How many networks does each method evaluate before one keeps the poles up for 100,000 steps?

    The five problems and the published figures are those of Gomez, Schmidhuber and Miikkulainen (2008). Every
    episode starts at rest with the long pole at 4 degrees. Fitness is the steps survived, except in the last
    problem, which also hides the velocities. There it is Gruau's damping fitness over 1,000 steps, each
    generation counts whole, and its champion's test of 100,000 steps is counted apart.
    """

    quick: ClassVar[dict[str, Any]] = {"runs": 2, "probe_runs": 1, "cap": 30, "solved_steps": 1000}
    full: ClassVar[dict[str, Any]] = {"probe_runs": 50, "cap": 5_000_000, "least_cap": 1_000_000}

    runs: int = setting(50, "Runs of each method on each problem, with seeds from 0.", ge=1, le=1000)
    probe_runs: int = setting(20, "The same for each change of a method.", ge=1, le=1000)
    cap: int = setting(150_000, "A run fails after this many evaluations at the latest.", ge=1, le=10**9)
    patience: int = setting(
        10,
        "It fails sooner at this multiple of the published figure.",
        ge=1,
        le=10**6,
    )
    least_cap: int = setting(
        10_000, "But not before this many, which is the limit where none is published.", ge=1, le=10**9
    )
    solved_steps: int = setting(SOLVED_STEPS, "Steps that a solution lasts.", ge=1000, le=10**7)

    def run(self, notebook: Notebook) -> None:
        results = {
            (name, problem): self._attempts(Probe(name, method, ()), problem, self.runs, notebook)
            for name, method in METHODS.items()
            for problem in PROBLEMS
        }
        notebook.heading("Evaluations to solve")
        notebook.text(
            "Each figure is all runs' evaluations over the number of solutions. That is the mean when no run "
            "fails, and charges a failed run in full otherwise. Repeats of a network count. The published "
            "mean is in brackets."
        )
        rows = [
            (name, *(_cell(results[name, problem], method.published_on(problem)) for problem in PROBLEMS))
            for name, method in METHODS.items()
        ]
        notebook.table(("Method", *PROBLEMS), rows)
        notebook.figure(
            "evaluations",
            _draw_comparison(results),
            "Evaluations per solution with a 95% bootstrap interval, beside the published mean.",
        )
        notebook.figure("solved", _draw_progress(results), "The share of runs that have found a solution.")
        self._report_failures(notebook, results)
        self._report_gaps(notebook, results)
        self._report_champions(notebook, results)
        self._report_probes(notebook)

    def _attempts(self, probe: Probe, problem: str, runs: int, notebook: Notebook) -> list[Attempt]:
        def take() -> list[Attempt]:
            config = probe.method.config(PROBLEMS[problem], probe.settings)
            cap = max(self.least_cap, self.patience * (probe.method.published_on(problem) or 0))
            referee = Referee(config, self.solved_steps)
            return referee.attempts(range(runs), min(cap, self.cap))

        return [Attempt(*stored) for stored in notebook.measure(f"{probe.question}, {problem}", take)]

    def _report_failures(self, notebook: Notebook, results: Results) -> None:
        notebook.heading("Where runs failed")
        notebook.text("A few trapped runs can outweigh all the others, so here the two are set apart.")
        rows = []
        for (name, problem), attempts in results.items():
            solved, failed = _split(attempts)
            if failed and (published := METHODS[name].published_on(problem)):
                limit, mean = max(each.evaluations for each in failed), evaluations_per_solution(solved)
                rows.append((name, problem, len(failed), limit, _count(mean), _median(attempts), published))
        header = "Method", "Problem", "Failed", "After", "Mean of the others", "Median run", "Published"
        notebook.table(header, rows)

    def _report_gaps(self, notebook: Notebook, results: Results) -> None:
        lines = []
        for (name, problem), attempts in results.items():
            published, (solved, failed) = METHODS[name].published_on(problem), _split(attempts)
            if published and solved and (ratio := evaluations_per_solution(attempts) / published) > 2:
                wasted, spent = (sum(each.evaluations for each in runs) for runs in (failed, attempts))
                lines.append(
                    f"- {name} on {problem} needs {ratio:.1f} times the published figure. Its {len(failed)} "
                    f"failed runs took {wasted / spent:.0%} of its evaluations, and the others need "
                    f"{evaluations_per_solution(solved) / published:.2f} times that figure."
                )
        if lines:
            notebook.text("These need more than twice what was published:")
            notebook.text("\n".join(lines))

    def _report_champions(self, notebook: Notebook, results: Results) -> None:
        def mean(values: list[int]) -> str:
            return f"{np.mean(values):.0f}" if values else ""

        notebook.heading("Champions of the damping fitness")
        notebook.text(
            "A champion takes the long test once, if it lasts 1,000 steps. These are the mean number of "
            "tests in a run, and of Gruau's 625 starts from which a solution lasts 1,000 steps. The figures "
            "above ask for none of those starts."
        )
        rows = []
        for (name, problem), attempts in results.items():
            if PROBLEMS[problem].damping:
                solved, failed = _split(attempts)
                tests = (mean([each.champion_tests for each in runs]) for runs in (solved, failed))
                rows.append((name, *tests, mean([each.generalisation for each in solved])))
        notebook.table(("Method", "Tests in a solved run", "Tests in a failed run", "Starts"), rows)

    def _report_probes(self, notebook: Notebook) -> None:
        notebook.heading("What the figures depend on")
        notebook.text("Each row changes one thing in a method above. It has fewer runs and the same limits.")
        rows = []
        for probe in PROBES:
            for problem in probe.problems:
                attempts = self._attempts(probe, problem, self.probe_runs, notebook)
                cell = _cell(attempts, probe.method.published_on(problem))
                rows.append((probe.question, problem, cell, _median(attempts)))
        notebook.table(("Change", "Problem", "Evaluations", "Median run"), rows)


def _count(evaluations: float) -> str:
    return f"{evaluations:,.0f}" if np.isfinite(evaluations) else "unsolved"


def _split(attempts: list[Attempt]) -> tuple[list[Attempt], list[Attempt]]:
    return [each for each in attempts if each.solved], [each for each in attempts if not each.solved]


def _median(attempts: list[Attempt]) -> str:
    return _count(float(np.median([each.evaluations if each.solved else np.inf for each in attempts])))


def _cell(attempts: list[Attempt], published: int | None) -> str:
    failures = len(_split(attempts)[1])
    failed = f", {failures} failed" if failures else ""
    return f"**{_count(evaluations_per_solution(attempts))}**{failed}" + (
        f" ({published:,})" if published else ""
    )


def _bounds(attempts: list[Attempt]) -> Array | None:
    solved, evaluations = np.array(attempts)[:, :2].T

    def per_solution(runs: Array) -> Array:
        with np.errstate(divide="ignore"):
            return evaluations[runs].sum(-1) / solved[runs].sum(-1)

    return interval(per_solution, np.arange(len(attempts)))


def _panels(height: float) -> tuple[Figure, dict[str, Any]]:
    figure, (row,) = grid(1, len(PROBLEMS), (13, height), sharex=True, sharey=True)
    panels = dict(zip(PROBLEMS, row, strict=True))
    for problem, axes in panels.items():
        axes.set_title(problem, loc="left", fontsize=11)
        axes.set(xscale="log", xlabel="evaluations")
        axes.grid(color="#e6e6e6")
    return figure, panels


def _draw_comparison(results: Results) -> Figure:
    figure, panels = _panels(1.2 + 0.3 * len(METHODS))
    for problem, axes in panels.items():
        for row, (name, method) in enumerate(METHODS.items()):
            attempts = results[name, problem]
            if np.isfinite(ours := evaluations_per_solution(attempts)):
                axes.plot(ours, row, "o", color=OURS, label="here")
            else:
                spent = sum(attempt.evaluations for attempt in attempts)
                axes.plot(spent, row, ">", color=OURS, label="no solution in this many")
            if (bounds := _bounds(attempts)) is not None:
                axes.plot(np.minimum(bounds, AXIS_END), (row, row), color=OURS)
            if published := method.published_on(problem):
                axes.plot(published, row, "D", color=THEIRS, fillstyle="none", label="published")
        axes.set(yticks=range(len(METHODS)), yticklabels=list(METHODS), ylim=(len(METHODS) - 0.5, -0.5))
    marks = {
        line.get_label(): line for axes in panels.values() for line in axes.get_legend_handles_labels()[0]
    }
    figure.legend(marks.values(), marks, frameon=False, ncols=len(marks), loc="outside upper center")
    return figure


def _draw_progress(results: Results) -> Figure:
    figure, panels = _panels(0.6 + 0.24 * len(METHODS))
    for (name, problem), attempts in results.items():
        row, last = list(METHODS).index(name), max(attempt.evaluations for attempt in attempts)
        moments = sorted(attempt.evaluations for attempt in attempts if attempt.solved)
        shares = np.array([0, *range(1, len(moments) + 1), len(moments)]) / len(attempts)
        style = {"color": f"C{row % 10}", "linestyle": "-" if row < 10 else "--", "where": "post"}
        panels[problem].step([min(moments, default=last), *moments, last], shares, label=name, **style)
    first = next(iter(panels.values()))
    first.set_ylabel("share of runs")
    figure.legend(*first.get_legend_handles_labels(), frameon=False, loc="outside right center")
    return figure
