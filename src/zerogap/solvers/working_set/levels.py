"""Shrinking, as a stack of nested sets of slots.

A problem's slots are kept in an `order` whose prefixes are the levels. Only the innermost level is active:
its values follow each step. Pushing a level freezes the slots outside it and saves the coefficients inside.
Popping it wakes those slots with one product over the coefficients that changed since. Slots are frozen
farthest from the threshold first, so the near ones are woken often and cheaply, and the far ones seldom.

`stack` is (order, each level's size, each level's saved slots, their saved coefficients).
"""

from typing import Any

import numpy as np

from zerogap.arrays import Array
from zerogap.runtime.jit import helper
from zerogap.runtime.simd import at

MAX_DEPTH = 32
_SAMPLE = 48


@helper(allocates=False)
def select_largest(scores: Array, names: Array, size: int, count: int) -> None:
    """Move the `count` largest of the first `size` scores to the front, the least of them last."""
    low, high, floor = 0, size, -np.inf
    while high - low > 1:
        a, b, c = at(scores, low), at(scores, (low + high) // 2), at(scores, high - 1)
        pivot = max(min(a, b), min(max(a, b), c))
        # A pivot that is the least score splits off its equals, so that ties cost no more than one pass.
        ties, front = not pivot > floor, low
        for k in range(low, high):
            place, swap = np.uint64(k), np.uint64(front)
            score, name = scores[place], names[place]
            scores[place], names[place] = scores[swap], names[swap]
            scores[swap], names[swap] = score, name
            front += (score > pivot) | ((score == pivot) & (not ties))
        if front >= count:
            high, floor = front, pivot
        elif ties:
            break
        else:
            low = front


@helper(allocates=False)
def urgency_cut(scratch: Any, size: int, share: float) -> float:
    """An urgency that about `share` of the first `size` slots reach, and that every violator reaches."""
    urgency, scores, names = scratch[:3]
    for k in range(_SAMPLE):
        scores[k] = urgency[(2 * k + 1) * size // (2 * _SAMPLE)]
    rank = int(share * _SAMPLE) + 1
    select_largest(scores, names, _SAMPLE, rank)
    return float(min(scores[rank - 1], 0.0))


@helper(allocates=False)
def net_coefficient(beta: Array, slots: int, slot: int) -> float:
    return float(at(beta, slot) + at(beta, slots + slot) if len(beta) > slots else at(beta, slot))


@helper(allocates=False)
def saved_start(sizes: Array, first: int, depth: int) -> int:
    """Where a level's saved slots begin. Each level is at most ⅔ of the last, so twice the slots hold all."""
    start = 2 * first
    for level in range(1, depth):
        start += sizes[level]
    return start


@helper(allocates=False)
def push(stack: Any, problem: int, first: int, depth: int, share: float, beta: Array, scratch: Any) -> bool:
    """Keep about `share` of the active slots, those of highest urgency. False if ties leave over two thirds."""
    order, sizes, saved_slots, saved_beta = stack
    urgency, names, size = scratch[0], scratch[2], sizes[problem, depth]
    cut, kept = urgency_cut(scratch, size, share), 0
    for k in range(size):
        kept += at(urgency, k) >= cut
    if 3 * kept > 2 * size or depth + 1 == MAX_DEPTH:
        return False
    active, inside, outside = order[first:], 0, 0
    for k in range(size):
        slot, score = at(active, k), at(urgency, k)
        active[inside], urgency[inside], names[outside] = slot, score, slot
        inside += score >= cut
        outside += not score >= cut
    for k in range(outside):
        active[kept + k] = names[k]
    start = saved_start(sizes[problem], first, depth + 1)
    for k in range(kept):
        saved_slots[start + k], saved_beta[start + k] = (
            active[k],
            net_coefficient(beta, len(order), active[k]),
        )
    sizes[problem, depth + 1] = kept
    return True


@helper(allocates=False)
def list_changes(
    stack: Any, problem: int, first: int, depth: int, beta: Array, slots: Array, changes: Array
) -> int:
    """List the slots whose coefficient has changed since this level was pushed, and by how much."""
    order, sizes, saved_slots, saved_beta = stack
    start, count = saved_start(sizes[problem], first, depth), 0
    for k in range(start, start + sizes[problem, depth]):
        change = net_coefficient(beta, len(order), at(saved_slots, k)) - at(saved_beta, k)
        slots[count], changes[count] = at(saved_slots, k), change
        count += change != 0
    return count
