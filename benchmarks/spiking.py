"""The spiking engine beside Brian2, an animat's life, and rstdp's learning, all on one core."""

import json
import os
import time
from statistics import median

import numpy as np
from run import CORES, PEERS, call, short

from evolarium.agents.rstdp import Rstdp
from evolarium.agents.spiking import METHODS
from evolarium.agents.spiking.dopamine import HIGHEST
from evolarium.core import Rollout
from evolarium.envs import make_task
from evolarium.evolution import evolve
from evolarium.studies.distal_reward import TRIAL_MS, A, DistalReward
from evolarium.studies.dopamine import PUBLISHED

RUNS, TRIALS = 3, 6


def seconds(work, *arguments):
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


def network():
    def trials(experiment):
        rates.extend(experiment.trial(A).rate for _ in range(TRIALS))

    method, simulated, rates = METHODS["DA-STDP"]._replace(absorption=0.005), TRIALS * TRIAL_MS // 1000, []
    DistalReward(method, 0, 17).trial(A)
    ours = median(simulated / seconds(trials, DistalReward(method, seed, 17)) for seed in range(RUNS))
    peer = call(PEERS / "bin" / "python", "peers/spiking.py", ["brian2", simulated, RUNS], 1)
    theirs = median(peer["speeds"])
    return [
        f"1,000 neurons, 100,000 synapses, dopamine STDP, at {np.mean(rates):.1f} Hz",
        f"{ours:.0f} simulated s/s",
        f"Brian2 2.11.0, cpp_standalone, event-driven, at {peer['rate']:.1f} Hz",
        f"{theirs:.0f} simulated s/s",
        f"{ours / theirs:.1f}x",
    ]


def life(body, together, step_ms):
    task = make_task(f"Animat{body}", step_ms=step_ms, max_episode_steps=20_000 // step_ms)
    rollout, genomes = (
        Rollout(task, Rstdp().controller(task.description)),
        np.divide([PUBLISHED[body]], HIGHEST),
    )
    rollout.play(genomes, [])
    batches = np.arange(8).reshape(1, 8) if together else np.arange(RUNS)[:, None]
    each = median(seconds(rollout.play, genomes, seeds) / len(seeds) for seeds in batches)
    work = f"A life of 20,000 ms, {body.lower()} and network, steps of {step_ms} ms"
    return [work + ", eight at once" * together, f"{each:.2f} s"]


def learning():
    results = [evolve("CartPole", "rstdp", seed=seed, workers=1).result for seed in range(RUNS)]
    rate = median(result.steps / result.cpu_seconds for result in results)
    return ["rstdp learning CartPole, whole run", f"{short(rate)} steps/s"]


if __name__ == "__main__":
    os.sched_setaffinity(0, CORES[:1])
    lives = (
        ("Quadropus", False, 10),
        ("Stingray", False, 10),
        ("Quadropus", False, 1),
        ("Quadropus", True, 10),
    )
    print(json.dumps([network(), *(life(*each) for each in lives), learning()]))
