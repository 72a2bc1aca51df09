"""The agent that follows the rule written beside its task."""

from ..core import Controller, Description, InputError
from ..core.task import TASKS, make_task
from .family import Family


class Scripted(Family):
    """Follows the simple rule that comes with the task, from the same observations as any agent."""

    def controller(self, description: Description) -> Controller:
        if not list(TASKS):
            raise InputError("a scripted rule lives beside its task: import evolarium.envs first")
        if not description.task.startswith("evolarium/"):
            raise InputError(f"{description.task:.200} has no scripted rule")
        task = make_task(description.task, **description.constants)
        if not task.describe().fits(description):
            raise InputError(f"the scripted rule's spaces are not those of {description.task}")
        return task.script()
