"""Mehrotra's interior-point method for a `LinearProblem`.

Each bound has a slack (β − lower, upper − β) and a price, and their products are driven to zero together.
Eliminating all but w leaves the normal matrix diag(penalty) + AᵀDA, with 1/D = ridge + Σ price/slack.
w is a variable of its own, so a large C, where Aᵀβ cancels badly, costs it no precision.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from zerogap.arrays import EPSILON, Array
from zerogap.runtime.jit import REORDER, compiled
from zerogap.solvers.linear.normal import Solver, factorise, weighted_gram
from zerogap.solvers.linear.problem import LinearProblem, Solution
from zerogap.solvers.linear.run import Run

MOST_ITERATIONS = 200
_FAST = REORDER | {"nnan"}


@dataclass(frozen=True)
class InteriorSolution(Solution):
    settled: Array
    """Which variables are heading for their lower bound (first row) and their upper bound (second)."""

    def on_bounds(self, problem: LinearProblem) -> Solution:
        beta = np.where(self.settled[0], problem.lower, np.where(self.settled[1], problem.upper, self.beta))
        problem.restore_sums(beta, problem.residual(self.w))
        return Solution(self.w, beta)


def solve_interior(problem: LinearProblem, gap: float, run: Run, *, decide: bool) -> InteriorSolution:
    """Iterate to a relative `gap`; with `decide`, go on until it is clear which bounds are active."""
    design, penalty, shift, ridge = problem.design, problem.penalty, problem.shift, problem.ridge
    size = len(problem.target)
    everyone = np.arange(size)
    bounded = np.isfinite((problem.lower, problem.upper)).astype(np.float64)
    beta, w, residual, slack, price = _starting_point(problem, bounded)
    inverse, pull, price_step = np.zeros((3, 2, size))
    scaling, load, step = np.zeros((3, size))
    bounds, infeasibility = max(1.0, bounded.sum()), 1.0
    products = _weigh(bounded, slack, price, ridge, inverse, scaling)
    floor = products * EPSILON**2
    # The last two iterates at which the products had fallen tenfold.
    earlier = latest = slack, price
    milestone, waited = products, 0
    # A group without rows has a column of zeros, whose threshold must stay where it is.
    diagonal = penalty.copy()
    diagonal[problem.features :] = [group.start == group.stop for group in problem.groups]

    def direction(solve: Solver, centre: float, correction: float) -> tuple[Array, Array, float, float]:
        _aim(centre, correction, inverse, step, price_step, scaling, residual, beta, pull, load)
        w_step = solve(design.combine(load) - shift - penalty * w)
        change = design.times(w_step)
        used, curvature = _follow(change, residual, scaling, inverse, pull, price, step, price_step)
        return w_step, change, used, curvature

    def is_done() -> bool:
        objective = max(abs(beta.dot(residual)), (penalty * w).dot(w), beta.dot(ridge * beta))
        if products > max(floor, gap * objective) or infeasibility > 1e-6:
            return False
        if infeasibility > EPSILON:
            # What is left of the first point's infeasibility scales with C, and counts against the dual.
            mismatch = design.combine(beta) - shift - penalty * w
            if mismatch.dot(mismatch) > gap * (objective if problem.penalised else gap):
                return False
        if not decide or products <= max(floor, 1e-6 * gap * objective) or waited > 12:
            return True
        fates = _fates(slack, price, earlier).min(axis=0)[ridge == 0]
        unsettled = fates[fates > 0.2]
        return len(unsettled) <= len(w) and bool((unsettled > 5).all())

    for _ in range(MOST_ITERATIONS):
        if run.stopped or is_done():
            break
        gram = weighted_gram(design, everyone, scaling, run)
        if run.stopped:
            break
        solve = factorise(gram, diagonal)
        _, _, used, curvature = direction(solve, 0.0, 0.0)
        length = 1 / max(1.0, used)
        shrink = min(1.0, max(0.0, 1 - length + length**2 * curvature / (products or 1.0)))
        w_step, change, used, curvature = direction(solve, shrink**3 * products / bounds, 1.0)
        length = 1 / max(1.0, used / 0.995)
        if not math.isfinite(curvature) or length < 1e-12:
            break
        before, slack, price = (slack, price), np.empty_like(slack), np.empty_like(price)
        _advance(length, bounded, ridge, step, price_step, change, *before, slack, price, beta, residual)
        w += length * w_step
        products = _weigh(bounded, slack, price, ridge, inverse, scaling)
        infeasibility, waited = infeasibility * (1 - length), waited + 1
        if products < milestone / 10:
            earlier, latest, milestone, waited = latest, (slack, price), products, 0
        run.count(partial(problem.bounds, w, beta))
    return InteriorSolution(
        w, np.clip(beta, problem.lower, problem.upper), _fates(slack, price, earlier) < 0.5
    )


def _fates(slack: Array, price: Array, earlier: tuple[Array, Array]) -> Array:
    """Far below 1 where a bound is active, and far above where it is not.

    Near the end, one of each slack and its price falls fast while the other holds, so no scale is needed.
    """
    return np.asarray(np.where(price > 0, slack / earlier[0] * (earlier[1] / price), np.inf))


def _starting_point(problem: LinearProblem, bounded: Array) -> tuple[Array, Array, Array, Array, Array]:
    """β in the middle of its box, and prices on the scale that the residuals may come to have."""
    lower, upper, features = problem.lower, problem.upper, problem.features
    w, residual = np.zeros(len(problem.shift)), problem.target.copy()
    for column, group in enumerate(problem.groups, features):
        w[column] = residual[group].sum() / max(1, len(residual[group]))
        residual[group] -= w[column]
    spread, width = np.abs(residual).mean(), upper - lower
    mass = np.abs(problem.shift[features:]).sum()
    if spread == 0 or not bounded.all():
        spread = spread or problem.reach * (mass or 1.0)
        curvature = problem.ridge if problem.ridge.any() else problem.reach
        likely = mass / len(lower) or spread / curvature
        width = np.where(np.isfinite(width), width, 2 * likely)
    beta = np.where(bounded[0], lower + width / 2, np.where(bounded[1], upper - width / 2, 0.0))
    residual -= problem.ridge * beta
    price = bounded * (np.maximum((-residual, residual), 0.0) + spread)
    return beta, w, residual, np.array((width, width)) / 2, price


@compiled(fastmath=_FAST)
def _weigh(bounded: Array, slack: Array, price: Array, ridge: Array, inverse: Array, scaling: Array) -> float:
    """Fill in 1/slack and D, and return Σ slack·price."""
    products = 0.0
    for i in range(len(scaling)):
        low, high = bounded[0, i] / slack[0, i], bounded[1, i] / slack[1, i]
        inverse[0, i], inverse[1, i] = low, high
        scaling[i] = 1.0 / (ridge[i] + price[0, i] * low + price[1, i] * high)
        products += slack[0, i] * price[0, i] + slack[1, i] * price[1, i]
    return products


@compiled(fastmath=_FAST)
def _aim(
    centre: float,
    correction: float,
    inverse: Array,
    step: Array,
    price_step: Array,
    scaling: Array,
    residual: Array,
    beta: Array,
    pull: Array,
    load: Array,
) -> None:
    """Fill in the prices that would make each product `centre`, and where β would go if w stood still."""
    for i in range(len(beta)):
        low = (centre - correction * step[i] * price_step[0, i]) * inverse[0, i]
        high = (centre + correction * step[i] * price_step[1, i]) * inverse[1, i]
        pull[0, i], pull[1, i] = low, high
        load[i] = beta[i] + scaling[i] * (residual[i] + low - high)


@compiled(fastmath=_FAST)
def _follow(
    change: Array,
    residual: Array,
    scaling: Array,
    inverse: Array,
    pull: Array,
    price: Array,
    step: Array,
    price_step: Array,
) -> tuple[float, float]:
    """Fill in the steps that go with a `change` in Aw.

    Returns the largest share of any slack or price that they use up, and Σ Δslack·Δprice.
    """
    primal = dual = curvature = 0.0
    for i in range(len(step)):
        move = scaling[i] * (residual[i] - change[i] + pull[0, i] - pull[1, i])
        low = pull[0, i] - price[0, i] * (1.0 + move * inverse[0, i])
        high = pull[1, i] - price[1, i] * (1.0 - move * inverse[1, i])
        step[i], price_step[0, i], price_step[1, i] = move, low, high
        used = -move * inverse[0, i] if move < 0 else move * inverse[1, i]
        primal = used if used > primal else primal
        used_low, used_high = -low / (price[0, i] + 1e-300), -high / (price[1, i] + 1e-300)
        used = used_low if used_low > used_high else used_high
        dual = used if used > dual else dual
        curvature += move * (low - high)
    return (primal if primal > dual else dual), curvature


@compiled(fastmath=_FAST)
def _advance(
    length: float,
    bounded: Array,
    ridge: Array,
    step: Array,
    price_step: Array,
    change: Array,
    slack: Array,
    price: Array,
    new_slack: Array,
    new_price: Array,
    beta: Array,
    residual: Array,
) -> None:
    for side in range(2):
        signed = length * (1 - 2 * side)
        for i in range(len(beta)):
            new_slack[side, i] = slack[side, i] + signed * bounded[side, i] * step[i]
            new_price[side, i] = price[side, i] + length * price_step[side, i]
    for i in range(len(beta)):
        beta[i] += length * step[i]
        residual[i] -= length * (change[i] + ridge[i] * step[i])
