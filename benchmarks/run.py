"""Measure Evolarium and its peers side by side, and rewrite the tables in docs/performance.md.

    python benchmarks/run.py [SECTION ...]

It needs Linux, all the extras, g++ for Brian2, and a quiet machine.
The peers are installed into .venv-peers on first use.
"""

import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
import venv
from collections import Counter
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from statistics import median

from evolarium.leaderboard.machine import this_machine

HERE = Path(__file__).resolve().parent
PAGE = HERE.parent / "docs" / "performance.md"
MACHINES = HERE / "machines.json"
PEERS = HERE.parent / ".venv-peers"
CORES = sorted(os.sched_getaffinity(0))
COMMAND = Path(sys.executable).with_name("evolarium")
TOPICS = (
    "programs",
    "classics",
    "survey",
    "spiking",
    "axons",
    "neuron_function",
    "neuromodulation",
    "neurodevo",
    "hosts",
)
RUNS, SECONDS = 5, 10


def call(python, script, arguments, cores, first_core=0):
    command = [python, HERE / script, arguments[0], *map(json.dumps, arguments[1:])]
    pinning = ["taskset", "--cpu-list", ",".join(map(str, CORES[first_core : first_core + cores]))]
    done = subprocess.run([*pinning, *command], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def ours(*arguments, cores=1):
    return call(sys.executable, "cases.py", arguments, cores)


def peer(*arguments, cores=1):
    return call(PEERS / "bin" / "python", "peers/cases.py", arguments, cores)


def short(number):
    if number is None:
        return ""
    unit, factor = (
        ("G", 1e9)
        if number >= 1e9
        else ("M", 1e6)
        if number >= 1e6
        else ("k", 1e3)
        if number >= 1e3
        else ("", 1)
    )
    return f"{number / factor:.3g} {unit}".strip()


def env_id(task):
    return f"evolarium/{task}-v0"


@cache
def install_peers():
    if not PEERS.exists():
        venv.create(PEERS, with_pip=True, symlinks=True)
    # hal-cgp pins a numpy from 2020, and runs on today's. The other asks for pygame, and runs on pygame-ce.
    alone = ["--no-deps", "hal-cgp==0.3.0", "flappy-bird-gymnasium==0.4.0"]
    for arguments in (["-r", HERE / "peers/requirements.txt"], alone):
        subprocess.run([PEERS / "bin" / "python", "-m", "pip", "install", "-q", *arguments], check=True)


def printed_rows(script, *arguments, mode="auto"):
    environment = os.environ | {"EVOLARIUM_SPECIALIZE": mode}
    done = subprocess.run(
        [sys.executable, HERE / script, *arguments], stdout=subprocess.PIPE, check=True, env=environment
    )
    return json.loads(done.stdout.splitlines()[-1])


def topic(name):
    """The section for a script that prints its own rows. A row has a peer, or only its first two cells."""
    install_peers()
    rows = printed_rows(f"{name}.py", mode="always")
    column_count = max(map(len, rows))
    for cells in (["Work", "Measured", "Peer", "Its figure", "Ratio"], *rows):
        yield (cells + [""] * column_count)[:column_count]


def limits(*arguments):
    yield "What", "Measured", "Limit", "Holds"
    yield from printed_rows("limits.py", *arguments)


def peers():
    install_peers()

    def row(work, rate, name, peer_rate):
        return work, short(rate), name, short(peer_rate), f"**{rate / peer_rate:.1f}x**"

    def compare_in_turns(work, measure, name, measure_peer):
        turns = [(measure(seed), measure_peer(seed)) for seed in range(RUNS)]
        rate, peer_rate = map(median, zip(*turns, strict=True))
        return row(work, rate, name, peer_rate)

    yield "Work", "Steps/s", "Peer", "Its steps/s", "Ratio"
    options = {"preset": "benchmark", "seconds": SECONDS}
    yield compare_in_turns(
        "A whole run: CartPole, MLP 4-16-2, OpenES, 256 genomes, two cores",
        lambda seed: ours("measure_specialized_run", "CartPole", "mlp", options | {"seed": seed}, cores=2),
        "evosax 0.3.2 + gymnax 1.1.0",
        lambda seed: peer("evosax", seed, SECONDS, cores=2),
    )
    for lanes in (4096, 64):
        yield compare_in_turns(
            f"`make_vec` CartPole, {lanes} envs",
            lambda _, lanes=lanes: ours("vector_env", env_id("CartPole"), lanes),
            "Gymnasium's own",
            lambda _, lanes=lanes: ours("vector_env", "CartPole-v1", lanes),
        )
    yield compare_in_turns(
        "`gym.make` FlappyBird",
        lambda _: ours("single_env", env_id("FlappyBird")),
        "flappy-bird-gymnasium 0.4.0, no lidar",
        lambda _: peer("flappy_bird"),
    )
    for case, work in (
        ("stepping", "SB3 `VecEnv` CartPole, 64 envs"),
        ("training", "PPO's whole training on it"),
    ):
        rates = call(sys.executable, "sb3.py", [case], 1)
        yield row(work, rates["ours"], "`DummyVecEnv` of CartPole-v1", rates["peer"])


def sweep(case):
    return call(sys.executable, "sweep.py", [case], 1)


def interfaces():
    batches = "`make_vec`, 1 env", "64 envs", "4096 envs", "SB3 `VecEnv`, 64 envs"
    yield "Task", "`gym.make`", *batches, "Rollout", "Frames drawn"
    for task, rates in sweep("interfaces").items():
        yield task, *map(short, rates)


def scaling():
    yield "Task", "Agent", "Preset and changes", "Steps/s, two threads", "Two processes", "Efficiency"
    yield from printed_rows("scaling.py")


def release():
    yield "Work", "Steps/s", "At 09bfa02", "Gain"
    yield from printed_rows("release.py", "selected")


def release_defaults():
    yield "Task", "agrn", "cgp", "neat", "mlp"
    yield from printed_rows("release.py", "default")


def agents():
    runs = "Default run", "Population 5", "Population 5,000", "Large genome", "10-step episodes"
    yield "Agent", *runs, "`evaluate`, episodes/s", "Policy calls/s"
    for agent, rates in sweep("families").items():
        yield agent, *map(short, rates)


def overheads():
    shares = sweep("overheads")
    yield "Task", *next(iter(shares.values()))
    for task, by_agent in shares.items():
        yield task, *("" if share is None else f"{share:.0%}" for share in by_agent.values())


def commands():
    lines = (
        "--help",
        "list",
        "train FlappyBird --agent agrn --steps 1M --out run",
        "resume run --steps 2M",
        "eval run",
        "watch run --out run.gif --seconds 5",
        "explain run",
        "tune CartPole --agent mlp --steps 20k --trials 5 --out tuned",
        "compare FlappyBird --agents agrn,mlp --runs 2 --out versus",
        "leaderboard show",
        "leaderboard build",
    )
    yield "`evolarium`", "Seconds"
    with tempfile.TemporaryDirectory() as folder:
        for line in lines:
            began = time.perf_counter()
            subprocess.run([COMMAND, *line.split()], cwd=folder, capture_output=True, check=True)
            yield f"`{line}`", f"{time.perf_counter() - began:.1f}"


def seconds_to_first_generation(task, agent, kernels):
    with tempfile.TemporaryDirectory() as folder:
        command = [COMMAND, "train", task, "--agent", agent, "--out", folder]
        began = time.perf_counter()
        with subprocess.Popen(
            command, stderr=subprocess.PIPE, env=os.environ | {"EVOLARIUM_CACHE": kernels}
        ) as process:
            first_line = process.stderr.readline()
            elapsed = time.perf_counter() - began
            process.kill()
    assert first_line.startswith(b"gen 1,"), first_line
    return elapsed


def footprint():
    yield (
        "Run",
        "Cold start, s",
        "Warm start, s",
        "Peak MB after 5 s",
        "After 20 s",
        "After the curve is drawn",
    )
    for task, agent in (("FlappyBird", "agrn"), ("ShipEscape", "agrn"), ("CartPole", "mlp")):
        with tempfile.TemporaryDirectory() as kernels:
            cold, *warm = (seconds_to_first_generation(task, agent, kernels) for _ in range(4))
        peaks = ours("memory", task, agent, 20, cores=2)
        yield f"{agent} on {task}", f"{cold:.1f}", f"{median(warm):.2f}", *(f"{peak:.0f}" for peak in peaks)


def skill():
    yield "Task", "Agent", "Steps", "Median", "Seeds 0 to 4"
    for task, steps in (("FlappyBird", 100_000_000), ("ShipEscape", 50_000_000)):
        for agent in ("agrn", "mlp", "rnn"):
            scores = ours("list_scores", task, agent, steps, RUNS, cores=2)
            yield (
                task,
                agent,
                short(steps),
                f"**{median(scores):.0f}**",
                ", ".join(f"{score:.0f}" for score in scores),
            )


def machines(section):
    """Record that this machine measured the section, and list each machine with its sections."""
    versions = platform.python_version(), version("numba"), version("gymnasium")
    by_section = json.loads(MACHINES.read_bytes())
    by_section[section] = " | ".join([this_machine(()).cpu, str(len(CORES)), *versions])
    MACHINES.write_text(json.dumps(by_section, indent=1) + "\n")
    yield "Processor", "Cores", "Python", "numba", "Gymnasium", "Sections"
    *rarer, (usual, _) = reversed(Counter(by_section.values()).most_common())
    for machine, _ in rarer:
        yield machine, ", ".join(f"`{name}`" for name, own in by_section.items() if own == machine)
    yield usual, "The rest" if rarer else "All"


def rewrite_table(name, rows):
    lines = []
    for cells in rows:
        lines.append(f"| {' | '.join(cells)} |")
        print(lines[-1], flush=True)
    lines.insert(1, "|---" * (lines[0].count("|") - 1) + "|")
    for page in (PAGE, HERE.parent / "README.md"):
        marked = rf"(<!-- {name} -->\n).*?(<!-- /{name} -->)"
        page.write_text(re.sub(marked, "\\1" + "\n".join(lines) + "\n\\2", page.read_text(), flags=re.DOTALL))


def main():
    plain = (
        peers,
        release,
        release_defaults,
        interfaces,
        agents,
        overheads,
        scaling,
        commands,
        footprint,
        limits,
        skill,
    )
    sections = {section.__name__.replace("_", "-"): section for section in plain}
    sections |= {name: partial(topic, name) for name in TOPICS} | {"long-run": partial(limits, "--long")}
    if unknown := set(sys.argv[1:]) - set(sections):
        sys.exit(f"unknown sections {sorted(unknown)}; choose from {list(sections)}")
    for name in sys.argv[1:] or sections:
        rewrite_table(name, sections[name]())
        rewrite_table("machine", machines(name))


if __name__ == "__main__":
    main()
