"""The contract of a study, and the table of studies."""

import inspect
from abc import abstractmethod
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

from ..core import Settings
from ..core.errors import unknown_name
from ..core.files import make_path
from ..core.identity import fingerprint_code, fingerprint_files
from ..core.table import Table
from ..evolution.cluster import Scheduler, on_cluster
from ..evolution.cluster_worker import PACKAGES, get_source_version
from ..evolution.devices import Device, use_device
from ..evolution.journal import open_journal
from ..evolution.workers import count_workers
from .notebook import Notebook


class Study(Settings):
    """One experiment. Its fields are its scale, and their defaults are the scale recorded in the docs."""

    quick: ClassVar[dict[str, Any]]
    """Settings under which the same code runs in seconds."""
    full: ClassVar[dict[str, Any]]
    """Settings for the source's own scale."""

    @abstractmethod
    def run(self, notebook: Notebook) -> None:
        """Take the measurements and write the report, both through the notebook."""


STUDIES: Table[Study] = Table(
    "study",
    {
        "cgp-operators": f"{__package__}.cgp_operators:CgpOperators",
        "conditioning": f"{__package__}.conditioning:Conditioning",
        "dopamine": f"{__package__}.dopamine:Dopamine",
        "eye-activity": f"{__package__}.eye_activity:EyeActivity",
        "topology": f"{__package__}.topology:Topology",
        "poles": f"{__package__}.poles:Poles",
        "agrn-variants": f"{__package__}.agrn_variants:AgrnVariants",
        "neuron-function": f"{__package__}.neuron_function:NeuronFunction",
        "neuromodulation": f"{__package__}.neuromodulation:Neuromodulation",
        "neurodevo": f"{__package__}.neurodevo:Neurodevo",
        "learnability": f"{__package__}.learnability:Learnability",
    },
)


def run_study(
    name: str,
    out: str | PathLike[str],
    *,
    scale: str = "default",
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    device: Device = "auto",
    progress: Callable[[str], None] | None = None,
) -> Path:
    """Run a study at the scale `quick`, `default` or `full`, and return the path of its report.

    `out` is a new folder, or one that holds the same study, whose measurements are then kept.
    `progress` is called with the name of each measurement as it starts. With the `device` `cuda`,
    the runs that a GPU does not support use the CPU.
    """
    cls = STUDIES[name]
    scales = {"quick": cls.quick, "default": {}, "full": cls.full}
    if scale not in scales:
        raise unknown_name("scale", scale, scales)
    study = cls(**{**scales[scale], **(settings or {})})
    values, cores = study.model_dump(mode="json"), count_workers(workers)
    identity = {"study": name, "settings": values, "source": get_source_version((*PACKAGES, "studies"))}
    fingerprint = fingerprint_code("the study", cls) | fingerprint_files(values)
    with (
        use_device(device, scheduler, is_strict=False),
        on_cluster(scheduler),
        open_journal(make_path(out), "study", identity, fingerprint) as journal,
    ):
        notebook = Notebook(make_path(out), cores, journal, progress)
        notebook.text(f"# Study {name}")
        notebook.text(inspect.getdoc(cls) or "")
        study.run(notebook)
        notebook.heading("Scale")
        rows = [(f"`{key}`", str(values[key]), field.description) for key, field in cls.model_fields.items()]
        notebook.table(("Setting", "Value", "Meaning"), rows)
        return notebook.write_report()
