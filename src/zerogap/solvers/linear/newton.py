"""Newton's method on the primal, for losses that are squared or have been smoothed.

Give each β a stiffness σ and a centre. Its best response to a residual r is then β = clip(centre + σr),
the primal has the gradient penalty·w + shift − Aᵀβ, and its Hessian is the normal matrix of the rows whose
β is free. The primal is piecewise quadratic, so with an exact line search the method ends at its minimum.
A squared loss has σ = 1/ridge and no centre; for a hinge, this is one step of the method of multipliers.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from zerogap.arrays import EPSILON, Array
from zerogap.runtime.jit import REORDER, compiled
from zerogap.solvers.linear.normal import RunningGram, factorise
from zerogap.solvers.linear.problem import LinearProblem, Solution
from zerogap.solvers.linear.run import Run

Hessian = Callable[[Array, Array], Array]
"""Given which rows are free and a right-hand side, solves with the Hessian."""


def minimise(
    problem: LinearProblem,
    stiffness: Array,
    start: Solution,
    run: Run,
    *,
    steps: int,
    gap: float = 0.0,
    progress: float = 0.0,
    factorising: bool = True,
) -> Solution:
    """From `start.w`, with `start.beta` as the centre.

    It stops at the minimum, at a relative `gap`, once a step gains under `progress` of the objective, or
    after `steps` steps.
    """
    design, penalty, lower, upper = problem.design, problem.penalty, problem.lower, problem.upper
    hessian = (_factorised if factorising else _iterative)(problem, stiffness, run)
    w, centre = start.w.copy(), start.beta
    residual = problem.residual(w)
    beta, free = np.empty(len(residual)), np.zeros(len(residual), np.bool_)
    change, length, gain, exact = np.zeros(len(residual)), 0.0, np.inf, 0
    for remaining in range(steps, -1, -1):
        loss, switched = respond(length, change, residual, centre, stiffness, lower, upper, beta, free)
        pull = penalty * w + problem.shift
        gradient = pull - design.combine(beta)
        value = abs(w.dot(pull + problem.shift) / 2 + loss + problem.constant)
        if remaining == 0 or run.stopped or gain <= progress * value:
            break
        if gap and _distance(problem, gradient) <= gap * value:
            break
        direction = hessian(free, -gradient)
        change, slope = design.times(direction), gradient.dot(direction)
        if run.limits.expired() or not -np.inf < slope < 0:
            break
        exact = exact + 1 if factorising and length == 1 and not switched else 0
        if exact and (-slope <= EPSILON**1.5 * value or exact > 2):
            # At the minimum. A large σ magnifies the rounding of w, so the last step goes to β directly.
            return Solution(w + direction, np.clip(beta - free * stiffness * change, lower, upper))
        curvature = direction.dot(penalty * direction)
        length = _search(slope, curvature, change, residual, centre, stiffness, lower, upper, beta, 1.0)
        w += length * direction
        gain = -slope * length
        run.count(partial(problem.bounds, w, beta))
    return Solution(w, beta)


def rescaled(problem: LinearProblem, w: Array, residual: Array) -> tuple[Array, float]:
    """The best multiple of w, and its primal. Under a large C, a little more w clears much of the loss."""
    stiffness = 1 / (
        problem.ridge if problem.smooth else 1e-13 * problem.target_scale / (problem.upper - problem.lower)
    )
    beta = np.minimum(np.maximum(stiffness * residual, problem.lower), problem.upper)
    change, curvature = problem.target - residual, problem.squared_length(w)
    slope, primal = curvature + problem.shift.dot(w) - beta.dot(change), problem.primal(w, residual)
    if not slope < 0:
        return w, primal
    bounds, centre = (problem.lower, problem.upper), np.zeros_like(beta)
    length = _search(slope, curvature, change, residual, centre, stiffness, *bounds, beta, 1e-3)
    longer = (1 + length) * w
    moved = problem.primal(longer, residual - length * change)
    return (longer, moved) if moved < primal else (w, primal)


def _distance(problem: LinearProblem, gradient: Array) -> float:
    """The duality gap, ½‖gradient‖², plus a guess at what restoring the groups' sums will add to it."""
    features = gradient[: problem.features]
    if not problem.groups:
        return float(features.dot(features) / 2)
    drift = np.abs(gradient[problem.features :]).sum()
    return float(features.dot(features) + drift * (drift * problem.reach + np.abs(problem.target).mean()))


def _floor(problem: LinearProblem, stiffness: Array) -> Array:
    """The penalty, with a trace of curvature for a threshold whose group may have no free row."""
    return np.asarray(problem.penalty + (1 - problem.penalty) * (1e-12 * stiffness.min()))


def _factorised(problem: LinearProblem, stiffness: Array, run: Run) -> Hessian:
    normal, diagonal = RunningGram(problem.design, stiffness, run), _floor(problem, stiffness)
    solve = None

    def hessian(free: Array, right: Array) -> Array:
        nonlocal solve
        if solve is None or (free != normal.held).any():
            solve = factorise(normal.over(free), diagonal)
        return solve(right)

    return hessian


def _iterative(problem: LinearProblem, stiffness: Array, run: Run) -> Hessian:
    """Conjugate gradients, stopped once the quadratic model's decrease levels off."""
    floor = _floor(problem, stiffness)

    def hessian(free: Array, right: Array) -> Array:
        rows = free.nonzero()[0]
        design, weights = problem.design.take(rows), stiffness[rows]
        # The full diagonal would spoil the cluster of eigenvalues at 1.
        inverse = 1 / (floor + 0.01 * design.squared().combine(weights))
        solution, remainder = np.zeros_like(right), right.copy()
        direction = inverse * remainder
        size, decrease = remainder.dot(direction), 0.0
        for count in range(1, 2001):
            image = floor * direction + design.combine(weights * design.times(direction))
            length = size / direction.dot(image)
            if not 0 < length < np.inf or run.limits.expired():
                break
            solution += length * direction
            remainder -= length * image
            decrease += length * size
            if count * length * size <= 0.02 * decrease:
                break
            scaled = inverse * remainder
            size, earlier = remainder.dot(scaled), size
            direction = scaled + size / earlier * direction
        return solution

    return hessian


@compiled(fastmath=REORDER - {"contract"})
def respond(
    length: float,
    change: Array,
    residual: Array,
    centre: Array,
    stiffness: Array,
    lower: Array,
    upper: Array,
    beta: Array,
    free: Array,
) -> tuple[float, int]:
    """Move the residuals along, and fill in β. Returns the loss, and how many rows came or went."""
    loss, switched = 0.0, 0
    for i in range(len(beta)):
        moved = residual[i] - length * change[i]
        wish = centre[i] + stiffness[i] * moved
        value = wish if wish > lower[i] else lower[i]
        value = value if value < upper[i] else upper[i]
        inside = (wish > lower[i]) & (wish < upper[i])
        switched += inside != free[i]
        residual[i], beta[i], free[i] = moved, value, inside
        loss += value * moved - 0.5 * (value - centre[i]) * (value - centre[i]) / stiffness[i]
    return loss, switched


@compiled(fastmath=REORDER)
def _search(
    slope: float,
    curvature: float,
    change: Array,
    residual: Array,
    centre: Array,
    stiffness: Array,
    lower: Array,
    upper: Array,
    beta: Array,
    length: float,
) -> float:
    """The step at which the primal stops falling, from a first `length`, by Newton's method inside a bracket."""
    short, long = 0.0, np.inf
    for _ in range(60):
        first, second = slope + length * curvature, curvature
        for i in range(len(beta)):
            wish = centre[i] + stiffness[i] * (residual[i] - length * change[i])
            value = wish if wish > lower[i] else lower[i]
            value = value if value < upper[i] else upper[i]
            first -= (value - beta[i]) * change[i]
            second += stiffness[i] * change[i] * change[i] * (value == wish)
        if abs(first) <= -1e-3 * slope or long - short <= 1e-6 * short:
            break
        if first < 0:
            short = length
        else:
            long = length
        length -= first / second
        if not short < length < long:
            length = (
                4 * short
                if long == np.inf
                else 0.9 * short + 0.1 * long
                if short == 0
                else (short + long) / 2
            )
    return length
