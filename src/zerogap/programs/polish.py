"""Finishing an approximate optimum of a minimisation on its active set.

With the binding bounds held as equalities, the KKT conditions are linear in the free variables and the
binding rows' prices. They are solved for a correction, so that what they leave undetermined stays put.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from zerogap.arrays import Array, Matrix
from zerogap.programs.program import Program


def polished_points(p: Program, x: Array, y: Array, rounds: int) -> Iterator[tuple[Array, Array]]:
    """Yield (x, y) for each guess at the active set, until a guess repeats. `p` should be well scaled."""
    m = p.n_rows
    lower, upper = np.concatenate([p.row_lower, p.lower]), np.concatenate([p.row_upper, p.upper])
    seen: set[bytes] = set()
    for _ in range(rounds):
        # A bound is taken to bind if its price outweighs its slack.
        pushed = np.concatenate([p.A @ x - y, x - (p.c + p.Q @ x - y @ p.A)])
        side = np.where((pushed < lower) | (lower == upper), -1, pushed > upper).astype(np.int8)
        if side.tobytes() in seen:
            return
        seen.add(side.tobytes())
        target = np.where(side < 0, lower, upper)
        binding, free = side[:m] != 0, side[m:] == 0
        x, y = np.where(free, x, target[m:]), np.where(binding, y, 0.0)
        rows = p.A[binding]
        residual = np.concatenate([(y @ p.A - p.c - p.Q @ x)[free], target[:m][binding] - rows @ x])
        step = solve_saddle(p.Q[free][:, free], rows[:, free], residual)
        x[free] += step[: free.sum()]
        y[binding] -= step[free.sum() :]
        yield x, y


def solve_saddle(Q: Matrix, A: Matrix, right: Array, shift: float = 1e-11) -> Array:
    """Solve [Q Aᵀ; A 0] v = right, which may be singular, by refining with a slightly shifted matrix."""
    solution = np.zeros(len(right))
    if not right.any():
        return solution
    exact = sp.block_array([[Q, A.T], [A, None]], format="csc")
    try:
        factors = splu(exact + sp.diags_array(np.repeat([shift, -shift], A.shape[::-1]), format="csc"))
    except RuntimeError:  # rounding made a pivot zero
        return solution
    residual = right
    for _ in range(30):
        candidate = solution + factors.solve(residual)
        remaining = right - exact @ candidate
        if not np.linalg.norm(remaining) < 0.9 * np.linalg.norm(residual):
            break
        solution, residual = candidate, remaining
    return solution
