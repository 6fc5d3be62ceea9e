"""The normal matrix diag(penalty) + AᵀDA, which Newton and interior-point steps both solve with."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from zerogap.arrays import EPSILON, Array
from zerogap.runtime.limits import Limits
from zerogap.runtime.threads import parallel_map
from zerogap.solvers.linear.design import Design


def weighted_gram(design: Design, rows: Array, weights: Array, limits: Limits, threads: int) -> Array:
    """The upper triangle of Σ weight·aaᵀ over `rows`. It is incomplete if `limits` has expired."""
    cost = design.gram_cost * len(rows) / design.shape[0]
    pieces = int(min(cost / max(3e5, 20 * design.shape[1] ** 2), max(8, cost / 5e7)))
    if pieces < 2:
        return design.gram(rows, weights)
    step = -(-len(rows) // (pieces + pieces % 2))

    def piece(first: int) -> Array:
        return design.gram(rows[first : first + step], weights[first : first + step])

    total = np.zeros((design.shape[1], design.shape[1]))
    firsts = range(0, len(rows), step)
    for wave in range(0, len(firsts), max(8, threads)):
        if limits.expired():
            break
        for part in parallel_map(piece, firsts[wave : wave + max(8, threads)], threads):
            total += part
    return total


def factorise(gram: Array, diagonal: Array) -> Callable[[Array], Array]:
    """A solver for `gram` (upper triangle) plus `diagonal`, damped only as far as rounding demands.

    The damping is relative to each diagonal entry, so the scales of the features do not matter.
    """
    entries = np.maximum(gram.diagonal() + diagonal, np.finfo(np.float64).tiny)
    damping = 8 * EPSILON
    while True:
        matrix = gram.copy()
        matrix.ravel()[:: len(matrix) + 1] = entries * (1 + damping)
        factor, failed = dpotrf(matrix.T, 1, 0, 1)
        if not failed or damping > 1:
            return lambda right: np.asarray(dpotrs(factor, right, 1)[0])
        damping *= 30
