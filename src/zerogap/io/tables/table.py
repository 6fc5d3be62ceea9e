"""A table as its file has it: named columns of cells, and the spreadsheet's own row numbers."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from zerogap.arrays import Array
from zerogap.errors import InputError
from zerogap.io.source import quoted
from zerogap.io.spelling import fold
from zerogap.runtime.threads import thread_count

Cells: TypeAlias = Any
"""An Arrow array of trimmed text, in which an empty cell is null."""

TEXT = pa.string()


@dataclass(frozen=True)
class Column:
    name: str
    content: Any
    """`Cells`, or an Arrow array of numbers when the file stores the whole column as numbers."""
    stored: Array | None = None
    """For a workbook's mixed column: the cells that it stores as numbers, and NaN for the others."""

    @property
    def is_text(self) -> bool:
        return bool(self.content.type == TEXT)

    @property
    def cells(self) -> Cells:
        return self.content.cast(TEXT)


@dataclass(frozen=True)
class Table:
    source: str
    columns: tuple[Column, ...]
    rows: Array
    """The number that a spreadsheet shows beside each row."""
    has_header: bool
    separator: str = ""
    notes: tuple[str, ...] = ()
    """What was skipped or decided while reading, for the user to see."""

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


class NameIndex:
    """Finds a column or sheet by its exact name or, where that is unambiguous, its folded one."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._exact = {name: place for place, name in enumerate(names)}
        self._folded: dict[str, int | None] = {}
        for place, key in enumerate(map(fold, names)):
            self._folded[key] = None if key in self._folded else place

    def get(self, name: str) -> int | None:
        return self._exact.get(name, self._folded.get(fold(name)))

    def find(self, name: str, kind: str, source: str) -> int:
        """Look up what a user typed, which may also be a position counted from 1."""
        if (place := self.get(name)) is not None:
            return place
        if name.isdecimal() and 1 <= int(name) <= len(self._names):
            return int(name) - 1
        close = difflib.get_close_matches(name, self._names, n=1)
        advice = f"did you mean {quoted(close[0])}?" if close else f"it has {listed(self._names, 20)}"
        if kind == "column" and all(self.get(part) is not None for part in name.split(",")):
            advice = "give the option once for each"
        raise InputError(f"{source} has no {kind} {quoted(name)}; {advice}")


def column_threads(rows: int, n_jobs: int | None) -> int:
    """How many threads should share out columns. Over short ones they would only wait for the interpreter."""
    return thread_count(n_jobs) if rows > 5000 else 1


def listed(items: Sequence[Any] | Array, most: int = 5) -> str:
    """The first few items, with text in quotes, and how many more there are."""
    shown = ", ".join(
        quoted(str(item)) if isinstance(item, str) else str(item) for item in islice(items, most)
    )
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def named_rows(rows: Sequence[int] | Array) -> str:
    return f"{'row' if len(rows) == 1 else 'rows'} {listed(rows)}"


# Arrow's own conversions from Python and to NumPy import pandas, which takes longer than reading most tables.


def cells_from(texts: Sequence[str]) -> Cells:
    joined = "".join(texts)
    sizes = map(len, texts if joined.isascii() else map(str.encode, texts))
    ends = np.r_[0, np.fromiter(sizes, np.int64, len(texts))].cumsum()
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(joined.encode())]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers).cast(TEXT)


def to_numpy(array: Any, dtype: type[np.generic], null: float = 0) -> Array:
    """Arrow's values as a new array, with `null` in place of the empty cells."""
    plain = array.cast(pa.from_numpy_dtype(np.uint8 if dtype is np.bool_ else dtype), safe=False)
    values: Array = np.frombuffer(plain.buffers()[1] or b"", dtype)[plain.offset :][: len(plain)]
    if plain.type == array.type or not values.flags.writeable:
        values = values.copy()
    if array.null_count:
        values[to_numpy(array.is_null(), np.bool_)] = null
    return values


def from_numpy(values: Array, present: Array | None = None) -> Any:
    validity = None if present is None else pa.py_buffer(np.packbits(present, bitorder="little"))
    buffers = [validity, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def blank_out(cells: Cells, blank: Array) -> Cells:
    return cells.take(from_numpy(np.arange(len(blank)), ~blank)) if blank.any() else cells
