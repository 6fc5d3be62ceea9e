"""How far an optimum can be trusted to describe its neighbours: ranges, and prices that are not unique."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from zerogap.arrays import Array, Matrix
from zerogap.programs.engines.highs import LinearSolver
from zerogap.programs.matrices import rescale
from zerogap.programs.program import Program
from zerogap.programs.scaling import Scaled, equilibrate


@dataclass(frozen=True, eq=False)
class Ranges:
    """Intervals for one change at a time, within which the optimal basis stays optimal.

    While c[j] stays between `cost_lower[j]` and `cost_upper[j]`, x is still optimal. While row i's active or
    nearest bound stays between `rhs_lower[i]` and `rhs_upper[i]`, the shadow prices still hold.
    """

    cost_lower: Array
    cost_upper: Array
    rhs_lower: Array
    rhs_upper: Array


def find_ranges(p: Program, x: Array, basic: Array) -> Ranges | None:
    n, m = p.n_variables, p.n_rows
    # In balanced units HiGHS drops no coefficient and takes no small pivot for zero.
    scaled = Scaled.balanced(p)
    if p.A.nnz:
        solver = LinearSolver(scaled.program)
        solver.start_from(basic, x / scaled.columns)
        # Tolerances mean something else in these units, and must not move it off the vertex being ranged.
        solver.run(primal_feasibility_tolerance=1e3, dual_feasibility_tolerance=1e3)
        ranging = solver.highs.getRanging()[1]
        if not ranging.valid:
            return None
        costs = [np.array(side.value_[:n]) for side in (ranging.col_cost_dn, ranging.col_cost_up)]
        low, high = (
            np.array(side.value_) / scaled.rows for side in (ranging.row_bound_dn, ranging.row_bound_up)
        )
    else:
        costs = [np.where(x == p.upper, -np.inf, 0.0), np.where(x == p.lower, np.inf, 0.0)]
        low = high = np.zeros(m)
    cost_lower, cost_upper = np.sort(np.array(costs) / (scaled.columns * scaled.weight), axis=0) + 0.0
    is_fixed = (p.lower == p.upper) & ~basic[:n]
    cost_lower[is_fixed], cost_upper[is_fixed] = -np.inf, np.inf

    activity, is_equality = p.A @ x, p.row_lower == p.row_upper
    is_upper = np.abs(p.row_upper - activity) < (1 - 1e-9) * np.abs(activity - p.row_lower)
    is_free = np.isinf(p.row_lower) & np.isinf(p.row_upper)
    # A slack bound may retreat without end, or advance as far as the row's value.
    is_slack = basic[n:]
    low = np.where(is_slack, np.where(is_upper | is_equality, activity, -np.inf), low)
    high = np.where(is_slack, np.where(is_upper | is_free, np.inf, activity), high)
    # One bound of a ranged row cannot pass the other.
    low = np.where(is_upper & ~is_equality, np.maximum(low, p.row_lower), low)
    high = np.where(~is_upper & ~is_equality, np.minimum(high, p.row_upper), high)
    return Ranges(cost_lower, cost_upper, low + 0.0, high + 0.0)


def dependent_rows(B: Matrix) -> Array:
    """True for each row that is a combination of the others.

    With B the binding rows on the variables that are off their bounds, prices can only differ by a u with
    Bᵀu = 0. A random vector, projected onto that null space, is non-zero wherever some such u is.
    """
    m, n = B.shape
    if B.nnz == 0:
        return np.ones(m, dtype=bool)
    B, shift = rescale(B, *equilibrate(B)), 1e-9
    factors = sp.linalg.splu(
        sp.block_array([[shift * sp.eye_array(m), B], [B.T, -shift * sp.eye_array(n)]], format="csc")
    )
    probe = np.random.default_rng(0).uniform(1, 2, m)
    for _ in range(4):  # each pass scales the part along a singular value σ by shift² / (shift² + σ²)
        probe = shift * factors.solve(np.concatenate([probe, np.zeros(n)]))[:m]
    return np.asarray(np.abs(probe) > 1e-9)
