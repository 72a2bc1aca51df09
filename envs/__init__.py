"""Gymnasium environments over the compiled core. Importing this package registers them.

`gym.make("evolarium/FlappyBird-v0", gravity=3.0)` gives one env and `gym.make_vec` a native batch.
`register` adds a task of your own. `make_task` also takes any other Gymnasium env, and `flattened` wraps such
an env as its agents see it.
"""

from ..core.task import TASKS
from .hosts import flattened
from .lookup import TaskLike, make_task
from .registry import register

__all__ = ["TASKS", "TaskLike", "flattened", "make_task", "register"]
