"""The normal matrix diag(penalty) + AᵀDA, which Newton and interior-point steps both solve with."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from zerogap.arrays import EPSILON, Array
from zerogap.runtime.threads import parallel_map
from zerogap.solvers.linear.design import Design
from zerogap.solvers.linear.run import Run

Solver = Callable[[Array], Array]

WIDEST = 4000
"""The largest matrix to factorise: that takes about half a second, and cannot be interrupted."""


def step_cost(design: Design) -> float:
    """Rough nanoseconds to form and factorise the normal matrix."""
    return design.gram_cost + factor_cost(design.shape[1])


def factor_cost(width: int) -> float:
    return width**2 * (3 + width / 150) if width <= WIDEST else np.inf


def weighted_gram(design: Design, rows: Array, weights: Array, run: Run) -> Array:
    """The upper triangle of Σ weight·aaᵀ over `rows`. It is incomplete if the run has expired."""
    cost = design.gram_cost * len(rows) / design.shape[0]
    pieces = int(min(cost / max(3e5, 20 * design.shape[1] ** 2), max(8, cost / 5e7)))
    if pieces < 2:
        return design.gram(rows, weights)
    step = -(-len(rows) // (pieces + pieces % 2))

    def piece(first: int) -> Array:
        return design.gram(rows[first : first + step], weights[first : first + step])

    total = np.zeros((design.shape[1], design.shape[1]))
    firsts = range(0, len(rows), step)
    batch = max(8, run.threads)
    for wave in range(0, len(firsts), batch):
        if run.limits.expired():
            break
        for part in parallel_map(piece, firsts[wave : wave + batch], run.threads):
            total += part
    return total


class RunningGram:
    """`weighted_gram` over a set of rows that changes a little at a time."""

    def __init__(self, design: Design, weights: Array, run: Run) -> None:
        self.held = np.zeros(len(weights), np.bool_)
        self._design, self._weights, self._run = design, weights, run
        self._gram, self._churn = np.empty(0), len(weights)

    def over(self, chosen: Array) -> Array:
        self._churn += int(np.count_nonzero(chosen != self.held))
        # Subtraction loses precision, so the updates never amount to more than a fresh start.
        if self._churn >= np.count_nonzero(chosen) or self._design.gram_cost < 2e4:
            self._gram, self._churn = self._afresh(chosen), 0
        else:
            self._gram += self._afresh(chosen & ~self.held)
            self._gram -= self._afresh(self.held & ~chosen)
        self.held = chosen.copy()
        return self._gram

    def _afresh(self, chosen: Array) -> Array:
        design, rows = self._design, chosen.nonzero()[0]
        if len(rows) < len(chosen):
            return weighted_gram(design, rows, self._weights[rows], self._run)
        # At w = 0 every row is free, so the classes of a one-against-the-rest fit all begin here.
        weights, whole = design.memo.get("whole", (None, None))
        if not np.array_equal(weights, self._weights):
            whole = weighted_gram(design, rows, self._weights, self._run)
            design.memo["whole"] = self._weights, whole
        return np.array(whole)


def cholesky(gram: Array, diagonal: Array) -> Array:
    """The lower factor of `gram` (upper triangle) plus `diagonal`, damped only as far as rounding demands.

    The damping is relative to each diagonal entry, so the scales of the features do not matter.
    """
    entries = np.maximum(gram.diagonal() + diagonal, 1e-290)
    damping = 8 * EPSILON
    while True:
        matrix = gram.copy()
        matrix.ravel()[:: len(matrix) + 1] = entries * (1 + damping)
        factor, failed = dpotrf(matrix.T, 1, 0, 1)
        if not failed or damping > 1:
            return np.asarray(factor)
        damping *= 30


def factorise(gram: Array, diagonal: Array) -> Solver:
    factor = cholesky(gram, diagonal)
    return lambda right: dpotrs(factor, right, 1)[0]
