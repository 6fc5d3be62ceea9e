"""The squared hinge with ‖w‖₁ in place of ½‖w‖². Its dual asks that |Aᵀβ| ≤ 1.

Narrow data goes to a proximal Newton method, and wide data to coordinate descent. And since |wⱼ| is the largest
uwⱼ with |u| ≤ 1, the penalty is just one more hinge row per feature: so wherever those stall, the interior-point
method takes over on the likely features.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
from scipy.linalg import solve_triangular, svd

from zerogap.arrays import EPSILON, Array
from zerogap.solvers.linear.design import DenseDesign, design_of
from zerogap.solvers.linear.feature_descent import Point, descend_features, sweep_features
from zerogap.solvers.linear.interior import solve_interior
from zerogap.solvers.linear.normal import WIDEST, RunningGram, cholesky, step_cost
from zerogap.solvers.linear.problem import SMALL, LinearProblem, Solution
from zerogap.solvers.linear.run import Run


def solve_lasso(problem: LinearProblem, start: Solution, run: Run) -> Iterator[Solution]:
    """Candidates, from the cheapest to the most robust."""
    design = problem.design
    slopes = problem.target / problem.ridge
    if (np.abs(design.combine(slopes)) <= problem.penalty * (1 + 1e-12)).all():
        # Under some C no feature is worth a weight, and that answer should be exact.
        yield Solution(np.zeros_like(start.w), slopes)
    chosen = np.ones(len(start.w), np.bool_)
    if step_cost(design) > max(1e5, 8 * design.pass_cost):
        for solution in descend_features(problem, start.w, run):
            yield solution
        chosen = _promising(problem, solution.w != 0, np.abs(design.combine(solution.beta)), 0.9)
    else:
        solution, reached = _by_newton(problem, start.w, run, exact=design.entries <= SMALL)
        if reached or run.stopped:
            yield solution
    while not run.stopped and np.count_nonzero(chosen) <= WIDEST:
        solution = _by_interior(problem, chosen.nonzero()[0], 1e-8, run)
        pull = np.abs(design.combine(solution.beta))
        complete = not (pull[~chosen] > 1).any()
        if complete and design.entries <= SMALL and not run.stopped:
            yield _polished(problem, solution.w)
        yield solution
        if complete:
            # Rounding spoilt the last digits, or hid which weights are zero.
            yield _by_interior(problem, chosen.nonzero()[0], run.tol / 10, run, decide=False)
            return
        chosen = _promising(problem, chosen, pull, 0.98)


def _by_newton(problem: LinearProblem, w: Array, run: Run, *, exact: bool) -> tuple[Solution, bool]:
    """The point reached, and whether it is within the run's gap or, if `exact`, within rounding."""
    point, normal = Point(problem, w), RunningGram(problem.design, 1 / problem.ridge, run)
    gap, allowance = min(run.tol / 2, 1e-9 if exact else 1.0), max(2e6, 600.0 * len(w) ** 2)
    largest, stalls, last, rounding = np.zeros(len(w)), 0, np.inf, 1e-12
    for _ in range(25):
        primal, dual, excess = point.norm(point.w) + point.loss, point.dual(), point.excess()
        stalls, last = stalls + (last - primal <= 1e-13 * primal), primal
        if primal - dual <= gap * primal and (not exact or excess <= 100 * rounding or stalls > 1):
            return point.solution(), True
        if run.stopped or stalls > 1:
            break
        gram, moved = normal.over(point.free), point.w.copy()
        if run.stopped:
            break
        # Updates leave rounding, of either sign, where a feature has lost all its rows.
        largest = np.maximum(largest, gram.diagonal())
        gram = gram + np.triu(gram, 1).T + np.diag(1e-13 * largest)
        rounding = max(1e-12, 4 * EPSILON * np.abs(gram).dot(np.abs(moved)).max())
        aim = max(rounding, 1e-5 * excess, 0.0 if exact else gap / 10)
        terms = problem.penalty, gram.diagonal(), point.gradient, moved, aim
        if sweep_features(DenseDesign(gram), *terms, allowance, run, normal=True) >= allowance:
            moved, allowance = _step_by_interior(point, gram, replace(run, iterations=0)), 0.0
        if point.advance(moved - point.w) is None:
            break
        run.count((primal, dual))
    return point.solution(), False


def _step_by_interior(point: Point, gram: Array, run: Run) -> Array:
    """Where nearly dependent features make descent creep. Newton's model is a lasso on the Cholesky factor."""
    factor, ones = np.tril(cholesky(gram, np.zeros(len(gram)))), np.ones(len(gram))
    target = point.w @ factor + solve_triangular(factor, point.gradient, lower=True, check_finite=False)
    shift, groups = point.problem.shift, point.problem.groups
    model = LinearProblem(design_of(factor.T), target, -np.inf * ones, np.inf * ones, ones, shift, groups)
    return _by_interior(model, np.arange(len(gram)), 1e-8, run).w


def _promising(problem: LinearProblem, kept: Array, pull: Array, least: float) -> Array:
    """`kept`, the thresholds, and a limited number of the other features whose `pull` is over `least`."""
    chosen = kept | (problem.penalty == 0)
    others = (~chosen & (pull > least)).nonzero()[0]
    chosen[others[np.argsort(-pull[others], kind="stable")[: 100 + np.count_nonzero(kept) // 2]]] = True
    return np.asarray(chosen)


def _by_interior(
    problem: LinearProblem, columns: Array, gap: float, run: Run, *, decide: bool = True
) -> Solution:
    matrix, count = problem.design.matrix()[:, columns], len(columns) - len(problem.groups)
    if sp.issparse(matrix):
        matrix = sp.vstack((matrix, sp.eye_array(count, len(columns), format="csr")))
    else:
        matrix = np.vstack((matrix, np.eye(count, len(columns))))
    rows = zip((problem.target, problem.lower, problem.upper, problem.ridge), (0, -1, 1, 0), strict=True)
    target, lower, upper, ridge = (np.append(values, np.full(count, added)) for values, added in rows)
    stacked = LinearProblem(
        design_of(matrix), target, lower, upper, ridge, np.zeros(len(columns)), penalised=False
    )
    solution = solve_interior(stacked, gap, run, decide=decide)
    size, w = len(problem.target), np.zeros(len(problem.shift))
    w[columns] = solution.w
    if decide and not run.stopped:
        w[columns[:count][~solution.settled[:, size:].any(axis=0)]] = 0.0
    return Solution(w, solution.beta[:size])


def _polished(problem: LinearProblem, w: Array) -> Solution:
    """Newton steps, which are exact if `w` has the right signs and the right rows have a loss.

    The dual bound needs Aᵀβ to many more digits than the normal matrix keeps, so they go through an SVD.
    """
    point = Point(problem, w)
    w, beta = point.w, point.beta
    rows, columns = beta.nonzero()[0], ((w != 0) | (problem.penalty == 0)).nonzero()[0]
    root, wanted = np.sqrt(point.stiffness[rows]), problem.penalty * np.sign(w)
    block = problem.design.dense(rows)[:, columns] * root[:, None]
    scales = 1 / np.abs(block).max(axis=0, initial=1e-290)
    if block.size and np.isfinite(block).all():
        left, sizes, right = svd(block * scales, full_matrices=False, lapack_driver="gesvd")
        # The optimum need not be unique, so take the shortest step to one.
        inverse = np.where(sizes > 1e-12 * sizes[0], 1 / sizes, 0.0)
        for _ in range(2):
            step = inverse * right.dot(scales * (problem.design.combine(beta) - wanted)[columns])
            w[columns] += scales * (inverse * step).dot(right)
            beta[rows] -= root * left.dot(step)
    return Solution(w, beta)
