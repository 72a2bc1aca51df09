"""Whole runs beside those of the last release, which git extracts.

The two sides run at once on one core and count process time, so a slow spell of the machine falls on both.
"""

import json
import os
import subprocess
import sys
import tempfile
from statistics import geometric_mean

from run import HERE, short

RELEASE = "09bfa02"
SECONDS = 10
PACKAGES = ("core", "envs", "agents", "evolution")
FAST_TASKS = (
    *("FlappyBird", "ShipEscape", "CartPole", "SinglePole", "SinglePoleNoVelocity", "DoublePole"),
    *("DoublePoleNoVelocity", "FrequencyDoubling", "LowPass", "GridCoverage", "RobotForaging"),
)
AGENTS = ("agrn", "cgp", "neat", "mlp")


def measure_rates(release_directory, task, agent, preset="default", **settings):
    """Steps per second of this checkout and of the release."""
    command = [
        sys.executable,
        HERE / "cases.py",
        "measure_on_shared_core",
        *map(json.dumps, (task, agent, preset, settings, SECONDS)),
    ]
    sides = [
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | extra
        )
        for extra in ({"EVOLARIUM_SPECIALIZE": "always"}, {"PYTHONPATH": release_directory})
    ]
    for side in sides:
        side.stdout.readline()
    for side in sides:
        print(file=side.stdin, flush=True)
    return [float(side.communicate()[0]) for side in sides]


def list_rows(directory):
    for work, *case, settings in (
        ("CartPole, mlp, preset `benchmark`", "CartPole", "mlp", "benchmark", {}),
        ("FlappyBird, agrn, preset `benchmark`", "FlappyBird", "agrn", "benchmark", {}),
        ("ShipEscape, agrn, preset `benchmark`", "ShipEscape", "agrn", "benchmark", {}),
        ("EyePatterning, agrn", "EyePatterning", "agrn", {}),
        ("GrownForaging, agrn", "GrownForaging", "agrn", {}),
        (
            "AnimatQuadropus, mlp, 32 lives at a time",
            "AnimatQuadropus",
            "mlp",
            {"population": 32, "validation_share": 0},
        ),
        ("AnimatQuadropus, mlp", "AnimatQuadropus", "mlp", {}),
    ):
        rate, earlier = measure_rates(directory, *case, **settings)
        yield work, short(rate), short(earlier), f"{rate / earlier:.2f}x"


def list_default_rows(directory):
    ratios = []
    for task in FAST_TASKS:
        rates = [measure_rates(directory, task, agent) for agent in AGENTS]
        ratios.append([rate / earlier for rate, earlier in rates])
        yield task, *(f"{short(rate)} ({rate / earlier:.2f}x)" for rate, earlier in rates)
    overall = geometric_mean(ratio for row in ratios for ratio in row)
    yield (
        f"Geometric mean, {overall:.2f}x in all",
        *(f"{geometric_mean(each):.2f}x" for each in zip(*ratios, strict=True)),
    )


def main(section):
    with tempfile.TemporaryDirectory() as directory:
        command = ["git", "archive", "--prefix=evolarium/", RELEASE, *PACKAGES]
        archive = subprocess.run(command, cwd=HERE.parent, stdout=subprocess.PIPE, check=True).stdout
        subprocess.run(["tar", "-x"], input=archive, cwd=directory, check=True)
        print(json.dumps(list({"selected": list_rows, "default": list_default_rows}[section](directory))))


if __name__ == "__main__":
    main(sys.argv[1])
