"""The kernel cache: it is used, it is never stale, and it survives damage."""

import os
import subprocess
import sys

import pytest
from support import python

from evolarium.core.compiler import cache_files

FILES = {
    "constants.py": "SCALE = 2.0\n",
    "shapes.py": "from typing import NamedTuple\nclass Pair(NamedTuple):\n    a: float\n    b: float\n",
    "helpers.py": (
        "import constants\nfrom evolarium.core import helper\n"
        "@helper\ndef scaled(x):\n    return constants.SCALE * x + 1\n"
    ),
    "kernels.py": (
        "from evolarium.core import kernel\nfrom helpers import scaled\n"
        "@kernel\ndef compute(pair):\n    return scaled(pair.a)\n"
    ),
}
PROGRAM = (
    "from kernels import compute; from shapes import Pair;"
    "print(compute(Pair(10.0, 100.0)), 'hit' if compute.stats.cache_hits else 'miss')"
)


@pytest.fixture
def options(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    environment = {"EVOLARIUM_CACHE": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    return {"cwd": tmp_path, "env": os.environ | environment}


def test_cache_is_used_until_anything_reachable_changes(options, tmp_path):
    def edit(name, old, new):
        (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
        return python(PROGRAM, **options)

    assert [python(PROGRAM, **options) for _ in range(2)] == ["21.0 miss", "21.0 hit"]
    assert edit("helpers.py", "+ 1", "+ 2") == "22.0 miss"
    assert edit("constants.py", "2.0", "3.0") == "32.0 miss"
    assert edit("shapes.py", "a: float\n    b", "b: float\n    a") == "302.0 miss"


def test_two_cold_starts_then_a_damaged_entry(options, tmp_path):
    both = [
        subprocess.Popen([sys.executable, "-c", PROGRAM], stdout=subprocess.PIPE, **options) for _ in range(2)
    ]
    assert [process.communicate()[0].split()[0] for process in both] == [b"21.0"] * 2
    assert python(PROGRAM, **options) == "21.0 hit"
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:-50])
    assert python(PROGRAM, **options) == "21.0 miss"


def test_kernels_run_where_no_cache_can_be_written(options, tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert python(PROGRAM, **options) == "21.0 miss"


def test_a_cached_kernel_serves_a_new_caller_with_a_scripts_own_class(options):
    program = (
        "from collections import namedtuple; from evolarium.core import kernel; from kernels import compute;"
        "pair = namedtuple('Local', 'a b')(1.0, 2.0); print(kernel(lambda p: compute(p) + {})(pair))"
    )
    assert [python(program.format(extra), **options) for extra in (1, 2)] == ["4.0", "5.0"]


def test_least_recently_used_files_are_deleted_past_the_size_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("EVOLARIUM_CACHE", str(tmp_path))
    names = [f"kernel-{index:032x}.bin" for index in range(5)]
    for age, name in enumerate(names[:4]):
        cache_files.write_cached(name, bytes(968))
        os.utime(tmp_path / name, (0, 1000 - age))
    (tmp_path / "notes.bin").write_bytes(bytes(9000))
    assert cache_files.read_cached(names[3]) == bytes(968)
    monkeypatch.setattr(cache_files, "MAX_CACHE_BYTES", 3000)
    cache_files._prune_once.cache_clear()
    cache_files.write_cached(names[4], bytes(968))
    assert {path.name for path in tmp_path.iterdir()} == {"notes.bin", names[0], names[3], names[4]}


@pytest.mark.parametrize(
    "decorator", ["vectorize", "vectorize(['f8(f8)'])", "cfunc('f8(f8)')", "extending.register_jitable"]
)
def test_edit_of_a_numba_function_is_noticed(decorator, options, tmp_path):
    for offset in (1, 2):
        source = f"import numba.extending\n@numba.{decorator}\ndef scaled(x):\n    return x + {offset}\n"
        (tmp_path / "helpers.py").write_text(source)
        assert python(PROGRAM, **options).startswith(f"{10 + offset}.0")
