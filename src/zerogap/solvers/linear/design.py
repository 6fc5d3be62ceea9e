"""The matrix A of a linear problem, stored dense or by sparse rows, and the products that the solvers need."""

from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np
import scipy.sparse as sp
from scipy.linalg.blas import dsyrk

from zerogap.arrays import Array, Matrix
from zerogap.runtime.jit import REORDER, compiled


@dataclass(frozen=True)
class DenseDesign:
    values: Array
    memo: dict[str, Any] = field(default_factory=dict, init=False)
    """What the problems that share this design need work out only once."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def entries(self) -> int:
        return self.values.size

    @property
    def gram_cost(self) -> float:
        """Rough nanoseconds for `gram` over all rows."""
        return self.values.size * (1.0 + self.shape[1] / 50)

    def times(self, w: Array) -> Array:
        return np.asarray(self.values.dot(w))

    def combine(self, beta: Array) -> Array:
        """Aᵀβ."""
        return np.asarray(beta.dot(self.values))

    @property
    def pass_cost(self) -> float:
        """Rough nanoseconds for `times` and `combine` together."""
        return 0.5 * self.values.size + 10 * len(self.values)

    def gram(self, rows: Array, weights: Array) -> Array:
        """The upper triangle of Σ weight·aaᵀ over `rows`, with zeros below it."""
        total = np.zeros((self.shape[1], self.shape[1]))
        step = max(256, 32_768 // self.shape[1])
        for first in range(0, len(rows), step):
            tile = _scaled_rows(self.values, rows[first : first + step], weights[first : first + step])
            dsyrk(1.0, tile.T, 1.0, total.T, 0, 1, 1)
        return total

    def take(self, rows: Array) -> Self:
        return type(self)(self.values.take(rows, axis=0))

    def dense(self, rows: Array) -> Array:
        return self.values.take(rows, axis=0)

    def squared_norms(self, features: int) -> Array:
        """Of each row's first `features` entries."""
        return np.asarray(np.einsum("ij,ij->i", self.values[:, :features], self.values[:, :features]))

    def squared(self) -> Self:
        return type(self)(self.values**2)

    def scaled(self, factors: Array) -> Self:
        """With each column multiplied by its factor."""
        return type(self)(self.values * factors)

    def transposed(self, rows: Array, columns: Array, factors: Array) -> Self:
        """A row for each of the sorted `columns`, with its entries in `rows`, each multiplied by its factor."""
        block = np.empty((len(columns), len(rows)))
        _transpose_dense(self.values, rows, columns, factors, block)
        return type(self)(block)

    def flat(self) -> tuple[Array, Array, Array]:
        """The arrays that coordinate descent reads. Dense rows need no columns."""
        starts = np.arange(len(self.values) + 1, dtype=np.uint64) * np.uint64(self.shape[1])
        return starts, np.empty(0, np.uint32), self.values.ravel()

    def matrix(self) -> Matrix:
        return self.values


@dataclass(frozen=True)
class SparseDesign:
    starts: Array
    columns: Array
    """Sorted within each row. Unsigned, like `starts`, which spares compiled loops the test for negative indices."""
    values: Array
    width: int
    memo: dict[str, Any] = field(default_factory=dict, init=False)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.starts) - 1, self.width

    @property
    def entries(self) -> int:
        return len(self.values)

    @property
    def gram_cost(self) -> float:
        return self.entries * (2.0 + 0.4 * self.entries / max(1, self.shape[0]))

    def times(self, w: Array) -> Array:
        result = np.empty(self.shape[0])
        _times(self.starts, self.columns, self.values, w, result)
        return result

    def combine(self, beta: Array) -> Array:
        result = np.zeros(self.width)
        _combine(self.starts, self.columns, self.values, beta, result)
        return result

    def gram(self, rows: Array, weights: Array) -> Array:
        total = np.zeros((self.width, self.width))
        _gram(self.starts, self.columns, self.values, rows, weights, total)
        return total

    def take(self, rows: Array) -> "SparseDesign":
        return gather(self.starts, self.columns, self.values, self.width, rows, np.empty((0, 0)))

    def dense(self, rows: Array) -> Array:
        return np.asarray(self.take(rows).matrix().toarray())

    def squared_norms(self, features: int) -> Array:
        result = np.empty(self.shape[0])
        _squared_norms(self.starts, self.columns, self.values, features, result)
        return result

    def squared(self) -> Self:
        return replace(self, values=self.values**2)

    def scaled(self, factors: Array) -> Self:
        return replace(self, values=self.values * factors.take(self.columns))

    def transposed(self, rows: Array, columns: Array, factors: Array) -> Self:
        places = np.full(self.width, len(columns), np.uint32)
        places[columns] = np.arange(len(columns))
        starts = np.zeros(len(columns) + 2, np.uint64)
        _count_columns(self.starts, self.columns, rows, places, starts[1:])
        starts.cumsum(out=starts)
        # The other columns all go to one spare entry, which saves the loop a branch.
        new_columns, new_values = np.empty(int(starts[-2]) + 1, np.uint32), np.empty(int(starts[-2]) + 1)
        _transpose_sparse(*self.flat(), rows, places, factors, starts[:-1].copy(), new_columns, new_values)
        return type(self)(starts[:-1], new_columns[:-1], new_values[:-1], len(rows))

    def flat(self) -> tuple[Array, Array, Array]:
        return self.starts, self.columns, self.values

    @property
    def pass_cost(self) -> float:
        return 1.5 * self.entries + 10 * self.shape[0] + self.width

    def matrix(self) -> Matrix:
        parts = self.values, self.columns.view(np.int32), self.starts.view(np.int64)
        return sp.csr_array(parts, shape=self.shape)


Design: TypeAlias = DenseDesign | SparseDesign


def design_of(matrix: Matrix) -> Design:
    """A design stored as `matrix` is, in any order or sparse format."""
    if not sp.issparse(matrix):
        return DenseDesign(np.ascontiguousarray(matrix))
    rows = matrix.tocsr()
    rows = rows if rows.has_sorted_indices else rows.sorted_indices()
    return SparseDesign(
        rows.indptr.astype(np.uint64), rows.indices.astype(np.uint32), rows.data, rows.shape[1]
    )


def typical_square(design: Design, features: int) -> float:
    """The typical squared length of a row's features."""
    sample = design.take(np.arange(0, design.shape[0], 1 + design.shape[0] // 256))
    return float(sample.squared_norms(features).mean()) or 1.0


def gather(
    starts: Array, columns: Array, values: Array, width: int, rows: Array, extra: Array
) -> SparseDesign:
    new_starts = np.zeros(len(rows) + 1, np.uint64)
    np.cumsum(starts[1:].take(rows) - starts.take(rows) + np.uint64(extra.shape[1]), out=new_starts[1:])
    new_columns, new_values = np.empty(new_starts[-1], np.uint32), np.empty(new_starts[-1])
    _copy_rows(starts, columns, values, width, rows, extra, new_starts, new_columns, new_values)
    return SparseDesign(new_starts, new_columns, new_values, width + extra.shape[1])


@compiled
def _copy_rows(
    starts: Array,
    columns: Array,
    values: Array,
    width: int,
    rows: Array,
    extra: Array,
    new_starts: Array,
    new_columns: Array,
    new_values: Array,
) -> None:
    for i in range(len(rows)):
        first, place = starts[rows[i]], new_starts[i]
        count = starts[rows[i] + 1] - first
        for k in range(count):
            new_columns[place + k] = columns[first + k]
            new_values[place + k] = values[first + k]
        for j in range(extra.shape[1]):
            new_columns[place + count + np.uint64(j)] = width + j
            new_values[place + count + np.uint64(j)] = extra[i, j]


def _scaled_rows(values: Array, rows: Array, weights: Array) -> Array:
    tile = np.empty((len(rows), values.shape[1]))
    _scale_rows(values, rows, weights, tile)
    return tile


@compiled
def _scale_rows(values: Array, rows: Array, weights: Array, tile: Array) -> None:
    for i in range(len(rows)):
        row, root = np.uint64(rows[i]), np.sqrt(weights[i])
        for j in range(values.shape[1]):
            tile[i, j] = root * values[row, j]


@compiled(fastmath=REORDER - {"reassoc"})
def _times(starts: Array, columns: Array, values: Array, w: Array, result: Array) -> None:
    for i in range(len(result)):
        total = 0.0
        for k in range(starts[i], starts[i + 1]):
            total += values[k] * w[columns[k]]
        result[i] = total


@compiled(fastmath=REORDER)
def _squared_norms(starts: Array, columns: Array, values: Array, features: int, result: Array) -> None:
    for i in range(len(result)):
        total = 0.0
        for k in range(starts[i], starts[i + 1]):
            total += values[k] * values[k] if columns[k] < features else 0.0
        result[i] = total


@compiled(fastmath=REORDER)
def _combine(starts: Array, columns: Array, values: Array, beta: Array, result: Array) -> None:
    for i in range(len(beta)):
        coefficient = beta[i]
        if coefficient != 0.0:
            for k in range(starts[i], starts[i + 1]):
                result[columns[k]] += coefficient * values[k]


@compiled(fastmath=REORDER)
def _gram(starts: Array, columns: Array, values: Array, rows: Array, weights: Array, total: Array) -> None:
    for i in range(len(rows)):
        end = starts[rows[i] + 1]
        for k in range(starts[rows[i]], end):
            column, scaled = columns[k], weights[i] * values[k]
            for m in range(k, end):
                total[column, columns[m]] += scaled * values[m]


@compiled
def _transpose_dense(values: Array, rows: Array, columns: Array, factors: Array, block: Array) -> None:
    for first in range(0, len(rows), 16):
        for j in range(len(columns)):
            for i in range(first, first + 16 if first + 16 < len(rows) else len(rows)):
                block[j, np.uint64(i)] = (
                    factors[np.uint64(i)] * values[np.uint64(rows[np.uint64(i)]), np.uint64(columns[j])]
                )


@compiled
def _count_columns(starts: Array, columns: Array, rows: Array, places: Array, counts: Array) -> None:
    for row in rows:
        for k in range(starts[row], starts[row + 1]):
            counts[places[columns[k]]] += np.uint64(1)


@compiled
def _transpose_sparse(
    starts: Array,
    columns: Array,
    values: Array,
    rows: Array,
    places: Array,
    factors: Array,
    cursors: Array,
    new_columns: Array,
    new_values: Array,
) -> None:
    for i in range(len(rows)):
        for k in range(starts[rows[i]], starts[rows[i] + 1]):
            place = places[columns[k]]
            new_columns[cursors[place]], new_values[cursors[place]] = i, factors[i] * values[k]
            cursors[place] += np.uint64(place + 1 < len(cursors))
