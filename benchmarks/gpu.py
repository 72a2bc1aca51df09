"""On a machine with an NVIDIA GPU and many cores: check the GPU, time both, and rewrite their tables.

    python benchmarks/gpu.py [--seconds 10] [--peer-python PATH] [checks | gpu | gpu-tasks | many-cores ...]

It needs the extras `gpu` and `dev`. evosax is installed into .venv-peers-gpu, unless --peer-python has it.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
import venv
from concurrent.futures import ThreadPoolExecutor

from run import COMMAND, CORES, HERE, call, machines, rewrite_table, short

from evolarium.core.gpu.driver import get_gpu

PEERS = HERE.parent / ".venv-peers-gpu"
CART_POLE_BATCHES = ((256, 16), (256, 256), (65_536, 1))
LARGE_BATCH = {"population": 1024, "episodes": 64}


def measure_run(task, agent, seconds, cores, device="cpu", preset="default", first_core=0, **settings):
    options = {"preset": preset, "settings": settings, "device": device, "seconds": seconds}
    arguments = "measure_specialized_run", task, agent, options
    return call(sys.executable, "cases.py", arguments, cores, first_core)


def measure_on_one_core_each(cases, seconds):
    """At most every fourth core is busy, so that the runs share no physical core and hardly any cache."""
    with ThreadPoolExecutor(count := max(1, len(CORES) // 4)) as pool:
        rates = []
        for start in range(0, len(cases), count):
            futures = [
                pool.submit(measure_run, task, agent, seconds, 1, first_core=4 * index, **settings)
                for index, (task, agent, settings) in enumerate(cases[start : start + count])
            ]
            rates += [future.result() for future in futures]
    return rates


def format_comparison(work, rate, other, other_rate):
    return work, short(rate), other, short(other_rate), f"**{rate / other_rate:.3g}x**"


def format_batch(settings):
    return f"{settings['population']:,} genomes x {settings['episodes']}"


def get_peer_python(options):
    if not options.peer_python and not PEERS.exists():
        venv.create(PEERS, with_pip=True, symlinks=True)
        subprocess.run([PEERS / "bin/pip", "install", "-qr", HERE / "peers/requirements-gpu.txt"], check=True)
    return options.peer_python or PEERS / "bin/python"


def compare_with_evosax(options):
    yield f"On {get_gpu().name}", "Steps/s", "Peer", "Its steps/s", "Ratio"
    for population, episodes in CART_POLE_BATCHES:
        batch = {"population": population, "episodes": episodes}
        rate = measure_run("CartPole", "mlp", options.seconds, len(CORES), "cuda", "benchmark", **batch)
        arguments = "measure_evosax", population, episodes, options.seconds
        peer_rate = call(get_peer_python(options), "peers/gpu.py", arguments, len(CORES))
        work = f"CartPole, MLP 4-16-2, OpenES, {format_batch(batch)}"
        yield format_comparison(work, rate, "evosax 0.3.2 + gymnax 1.1.0", peer_rate)


def compare_with_one_core(options):
    cases = [
        ("FlappyBird", "agrn", LARGE_BATCH),
        ("ShipEscape", "mlp", LARGE_BATCH),
        ("FlappyBird", "agrn", {"population": 150, "episodes": 6}),
        ("FlappyBird", "cgp", LARGE_BATCH),
        ("DoublePole", "neat", LARGE_BATCH),
        ("RobotForaging", "agrn", LARGE_BATCH),
    ]
    yield "Task", "Agent", "A generation", "Steps/s on the GPU", "On one core", "Ratio"
    for (task, agent, batch), cpu_rate in zip(
        cases, measure_on_one_core_each(cases, options.seconds), strict=True
    ):
        rate = measure_run(task, agent, options.seconds, len(CORES), "cuda", **batch)
        yield task, agent, format_batch(batch), short(rate), short(cpu_rate), f"**{rate / cpu_rate:.3g}x**"


def compare_core_counts(options):
    cases = [
        ("FlappyBird", "agrn", {"population": 5000, "episodes": 6}),
        ("AnimatQuadropus", "mlp", {"population": 24, "episodes": 1}),
        ("AnimatQuadropus", "mlp", {"population": 256, "episodes": 1}),
        ("FlappyBird", "agrn", {"population": 150, "episodes": 6}),
    ]
    yield "Task", "Agent", "A generation", f"Steps/s on {len(CORES)} cores", "On one", "Gain"
    for (task, agent, batch), one in zip(
        cases, measure_on_one_core_each(cases, options.seconds), strict=True
    ):
        rate = measure_run(task, agent, options.seconds, len(CORES), **batch)
        yield task, agent, format_batch(batch), short(rate), short(one), f"**{rate / one:.1f}x**"


def run_checks():
    """The tests that need a GPU, with every pair of task and agent, and the time that Ctrl-C takes."""
    pytest = [sys.executable, "-m", "pytest", "-q", "-m", "gpu", "--numprocesses", str(len(CORES))]
    subprocess.run([*pytest, "tests/test_gpu.py"], cwd=HERE.parent, check=True)
    seconds = measure_interrupt_seconds()
    print(f"Ctrl-C ended a run on the GPU in {seconds:.2f} s")
    assert seconds < 2.0


def measure_interrupt_seconds():
    """Nothing moves the pole, so the first generation's kernel would run for minutes."""
    settings = ["dt=1e-12", "max_episode_steps=1000000000", "hidden=[16]"]
    with tempfile.TemporaryDirectory() as directory:
        command = [COMMAND, "train", "CartPole", "--agent", "mlp", "--device", "cuda", "--out", directory]
        with subprocess.Popen(
            [*command, *(f"--set={each}" for each in settings)],
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            while process.poll() is None and not os.listdir(directory):  # noqa: PTH208
                time.sleep(0.1)
            time.sleep(2.0)
            began = time.perf_counter()
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
            return time.perf_counter() - began


def main():
    tables = {
        "gpu": compare_with_evosax,
        "gpu-tasks": compare_with_one_core,
        "many-cores": compare_core_counts,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=["checks", *tables])
    parser.add_argument("--seconds", type=float, default=10.0, help="the length of each run")
    parser.add_argument("--peer-python", help="an interpreter that has evosax, gymnax and JAX for CUDA")
    options = parser.parse_args()
    for name in options.sections or ["checks", *tables]:
        if name == "checks":
            run_checks()
        else:
            rewrite_table(name, tables[name](options))
            rewrite_table("machine", machines(name))


if __name__ == "__main__":
    main()
