"""The compiled core: kernel contracts, the rollout, random streams and maths.

A task subclasses `Task` and writes its rules as two `kernel` functions over a `Block` of lanes;
`check_task` tests it. Kernels build on `core.streams`, `core.maths`, `core.geometry` and `core.simd`.
"""

from .block import Block
from .compiler.jit import Array, Record, helper, kernel
from .conformance import ConformanceError, check_task
from .controller import Controller, FixedController
from .description import Description, Image, Space
from .errors import InputError
from .host import HostTask
from .rollout import Rollout
from .settings import Settings, chance, setting
from .task import Task, step_limit

__all__ = [
    "Array",
    "Block",
    "ConformanceError",
    "Controller",
    "Description",
    "FixedController",
    "HostTask",
    "Image",
    "InputError",
    "Record",
    "Rollout",
    "Settings",
    "Space",
    "Task",
    "chance",
    "check_task",
    "helper",
    "kernel",
    "setting",
    "step_limit",
]
