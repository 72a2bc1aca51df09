"""Cartesian programs on one core: cgp's whole run beside hal-cgp's, and mtcgp's act."""

import json
import os
import time
from statistics import median

import numpy as np
from run import CORES, PEERS, call, short

from evolarium.agents import Policy
from evolarium.evolution import configure, train

RUNS, PEER_SECONDS = 5, 3
GENOMES, FRAMES, FRAME_GAP = 100, 25, 20


def row(work, rate, peer, peer_rate, unit):
    return [work, f"{short(rate)} {unit}", peer, f"{short(peer_rate)} {unit}", f"{rate / peer_rate:.0f}x"]


def whole_run():
    configs = (configure("CartPole", "cgp", preset="benchmark", seed=seed) for seed in range(RUNS))
    results = [train(config, workers=1).result for config in configs]
    rate = median(result.steps / result.cpu_seconds for result in results)
    length = median(result.steps / result.evaluations for result in results)
    peer_rate = median(
        call(PEERS / "bin" / "python", "peers/programs.py", ["hal_cgp", RUNS, PEER_SECONDS], 1)
    )
    work = f"cgp on CartPole, whole run; {length:.0f} steps an episode, {short(rate / length)} evaluations/s"
    return row(work, rate, "hal-cgp 0.3.0 + Gymnasium", peer_rate, "steps/s")


def recorded_frames(task):
    with task.make_env() as env:
        env.reset(seed=0)
        actions = np.random.default_rng(0).integers(env.action_space.n, size=FRAMES * FRAME_GAP).tolist()
        return [env.step(action)[0] for action in actions][::FRAME_GAP]


def acting():
    """From a frame's bytes to the action."""
    config = configure("AtariBoxing", "mtcgp", preset="paper")
    family, description, frames = config.agent, config.task.description, recorded_frames(config.task)
    space = family.genomes(description)
    genomes = space.from_vectors(np.random.default_rng(0).random((GENOMES, space.size)))
    policy = Policy(family.controller(description), genomes[0], description)
    policy.load(genomes)
    began = time.process_time()
    for index in range(GENOMES):
        policy.reset(0, genome=index)
        for frame in frames:
            policy(frame)
    work = f"mtcgp's act, {GENOMES} random genomes of {family.nodes} nodes on Boxing frames"
    return [work, f"{short(GENOMES * FRAMES / (time.process_time() - began))} frames/s"]


if __name__ == "__main__":
    os.sched_setaffinity(0, CORES[:1])
    print(json.dumps([whole_run(), acting()]))
