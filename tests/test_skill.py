"""The default presets reach the scores that the docs promise."""

import numpy as np
import pytest

from evolarium.evolution import evolve


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "agent", "steps", "least"),
    [
        ("FlappyBird", "agrn", 100e6, 130),
        ("FlappyBird", "mlp", 100e6, 155),
        ("FlappyBird", "rnn", 100e6, 140),
        ("ShipEscape", "agrn", 50e6, 480),
        ("ShipEscape", "mlp", 50e6, 750),
        ("ShipEscape", "rnn", 50e6, 780),
    ],
)
def test_median_of_five_seeds(task, agent, steps, least):
    assert np.median([evolve(task, agent, seed=seed, steps=steps).score for seed in range(5)]) >= least


def test_an_agrn_beats_the_human_mean_on_flappy_bird_in_a_tenth_of_its_budget():
    assert evolve("FlappyBird", "agrn", steps=10e6).score > 20.349
