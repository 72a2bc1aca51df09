"""The `list` command."""

from itertools import chain
from typing import Annotated, Any

import typer

from .options import AsJson
from .output import get_result_stream, print_json


def list_parts(
    name: Annotated[
        str | None, typer.Argument(help="A task, agent, optimiser or study whose settings to show.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the tasks, problems, agents, optimisers, studies and presets, or the settings of one of them."""
    from ..core.errors import unknown_name
    from ..envs import TASKS
    from ..evolution.config import agent_class, agent_names
    from ..evolution.optimizers import OPTIMIZERS
    from ..evolution.presets import presets_of
    from ..evolution.problems import PROBLEMS
    from ..evolution.sections import Budget, Evaluation
    from ..studies import STUDIES

    groups: dict[str, dict[str, Any]] = {
        "tasks": {task: TASKS[task] for task in TASKS},
        "problems": {problem: PROBLEMS[problem] for problem in PROBLEMS},
        "agents": {agent: agent_class(agent) for agent in agent_names()},
        "optimizers": {optimizer: OPTIMIZERS[optimizer] for optimizer in OPTIMIZERS},
        "studies": {study: STUDIES[study] for study in STUDIES},
    }
    presets = {agent: list(presets_of(agent)) for agent in agent_names()}
    if name is not None:
        sections = *groups.values(), {"evaluation": Evaluation, "budget": Budget}
        if not (parts := [section[name] for section in sections if name in section]):  # `neat` is in two
            raise unknown_name("task, agent, optimizer or study", name, chain(*sections))
        fields = [each for part in parts for each in getattr(part, "Options", part).model_fields.items()]
        if as_json:
            print_json(
                {key: {"default": field.default, "description": field.description} for key, field in fields}
            )
        else:
            _print_table(name, [(key, str(field.default), field.description or "") for key, field in fields])
    elif as_json:
        print_json({title: list(group) for title, group in groups.items()} | {"presets": presets})
    else:
        for title, group in groups.items():
            _print_table(
                title, [(key, (part.__doc__ or "").partition("\n")[0]) for key, part in group.items()]
            )
        _print_table("presets", [(agent, ", ".join(names)) for agent, names in presets.items()])


def _print_table(title: str, rows: list[tuple[str, ...]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(show_header=False, box=None)
    table.add_column(style="cyan", min_width=10, no_wrap=True)
    for row in rows:
        table.add_row(*row)
    console = Console(file=get_result_stream(), markup=False, highlight=False)
    console.print(title, style="bold")
    console.print(table, "")
