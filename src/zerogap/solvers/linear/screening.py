"""A hinge problem with many more rows than features.

Few rows end up on the margin. Newton's method on a smoothed hinge finds roughly where it lies, the
interior-point method solves a band around it with every other β held at its bound, and any row that turns out
to be on the wrong side joins the band for another try.
"""

import numpy as np

from zerogap.arrays import EPSILON, Array
from zerogap.solvers.linear.active_set import finish
from zerogap.solvers.linear.interior import solve_interior
from zerogap.solvers.linear.newton import minimise
from zerogap.solvers.linear.normal import factor_cost, step_cost
from zerogap.solvers.linear.problem import LinearProblem, Solution
from zerogap.solvers.linear.run import Run


def solve_hinge(problem: LinearProblem, start: Solution, run: Run, *, exact: bool) -> Solution:
    """Within the run's gap or, if `exact`, to rounding and with exact zeros. `start.beta` is feasible."""
    size, width = problem.design.shape
    worthwhile = size >= max(3000, 12 * width) and step_cost(problem.design) > 2 * factor_cost(width)
    if worthwhile and problem.target.any() and np.isfinite(problem.upper - problem.lower).all():
        solution = _locate_margin(problem, start, run)
        band = _band(problem, solution)
        for _ in range(6):
            if run.stopped:
                return solution
            if np.count_nonzero(band) > 0.6 * size:
                break
            solution = _solve_rows(problem, band.nonzero()[0], solution.beta, run, exact)
            residual = problem.residual(solution.w)
            wrong = ~band & (problem.violations(solution.beta, residual) > 0)
            if not wrong.any() or (not exact and _is_close(problem, solution, run.tol / 2)):
                return solution
            band |= wrong | _nearest(residual, int(band.sum()) // 2)
    return _solve_rows(problem, np.arange(size), start.beta, run, exact)


def _is_close(problem: LinearProblem, solution: Solution, gap: float) -> bool:
    primal, dual = problem.bounds(solution.w, solution.beta)
    return primal - dual <= gap * primal


def _locate_margin(problem: LinearProblem, start: Solution, run: Run) -> Solution:
    """A few steps of the method of multipliers. In the first, a typical residual takes β across its box."""
    stiffness, solution = (problem.upper - problem.lower) / problem.target_scale, start
    size, width = problem.design.shape
    for _ in range(4):
        solution = minimise(problem, stiffness, solution, run, steps=40, progress=1e-5)
        free = np.count_nonzero((solution.beta > problem.lower) & (solution.beta < problem.upper))
        if free <= max(3 * width, size // 16):
            break
        stiffness = stiffness * 4
    problem.restore_sums(solution.beta, problem.residual(solution.w))
    return solution


def _band(problem: LinearProblem, solution: Solution) -> Array:
    residual = problem.residual(solution.w)
    unsettled = problem.unsettled(solution.beta, residual)
    return np.asarray(unsettled | _nearest(residual, 2 * int(unsettled.sum()) + 4 * len(solution.w)))


def _nearest(residual: Array, count: int) -> Array:
    distance, count = np.abs(residual), min(count, len(residual) - 1)
    return np.asarray(distance <= np.partition(distance, count)[count])


def _solve_rows(problem: LinearProblem, rows: Array, beta: Array, run: Run, exact: bool) -> Solution:
    """Optimise `rows`, with the other variables held at `beta`."""
    # A group whose sum can be met only at its bounds has no interior, and nothing to optimise.
    movable = np.ones(len(rows), np.bool_)
    for part in problem.groups_among(rows):
        values = beta[rows[part]]
        room = min((values - problem.lower[rows[part]]).sum(), (problem.upper[rows[part]] - values).sum())
        movable[part] = room > 64 * EPSILON * np.abs(values).sum()
    rows = rows[movable]
    if len(rows) == len(beta):
        return _solve_whole(problem, run, exact)
    beta, w = beta.copy(), problem.weights(beta)
    if len(rows):
        solution = _solve_whole(problem.restricted(rows, beta), run, exact)
        beta[rows], w = solution.beta, solution.w
    return Solution(w, beta) if movable.all() else finish(problem, Solution(w, beta), run)


def _solve_whole(problem: LinearProblem, run: Run, exact: bool) -> Solution:
    solution = solve_interior(problem, 1e-8 if exact else run.tol / 4, run, decide=exact)
    if exact and not run.stopped:
        return finish(problem, solution.on_bounds(problem), run)
    problem.restore_sums(solution.beta, problem.residual(solution.w))
    return solution
