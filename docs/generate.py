"""Write the pages that come from the code: one for each task, and the references of settings and the API.

    python docs/generate.py [--gifs [TASK ...]]

With --gifs it also records the tasks' clips, each the median test episode of a new run.
"""

import importlib
import inspect
import json
import pkgutil
import re
import sys
from annotationlib import Format
from pathlib import Path

from evolarium.core import Image
from evolarium.envs import TASKS
from evolarium.envs.atari.games import GAMES
from evolarium.evolution import evolve
from evolarium.evolution.config import agent_class, agent_names
from evolarium.evolution.optimizers import OPTIMIZERS
from evolarium.evolution.presets import presets_of
from evolarium.evolution.problems import PROBLEMS
from evolarium.evolution.sections import Budget, Evaluation
from evolarium.studies import STUDIES

DOCS = Path(__file__).resolve().parent
NOTICE = "<!-- Written by docs/generate.py from the code's docstrings and fields. -->"
WITH_A_PAGE = [name for name in TASKS if name.removeprefix("Atari") not in GAMES]
MOST_ENTRIES_LISTED = 50

CLIPS = {
    # The agent, and the clip's seconds.
    **{name: ("scripted", 8) for name in WITH_A_PAGE if TASKS[name].offers("script")},
    **dict.fromkeys(("FlappyBird", "ShipEscape", "CartPole"), ("agrn", 15)),
    "GrownForaging": ("agrn", 8),
}
API = (
    "evolution",
    "agents",
    "envs",
    "evolution.optimizers",
    "evolution.problems",
    "leaderboard",
    "studies",
    "core",
)
BESIDE_THE_PACKAGES = (
    "envs.sb3:TaskVecEnv",
    "evolution.explanation:explain",
    "evolution.watching:write_clip",
    "evolution.watching:watch",
    "evolution.cluster:on_cluster",
    "evolution.problems.spike_clustering:cluster",
    "agents.neuromodulation:NmSGD",
    "agents.neuromodulation:NmAdam",
    "agents.differentiable:DifferentiableAgrn",
)


def table(header: str, rows: list[tuple[str, ...]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"| {header} |", "|---" * len(rows[0]) + "|", *lines])


def shown(value: object) -> str:
    return "" if value is None else f"`{value:.6g}`" if isinstance(value, float) else f"`{json.dumps(value)}`"


def settings_table(fields: dict) -> str:
    rows = [(f"`{name}`", shown(field.default), field.description) for name, field in fields.items()]
    return table("Name | Default | Meaning", rows) if rows else "It has no settings."


def summary_of(part: type) -> str:
    return inspect.getdoc(part).partition("\n\n")[0].replace("\n", " ")


def observed(description) -> str:
    space, rows = description.observation, f"{description.cells} rows of " if description.cells else ""
    return f"{space.shape} bytes" if isinstance(space, Image) else f"{rows}{space.size} x float32"


def acted(description) -> str:
    space = description.action
    if space.kind in ("box", "multi_binary"):
        row = f"{space.size} {'real' if space.kind == 'box' else 'bit'}{'s' * (space.size > 1)}"
    else:
        row = f"one of {' x '.join(str(int(high) + 1) for high in space.high)}"
    return f"{description.cells} rows, each {row}" if description.cells else row


def task_page(name: str) -> str:
    task = TASKS[name]()
    description, body = task.describe(), inspect.getdoc(task).partition("\n\n")[2]
    names = description.action.names
    names = names if len(names) <= 8 else (names[0], "...", names[-1])
    facts = [
        ("Id", f"`{task.gymnasium_id()}`"),
        ("Action", f"{acted(description)}: {', '.join(names)}"),
        ("Observation", observed(description)),
        ("Keys for `evolarium play`", task.key_help or "none"),
        ("Scripted rule", "yes" if task.offers("script") else "no"),
    ]
    if name == "Atari":
        facts.append(("Games with an id of their own", ", ".join(GAMES)))
    if (space := description.observation).size <= MOST_ENTRIES_LISTED:
        entries = enumerate(zip(space.names, space.low, space.high, strict=True))
        rows = [(str(index), entry, f"{low:.4g}", f"{high:.4g}") for index, (entry, low, high) in entries]
        body = body.replace("## Reward", f"{table('Index | Name | Low | High', rows)}\n\n## Reward")
    player = name in CLIPS and (
        "The scripted rule" if CLIPS[name][0] == "scripted" else f"An evolved {CLIPS[name][0]}"
    )
    clip = [f"![{player} on {name}]({name}.gif)", f"{player}, in its median test episode."] if player else []
    constants = (
        "Each is a keyword of `gym.make` and `gym.make_vec`, and a setting in a config's `[task]` table."
    )
    parts = [NOTICE, f"# {name}", summary_of(type(task)), *clip, table("Fact | Value", facts), body]
    return "\n\n".join([*parts, "## Constants", constants, settings_table(type(task).model_fields)]) + "\n"


def task_index() -> str:
    rows = []
    for name in WITH_A_PAGE:
        description = TASKS[name]().describe()
        rows.append(
            (f"[{name}]({name}.md)", summary_of(TASKS[name]), observed(description), acted(description))
        )
    return "\n\n".join([NOTICE, "# Tasks", table("Task | Aim | Observation | Action", rows)]) + "\n"


def study_index() -> str:
    rows = [(f"[{name}]({name}/report.md)", summary_of(STUDIES[name])) for name in STUDIES]
    use = (
        "`evolarium study NAME` runs one of the papers' experiments, and writes `report.md` with its\n"
        "figures into `--out`. The same command and version resume it. The reports here are of the\n"
        "default scale. `--quick` is the same code in seconds, `--full` is the source's own scale, and\n"
        "`evolarium list NAME` shows what `--set` can change. Some studies need the `studies` extra."
    )
    return "\n\n".join([NOTICE, "# Studies", use, table("Study | Question", rows)]) + "\n"


def call_of(name: str, function) -> str:
    """Without the annotations, whose text differs between versions of Python."""
    signature = inspect.signature(function, annotation_format=Format.STRING)
    bare = [
        each.replace(annotation=each.empty) for each in signature.parameters.values() if each.name != "self"
    ]
    return re.sub(r"<[^>]*>", "...", f"{name}{inspect.Signature(bare)}")


def api_entry(name: str, part) -> list[str]:
    if inspect.isfunction(part):
        return [f"### {name}", f"```python\n{call_of(name, part)}\n```", inspect.getdoc(part) or ""]
    if not inspect.isclass(part):
        return []
    methods = [
        (f"`{call_of(key, method)}`", (inspect.getdoc(method) or "").partition("\n\n")[0].replace("\n", " "))
        for key, method in vars(part).items()
        if inspect.isfunction(method) and not key.startswith("_")
    ]
    listed = table("Method | Does", methods) if methods else ""
    return [f"### {name}", inspect.cleandoc(vars(part).get("__doc__") or ""), listed]


def api_page() -> str:
    parts = [NOTICE, "# Python API"]
    for package in API:
        module = importlib.import_module(f"evolarium.{package}")
        parts += [f"## evolarium.{package}", summary_of(module)]
        for name in module.__all__:
            parts += api_entry(name, getattr(module, name))
    parts += ["## Slower to import", "These are imported from their own modules."]
    for place in BESIDE_THE_PACKAGES:
        heading, *rest = api_entry(place.partition(":")[2], pkgutil.resolve_name(f"evolarium.{place}"))
        parts += [heading, f"In `evolarium.{place.partition(':')[0]}`.", *rest]
    return "\n\n".join(filter(None, parts)) + "\n"


def settings_page() -> str:
    parts = [
        NOTICE,
        "# Settings",
        "These are the defaults before any [preset](training.md#configs) is applied.",
    ]
    for section in (Evaluation, Budget):
        parts += [
            f"## [{section.__name__.lower()}]",
            inspect.getdoc(section),
            settings_table(section.model_fields),
        ]
    parts += [
        "## [task]",
        "Each [task's page](tasks/index.md) has its constants. These are the problems, which have no env.",
    ]
    for name in PROBLEMS:
        parts += [f"### {name}", inspect.getdoc(PROBLEMS[name]), settings_table(PROBLEMS[name].model_fields)]
    parts.append("## [agent]")
    for name in agent_names():
        agent, presets = agent_class(name), ", ".join(f"`{preset}`" for preset in presets_of(name))
        parts += [
            f"### {name}",
            inspect.getdoc(agent),
            f"Presets: {presets}.",
            settings_table(agent.model_fields),
        ]
    parts.append("## [optimizer]")
    for name in OPTIMIZERS:
        parts += [
            f"### {name}",
            inspect.getdoc(OPTIMIZERS[name]),
            settings_table(OPTIMIZERS[name].Options.model_fields),
        ]
    return "\n\n".join(parts) + "\n"


def pages() -> dict[Path, str]:
    return {
        DOCS / "settings.md": settings_page(),
        DOCS / "api.md": api_page(),
        DOCS / "studies" / "index.md": study_index(),
        DOCS / "tasks" / "index.md": task_index(),
        **{DOCS / "tasks" / f"{name}.md": task_page(name) for name in WITH_A_PAGE},
    }


def record_clip(name: str) -> None:
    from evolarium.evolution.watching import median_seed, write_clip

    agent, seconds = CLIPS[name]
    run = evolve(name, agent, settings={"test_episodes": 9} if agent == "scripted" else {})
    write_clip(
        run.champion, DOCS / "tasks" / f"{name}.gif", seed=median_seed(run.result.returns), seconds=seconds
    )


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
    if sys.argv[1:2] == ["--gifs"]:
        for name in sys.argv[2:] or CLIPS:
            record_clip(name)
