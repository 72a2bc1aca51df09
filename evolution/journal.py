"""A folder of measurements, so that long work goes on where it stopped."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from threadpoolctl import threadpool_limits

from ..core import InputError
from ..core.files import locked, parse_json, plain_json, reading, require_empty, write_text
from ..core.identity import Fingerprint, record_fingerprint, require_unchanged

type Measure = Callable[[str, Callable[[], Any]], Any]
"""`measure(name, take)` is the result of `take()` as JSON gives it back. Each name is taken only once."""


@contextmanager
def open_journal(
    folder: Path, kind: str, identity: dict[str, Any], fingerprint: Fingerprint
) -> Iterator[Measure]:
    """Measurements made under another `identity` or `fingerprint` are never mixed in, and never overwritten.

    `identity` holds the settings, and under `source` the version of the code that measures.
    """

    def measure(name: str, take: Callable[[], Any]) -> Any:
        path = folder / "measurements" / f"{quote(name, safe=' =,')}.json"
        if not path.exists():
            write_text(path, json.dumps(take(), default=lambda array: array.tolist()))
        with reading(path):
            return parse_json(path.read_bytes())

    label = folder / f"{kind}.json"
    if not label.exists():
        require_empty(folder)
    with locked(folder), threadpool_limits(1):
        if label.exists():
            with reading(label):
                stored, current = parse_json(label.read_bytes()), plain_json(identity)
                if not isinstance(stored, dict) or {**stored, "source": 0} != {**current, "source": 0}:
                    raise InputError(f"it is of a {kind} with other settings; choose another folder")
                if stored != current:
                    raise InputError(
                        f"its measurements are from Evolarium {stored.get('source', '0.1.0')}, and this is "
                        f"{current['source']}; choose another folder"
                    )
            require_unchanged(folder, fingerprint)
        else:
            write_text(label, json.dumps(plain_json(identity)) + "\n")
        (folder / "measurements").mkdir(exist_ok=True)
        with record_fingerprint(folder, fingerprint):
            yield measure
