"""Writing files so that a crash leaves the old one whole, and reading versioned JSON."""

import errno
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout
from pydantic_core import to_json

from .errors import InputError

MAX_FILE_BYTES = 256 * 2**20
LOCK, PARTIAL = ".lock", ".partial"
SOFT_LOCK = ".lock.exclusive"
REPLACE_TIMEOUT_SECONDS = 5.0
NO_FLOCK_ERRORS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


class WriteError(OSError):
    """The disk is full, say, or the folder read-only."""


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file in the system's error, which often does not."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise WriteError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once it is complete and on disk."""
    target = path.resolve() if path.is_symlink() else path
    partial = target.with_name(f".{target.name}.{uuid4().hex[:8]}{PARTIAL}")
    try:
        with writing(path), partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with writing(path):
            _replace_file(partial, target)
    finally:
        with suppress(OSError):
            partial.unlink()


def _replace_file(source: Path, target: Path) -> None:
    """Windows denies this for as long as a reader, such as a virus scanner, has the target open."""
    deadline = time.monotonic() + REPLACE_TIMEOUT_SECONDS
    while True:
        try:
            source.replace(target)
            return
        except PermissionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def make_path(path: str | os.PathLike[str]) -> Path:
    """A path that a user gave, in which `~` is the home directory."""
    return Path(path).expanduser()


def require_empty(folder: Path) -> None:
    """What a writer leaves if it is killed before its first file is whole does not count."""
    ours = {folder / LOCK, folder / SOFT_LOCK, *folder.glob(f".*{PARTIAL}")}
    if folder.exists() and (not folder.is_dir() or set(folder.iterdir()) - ours):
        raise InputError(f"{folder} exists and is not an empty folder; choose another")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder if need be, and keep other processes from writing it."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        lock = _acquire_lock(folder)
    try:
        yield
    finally:
        lock.release()


def _acquire_lock(directory: Path) -> BaseFileLock:
    try:
        (lock := FileLock(directory / LOCK, fallback_to_soft=False)).acquire(blocking=False)
        return lock
    except Timeout:
        raise InputError(f"another process is writing {directory}") from None
    except OSError as error:
        if error.errno not in NO_FLOCK_ERRORS:
            raise
    # Many cluster file systems have no flock. There the lock is a file's existence.
    try:
        (lock := SoftFileLock(directory / SOFT_LOCK)).acquire(blocking=False)
        return lock
    except Timeout:
        raise InputError(
            f"another process is writing {directory}, or was killed on another machine; "
            f"if none is running, delete {directory / SOFT_LOCK}"
        ) from None


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


@contextmanager
def reading(path: Path, limit: int = MAX_FILE_BYTES) -> Iterator[None]:
    """Refuse an oversized file, and name the file in any error from reading or checking it."""
    try:
        if path.stat().st_size > limit:
            raise InputError(f"larger than the limit of {limit // 2**20:,} MB")
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"not valid JSON, perhaps cut short ({error})") from None


def plain_json(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become the text that `float` reads back."""
    return json.loads(to_json(value, inf_nan_mode="strings"))


def stamp(kind: str, version: int, content: dict[str, Any]) -> dict[str, Any]:
    """Mark a document with its kind and format version."""
    return {"format": f"evolarium-{kind}", "format_version": version, **content}


def unstamp(kind: str, version: int, document: Any) -> dict[str, Any]:
    """Check a document's marks and return the rest of it."""
    if not isinstance(document, dict) or document.get("format") != f"evolarium-{kind}":
        raise InputError(f"not an Evolarium {kind} file")
    if document.get("format_version") != version:
        raise InputError(
            f"has format version {document.get('format_version')!r:.20}, and this Evolarium reads "
            f"version {version}; upgrade it to open newer files"
        )
    return {key: value for key, value in document.items() if key not in ("format", "format_version")}


def require_output(path: Path, *suffixes: str) -> None:
    """Check a picture's path before the work. The suffix keeps it from overwriting a file of another kind."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path} must end in {' or '.join(suffixes)}")
    if not path.parent.is_dir():
        raise InputError(f"the folder {path.parent} does not exist")
