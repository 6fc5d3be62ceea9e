"""CSV, TSV and their relatives, as cells of text.

Arrow reads a table in which each line is one row of the same length. Python's slower `csv` reads any other,
and words the errors.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.csv

from zerogap.errors import InputError
from zerogap.io.source import quoted, split_at_lines
from zerogap.io.tables.header import SAMPLE_ROWS, Layout, find_layout
from zerogap.io.tables.table import TEXT, Cells, cells_from, named_rows
from zerogap.runtime.threads import parallel_map

# In order of preference: commas also stand inside numbers, and spaces inside anything.
_SEPARATORS = "\t;|,"
_PIECE_BYTES = 1 << 23


def read_delimited(
    content: bytes, source: str, header: int | None, encoding: str, threads: int
) -> tuple[Layout, list[Cells], str]:
    """Return the layout, the columns below the header (untrimmed, blank rows included) and the separator."""
    content = _as_utf8(content, encoding, source)
    if declared := re.match(rb'"?sep=([\t -~])"?[,;\t]*(?:\r\n?|\n)', content, re.IGNORECASE):
        # Excel obeys this line and does not count it as a row.
        content, separator = content[declared.end() :], declared[1].decode()
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _regularity(content, candidate))
        if not _regularity(content, separator) and _is_spaced(content):
            separator = " "
    head = _head(content, separator, (header or 0) + SAMPLE_ROWS)
    layout = find_layout([record for record, _ in head], header, source)
    start = head[layout.skipped - 1][1] if layout.skipped else 0
    body = [record for record, _ in head[layout.skipped :] if "".join(record).strip()]
    lengths = Counter(map(len, body))
    if not lengths:
        raise InputError(f"{source} has column names but no rows of data")
    width = lengths.most_common(1)[0][0]
    named = max((place + 1 for place, name in enumerate(layout.names or ()) if name.strip()), default=0)
    if layout.names and width > len(layout.names) and _fills(body, slice(len(layout.names), None)):
        raise InputError(
            f"{source}: row {layout.skipped} names {len(layout.names)} columns, but the rows below have "
            f"{width} fields; name every column, and put values that hold {separator!r} in quotes"
        )
    columns = _read_regular(content, start, separator, width, threads) if width >= named else None
    if columns is None:
        columns = _read_irregular(content[start:], separator, max(width, named), layout, source)
    return layout, columns, separator


def _as_utf8(content: bytes, encoding: str, source: str) -> bytes:
    remedy = "save it as CSV UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16"
    try:
        if encoding != "utf-8" or not content.isascii():
            content = content.decode(encoding).removeprefix("\ufeff").encode()
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{source}, line {line}: the text is not {encoding}; {remedy}") from None
    except LookupError:
        raise InputError(f"unknown encoding {quoted(encoding)}") from None
    if (at := content.find(b"\0")) >= 0:
        line = content.count(b"\n", 0, at) + 1
        raise InputError(f"{source}, line {line}: a NUL character, which text does not have; {remedy}")
    return content


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")


def _head(content: bytes, separator: str, count: int = SAMPLE_ROWS) -> list[tuple[list[str], int]]:
    """The records up to the `count`th that is not blank, each with the offset of its end."""
    offset = 0

    def measured() -> Iterator[str]:
        nonlocal offset
        for line in _lines(content):
            offset += len(line.encode())
            yield line

    head = []
    # The wrong separator can make a field too long, and a real fault is reported by the full read.
    with suppress(csv.Error):
        for record in csv.reader(measured(), delimiter=separator, skipinitialspace=True):
            head.append((record, offset))
            if not (count := count - bool("".join(record).strip())):
                break
    return head


def _regularity(content: bytes, separator: str) -> int:
    """How many of the first rows this separator cuts into the usual number of fields, if that is several."""
    lengths = Counter(len(record) for record, _ in _head(content, separator) if "".join(record).strip())
    usual = max(lengths, key=lambda length: (lengths[length], length), default=0)
    return lengths[usual] if usual > 1 else 0


def _is_spaced(content: bytes) -> bool:
    """Whether these are numbers between spaces, as NumPy saves them, and not one column of phrases."""
    records = [record for record, _ in _head(content, " ") if record]
    numbers = [re.fullmatch(r"[-+]?\.?\d[-+.\deE]*", cell) for record in records for cell in record if cell]
    return bool(_regularity(content, " ")) and 2 * sum(map(bool, numbers)) > len(numbers)


def _fills(records: list[list[str]], places: slice) -> bool:
    return any("".join(record[places]).strip() for record in records)


def _read_regular(content: bytes, start: int, separator: str, width: int, threads: int) -> list[Cells] | None:
    has_quotes = content.find(b'"', start) >= 0
    if separator == " " or (has_quotes and _has_spaced_quote(content, separator)):
        return None
    names = [str(place) for place in range(width)]

    def read(piece: memoryview) -> pa.Table:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(piece)),
            pyarrow.csv.ReadOptions(use_threads=False, column_names=names, block_size=min(len(piece), 2**30)),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
        )
        if has_quotes:
            # Arrow lets an unclosed quote swallow the rows after it.
            text = np.frombuffer(piece, np.uint8)
            lines = np.count_nonzero(text[:-1] == ord("\n")) + 1
            if table.num_rows != lines or np.count_nonzero(text == ord('"')) % 2:
                raise pa.ArrowInvalid("a row is not one line")
        return table

    try:
        table = pa.concat_tables(parallel_map(read, split_at_lines(content, start, _PIECE_BYTES), threads))
    except pa.ArrowException:
        return None
    return parallel_map(lambda column: pa.concat_arrays(column.chunks), table.columns, threads)


def _has_spaced_quote(content: bytes, separator: str) -> bool:
    return b' "' in content and bool(re.search(re.escape(separator.encode()) + b' +"', content))


def _read_irregular(content: bytes, separator: str, width: int, layout: Layout, source: str) -> list[Cells]:
    records: list[list[str]] = []
    try:
        records.extend(csv.reader(_lines(content), delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error as error:
        row = layout.skipped + len(records) + 1
        raise InputError(
            f"{source}, row {row}: a quotation mark is misplaced or unclosed ({error})"
        ) from None
    # A separator at the end of a row may come and go, but a column with a name or values may not.
    needed = width
    while needed > 1 and not _fills([layout.names or [], *records], slice(needed - 1, needed)):
        needed -= 1
    wrong = [
        place
        for place, record in enumerate(records)
        if len(record) != width and "".join(record if len(record) < needed else record[width:]).strip()
    ]
    if wrong:
        rows, record = [layout.skipped + place + 1 for place in wrong], records[wrong[0]]
        raise InputError(
            f"{source}, {named_rows(rows)}: {len(record)} field(s) where the table has {width}, in "
            f"{quoted(separator.join(record))}; complete or delete the row, and put values that hold "
            f"{separator!r} in quotes"
        )
    padded = (record if len(record) == width else [*record, *[""] * width][:width] for record in records)
    return [cells_from(column) for column in zip(*padded, strict=True)]
