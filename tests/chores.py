"""Chores in a module that a worker can import."""

import os

from support import wait_until

from evolarium.core import InputError


def sign(path):
    with path.open("a") as file:
        file.write(f"{os.getpid()}\n")


def wait_for_two_signers(path):
    """Keeps one process from doing every chore before another has started."""
    sign(path)
    wait_until(lambda: len(set(path.read_text().split())) > 1, seconds=60)


def spoil(how, parent, marker, path):
    """The parent waits until a worker has gone wrong."""
    if os.getpid() != parent:
        marker.touch()
        how()
    wait_until(marker.exists, seconds=60)
    sign(path)


def refuse():
    raise InputError("no such thing")
