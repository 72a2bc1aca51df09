"""A run folder: the config, the log, the checkpoint, the champion and the result."""

import json
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any
from zipfile import ZIP_STORED, BadZipFile, ZipFile

import numpy as np

from ..core import Array, InputError
from ..core.files import (
    PARTIAL,
    locked,
    parse_json,
    plain_json,
    reading,
    replacing,
    require_empty,
    stamp,
    unstamp,
    write_text,
    writing,
)
from .config import Config
from .result import Result

CHECKPOINT_VERSION = RESULT_VERSION = 1
MAX_CHECKPOINT_BYTES = 16 * 2**30


def _read_arrays(path: Path) -> dict[str, Array]:
    """No array may be larger than the file, whatever its header says."""
    arrays = {}
    with ZipFile(path) as archive:
        members = archive.infolist()
        is_plain = all(member.compress_type == ZIP_STORED and not member.flag_bits & 1 for member in members)
        if not is_plain or sum(member.file_size for member in members) > path.stat().st_size:
            raise InputError("damaged: it is compressed, encrypted, or declares more than it holds")
        for member in members:
            with archive.open(member) as file:
                np.lib.format.read_magic(file)
                shape, _, dtype = np.lib.format.read_array_header_1_0(file)
                if math.prod(shape) * max(1, dtype.itemsize) > member.file_size:
                    raise InputError(f"damaged: {member.filename!r:.60} declares more than it holds")
                file.seek(0)
                arrays[member.filename.removesuffix(".npy")] = np.lib.format.read_array(file)
    return arrays


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config, self.log = path / "config.toml", path / "log.csv"
        self.checkpoint, self.champion = path / "checkpoint.npz", path / "champion.json"
        self.result, self.curve = path / "result.json", path / "curve.png"
        self._log_file: IO[bytes] | None = None

    def require_empty(self) -> None:
        if self.config.exists():
            raise InputError(f"{self.path} already holds a run; resume it, or choose another folder")
        require_empty(self.path)

    @contextmanager
    def locked(self) -> Iterator[None]:
        with locked(self.path):
            try:
                yield
            finally:
                if self._log_file is not None:
                    with writing(self.log):
                        self._log_file.close()

    def begin(self, config: Config, columns: Iterable[str], log_bytes: int) -> None:
        """Start writing. Rows logged after the checkpoint are cut, since their generations will run again."""
        if log_bytes and (not self.log.exists() or self.log.stat().st_size < log_bytes):
            raise InputError(f"{self.log} is missing or shorter than its checkpoint expects")
        with writing(self.path):
            for own in (self.config, self.checkpoint, self.champion, self.result, self.curve):
                for left_by_a_kill in self.path.glob(f".{own.name}.*{PARTIAL}"):
                    left_by_a_kill.unlink()
            self.result.unlink(missing_ok=True)
            write_text(self.config, config.to_toml())
            self._log_file = self.log.open("r+b" if log_bytes else "wb")
            self._log_file.truncate(log_bytes)
        self._log_file.seek(log_bytes)
        if not log_bytes:
            self.append(columns)

    def append(self, row: Iterable[object]) -> None:
        assert self._log_file is not None
        with writing(self.log):
            self._log_file.write(f"{','.join(map(str, row))}\n".encode())

    def save_checkpoint(self, state: dict[str, Any], arrays: dict[str, Array]) -> None:
        assert self._log_file is not None
        with writing(self.log):
            self._log_file.flush()
            os.fsync(self._log_file.fileno())
        document = stamp("checkpoint", CHECKPOINT_VERSION, {**state, "log_bytes": self._log_file.tell()})
        with replacing(self.checkpoint) as file:
            np.savez(
                file,
                allow_pickle=False,
                state=np.frombuffer(json.dumps(document).encode(), np.uint8),
                **arrays,
            )

    @contextmanager
    def reading_checkpoint(self) -> Iterator[tuple[dict[str, Any], dict[str, Array]]]:
        """The state and the arrays. A fault that the caller meets in them is reported as this file's."""
        with reading(self.checkpoint, MAX_CHECKPOINT_BYTES):
            try:
                arrays = _read_arrays(self.checkpoint)
                yield (
                    unstamp("checkpoint", CHECKPOINT_VERSION, parse_json(arrays.pop("state").tobytes())),
                    arrays,
                )
            except (BadZipFile, EOFError, KeyError, NotImplementedError, TokenError, TypeError) as error:
                raise InputError(f"damaged or cut short ({error})") from None

    def save_result(self, result: Result) -> None:
        content = {"score": result.score, **result.model_dump()}
        write_text(self.result, json.dumps(stamp("result", RESULT_VERSION, plain_json(content))) + "\n")

    def load_result(self) -> Result:
        with reading(self.result):
            content = unstamp("result", RESULT_VERSION, parse_json(self.result.read_bytes()))
            return Result(**{name: value for name, value in content.items() if name != "score"})
