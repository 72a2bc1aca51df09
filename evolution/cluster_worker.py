"""What runs on a Dask worker, whatever the order. Other versions call `edition` and `serve` by name."""

import hashlib
import multiprocessing
import pickle
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from threading import Event

from ..core.host import EnvError

PACKAGES = ("core", "envs", "agents", "evolution")


class ClusterError(ConnectionError):
    """The cluster cannot do the work."""


def edition() -> str:
    """The version, and a hash of the source, since checkouts of one version can differ."""
    return get_source_version(PACKAGES)


@cache
def get_source_version(packages: tuple[str, ...]) -> str:
    digest = hashlib.sha256()
    for package in packages:
        spec = find_spec(f"evolarium.{package}")
        assert spec and spec.origin
        directory = Path(spec.origin).parent
        for file in sorted([*directory.rglob("*.py"), *directory.rglob("*.toml")], key=Path.as_posix):
            digest.update(file.read_text(encoding="utf-8").encode())
    return f"{version('evolarium')} (source {digest.hexdigest()[:8]})"


def refusal(worker: str, theirs: object, ours: str) -> str:
    has = f"has Evolarium {theirs}" if isinstance(theirs, str) else f"cannot load Evolarium ({theirs!r:.200})"
    return f"the Dask worker {worker} {has}, and this is {ours}; install the same there and restart it"


def serve(parcel: bytes, wanted_edition: str) -> bytes:
    """An env's error is an answer. Any other is put into words, as the caller may have no class for it."""
    from distributed import get_worker

    worker = get_worker().address
    if edition() != wanted_edition:
        raise ClusterError(refusal(worker, edition(), wanted_edition))
    multiprocessing.current_process().daemon = False  # A daemonic process may not start an env's children.
    try:
        handler, order = pickle.loads(parcel)
        return pickle.dumps(handler(*order))
    except EnvError as error:
        return pickle.dumps(error)
    except Exception as error:
        raise ClusterError(f"the Dask worker {worker} failed: {type(error).__name__}: {error}") from None


class Cancelled(Event):
    """Set once nobody waits for the order that this thread serves. Dask itself never interrupts one."""

    def __init__(self) -> None:
        from distributed import get_worker

        super().__init__()
        self._task = (worker := get_worker()).state.tasks[worker.get_current_task()]

    def is_set(self) -> bool:
        return self._task.state == "cancelled" or super().is_set()
