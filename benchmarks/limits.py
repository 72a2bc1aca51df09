"""What long runs are promised: quick stops, cheap checkpoints, flat memory, and a gain from a cluster.

    python benchmarks/limits.py [--strict] [--long]

It prints a JSON list of rows. With --strict it fails if one is past its limit. --long is the 30-minute run.
"""

import json
import signal
import subprocess
import sys
import tempfile
import time
import tracemalloc
from contextlib import suppress
from pathlib import Path
from statistics import median
from threading import Event

import numpy as np
import psutil

from evolarium.core import InputError
from evolarium.evolution import configure, curve, evaluate, evolve, resume, training
from evolarium.evolution.cluster import on_cluster
from evolarium.evolution.engines.remote import Remote
from evolarium.evolution.evaluator import Evaluator
from evolarium.evolution.workers import Workers

sys.path.append(str(Path(__file__).parents[1] / "tests"))

curve.draw_curve = lambda *_: None


def row(what, measured, unit, limit=None, at_least=False):
    holds = limit is None or (measured >= limit if at_least else measured <= limit)
    stated = "" if limit is None else f"{'at least' if at_least else 'at most'} {limit}{unit}"
    return [what, f"{measured:.3g}{unit}", stated, "" if limit is None else "yes" if holds else "**no**"]


def timed(function, *arguments, **options):
    began = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - began


def checkpoints(folder):
    from support import METHODS

    shares, save, methods = {}, training._save, [*METHODS, ("rstdp", None), ("ppo", None), ("dqn", None)]
    for agent, optimizer in methods:
        name = f"{agent} with {optimizer}" if optimizer else agent
        training._save = lambda *run, name=name: shares.update(
            {name: timed(save, *run) / training.CHECKPOINT_SECONDS}
        )
        evolve("FlappyBird", agent, optimizer=optimizer, seconds=0.05, out=folder / name)
    training._save = save
    worst = max(shares, key=shares.get)
    yield row(
        f"Checkpoints' share of a run, the most of {len(methods)} methods ({worst})",
        100 * shares[worst],
        "%",
        2,
    )


def sigterm(folder):
    waits = {}
    for task, agent in (
        ("FlappyBird", "agrn"),
        ("AnimatStingray", "mlp"),
        ("AtariBoxing", "mtcgp"),
        ("CartPole", "ppo"),
    ):
        out = folder / f"stopped-{task}"
        words = "train", task, f"--agent={agent}", "--seconds=100", f"--out={out}"
        with subprocess.Popen(
            [sys.executable, "-m", "evolarium.cli", *words], stderr=subprocess.DEVNULL
        ) as run:
            while not (out / "log.csv").exists():
                assert run.poll() is None
                time.sleep(0.05)
            time.sleep(1)
            run.send_signal(signal.SIGTERM)
            waits[f"{agent} on {task}"] = timed(run.wait)
        assert (out / "checkpoint.npz").exists()
    worst = max(waits, key=waits.get)
    yield row(f"From SIGTERM to exit, the longest of four runs ({worst})", waits[worst], " s", 5)


def refusals(folder):
    from test_damage import absurd_files

    def refuse(kind, path):
        with suppress(InputError):
            {"agent": evaluate, "run": resume, "config": lambda path: evolve(config=path)}[kind](path)
            raise AssertionError(path)

    seconds = [timed(refuse, *file) for file in absurd_files(folder)]
    yield row(f"Refusing an absurd size, the slowest of {len(seconds)} files", max(seconds), " s", 1)


def growth(_folder):
    """A pole that cannot fall gives every episode its full length."""
    still = {"force": 0, "gravity": 0, "angle_limit": 1000, "position_limit": 1000}

    def cost(agent, optimizer, size_name, population=100, size=1, length=100, generations=10):
        sizes = {"hidden": [16 * size], "nodes": 50 * size, "max_nodes": 0}
        settings = still | {"max_episode_steps": length, "optimizer.population": population, "episodes": 2}
        settings |= {name: sizes[name] for name in size_name}
        options = {
            "optimizer": optimizer,
            "settings": settings,
            "evaluations": generations * population,
            "workers": 1,
        }
        seconds = min(evolve("CartPole", agent, **options).result.cpu_seconds for _ in range(3))
        tracemalloc.start()
        evolve("CartPole", agent, **options)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array([seconds, peak])

    methods = [
        ("mlp", "openes", ["hidden"]),
        ("cgp", "ga", ["nodes", "max_nodes"]),
        ("neat", "neat", []),
        ("agrn", "grneat", []),
    ]
    usual = [cost(*method) for method in methods]
    for what, change in (
        ("population", {"population": 1000}),
        ("genome", {"size": 10}),
        ("episode length", {"length": 1000}),
        ("generations", {"generations": 100}),
    ):
        factors = np.max(
            [cost(*method, **change) / base for method, base in zip(methods, usual, strict=True)], axis=0
        )
        # A fifth over ten allows for the noise in two timings.
        yield row(f"Time at ten times the {what}, the most of four methods", factors[0], "x", 12)
        yield row("Memory at the same", factors[1], "x", 10)


def cluster(folder):
    from dask_cluster import local_dask

    def rate():
        settings = {"optimizer.population": 32, "episodes": 1, "max_episode_steps": 500, "test_episodes": 1}
        run = evolve(
            "AtariBoxing",
            "mlp",
            evaluations=96,
            settings=settings | {"observation": "ram"},
            workers=1,
            scheduler=dask.client,
        )
        return run.steps / run.seconds

    def trip(chunks):
        config = configure("CartPole", "mlp")
        with on_cluster(dask.client), Workers(1) as workers:
            engine = Evaluator(config.task, config.agent, workers)._engine
            assert isinstance(engine, Remote)
            part = config.agent.genomes(config.task.description).start[None], np.zeros(1, np.uint64)
            return median(timed(engine._send, [part] * chunks, Event()) for _ in range(15))

    with local_dask(folder, workers=1) as dask:
        one = rate()
        dask.add_workers(1)
        yield row("Two Dask workers against one, on Atari", rate() / one, "x", 1.7, at_least=True)
        few, many = trip(2), trip(34)
        yield row("A trip to a Dask cluster on the same machine, with two chunks", 1e3 * few, " ms")
        yield row("Each further chunk", 1e3 * (many - few) / 32, " ms")


def long_run(folder):
    megabytes, process, generations = {}, psutil.Process(), []

    def note(row):
        if (minute := int(row["seconds"] // 60)) not in megabytes:
            megabytes[minute], generations[:] = process.memory_info().rss / 2**20, [row["generation"]]

    evolve("FlappyBird", "agrn", seconds=1800, out=folder / "long", progress=note)
    what = (
        f"Memory gained from minute 2 ({megabytes[2]:.0f} MB) to minute 30, in {generations[0]:,} generations"
    )
    yield row(what, megabytes[30] - megabytes[2], " MB", 5)


if __name__ == "__main__":
    parts = [long_run] if "--long" in sys.argv else [checkpoints, sigterm, refusals, growth, cluster]
    with tempfile.TemporaryDirectory() as place:
        rows = [each for part in parts for each in part(Path(place))]
    print(json.dumps(rows))
    sys.exit("--strict" in sys.argv and any("no" in each[-1] for each in rows))
