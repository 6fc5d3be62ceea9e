"""Crammer and Singer's problem, with one row of W for each class:

    minimise ½‖W‖² + Σᵢ costᵢ · maxₘ (1[m ≠ yᵢ] + wₘᵀaᵢ − w_yᵢᵀaᵢ)

Its dual has W = βᵀA, where each row of β sums to 0, and is at most costᵢ in its own class and 0 in the others.
Coordinate descent optimises one row of β at a time. Where that is slow, an interior-point method
factorises a matrix with a block for each pair of classes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from zerogap.arrays import Array
from zerogap.runtime.jit import compiled
from zerogap.solvers.linear.descent import LONGEST_ROUND, add_row, dot_row, prepared, shuffle
from zerogap.solvers.linear.design import Design
from zerogap.solvers.linear.interior import MOST_ITERATIONS
from zerogap.solvers.linear.normal import Solver, factor_cost, factorise, weighted_gram
from zerogap.solvers.linear.pace import Pace
from zerogap.solvers.linear.problem import Solution
from zerogap.solvers.linear.rotation import bases, narrowing_cost
from zerogap.solvers.linear.run import Run


@dataclass(frozen=True)
class MulticlassProblem:
    design: Design
    own: Array
    """True at each row's class."""
    costs: Array
    features: int
    """A column after these is the constant of an unpenalised intercept."""

    @cached_property
    def penalty(self) -> Array:
        return (np.arange(self.design.shape[1]) < self.features).astype(np.float64)

    def scores(self, w: Array) -> Array:
        return np.asarray(self.design.matrix() @ w.T)

    def combine(self, beta: Array) -> Array:
        return np.ascontiguousarray((self.design.matrix().T @ beta).T)

    def bounds(self, w: Array, scores: Array, beta: Array, implied: Array) -> tuple[float, float]:
        """The primal, and the dual less a guess at the price of balancing an unpenalised intercept."""
        loss = (scores + ~self.own).max(axis=1) - scores[self.own]
        imbalance = (1 + np.abs(w[:, self.features :])) * np.abs(implied[:, self.features :])
        dual = beta[self.own].sum() - np.vdot(implied * self.penalty, implied) / 2 - imbalance.sum()
        return float(np.vdot(w * self.penalty, w) / 2 + self.costs.dot(loss)), float(dual)


def solve_multiclass(problem: MulticlassProblem, start: Solution, run: Run) -> Iterator[Solution]:
    """Candidates, from the cheapest to the most robust."""
    design, (size, classes) = problem.design, problem.own.shape
    wide = size < problem.features
    gram_cost = size**3 / 50 if wide else design.gram_cost
    step = classes**2 / 2 * (gram_cost + 2e4) + factor_cost(classes * min(design.shape))
    cost = 25 * step + (narrowing_cost(design) if wide else 0.0)
    if cost > 2e7:
        yield from _by_descent(problem, start, run, cost / (classes * design.pass_cost))
    if cost < np.inf:
        for basis in bases(design, problem.features, run):
            features = basis.design.shape[1] - (design.shape[1] - problem.features)
            gap = run.tol / 2 if cost > 2e7 else min(run.tol / 2, 1e-12)
            solution = _by_interior(replace(problem, design=basis.design, features=features), gap, run)
            yield Solution(np.array([basis.lift(w) for w in solution.w]), solution.beta)


def _by_interior(problem: MulticlassProblem, gap: float, run: Run) -> Solution:
    """Mehrotra's method on the shares cost·own − β, priced by each class's distance from the top score."""
    own, (size, classes) = problem.own, problem.own.shape
    everyone = np.arange(size)
    w, scores = np.zeros((classes, problem.design.shape[1])), np.zeros(own.shape)
    share, price = np.outer(problem.costs, np.full(classes, 1 / classes)), 1.0 + own

    def centred(values: Array) -> Array:
        # One weight in a row can dwarf the rest, so its value is taken out before averaging.
        values = values - values[everyone, heaviest, None]
        return np.asarray(values - np.einsum("ij,ij->i", values, portion)[:, None])

    def direction(wanted: Array) -> tuple[Array, Array, Array, float]:
        right = implied - problem.combine(scaling * centred(wanted)) - problem.penalty * w
        w_step = solve(right.ravel()).reshape(w.shape)
        w_step -= w_step.mean(axis=0)
        relative = centred(wanted + problem.scores(w_step))
        share_step, price_step = scaling * relative, wanted - relative
        return w_step, share_step, price_step, -min((share_step / share).min(), (price_step / price).min())

    best, smallest = Solution(w, np.zeros(own.shape)), np.inf
    for _ in range(MOST_ITERATIONS):
        beta = -share * ~own
        beta[own] = -beta.sum(axis=1)
        implied, products = problem.combine(beta), np.vdot(share, price)
        primal, dual = bounds = problem.bounds(w, scores, beta, implied)
        if primal - dual < smallest:
            best, smallest = Solution(w, beta), primal - dual
        if run.stopped or not (smallest > gap * primal and products > 1e-3 * gap * primal):
            break
        scaling = share / price
        portion, heaviest = scaling / scaling.sum(axis=1, keepdims=True), scaling.argmax(axis=1)
        solve = _factorised(problem, scaling, portion, run)
        if run.stopped:
            break
        _, share_step, price_step, used = direction(-price)
        length = 1 / max(1.0, used)
        shrink = np.vdot(share + length * share_step, price + length * price_step) / products
        wanted = (shrink**3 * products / own.size - share_step * price_step) / share - price
        w_step, share_step, price_step, used = direction(wanted)
        length = 1 / max(1.0, used / 0.99)
        w, share, price = w + length * w_step, share + length * share_step, price + length * price_step
        scores = problem.scores(w)
        run.count(bounds)
    return best


def _factorised(problem: MulticlassProblem, scaling: Array, portion: Array, run: Run) -> Solver:
    (size, classes), width = scaling.shape, problem.design.shape[1]
    blocks, everyone = np.zeros((classes, width, classes, width)), np.arange(size)
    for first, second in combinations(range(classes), 2):
        if run.limits.expired():
            break
        gram = weighted_gram(problem.design, everyone, scaling[:, first] * portion[:, second], run)
        blocks[first, :, first] += gram
        blocks[second, :, second] += gram
        blocks[first, :, second] = -gram - np.triu(gram, 1).T
    return factorise(blocks.reshape(classes * width, -1), np.tile(problem.penalty, classes))


def _by_descent(problem: MulticlassProblem, start: Solution, run: Run, passes: float) -> Iterator[Solution]:
    design, features, classes = problem.design, problem.features, problem.own.shape[1]
    marks, flat, norms = prepared(design, features)
    # Any larger curvature gives a valid step, and the floor keeps a row of zeros from overflowing.
    inverse = 1 / np.maximum(norms, 1e-3 / problem.costs)
    upper, beta = problem.own * problem.costs[:, None], start.beta.copy()
    w, anchor = problem.combine(beta) * marks, start.w[:, features:] / marks[features:]
    w[:, features:] += anchor
    active, whole = np.ones(beta.shape, np.bool_), classes * (design.entries + 10.0 * len(beta))
    pace, solution, scratch = Pace(run.tol), start, np.empty((2, classes))
    while not run.stopped:
        order = (active.sum(axis=1) > 1).nonzero()[0]
        allowance = min(LONGEST_ROUND, whole * max(1.0, pace.work / 3))
        arguments = upper, inverse, active, order, beta, w, anchor, scratch
        pace.work += 0.5 + _sweep_rows(*flat, *arguments, run.iterations, pace.aim, allowance) / whole
        solution = Solution(w * marks, beta.copy())
        scores = problem.scores(solution.w)
        implied = problem.combine(beta) if anchor.size else w
        close = pace.is_close(*problem.bounds(solution.w, scores, beta, implied))
        run.count(pace.bounds)
        if close:
            yield solution
        if pace.is_hopeless(passes):
            break
        scores += ~problem.own
        active = scores >= scores.min(axis=1, where=beta < upper, initial=np.inf, keepdims=True)
    yield solution


@compiled
def _sweep_rows(
    starts: Array,
    columns: Array,
    values: Array,
    upper: Array,
    inverse: Array,
    active: Array,
    order: Array,
    beta: Array,
    w: Array,
    anchor: Array,
    scratch: Array,
    state: int,
    aim: float,
    allowance: float,
) -> float:
    """Optimise each row over its active classes until the gap met is under `aim`. Returns the work done."""
    work, classes, score, wish = 0.0, len(w), scratch[0], scratch[1]
    while work < allowance:
        state = shuffle(order, len(order), state)
        gap = 0.0
        for row in order:
            top = -np.inf
            for m in range(classes):
                if active[row, m]:
                    score[m] = dot_row(starts, columns, values, row, w[m]) + (upper[row, m] == 0)
                    top = score[m] if score[m] > top else top
                    wish[m] = beta[row, m] - inverse[row] * score[m]
                    work += 10.0 + classes / 4 + (starts[row + 1] - starts[row])
            # Michelot's projection: raise the level until the classes under their bounds make the sum 0.
            level, earlier = -np.inf, classes + 1
            while True:
                total, below = 0.0, 0
                for m in range(classes):
                    under = active[row, m] and wish[m] + level < upper[row, m]
                    total += wish[m] if under else upper[row, m]
                    below += under
                if not 0 < below < earlier:
                    break
                level, earlier = -total / below, below
            for m in range(classes):
                if active[row, m]:
                    gap += (upper[row, m] - beta[row, m]) * (top - score[m])
                    new = wish[m] + level if wish[m] + level < upper[row, m] else upper[row, m]
                    if new != beta[row, m]:
                        add_row(starts, columns, values, row, new - beta[row, m], w[m])
                        beta[row, m] = new
        for m in range(anchor.size):
            w[m, -1], anchor[m, 0] = 2 * w[m, -1] - anchor[m, 0], w[m, -1]
        if gap <= aim:
            break
    return work
