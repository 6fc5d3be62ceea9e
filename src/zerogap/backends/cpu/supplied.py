"""Kernels that the user supplies: a precomputed matrix, or a function of two sets of rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from zerogap.arrays import EPSILON, Array, read_only, spread_rows
from zerogap.backends.base import Gram, Product, target_spans
from zerogap.backends.rounding import is_symmetric
from zerogap.runtime.jit import REORDER, compiled, helper
from zerogap.runtime.simd import at, prefetch
from zerogap.runtime.threads import parallel_map, spans


class StoredGram(Gram):
    """A matrix in memory. Reading along the sources' rows is far quicker than along the targets', and the same
    where the matrix is symmetric. The solver does so if a sample says it is; the check never relies on that.
    """

    is_stored = True

    def __init__(self, matrix: Array, threads: int, size: int | None = None) -> None:
        """If it is given, only the first `size` rows and columns count."""
        super().__init__(threads)
        self.stored, self._size = read_only(matrix), size or len(matrix)
        sample = spread_rows(self._size)
        self._looks_symmetric = is_symmetric(matrix[sample[:, None], sample])

    def nanoseconds(self, precise: bool) -> float:
        return 1.0

    def multiply(self, product: Product, precise: bool) -> tuple[Array, Array]:
        return self._multiply(product, self._looks_symmetric)

    def multiply_for_check(self, product: Product, tol: float) -> tuple[Array, Array]:
        return self._multiply(product, transposed=False)

    def given_matrix(self, rows: Array) -> Array:
        return self.stored if len(rows) == self._size else self.stored[np.ix_(rows, rows)]

    def _multiply(self, product: Product, transposed: bool) -> tuple[Array, Array]:
        size, (targets, bounds, sources, _, weights) = self._size, product
        # Picking out more than one entry to a cache line is slower than reading them all.
        whole = len(bounds) == 2 and 6 * len(targets if transposed else sources) > size
        if whole and transposed:
            product = Product.single(np.arange(size), sources, weights)
        elif whole:
            product = Product.single(targets, np.arange(size), np.bincount(sources, weights, size))
        out, job = (np.zeros(len(product.targets)), np.zeros(len(product.targets))), tuple(product)
        tasks = target_spans(product, 0.3 if whole else self.nanoseconds(True), self.threads)
        add = _add_rows if transposed else _row_sums
        parallel_map(lambda span: add(self.stored, whole, job, *span, out), tasks, self.threads)
        return (out[0][targets], out[1][targets]) if whole and transposed else out

    def fill_blocks(self, rows: Array, bounds: Array, layout: tuple[Array, Array], out: Array) -> None:
        parts = len(spans(len(out), float(len(out)), self.threads))
        arguments = self.stored, self._looks_symmetric, rows, bounds, layout, out, parts
        parallel_map(lambda part: _gather(*arguments, part), range(parts), self.threads)


class CalledGram(Gram):
    """For a function whose whole matrix is too large to keep. It is only ever called from one thread."""

    least_block = 512

    def __init__(self, evaluate: Callable[[Array, Array], Array], most_values: int) -> None:
        super().__init__(threads=1)
        self._evaluate, self._most_values = evaluate, most_values

    def nanoseconds(self, precise: bool) -> float:
        return 10.0

    def given_matrix(self, rows: Array) -> Array:
        return self._evaluate(rows, rows)

    def multiply(self, product: Product, precise: bool) -> tuple[Array, Array]:
        targets, target_bounds, sources, source_bounds, weights = product
        sums, errors = np.zeros(len(targets)), np.zeros(len(targets))
        for segment in (np.diff(source_bounds) > 0).nonzero()[0]:
            own, end = slice(*source_bounds[segment : segment + 2]), target_bounds[segment + 1]
            height = max(1, self._most_values // len(sources[own]))
            for start in range(target_bounds[segment], end, height):
                part = slice(start, min(start + height, end))
                values = self._evaluate(targets[part], sources[own])
                sums[part], errors[part] = values @ weights[own], EPSILON * (abs(values) @ abs(weights[own]))
        return sums, errors

    def fill_blocks(self, rows: Array, bounds: Array, layout: tuple[Array, Array], out: Array) -> None:
        for first, end, start, stride in zip(bounds, bounds[1:], *layout, strict=False):
            block = out[start : start + (end - first) * stride].reshape(-1, stride)
            values = self._evaluate(rows[first:end], rows[first:end])
            block[:, : end - first], block[:, end - first :] = (values + values.T) / 2, 0.0


@compiled(fastmath=REORDER, allocates=False)
def _add_rows(matrix: Array, whole: bool, job: Any, first: int, end: int, out: Any) -> None:
    """Part of a product, read along the sources' rows. `whole` says that the targets are every column."""
    targets, target_bounds, sources, source_bounds, weights = job
    for segment in range(len(target_bounds) - 1):
        low, high = max(first, target_bounds[segment]), min(end, target_bounds[segment + 1])
        own, sums, errors = targets[low:high], out[0][low:high], out[1][low:high]
        begin, stop = source_bounds[segment], source_bounds[segment + 1]
        for k in range(begin, stop if low < high else begin, 4):
            # Four rows at a time keep more reads in flight. Past the end, the last row repeats with no weight.
            a, b, c, d = k, min(k + 1, stop - 1), min(k + 2, stop - 1), min(k + 3, stop - 1)
            lines = matrix[sources[a]], matrix[sources[b]], matrix[sources[c]], matrix[sources[d]]
            w = weights[a], weights[b] * (b > a), weights[c] * (c > b), weights[d] * (d > c)
            for place in range(len(own) if whole else 0):
                total, size = _four_terms(lines, w, low + place)
                sums[place], errors[place] = sums[place] + total, errors[place] + EPSILON * size
            for place in range(0 if whole else len(own)):
                total, size = _four_terms(lines, w, own[place])
                sums[place], errors[place] = sums[place] + total, errors[place] + EPSILON * size


@helper(allocates=False)
def _four_terms(lines: Any, weights: Any, column: int) -> tuple[float, float]:
    a, b = weights[0] * at(lines[0], column), weights[1] * at(lines[1], column)
    c, d = weights[2] * at(lines[2], column), weights[3] * at(lines[3], column)
    return (a + b) + (c + d), (abs(a) + abs(b)) + (abs(c) + abs(d))


@compiled(fastmath=REORDER, allocates=False)
def _row_sums(matrix: Array, whole: bool, job: Any, first: int, end: int, out: Any) -> None:
    """Part of a product, read along the targets' rows. `whole` says that the sources are every column."""
    targets, target_bounds, sources, source_bounds, weights = job
    for segment in range(len(target_bounds) - 1):
        for place in range(max(first, target_bounds[segment]), min(end, target_bounds[segment + 1])):
            line, total, size = matrix[targets[place]], 0.0, 0.0
            for k in range(source_bounds[segment], source_bounds[segment + 1]):
                term = at(weights, k) * at(line, k if whole else at(sources, k))
                total += term
                size += abs(term)
            out[0][place], out[1][place] = total, EPSILON * size


@compiled(allocates=False)
def _gather(
    matrix: Array, symmetric: bool, rows: Array, bounds: Array, layout: Any, out: Array, parts: int, part: int
) -> None:
    for segment in range(len(bounds) - 1):
        own, stride = rows[bounds[segment] : bounds[segment + 1]], layout[1][segment]
        for i in range(part, len(own), parts):
            line = out[layout[0][segment] + i * stride :]
            for k in range(0, len(own) if i + 4 * parts < len(own) else 0, 4):
                prefetch(matrix, own[i + 4 * parts] * matrix.shape[1] + at(own, k))
            for k in range(len(own)):
                line[k] = at(matrix, own[i] * matrix.shape[1] + own[k])
            for k in range(0 if symmetric else len(own)):
                line[k] = (line[k] + at(matrix, own[k] * matrix.shape[1] + own[i])) / 2
            for k in range(len(own), stride):
                line[k] = 0.0
