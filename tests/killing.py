"""Kill runs with SIGKILL at random moments, and resume them: `python killing.py FOLDER COUNT`.

Each run is a fork of this process, so that it starts at once, with its kernels loaded.
"""

import os
import random
import shutil
import signal
import sys
import time
from collections import Counter
from pathlib import Path

from support import ONE_OF_EACH_OPTIMIZER, assert_same_run

from evolarium.evolution import curve, evolve, resume, training

SETTINGS = {"max_episode_steps": 100, "test_episodes": 10}


def go_on(folder, family, optimizer):
    """What a user does after a kill."""
    if (folder / "config.toml").exists():
        resume(folder, workers=2)
    else:
        settings = SETTINGS | ({"optimizer.population": 24} if optimizer else {})
        steps = 100_000 if optimizer else 20_000
        evolve(
            "FlappyBird", family, optimizer=optimizer, steps=steps, settings=settings, workers=2, out=folder
        )


def was_killed(seconds, *run):
    if not (child := os.fork()):
        try:
            go_on(*run)
            os._exit(0)
        finally:
            os._exit(1)
    time.sleep(seconds)
    os.kill(child, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


def main(root, count):
    # A checkpoint after every generation, so that many kills fall inside a write.
    training.CHECKPOINT_SECONDS, training.CHECKPOINT_SHARE = 0.0, 1e9
    curve.draw_curve = lambda *_: None
    generator, found, seconds = random.Random(0), Counter(), {}
    methods = [("rstdp", None), *ONE_OF_EACH_OPTIMIZER]
    while found["runs"] < count:
        method = methods[found["runs"] % len(methods)]
        whole, parts = root / "-".join(map(str, method)), root / "parts"
        while method not in seconds:
            has_compiled, began = whole.exists(), time.monotonic()
            shutil.rmtree(whole, ignore_errors=True)
            go_on(whole, *method)
            if has_compiled:
                seconds[method] = time.monotonic() - began
        shutil.rmtree(parts, ignore_errors=True)
        kills = 0
        while kills < 3 and was_killed(generator.uniform(0, seconds[method]), parts, *method):
            kills += 1
            found["inside a write"] += any(parts.glob("*.partial"))
        go_on(parts, *method)
        assert_same_run(whole, parts)
        assert not any(parts.glob("*.partial"))
        found.update(runs=kills > 0, kills=kills)
    print(dict(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
