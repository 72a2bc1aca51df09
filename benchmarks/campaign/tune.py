"""Tune the leaderboard's methods alike, and rewrite their presets. It goes on where it stopped.

One search for each method and track covers all the tuning tasks: a trial's score is the mean normalised
validation score. Its record is kept in tuning/; delete that to tune the method again. Until then
a folder there holds its runs, which can be committed, so that another machine goes on.
"""

import argparse
import json
import shutil
import time
from functools import partial
from pathlib import Path

import numpy as np
import tomli_w
from plan import PLAN, PROTOCOL, ROOT, add_filters, entrants

from evolarium.core.files import plain_json, write_text
from evolarium.evolution import configure
from evolarium.evolution.journal import open_journal
from evolarium.evolution.tuning.spaces import search_ranges
from evolarium.evolution.tuning.trials import best, finals, validation_score
from evolarium.leaderboard.machine import this_machine
from evolarium.leaderboard.rows import digest

PRESETS = ROOT / "evolution" / "presets" / "tasks" / "tuned.toml"
HEADER = "# The leaderboard's presets, written by benchmarks/campaign/tune.py.\n\n"


def starting_configs(entrant):
    configs = {}
    for task in entrant.tuning_tasks:
        budget = dict(PROTOCOL.terms(task, entrant.track).budget)
        if budget["cpu_seconds"]:
            budget["cpu_seconds"] *= PLAN["tuning"]["time_share"]
        configs[task] = configure(task, entrant.agent, preset=entrant.start, **budget)
    return configs


def shared_name(config, name):
    """A method's optimiser can differ by task, and each has settings of its own."""
    return name.replace("optimizer.", f"optimizers.{config.optimizer_name}.")


def timed_score(config, settings, run):
    began = time.process_time()
    return [validation_score(config, settings, 1, run), time.process_time() - began]


def tune(entrant):
    configs, fixed = starting_configs(entrant), dict.fromkeys(entrant.table.get("fixed", ()))
    spaces = {task: search_ranges(config, None, fixed) for task, config in configs.items()}
    ranges = {
        shared_name(configs[task], name): space[name] for task, space in spaces.items() for name in space
    }
    identity = {"configs": [config.to_dict() for config in configs.values()], "space": ranges}
    trials, seconds = [], []
    folder = Path(f"{entrant.record_path.with_suffix('')}-{digest(plain_json(identity))[:8]}")
    with open_journal(folder, "tuning", identity) as measure:

        def normalized_score(task, settings, run):
            config = configs[task]
            own = {name: settings[shared_name(config, name)] for name in spaces[task] if settings}
            score, spent = measure(f"{task} {digest(own)[:16]} {run}", partial(timed_score, config, own, run))
            seconds.append(spent)
            return PROTOCOL.tasks[task].scale.normalize(score)

        def score(settings, run_numbers):
            return float(
                np.mean([normalized_score(task, settings, run) for task in configs for run in run_numbers])
            )

        final = finals(
            ranges,
            score,
            trials=PLAN["tuning"]["trials"],
            runs=entrant.runs_per_trial,
            seed=0,
            record=trials.append,
        )
    record = {
        "tasks": list(configs),
        "cpu": this_machine(()).cpu,
        "cpu_seconds": round(sum(seconds)),
        "winner": best(final).settings,
        "finals": [trial._asdict() for trial in final],
        "trials": [trial._asdict() for trial in trials],
    }
    write_text(entrant.record_path, json.dumps(plain_json(record), indent=1) + "\n")
    shutil.rmtree(folder)
    print(entrant.method, entrant.track, f"{final[0].score:.3f} -> {best(final).score:.3f}", flush=True)


def presets_text():
    """Until a method is tuned, its preset is the one that it starts from."""
    presets = {}
    for entrant in sorted(entrant for entrant in entrants() if entrant.start):
        preset = presets.setdefault(entrant.agent, {})[entrant.preset] = {"extends": entrant.start}
        for name, value in (entrant.record or {"winner": {}})["winner"].items():
            *sections, key = name.split(".")
            table = preset
            for section in sections:
                table = table.setdefault(section, {})
            table[key] = value
        preset["budget"] = PROTOCOL.tracks[entrant.track].budget.model_dump(exclude_none=True)
        if "evaluation" in preset:
            preset["Signal"] = {"evaluation": {"episodes": 1}}  # Every seed gives the same episode there.
    return HEADER + tomli_w.dumps(presets)


if __name__ == "__main__":
    add_filters(parser := argparse.ArgumentParser(description=__doc__))
    for waiting in entrants(**vars(parser.parse_args())):
        if waiting.start and not waiting.record:
            tune(waiting)
    write_text(PRESETS, presets_text())
