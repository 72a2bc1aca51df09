"""Choosing the engine for this machine."""

from ...core import Array, HostTask, InputError
from ..devices import CUDA_IF_SUPPORTED
from ..problems import Problem
from ..workers import Workers
from .base import Engine, Match
from .cuda import Cuda
from .fastest import Fastest
from .hosts import Processes
from .problem_threads import ProblemThreads
from .threads import Threads

IS_GPU_AUTOMATIC = False
"""Whether the device `auto` tries a GPU. Set it once benchmarks/gpu.py has passed on one."""


def local_engine(match: Match, workers: Workers) -> Engine:
    """The engine for the CPU."""
    if isinstance(task := match.task, Problem):
        return (Processes if task.holds_gil else ProblemThreads)(match, workers)
    return (Processes if isinstance(task, HostTask) else Threads)(match, workers)


def make_device_engine(match: Match, workers: Workers, genomes: Array) -> Engine:
    """The engine for `workers.device`. One for the device `cuda` is compiled for genomes like these."""
    cpu = local_engine(match, workers)
    if workers.device == "cpu" or (workers.device == "auto" and not IS_GPU_AUTOMATIC):
        return cpu
    try:
        if not isinstance(cpu, Threads):
            raise InputError(f"the device cuda does not support {match.title}: the task is not a kernel")
        if workers.cpu_seconds_budget:
            raise InputError(
                "the device cuda does not support a budget of cpu_seconds, which omits a GPU's time"
            )
        if workers.device == "auto":
            return Fastest(match, workers, cpu)
        (gpu := Cuda(match, workers, cpu)).compile(genomes)
    except InputError:
        if workers.device in ("auto", CUDA_IF_SUPPORTED):
            return cpu
        raise
    return gpu
