"""The choice of device, and the number of cores that this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Literal

from ..core import InputError
from ..core.errors import unknown_name
from ..core.gpu import driver

type Device = Literal["auto", "cpu", "cuda"]
DEVICES = ("auto", "cpu", "cuda")
CUDA_IF_SUPPORTED = "cuda if supported"

DEVICE: ContextVar[str] = ContextVar("device", default="auto")


@contextmanager
def use_device(device: str, scheduler: object = None, *, is_strict: bool = True) -> Iterator[None]:
    """Runs that start within this block use the device. `auto` keeps the choice of an enclosing block.

    Unless `is_strict`, a task and agent that `cuda` does not support run on the CPU.
    """
    if device not in DEVICES:
        raise unknown_name("device", device, DEVICES)
    if device == "cuda":
        if scheduler is not None:
            raise InputError("the device cuda is this machine's GPU, and cannot be combined with a scheduler")
        driver.get_gpu()
    choice = {"auto": DEVICE.get(), "cpu": "cpu", "cuda": "cuda" if is_strict else CUDA_IF_SUPPORTED}[device]
    with DEVICE.set(choice):
        yield


def count_available_cores() -> int:
    """The cores in this process's affinity mask, or fewer if a container's CPU quota is lower."""
    return max(1, math.ceil(min(os.process_cpu_count() or 1, read_cpu_quota())))


def read_cpu_quota(root: Path = Path("/")) -> float:
    """The lowest quota of this process's control groups and their ancestors, in cores; infinity if none."""
    quota, mount = math.inf, root / "sys/fs/cgroup"
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            for group in (Path(name), *Path(name).parents):
                directory = mount / controllers / group.relative_to("/")
                with suppress(OSError):
                    limit, period = " ".join((directory / file).read_text() for file in files).split()
                    if limit.isdigit():  # No quota is `max` in version 2, and -1 in version 1.
                        quota = min(quota, int(limit) / int(period))
    return quota
