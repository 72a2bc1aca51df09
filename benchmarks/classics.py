"""Whole runs of NEAT beside neat-python, and of the classic tasks, on one core. The two take turns."""

import json
import os
from statistics import median

from run import CORES, PEERS, call, short

from evolarium.evolution import configure, train

TURNS, PEER_SECONDS = 5, 4


def whole_run(task, agent, **options):
    """Steps a second, evaluations a second, and steps an episode."""
    config = configure(task, agent, **options)
    result = train(config, workers=1).result
    episodes = result.evaluations * config.evaluation.episodes
    length = (result.steps - result.validation_steps) / episodes
    return result.steps / result.cpu_seconds, result.evaluations / result.cpu_seconds, length


def described(work, runs):
    steps, evaluations, length = map(median, zip(*runs, strict=True))
    return f"{work}; {length:.0f} steps an episode, {short(evaluations)} evaluations/s", steps


def row(work, rate, peer, peer_rate):
    return [work, f"{short(rate)} steps/s", peer, f"{short(peer_rate)} steps/s", f"{rate / peer_rate:.0f}x"]


def rows():
    os.sched_setaffinity(0, CORES[:1])
    ours, theirs = [], []
    for seed in range(TURNS):
        ours.append(whole_run("CartPole", "neat", preset="benchmark", seed=seed))
        theirs.append(
            call(PEERS / "bin" / "python", "peers/classics.py", ("neat_python", seed, PEER_SECONDS), 1)
        )
    work, rate = described("neat on CartPole, 256 genomes, one core", ours)
    yield row(work, rate, "neat-python 2.0.0 + Gymnasium", median(theirs))
    for task, agent in (("DoublePoleNoVelocity", "rnn"), ("LowPass", "agrn"), ("GridCoverage", "agrn")):
        runs = [whole_run(task, agent, seed=seed, steps=20_000_000) for seed in range(3)]
        work, rate = described(f"{agent} on {task}, one core", runs)
        yield [work, f"{short(rate)} steps/s"]


if __name__ == "__main__":
    print(json.dumps(list(rows())))
