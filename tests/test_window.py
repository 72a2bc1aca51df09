"""The window, under SDL's dummy driver."""

import numpy as np
import pytest
from frames import BLACK, every_task, started

from evolarium.envs import window
from evolarium.envs.canvas import pygame


@pytest.fixture
def open_window(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")

    def opened():
        result = window.Window("test", 1000)
        result.show(BLACK)
        return result

    yield opened
    for left_open in window._open_windows.copy():
        left_open.close()


def post(kind, target, **fields):
    pygame.event.post(pygame.Event(kind, window=target._native, **fields))


@every_task
def test_human_mode_shows_the_current_frame(name, open_window):
    shown, drawn = started(name, "human"), started(name)
    for env in (shown, drawn):
        env.step(env.action_space.sample())
    (only,) = window._open_windows
    assert np.array_equal(pygame.surfarray.array3d(only._native.get_surface()).swapaxes(0, 1), drawn.render())
    shown.close()
    shown.close()
    assert not window._open_windows


def test_keys_are_held_and_pressed_in_their_own_window(open_window):
    first, second = open_window(), open_window()
    post(pygame.KEYDOWN, first, key=pygame.K_LEFT)
    post(pygame.KEYDOWN, first, key=pygame.K_SPACE)
    post(pygame.KEYUP, first, key=pygame.K_SPACE)
    assert second.keys() == (set(), set())
    assert first.keys() == ({"left"}, {"left", "space"})
    assert first.keys() == ({"left"}, set())


@pytest.mark.parametrize("kind", [pygame.WINDOWCLOSE, pygame.KEYDOWN])
def test_user_closes_one_window_of_two(open_window, kind):
    first, second = open_window(), open_window()
    post(kind, first, key=pygame.K_ESCAPE)
    second.show(BLACK)
    first.show(BLACK)
    assert (first.closed_by_user, second.closed_by_user) == (True, False)
    assert window._open_windows == [second]


def test_a_screenless_driver_counts_only_if_chosen(open_window, monkeypatch):
    open_window()
    assert window.has_screen()
    monkeypatch.delenv("SDL_VIDEODRIVER")
    assert not window.has_screen()
