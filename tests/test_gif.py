"""The GIF writer."""

import numpy as np
import pytest
from frames import BLACK, episode_frames, started
from PIL import Image, ImageSequence

from evolarium.core import InputError
from evolarium.envs.gif import CLOSE_ENOUGH, write_gif


def read_gif(path):
    with Image.open(path) as gif:
        assert gif.info["loop"] == 0
        pages = [
            (np.array(page.convert("RGB")), page.info["duration"]) for page in ImageSequence.Iterator(gif)
        ]
    return np.array([frame for frame, _ in pages]), [delay for _, delay in pages]


@pytest.mark.parametrize("name", ["FlappyBird", "ShipEscape", "CartPole"])
def test_gif_round_trip(name, tmp_path):
    frames = np.array(episode_frames(started(name), 5))
    write_gif(iter(frames), tmp_path / "clip.gif", 30)
    decoded, delays = read_gif(tmp_path / "clip.gif")
    assert delays == [30, 40, 30, 30, 40, 30]
    assert abs(decoded.astype(np.int16) - frames).max() <= CLOSE_ENOUGH
    still = (frames == frames[0]).all(axis=(0, -1))
    assert (decoded == decoded[0]).all(axis=(0, -1))[still].all()
    assert (tmp_path / "clip.gif").stat().st_size < 80_000


def test_gif_keeps_repeated_frames_and_late_colors(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(40, 40, 3), dtype=np.uint8)
    flat = np.full_like(noise, (1, 2, 250))
    write_gif([noise, noise, flat], tmp_path / "clip.gif", 25)
    decoded, delays = read_gif(tmp_path / "clip.gif")
    assert delays == [40, 40, 40]
    assert abs(decoded[1].astype(int) - noise).mean() < 12
    assert np.array_equal(decoded[2], flat)


@pytest.mark.parametrize(
    ("frames", "rate", "message"),
    [
        ([], 25, "at least one"),
        ([BLACK, BLACK[:4]], 25, "frame 1"),
        ([BLACK / 2], 25, "uint8"),
        ([BLACK], 60, "not 60"),
    ],
)
def test_bad_clip_leaves_the_old_file(tmp_path, frames, rate, message):
    path = tmp_path / "clip.gif"
    path.write_bytes(b"old")
    with pytest.raises(InputError, match=message):
        write_gif(frames, path, rate)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
