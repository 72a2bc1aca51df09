"""The tasks' pictures."""

import os
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from frames import episode_frames, every_task, started
from PIL import Image

from evolarium.core.task import TASKS
from evolarium.envs.canvas import GOLD, HEIGHT, WIDTH
from evolarium.envs.cart_pole import drawing as cart
from evolarium.envs.flappy_bird import drawing as flappy
from evolarium.envs.ship_escape import drawing as ship


def places(pixels, color):
    """Indices along the first axis at which the colour appears, give or take rounding."""
    return np.nonzero((abs(pixels.astype(int) - color) <= 3).all(axis=-1))[0]


@every_task
def test_first_frame_is_a_picture(name):
    frame = started(name).render()
    assert (frame.dtype, frame.shape, frame.flags.c_contiguous) == (np.uint8, (HEIGHT, WIDTH, 3), True)
    assert len(Image.fromarray(frame).getcolors(frame.size)) > 50


@every_task
def test_frame_depends_on_the_present_state_alone(name):
    watched, unwatched = started(name), started(name)
    frames = episode_frames(watched, 5)
    for _ in range(5):
        unwatched.step(unwatched.action_space.sample())
    state = pickle.dumps(unwatched.state)
    assert np.array_equal(unwatched.render(), frames[-1])
    assert not np.array_equal(frames[-1], frames[-2])
    assert pickle.dumps(unwatched.state) == state


@every_task
def test_frames_share_no_memory(name):
    env = started(name)
    first, second = env.render(), env.render()
    assert not np.shares_memory(first, second)
    first[:] = 0
    assert np.array_equal(env.render(), second)


@every_task
def test_vector_frames_equal_single_frames(name):
    envs = gym.make_vec(f"evolarium/{name}-v{TASKS[name].version}", 3, render_mode="rgb_array")
    envs.reset(seed=10)
    envs.action_space.seed(0)
    actions = envs.action_space.sample()
    envs.step(actions)
    for lane, frame in enumerate(envs.render()):
        env = started(name, seed=10 + lane)
        env.step(actions[lane])
        assert np.array_equal(frame, env.render())


@pytest.mark.parametrize("name", ["FlappyBird", "ShipEscape", "CartPole", "DoublePole"])
def test_crash_is_marked(name):
    env = started(name)
    action = env.action_space.sample()
    while not env.step(action)[2]:
        pass
    assert len(places(env.render(), GOLD)) > len(places(started(name).render(), GOLD)) + 50


@pytest.mark.parametrize(
    ("name", "constants"),
    [
        (
            "FlappyBird",
            {"floor": 0, "ceiling": 1, "opening": 1, "gate_width": 1e-3, "flap_acceleration": 1e4},
        ),
        ("ShipEscape", {"width": 1e4, "laser_range": 1e4, "beams": 360, "thrust": 1e4, "dt": 1}),
        ("ShipEscape", {"width": 10, "rocks_per_band": 0, "beams": 1, "ship_radius": 0}),
        ("CartPole", {"position_limit": 0.1, "angle_limit": 1e3, "half_length": 100, "force": 1e4, "dt": 1}),
    ],
)
def test_extreme_constants_still_give_pictures(name, constants):
    frames = episode_frames(started(name, **constants), 10)
    assert frames[-1].std() > 10
    assert not np.array_equal(frames[0], frames[-1])


def test_drawing_is_silent_and_starts_no_device():
    code = (
        "from evolarium.envs.canvas import Canvas, pygame; Canvas().readout('A', '1', 0, 0);"
        "assert not pygame.display.get_init() and not pygame.mixer.get_init()"
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYGAME")}
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=environment)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("opening", "width", "floor", "ceiling"), [(0.25, 0.18, 0.06, 0.94), (0.4, 0.5, 0.2, 0.85)]
)
def test_flappy_bird_draws_what_kills(opening, width, floor, ceiling):
    env = started("FlappyBird", opening=opening, gate_width=width, floor=floor, ceiling=ceiling)
    without_gate = env.render()[:, :400]
    env.state.gate_x[0, 0], env.state.opening_bottom[0, 0] = 1.0, 0.3
    gate = (env.render()[:, :400] != without_gate).any(axis=-1)
    columns = np.flatnonzero(gate.any(axis=0))
    assert columns[[0, -1]] == pytest.approx([flappy.column(1.0), flappy.column(1.0 + width)], abs=1.5)
    edges = np.flatnonzero(np.diff(gate[:, columns[1]])) + 1
    assert 1 - edges / HEIGHT == pytest.approx([ceiling, 0.3 + opening, 0.3, floor], abs=0.008)


@pytest.mark.parametrize("height", [0.2, 0.8])
def test_bird_is_drawn_where_it_is_now(height):
    env = started("FlappyBird")
    env.state.y[0] = height
    assert places(env.render(), flappy.FEATHER).mean() == pytest.approx((1 - height) * HEIGHT, abs=5)


@pytest.mark.parametrize("width", [40, 80])
def test_ship_escape_draws_what_kills(width):
    env, scale = started("ShipEscape", width=width, rocks_per_band=0, laser_range=1), ship.PIXELS_PER_UNIT
    env.state["gate_y"], env.state["seconds_left"] = 20, env.task.gate_seconds / 2
    course = env.state["course"]
    course["x"][0, 0], course["y"][0, 0], course["radius"][0, 0] = width / 2 + 8, 10, 2
    frame = env.render()
    assert places(frame[10], ship.NEON)[[1, 2]] == pytest.approx(
        WIDTH / 2 + np.array([-0.5, 0.5]) * width * scale, abs=1
    )
    leaves = places(frame[round(ship.SHIP_ROW - 20 * scale)], (255, 255, 255))
    assert np.diff(leaves).max() == pytest.approx(width / 2 * scale, abs=2)
    rock = np.flatnonzero(frame[round(ship.SHIP_ROW - 10 * scale), 340:420, 0] > 80) + 340
    assert (rock[[0, -1]] - WIDTH / 2) / scale == pytest.approx([6, 10], abs=0.25)


def test_beams_end_on_what_they_hit():
    env = started("ShipEscape", rocks_per_band=0, beams=2, beam_spacing=2.0, width=60)
    env.state["x"] = 20
    env.step([1, 0])
    frame = env.render()
    for column, distance in ((WIDTH // 2 - 224, 20), (WIDTH // 2 + 223, 40)):
        rise = distance / np.tan(1.0) * ship.PIXELS_PER_UNIT
        assert places(frame[:, column], ship.NEON).mean() == pytest.approx(ship.SHIP_ROW - rise, abs=2)


@pytest.mark.parametrize("limit", [2.4, 10])
def test_cart_meets_the_buffer_at_the_limit(limit):
    env = started("CartPole", position_limit=limit)
    env.state.position[0] = limit / 2
    body = places(env.render().swapaxes(0, 1), cart.CART)
    assert (body.min() + body.max()) / 2 == pytest.approx(WIDTH / 2 + cart.HALF_TRAVEL / 2, abs=1)
    env.state.position[0] = limit
    row = env.render()[cart.RAIL_ROW - 24]
    assert places(row, cart.RED).max() - places(row, cart.CART).max() <= 15


def test_pole_follows_its_length_and_angle():
    short, long = (started("CartPole", half_length=length) for length in (0.25, 1.0))
    assert places(long.render(), cart.POLE).min() < places(short.render(), cart.POLE).min() - 30
    long.state.position[0], long.state.angle[0] = 0, 0.2
    columns = places(long.render()[cart.PIVOT_ROW - 100], cart.POLE)
    assert columns.mean() == pytest.approx(WIDTH / 2 + 100 * np.tan(0.2), abs=3)


def test_push_arrow_follows_a_continuous_action():
    arrows = {}
    for push in (-1.0, 0.0, 0.3, 1.0):
        env = started("CartPole", continuous=True)
        env.step([push])
        arrows[push] = places(env.render()[cart.RAIL_ROW - 27, 100:-100], (255, 255, 255)) + 100
    assert arrows[-1.0].max() < WIDTH / 2 < arrows[1.0].min()
    assert 0 == len(arrows[0.0]) < len(arrows[0.3]) < len(arrows[1.0])
