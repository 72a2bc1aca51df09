"""The GPU engine. Most tests run twice: on a real GPU if there is one, and on `HostGpu`."""

import math
import re
import signal
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from cuda.pathfinder import find_nvidia_binary_utility
from host_gpu import HostGpu
from hypothesis import given
from hypothesis import strategies as st
from specialized_pairs import QUICK_PAIRS, assert_same_outcomes, make_pair, parametrize_pairs
from support import COMMAND, SLOW, assert_same_run, python, random_agent, random_genomes
from user_tasks import Dial, LibmDial, Slider

from evolarium.agents import FAMILIES
from evolarium.core import InputError, Rollout
from evolarium.core.compiler.bindings import UnsupportedError
from evolarium.core.compiler.nvptx import compute_remainder
from evolarium.core.compiler.target import get_cuda_target
from evolarium.core.gpu import driver
from evolarium.envs import make_task
from evolarium.evolution import evaluate, evolve, resume, tune
from evolarium.evolution.devices import use_device
from evolarium.evolution.engines import cuda, fastest, local
from evolarium.evolution.engines.base import Match
from evolarium.evolution.engines.specializer import Specializer
from evolarium.leaderboard import compare

pytestmark = pytest.mark.usefixtures("no_curves")
MLP = FAMILIES["mlp"]()
OPENES = {"optimizer": "openes", "settings": {"population": 601, "episodes": 2}, "evaluations": 3000}


@pytest.fixture
def host_gpu(monkeypatch):
    gpu = HostGpu()
    monkeypatch.setattr(driver, "get_gpu", lambda: gpu)
    yield gpu
    assert not gpu.allocations and not gpu.pinned


@pytest.fixture(params=["host", pytest.param("cuda", marks=pytest.mark.gpu)])
def gpu(request):
    if request.param == "host":
        return request.getfixturevalue("host_gpu")
    try:
        return driver.get_gpu()
    except InputError as error:
        pytest.skip(str(error))


def compile_ptx(task, family, genome):
    match, rollout = Match(task, family, task.description), Rollout(task, family.controller(task.description))
    job = Specializer(match, rollout, genome, get_cuda_target(), None).job
    job.wait()
    if job.failure:
        raise UnsupportedError(job.failure)
    return job.module.code.decode()


def assert_exact_ptx(ptx, directory):
    (directory / "module.ptx").write_text(ptx)
    command = [find_nvidia_binary_utility("ptxas"), "-arch=sm_75", "-O0", "module.ptx"]
    subprocess.run(command, cwd=directory, check=True, timeout=600)
    operations = set(re.findall(r"^\s+([a-z][\w.]*\.f(?:32|64))\b", ptx, re.MULTILINE))
    rounding = {each for each in operations if re.match(r"(add|sub|mul|div|sqrt|rcp)\.", each)}
    assert "mul.rn.f32" in rounding or "add.rn.f64" in rounding
    assert [each for each in rounding if ".rn." not in each] == []  # The assembler may fuse any other.
    assert [each for each in operations if re.search(r"^(fma|mad)\.|approx|ftz|full", each)] == []


@parametrize_pairs(QUICK_PAIRS)
def test_episodes_equal_the_generic_rollout(gpu, task_name, agent_name):
    with use_device("cuda"):
        assert assert_same_outcomes(*make_pair(task_name, agent_name))._specializer.job.is_verified


@parametrize_pairs(QUICK_PAIRS)
def test_ptx_assembles_and_has_only_exact_operations(task_name, agent_name, tmp_path):
    task, family, genomes = make_pair(task_name, agent_name)
    assert_exact_ptx(compile_ptx(task, family, genomes[0]), tmp_path)


def test_state_that_outgrows_the_stack_starts_afresh_in_each_launch(gpu):
    """A circuit's weights are in the workspace, and the count of those to clear is on the stack."""
    task, family = make_task("CartPole"), FAMILIES["sga"](max_hidden=120, first_links=0.1)
    with use_device("cuda"):
        engine = assert_same_outcomes(task, family, random_genomes(family, task.description, 9))
    assert engine._specializer.job.module.workspace_size


@pytest.mark.parametrize("task", [Dial(), pytest.param(Slider(), marks=SLOW)], ids=["scalar", "vector"])
def test_user_kernel_runs_unchanged(gpu, task, tmp_path):
    genomes = random_genomes(MLP, task.description, 7)
    genomes[3, 0] = math.nan
    with use_device("cuda"):
        assert_same_outcomes(task, MLP, genomes)
    assert_exact_ptx(compile_ptx(task, MLP, genomes[0]), tmp_path)


@SLOW
def test_user_kernel_in_a_script_runs_unchanged(gpu):
    example = (Path(__file__).parents[1] / "examples/new_task.py").read_text().partition("if __name__")[0]
    if isinstance(gpu, HostGpu):
        example += "from host_gpu import HostGpu; from evolarium.core.gpu import driver\n"
        example += "driver.get_gpu = lambda gpu=HostGpu(): gpu\n"
    runs = "print(*(evolve('Parking', 'mlp', steps=10**5, device=d).score for d in ('cpu', 'cuda')))"
    on_cpu, on_gpu = python(example + runs, cwd=Path(__file__).parent).split()
    assert on_cpu == on_gpu


@SLOW
def test_user_kernel_raises_its_own_exception(gpu):
    with pytest.raises(ValueError, match="the dial is stuck"):
        evolve(Dial(failing_step=3), "mlp", steps=1000, device="cuda")


def test_libm_call_is_rejected_by_name():
    with pytest.raises(UnsupportedError, match=r"calls sin, .* core\.maths"):
        compile_ptx(LibmDial(), MLP, random_genomes(MLP, Dial().description, 1)[0])


@given(st.floats(), st.floats())
def test_remainder_equals_fmod(dividend, divisor):
    with np.errstate(invalid="ignore"):
        assert repr(compute_remainder(dividend, divisor)) == repr(float(np.fmod(dividend, divisor)))


@pytest.mark.parametrize(
    ("task", "agent", "options"),
    [("FlappyBird", "agrn", {"steps": 3_000_000}), ("CartPole", "mlp", OPENES)],
    ids=["grneat", "openes"],
)
def test_run_is_the_same_on_every_device(gpu, task, agent, options, tmp_path, monkeypatch):
    evolve(task, agent, device="cpu", out=tmp_path / "cpu", **options)
    monkeypatch.setattr(cuda, "MIN_DEFERRED_ELEMENTS", 0)
    evolve(task, agent, device="cuda", out=tmp_path / "cuda", **options)
    assert_same_run(tmp_path / "cpu", tmp_path / "cuda")


def test_openes_population_and_noise_are_not_uploaded_each_generation(host_gpu):
    totals = []
    evolve(
        "CartPole",
        "mlp",
        device="cuda",
        progress=lambda _: totals.append(host_gpu.uploaded_bytes),
        workers=1,
        **OPENES,
    )
    assert len(totals) == 5 and 0 < totals[-1] - totals[-2] < 601 * 8


def test_batch_too_large_for_the_device_is_split(host_gpu):
    task, family, genomes = make_pair("CartPole", "mlp")
    host_gpu.memory_limit = 12_000
    with use_device("cuda"):
        assert_same_outcomes(task, family, genomes, np.arange(700, dtype=np.uint64), worker_count=1)
    assert max(host_gpu.thread_counts) < 700 and sum(host_gpu.thread_counts) == 2 * 9 * 700


def test_cuda_error_ends_the_run_with_its_checkpoint(host_gpu, tmp_path):
    evolve("FlappyBird", "agrn", steps=3_000_000, device="cpu", out=tmp_path / "cpu")
    host_gpu.max_launches = 9
    with pytest.raises(driver.DeviceError, match="CUDA_ERROR_ILLEGAL_ADDRESS"):
        evolve("FlappyBird", "agrn", steps=3_000_000, device="cuda", out=tmp_path / "cuda")
    rows = []
    resume(tmp_path / "cuda", device="cpu", progress=rows.append)
    assert rows[0]["generation"] > 1
    assert_same_run(tmp_path / "cpu", tmp_path / "cuda")


def test_interrupt_stops_an_endless_episode(gpu, tmp_path):
    endless = make_task(
        "CartPole",
        max_episode_steps=10**9,
        force=0.0,
        gravity=0.0,
        angle_limit=1e3,
        position_limit=1e3,
        dt=1e-9,
    )
    assert evaluate(random_agent(endless.replace(max_episode_steps=9), "mlp"), device="cuda").min() == 9
    sent = []

    def interrupt():
        sent.append(time.monotonic())
        signal.raise_signal(signal.SIGINT)

    threading.Timer(1.0, interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        evolve(endless, "mlp", settings={"hidden": [16]}, device="cuda", out=tmp_path)
    assert time.monotonic() - sent[0] < 30  # The episodes would take hours; benchmarks/gpu.py times this.
    assert (tmp_path / "checkpoint.npz").exists()


@pytest.mark.parametrize("failing_launch", [math.inf, 2])
def test_auto_tries_the_gpu_and_survives_its_failure(
    host_gpu, failing_launch, tmp_path, monkeypatch, recwarn
):
    options = {"task": "FlappyBird", "agent": "agrn", "steps": 3_000_000}
    evolve(**options, device="cuda", out=tmp_path / "cuda")
    for name in ("MIN_SECONDS_TO_PREDICT", "MIN_REMAINING_SECONDS"):
        monkeypatch.setattr(fastest, name, 0.0)
    monkeypatch.setattr(fastest, "TRIAL_FRACTION", math.inf)
    host_gpu.thread_counts.clear()
    evolve(**options, workers=1)
    assert bool(host_gpu.thread_counts) == local.IS_GPU_AUTOMATIC
    monkeypatch.setattr(local, "IS_GPU_AUTOMATIC", True)
    host_gpu.thread_counts.clear()
    host_gpu.max_launches = failing_launch
    evolve(**options, out=tmp_path / "auto", workers=1)
    assert_same_run(tmp_path / "cuda", tmp_path / "auto")
    assert len(host_gpu.thread_counts) >= 2
    assert ["continues on the CPU" in str(each.message) for each in recwarn] == [True] * (failing_launch == 2)


def test_compare_and_tune_share_the_device_between_runs(gpu):
    options = {"runs": 2, "steps": 200_000, "settings": {"hidden": [16]}}
    comparisons = [
        compare("CartPole", "mlp", device=device, workers=1, **options) for device in ("cpu", "cuda")
    ]
    on_cpu, on_gpu = ([run.result.returns for run in each.rows[0].runs] for each in comparisons)
    assert on_cpu == on_gpu
    assert not isinstance(gpu, HostGpu) or len(gpu.launching_threads) == 2
    pytest.importorskip("optuna")
    space = {"sigma": {"low": 0.1, "high": 1.0}}
    on_cpu, on_gpu = (
        tune("CartPole", "mlp", trials=2, space=space, device=device, **options) for device in ("cpu", "cuda")
    )
    assert on_cpu == on_gpu


@pytest.mark.parametrize(
    ("task", "agent", "options", "cause"),
    [
        ("CartPole-v1", "mlp", {}, "Mlp on CartPole-v1: the task is not a kernel"),
        ("CartPole", "ppo", {}, "ppo, which learns without a population"),
        ("CartPole", "rstdp", {}, "rstdp, which learns without a population"),
        ("FlappyBird", "neurodevo", {}, "Neurodevo on FlappyBird: the agent chooses its kernels at run time"),
        ("CartPole", "mlp", {"config": {"budget": {"cpu_seconds": 1}}}, "cpu_seconds"),
        ("CartPole", "mlp", {"scheduler": "tcp://127.0.0.1:1"}, "cannot be combined with a scheduler"),
    ],
)
def test_unsupported_run_is_rejected_before_any_work(host_gpu, task, agent, options, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        evolve(task, agent, device="cuda", out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_missing_gpu_or_extra_gives_one_line(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    command = [*COMMAND, "train", "CartPole", "--agent", "mlp", "--device", "cuda"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2 and not list(tmp_path.iterdir())
    assert re.fullmatch(r"error: the device cuda needs an NVIDIA GPU and its driver: .+\n", done.stderr)
    monkeypatch.setattr("evolarium.core.extras.find_spec", lambda _: None)
    with pytest.raises(InputError, match='needs the "gpu" extra'):
        driver.Gpu()
    with pytest.raises(InputError, match="unknown device 'gpu'"):
        evolve("CartPole", "mlp", device="gpu")
