"""Whether each run's champion is what its row says: of that seed, method and budget, and no copy."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np

from ..agents import Agent, Family
from ..core import InputError
from ..core.files import plain_json
from ..evolution import train
from .rows import Row, RunRecord


def check_provenance(agent: Agent, row: Row, run: RunRecord) -> None:
    assert run.result
    config = row.resolved
    expected = {
        "seed": run.seed,
        "agent": config.agent_name,
        "optimizer": config.optimizer_name,
        "steps": run.result.champion_steps,
        "score": run.result.score,
    }
    for name, value in plain_json(expected).items():
        if (found := plain_json(agent.notes.get(name))) != value:
            raise InputError(
                f"the champion of seed {run.seed} has {name}={found!r:.60}, and its run {value!r}"
            )
    family = config.agent if isinstance(config.agent, Family) else config.agent.family()
    learned = ("input_offset", "input_gain", "input_limit") if row.is_baseline else ()
    for name, value in family:
        if name not in learned and (
            type(agent.family) is not type(family) or getattr(agent.family, name) != value
        ):
            raise InputError(
                f"the champion of seed {run.seed} does not have the row's agent.{name}={value!r:.60}"
            )


def check_distinct_runs(row: Row, champions: Mapping[int, Agent]) -> None:
    results = {run.seed: run.result for run in row.runs if run.result}
    for first, second in combinations(results, 2):
        # No two runs take the same time to the nanosecond.
        has_same_clock = results[first].seconds == results[second].seconds
        if has_same_clock or (
            first in champions and second in champions and _is_copy(champions[first], champions[second])
        ):
            raise InputError(f"the runs of the seeds {first} and {second} are duplicates")


def _is_copy(first: Agent, second: Agent) -> bool:
    """Independent runs can all end at the search's starting point."""
    space = first.family.genomes(first.description)
    is_start = np.array_equal(first.genome, space.from_vectors(space.start[None])[0])
    return not is_start and np.array_equal(first.genome, second.genome)


def can_retrain(row: Row) -> bool:
    """Only a step budget fixes a run, and RL baselines depend on torch's build."""
    return row.resolved.optimizer is not None and row.resolved.budget.steps is not None


def is_retrained_equal(row: Row, run: RunRecord, champion: Agent) -> bool:
    """Whether a new run with this seed gives the recorded champion, for the recorded steps."""
    assert run.result
    evaluation = row.resolved.evaluation.replace(test_episodes=1, curve_episodes=0)
    repeated = train(replace(row.resolved, seed=run.seed, evaluation=evaluation))
    return repeated.steps == run.result.steps and np.array_equal(repeated.champion.genome, champion.genome)
