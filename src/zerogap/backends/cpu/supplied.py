"""Kernels that the user supplies: a precomputed matrix, or a function of two sets of rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from zerogap.arrays import EPSILON, Array, read_only
from zerogap.backends.base import Gram, Product, target_spans
from zerogap.runtime.jit import compiled
from zerogap.runtime.simd import at
from zerogap.runtime.threads import parallel_map, spans


class StoredGram(Gram):
    def __init__(self, matrix: Array, threads: int) -> None:
        super().__init__(threads)
        self.stored = read_only(matrix)
        tasks = spans(len(matrix), float(matrix.size), threads, 32)
        self.symmetric = all(parallel_map(lambda span: _is_symmetric(self.stored, *span), tasks, threads))

    def nanoseconds(self, precise: bool) -> float:
        return 1.5

    def multiply(self, product: Product, precise: bool) -> tuple[Array, Array]:
        out, job = (np.zeros(len(product.targets)), np.zeros(len(product.targets))), tuple(product)
        tasks = target_spans(product, self.nanoseconds(precise), self.threads)
        parallel_map(lambda span: _sums(self.stored, self.symmetric, job, *span, out), tasks, self.threads)
        return out

    def fill_blocks(self, rows: Array, bounds: Array, layout: tuple[Array, Array], out: Array) -> None:
        _gather(self.stored, self.symmetric, rows, bounds, layout, out)


class CalledGram(Gram):
    """For a function whose whole matrix is too large to keep. It is only ever called from one thread."""

    least_block = 512

    def __init__(self, evaluate: Callable[[Array, Array], Array], most_values: int) -> None:
        super().__init__(threads=1)
        self._evaluate, self._most_values = evaluate, most_values

    def nanoseconds(self, precise: bool) -> float:
        return 10.0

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


@compiled(allocates=False)
def _is_symmetric(matrix: Array, first: int, end: int) -> bool:
    same = True
    for top in range(first, end, 32):
        for left in range(0, top + 1, 32):
            for row in range(top, min(top + 32, end)):
                for column in range(left, min(left + 32, row)):
                    same &= at(matrix, row * len(matrix) + column) == at(matrix, column * len(matrix) + row)
        if not same:
            break
    return same


@compiled(allocates=False)
def _sums(matrix: Array, symmetric: bool, job: Any, first: int, end: int, out: Any) -> None:
    targets, target_bounds, sources, source_bounds, weights = job
    # Reading along the sources' rows is far quicker, and the same where the matrix is symmetric.
    source_step, target_step = (len(matrix), 1) if symmetric else (1, len(matrix))
    for segment in range(len(target_bounds) - 1):
        low, high = max(first, target_bounds[segment]), min(end, target_bounds[segment + 1])
        own, sums, errors = targets[low:high], out[0][low:high], out[1][low:high]
        for k in range(source_bounds[segment], source_bounds[segment + 1] if low < high else 0):
            origin, weight = sources[k] * source_step, weights[k]
            for place in range(len(own)):
                term = weight * at(matrix, origin + own[place] * target_step)
                sums[place] += term
                errors[place] += EPSILON * abs(term)


@compiled(allocates=False)
def _gather(matrix: Array, symmetric: bool, rows: Array, bounds: Array, layout: Any, out: Array) -> None:
    for segment in range(len(bounds) - 1):
        own, stride = rows[bounds[segment] : bounds[segment + 1]], layout[1][segment]
        for i in range(len(own)):
            line = out[layout[0][segment] + i * stride :]
            for k in range(len(own)):
                line[k] = at(matrix, own[i] * len(matrix) + own[k])
            for k in range(0 if symmetric else len(own)):
                line[k] = (line[k] + at(matrix, own[k] * len(matrix) + own[i])) / 2
            for k in range(len(own), stride):
                line[k] = 0.0
