"""Cutting delimited text into columns of cells.

Python's `csv` cuts rows alike with `skipinitialspace`, but takes many times as long. Arrow's reader refuses rows
of different lengths and runs of spaces, and lets an unclosed quotation mark swallow the rows after it.
"""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa

from zerogap.arrays import Array
from zerogap.io.source import split_at_lines
from zerogap.io.tables.table import TEXT, Cells, column_threads, from_numpy
from zerogap.runtime.jit import compiled, helper
from zerogap.runtime.threads import parallel_map, thread_count

_TAB, _NEWLINE, _RETURN, _SPACE, _QUOTE = b'\t\n\r "'
_PIECE_BYTES = 1 << 19
_PIECE_BYTES_A_COLUMN = 1 << 11


@dataclass(frozen=True)
class Grid:
    columns: list[Cells]
    starts: Array
    """Where each row begins in the text."""
    lengths: Array
    """How many fields each row has."""
    reaches: Array
    """How many it has up to its last that is not blank."""
    is_whole: bool
    """False if the row after these has a misplaced or unclosed quotation mark."""


def split_cells(content: bytes, start: int, separator: str, width: int, n_jobs: int | None) -> Grid:
    """The first `width` columns of `content[start:]`, blank rows included. A short row ends in empty cells."""

    def split(span: tuple[int, int]) -> Grid:
        return _split_piece(content, *span, ord(separator), width)

    pieces = split_at_lines(content, start, _PIECE_BYTES + _PIECE_BYTES_A_COLUMN * width)
    cuts = list(accumulate(map(len, pieces), initial=start))
    tried, grids, first = parallel_map(split, list(pairwise(cuts)), thread_count(n_jobs)), [], 0
    while first < len(tried):
        grid, last = tried[first], first + 1
        # A cut may have fallen inside quotation marks.
        while not grid.is_whole and last < len(tried):
            last = min(2 * last - first, len(tried))
            grid = split((cuts[first], cuts[last]))
        grids.append(grid)
        first = last
    parts = list(zip(*(grid.columns for grid in grids), strict=True))
    starts, lengths, reaches = (
        np.concatenate([getattr(grid, name) for grid in grids]) for name in ("starts", "lengths", "reaches")
    )
    columns = parallel_map(pa.concat_arrays, parts, column_threads(len(starts), n_jobs))
    return Grid(columns, starts, lengths, reaches, grids[-1].is_whole)


def _split_piece(content: bytes, start: int, end: int, separator: int, width: int) -> Grid:
    text = np.frombuffer(content, np.uint8, end - start, start)
    text = text.copy() if text[-1] == _NEWLINE else np.append(text, np.uint8(_NEWLINE))
    most = np.count_nonzero(text == _NEWLINE) + np.count_nonzero(text == _RETURN)
    kind, dtype = (TEXT, np.int32) if len(text) < 2**31 else (pa.large_string(), np.int64)
    edges, figures = np.empty(2 * most * width + 1, dtype), np.empty((3, most), np.int64)
    rows, is_whole = _find_cells(text, separator, width, edges, figures)
    edges[2 * rows * width] = len(text)
    # Read as Arrow's offsets, the edges give the cells and the gaps between them by turns.
    turns = pa.Array.from_buffers(kind, 2 * rows * width, [None, pa.py_buffer(edges), pa.py_buffer(text)])
    cells = turns.take(from_numpy(np.add.outer(2 * np.arange(width), 2 * width * np.arange(rows)).ravel()))
    columns = [cells.slice(column * rows, rows) for column in range(width)]
    if kind != TEXT:
        columns = [column.cast(TEXT) for column in columns]
    starts, lengths, reaches = figures[:, :rows]
    return Grid(columns, starts + start, lengths, reaches, is_whole)


@helper(allocates=False)
def _byte(text: Array, at: int) -> np.int64:
    # An unsigned position spares the check for counting from the end.
    return np.int64(text[np.uint64(at)])


@helper(allocates=False)
def _ends_field(byte: np.int64, separator: int) -> bool:
    return bool((byte == separator) | (byte == _NEWLINE) | (byte == _RETURN))


@helper(allocates=False)
def _unquote(text: Array, start: int, separator: int) -> tuple[int, int]:
    """Undo in place the quoting of a field that goes on from `start`. Gives its cell's end and its own, or −1."""
    at, end, has_lines = start, start, False
    while at < text.size and (_byte(text, at) != _QUOTE or _byte(text, at + 1) == _QUOTE):
        text[end] = byte = _byte(text, at)
        has_lines |= (byte == _NEWLINE) | (byte == _RETURN)
        at, end = at + 1 + (byte == _QUOTE), end + 1
    if at == text.size:
        return end, -1
    # Words may follow, as in `"Big" Joe`, unless the mark is more likely the opening one of a later field.
    at, marks = at + 1, 0
    while not _ends_field(_byte(text, at), separator):
        byte = _byte(text, at)
        if has_lines and byte != _SPACE:
            return end, -1
        text[end] = byte
        at, end, marks = at + 1, end + 1, marks + (byte == _QUOTE)
    if marks % 2:
        return end, -1
    return end, at


@compiled(allocates=False)
def _find_cells(text: Array, separator: int, width: int, edges: Array, figures: Array) -> tuple[int, bool]:
    """Write each cell's start and end, and each row's figures for a `Grid`. `text` ends with a newline."""
    at = row = 0
    while at < text.size:
        figures[0, row], column, reach = at, 0, 0
        while column == 0 or _byte(text, at - 1) == separator:
            while _byte(text, at) == _SPACE:
                at += 1
            start = at
            if _byte(text, at) == _QUOTE:
                start += 1
                end, at = _unquote(text, start, separator)
                if at < 0:
                    return row, False
            else:
                while not _ends_field(_byte(text, at), separator):
                    at += 1
                end = at
            while end > start and ((_byte(text, end - 1) == _SPACE) | (_byte(text, end - 1) == _TAB)):
                end -= 1
            if column < width:
                place = np.uint64(2 * (row * width + column))
                edges[place], edges[place + np.uint64(1)] = start, end
            at, column = at + 1, column + 1
            reach = column if end > start else reach
        for absent in range(2 * column, 2 * width):
            edges[2 * row * width + absent] = at
        at += _byte(text, at - 1) == _RETURN and _byte(text, at) == _NEWLINE
        figures[1, row], figures[2, row] = column, reach
        row += 1
    return row, True
