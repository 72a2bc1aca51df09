"""The foraging arena on both simulators, and pymunk as a check of our own geometry."""

import math

import gymnasium as gym
import numpy as np
import pymunk
import pytest
from gymnasium.utils.env_checker import check_env
from pymunk import Vec2d
from support import env_id, gym_return, random_agent

from evolarium.core import InputError
from evolarium.core.geometry import cast_at_circles
from evolarium.envs import TASKS
from evolarium.envs.ship_escape.course import BAND_HEIGHT, hits_rock
from evolarium.evolution import evaluate

EVERYTHING = pymunk.ShapeFilter()
FULL_SPEED = np.ones(2, np.float32)


def started(name, seed=0, **constants):
    env = gym.make(env_id(name), **constants).unwrapped
    env.reset(seed=seed)
    return env


def pose(arena):
    return Vec2d(arena.x[0], arena.y[0]), Vec2d(arena.heading_x[0], arena.heading_y[0])


def shortest(offset, size=50):
    return Vec2d(*((np.array(offset) + size / 2) % size - size / 2))


def space_of(circles):
    space = pymunk.Space()
    space.add(*(pymunk.Circle(space.static_body, radius, (x, y)) for x, y, radius in circles))
    return space


def test_ray_casts_equal_pymunks():
    generator, hits = np.random.default_rng(0), 0
    for _ in range(20):
        circles = generator.uniform((-20, -20, 0.3), (20, 20, 3), (24, 3)).astype(np.float32)
        circles[np.hypot(circles[:, 0], circles[:, 1]) <= circles[:, 2], :2] = 25
        space, (xs, ys, radii) = space_of(circles.tolist()), circles.T.copy()
        for angle in generator.uniform(0, math.tau, 50):
            direction = Vec2d(1, 0).rotated(angle)
            hit = space.segment_query_first((0, 0), 20 * direction, 0, EVERYTHING)
            distance = cast_at_circles((xs, ys, radii**2), (0, 24), tuple(direction), 20.0)
            assert distance == pytest.approx(20 * (hit.alpha if hit else 1), abs=1e-3)
            hits += hit is not None
    assert 300 < hits < 900


def test_the_ships_collisions_equal_pymunks():
    env = started("ShipEscape", rocks_per_band=8)
    task, course = env.task, env.state[0]["course"]
    rocks = np.column_stack([course["x"], course["y"], course["radius"]])
    space, world = space_of(rocks[rocks[:, 2] > 0].tolist()), task.constants()
    places = np.random.default_rng(0).uniform((0, 0), (task.width, BAND_HEIGHT), (2000, 2)).tolist()
    expected = [space.point_query_nearest(at, task.ship_radius, EVERYTHING) is not None for at in places]
    assert [hits_rock(world, course, *at) for at in places] == expected
    assert 50 < sum(expected) < 1950


@pytest.mark.parametrize("name", ["RobotForaging", "RobotForagingRigid"])
def test_eating_and_sensing_equal_pymunks_queries_on_the_torus(name):
    env, generator = started(name, food=150), np.random.default_rng(0)
    arena = env.state if name == "RobotForaging" else env.arena
    space, items = pymunk.Space(), {}
    for item, place in enumerate(zip(arena.food_x[:, 0].tolist(), arena.food_y[:, 0].tolist(), strict=True)):
        for shift in np.ndindex(3, 3):
            items[shape := pymunk.Circle(space.static_body, 0, tuple(50 * (np.array(shift) - 1) + place))] = (
                item
            )
            space.add(shape)
    eaten = set()
    for _ in range(300):
        observation, reward, *_ = env.step(generator.uniform(0.5, 1, 2))
        position, heading = pose(arena)
        near = [hit for hit in space.point_query(position, 7.5, EVERYTHING) if items[hit.shape] not in eaten]
        bitten, expected = {items[hit.shape] for hit in near if hit.distance <= 2}, np.zeros(8)
        for hit in near:
            sector = math.floor(4 - heading.get_angle_between(hit.shape.offset - position) * 8 / math.pi)
            if 0 <= sector < 8 and hit.distance > 2:
                expected[sector] = max(expected[sector], (7.5 - hit.distance) / 5.5)
        eaten |= bitten
        assert reward == len(bitten)
        np.testing.assert_allclose(observation, expected, atol=1e-5)
    assert len(eaten) > 30


@pytest.mark.parametrize("wheels", [(1.0, 1.0), (0.0, 1.0), (0.75, 0.25), (0.0, 0.0)])
def test_the_robot_follows_the_arc_of_its_wheels_and_so_does_a_rigid_one_that_grips(wheels):
    fast, rigid = started("RobotForaging"), started("RobotForagingRigid", traction=1000, substeps=100)
    (start, heading), speed, turn = pose(fast.state), sum(wheels) / 2, (wheels[1] - wheels[0]) / 2
    for _ in range(40):
        fast.step(wheels)
        rigid.step(wheels)
    end = 40 * speed * heading
    if turn:
        centre = heading.perpendicular() * speed / turn
        end = centre - centre.rotated(40 * turn)
    for arena, error in ((fast.state, 1e-9), (rigid.arena, 0.05)):
        assert abs(shortest(pose(arena)[0] - start - end)) < error
        assert abs(pose(arena)[1] - heading.rotated(40 * turn)) < error


@pytest.mark.parametrize("mass", [1.0, 2.0])
def test_traction_limits_a_rigid_robots_acceleration(mass):
    env, speeds = started("RobotForagingRigid", mass=mass), []
    for _ in range(8):
        env.step(FULL_SPEED)
        speeds.append(abs(env.robot.velocity))
    np.testing.assert_allclose(speeds, np.minimum(2 * 0.15 / mass * np.arange(1, 9), 1), atol=1e-6)


def test_obstacles_are_solid_and_clear_of_the_food():
    env, gaps = started("RobotForagingRigid", obstacles=15), []
    assert len(env.obstacles) == 15
    for place in zip(env.arena.food_x[:, 0], env.arena.food_y[:, 0], strict=True):
        assert min(abs(shortest(obstacle[:2] - place)) for obstacle in env.obstacles) > 3
    for _ in range(300):
        env.step(FULL_SPEED)
        gaps.append(min(abs(shortest(obstacle[:2] - env.robot.position)) - 3 for obstacle in env.obstacles))
    assert -0.3 < min(gaps) < 0.01


def test_the_rigid_arena_passes_gymnasiums_checker():
    check_env(gym.make(env_id("RobotForagingRigid"), obstacles=5).unwrapped)


@pytest.mark.parametrize("action", [[0.5], [0.5, 1.5], [math.nan, 0], "up", None, [[0, 0], [0, 0]]])
def test_the_rigid_arena_refuses_a_bad_action(action):
    with pytest.raises(InputError, match="action"):
        started("RobotForagingRigid").step(action)


@pytest.mark.parametrize("constants", [{"food": 1001}, {"obstacles": 101}, {"sensor_range": 26}])
def test_settings_past_their_limits_are_refused(constants):
    with pytest.raises(InputError, match=next(iter(constants))):
        TASKS["RobotForagingRigid"](**constants)


def test_what_random_wheels_a_straight_run_and_the_script_eat():
    task = TASKS["RobotForaging"]()
    envs = gym.make_vec(env_id("RobotForaging"), 200, autoreset_mode="Disabled", food=41)
    envs.reset(seed=0)
    straight = sum(envs.step(np.ones((200, 2)))[1].mean() for _ in range(100))
    # 100 steps sweep a band 4 wide, with round ends, and can hardly cross their own path.
    assert straight == pytest.approx(41 * (400 + 4 * math.pi) / 2500, rel=0.08)
    assert evaluate(random_agent(task, "random"), workers=1).mean() == pytest.approx(16, abs=1)
    assert evaluate(random_agent(task, "scripted"), workers=1).mean() == pytest.approx(39, abs=1)


def test_an_agent_of_the_fast_arena_is_scored_on_the_rigid_one():
    script = random_agent(TASKS["RobotForaging"](), "scripted")
    fast, rigid = (
        evaluate(script, episodes=8, seed=0, task=task, workers=1) for task in (None, "RobotForagingRigid")
    )
    assert rigid.tolist() == [
        gym_return(script, seed, gym.make(env_id("RobotForagingRigid"))) for seed in range(8)
    ]
    assert rigid.tolist() != fast.tolist()
    assert rigid.mean() > 30
