"""Coordinate descent over the features, for the squared hinge with ‖w‖₁.

A round minimises the loss over the likely features and the rows near the margin. A large C would leave descent
creeping among the many w that have no loss, so the rounds are those of the method of multipliers: each keeps
a share of C, tethered to the last β. The share follows whichever side of the gap lags: more of it settles the
rows sooner, and less of it the features.
"""

from collections.abc import Iterator

import numpy as np

from zerogap.arrays import Array
from zerogap.runtime.jit import REORDER, compiled, helper
from zerogap.solvers.linear.design import Design
from zerogap.solvers.linear.newton import respond
from zerogap.solvers.linear.normal import factor_cost
from zerogap.solvers.linear.pace import Pace
from zerogap.solvers.linear.problem import LinearProblem, Solution
from zerogap.solvers.linear.run import Run
from zerogap.solvers.linear.sweeps import LONGEST_ROUND, add_row, coast, shuffle

_MOST_SWEEPS = 300


class Point:
    """w, with the multipliers that answer it: β = clip(centre + stiffness·residual)."""

    def __init__(self, problem: LinearProblem, w: Array) -> None:
        self.problem, self.w = problem, w.copy()
        self.residual = problem.residual(w) if w.any() else problem.target.copy()
        self.beta, self.free = np.zeros_like(self.residual), np.zeros(len(self.residual), np.bool_)
        self.tether(1.0)

    def tether(self, share: float) -> None:
        """Keep this `share` of C, and make up for the rest with the present β."""
        self.stiffness, self.centre = share / self.problem.ridge, (1 - share) * self.beta
        self._respond(0.0, np.zeros_like(self.beta))
        self.gradient = self.problem.design.combine(self.beta)

    def _respond(self, length: float, change: Array) -> None:
        terms = self.centre, self.stiffness, self.problem.lower, self.problem.upper
        self.loss = respond(length, change, self.residual, *terms, self.beta, self.free)[0]

    def norm(self, w: Array) -> float:
        return float(np.abs(w[: self.problem.features]).sum())

    def excess(self) -> float:
        """How far the gradient is from a subgradient of the penalty."""
        penalty = self.problem.penalty
        return float((np.abs(self.gradient - penalty * np.sign(self.w)) - penalty * (self.w == 0)).max())

    def dual(self) -> float:
        """The bound of β shrunk to be feasible, less a guess at the price of balancing a threshold."""
        problem, features = self.problem, self.problem.features
        shrunk = self.beta / max(1.0, np.abs(self.gradient).max())
        imbalance = abs(self.w[features:].dot(self.gradient[features:]))
        return float(shrunk.dot(problem.target - problem.ridge * shrunk / 2) - imbalance)

    def advance(self, step: Array) -> Array | None:
        """Take as much of `step` as gains. Returns all of its change in the scores, or None if none gains."""
        change, before, taken = self.problem.design.times(step), self.norm(self.w) + self.loss, 0.0
        expected = self.norm(self.w + step) - self.norm(self.w) - self.gradient.dot(step)
        for length in 0.5 ** np.arange(30):
            self._respond(length - taken, change)
            moved, taken = self.w + length * step, length
            if self.norm(moved) + self.loss <= before * (1 + 1e-14) + 0.01 * length * expected:
                self.w, self.gradient = moved, self.problem.design.combine(self.beta)
                return change
        self._respond(-taken, change)
        return None

    def solution(self) -> Solution:
        return Solution(self.w, self.beta.copy())


def descend_features(problem: LinearProblem, w: Array, run: Run) -> Iterator[Solution]:
    """Yield each point whose gap looks small enough, and the best one reached."""
    design, point, pace = problem.design, Point(problem, w), Pace(run.tol)
    pull = np.abs(point.gradient).max()
    share = 1.0 if pull < 40 else 8 / pull
    # A warm start's β is worth a tether, once it is feasible.
    point.beta *= w.any() / max(1.0, pull)
    # A round watches the rows this near the margin, and any that has ever crossed it unwatched.
    near, surprising = np.inf, np.zeros(len(point.beta), np.bool_)
    best, gap = point.solution(), 1.0
    while not run.stopped:
        point.tether(share)
        shortfall = problem.target * (point.residual + point.centre / point.stiffness)
        watched = surprising | (shortfall > -near)
        step, sweeps, work = _step(point, watched.nonzero()[0], shortfall, gap, run)
        if (change := point.advance(step)) is None:
            break
        near = max(2 * change.std(), 0.5 * min(near, 1.0))
        surprising |= ~watched & (shortfall > problem.target * change)
        (longer, primal), dual = _rescaled(point, run.tol), point.dual()
        best = Solution(
            longer if primal < pace.bounds[0] else best.w,
            point.beta.copy() if dual > pace.bounds[1] else best.beta,
        )
        pace.work += 3 + work / (1 + design.entries)
        close = pace.is_close(min(primal, pace.bounds[0]), max(dual, pace.bounds[1]))
        run.count(pace.bounds)
        if close:
            yield best
        gap = 1 - dual / primal
        saddle = point.norm(point.w) + point.beta.dot(point.residual - problem.ridge * point.beta / 2)
        rows_lag, easy = primal - saddle > 0.2 * (primal - dual), sweeps < _MOST_SWEEPS / 2
        if easy and share < 1 and (rows_lag or gap > 0.1):
            share = min(1.0, 3 * share)
            continue
        if not rows_lag and sweeps >= _MOST_SWEEPS:
            share /= 2
        held = int(np.count_nonzero(point.w))
        alternative = factor_cost(held) + held / len(w) * design.gram_cost + design.pass_cost
        if pace.is_hopeless(400 * alternative / design.pass_cost):
            break
    yield best


def _step(point: Point, rows: Array, shortfall: Array, gap: float, run: Run) -> tuple[Array, float, float]:
    """A move of w that lowers the loss of `rows`, the sweeps that it took, and the entries that they visited."""
    problem, excess = point.problem, point.excess()
    likely = np.abs(point.gradient) >= problem.penalty * 0.9
    columns, root = (likely | (point.w != 0)).nonzero()[0], np.sqrt(point.stiffness[rows])
    block = problem.design.transposed(rows, columns, problem.target[rows] * root)
    moved, whole = point.w[columns], block.entries + 10.0 * len(columns) + 1
    terms = problem.penalty[columns], block.squared_norms(len(rows)), root * shortfall[rows]
    aim = 0.1 * min(excess, gap)
    work = sweep_features(block, *terms, moved, aim, _MOST_SWEEPS * whole, run, normal=False)
    step = np.zeros_like(point.w)
    step[columns] = moved - point.w[columns]
    return step, work / whole, work


def _rescaled(point: Point, tol: float) -> tuple[Array, float]:
    """w, or a little more of it if that clears the loss that a large C magnifies; and its primal."""
    problem = point.problem
    margins, norm = 1 - problem.target * point.residual, point.norm(point.w)
    factors = (1.0, (1 + tol / 100) / margins.min()) if 0.9 < margins.min() < 1 else (1.0,)
    primal, factor = min(
        (k * norm + (np.maximum(1 - k * margins, 0) ** 2).dot(0.5 / problem.ridge), k) for k in factors
    )
    return factor * point.w, float(primal)


def sweep_features(
    matrix: Design,
    penalty: Array,
    curvature: Array,
    state: Array,
    w: Array,
    aim: float,
    allowance: float,
    run: Run,
    *,
    normal: bool,
) -> float:
    """Move w until no pull is off by over `aim`, or the `allowance` of entries is spent. Returns those visited.

    The matrix has a row for each feature. If it is the `normal` matrix, `state` is the pull on each feature;
    otherwise the loss is ½‖max(state, 0)‖².
    """
    fixed = *matrix.flat(), normal, penalty, 1 / np.maximum(curvature, 1e-290), np.arange(len(w))
    moving, work, streak = (w, w.copy(), state.copy(), state.copy()), 0.0, 1
    while streak and work < allowance and not run.limits.expired():
        spent, streak = _sweep(*fixed, *moving, streak, int(work), aim, min(allowance - work, LONGEST_ROUND))
        work += spent
    return work


@helper(fastmath=REORDER, allocates=False)
def _dot_positive(starts: Array, columns: Array, values: Array, row: int, state: Array) -> float:
    first, last = starts[row], starts[row + 1]
    total = 0.0
    if len(columns) == 0:
        for k in range(last - first):
            total += values[first + k] * (state[k] if state[k] > 0 else 0.0)
    else:
        for k in range(first, last):
            entry = state[columns[k]]
            total += values[k] * (entry + abs(entry))
        total /= 2
    return total


@helper(fastmath=REORDER, allocates=False)
def _rise(normal: bool, penalty: Array, w: Array, earlier: Array, state: Array, former: Array) -> float:
    """How much higher the objective is than at the `earlier` w, whose state was the `former`."""
    total = 0.0
    for j in range(len(w)):
        total += penalty[j] * (abs(w[j]) - abs(earlier[j]))
    if normal:
        for j in range(len(w)):
            total -= 0.5 * (w[j] - earlier[j]) * (state[j] + former[j])
    else:
        for i in range(len(state)):
            now, then = state[i] if state[i] > 0 else 0.0, former[i] if former[i] > 0 else 0.0
            total += 0.5 * (now - then) * (now + then)
    return total


@compiled(allocates=False)
def _sweep(
    starts: Array,
    columns: Array,
    values: Array,
    normal: bool,
    penalty: Array,
    inverse: Array,
    order: Array,
    w: Array,
    earlier: Array,
    state: Array,
    former: Array,
    streak: int,
    seed: int,
    aim: float,
    allowance: float,
) -> tuple[float, int]:
    """Returns the entries visited, and the streak, which is 0 once the aim is met."""
    work = 0.0
    while work < allowance:
        seed = shuffle(order, len(order), seed)
        coast(w, earlier, streak)
        coast(state, former, streak)
        worst = 0.0
        for place in range(len(order)):
            feature = np.uint64(order[place])
            pull = state[feature] if normal else _dot_positive(starts, columns, values, feature, state)
            old = w[feature]
            wish, cut = old + inverse[feature] * pull, inverse[feature] * penalty[feature]
            new = wish - cut if wish > cut else wish + cut if wish < -cut else 0.0
            work += 10.0 + (starts[feature + np.uint64(1)] - starts[feature])
            if new != old:
                add_row(starts, columns, values, feature, old - new, state)
                force = abs(new - old) / inverse[feature]
                worst, w[feature] = force if force > worst else worst, new
        if worst <= aim:
            return work, 0
        streak = streak + 1 if _rise(normal, penalty, w, earlier, state, former) < 0 else 1
    return work, streak
