"""Labelled images: scikit-learn's digits, CIFAR's official files, or a user's CSV file."""

import math
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....core import Array, InputError
from ....core.errors import unknown_name
from ....core.files import make_path, reading
from ..data import NAMES, Rows, Scaling, load_split

CIFAR_SHAPE = (3, 32, 32)
TRAINING_SHARE, CIFAR_TRAINING_SHARE = 0.6, 0.9


class Images(NamedTuple):
    pixels: Array
    """Images x channels x height x width: bytes, or float32 from 0 to 1."""
    labels: Array
    classes: int


class Parts(NamedTuple):
    training: Images
    validation: Images
    test: Images


class Cifar(NamedTuple):
    folder: str
    training_files: tuple[str, ...]
    test_file: str
    label_bytes: int
    """A record is these, then its pixels. CIFAR-100's first is a coarse label."""
    classes: int


CIFARS = (
    Cifar("cifar-10-batches-bin", tuple(f"data_batch_{n}.bin" for n in range(1, 6)), "test_batch.bin", 1, 10),
    Cifar("cifar-100-binary", ("train.bin",), "test.bin", 2, 100),
)


def load_cifar(folder: str | PathLike[str]) -> tuple[Images, Images]:
    """The training and test images of CIFAR-10 or CIFAR-100, from the unpacked *binary* version.

    `folder` holds the `.bin` files, or is where the archive was unpacked. Nothing is downloaded.
    """
    folder = make_path(folder)
    found = [
        (cifar, place)
        for cifar in CIFARS
        for place in (folder, folder / cifar.folder)
        if (place / cifar.training_files[0]).is_file()
    ]
    if not found:
        raise InputError(
            f"{folder} has neither CIFAR-10's data_batch_1.bin nor CIFAR-100's train.bin; unpack the binary "
            "version there, since the Python version is a pickle and is never read"
        )
    if len(found) > 1:
        raise InputError(f"{folder} holds more than one CIFAR; name {found[0][1]} or {found[1][1]}")
    cifar, place = found[0]
    return _read(cifar, place, cifar.training_files), _read(cifar, place, (cifar.test_file,))


def _read(cifar: Cifar, folder: Path, names: tuple[str, ...]) -> Images:
    size, files = cifar.label_bytes + math.prod(CIFAR_SHAPE), []
    for name in names:
        with reading(folder / name):
            data = np.fromfile(folder / name, np.uint8)
            if not data.size or data.size % size:
                raise InputError(f"its {data.size:,} bytes are not records of {size:,}; is it cut short?")
            files.append(data.reshape(-1, size))
            if (label := files[-1][:, cifar.label_bytes - 1].max()) >= cifar.classes:
                raise InputError(f"it has the label {label}, and CIFAR-{cifar.classes} has none so high")
    pixels = np.concatenate([records[:, cifar.label_bytes :] for records in files])
    labels = np.concatenate([records[:, cifar.label_bytes - 1] for records in files])
    return Images(pixels.reshape(-1, *CIFAR_SHAPE), labels.astype(np.int64), cifar.classes)


def load_parts(data: str, scaling: Scaling = "training") -> Parts:
    """`data` is a CIFAR folder, or what `read_rows` takes."""
    if data in NAMES or data.lower().endswith(".csv"):
        training, rest = load_split(data, TRAINING_SHARE, scaling, classifies=True)
        return Parts(*map(_as_images, (training, *rest.split(0.5))))
    if not make_path(data).is_dir():
        raise unknown_name("data set or folder", data, (*NAMES, "FILE.csv"))
    official, test = load_cifar(data)
    training, validation = Rows(*official).split(CIFAR_TRAINING_SHARE)
    return Parts(Images(*training), Images(*validation), test)


def _as_images(rows: Rows) -> Images:
    """A square image where the columns make one, and otherwise one row of pixels."""
    columns = rows.features.shape[1]
    height = side if (side := math.isqrt(columns)) ** 2 == columns else 1
    pixels = rows.features.clip(0, 1).astype(np.float32).reshape(len(rows.targets), 1, height, -1)
    return Images(pixels, rows.targets.astype(np.int64), rows.classes)
