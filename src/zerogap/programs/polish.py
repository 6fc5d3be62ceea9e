"""Finishing an approximate optimum of a minimisation on its active set.

With the binding bounds held as equalities, the KKT conditions are linear in the free variables and the
binding rows' prices. They are solved for a correction, so that what they leave undetermined stays put.
"""

from collections.abc import Callable, Iterator

import numpy as np
import scipy
import scipy.sparse as sp

from zerogap.arrays import Array, Matrix
from zerogap.programs.matrices import rescale, saddle_matrix
from zerogap.programs.program import Program
from zerogap.programs.scaling import balancing_factors

_SHIFT = 1e-11


def polished_points(p: Program, x: Array, y: Array, rounds: int) -> Iterator[tuple[Array, Array]]:
    """Yield (x, y) for each guess at the active set, until a guess repeats."""
    n, K = p.n_variables, saddle_matrix(p.Q, p.A)
    units = balancing_factors(K)
    # In balanced units, v = (x, −y) gives Kv + c = (reduced costs, Ax).
    K, v = rescale(K, units, units), np.concatenate([x, -y]) / units
    c = np.concatenate([p.c * units[:n], np.zeros(p.n_rows)])
    lower = np.concatenate([p.lower / units[:n], p.row_lower * units[n:]])
    upper = np.concatenate([p.upper / units[:n], p.row_upper * units[n:]])
    is_row = np.arange(len(v)) >= n
    seen: set[bytes] = set()
    for _ in range(rounds):
        # A bound is taken to bind if its price outweighs its slack.
        pushed = v + np.where(is_row, 1.0, -1.0) * (K @ v + c)
        side = np.where((pushed < lower) | (lower == upper), -1, pushed > upper).astype(np.int8)
        if side.tobytes() in seen:
            return
        seen.add(side.tobytes())
        bound, is_unknown = np.where(side < 0, lower, upper), (side != 0) == is_row
        v = np.where(is_unknown, v, np.where(is_row, 0.0, bound))
        residual = (np.where(is_row, bound, 0.0) - c - K @ v)[is_unknown]
        v[is_unknown] += solve_saddle(K[is_unknown][:, is_unknown], int(is_unknown[:n].sum()), residual)
        yield v[:n] * units[:n], -v[n:] * units[n:]


def solve_saddle(K: Matrix, n: int, right: Array) -> Array:
    """Solve Kv = right for K = [Q Aᵀ; A 0] with an n × n Q. K may be singular, so a shifted copy is refined."""
    solution, residual = np.zeros(len(right)), right
    shift = np.where(np.arange(len(right)) < n, _SHIFT, -_SHIFT)
    if not right.any() or (solve_shifted := _factorized(K, shift)) is None:
        return solution
    for _ in range(30):
        candidate = solution + solve_shifted(residual)
        remaining = right - K @ candidate
        if not np.linalg.norm(remaining) < 0.9 * np.linalg.norm(residual):
            break
        solution, residual = candidate, remaining
    return solution


def _factorized(K: Matrix, shift: Array) -> Callable[[Array], Array] | None:
    """What solves with K + diag(shift), or None if rounding made a pivot zero."""
    if isinstance(K, np.ndarray):
        lapack = scipy.linalg.lapack
        factors, pivots, failed = lapack.dgetrf((K + np.diag(shift)).T, overwrite_a=True)
        return None if failed else lambda right: lapack.dgetrs(factors, pivots, right)[0]
    try:
        return sp.linalg.splu((K + sp.diags_array(shift)).tocsc()).solve  # type: ignore[no-any-return]
    except RuntimeError:
        return None
