"""Mehrotra's interior-point method for a `LinearProblem`.

Each bound has a slack (β − lower, upper − β) and a price, and their products are driven to zero together.
Eliminating all but w leaves the normal matrix diag(penalty) + AᵀDA, with 1/D = Σ price/slack. w is a
variable of its own, so a large C, where Aᵀβ cancels badly, costs it no precision.
"""

import math

import numpy as np

from zerogap.arrays import EPSILON, Array
from zerogap.runtime.jit import REORDER, compiled
from zerogap.runtime.limits import Limits
from zerogap.solvers.linear.normal import factorise, weighted_gram
from zerogap.solvers.linear.problem import LinearProblem, Solution

MOST_ITERATIONS = 200
_FAST = REORDER | {"nnan"}


def solve_interior(problem: LinearProblem, gap: float, budget: int, limits: Limits, threads: int) -> Solution:
    """Iterate to a relative `gap`, then put the variables that are heading for a bound on it."""
    design, penalty, shift = problem.design, problem.penalty, problem.shift
    size = len(problem.target)
    everyone = np.arange(size)
    bounded = np.isfinite((problem.lower, problem.upper)).astype(np.float64)
    beta, w, residual, slack, price = _starting_point(problem, bounded)
    inverse, pull, price_step = np.empty((3, 2, size))
    scaling, load, step = np.empty((3, size))
    earlier = slack, price
    bounds, floor, infeasibility, iterations = bounded.sum(), 0.0, 1.0, 0

    def direction(centre: float, correction: float) -> tuple[Array, Array, float, float, float]:
        _aim(centre, correction, inverse, step, price_step, scaling, residual, beta, pull, load)
        w_step = solve(design.combine(load) - shift - penalty * w)
        change = design.times(w_step)
        return w_step, change, *_follow(change, residual, scaling, inverse, pull, price, step, price_step)

    step[:] = price_step[:] = 0.0
    while iterations < min(budget, MOST_ITERATIONS):
        products = _weigh(bounded, slack, price, inverse, scaling)
        floor = floor or products * EPSILON**2
        objective = max(abs(beta.dot(residual)), (penalty * w).dot(w))
        if products <= floor:
            break
        if products <= gap * objective and infeasibility <= 1e-6:
            fates = _fates(slack, price, earlier)
            decided = (
                np.count_nonzero((fates > 0.2).all(axis=0)) <= len(w) and not (abs(fates - 2.6) < 2.4).any()
            )
            if decided or products <= 1e-6 * gap * objective:
                break
        gram = weighted_gram(design, everyone, scaling, limits, threads)
        if limits.expired():
            break
        solve = factorise(gram, penalty)
        _, _, primal, dual, curvature = direction(0.0, 0.0)
        length = 1 / max(1.0, primal, dual)
        shrink = max(0.0, 1 - length + length**2 * curvature / products)
        w_step, change, primal, dual, curvature = direction(min(shrink, 1.0) ** 3 * products / bounds, 1.0)
        length = 1 / max(1.0, max(primal, dual) / 0.995)
        if not math.isfinite(curvature) or length < 1e-8:
            break
        earlier, slack, price = (slack, price), np.empty_like(slack), np.empty_like(price)
        _advance(length, bounded, step, price_step, change, *earlier, slack, price, beta, residual)
        w += length * w_step
        infeasibility *= 1 - length
        iterations += 1

    settled = _fates(slack, price, earlier) < 0.5
    beta = np.where(settled[0], problem.lower, np.where(settled[1], problem.upper, beta))
    np.clip(beta, problem.lower, problem.upper, out=beta)
    problem.restore_sums(beta, residual)
    return Solution(w, beta, iterations)


def _fates(slack: Array, price: Array, earlier: tuple[Array, Array]) -> Array:
    """Far below 1 where a bound is active, and far above where it is not.

    Near the end, one of each slack and its price falls fast while the other holds, so no scale is needed.
    """
    return np.asarray(slack / earlier[0] * (earlier[1] / price))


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
        width = np.where(np.isfinite(width), width, 2 * (mass / len(lower) or spread / problem.reach))
    beta = np.where(bounded[0], lower + width / 2, np.where(bounded[1], upper - width / 2, 0.0))
    price = bounded * (np.maximum((-residual, residual), 0.0) + spread)
    return beta, w, residual, np.array((width, width)) / 2, price


@compiled(fastmath=_FAST)
def _weigh(bounded: Array, slack: Array, price: Array, inverse: Array, scaling: Array) -> float:
    """Fill in 1/slack and D, and return Σ slack·price."""
    products = 0.0
    for i in range(len(scaling)):
        low, high = bounded[0, i] / slack[0, i], bounded[1, i] / slack[1, i]
        inverse[0, i], inverse[1, i] = low, high
        scaling[i] = 1.0 / (price[0, i] * low + price[1, i] * high)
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
) -> tuple[float, float, float]:
    """Fill in the steps that go with a `change` in Aw.

    Returns the largest share of a slack, and of a price, that they use up, and Σ Δslack·Δprice.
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
    return primal, dual, curvature


@compiled(fastmath=_FAST)
def _advance(
    length: float,
    bounded: Array,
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
        residual[i] -= length * change[i]
