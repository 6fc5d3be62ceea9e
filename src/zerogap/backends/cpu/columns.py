"""Kernel columns kept between rounds, where computing a value costs far more than reading it back."""

from typing import TYPE_CHECKING

import numpy as np

from zerogap.arrays import Array, bounds_of
from zerogap.backends.base import ColumnCache, Product
from zerogap.runtime.jit import compiled
from zerogap.runtime.simd import VECTOR_BYTES

if TYPE_CHECKING:
    from zerogap.backends.cpu.gram import KernelGram

_WIDTH = VECTOR_BYTES // 4


def column_room(sizes: Array, most_bytes: float) -> tuple[Array, int]:
    """The floats in one column of each problem, and how many columns each may keep."""
    padded = (sizes + (_WIDTH - 1)) // _WIDTH * _WIDTH
    return padded, int(min(most_bytes / (4 * padded.sum()), sizes.max()))


class PanelColumns(ColumnCache):
    """Float32 columns, stored panel by panel so that a product reads them in one sweep."""

    def __init__(self, gram: "KernelGram", sizes: Array, most_bytes: float) -> None:
        padded, self._capacity = column_room(sizes, most_bytes)
        self._gram, self._origins = gram, bounds_of(padded * self._capacity)
        self._pool = gram.thread_space("columns", int(self._origins[-1]), np.dtype(np.float32))
        self._columns, self._counts = np.full(sizes.sum(), -1), np.zeros(len(sizes), np.int64)

    def multiply(self, product: Product, problems: Array, source_slots: Array) -> tuple[Array, Array] | None:
        order, columns = np.empty((2, len(source_slots)), np.int64)
        fresh = np.empty(len(problems), np.int64)
        _admit(
            self._columns, self._counts, problems, product.source_bounds, source_slots, order, columns, fresh
        )
        if self._counts.max() > self._capacity:
            return None
        product = product._replace(sources=product.sources[order], weights=product.weights[order])
        return self._gram.multiply(
            product, False, (self._pool, self._origins[problems], self._capacity, columns, fresh)
        )


@compiled(allocates=False)
def _admit(
    known: Array,
    counts: Array,
    problems: Array,
    bounds: Array,
    slots: Array,
    order: Array,
    columns: Array,
    fresh: Array,
) -> None:
    """Give each new source a column, and order each segment's sources with the new ones first."""
    for segment in range(len(problems)):
        front, back = bounds[segment], bounds[segment + 1]
        for k in range(bounds[segment + 1] - 1, bounds[segment] - 1, -1):
            if known[slots[k]] < 0:
                known[slots[k]], place = counts[problems[segment]], front
                counts[problems[segment]] += 1
                front += 1
            else:
                place = back = back - 1
            order[place], columns[place] = k, known[slots[k]]
        fresh[segment] = front - bounds[segment]
