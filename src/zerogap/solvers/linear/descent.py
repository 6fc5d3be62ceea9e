"""Dual coordinate descent, for a `LinearProblem` too wide to factorise cheaply.

Each step maximises the dual in one β and updates w = Aᵀβ − shift. A round looks at every row, and then sweeps
those that are free or violate KKT, in random order, dropping the ones that settle. A group's sum is
enforced by the method of multipliers: its threshold is a penalised weight, whose anchor moves after each sweep.
"""

from collections.abc import Iterator

import numpy as np

from zerogap.arrays import Array
from zerogap.runtime.jit import compiled
from zerogap.runtime.simd import prefetch
from zerogap.solvers.linear.newton import rescaled
from zerogap.solvers.linear.pace import Pace
from zerogap.solvers.linear.problem import LinearProblem, Solution
from zerogap.solvers.linear.run import Run
from zerogap.solvers.linear.sweeps import (
    LONGEST_ROUND,
    add_row,
    coast,
    dot_row,
    move_anchor,
    next_streak,
    prefetch_row,
    prepared,
    shuffle,
)

# What a step needs of its row lies together.
_TARGET, _LOWER, _UPPER, _RIDGE, _INVERSE, _BETA, _MOVE = range(7)


def descend(problem: LinearProblem, start: Solution, run: Run, passes: float) -> Iterator[Solution]:
    """Yield each point whose gap looks small enough, and the last one reached.

    It gives up once its rate shows that it will not finish within the work of `passes` over the data.
    """
    design, features, size = problem.design, problem.features, len(start.beta)
    marks, flat, norms = prepared(design, features)
    inverse = 1 / np.maximum(norms + problem.ridge, 1e-290)
    fixed = problem.target, problem.lower, problem.upper, problem.ridge, inverse
    terms = np.stack((*fixed, start.beta, np.zeros(size)), axis=1)
    anchors = start.w[features:] / marks[features:]
    w = (design.combine(start.beta) - problem.shift) * marks
    w[features:] += anchors
    residual = problem.residual(w * marks) if w.any() else problem.target
    unsettled, whole = problem.unsettled(start.beta, residual), design.entries + 10.0 * size
    pace, solution, earlier, streak = Pace(run.tol), start, w.copy(), 0
    while not run.stopped:
        passes_now = max(6.0, pace.work / 3) if pace.work else 3 * unsettled.mean()
        allowance = min(LONGEST_ROUND, whole * passes_now)
        state = w, earlier, anchors, streak, run.iterations
        work, met, streak = _sweep(*flat, terms, unsettled.nonzero()[0], *state, pace.aim, allowance)
        pace.work += 0.5 + work / whole
        beta, weights = terms[:, _BETA].copy(), w * marks
        residual = problem.residual(weights)
        unsettled = problem.unsettled(beta, residual) | (terms[:, _MOVE] != 0)
        problem.restore_sums(beta, residual)
        best, primal = rescaled(problem, weights, residual)
        solution = Solution(best, beta)
        close = pace.is_close(primal, problem.dual(beta, problem.weights(beta) if problem.groups else w), met)
        run.count(pace.bounds)
        if close:
            yield solution
        if pace.is_hopeless(passes):
            break
    yield solution


@compiled(allocates=False)
def _sweep(
    starts: Array,
    columns: Array,
    values: Array,
    terms: Array,
    order: Array,
    w: Array,
    earlier: Array,
    anchors: Array,
    streak: int,
    seed: int,
    aim: float,
    allowance: float,
) -> tuple[float, float, int]:
    """Sweep `order` until the gap met on the way is under `aim`. Returns the work, that gap and the streak."""
    count, work, settled, last_gap = len(order), 0.0, np.inf, np.inf
    while work < allowance:
        seed = shuffle(order, count, seed)
        momentum = coast(w, earlier, streak) if streak else 0.0
        kept, gap, gain, worst, before = 0, 0.0, 0.0, 0.0, work
        for place in range(count):
            if place + 8 < count:
                later = order[place + 8]
                prefetch(starts, later)
                prefetch(terms, 7 * later)
                prefetch(terms, 7 * later + 6)
                prefetch_row(starts, columns, values, order[place + 2])
            row = np.uint64(order[place])
            lower, upper, ridge = terms[row, _LOWER], terms[row, _UPPER], terms[row, _RIDGE]
            old = terms[row, _BETA]
            ahead = old + momentum * terms[row, _MOVE]
            pull = terms[row, _TARGET] - ridge * ahead - dot_row(starts, columns, values, row, w)
            work += 10.0 + (starts[row + np.uint64(1)] - starts[row])
            new = ahead + pull * terms[row, _INVERSE]
            new = lower if new < lower else upper if new > upper else new
            terms[row, _BETA], terms[row, _MOVE] = new, new - old
            if new != ahead or new != old:
                force, room = abs(pull), upper - old if pull > 0 else old - lower
                move = force / ridge if force < ridge * room else room
                gap += move * (force - 0.5 * ridge * move)
                gain += (new - old) * (terms[row, _TARGET] - 0.5 * ridge * (new + old))
                worst = force if force > worst else worst
                add_row(starts, columns, values, row, new - ahead, w)
            elif abs(pull) > settled:
                continue
            order[kept] = row
            kept += 1
        streak = next_streak(streak, gap / last_gap, work - before, gain, w, earlier)
        for group in range(len(anchors)):
            move_anchor(w, earlier, len(w) - len(anchors) + group, anchors, group)
        count, settled, last_gap = kept, 0.3 * worst, gap
        if gap <= aim:
            break
    return work, last_gap, streak
