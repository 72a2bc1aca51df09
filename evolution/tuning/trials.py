"""Tuning a method's settings on validation scores. No test episode is played."""

import csv
import hashlib
import io
import json
import math
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

import numpy as np

from ...core import InputError
from ...core.extras import require_extra
from ...core.files import make_path, write_text
from ...core.seeds import run_seeds
from ...envs import TaskLike
from ..cluster import Scheduler, on_cluster
from ..cluster_worker import edition
from ..concurrent_runs import MIN_CONCURRENT_RUNS, run_concurrently
from ..config import Config, configure
from ..devices import DEVICE, Device, use_device
from ..evaluator import Evaluator
from ..interrupts import SHARED_STOP
from ..journal import open_journal
from ..loop import Loop
from ..search import RANDOM_TRIALS, Range, Trial, search
from ..workers import Workers, count_workers
from .spaces import SearchSpace, changed, search_ranges

FIRST_RUN_SEED = 1000
"""Reported runs count from 0."""
SCORING_SEED = -1
"""No run has this seed, so no champion was chosen on the validation episodes that it gives."""
FINALISTS = 3
MAX_TRIALS, MAX_RUNS = 10**5, 1000


@dataclass(frozen=True)
class Tuning:
    """What `tune` returns. The two scores are on runs that played no part in the search."""

    config: Config
    settings: dict[str, Any]
    """What the winner changes; nothing, if the settings that the search began from won."""
    score: float
    untuned_score: float
    trials: tuple[Trial, ...]
    folder: Path | None


def tune(
    task: TaskLike | None = None,
    agent: str | None = None,
    *,
    trials: int = 30,
    runs: int = 2,
    space: SearchSpace | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: Scheduler = None,
    device: Device = "auto",
    out: str | PathLike[str] | None = None,
    progress: Callable[[Trial], None] | None = None,
    **choices: Any,
) -> Tuning:
    """Search for the settings whose champions score best on validation episodes.

    The other keywords are those of `configure`, and the budget is that of each run. A trial is the mean of
    `runs` runs. The best three and the untuned settings then get twice as many new runs, which decide.
    `space` is a TOML file, or its tables, that gives each setting `low` and `high` (and `log`), or `choices`;
    `settings` are never searched. `out` gets `config.toml` and `trials.csv`; call again with it to go on.
    """
    if not (1 <= trials <= MAX_TRIALS and 1 <= runs <= MAX_RUNS):
        raise InputError(f"trials must be from 1 to {MAX_TRIALS:,}, and runs from 1 to {MAX_RUNS:,}")
    require_extra("studies", "optuna", "Tuning")
    base = configure(task, agent, **choices)
    ranges = search_ranges(base, space, choices.get("settings") or {})
    identity = {"config": base.to_dict(), "space": ranges, "seed": seed, "source": edition()}
    fingerprint = base.compute_fingerprint()
    done: list[Trial] = []
    with use_device(device, scheduler), Workers(workers) as cores:
        Loop(base, cores)  # Wrong settings are refused before a folder is made.
    with (
        use_device(device, scheduler),
        on_cluster(scheduler),
        TemporaryDirectory() if out is None else nullcontext(out) as place,
        open_journal(folder := make_path(place), "tuning", identity, fingerprint) as measure,
    ):

        def measure_run(settings: dict[str, Any], run: int, thread_count: int | None) -> float:
            key = hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:16]
            return measure(f"{key} {run}", partial(validation_score, base, settings, thread_count, run))

        def score(settings: dict[str, Any], run_numbers: range) -> float:
            prefetch([settings], run_numbers)
            return float(np.mean([measure_run(settings, run, workers) for run in run_numbers]))

        def prefetch(candidates: list[dict[str, Any]], run_numbers: range) -> None:
            """On a GPU, make the runs at once. Those with a budget of wall time would slow each other."""
            if DEVICE.get() == "cuda" and not base.budget.seconds:
                distinct = {json.dumps(settings): settings for settings in candidates}.values()
                cases = list(product(distinct, run_numbers))
                run_count = min(len(cases), max(count_workers(workers), MIN_CONCURRENT_RUNS))
                thread_count = max(1, count_workers(workers) // run_count)
                list(
                    run_concurrently([partial(measure_run, *case, thread_count) for case in cases], run_count)
                )

        def record(trial: Trial) -> None:
            done.append(trial)
            write_text(folder / "trials.csv", _as_csv(done))
            if progress:
                progress(trial)

        # The first trials are random, so their settings are known before any score is.
        first_trials = search(ranges, lambda _: 0.0, trials=min(trials, RANDOM_TRIALS), seed=seed)
        prefetch([trial.settings for trial in first_trials], range(runs))
        final = finals(ranges, score, trials=trials, runs=runs, seed=seed, record=record, prefetch=prefetch)
        winner = best(final)
        config = changed(base, winner.settings)
        write_text(folder / "config.toml", config.to_toml())
    return Tuning(config, *winner, final[0].score, tuple(done), None if out is None else folder)


def finals(
    ranges: Mapping[str, Range],
    score: Callable[[dict[str, Any], range], float],
    *,
    trials: int,
    runs: int,
    seed: int,
    record: Callable[[Trial], None],
    prefetch: Callable[[list[dict[str, Any]], range], None] = lambda *_: None,
) -> list[Trial]:
    """Search, then score no change and the best trials on new runs. `score` takes settings and runs.

    `prefetch` gets the settings and runs that are about to be scored.
    """
    done = []
    for trial in search(ranges, lambda settings: score(settings, range(runs)), trials=trials, seed=seed):
        done.append(trial)
        record(trial)
    finalists = [{}, *(trial.settings for trial in sorted(done, key=_rank, reverse=True)[:FINALISTS])]
    prefetch(finalists, range(runs, 3 * runs))
    return [Trial(settings, score(settings, range(runs, 3 * runs))) for settings in finalists]


def best(trials: list[Trial]) -> Trial:
    return max(trials, key=_rank)


def _rank(trial: Trial) -> float:
    return trial.score if math.isfinite(trial.score) else -math.inf


def validation_score(base: Config, settings: dict[str, Any], workers: int | None, run: int) -> float:
    with Workers(workers) as cores:
        try:
            loop = Loop(replace(changed(base, settings), seed=FIRST_RUN_SEED + run), cores)
        except InputError:  # Each value is valid, but not beside the others.
            return math.nan
        stop = SHARED_STOP.get() or Event()
        while loop.reason_to_stop() is None:
            loop.advance(stop, may_run_ahead=True)
        (family, genome), _ = loop.champion()
        seeds = run_seeds("validation", SCORING_SEED, 0, base.evaluation.test_episodes)
        return float(Evaluator(base.task, family, cores).play(genome[None], seeds).returns.mean())


def _as_csv(trials: list[Trial]) -> str:
    """Values are JSON, so a spreadsheet takes no text for a formula."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(["trial", "score", *trials[0].settings])
    for number, trial in enumerate(trials, 1):
        writer.writerow([number, trial.score, *map(json.dumps, trial.settings.values())])
    return text.getvalue()
