"""The animats' bodies, physics and rewards."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from evolarium.core import InputError
from evolarium.envs import make_task
from evolarium.envs.animat import alone
from evolarium.envs.animat.mesh import POSITION, VELOCITY, build_mesh
from evolarium.envs.animat.rules import FARTHEST
from evolarium.evolution import evolve
from evolarium.studies.swimming import all_together, random_spikes, swim

BODIES = "AnimatQuadropus", "AnimatStingray"
both_bodies = pytest.mark.parametrize("name", BODIES)


def started(name, lanes=1, **constants):
    envs = gym.make_vec(f"evolarium/{name}-v0", lanes, **constants)
    envs.reset(seed=0)
    return envs


def cells_of(envs):
    return envs.state.cells.reshape(len(envs.state.cells), -1, 8)[: envs.num_envs]


def travel(envs):
    return (envs.state.centre - envs.state.start)[: envs.num_envs, POSITION]


def twitch(envs, steps, chance=0.1):
    """All lanes take the same random actions. Returns each step's results."""
    actions = np.random.default_rng(0).random((steps, 1, envs.action_space.shape[1])) < chance
    return [envs.step(action.repeat(envs.num_envs, axis=0)) for action in actions]


@pytest.mark.parametrize(
    ("name", "counts", "extent", "cubes"),
    [
        ("AnimatQuadropus", (476, 2642, 474, 87), (765, 450, 765), 182),
        ("AnimatStingray", (488, 2936, 454, 74), (238, 28, 280), 221),
    ],
)
def test_bodies_have_their_counts_and_a_closed_surface_that_faces_out(name, counts, extent, cubes):
    task = make_task(name)
    body = task.body
    assert (len(body.cells), len(body.bonds), len(body.faces), len(set(body.clusters))) == counts
    assert np.ptp(body.cells, axis=0) == pytest.approx(extent)
    p, q, r, s = body.cells[body.faces.T]
    areas = np.cross(r - p, s - q) / 2
    assert areas.sum(axis=0) == pytest.approx(0, abs=1e-6)
    assert (p * areas).sum() / 3 == pytest.approx(cubes * task.shape.side**3)  # Gauss's theorem
    distances = np.linalg.norm(body.cells[:, None] - task.actuators, axis=2)
    assert distances[np.arange(len(distances)), body.clusters] == pytest.approx(distances.min(axis=1))


def plain_millisecond(body, x, v, scales, density):
    (i, j), corners = body.bonds.T, body.faces.T
    rest = np.linalg.norm(body.cells[j] - body.cells[i], axis=1) * (scales[i] + scales[j]) / 2
    for _ in range(4):
        force, length = np.zeros_like(x), np.linalg.norm(x[j] - x[i], axis=1)
        along = (x[j] - x[i]) / length[:, None]
        pull = (325 * (length - rest) + 2 * ((v[j] - v[i]) * along).sum(axis=1))[:, None] * along
        np.add.at(force, i, pull)
        np.add.at(force, j, -pull)
        area = np.cross(x[corners[2]] - x[corners[0]], x[corners[3]] - x[corners[1]]) / 2
        normal = area / np.linalg.norm(area, axis=1, keepdims=True)
        advance = np.maximum(0, (v[corners].mean(axis=0) * normal).sum(axis=1, keepdims=True))
        np.add.at(force, corners, -density / 2 * advance * area / 4)
        v = v + force / 0.05 * 0.0025
        x = x + v * 0.0025
    return x, v


@both_bodies
def test_the_kernels_follow_the_laws_written_plainly(name):
    envs = started(name, step_ms=1)
    body, last_spike = envs.task.body, np.full(envs.task.shape.clusters, -np.inf)
    x, v = body.cells, np.zeros_like(body.cells)
    for ms, spikes in enumerate(np.random.default_rng(0).random((60, len(last_spike))) < 0.03):
        last_spike[spikes] = ms
        x, v = plain_millisecond(body, x, v, np.where(ms - last_spike < 20, 0.9, 1)[body.clusters], 0.0005)
        observation = envs.step(spikes[None])[0][0]
    assert abs(x - body.cells).max() > 1
    np.testing.assert_allclose(cells_of(envs)[0, :, POSITION], x, atol=0.01)
    np.testing.assert_allclose(cells_of(envs)[0, :, VELOCITY], v, atol=0.05)
    assert observation[2:5] == pytest.approx(v.mean(axis=0) / (abs(v.mean(axis=0)) + 4), abs=1e-3)
    assert observation[5:] == pytest.approx(np.maximum(0, 19 - (ms - last_spike)) / 20)


@both_bodies
@pytest.mark.parametrize("lanes", [5, 10])
def test_bodies_side_by_side_give_the_bits_of_one_alone(name, lanes):
    constants = {"friction": 0.01, "contraction": 0.85}
    together, lone = started(name, lanes, **constants), started(name, **constants)
    together.action_space.seed(0)
    for _ in range(12):
        actions = together.action_space.sample() & together.action_space.sample()
        together.step(actions), lone.step(actions[3:4])
    assert cells_of(together)[3].tobytes() == cells_of(lone)[0].tobytes() != cells_of(together)[2].tobytes()


@both_bodies
@pytest.mark.parametrize("lanes", [1, 4])
def test_no_spikes_no_motion(name, lanes):
    envs = started(name, lanes)
    before = cells_of(envs).copy()
    assert not any(result[1].any() for result in twitch(envs, 20, chance=0))
    np.testing.assert_array_equal(cells_of(envs), before)


@both_bodies
def test_a_drag_that_is_the_same_in_all_directions_moves_nothing(name):
    water, syrup = started(name), started(name, density=0, friction=0.2)
    twitch(water, 100), twitch(syrup, 100)
    assert np.linalg.norm(travel(syrup)) < 1e-3 < 1 < np.linalg.norm(travel(water))


@both_bodies
def test_a_rotated_body_swims_a_rotated_path(name):
    envs, rotation = started(name, 2), Rotation.from_rotvec([0.4, -1.1, 0.7])
    cells_of(envs)[1, :, POSITION] = rotation.apply(cells_of(envs)[1, :, POSITION])
    twitch(envs, 100)
    straight, turned = travel(envs)
    assert np.linalg.norm(turned - rotation.apply(straight)) < 0.01 * np.linalg.norm(straight)


def beat(name, steps):
    envs = started(name)
    gait = all_together(envs.task)(0)
    for _ in range(steps):
        envs.step(gait()[None])
    return travel(envs)[0]


def test_the_all_together_gait_moves_each_body_along_its_axis():
    """A separate float64 program gave 34.0 for the quadropus. The stingray's symmetry breaks after 2 s."""
    assert beat("AnimatQuadropus", 291) == pytest.approx((0, -34.0, 0), abs=0.1)
    x, y, z = beat("AnimatStingray", 150)
    assert 100 * abs(x) < 2 * abs(y) < -z


def pump(name, steps, **constants):
    """Lanes try resonant beats, waves, noise, and contracting whatever is already shrinking or moving in."""
    envs, generator = started(name, 8, **constants), np.random.default_rng(0)
    body, places = envs.task.body, envs.task.actuators / np.ptp(envs.task.actuators)
    for step in range(steps):
        cells = cells_of(envs)[:, body.leaders] - envs.state.centre[:8, None]
        outward = (cells[..., POSITION] * cells[..., VELOCITY]).sum(axis=2)
        actions = np.broadcast_arrays(
            step % 3 == 0,
            step % 12 < 5,
            np.sin(step / 6 + 9 * places[:, 0]) > 0,
            np.sin(step / 15) * places[:, 1] > 0,
            generator.random(len(places)) < 0.3,
            outward[5].sum() <= 0,
            outward[6] <= 0,
            cells[7, :, 5] <= 0,
        )
        assert envs.step(np.array(actions))[0] in envs.observation_space
        spans = np.diff(cells_of(envs)[:, body.bonds, POSITION], axis=2)
        assert np.linalg.norm(spans, axis=3).max() < 4 * envs.task.shape.side


HARSHEST = [{"contraction": 0.8, "contraction_ms": 11, "density": density} for density in (0, 0.002)]


@both_bodies
@pytest.mark.parametrize("constants", [{}, *HARSHEST])
@pytest.mark.parametrize("steps", [100, pytest.param(2000, marks=pytest.mark.slow)])
def test_no_pumping_blows_the_body_up(name, constants, steps):
    pump(name, steps, **constants)


def test_a_body_crushed_to_a_point_stays_finite():
    mesh = build_mesh(make_task("AnimatStingray").shape)
    cells, work = np.zeros_like(mesh.cells), alone.new_work(mesh)
    work.rest_lengths[:] = mesh.lengths
    alone.move(mesh, cells, work, 0.0005, 0.0)
    assert not cells.any()


def test_a_body_far_from_its_start_is_shifted_back_and_swims_the_same():
    envs = started("AnimatStingray", 2)
    cells_of(envs)[1, :, 2] -= 3 * FARTHEST
    envs.state.start[1, 2] -= 3 * FARTHEST
    twitch(envs, 50)
    assert abs(cells_of(envs)[1, :, POSITION]).max() < FARTHEST
    assert travel(envs)[1] == pytest.approx(travel(envs)[0], abs=0.02)


def test_ten_steps_of_one_millisecond_are_one_step_of_ten():
    coarse, fine = started("AnimatStingray"), started("AnimatStingray", step_ms=1)
    for spikes in np.random.default_rng(0).random((20, 1, 74)) < 0.1:
        expected = coarse.step(spikes)
        steps = [fine.step(spikes & (ms == 0)) for ms in range(10)]
        np.testing.assert_array_equal(steps[-1][0], expected[0])
        assert sum(step[1] for step in steps) == pytest.approx(expected[1])


def test_rewards_are_the_change_in_distance_or_the_records_of_speed():
    plain, records = (twitch(started("AnimatQuadropus", record_reward=on), 400) for on in (False, True))
    distances = np.array([step[4]["distance"].item() for step in plain])
    assert np.cumsum([step[1] for step in plain]) == pytest.approx(distances)
    best, expected = 0, np.zeros(400)
    for interval, speed in enumerate(np.diff(distances[9::10], prepend=0), 1):
        if interval > 10 and speed > best:
            expected[10 * interval - 1] = 10 * (speed - best) / best if best > 1e-6 else 0
            best = speed
        best *= 0.99
    assert expected.any()
    assert np.ravel([step[1] for step in records]) == pytest.approx(expected)


def test_keys_contract_the_body_or_one_side():
    task = make_task("AnimatStingray")
    left, right = (task.action_from_keys(set(), {key}).astype(bool) for key in ("left", "right"))
    assert task.actuators[left, 0].max() < 0 < task.actuators[right, 0].min()
    assert task.action_from_keys(set(), {"space"}).all()
    assert not task.action_from_keys({"space"}, set()).any()


@pytest.mark.parametrize("wrong", [{"step_ms": 3}, {"contraction": 0.5}, {"density": 1}, {"friction": -1}])
def test_constants_outside_the_stable_range_are_refused(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        make_task("AnimatStingray", **wrong)


@both_bodies
@pytest.mark.parametrize("agent", ["scripted", pytest.param("mlp", marks=pytest.mark.slow)])
def test_a_gait_swims_three_times_as_far_as_twitching(name, agent):
    task = make_task(name, max_episode_steps=200) if agent == "scripted" else make_task(name)
    twitching = (
        swim(task, [gait(task)] * 4, range(4)).distances.mean() for gait in (random_spikes, all_together)
    )
    assert evolve(task, agent).score > 3 * max(twitching)
