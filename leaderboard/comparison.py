"""Comparing methods: tasks by methods by seeds, in a folder that remembers what is done."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace
from itertools import count
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from rich.console import Group

from ..core import InputError, Settings, Task
from ..core.files import make_path, parse_json, plain_json, reading, stamp, unstamp, write_text
from ..core.identity import record_fingerprint, require_unchanged
from ..envs import TaskLike
from ..evolution import Config
from ..evolution.cluster import Scheduler, on_cluster
from ..evolution.devices import Device, use_device
from ..evolution.folder import RunFolder
from ..evolution.workers import count_workers
from .jobs import Job, jobs_of
from .methods import Method
from .planning import Request
from .policies import policy_rows
from .pool import run_jobs
from .protocol import Protocol, Results, load_protocol
from .ranking import grouped
from .rows import Cell, Inapplicable, Row, RunRecord
from .tables import render, score_table

MANIFEST = "comparison.json"
MANIFEST_VERSION = 1


class Ended(NamedTuple):
    """What `progress` is told after each run. Runs that had finished before the call count as done."""

    cell: Cell
    run: RunRecord
    done: int
    total: int


class Manifest(Settings):
    protocol: Protocol
    cells: tuple[Cell, ...]
    inapplicable: tuple[Inapplicable, ...]
    policies: tuple[Row, ...]

    def save(self, folder: Path) -> None:
        document = stamp("comparison", MANIFEST_VERSION, plain_json(self.model_dump()))
        write_text(folder / MANIFEST, json.dumps(document, indent=1) + "\n")


@dataclass(frozen=True)
class Comparison:
    """What `compare` returns. Printing it gives the table."""

    rows: tuple[Row, ...]
    inapplicable: tuple[Inapplicable, ...]
    protocol: Protocol
    folder: Path | None

    def summary(self) -> list[dict[str, Any]]:
        """Each row's task, method, track, runs, iqm, low and high, and any flag that qualifies them."""
        return [row.summary() for row in self.rows]

    def write_report(self, folder: str | PathLike[str]) -> Path:
        """Write the CSV files, the plots and the HTML report, whose path is returned."""
        from .report import write_report  # matplotlib and jinja2 are slow to import

        return write_report(self.rows, self.inapplicable, self.protocol, make_path(folder))

    def table(self) -> Group:
        return score_table(grouped(self.rows, lambda row: row.task).values(), inapplicable=self.inapplicable)

    def __repr__(self) -> str:
        return render(self.table())


def compare(
    tasks: TaskLike | Sequence[TaskLike],
    agents: str | Sequence[str | Method] = (),
    *,
    runs: int | None = None,
    track: str | None = None,
    steps: int | None = None,
    evaluations: int | None = None,
    seconds: float | None = None,
    cpu_seconds: float | None = None,
    settings: Mapping[str, Any] | None = None,
    policies: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    device: Device = "auto",
    out: str | PathLike[str] | None = None,
    results: Results = None,
    progress: Callable[[Ended], None] | None = None,
) -> Comparison:
    """Train each method on each task with the seeds 0 to `runs` - 1, and score it on the same episodes.

    A method is written `[NAME=]AGENT[:OPTIMIZER][@PRESET]`. A `track` brings its budget and its presets;
    so does a track's budget, and with neither it is `steps`. Each of the `settings` goes to every method
    that has it, or to one if written `NAME:KEY`. `policies` maps a name to what `score_policy` takes, to a
    list of such, or to a dict of either by task. `workers` is the number of processes. With a `scheduler`, a
    Dask scheduler's address or a client, its workers make the runs instead. With the `device` `cuda`, the
    runs are threads of this process.

    `out` gets the runs and the report. Calling again with it skips the runs that finished, and tries those
    that crashed again. `results` is a leaderboard whose protocol to follow.
    """
    protocol, processes = load_protocol(results), count_workers(workers)
    budget = {"steps": steps, "evaluations": evaluations, "seconds": seconds, "cpu_seconds": cpu_seconds}
    limits = {name: limit for name, limit in budget.items() if limit is not None}
    request = Request(
        protocol, track or (None if limits else protocol.first_track), runs, limits, settings or {}
    )
    written = agents.split(",") if isinstance(agents, str) else agents
    methods = [method if isinstance(method, Method) else Method.parse(method) for method in written]
    with use_device(device, scheduler):
        plan = request.plan(
            [tasks] if isinstance(tasks, str) or not isinstance(tasks, Sequence) else tasks,
            methods,
            policies or {},
        )

    with (
        use_device(device, scheduler),
        on_cluster(scheduler),
        TemporaryDirectory() if out is None else nullcontext(out) as place,
    ):
        folder = make_path(place)
        if not (folder / MANIFEST).exists():
            RunFolder(folder).require_empty()
        tasks_by_name = {name: task for name, (task, _) in plan.tests.items()}
        outsiders = policy_rows(policies or {}, plan.tests)
        manifest = Manifest(
            protocol=protocol,
            cells=tuple(_keep_stored_behaviour(plan.cells, folder)),
            inapplicable=tuple(plan.inapplicable),
            policies=tuple(outsiders),
        )
        with RunFolder(folder).locked():
            _run(manifest, tasks_by_name, folder, processes, progress)
            comparison = _collect(manifest, folder)
            if out is None:
                return replace(comparison, folder=None)
            comparison.write_report(folder)
            return comparison


def load_comparison(path: str | PathLike[str]) -> Comparison:
    """Read a finished comparison from its folder."""
    file = make_path(path) / MANIFEST
    if not file.is_file():
        raise InputError(f"{path} is not a comparison's folder: it has no {MANIFEST}")
    return _collect(_load_manifest(file), make_path(path))


def _load_manifest(file: Path) -> Manifest:
    with reading(file):
        return Manifest(**unstamp("comparison", MANIFEST_VERSION, parse_json(file.read_bytes())))


def _keep_stored_behaviour(cells: Sequence[Cell], directory: Path) -> Iterator[Cell]:
    """A method that an earlier version began keeps its config, where this one only adds settings to it."""
    file = directory / MANIFEST
    stored = {(cell.task, cell.method): cell for cell in _load_manifest(file).cells} if file.exists() else {}
    for cell in cells:
        if earlier := stored.get((cell.task, cell.method)):
            tables = Config.from_dict(earlier.config or {}, is_stored=False).to_dict()
            if tables == cell.resolved.to_dict():
                cell = Cell(**cell.model_dump(exclude={"config"}), config=earlier.config)
        yield cell


def _run(
    manifest: Manifest,
    tasks: Mapping[str, Task],
    folder: Path,
    processes: int,
    progress: Callable[[Ended], None] | None,
) -> None:
    # Seed by seed, so that a spell in which the machine is slow falls on all methods alike.
    jobs = sorted((job for cell in manifest.cells for job in jobs_of(folder, cell)), key=lambda job: job.seed)
    waiting = [job for job in jobs if not job.is_finished()]
    fingerprints = {}
    for cell in manifest.cells:
        cell_jobs = jobs_of(folder, cell)
        directory = cell_jobs[0].folder.path.parent
        fingerprints[directory] = replace(cell.resolved, task=tasks[cell.task]).compute_fingerprint()
        if any(job.has_results() for job in cell_jobs):
            require_unchanged(directory, fingerprints[directory])
    manifest.save(folder)
    done = count(len(jobs) - len(waiting) + 1)

    def ended(job: Job) -> None:
        if progress:
            progress(Ended(job.cell, job.record()[0], next(done), len(jobs)))

    with ExitStack() as stack:
        for directory, fingerprint in fingerprints.items():
            stack.enter_context(record_fingerprint(directory, fingerprint))
        run_jobs(waiting, tasks, processes, ended)


def _collect(manifest: Manifest, folder: Path) -> Comparison:
    rows = []
    for cell in manifest.cells:
        runs, machines = zip(*(job.record() for job in jobs_of(folder, cell)), strict=True)
        distinct = [machine for index, machine in enumerate(machines) if machine not in machines[:index]]
        rows.append(Row(**cell.model_dump(), machines=tuple(distinct), runs=runs))
    return Comparison((*rows, *manifest.policies), manifest.inapplicable, manifest.protocol, folder)
