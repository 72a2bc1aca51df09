"""The studies of axon guidance, and the skill that the docs promise on its tasks."""

import re

import numpy as np
import pytest
from scipy.stats import ttest_rel

from evolarium.evolution import evolve
from evolarium.studies import run_study
from evolarium.studies.development import Change


def test_a_change_has_the_interval_of_the_paired_t_test():
    before, after = np.random.default_rng(0).normal([[3], [1]], size=(2, 12))
    change, interval = Change.between(before, after), ttest_rel(after, before).confidence_interval()
    assert (change.mean - change.margin, change.mean + change.margin) == pytest.approx(tuple(interval))
    assert change.is_loss
    assert not Change.between(after, before).is_loss
    assert not Change.between(before, before).is_loss


@pytest.mark.parametrize(
    ("name", "pictures", "row"),
    [
        ("eye-activity", ["topology", "morphogens", "rasters", "synapses"], "| script |"),
        ("topology", ["brains"], "| clustering, seed 0 |"),
    ],
)
def test_a_quick_study_writes_its_report_and_measures_nothing_twice(name, pictures, row, tmp_path):
    report = run_study(name, tmp_path, scale="quick", workers=1).read_text(encoding="utf-8")
    assert re.findall(r"\]\((\w+)\.png\)", report) == pictures
    assert all((tmp_path / f"{picture}.png").stat().st_size > 5000 for picture in pictures)
    assert row in report
    assert "nan" not in report
    again = run_study(name, tmp_path, scale="quick", workers=1, progress=pytest.fail)
    assert again.read_text(encoding="utf-8") == report


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "agent", "budget", "runs", "least"),
    [
        ("RobotForaging", "agrn", {"steps": 30_000_000}, 5, 36),
        ("RobotForaging", "cgp", {"steps": 30_000_000}, 5, 36),
        ("EyePatterning", "agrn", {"evaluations": 9450}, 5, 28),
        ("GrownForaging", "agrn", {"evaluations": 320}, 3, 16),
    ],
)
def test_the_median_run(task, agent, budget, runs, least):
    assert np.median([evolve(task, agent, seed=seed, **budget).score for seed in range(runs)]) > least
