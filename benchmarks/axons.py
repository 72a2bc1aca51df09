"""Whole runs of agrn on the foraging and axon tasks, on one core, with episodes of their full length."""

import json

from run import short

from evolarium.evolution import configure, train

STEPS = 600


def whole_run(task, **budget):
    settings = {"episode_steps": STEPS, "test_episodes": 1}
    if "evaluations" in budget:
        settings["validation_share"] = 0.0
    return train(configure(task, "agrn", settings=settings, **budget), workers=1).result


def episode_row(task, evaluations):
    result = whole_run(task, evaluations=evaluations)
    work = f"{task}, an episode: mean of a run's first {result.evaluations:,}"
    return [work, f"{1000 * result.cpu_seconds / result.evaluations:,.1f} ms"]


def foraging_row(task, steps):
    result = whole_run(task, steps=steps)
    return [f"{task}, a whole run of agrn", f"{short(result.steps / result.cpu_seconds)} steps/s"]


if __name__ == "__main__":
    rows = [episode_row("EyePatterning", 600), episode_row("GrownForaging", 64)]
    rows += [foraging_row("RobotForaging", 30_000_000), foraging_row("RobotForagingRigid", 100_000)]
    print(json.dumps(rows))
