"""One iris evaluation of a neuron, which is 202,500 steps of its network, on one core."""

import json
import os
from itertools import count
from pathlib import Path

from run import CORES
from timing import rate

from evolarium.agents import load
from evolarium.evolution.problems.spike_clustering import SpikeClustering, first_neuron

CHAMPION = Path(__file__).parents[1] / "docs" / "studies" / "neuron-function" / "champion.json"


def milliseconds(task, agent, networks):
    scores, seeds = task.batch_scorer(agent.family), count()
    return 1000 / rate(lambda: len(scores(agent.genome, [next(seeds) for _ in range(networks)])), seconds=0.5)


def rows(name, agent):
    task = SpikeClustering(**agent.description.constants)
    task = task.replace(outputs=task.outputs or 3)
    for networks, manner in ((1, "alone"), (task.least_batch, f"each of {task.least_batch} side by side")):
        ours = milliseconds(task, agent, networks)
        work = f"An iris evaluation of {name}, 4-8-{task.outputs} neurons, {manner}"
        yield [work, f"{ours:.3g} ms"]


if __name__ == "__main__":
    os.sched_setaffinity(0, CORES[:1])
    champion = load(CHAMPION)
    print(json.dumps([*rows("LIF", first_neuron()), *rows("the champion", champion)]))
