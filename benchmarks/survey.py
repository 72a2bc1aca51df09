"""Whole runs of the five encodings, decoding included, on one core."""

import json
import os

from classics import described, whole_run
from run import CORES, short

ENCODINGS = ("sga", "gnarl", "kitano", "cellular", "age")
RUNS = 5


def rows():
    os.sched_setaffinity(0, CORES[:1])
    for name in ENCODINGS:
        runs = [whole_run("CartPole", name, preset="benchmark", seed=seed) for seed in range(RUNS)]
        work, rate = described(f"{name} on CartPole, 256 genomes, one core", runs)
        yield [work, f"{short(rate)} steps/s"]


if __name__ == "__main__":
    print(json.dumps(list(rows())))
