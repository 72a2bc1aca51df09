"""The pole, signal and coverage tasks, against check values and against plain statements of their rules."""

import itertools
import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import ndimage
from scipy.integrate import solve_ivp
from support import env_id

from evolarium.core import InputError
from evolarium.envs.grid_coverage.rules import OBSTACLE
from evolarium.evolution import evolve


def started(name, seed=0, **constants):
    env = gym.make(env_id(name), **constants)
    return env, env.reset(seed=seed)[0]


def play(env, observation, policy):
    """The rewards of an episode, and whether it terminated. The policy takes the step and the observation."""
    rewards = []
    while True:
        observation, reward, terminated, truncated, _ = env.step(policy(len(rewards), observation))
        rewards.append(reward)
        if terminated or truncated:
            return rewards, terminated


def motion(env):
    return np.array(env.unwrapped.state.motion)[:, 0]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("SinglePole", [0.00194055, 0.19406209, 0.06711311, -0.27015745]),
        ("DoublePole", [0.00193589, 0.19360233, 0.06712009, -0.26946871, -0.02916833, -2.93055912]),
    ],
)
def test_one_full_push_from_the_papers_start(name, expected):
    env, _ = started(name, start="fixed")
    env.step([1.0])
    np.testing.assert_allclose(motion(env)[: len(expected)], expected, rtol=0, atol=6e-9)


@pytest.mark.parametrize(
    ("name", "push", "last_step"),
    [("SinglePole", 1, 10), ("SinglePole", 0, 23), ("DoublePole", 1, 5), ("DoublePole", 1 / 256, 28)],
)
def test_a_constant_push_fails_on_the_known_step(name, push, last_step):
    rewards, terminated = play(*started(name, start="fixed"), lambda *_: [push])
    assert (len(rewards), sum(rewards), terminated) == (last_step, last_step - 1, True)


def test_two_poles_follow_scipys_solution_of_the_equations():
    masses, lengths = np.array([0.1, 0.01]), np.array([0.5, 0.05])

    def rates(_, state, force):
        sines, cosines, spins = np.sin(state[2::2]), np.cos(state[2::2]), state[3::2]
        braking = 2e-6 * spins / (masses * lengths) - 9.8 * sines
        forces = masses * lengths * spins**2 * sines + 0.75 * masses * braking * cosines
        mass = 1 + (masses * (1 - 0.75 * cosines**2)).sum()
        acceleration = (force - 5e-4 * np.sign(state[1]) + forces.sum()) / mass
        turning = -0.75 * (acceleration * cosines + braking) / lengths
        return [state[1], acceleration, spins[0], turning[0], spins[1], turning[1]]

    for seed, push in enumerate([0.25, -0.125, 0.5]):
        env, _ = started("DoublePole", seed)
        exact = solve_ivp(rates, (0, 0.08), motion(env), args=(10 * push,), rtol=1e-10, atol=1e-12).y[:, -1]
        for _ in range(4):
            env.step([push])
        np.testing.assert_allclose(motion(env), exact, rtol=0, atol=1e-4)


@pytest.mark.parametrize("name", ["SinglePole", "DoublePole"])
def test_a_task_without_velocities_hides_them_and_nothing_else(name):
    envs = [started(name + suffix, seed=3)[0] for suffix in ("", "NoVelocity")]
    full, partial = (env.step([0.3])[0] for env in envs)
    np.testing.assert_array_equal(full[::2], partial)
    limit = math.radians(12 if name == "SinglePole" else 36)
    np.testing.assert_allclose(full, (motion(envs[0]) / [2.4, 2, limit, 2, limit, 2])[: len(full)], rtol=1e-6)


def test_the_grid_holds_each_of_gruaus_625_starts():
    env, ranges = started("DoublePole", start="grid")[0], np.array([2.16, 1.35, *np.radians([3.6, 8.6])])
    starts = [(env.reset(seed=seed), motion(env))[1] for seed in range(625)]
    shares = np.array(list(itertools.product([0.05, 0.25, 0.5, 0.75, 0.95], repeat=4)))
    expected = np.pad(-ranges + shares * 2 * ranges, ((0, 0), (0, 2)))
    np.testing.assert_allclose(np.unique(starts, axis=0), expected, atol=1e-12)


@pytest.mark.parametrize("balanced_steps", [20, 300, 1000])
def test_the_return_with_damping_is_gruaus_fitness(balanced_steps):
    env, observation = started("SinglePole", start="fixed", damping=True)
    wobbles = []

    def policy(step, _):
        wobbles.append(np.abs(motion(env)[:4]).sum())
        return [np.clip(motion(env)[:4] @ [0.09, 0.2, 3, 0.8], -1, 1) if step < balanced_steps else 1.0]

    rewards, failed = play(env, observation, policy)
    survived = wobbles[1:] if failed else [*wobbles[1:], np.abs(motion(env)[:4]).sum()]
    calm = 0.75 / sum(survived[-100:]) if len(survived) >= 100 else 0.0
    assert failed == (balanced_steps < 1000)
    assert sum(rewards) == pytest.approx(0.1 * len(survived) / 1000 + 0.9 * calm, rel=1e-9)


@pytest.mark.parametrize("name", ["SinglePole", "SinglePoleNoVelocity", "DoublePole", "DoublePoleNoVelocity"])
def test_the_scripted_rule_keeps_the_poles_up(name):
    assert evolve(name, "scripted", workers=1).score > 950


def doubling_segments():
    time = np.arange(1000)
    waves = [[(1 - np.cos(k * np.pi * time / half)) / 2 for k in (1, 2)] for half in (125, 500)]
    return [*waves, np.zeros((2, 1000))]


def low_pass_segments():
    def wave(tones):
        return (
            1 + sum(size * np.cos(2 * np.pi * hertz * np.arange(1000) / 1000) for hertz, size in tones)
        ) / 2

    chords = [[(7, 0.7), (250, 0.2), (1250, 0.1)], [(17, 0.4), (350, 0.2), (1100, 0.2), (2000, 0.2)]]
    return [*([wave(chord), wave(chord[:1])] for chord in chords), np.zeros((2, 500))]


def with_warm_ups(segments):
    return np.concatenate([np.pad(segment, (25, 0)) for segment in segments])


def signal_return(name, responses):
    return sum(play(*started(name), lambda step, _: [responses[step]])[0])


@pytest.mark.parametrize(
    ("name", "segments"), [("FrequencyDoubling", doubling_segments()), ("LowPass", low_pass_segments())]
)
def test_a_signal_is_its_formula_on_every_seed_and_the_target_scores_zero(name, segments):
    inputs, targets = (with_warm_ups(part) for part in zip(*segments, strict=True))
    seen = []
    rewards, terminated = play(*started(name, 9), lambda step, x: (seen.append(x[0]), [targets[step]])[1])
    np.testing.assert_allclose(seen, inputs, atol=1e-7)
    assert terminated
    assert sum(rewards) == pytest.approx(0, abs=1e-3)


def test_the_signals_check_values():
    inputs = with_warm_ups([segment[0] for segment in low_pass_segments()]).clip(0, 1)
    assert signal_return("FrequencyDoubling", np.zeros(3075)) == pytest.approx(-1750)
    for responses, expected in ((0 * inputs, -581.25), (0 * inputs + 0.5, -206.25), (inputs, -31.25)):
        assert signal_return("LowPass", responses) == pytest.approx(expected)


@pytest.mark.parametrize("period", [60, 130, 480, 5000])
def test_doubling_pays_for_the_right_number_of_crossings(period):
    response, expected = (0.45 + 0.4 * np.sin(2 * np.pi * np.arange(1000) / period)).astype(np.float32), 0.0
    count = last = 0
    for time in range(1000):
        if time - last > 10 and (response[time - 9] >= 0.5) != (response[time] >= 0.5):
            count, last = count + 1, time
    for (_, target), due in zip(doubling_segments(), (16, 4, 0), strict=True):
        error = (np.abs(target - response) * (1 + target)).sum()
        expected -= error / (2 - abs(count - due) / due) if 0 < count <= 2 * due else error
    assert signal_return("FrequencyDoubling", with_warm_ups([response] * 3)) == pytest.approx(expected)


def obstacles_of(env, size=10):
    return env.unwrapped.state[0]["cells"][: size**2].reshape(size, size).T == OBSTACLE


@pytest.mark.parametrize(("size", "count"), [(10, 20), (4, 4), (16, 64)])
def test_every_free_cell_of_a_map_can_be_reached(size, count):
    env, maps = started("GridCoverage", size=size, obstacles=count)[0], set()
    for seed in range(40):
        env.reset(seed=seed)
        blocked = obstacles_of(env, size)
        regions = ndimage.label(np.tile(~blocked, (7, 7)))[0]
        reached = (regions == regions[3 * size, 3 * size]).reshape(7, size, 7, size).any(axis=(0, 2))
        assert (blocked.sum(), blocked[0, 0]) == (count, False)
        np.testing.assert_array_equal(reached, ~blocked)
        maps.add(blocked.tobytes())
    assert len(maps) > 35


@pytest.mark.parametrize("sight", [2, 3])
def test_coverage_follows_a_plain_statement_of_its_rules(sight):
    env, observation = started("GridCoverage", seed=sight, sight=sight)
    blocked, place, visited = obstacles_of(env), (0, 0), {(0, 0)}
    ways, total = [(0, 1), (0, -1), (-1, 0), (1, 0)], 0.0
    for step, action in enumerate(np.random.default_rng(0).integers(4, size=200), 1):
        views = [
            [((place[0] + k * dx) % 10, (place[1] + k * dy) % 10) for k in range(1, sight + 1)]
            for dx, dy in ways
        ]
        unvisited = [sum(not blocked[cell] and cell not in visited for cell in view) / 3 for view in views]
        obstacles = [sum(blocked[cell] for cell in view) / 3 for view in views]
        np.testing.assert_allclose(observation, [*unvisited, *obstacles, len(visited) / 100], rtol=1e-6)
        place = place if blocked[views[action][0]] else views[action][0]
        visited.add(place)
        observation, reward, terminated, truncated, _ = env.step(action)
        total += reward
        assert (terminated, truncated) == (False, step == 200)
    assert total == pytest.approx(len(visited) / 100 - 0.01)


def test_a_grid_refuses_more_obstacles_than_it_can_keep_connected():
    with pytest.raises(InputError, match="25 obstacles at most"):
        started("GridCoverage", obstacles=26)
