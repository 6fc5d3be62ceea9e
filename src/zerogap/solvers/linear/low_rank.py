"""The kernel dual for K = XXᵀ, solved through the features, so that neither C nor scaling slows it."""

import numpy as np

from zerogap.arrays import Array, Matrix
from zerogap.runtime.limits import Limits
from zerogap.solvers.linear.active_set import finish
from zerogap.solvers.linear.design import build_design
from zerogap.solvers.linear.interior import solve_interior
from zerogap.solvers.linear.problem import LinearProblem
from zerogap.solvers.problem import DualProblem


def suits(X: Matrix, problem: DualProblem) -> bool:
    """Whether `solve_low_rank` is expected to beat the working-set solver."""
    size, features = len(problem.rows), X.shape[1]
    return bool(size > 100 and features <= 1000 and size >= 2 * features)


def solve_low_rank(
    X: Matrix, problem: DualProblem, tol: float, limits: Limits, threads: int
) -> tuple[Array, int]:
    """A feasible β, optimal unless `limits` cut it short, and the iterations taken."""
    linear = _through_features(X, problem)
    start = problem.start
    residual = linear.residual(linear.weights(start))
    if all(_is_level(linear, group, start, residual) for group in linear.groups):
        return start.copy(), 0
    with np.errstate(all="ignore"):
        solution = solve_interior(linear, 1e-8, limits.max_iter, limits, threads)
        if solution.iterations < limits.max_iter and not limits.expired():
            return finish(linear, solution, 1e-6 * tol, limits).beta, solution.iterations
        # An early iterate can be worse than the start, so take the best point between the two.
        step = solution.beta - start
        w_step = linear.penalty * linear.design.combine(step)
        share = np.clip(np.nan_to_num(step.dot(residual) / w_step.dot(w_step)), 0.0, 1.0)
    return np.clip(start + share * step, problem.lower, problem.upper), solution.iterations


def _is_level(problem: LinearProblem, group: slice, beta: Array, residual: Array) -> bool:
    rising = residual[group].max(where=beta[group] < problem.upper[group], initial=-np.inf)
    return bool(rising <= residual[group].min(where=beta[group] > problem.lower[group], initial=np.inf))


def _through_features(X: Matrix, problem: DualProblem) -> LinearProblem:
    marks = np.zeros((len(problem.rows), len(problem.groups)))
    for column, group in enumerate(problem.groups):
        marks[group, column] = 1.0
    design, origin = build_design(X, problem.rows, marks, centre=True)
    sums = np.array([problem.start[group].sum() for group in problem.groups])
    # Xᵀβ is the centred Aᵀβ plus origin·Σβ. A total that is zero but for rounding must not bring the offset back.
    total = sums.sum() if abs(sums.sum()) > 1e-12 * np.abs(problem.start).sum() else 0.0
    shift = np.concatenate((np.zeros_like(origin), sums))
    target, lower, upper = (
        np.array(part, np.float64) for part in (problem.target, problem.lower, problem.upper)
    )
    if total:
        target -= total * design.times(np.concatenate((origin, np.zeros_like(sums))))
    return LinearProblem(design, target, lower, upper, shift, problem.groups)
