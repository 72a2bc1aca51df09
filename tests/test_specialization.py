"""Specialised modules on the CPU: they give the generic kernels' bits, and a run outlives their failure."""

import os

import numpy as np
import pytest
from specialized_pairs import QUICK_PAIRS, assert_same_outcomes, make_pair, parametrize_pairs
from support import SLOW, assert_same_run, python, random_genomes, wait_until
from user_tasks import AbortingDial, Dial, InconsistentDial, LibmDial, Slider

from evolarium.agents import FAMILIES
from evolarium.core import InputError, Rollout
from evolarium.core.compiler.target import get_cpu_target
from evolarium.envs import make_task
from evolarium.evolution import evolve
from evolarium.evolution.devices import use_device
from evolarium.evolution.engines import compile_jobs, threads
from evolarium.evolution.engines.base import Match
from evolarium.evolution.engines.specializer import Specializer

pytestmark = pytest.mark.usefixtures("no_curves")
MLP = FAMILIES["mlp"]()


@pytest.fixture(autouse=True)
def jobs(monkeypatch):
    monkeypatch.setenv("EVOLARIUM_SPECIALIZE", "always")
    monkeypatch.setattr(compile_jobs, "_JOBS", {})
    with use_device("cpu"):
        yield compile_jobs._JOBS


def get_job(task, family=MLP):
    genome = random_genomes(family, task.description, 1)[0]
    rollout = Rollout(task, family.controller(task.description))
    return Specializer(Match(task, family, task.description), rollout, genome, get_cpu_target(), 16).job


@parametrize_pairs((*QUICK_PAIRS[:2], ("AnimatStingray", "mlp")))
def test_episodes_equal_the_generic_rollout(task_name, agent_name):
    assert assert_same_outcomes(*make_pair(task_name, agent_name))._specializer.job.is_verified


@pytest.mark.parametrize(
    "task",
    [Slider(), pytest.param(Dial(), marks=SLOW), pytest.param(LibmDial(), marks=SLOW)],
    ids=["vector", "scalar", "libm"],
)
def test_user_kernel_is_specialized_unchanged(task):
    genomes = random_genomes(MLP, task.description, 21)
    genomes[3, 0] = np.nan
    assert assert_same_outcomes(task, MLP, genomes)._specializer.job.is_verified


@SLOW
def test_user_kernel_raises_its_own_exception():
    with pytest.raises(ValueError, match="the dial is stuck"):
        evolve(Dial(failing_step=3), "mlp", steps=1000)


def test_long_run_switches_to_its_module_without_changing(jobs, tmp_path, monkeypatch):
    monkeypatch.setenv("EVOLARIUM_SPECIALIZE", "auto")
    options = {"task": "FlappyBird", "agent": "agrn", "evaluations": 1500}
    evolve(**options, out=tmp_path / "generic")
    assert not any(job._is_started for job in jobs.values())

    def wait_for_module(row):
        if row["generation"] == 5:
            (job,) = jobs.values()
            wait_until(lambda: job.module)

    for name in ("LOAD", "PREDICT", "COMPILE", "COMPILE_ON_IDLE_CORE"):
        monkeypatch.setattr(threads, f"MIN_SECONDS_TO_{name}", 0.0)
    monkeypatch.setattr(compile_jobs, "read_cached", lambda _: None)
    jobs.clear()
    evolve(**options, out=tmp_path / "switched", progress=wait_for_module)
    assert [job.is_verified for job in jobs.values()] == [True]
    assert_same_run(tmp_path / "generic", tmp_path / "switched")


def test_module_depends_on_integers_and_shapes_but_not_on_reals():
    job = get_job(make_task("ShipEscape"))
    assert (
        get_job(make_task("ShipEscape", drag=0.2, max_episode_steps=77), MLP.replace(input_gain=3.0)) is job
    )
    others = [
        get_job(make_task("ShipEscape", rocks_per_band=3)),
        get_job(make_task("ShipEscape", reference_rules=True)),
        get_job(make_task("ShipEscape"), MLP.replace(hidden=[17])),
        get_job(make_task("ShipEscape"), MLP.replace(activation="relu")),
    ]
    assert len({job, *others}) == 5


def test_run_time_constants_reach_a_shared_module():
    for gravity in (9.8, 3.0):
        task = make_task("CartPole", gravity=gravity, max_episode_steps=int(10 * gravity))
        family = MLP.replace(input_gain=gravity)
        assert assert_same_outcomes(task, family, random_genomes(family, task.description, 9))._specialized


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        (AbortingDial(), "the compiler's process was killed by signal 6"),
        pytest.param(InconsistentDial(), "expected the generic kernels'", marks=SLOW),
    ],
    ids=["abort", "other results"],
)
def test_run_continues_on_the_generic_kernels(task, cause):
    with pytest.warns(UserWarning, match=cause):
        assert_same_outcomes(task, MLP, random_genomes(MLP, task.description, 4))


def test_unknown_mode_is_rejected(monkeypatch):
    monkeypatch.setenv("EVOLARIUM_SPECIALIZE", "alwys")
    with pytest.raises(InputError, match="EVOLARIUM_SPECIALIZE 'alwys'; did you mean 'always'"):
        evolve("CartPole", "mlp", steps=1)


FRAGMENTING_PROGRAM = """
import ctypes, mmap
from evolarium.core.compiler import module
from evolarium.evolution import evolve

link, mappings = module.CpuFunction.__init__, []

def get_address(mapping):
    return ctypes.addressof(ctypes.c_char.from_buffer(mapping))

def link_after_fragmenting(*arguments):
    module._get_jit()
    mappings.append(reserved := mmap.mmap(-1, 3 * 2**30, flags=mmap.MAP_PRIVATE))
    while get_address(mappings[-1]) >= get_address(reserved):  # until no gap is left above it
        mappings.append(mmap.mmap(-1, mmap.PAGESIZE))
    last_page = ctypes.c_void_p(get_address(reserved) + len(reserved) - mmap.PAGESIZE)
    assert ctypes.CDLL(None).munmap(last_page, ctypes.c_size_t(mmap.PAGESIZE)) == 0
    link(*arguments)

module.CpuFunction.__init__ = link_after_fragmenting
print(evolve("FlappyBird", "agrn", steps=1000, workers=1).steps > 0, bool(mappings))
"""


def test_module_loads_when_free_pages_lie_gigabytes_apart():
    """A linker that maps each section by itself overflows the 32-bit offsets from code to constants."""
    assert python(FRAGMENTING_PROGRAM, env=os.environ | {"EVOLARIUM_SPECIALIZE": "always"}) == "True True"
