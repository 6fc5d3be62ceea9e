"""The outside solvers at their defaults. Each takes the arguments of `Program`, and gives a claim, x and y.

With the claim "infeasible" y is the solver's ray, and with "unbounded" x is.
"""

import clarabel
import highspy
import numpy as np
import piqp
import scipy.optimize
import scipy.sparse as sp


def silent_highs():
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    return highs


def loaded_highs(c, Q, A, row_lower, row_upper, lower, upper):
    highs, A, n = silent_highs(), sp.csr_array(A), len(c)
    highs.passModel(
        *(n, A.shape[0], A.nnz, int(highspy.MatrixFormat.kRowwise), 1, 0.0),
        *(c, lower, upper, row_lower, row_upper, A.indptr, A.indices, A.data, np.zeros(n, np.int32)),
    )
    if Q is not None:
        half = sp.tril(Q, format="csc")
        highs.passHessian(n, half.nnz, 1, half.indptr, half.indices, half.data)
    return highs


def run_highs(solver="choose", **arrays):
    highs = loaded_highs(**arrays)
    highs.setOptionValue("solver", solver)
    highs.run()
    if highs.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
        return "infeasible", None, highs.getDualRay()[2]
    if highs.getModelStatus() == highspy.HighsModelStatus.kUnbounded:
        return "unbounded", highs.getPrimalRay()[2], None
    solution = highs.getSolution()
    return "optimal", solution.col_value, solution.row_dual


def run_linprog(c, Q, A, row_lower, row_upper, lower, upper):
    equal = row_lower == row_upper
    sign = np.where(np.isfinite(row_upper), 1.0, -1.0)[~equal]
    b = np.where(sign > 0, row_upper[~equal], -row_lower[~equal])
    result = scipy.optimize.linprog(
        c, sp.diags_array(sign) @ A[~equal], b, A[equal], row_lower[equal], np.column_stack([lower, upper])
    )
    y = np.zeros(len(equal))
    if result.success:
        y[equal], y[~equal] = result.eqlin.marginals, sign * result.ineqlin.marginals
    return "optimal", result.x, y


def run_piqp(c, Q, A, row_lower, row_upper, lower, upper):
    """Its dense solver for dense arrays, and its sparse one for sparse."""
    equal, size = row_lower == row_upper, (len(c), len(c))
    if sp.issparse(A):
        solver, form, Q = piqp.SparseSolver(), sp.csc_matrix, sp.csc_matrix(size) if Q is None else Q
    else:
        solver, form, Q = piqp.DenseSolver(), np.asfortranarray, np.zeros(size) if Q is None else Q
    rows = form(A[equal]), row_lower[equal], form(A[~equal]), row_lower[~equal], row_upper[~equal]
    solver.setup(form(Q), c, *rows, lower, upper)
    claims = {piqp.PIQP_PRIMAL_INFEASIBLE: "infeasible", piqp.PIQP_DUAL_INFEASIBLE: "unbounded"}
    claim, result, y = claims.get(solver.solve(), "optimal"), solver.result, np.zeros(len(equal))
    y[equal], y[~equal] = -result.y, result.z_l - result.z_u
    return claim, np.array(result.x), y


def run_clarabel(c, Q, A, row_lower, row_upper, lower, upper):
    lower, upper = np.concatenate([row_lower, lower]), np.concatenate([row_upper, upper])
    equal = lower == upper
    groups = [np.flatnonzero(g) for g in (equal, ~equal & (upper < np.inf), ~equal & (lower > -np.inf))]
    owner, sign = np.concatenate(groups), np.repeat([1.0, 1.0, -1.0], list(map(len, groups)))
    M = sp.diags_array(sign) @ sp.vstack([sp.csr_array(A), sp.eye_array(len(c))], format="csr")[owner]
    cones = [clarabel.ZeroConeT(len(groups[0])), clarabel.NonnegativeConeT(len(owner) - len(groups[0]))]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    P = sp.csc_array((len(c), len(c))) if Q is None else sp.triu(Q, format="csc")
    b = np.where(sign > 0, upper[owner], -lower[owner])
    result = clarabel.DefaultSolver(P, c, M.tocsc(), b, cones, settings).solve()
    claim = {"PrimalInfeasible": "infeasible", "DualInfeasible": "unbounded"}.get(
        str(result.status), "optimal"
    )
    return claim, result.x, np.bincount(owner, -sign * np.array(result.z), len(lower))[: len(row_lower)]
