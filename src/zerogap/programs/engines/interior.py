"""PIQP and Clarabel, the interior-point solvers for QPs. Both read only Q's upper triangle.

`rescale` says whether the solver may choose its own units.
"""

import time

import numpy as np
import scipy.sparse as sp

from zerogap.arrays import Array
from zerogap.certificate import Status
from zerogap.programs.engines import HUGE, Answer
from zerogap.programs.program import Program


def run_piqp(p: Program, deadline: float, rescale: bool) -> Answer:
    """PIQP has no time limit, so the deadline is heeded only before it starts."""
    import piqp

    if time.monotonic() >= deadline:
        return Answer(Status.inaccurate)
    row_lower, row_upper = _within_reach(p.row_lower, p.row_upper)
    equal = row_lower == row_upper
    unequal = ~equal & (np.isfinite(row_lower) | np.isfinite(row_upper))
    is_dense = p.Q.nnz + p.A.nnz > 0.3 * p.n_variables * (p.n_variables + p.n_rows)
    solver = piqp.DenseSolver() if is_dense else piqp.SparseSolver()
    solver.settings.eps_abs, solver.settings.eps_rel = 1e-9, 1e-10
    if not rescale:
        solver.settings.preconditioner_iter = 0
    Q, E, G = (
        matrix.toarray(order="F") if is_dense else sp.csc_matrix(matrix)
        for matrix in (p.Q if is_dense else sp.triu(p.Q), p.A[equal], p.A[unequal])
    )
    solver.setup(
        Q,
        p.c,
        E,
        row_lower[equal],
        G,
        row_lower[unequal],
        row_upper[unequal],
        *_within_reach(p.lower, p.upper),
    )
    claims = {
        piqp.PIQP_SOLVED: Status.optimal,
        piqp.PIQP_PRIMAL_INFEASIBLE: Status.infeasible,
        piqp.PIQP_DUAL_INFEASIBLE: Status.unbounded,
    }
    claim = claims.get(solver.solve(), Status.inaccurate)
    result, y = solver.result, np.zeros(p.n_rows)
    y[equal], y[unequal] = -result.y, result.z_l - result.z_u
    return Answer(claim, np.array(result.x), y)


def run_clarabel(p: Program, deadline: float, rescale: bool) -> Answer:
    import clarabel

    remaining = deadline - time.monotonic()
    if remaining <= 0:
        return Answer(Status.inaccurate)
    # Clarabel wants Mx + s = b with s in a cone, so every bound becomes a signed row of M.
    lower, upper = _within_reach(
        np.concatenate([p.row_lower, p.lower]), np.concatenate([p.row_upper, p.upper])
    )
    equal = lower == upper
    groups = [
        np.flatnonzero(chosen) for chosen in (equal, ~equal & np.isfinite(upper), ~equal & np.isfinite(lower))
    ]
    owner, sign = np.concatenate(groups), np.repeat([1.0, 1.0, -1.0], [len(group) for group in groups])
    M = sp.diags_array(sign) @ sp.vstack([p.A, sp.eye_array(p.n_variables)], format="csr")[owner]
    b = np.where(sign > 0, upper[owner], -lower[owner])
    cones = [clarabel.ZeroConeT(len(groups[0])), clarabel.NonnegativeConeT(len(owner) - len(groups[0]))]
    options = clarabel.DefaultSettings()
    options.verbose, options.time_limit, options.equilibrate_enable = False, remaining, rescale
    options.tol_feas, options.tol_gap_abs, options.tol_gap_rel = 1e-12, 1e-11, 1e-11
    result = clarabel.DefaultSolver(sp.triu(p.Q, format="csc"), p.c, M.tocsc(), b, cones, options).solve()
    claims = {
        "Solved": Status.optimal,
        "PrimalInfeasible": Status.infeasible,
        "DualInfeasible": Status.unbounded,
    }
    y = np.bincount(owner, -sign * np.array(result.z), len(lower))[: p.n_rows]
    return Answer(claims.get(str(result.status), Status.inaccurate), np.array(result.x), y)


def _within_reach(lower: Array, upper: Array) -> tuple[Array, Array]:
    return np.where(lower <= -HUGE, -np.inf, lower), np.where(upper >= HUGE, np.inf, upper)
