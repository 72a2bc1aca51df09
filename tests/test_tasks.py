"""Each task's rules, against the check values of its source and against plain statements of them."""

import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats
from support import env_id, random_agent

from evolarium.envs import make_task
from evolarium.evolution import evaluate

STRAIGHT, LEFT = 1, 2


def started(name, seed=0, **constants):
    env = gym.make(env_id(name), **constants)
    observation, _ = env.reset(seed=seed)
    return env, env.unwrapped.state, observation


def to_the_end(env, action):
    rewards, ended = [], False
    while not ended:
        _, reward, terminated, truncated, _ = env.step(action)
        rewards.append(reward)
        ended = terminated or truncated
    return len(rewards), sum(rewards)


def cart_state(carts):
    return np.array([carts.position[0], carts.velocity[0], carts.angle[0], carts.angular_velocity[0]])


def test_cart_pole_agrees_with_gymnasium():
    ours, theirs, generator = gym.make(env_id("CartPole")), gym.make("CartPole-v1"), np.random.default_rng(0)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    carts, endings = ours.unwrapped.state, set()
    for seed in range(40):
        ours.reset(seed=seed)
        theirs.reset(seed=seed)
        flags, lean = (False, False), (0.0, 0.1, None)[seed % 3]
        while not any(flags):
            theirs.unwrapped.state = state = cart_state(carts)
            action = int(
                generator.integers(2) if lean is None else state @ [0.03 * (not lean), 0.1, 3, 1] > 3 * lean
            )
            (_, reward, *flags, _), (_, their_reward, *their_flags, _) = (
                ours.step(action),
                theirs.step(action),
            )
            np.testing.assert_allclose(cart_state(carts), theirs.unwrapped.state, rtol=0, atol=1e-12)
            assert (reward, flags) == (their_reward, their_flags)
        endings.add("time" if flags[1] else "track" if abs(carts.position[0]) > 2.4 else "angle")
    assert endings == {"time", "track", "angle"}


def test_cart_pole_starts_like_gymnasium():
    starts = gym.make_vec(env_id("CartPole"), 4000).reset(seed=0)[0]
    assert all(stats.kstest(column, "uniform", (-0.05, 0.1)).pvalue > 0.01 for column in starts.T)


def test_a_full_continuous_push_is_the_discrete_one():
    steps = [
        started("CartPole", continuous=real)[0].step(push)[0] for real, push in ((True, [-1]), (False, 0))
    ]
    np.testing.assert_array_equal(*steps)


@pytest.mark.parametrize(("action", "last_step", "distance"), [(0, 17, 0.35088), (1, 5, 0.1008)])
def test_flappy_bird_check_values(action, last_step, distance):
    assert to_the_end(started("FlappyBird")[0], action) == pytest.approx(
        (last_step - 1, distance - 0.02), abs=1e-12
    )


def test_a_whole_flight():
    assert to_the_end(started("FlappyBird", gravity=0, opening=1)[0], 0) == pytest.approx((2000, 200.08))


@pytest.mark.parametrize("spacing", [4.0, 1.0])
def test_flappy_bird_follows_a_plain_statement_of_its_rules(spacing):
    """The plain version takes each new gate's random numbers from the env."""
    policy, gate_deaths = random_agent(make_task("FlappyBird"), "scripted").policy(), 0
    for seed in range(8):
        env, birds, observation = started("FlappyBird", seed, gate_spacing=spacing)
        policy.reset(seed)
        y, v, speed, wait = 0.5 - 0.0032, -0.08, 0.502, birds.next_gate_in[0]
        gates, ended = [[5.08, birds.opening_bottom[0, 0]]], False
        while not ended:
            flap = policy(observation)
            observation, reward, terminated, truncated, _ = env.step(flap)
            v += 0.04 * (30 if flap else -2)
            y += v * 0.04
            hit = any(x <= 0.1 <= x + 0.18 and not b <= y <= b + 0.25 for x, b in gates[:1])
            move, speed = speed * 0.04, speed + 0.002
            if (wait := wait - move) <= 0:
                gates.append([5.1, birds.opening_bottom[birds.gates[0] - 1, 0]])
                wait = birds.next_gate_in[0]
            gates = [[x - move, b] for x, b in gates if x - move >= -0.36]
            expected = (y, gates[0][1] + 0.125, gates[0][0] / 5) if gates else (y, 0, 1)
            assert (reward, *observation) == pytest.approx((move, *expected), abs=1e-6)
            assert terminated == (hit or not 0.06 < y < 0.94)
            ended, gate_deaths = terminated or truncated, gate_deaths + hit
    assert gate_deaths >= 3


def test_flappy_bird_gates_are_drawn_as_stated():
    envs = gym.make_vec(env_id("FlappyBird"), 4000)
    envs.reset(seed=0)
    assert stats.kstest(envs.state.opening_bottom[0], "uniform", (0, 0.75)).pvalue > 0.01
    assert stats.kstest(envs.state.next_gate_in, stats.norm(4, 1).cdf).pvalue > 0.01


def test_ship_first_observation():
    side = [40.4113, 40.8129, 46.7099, 63.1899]
    observation = started("ShipEscape", rocks_per_band=0)[2]
    assert observation[:2].tolist() == [0.5, 1]
    assert observation[2:] * 104 == pytest.approx([*side, 104, 104, 104, *side[::-1]], abs=1e-4)


def test_an_idle_ship_runs_out_of_time():
    assert to_the_end(started("ShipEscape", rocks_per_band=0)[0], [STRAIGHT, 0]) == (361, 0)


@pytest.mark.parametrize(
    ("turning", "expected"),
    [
        ((), (40, 20.502767875, 0, 39.682527425)),
        (range(21, 26), (30.861029331, 16.838230571, -23.532612176, 30.193710885)),
    ],
)
def test_ship_check_values(turning, expected):
    env, ships, _ = started("ShipEscape", rocks_per_band=0)
    total = sum(env.step([LEFT if step in turning else STRAIGHT, 1])[1] for step in range(1, 61))
    assert ships[0][["x", "y", "velocity_x", "velocity_y"]].item() == pytest.approx(expected, abs=1e-8)
    assert (total, ships[0]["gates_passed"]) == (pytest.approx(expected[1]), 1)


def rocks_of(ship):
    course = ship["course"]
    return [rock for rock in zip(course["x"], course["y"], course["radius"], strict=True) if rock[2] > 0]


def plain_beam(ship, beam):
    x, y = ship["x"], ship["y"]
    angle = math.atan2(ship["heading_y"], ship["heading_x"]) + (beam - 5) * 1.2 * math.pi / 11
    ex, ey, leaf = math.cos(angle), math.sin(angle), 40 * (1 - ship["seconds_left"] / 6)
    hits = [104, ((80 if ex > 0 else 0) - x) / ex]
    to_line = ((ship["gate_y"] if ey > 0 else ship["rear_wall_y"]) - y) / ey
    if ey < 0 or (to_line >= 0 and not leaf <= x + to_line * ex <= 80 - leaf):
        hits.append(to_line)
    for rock_x, rock_y, radius in rocks_of(ship):
        along, across = (rock_x - x) * ex + (rock_y - y) * ey, (rock_x - x) * ey - (rock_y - y) * ex
        if abs(across) < radius and (entry := along - math.sqrt(radius**2 - across**2)) > 0:
            hits.append(entry)
    return min(hits)


def test_beams_and_crashes_follow_a_plain_statement_of_the_rules():
    policy, generator, errors, rock_deaths = (
        random_agent(make_task("ShipEscape"), "scripted").policy(),
        np.random.default_rng(0),
        [],
        0,
    )
    for seed in range(12):
        env, ships, observation = started("ShipEscape", seed)
        ship, terminated = ships[0], False
        policy.reset(seed)
        for step in range(3000):
            action = policy(observation) if step < 100 * seed else [generator.choice([0, 1, 2, 2]), 1]
            observation, _, terminated, _, _ = env.step(action)
            hit = any(
                math.hypot(x - ship["x"], y - ship["y"]) < radius + 0.7 for x, y, radius in rocks_of(ship)
            )
            rock_deaths += hit
            assert terminated or not hit
            if terminated:
                break
            if step % 5 == 0:
                errors += [abs(observation[2 + beam] * 104 - plain_beam(ship, beam)) for beam in range(11)]
    assert len(errors) > 10_000
    assert rock_deaths >= 3
    assert max(errors) < 5e-3  # float32, at a grazing angle
    assert np.median(errors) < 1e-5


def test_a_band_is_the_same_when_the_ship_comes_back():
    env, ships, _ = started("ShipEscape", gate_seconds=1e6, ship_radius=0, rock_radius=1e-3)
    seen = {}
    for y in (5, 35, 500, 125, 115, 95, 5):
        ships["y"][0], ships["rear_wall_y"][0], ships["gate_y"][0] = y, -1000, 1e4
        env.step([STRAIGHT, 0])
        rocks = rocks_of(ships[0])
        bands = range(max(0, y // 10 - 10), y // 10 + 11)
        assert [int(rock[1] // 10) for rock in rocks] == [band for band in bands for _ in range(4)]
        for index, band in enumerate(bands):
            assert seen.setdefault(band, rocks[4 * index : 4 * index + 4]) == rocks[4 * index : 4 * index + 4]


def test_rocks_are_drawn_as_stated_and_never_on_the_start():
    envs = gym.make_vec(env_id("ShipEscape"), 1000)
    envs.reset(seed=0)
    x, y, radius = np.concatenate([rocks_of(ship) for ship in envs.state]).T
    assert (np.hypot(x - 40, y) >= radius + 0.7).all()
    assert stats.kstest(x, "uniform", (0, 80)).pvalue > 0.01
    assert (np.mean(radius == 0.6), radius.max()) == pytest.approx((0.3, 2), abs=0.01)


@pytest.mark.parametrize("reference", [False, True])
def test_reference_rules_let_a_ship_through_overhanging_rocks_and_leaves(reference):
    env, ships, _ = started("ShipEscape", reference_rules=reference)
    course, next_band = ships["course"], 11 * 4
    course["radius"][0] = 0
    course["x"][0, next_band], course["y"][0, next_band], course["radius"][0, next_band] = 40, 10.5, 2
    ships["y"][0], ships["gate_y"][0] = 9, 21
    assert env.step([STRAIGHT, 0])[2] != reference

    env, ships, _ = started("ShipEscape", reference_rules=reference, rocks_per_band=0)
    ships["x"][0], ships["velocity_y"][0], ships["seconds_left"][0] = 5, 180, 3
    assert env.step([STRAIGHT, 0])[2] != reference


def test_gates_grow_apart():
    env, ships, _ = started("ShipEscape", rocks_per_band=0)
    gates = [float(ships["gate_y"][0]) for _ in range(150) if not env.step([STRAIGHT, 1])[2]]
    assert sorted(set(gates))[:5] == pytest.approx([1, 21, 47, 79, 117])


@pytest.mark.parametrize(("name", "least"), [("FlappyBird", 80), ("ShipEscape", 500)])
def test_scripted_rules_play_well(name, least):
    assert evaluate(random_agent(make_task(name), "scripted")).mean() > least
