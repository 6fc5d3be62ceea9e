"""What the coordinate methods share: rows visited in random order, and momentum between sweeps.

After t sweeps in a row that gained, the next starts t / (t + 8) of the last move further on. A `streak` is t + 1,
or 0 while momentum is off. Hard problems then need about the square root of the sweeps, and easy ones no more.
"""

import numpy as np

from zerogap.arrays import Array
from zerogap.runtime.jit import REORDER, helper
from zerogap.runtime.simd import prefetch
from zerogap.solvers.linear.design import Design

LONGEST_ROUND = 1e8
"""Entries that a round may visit before it returns to Python, which can stop it."""


def prepared(design: Design, features: int) -> tuple[Array, tuple[Array, Array, Array], Array]:
    """Column factors that bring the groups' marks to the features' scale; the rows so scaled; their norms."""
    if "descent" not in design.memo:
        marks, scaled = np.ones(design.shape[1]), design
        if features < len(marks):
            marks[features:] = np.sqrt(0.05 * design.squared_norms(features).mean()) or 1.0
            scaled = design.scaled(marks)
        design.memo["descent"] = marks, scaled.flat(), scaled.squared_norms(len(marks))
    marks, flat, norms = design.memo["descent"]
    return marks, flat, norms


@helper(allocates=False)
def shuffle(order: Array, count: int, state: int) -> int:
    """Permute the first `count` entries, with a linear congruential generator whose state is returned."""
    for i in range(count - 1):
        state = (state * 6364136223846793005 + 1442695040888963407) & 0x7FFFFFFFFFFFFFFF
        j = i + ((state >> 32) * (count - i) >> 31)
        order[i], order[j] = order[j], order[i]
    return state


@helper(fastmath=REORDER, allocates=False)
def coast(w: Array, earlier: Array, streak: int) -> float:
    """Carry w on from `earlier`, which takes its present value. Returns the share of the move repeated."""
    momentum = (streak - 1) / (streak + 7.0)
    for j in range(len(w)):
        w[j], earlier[j] = w[j] + momentum * (w[j] - earlier[j]), w[j]
    return momentum


@helper(fastmath=REORDER, allocates=False)
def next_streak(streak: int, shrinkage: float, work: float, gain: float, w: Array, earlier: Array) -> int:
    """After a sweep that left the share `shrinkage` of the gap, and raised all of the dual but −½‖w‖² by `gain`.

    Momentum costs two passes over w, which neither a quick descent nor a sweep of a few rows repays.
    """
    if 4 * work < len(w) or (streak == 0 and shrinkage < 0.6):
        return 0
    if streak == 0:
        return 1
    for j in range(len(w)):
        gain -= 0.5 * (w[j] - earlier[j]) * (w[j] + earlier[j])
    return streak + 1 if gain > 0 else 1


@helper(allocates=False)
def move_anchor(w: Array, earlier: Array, place: int, anchors: Array, index: int) -> None:
    """A step of the method of multipliers for the threshold w[place]. It adds nothing to the momentum."""
    imbalance, anchors[index] = w[place] - anchors[index], w[place]
    w[place] += imbalance
    earlier[place] += imbalance


@helper(allocates=False)
def prefetch_row(starts: Array, columns: Array, values: Array, row: int) -> None:
    """Rows come in random order, which no processor can foresee. To overrun a row is cheaper than to branch."""
    first = np.int64(starts[row])
    for line in range(8):
        prefetch(values, first + 8 * line)
    for line in range(4):
        prefetch(columns, first + 16 * line if len(columns) else 0)


@helper(fastmath=REORDER, allocates=False)
def dot_row(starts: Array, columns: Array, values: Array, row: int, w: Array) -> float:
    first, last = starts[row], starts[row + 1]
    total = other = 0.0
    if len(columns) == 0:
        for k in range(last - first):
            total += values[first + k] * w[k]
        return total
    # Two sums hide the adder's latency, and keep LLVM from using gathers, which are slower.
    one, two = np.uint64(1), np.uint64(2)
    while first + one < last:
        total += values[first] * w[columns[first]]
        other += values[first + one] * w[columns[first + one]]
        first += two
    if first < last:
        total += values[first] * w[columns[first]]
    return total + other


@helper(fastmath=REORDER, allocates=False)
def add_row(starts: Array, columns: Array, values: Array, row: int, factor: float, w: Array) -> None:
    first, last = starts[row], starts[row + 1]
    if len(columns) == 0:
        for k in range(last - first):
            w[k] += factor * values[first + k]
    else:
        for k in range(first, last):
            w[columns[k]] += factor * values[k]
