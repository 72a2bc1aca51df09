"""The cache directory: files with checksums, of which the least recently used are deleted."""

import hashlib
import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from ..files import replacing

CHECKSUM_BYTES = hashlib.sha256().digest_size
MAX_CACHE_BYTES = 2**30
FILE_NAME = re.compile(r".+-[0-9a-f]{32}\.bin(\.lock)?")
"""`EVOLARIUM_CACHE` may name a directory that holds other files too."""


def get_cache_directory() -> Path:
    return Path(os.environ.get("EVOLARIUM_CACHE") or user_cache_path("evolarium", appauthor=False))


def read_cached(name: str) -> bytes | None:
    """None for a file that is missing or corrupt."""
    path = get_cache_directory() / name
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)
    checksum, payload = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
    return payload if hashlib.sha256(payload).digest() == checksum else None


def write_cached(name: str, payload: bytes) -> None:
    """Does nothing if the directory cannot be written."""
    directory = get_cache_directory()
    with suppress(OSError):
        directory.mkdir(parents=True, exist_ok=True, mode=0o700)
        with replacing(directory / name) as file:
            file.write(hashlib.sha256(payload).digest() + payload)
        _prune_once(directory)


def prune_cache(directory: Path, max_bytes: int) -> None:
    """Delete the least recently used cache files until the rest total at most `max_bytes`."""
    files = []
    for path in directory.iterdir():
        with suppress(OSError):  # Another process may be pruning too.
            if FILE_NAME.fullmatch(path.name):
                files.append((path.stat(), path))
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
        max_bytes -= status.st_size
        if max_bytes < 0:
            path.unlink(missing_ok=True)


@cache
def _prune_once(directory: Path) -> None:
    prune_cache(directory, MAX_CACHE_BYTES)
