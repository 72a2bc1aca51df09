"""A task written outside the package works everywhere, and `check_task` finds its faults."""

import gymnasium as gym
import numpy as np
import pytest
from support import gym_return

from evolarium.core import ConformanceError, Description, Space, Task, check_task, kernel, step_limit
from evolarium.core.streams import STREAM, between, start_stream
from evolarium.envs import TASKS, register
from evolarium.evolution import evolve

SOUND, STALE_STATE, OUT_OF_SPACE, FROZEN, UNSEEDED, LANE_LEAK, NAN_REWARD, RESETS_OTHERS = range(8)


@kernel
def reset(world, points, block, lanes):
    if world.fault == RESETS_OTHERS:
        block.observations[0, :] = np.nan
    for lane in lanes:
        point = points[lane]
        start_stream(point.stream, np.uint64(0) if world.fault == UNSEEDED else block.seeds[lane], 0)
        point.x = between(point.stream, -1.0, 1.0) + (0.1 * point.x if world.fault == STALE_STATE else 0.0)
        block.observations[0, lane] = 0.0 if world.fault == FROZEN else point.x


@kernel
def step(world, points, block, lanes):
    for lane in lanes:
        point = points[lane]
        point.x = min(max(point.x + 0.1 * block.actions[0, lane], -1.5), 1.5)
        block.observations[0, lane] = (
            0.0 if world.fault == FROZEN else point.x + 9 * (world.fault == OUT_OF_SPACE)
        )
        block.rewards[lane] = (
            np.nan if world.fault == NAN_REWARD else -abs(point.x) - lane * (world.fault == LANE_LEAK)
        )
        block.terminated[lane] = False


class Homing(Task):
    reset = reset
    step = step
    max_episode_steps: int = step_limit(30)
    fault: int = SOUND

    def describe(self):
        return Description(observation=Space.box(x=(-2, 2)), action=Space.box(move=(-1, 1)))

    def allocate(self, lanes):
        return np.zeros(lanes, [("x", np.float64), ("stream", STREAM)])


@pytest.fixture
def registered():
    yield (name := register(Homing))
    del TASKS._rows["Homing"], gym.registry[name]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (STALE_STATE, "survives reset"),
        (OUT_OF_SPACE, "'x' rises above"),
        (FROZEN, "'x' never changes"),
        (UNSEEDED, "seed has no effect"),
        (LANE_LEAK, "depends on its lane"),
        (NAN_REWARD, "not finite"),
        (RESETS_OTHERS, "not written"),
    ],
)
def test_faults_are_found(fault, message):
    with pytest.raises(ConformanceError, match=message):
        check_task(Homing(fault=fault))


@pytest.mark.parametrize("family", ["agrn", "mlp", "rnn"])
def test_a_new_task_with_real_actions_and_negative_rewards_is_learned(registered, family):
    check_task(Homing())
    run = evolve("Homing", family, steps=1_000_000)
    assert run.score > 0.5 * evolve("Homing", "random").score
    assert gym_return(run.champion, 1_000_000) == run.result.returns[0]


def test_failed_episodes_are_counted_and_crown_nobody(registered):
    rows = []
    run = evolve(
        Homing(fault=NAN_REWARD), "mlp", settings={"population": 8}, steps=20_000, progress=rows.append
    )
    assert {row["failed"] for row in rows} == {8}
    assert np.isnan([run.score, rows[-1]["validation"]]).all()
