"""Reading a user's CSV file of features and a target."""

import csv
import io
import re
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from ...core import Array, InputError

DELIMITERS = ",;\t|"
MISSING_VALUES = frozenset({"", "na", "n/a", "nan", "null", "#n/a", "<na>", "?"})
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
INDEX_HEADER = re.compile(r"|unnamed: \d+", re.IGNORECASE)
"""What pandas and R write above their index."""


class CsvTable(NamedTuple):
    features: Array
    targets: Array
    """Numbers, or for classes the labels as text."""
    feature_names: list[str]
    dropped_columns: list[str]


def read_csv_table(path: Path, *, classifies: bool) -> CsvTable:
    """The header is the first line, and the target is the last column."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start} is not UTF-8; save the file as CSV UTF-8") from None
    delimiter = max(DELIMITERS, key=re.sub(r'"[^"]*"', "", text.lstrip().partition("\n")[0]).count)
    records = _read_records(text, delimiter)
    if len(records) < 2:
        raise InputError("expected a header line, then rows of features and a target")
    (header_line, header), *rows = records.items()
    named_count = max(index + 1 for index, name in enumerate(header) if name)
    for line, cells in rows:
        if any(cells[len(header) :]) or len(cells) < named_count:
            raise InputError(
                f"line {line} has {len(cells)} columns; the header, in line {header_line}, has {len(header)}"
            )
    columns = [
        (name, [cells[index] if index < len(cells) else "" for _, cells in rows])
        for index, name in enumerate(header)
    ]
    columns = [(name, cells) for name, cells in columns if name or any(cells)]
    dropped = []
    while len(columns) > 2 and _is_index(*columns[0]):
        dropped.append(columns.pop(0)[0])
    names = [name for name, _ in columns]
    is_numbered = len(names) > 3 and names[:-1] == [str(index) for index in range(len(names) - 1)]
    if not is_numbered and all(NUMBER.fullmatch(name.replace(",", ".")) for name in names[:-1]):
        raise InputError(f"line {header_line} is not a header line that names the features and the target")
    lines = [line for line, _ in rows]
    has_decimal_comma = delimiter != "," and _has_decimal_commas([cells for _, cells in columns])
    if has_decimal_comma:
        columns = [(name, [_replace_decimal_comma(cell) for cell in cells]) for name, cells in columns]
    *features, target = columns
    return CsvTable(
        np.column_stack([_parse_numbers(*column, lines) for column in features]),
        _parse_labels(*target, lines) if classifies else _parse_numbers(*target, lines),
        [name for name, _ in features],
        dropped,
    )


def _read_records(text: str, delimiter: str) -> dict[int, list[str]]:
    """The records that are not blank, by the number of their first line."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    records, line = dict[int, list[str]](), 1
    try:
        for cells in reader:
            if records and reader.line_num > line:
                raise csv.Error(f"a quoted cell continues to line {reader.line_num}")
            if any(cells := [cell.strip() for cell in cells]):
                records[line] = cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} has an unmatched quote ({error})") from None
    return records


def _is_index(name: str, cells: list[str]) -> bool:
    """Row numbers leak the target of a sorted file."""
    is_named_index = name.lower() in ("id", "index") and len(set(cells)) == len(cells)
    return bool(INDEX_HEADER.fullmatch(name)) or is_named_index


def _has_decimal_commas(columns: list[list[str]]) -> bool:
    """Whether no number has a point, and some comma cannot separate thousands."""
    cells = [cell for column in columns for cell in column if NUMBER.fullmatch(cell.replace(",", "."))]
    is_ambiguous = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}").fullmatch
    return not any("." in cell for cell in cells) and any(
        "," in cell and not is_ambiguous(cell) for cell in cells
    )


def _replace_decimal_comma(cell: str) -> str:
    return number if NUMBER.fullmatch(number := cell.replace(",", ".")) else cell


def _parse_numbers(name: str, cells: list[str], lines: list[int]) -> Array:
    numbers = np.empty(len(cells))
    for index, cell in enumerate(cells):
        cell = {"true": "1", "false": "0"}.get(cell.lower(), cell.replace("\N{MINUS SIGN}", "-"))
        if not NUMBER.fullmatch(cell) or not np.isfinite(number := float(cell)):
            raise InputError(
                f"line {lines[index]}, column {name!r:.60}, is {cell!r:.60}; expected a finite number "
                "(only the last column can hold classes)"
            )
        numbers[index] = number
    return numbers


def _parse_labels(name: str, cells: list[str], lines: list[int]) -> Array:
    """Spellings of one label, such as 1 and 1.0 or yes and Yes, become the first of them."""
    spellings: dict[float | str, str] = {}
    labels = []
    for line, cell in zip(lines, cells, strict=True):
        if cell.lower() in MISSING_VALUES or cell == name:
            raise InputError(f"line {line}, column {name!r:.60}, is {cell!r}; expected a class")
        key = (
            float(cell)
            if NUMBER.fullmatch(cell)
            else " ".join(normalize("NFKC", cell).casefold().rstrip(".").split())
        )
        labels.append(spellings.setdefault(key, cell))
    return np.array(labels)
