"""The hardware and the versions that a run was made with."""

import platform
import re
from functools import cache
from importlib.metadata import distributions, version
from pathlib import Path

from ..core import HostTask, Settings, Task
from ..core.compiler.target import get_host_cpu_name

PACKAGES = ("evolarium", "numpy", "numba", "llvmlite", "gymnasium")
RL_PACKAGES = ("stable-baselines3", "torch")


class Machine(Settings):
    cpu: str
    """The machine's type, as far as the time track is concerned."""
    platform: str
    versions: dict[str, str]


def simulators_of(task: Task) -> tuple[str, ...]:
    return task.simulators if isinstance(task, HostTask) else ()


def is_installed(task: Task) -> bool:
    """Whether the task's simulators are."""
    return all(any(distributions(name=name)) for name in simulators_of(task))


def packages_behind(task: Task, with_rl: bool) -> tuple[str, ...]:
    return PACKAGES + simulators_of(task) + (RL_PACKAGES if with_rl else ())


@cache
def this_machine(packages: tuple[str, ...]) -> Machine:
    return Machine(
        # Virtual machines give many generations of a CPU one model name, so LLVM's name is added.
        cpu=f"{_cpu_model()} ({get_host_cpu_name()})",
        platform=f"{platform.system()} {platform.machine()}",
        versions={"python": platform.python_version()} | {name: version(name) for name in packages},
    )


def _cpu_model() -> str:
    listing = Path("/proc/cpuinfo")
    match = listing.exists() and re.search(r"^model name\s*:\s*(.+)$", listing.read_text(), re.MULTILINE)
    return match[1] if match else platform.processor() or platform.machine()
