"""Kernel maths and random streams, against numpy and scipy."""

import numpy as np
import pytest
from scipy import stats

from evolarium.core import InputError, kernel, maths, seeds, streams
from evolarium.core.geometry import cast_at_circles
from evolarium.core.simd import WIDTH, load, store

RANDOM = np.random.default_rng(0)


@kernel
def tabulate(x, exp, tanh, sine, cosine):
    for first in range(0, len(x), WIDTH):
        vector = load(x, first)
        store(exp, first, maths.exp(vector))
        store(tanh, first, maths.tanh32(vector))
        pair = maths.sin_cos(vector)
        store(sine, first, pair[0])
        store(cosine, first, pair[1])


def table(x):
    columns = np.zeros((4, len(x)), x.dtype)
    tabulate(x, *columns)
    return dict(zip(("exp", "tanh", "sin", "cos"), columns, strict=True))


@pytest.mark.parametrize(("dtype", "reach", "tolerance"), [(np.float64, 700, 1e-15), (np.float32, 85, 3e-7)])
def test_exp(dtype, reach, tolerance):
    x = RANDOM.uniform(-reach, reach, 8000).astype(dtype)
    np.testing.assert_allclose(table(x)["exp"], np.exp(x.astype(float)), rtol=tolerance)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exp_and_tanh_at_the_extremes(dtype):
    results = table(np.array([0, -1e30, 1e30, -np.inf, np.inf, np.nan, -720, 720], dtype))
    np.testing.assert_array_equal(results["exp"], [1, 0, np.inf, 0, np.inf, np.nan, 0, np.inf])
    np.testing.assert_allclose(results["tanh"], [0, -1, 1, -1, 1, np.nan, -1, 1], atol=3e-7)


def test_tanh():
    x = np.linspace(-12, 12, 80_000, dtype=np.float32)
    np.testing.assert_allclose(table(x)["tanh"], np.tanh(x.astype(float)), rtol=5e-7)


@pytest.mark.parametrize("reach", [1, 10, 1e6])
def test_sine_and_cosine(reach):
    x = RANDOM.uniform(-reach, reach, 8000)
    np.testing.assert_allclose([table(x)["sin"], table(x)["cos"]], [np.sin(x), np.cos(x)], rtol=0, atol=1e-15)


def test_a_number_gives_the_same_bits_as_a_vector():
    x = RANDOM.uniform(-9, 9, 64)
    assert [[maths.exp(v), maths.tanh32(v), *maths.sin_cos(v)] for v in x] == np.transpose(
        list(table(x).values())
    ).tolist()


def test_log():
    x = np.exp(RANDOM.uniform(-300, 300, 500)).tolist() + RANDOM.uniform(0.5, 2, 500).tolist()
    np.testing.assert_allclose([maths.log(value) for value in x], np.log(x), rtol=1e-15)


@kernel
def draw(stream, seed, branch, uniforms, normals, dice):
    streams.start_stream(stream[0], seed, branch)
    for index in range(len(uniforms)):
        uniforms[index], normals[index] = streams.uniform(stream[0]), streams.normal(stream[0])
        dice[index] = streams.below(stream[0], 6)


def draws(seed, branch=0, count=20_000):
    columns = np.zeros((3, count))
    draw(np.zeros(1, streams.STREAM), seed, branch, *columns)
    return columns


def test_stream_is_splitmix64():
    stream = np.array([(1234567,)], streams.STREAM)[0]
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]  # Vigna's splitmix64.c
    assert [streams.random_bits(stream) for _ in range(3)] == published


def test_distributions():
    uniforms, normals, dice = draws(1)
    assert stats.kstest(uniforms, "uniform").pvalue > 0.01
    assert stats.kstest(normals, "norm").pvalue > 0.01
    assert len(counts := np.bincount(dice.astype(int))) == 6
    assert stats.chisquare(counts).pvalue > 0.01


def test_neighbouring_seeds_and_branches_are_unrelated():
    rows = [draws(seed, branch)[0] for seed in range(3) for branch in range(3)]
    assert abs(np.corrcoef(rows) - np.eye(9)).max() < 0.03
    assert len(np.unique(rows)) == np.size(rows)
    assert stats.kstest([draws(seed, count=1)[0, 0] for seed in range(2000)], "uniform").pvalue > 0.01


def test_seed_ranges_are_disjoint_and_kept():
    assert seeds.TEST.stop <= seeds.VALIDATION.start < seeds.VALIDATION.stop <= seeds.TRAINING.start
    for run in (0, 1, 2**63 - 1):
        for purpose, allowed in (("training", seeds.TRAINING), ("validation", seeds.VALIDATION)):
            assert all(seed in allowed for seed in seeds.run_seeds(purpose, run, 5, 100).tolist())
    assert all(int(seeds.next_seed(seed)) in seeds.TRAINING for seed in range(100))
    assert not set(seeds.run_seeds("training", 0, 1, 1000)) & set(seeds.run_seeds("training", 1, 0, 1000))


def test_huge_seeds_stay_distinct_and_wrong_ones_are_refused():
    assert len({seeds.checked_seed(seed) for seed in (5, 5 + 2**64, 5 + 2**65)}) == 3
    for wrong in (-1, 1.5, "7"):
        with pytest.raises(InputError, match="seed"):
            seeds.checked_seed(wrong)


def test_ray_meets_the_nearest_circle_ahead():
    circles = np.zeros((3, WIDTH), np.float32)
    circles[:, :4] = np.transpose([(10, 0.6, 1), (20, 0, 25), (-5, 0, 1), (0.2, 0, 1)])
    cast = lambda *direction: cast_at_circles(tuple(circles), (0, 4), direction, 50.0)  # noqa: E731
    assert [cast(1.0, 0.0), cast(-1.0, 0.0), cast(0.0, 1.0)] == pytest.approx([9.2, 4, 50])
