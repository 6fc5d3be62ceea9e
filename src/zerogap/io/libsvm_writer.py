"""Writing rows as LIBSVM does: labels in %.17g, then `index:value` pairs, each followed by a space."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from zerogap.arrays import Array, Matrix
from zerogap.errors import InputError

_BLOCK_ENTRIES = 1 << 16
_BLOCKS_AT_ONCE = 32
_LONGEST_PAIR = len("2147483647:-1.2345678901234567e-308 ")
_WORTH_COMPILED_CODE = 1 << 19
"""Python prints this many values in less time than Numba takes to load."""


def format_libsvm(
    labels: Array, features: Matrix, *, precision: int = 17, first_index: int = 1, n_jobs: int | None = None
) -> Iterator[bytes]:
    """Yield the text of the rows, in pieces. `labels` has one number for each row, or several.

    Values have `precision` significant digits, from 1 to 17, exactly as C's %g prints them. A sparse
    matrix's stored zeros are written; a dense one's are not.
    """
    rows = csr_array(features, dtype=np.float64)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    if len(labels) != rows.shape[0] or not 1 <= precision <= 17:
        raise ValueError("each row needs a label, and the precision must be from 1 to 17")
    if not (np.isfinite(labels).all() and np.isfinite(rows.data).all()):
        raise InputError("a LIBSVM file cannot hold NaN or infinity")
    leading = np.column_stack([labels])
    work = rows.indptr + np.arange(len(labels) + 1) * leading.shape[1]
    cuts = np.unique([*np.searchsorted(work, np.arange(0, work[-1], _BLOCK_ENTRIES)), len(labels)])
    blocks = list(pairwise(cuts.tolist()))
    large = rows.nnz >= _WORTH_COMPILED_CODE

    def print_block(block: tuple[int, int]) -> bytes:
        start, stop = block
        indptr = rows.indptr[start : stop + 1].astype(np.int64)
        entries = slice(indptr[0], indptr[-1])
        indices = rows.indices[entries].astype(np.int64) + first_index
        layout = b"%.17g " * leading.shape[1]
        heads = [layout % tuple(row) for row in leading[start:stop].tolist()]
        printer = _print_compiled if large else _print_plainly
        return printer(heads, indptr - indptr[0], indices, rows.data[entries], precision)

    if not large:
        yield from map(print_block, blocks)
        return
    from zerogap.runtime.threads import parallel_map, thread_count

    for start in range(0, len(blocks), _BLOCKS_AT_ONCE):
        yield from parallel_map(print_block, blocks[start : start + _BLOCKS_AT_ONCE], thread_count(n_jobs))


def _print_plainly(heads: list[bytes], indptr: Array, indices: Array, values: Array, precision: int) -> bytes:
    layout = b"%%d:%%.%dg " % precision
    pairs = [layout % pair for pair in zip(indices.tolist(), values.tolist(), strict=True)]
    spans = pairwise(indptr.tolist())
    return b"".join(head + b"".join(pairs[a:b]) + b"\n" for head, (a, b) in zip(heads, spans, strict=True))


def _print_compiled(
    heads: list[bytes], indptr: Array, indices: Array, values: Array, precision: int
) -> bytes:
    from zerogap.io.decimals import round_to_digits
    from zerogap.io.libsvm_compiled import print_rows

    digits, exponents = np.empty((2, len(values)), np.int64)
    round_to_digits(values, precision, digits, exponents)
    for entry in np.flatnonzero(digits < 0):
        mantissa, exponent = f"{abs(values[entry]):.{precision - 1}e}".split("e")
        digits[entry], exponents[entry] = int(mantissa.replace(".", "")), int(exponent)
    joined = np.frombuffer(b"".join(heads), np.uint8)
    head_ends = np.cumsum([len(head) for head in heads])
    out = np.empty(joined.size + len(heads) + _LONGEST_PAIR * len(values), np.uint8)
    size = print_rows(out, joined, head_ends, indptr, indices, values, digits, exponents, precision)
    return out[:size].tobytes()
