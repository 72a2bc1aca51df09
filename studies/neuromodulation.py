import csv
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, cast

import numpy as np

from ..agents import Agent
from ..agents.agrn.genome import HEADER, PROTEINS
from ..agents.agrn.modulation import HYPER_PARAMETERS, Base, Scale
from ..core import Array, setting
from ..core.extras import require_extra
from ..core.seeds import FIRST_TEST_SEED, VALIDATION
from ..evolution import evolve, resume
from ..evolution.folder import RunFolder
from ..evolution.problems.network_training.images import Images, Parts, load_parts
from ..evolution.problems.network_training.problem import Model, NetworkTraining
from . import neuromodulation_figures as figures
from .estimates import with_interval
from .notebook import Notebook
from .study import Study

if TYPE_CHECKING:
    from ..evolution.problems.network_training.training import MakeOptimizer

NAMES: dict[Base, str] = {"sgd": "SGD", "adam": "Adam"}
DEFAULTS = {"sgd": {"lr": 0.01}, "adam": {"lr": 0.001}}
GRIDS = {
    "sgd": [{"lr": 0.3}, *({"lr": lr, "momentum": 0.9} for lr in (0.02, 0.05, 0.1, 0.2, 0.4))],
    "adam": [{"lr": lr} for lr in (0.001, 0.002, 0.005, 0.01, 0.02, 0.05)],
}
THESIS_PROTEINS = {"sgd": "17 and a few", "adam": "21 and a few"}
THESIS_CLAIMS = {"m0": "about equal on CIFAR-100", "m1": "higher", "m2": "higher"}
OF_PROBLEM = ("data", "models", "shrink", "widest", "epochs", "batch")


def _like_problem(name: str) -> Any:
    return NetworkTraining.with_default(name, NetworkTraining.model_fields[name].default)


class Neuromodulation(Study):
    """Can an evolved AGRN choose the hyper-parameters of SGD and Adam better than their defaults?

    GRNEAT evolves one agent for each on NetworkTraining. NmSGD and NmAdam then train networks for longer than
    in evolution, from new seeds, beside torch's optimisers with default and with tuned settings. Section 6.2
    of Dennis Wilson's thesis does this on CIFAR-10 and CIFAR-100 with networks of millions of weights, and
    gives its results as plots. At the default scale, this study uses scikit-learn's 8 x 8 digits and narrow
    networks, so its accuracies cannot be compared with the thesis's. Only their order can.
    """

    quick: ClassVar[dict[str, Any]] = {
        "models": ("m0",),
        "new_models": ("mlp",),
        "other_models": (),
        "widest": 4,
        "epochs": 1,
        "batch": 600,
        "population": 4,
        "generations": 2,
        "test_epochs": 2,
        "seeds": 2,
        "tuning_seeds": 1,
    }
    full: ClassVar[dict[str, Any]] = {
        "models": ("m0", "m1", "m2"),
        "new_models": ("mlp",),
        "other_models": ("m0", "m1", "m2"),
        "shrink": 1,
        "widest": 4096,
        "epochs": 20,
        "batch": 128,
        "adam_scale": "linear",
        "preset": "paper",
        "population": 50,
        "generations": 50,
        "test_epochs": 50,
    }

    data: str = _like_problem("data")
    models: tuple[Model, ...] = NetworkTraining.with_default("models", ("m0", "m1"))
    new_models: tuple[Model, ...] = setting(("m2", "mlp"), "Networks that are only tested.")
    other_data: str = setting("yeast", "Data that is only tested, as CIFAR-100 is in the thesis.")
    other_models: tuple[Model, ...] = setting(("mlp",), "The networks for that data.")
    shrink: int = _like_problem("shrink")
    widest: int = _like_problem("widest")
    epochs: int = _like_problem("epochs")
    batch: int = _like_problem("batch")
    adam_scale: Scale = setting(
        "log", "How NmAdam's outputs are read. NmSGD's are `linear`, as in the thesis."
    )
    preset: str = setting("default", "The preset of `agrn`.")
    population: int = setting(30, "Genomes in a generation.", ge=2, le=10_000)
    generations: int = setting(30, "Generations of each evolution, whose seed is 0.", ge=1, le=100_000)
    test_epochs: int = setting(12, "Epochs in the comparison and its tuning.", ge=1, le=10_000)
    seeds: int = setting(10, "Test seeds for each network and optimiser.", ge=1, le=1000)
    tuning_seeds: int = setting(2, "Validation seeds for each setting of a base optimiser.", ge=1, le=1000)

    def run(self, notebook: Notebook) -> None:
        require_extra("studies", "torch", "This study")
        problem = NetworkTraining(**{name: getattr(self, name) for name in OF_PROBLEM})
        cases = {
            f"{model}{' (new)' * (model not in self.models)}": (self.data, model)
            for model in self.models + self.new_models
        } | {
            f"{model} on {Path(self.other_data).name} (new)": (self.other_data, model)
            for model in self.other_models
        }
        parts = {data: load_parts(data) for data in dict(cases.values())}
        agents = self._report_evolution(notebook, problem)
        trials = {
            title: Trial(problem.replace(data=data, models=(model,), epochs=self.test_epochs), parts[data])
            for title, (data, model) in cases.items()
        }
        self._report_comparison(notebook, trials, agents)
        notebook.heading("Behaviour")
        watched = trials[self.models[-1]]
        for base, agent in agents.items():
            trace = notebook.measure(f"{base}, behaviour", partial(watched.trace, base, agent))
            caption = (
                f"What Nm{NAMES[base]}'s copies see and choose in one training of {self.models[-1]} "
                "(thesis, Figures 6.11 and 6.12)."
            )
            notebook.figure(f"behaviour-{base}", figures.behaviour(trace, HYPER_PARAMETERS[base]), caption)

    def _evolve(self, notebook: Notebook, problem: NetworkTraining) -> dict[str, Any]:
        """In a run folder, since at full scale this takes weeks."""
        folder = RunFolder(notebook.folder / "measurements" / problem.base)
        if folder.config.exists():
            run = resume(folder.path, workers=notebook.workers)
        else:
            run = evolve(
                problem,
                "agrn",
                preset=self.preset,
                settings={"population": self.population},
                evaluations=self.population * self.generations,
                workers=notebook.workers,
                out=folder.path,
            )
        with folder.log.open(newline="") as log:
            rows = list(csv.DictReader(log))
        columns = {
            name: [float(row[name]) for row in rows] for name in ("best", "mean", "proteins", "failed")
        }
        return {"champion": run.champion.to_json(), **columns}

    def _report_evolution(self, notebook: Notebook, problem: NetworkTraining) -> dict[Base, Agent]:
        agents, logs, rows = {}, {}, []
        for base, name in NAMES.items():
            own = problem.replace(base=base, scale=self.adam_scale if base == "adam" else "linear")
            log = notebook.measure(f"{base}, evolution", partial(self._evolve, notebook, own))
            agents[base], logs[name] = Agent.from_json(log["champion"]), log
            agents[base].save(notebook.folder / f"nm_{base}.json")
            proteins = int(agents[base].genome[HEADER, PROTEINS])
            rows.append((f"Nm{name}", proteins, THESIS_PROTEINS[base], int(sum(log["failed"]))))
        notebook.heading("Evolution")
        notebook.table(("Agent", "Proteins", "In the thesis", "Training runs that diverged"), rows)
        caption = "Each generation draws one network and one seed, hence the swings (thesis, Figure 6.7)."
        notebook.figure("evolution", figures.evolution(logs), caption)
        return agents

    def _report_comparison(
        self, notebook: Notebook, trials: dict[str, Trial], agents: dict[Base, Agent]
    ) -> None:
        curves: dict[str, dict[tuple[str, str], Array]] = {title: {} for title in trials}
        rows: dict[Base, list[tuple[str, ...]]] = {base: [] for base in agents}
        for (title, trial), (base, agent) in product(trials.items(), agents.items()):
            scores = notebook.measure(
                f"{base}, {title}, tuning", partial(trial.tune, base, self.tuning_seeds)
            )
            tuned = GRIDS[base][int(np.argmax(scores))]
            makers = {
                "default": _plain(base, DEFAULTS[base]),
                "tuned": _plain(base, tuned),
                "evolved": _evolved(base, agent),
            }
            final = {}
            for kind, maker in makers.items():
                runs = notebook.measure(f"{base}, {title}, {kind}", partial(trial.test, maker, self.seeds))
                curves[title][NAMES[base], kind] = accuracies = 100 * np.transpose(runs, (2, 1, 0))
                final[kind] = accuracies[1, -1]
            leads = (final["evolved"] - final[kind] for kind in ("default", "tuned"))
            rows[base].append(
                (
                    title,
                    *(f"{np.median(values):.1f}" for values in final.values()),
                    *(f"{with_interval(lead, 1)}; {(lead > 0).sum()} of {self.seeds}" for lead in leads),
                    THESIS_CLAIMS.get(trial.problem.models[0], ""),
                    ", ".join(f"{name} {value}" for name, value in tuned.items()),
                )
            )
        notebook.heading("Beside the base optimisers")
        notebook.text(
            f"The median test accuracy in percent after {self.test_epochs} epochs; evolution saw "
            f"{self.epochs}. A lead is the median difference on the same seeds, with its 95% bootstrap "
            "interval and the seeds on which the evolved optimiser is ahead. A run that diverges counts as "
            "0. The default learning rates are 0.01 for SGD, without momentum, and 0.001 for Adam. The tuned "
            f"settings are the best of {len(GRIDS['sgd'])} on validation images and seeds, chosen anew for "
            "each row, while one agent serves all rows."
        )
        for base, name in NAMES.items():
            leads = ("Lead over default", "Lead over tuned", "Thesis, against default")
            notebook.table(("Network", name, f"Tuned {name}", f"Nm{name}", *leads, "Tuned to"), rows[base])
        caption = "Medians over seeds, with 95% bootstrap intervals (thesis, Figures 6.9 and 6.10)."
        notebook.figure("accuracy", figures.accuracy(curves), caption)


def _plain(base: Base, settings: dict[str, float]) -> MakeOptimizer:
    import torch

    return partial(getattr(torch.optim, NAMES[base]), **settings)


def _evolved(base: Base, agent: Agent) -> MakeOptimizer:
    from ..agents.neuromodulation import MODULATED

    return partial(MODULATED[base], agent=agent)


class Trial(NamedTuple):
    """One network on one data set."""

    problem: NetworkTraining
    parts: Parts

    def tune(self, base: Base, seeds: int) -> list[float]:
        """The mean validation accuracy under each setting of the grid."""
        return [
            float(
                np.mean(
                    [
                        self._curve(_plain(base, settings), seed, self.parts.validation)[-1]
                        for seed in VALIDATION[:seeds]
                    ]
                )
            )
            for settings in GRIDS[base]
        ]

    def test(self, maker: MakeOptimizer, seeds: int) -> list[Array]:
        """For each seed and epoch, the training and the test accuracy."""
        judges = self.parts.training, self.parts.test
        return [self._curve(maker, FIRST_TEST_SEED + index, *judges) for index in range(seeds)]

    def trace(self, base: Base, agent: Agent) -> dict[str, Array]:
        """Each input and hyper-parameter, as steps x tensors."""
        training, steps = self.problem.begin(self.parts, _evolved(base, agent), FIRST_TEST_SEED), []
        training.optimizer.register_step_post_hook(
            lambda optimizer, *_: steps.append(cast(Any, optimizer).last_step())
        )
        for _ in range(self.problem.epochs):
            training.epoch()
        return {
            name: np.array([[each[name] for each in step.values()] for step in steps]) for name in steps[0][0]
        }

    def _curve(self, maker: MakeOptimizer, seed: int, *judges: Images) -> Array:
        training, accuracies = self.problem.begin(self.parts, maker, seed), []
        for _ in range(self.problem.epochs):
            training.epoch()
            accuracies.append([training.accuracy(images) for images in judges])
        return np.nan_to_num(accuracies)
