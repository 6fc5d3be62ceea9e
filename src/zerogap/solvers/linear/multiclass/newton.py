"""The method of multipliers for Crammer–Singer, with Newton's method inside.

Tethered to their last values with a stiffness σ, a row's shares answer its scores z with the projection of
centre + σz onto the simplex. The primal is then piecewise quadratic, and only rows in which classes tie add to its
Hessian. Those are few, and tie few classes, so a step costs far less than an interior point's.
"""

from collections.abc import Iterator

import numpy as np

from zerogap.arrays import Array
from zerogap.runtime.jit import compiled
from zerogap.solvers.linear.multiclass.problem import MulticlassProblem, water_level
from zerogap.solvers.linear.normal import weighted_gram
from zerogap.solvers.linear.problem import Solution
from zerogap.solvers.linear.run import Run

_MOST_STEPS = 150


class _Tethered:
    """The loss with each row's shares tethered to a `centre`, and their answer to the scores at w."""

    def __init__(self, problem: MulticlassProblem, w: Array, centre: Array, stiffness: Array) -> None:
        self.problem, self.w, self.centre, self.stiffness = problem, w, centre, stiffness
        self.scores, self.beta, self.ties = problem.scores(w), np.empty_like(centre), np.empty_like(centre)
        self._respond(0.0, self.scores)

    def _respond(self, length: float, change: Array) -> tuple[float, float]:
        rows = self.centre, self.stiffness, self.problem.costs, self.problem.labels
        filled = self.beta, self.ties, np.empty(len(self.w))
        pull, bend, self.slack = _respond(length, change, self.scores, *rows, *filled)
        return pull, bend

    def advance(self, direction: Array, slope: float) -> float:
        """Go about as far as the primal falls, by Newton's method inside a bracket. Returns the length."""
        change, curvature = self.problem.scores(direction), self.problem.squared_length(direction)
        drift, trial, short, long = np.vdot(self.problem.penalty * self.w, direction), 1.0, 0.0, np.inf
        for _ in range(30):
            length, (pull, bend) = trial, self._respond(trial, change)
            first = drift + length * curvature - pull
            if 0.3 * slope <= first <= -slope * (0.2 if length == 1 else 0.02):
                break
            short, long = (length, long) if first < 0 else (short, length)
            trial -= first / (curvature + bend)
            if not short < trial < long:
                trial = 4 * short if long == np.inf else (short + long) / 2 if short else long / 5
        self.w = self.w + length * direction
        self.scores += length * change
        return length


def by_multipliers(problem: MulticlassProblem, start: Solution, run: Run) -> Iterator[Solution]:
    """Yield each point whose gap looks small enough, and the last one reached."""
    costs, size = problem.costs, len(problem.costs)
    # A stiff start would have Newton's method find the support vectors a few at a time.
    share = min(1.0, 100 / (problem.reach * costs.mean()))
    point = _Tethered(problem, np.array(start.w, order="C"), start.beta, share * costs)
    # Where few rows tie, the Hessian is blind to those about to. A little of every row's curvature stands in.
    everyone, damping = weighted_gram(problem.design, np.arange(size), costs, run), 0.01
    steps = 0
    for _ in range(_MOST_STEPS):
        implied = problem.combine(point.beta)
        factor, primal = problem.rescaled(point.w, point.scores, run.tol)
        dual, right = problem.dual(point.w, point.beta, implied), implied - problem.penalty * point.w
        if primal - dual <= 0.8 * run.tol * primal:
            yield Solution(factor * point.w, point.beta.copy())
        if run.stopped or steps > 30 or not primal - dual > 1e-15 * primal:
            break
        # The gap is the rows' slack plus ½‖right‖². Newton steps close only the second part.
        settled = steps > 0 and np.vdot(right, right) <= 0.6 * point.slack
        if settled and point.slack > 0.3 * run.tol * primal:
            share, steps = share * (10 if steps <= 2 else 4 if steps <= 6 else 2), 0
            point = _Tethered(problem, point.w, point.beta, share * costs)
            right = problem.combine(point.beta) - problem.penalty * point.w
        common = np.diag(problem.penalty) + damping * share * everyone
        direction = problem.factorised(point.ties, common, run)(right)
        slope = -np.vdot(right, direction)
        if run.limits.expired() or not -np.inf < slope < 0:
            break
        length = point.advance(direction, slope)
        damping = max(1e-9, damping * (min(5, 1 / length) if length < 0.5 else 1 if length < 0.9 else 0.2))
        steps += 1
        run.count((primal, dual))
    yield Solution(point.w, point.beta)


@compiled(allocates=False)
def _respond(
    length: float,
    change: Array,
    scores: Array,
    centre: Array,
    stiffness: Array,
    costs: Array,
    labels: Array,
    beta: Array,
    ties: Array,
    wishes: Array,
) -> tuple[float, float, float]:
    """Fill in β for scores + length·change, and the stiffness wherever classes tie.

    Returns how fast the loss falls along `change`, its curvature, and the rows' share of the gap.
    """
    classes, pull, bend, slack = scores.shape[1], 0.0, 0.0, 0.0
    for i in range(len(costs)):
        own, sigma, highest = np.uint64(labels[i]), stiffness[i], 0.0
        base = scores[i, own] + length * change[i, own] - 1.0
        for m in range(classes):
            lead = scores[i, m] + length * change[i, m] - base if m != labels[i] else -np.inf
            wishes[m], beta[i, m], ties[i, m] = sigma * lead - centre[i, m], 0.0, 0.0
            highest = lead if lead > highest else highest
        level = water_level(-centre[i, own], wishes, classes, costs[i])
        tied, total, squares, given = int(costs[i] - centre[i, own] > level), 0.0, 0.0, 0.0
        ties[i, own] = sigma * tied
        slack += costs[i] * highest
        for m in range(classes):
            share = wishes[m] - level
            if share > 0:
                gain = change[i, m] - change[i, own]
                beta[i, m], ties[i, m] = -share, sigma
                pull -= share * gain
                slack -= share * (scores[i, m] + length * change[i, m] - base)
                tied, total, squares, given = tied + 1, total + gain, squares + gain * gain, given + share
        beta[i, own] = given
        if tied > 1:
            bend += sigma * (squares - total * total / tied)
        else:
            for m in range(classes):
                ties[i, m] = 0.0
    return pull, bend, slack
