"""Coordinate descent for Crammer–Singer: a step optimises one row of β over the classes that it has in play."""

from collections.abc import Iterator

import numpy as np

from zerogap.arrays import Array
from zerogap.runtime.jit import compiled
from zerogap.solvers.linear.multiclass.problem import MulticlassProblem, water_level
from zerogap.solvers.linear.pace import Pace
from zerogap.solvers.linear.problem import Solution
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


def descend(problem: MulticlassProblem, start: Solution, run: Run, passes: float) -> Iterator[Solution]:
    """Yield each point whose gap looks small enough, and the last one reached.

    It gives up once its rate shows that it will not finish within the work of `passes` over data and classes.
    """
    design, features, (size, classes) = problem.design, problem.features, problem.own.shape
    marks, (starts, columns, values), norms = prepared(design, features)
    # A sparse row finds all classes' weights for a feature in the same few cache lines, if they lie together.
    by_feature = len(columns) > 0 and start.w.size < 2**32
    w = np.zeros(start.w.shape, order="F" if by_feature else "C")
    flat, strides = w.ravel("K"), (1, classes) if by_feature else (design.shape[1], 1)
    if start.beta.any():
        w += problem.combine(start.beta) * marks
    anchors = (start.w[:, features:] / marks[features:]).ravel()
    w[:, features:] += anchors.reshape(classes, -1)
    # Any larger curvature gives a valid step, and the floor keeps a row of zeros from overflowing.
    inverse = 1 / np.maximum(norms, 1e-3 / problem.costs)
    fixed = starts, columns * np.uint32(strides[1]), values, problem.labels, problem.costs, inverse
    beta, moves, earlier = start.beta.copy(), np.zeros((size, classes)), np.zeros(w.size)
    playing, counts = np.tile(np.arange(classes, dtype=np.uint32), (size, 1)), np.full(size, classes)
    whole, scratch = classes * (design.entries + 10.0 * size), np.empty((3, classes))
    pace, streak = Pace(run.tol), 0
    while not run.stopped:
        allowance = min(LONGEST_ROUND, whole * max(3.0 if passes else 1.0, pace.work / 2))
        rows = (counts > 1).nonzero()[0], playing, counts, beta, moves
        state = flat, earlier, anchors, strides[0], strides[1] * features
        work, met, streak = _sweep(
            *fixed, *rows, *state, scratch, streak, run.iterations, pace.aim, allowance
        )
        pace.work += 0.5 + work / whole
        weights = w * marks if len(anchors) else w
        scores = problem.scores(weights)
        factor, primal = problem.rescaled(weights, scores, run.tol)
        implied = problem.combine(beta) if len(anchors) else w
        close = pace.is_close(primal, problem.dual(weights, beta, implied), met)
        run.count(pace.bounds)
        hopeless = run.stopped or pace.is_hopeless(passes)
        if close or hopeless:
            yield Solution(factor * weights, beta.copy())
        if hopeless:
            return
        _choose(scores, problem.labels, problem.costs, beta, moves, playing, counts)
    yield start


@compiled(allocates=False)
def _choose(
    scores: Array, labels: Array, costs: Array, beta: Array, moves: Array, playing: Array, counts: Array
) -> None:
    """Put in play the classes that have a share, or just had one, or score as high as one that has."""
    for i in range(len(counts)):
        scores[i, labels[i]] -= 1.0
        lowest, count = np.inf, 0
        for m in range(scores.shape[1]):
            holds = beta[i, m] < (costs[i] if m == labels[i] else 0.0)
            lowest = scores[i, m] if holds and scores[i, m] < lowest else lowest
        for m in range(scores.shape[1]):
            playing[i, count] = m
            count += (scores[i, m] >= lowest) | (moves[i, m] != 0)
        counts[i] = count


@compiled(allocates=False)
def _sweep(
    starts: Array,
    columns: Array,
    values: Array,
    labels: Array,
    costs: Array,
    inverse: Array,
    order: Array,
    playing: Array,
    counts: Array,
    beta: Array,
    moves: Array,
    w: Array,
    earlier: Array,
    anchors: Array,
    stride: int,
    threshold: int,
    scratch: Array,
    streak: int,
    seed: int,
    aim: float,
    allowance: float,
) -> tuple[float, float, int]:
    """Sweep `order` until the gap met on the way is under `aim`. Returns the work, that gap and the streak.

    Class m's weights begin at w[m·stride], and its threshold is `threshold` further on.
    """
    scores, wishes, aheads = scratch[0], scratch[1], scratch[2]
    size, work, settled, last_gap = len(order), 0.0, np.inf, np.inf
    while work < allowance and size > 0:
        seed = shuffle(order, size, seed)
        momentum = coast(w, earlier, streak) if streak else 0.0
        kept, gap, gain, worst, before = 0, 0.0, 0.0, 0.0, work
        for place in range(size):
            if place + 1 < size:
                prefetch_row(starts, columns, values, order[place + 1])
            row = np.uint64(order[place])
            count, cost, own, highest = counts[row], costs[row], -np.inf, -np.inf
            for k in range(count):
                m = playing[row, k]
                scores[k] = dot_row(starts, columns, values, row, w[m * stride :]) - (m == labels[row])
                aheads[k] = beta[row, m] + momentum * moves[row, m]
                wish = inverse[row] * scores[k] - aheads[k]
                own, wishes[k] = (wish, -np.inf) if m == labels[row] else (own, wish)
                highest = scores[k] if scores[k] > highest else highest
            level, left = water_level(own, wishes, count, cost), 0
            for k in range(count):
                m = playing[row, k]
                upper, new = (cost, level - own) if m == labels[row] else (0.0, level - wishes[k])
                old, new = beta[row, m], new if new < upper else upper
                beta[row, m], moves[row, m] = new, new - old
                if new != aheads[k]:
                    add_row(starts, columns, values, row, new - aheads[k], w[m * stride :])
                behind = highest - scores[k]
                gap += (upper - old) * behind
                gain += new - old if m == labels[row] else 0.0
                worst = behind if old < upper and behind > worst else worst
                if new < upper or old < upper or behind <= settled:
                    playing[row, left] = m
                    left += 1
            work += count * (10.0 + (starts[row + np.uint64(1)] - starts[row]))
            counts[row], order[kept] = left, row
            kept += left > 1
        streak = next_streak(streak, gap / last_gap, work - before, gain, w, earlier)
        for m in range(len(anchors)):
            move_anchor(w, earlier, m * stride + threshold, anchors, m)
        size, settled, last_gap = kept, 0.3 * worst, gap
        if gap <= aim:
            break
    return work, last_gap, streak
