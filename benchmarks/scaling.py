"""A run on two threads, beside two runs on one thread each in processes of their own, which share nothing.

All three play the same steps. The two sides take turns of a fifth of a second, so that a slow spell of the
machine falls on both.
"""

import json
import os
import select
import signal
import subprocess
import sys
import time
from statistics import harmonic_mean

from run import CORES, HERE, short

TURN_SECONDS = 0.2
CASES = (
    ("FlappyBird", "agrn", "default", {}, 1_200_000_000),
    ("FlappyBird", "mlp", "default", {}, 1_200_000_000),
    ("ShipEscape", "agrn", "default", {}, 100_000_000),
    ("ShipEscape", "mlp", "default", {}, 100_000_000),
    ("FlappyBird", "cgp", "default", {}, 300_000_000),
    ("FlappyBird", "neat", "default", {}, 600_000_000),
    ("CartPole", "mlp", "benchmark", {}, 1_200_000_000),
    ("FlappyBird", "agrn", "benchmark", {"population": 5000}, 400_000_000),
)
"""The last item is a number of steps that takes two threads about 10 s."""


def start_run(case, worker_count):
    arguments = map(json.dumps, (*case, worker_count))
    command = ["taskset", "--cpu-list", f"{CORES[0]},{CORES[1]}", sys.executable, HERE / "cases.py"]
    environment = os.environ | {"EVOLARIUM_SPECIALIZE": "always"}
    process = subprocess.Popen(
        [*command, "run_after_input", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        env=environment,
    )
    process.stdout.readline()
    process.send_signal(signal.SIGSTOP)
    process.stdin.write(b"\n")
    return process


def take_turn(processes, seconds):
    """Adds to each one's `seconds`, and removes those whose run has ended."""
    for process in processes:
        process.send_signal(signal.SIGCONT)
    began = time.perf_counter()
    ended = select.select([process.stdout for process in processes], [], [], TURN_SECONDS)[0]
    for process in list(processes):
        process.send_signal(signal.SIGSTOP)
        seconds[process] += time.perf_counter() - began
        if process.stdout in ended:
            assert process.stdout.read(1)
            processes.remove(process)


def measure_rates(case):
    """Steps per second of the two threads, and of the two processes together."""
    threaded, separate = [start_run(case, 2)], [start_run(case, 1), start_run(case, 1)]
    seconds = dict.fromkeys(threaded + separate, 0.0)
    try:
        while threaded or separate:
            for side in (threaded, separate, separate):  # Both sides then advance at about one pace.
                if side:
                    take_turn(side, seconds)
    finally:
        for process in seconds:
            process.kill()
            process.communicate()
    rate, *separate_rates = (case[-1] / each for each in seconds.values())
    return rate, 2 * harmonic_mean(separate_rates)


def list_rows(cases):
    for case in cases:
        task, agent, preset, settings, _ = case
        rate, ideal = measure_rates(case)
        name = ", ".join([preset, *(f"`{key}={value}`" for key, value in settings.items())])
        yield task, agent, name, short(rate), short(ideal), f"{rate / ideal:.0%}"


if __name__ == "__main__":
    print(json.dumps(list(list_rows(CASES))))
