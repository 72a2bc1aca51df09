import os
import signal

import pytest
from hypothesis import settings

os.environ["SDL_VIDEODRIVER"] = "dummy"
# Otherwise the path under test would depend on the cache and on timing. See test_specialization.py.
os.environ.setdefault("EVOLARIUM_SPECIALIZE", "never")
signal.signal(signal.SIGINT, signal.default_int_handler)  # Shells ignore it in background jobs.

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture
def no_curves(monkeypatch):
    """Drawing is most of a small run's time, and the command-line tests cover it."""
    monkeypatch.setattr("evolarium.evolution.curve.draw_curve", lambda *_: None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """pybullet has no wheel, and compiling it would take a third of the time that the quick checks have."""
    for item in items:
        if "bullet" in item.name.lower():
            item.add_marker(pytest.mark.slow)
