"""Set up .venv and run one job in it. This needs nothing but Python 3.14 or later.

python make.py demo         evolve an agent that plays Flappy Bird
python make.py test [ARGS]  run the tests; ARGS go to pytest
python make.py slow [ARGS]  run the long tests, and those that need pybullet, which it first compiles
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

PYTEST = ["pytest", "--numprocesses=auto", "--maxprocesses=8", "--dist=loadfile"]
JOBS = {
    "demo": (".", ["evolarium.cli", "train", "FlappyBird", "--agent", "agrn", "--gif"]),
    "test": (".[rl,atari,cluster,studies,gpu,dev]", PYTEST),
    "slow": (".[all,dev]", [*PYTEST, "-m", "slow"]),
}


def install(requirement: str) -> None:
    """Does nothing if this requirement is already installed from the same files."""
    files = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    marker = VENV / f"installed-{hashlib.sha256(files + f'{ROOT}{requirement}'.encode()).hexdigest()[:16]}"
    if marker.exists():
        return
    print(f"Installing Evolarium into {VENV} ...", file=sys.stderr, flush=True)
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    options = ["--quiet", "--no-compile", "--constraint", "constraints.txt", "--editable", requirement]
    if subprocess.call([PYTHON, "-m", "pip", "install", *options], cwd=ROOT):
        sys.exit("The installation failed; pip's message is above.")
    marker.touch()


def main() -> None:
    if sys.version_info < (3, 14):  # noqa: UP036 - any Python may run this file
        sys.exit("Evolarium needs Python 3.14 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    requirement, module = JOBS[sys.argv[1]]
    install(requirement)
    os.chdir(ROOT)
    if sys.argv[1] == "demo":  # It is too short to start the compiler by itself.
        os.environ.setdefault("EVOLARIUM_SPECIALIZE", "always")
    command = [str(PYTHON), "-m", *module, *sys.argv[2:]]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)  # so that Ctrl-C reaches only the job, which saves its run


if __name__ == "__main__":
    main()
