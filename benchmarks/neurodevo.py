"""Neurodevo: the thesis's search on two cores, and the engine on one."""

import json
import os
import time
from statistics import median

import numpy as np
from run import CORES, short

from evolarium.agents import Agent
from evolarium.agents.neurodevo import Neurodevo
from evolarium.evolution import evolve
from evolarium.evolution.problems.learned_classification import LearnedClassification

POPULATION, GENERATIONS, RUNS = 100, 100, 3
GENOMES, ROWS = 20, 450


def search(preset):
    """Every genome is new to its generation's episode, so the evaluations make at least 100 generations."""
    options = {"preset": preset, "settings": {"hold_episodes": 1}, "workers": 2}
    runs = (
        evolve(
            "LearnedClassification", "neurodevo", seed=seed, evaluations=POPULATION * GENERATIONS, **options
        )
        for seed in range(RUNS)
    )
    seconds = median(run.seconds for run in runs)
    work = (
        f"neurodevo on iris, {POPULATION} genomes for {GENERATIONS} generations, preset {preset}, two cores"
    )
    return [work, f"{seconds:.1f} s"]


def stepping():
    """The policy is called from Python once a row. Some random brains overspend, and then stop."""
    family, description = Neurodevo(exhaustion_fails=False), LearnedClassification().description
    space, generator, seconds = family.genomes(description), np.random.default_rng(0), 0.0
    rows = generator.random((ROWS, 4))
    for genome in space.from_vectors(generator.random((GENOMES, space.size))):
        policy = Agent(family, description, genome).policy()
        policy.reset(0)
        began = time.process_time()
        for row in rows:
            policy(row, 0.0)
        seconds += time.process_time() - began
    return [f"neurodevo's act, {GENOMES} random genomes", f"{short(GENOMES * ROWS / seconds)} rows/s"]


if __name__ == "__main__":
    os.sched_setaffinity(0, CORES[:2])
    print(json.dumps([search("paper"), search("default"), stepping()]))
