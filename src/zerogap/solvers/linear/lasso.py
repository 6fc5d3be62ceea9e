"""A squared-loss `LinearProblem` with ‖w‖₁ in place of ½‖w‖². Its dual asks that |Aᵀβ| ≤ 1.

Wide data goes to a proximal Newton method, whose steps are lassos solved by coordinate descent over the
features. And since |wⱼ| is the largest uwⱼ with |u| ≤ 1, the penalty is just one more hinge row per
feature: so the interior-point method solves narrow data, and the likely features wherever descent stalls.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from zerogap.arrays import Array
from zerogap.runtime.jit import compiled
from zerogap.solvers.linear.descent import LONGEST_ROUND, add_row, dot_row, shuffle
from zerogap.solvers.linear.design import design_of
from zerogap.solvers.linear.interior import solve_interior
from zerogap.solvers.linear.normal import WIDEST, factor_cost, step_cost
from zerogap.solvers.linear.pace import Pace
from zerogap.solvers.linear.problem import SMALL, LinearProblem, Solution
from zerogap.solvers.linear.run import Run


def solve_lasso(problem: LinearProblem, start: Solution, run: Run) -> Iterator[Solution]:
    """Candidates, from the cheapest to the most robust."""
    design = problem.design
    slopes = _response(problem, problem.target)
    if (np.abs(design.combine(slopes)) <= problem.penalty * (1 + 1e-12)).all():
        # Under some C no feature is worth a weight, and that answer should be exact.
        yield Solution(np.zeros_like(start.w), slopes)
    chosen = np.ones(len(start.w), np.bool_)
    if step_cost(design) > max(1e5, 5 * design.pass_cost):
        for solution in _by_descent(problem, start.w, run):
            yield solution
        chosen = _promising(problem, solution.w != 0, np.abs(design.combine(solution.beta)), 0.9)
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


def _response(problem: LinearProblem, residual: Array) -> Array:
    return np.asarray(np.clip(residual / problem.ridge, problem.lower, problem.upper))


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
    """One Newton step, which is exact if `w` has the right signs and the right rows have a loss."""
    beta = _response(problem, problem.residual(w))
    rows, columns = beta.nonzero()[0], ((w != 0) | (problem.penalty == 0)).nonzero()[0]
    block = problem.design.dense(rows)[:, columns]
    weighted = block / problem.ridge[rows, None]
    pull = (problem.design.combine(beta) - problem.penalty * np.sign(w))[columns]
    hessian, w = weighted.T @ block, w.copy()
    if len(columns) and np.isfinite(hessian).all() and np.isfinite(pull).all():
        # The optimum need not be unique, so take the shortest step to one.
        step = np.linalg.lstsq(hessian, pull, rcond=1e-13)[0]
        w[columns] += step
        beta[rows] -= weighted @ step
    return Solution(w, beta)


def _by_descent(problem: LinearProblem, w: Array, run: Run) -> Iterator[Solution]:
    design, penalty = problem.design, problem.penalty
    if "transposed" not in design.memo:
        design.memo["transposed"] = design_of(design.matrix().T)
    pace, w, residual = Pace(run.tol), w.copy(), problem.residual(w)

    def objective(w: Array, residual: Array) -> float:
        return float(penalty.dot(np.abs(w)) + _response(problem, residual).dot(residual) / 2)

    while True:
        beta, primal = _response(problem, residual), objective(w, residual)
        gradient = design.combine(beta)
        pull = np.abs(gradient)
        excess = np.where(w == 0, np.maximum(pull - penalty, 0.0), np.abs(gradient - penalty * np.sign(w)))
        shrunk = beta / max(1.0, pull.max())
        dual = shrunk.dot(problem.target - problem.ridge * shrunk / 2) - abs(
            ((1 - penalty) * w).dot(gradient)
        )
        if pace.is_close(primal, dual):
            yield Solution(w.copy(), beta)
        columns = _promising(problem, w != 0, pull, 1.0).nonzero()[0]
        share = len(columns) / len(w)
        alternative = 30 * (factor_cost(len(columns)) + share * design.gram_cost + design.pass_cost)
        if run.stopped or pace.is_hopeless(alternative / design.pass_cost):
            break
        rows = beta.nonzero()[0]
        root = 1 / np.sqrt(problem.ridge[rows])
        block = design_of(design.memo["transposed"].take(columns).matrix()[:, rows]).scaled(root)
        moved, inverse = w[columns], 1 / (block.squared_norms(len(rows)) + 1e-12)
        allowance = min(LONGEST_ROUND, 300.0 * block.entries + 1e4)
        arguments = penalty[columns], inverse, np.arange(len(columns)), moved, root * residual[rows]
        work = _sweep_features(*block.flat(), *arguments, run.iterations, 0.1 * excess.max(), allowance)
        pace.work += 2 + work / (1 + design.entries)
        step = np.zeros_like(w)
        step[columns] = moved - w[columns]
        change = design.times(step)
        expected = penalty.dot(np.abs(w + step) - np.abs(w)) - gradient.dot(step)
        for length in 0.5 ** np.arange(40):
            if objective(w + length * step, residual - length * change) <= primal + 0.01 * length * expected:
                break
        else:
            break
        w += length * step
        residual -= length * change
        run.count(pace.bounds)
    yield Solution(w, beta)


@compiled
def _sweep_features(
    starts: Array,
    columns: Array,
    values: Array,
    penalty: Array,
    inverse: Array,
    order: Array,
    w: Array,
    residual: Array,
    state: int,
    aim: float,
    allowance: float,
) -> float:
    """Lower ½‖residual‖² + Σ penalty·|w| until no pull is off by over `aim`. Returns the entries visited."""
    work = 0.0
    while work < allowance:
        state = shuffle(order, len(order), state)
        worst = 0.0
        for feature in order:
            wish = w[feature] + inverse[feature] * dot_row(starts, columns, values, feature, residual)
            cut = inverse[feature] * penalty[feature]
            new = wish - cut if wish > cut else wish + cut if wish < -cut else 0.0
            if new != w[feature]:
                add_row(starts, columns, values, feature, w[feature] - new, residual)
                force = abs(new - w[feature]) / inverse[feature]
                worst, w[feature] = force if force > worst else worst, new
            work += 10.0 + (starts[feature + 1] - starts[feature])
        if worst <= aim:
            break
    return work
