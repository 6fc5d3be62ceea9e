"""Shrinking, as a stack of nested sets of slots.

A problem's slots are kept in an `order` whose prefixes are the levels. Only the innermost level is active:
its values follow each step. Pushing a level freezes the slots outside it and saves the coefficients inside.
Popping it wakes those slots with one product over the coefficients that changed since. Slots are frozen
farthest from the threshold first, so the near ones are woken often and cheaply, and the far ones seldom.

`stack` is (order, each level's size, each level's saved slots, their saved coefficients).
"""

from typing import Any

from zerogap.arrays import Array
from zerogap.runtime.jit import helper
from zerogap.runtime.simd import at

MAX_DEPTH = 32
_SAMPLE = 48


@helper(allocates=False)
def select_largest(scores: Array, names: Array, size: int, count: int) -> None:
    """Move the `count` largest of the first `size` scores to the front, the least of them last."""
    low, high = 0, size - 1
    while low < high:
        pivot, left, right = at(scores, (low + high) // 2), low, high
        while left <= right:
            while at(scores, left) > pivot:
                left += 1
            while at(scores, right) < pivot:
                right -= 1
            if left <= right:
                scores[left], scores[right] = at(scores, right), at(scores, left)
                names[left], names[right] = at(names, right), at(names, left)
                left, right = left + 1, right - 1
        if count - 1 <= right:
            high = right
        elif count - 1 >= left:
            low = left
        else:
            break


@helper(allocates=False)
def net_coefficient(beta: Array, slots: int, slot: int) -> float:
    return float(at(beta, slot) + at(beta, slots + slot) if len(beta) > slots else at(beta, slot))


@helper(allocates=False)
def saved_start(sizes: Array, first: int, depth: int) -> int:
    """Where a level's saved slots begin. Each level is at most half the last, so they all fit."""
    for level in range(1, depth):
        first += sizes[level]
    return first


@helper(allocates=False)
def push(stack: Any, problem: int, first: int, depth: int, share: float, beta: Array, scratch: Any) -> bool:
    """Keep about `share` of the active slots, those of highest urgency. False if ties leave over half."""
    order, sizes, saved_slots, saved_beta = stack
    urgency, scores, names = scratch
    size = sizes[problem, depth]
    for k in range(_SAMPLE):
        scores[k] = urgency[(2 * k + 1) * size // (2 * _SAMPLE)]
    rank = int(share * _SAMPLE)
    select_largest(scores, names, _SAMPLE, rank)
    cut, kept = min(scores[rank - 1], 0.0), 0
    for k in range(size):
        kept += at(urgency, k) >= cut
    if 2 * kept > size or depth + 1 == MAX_DEPTH:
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
        saved_slots[start + k], saved_beta[start + k] = active[k], net_coefficient(beta, len(order), active[k])
    sizes[problem, depth + 1] = kept
    return True


@helper(allocates=False)
def list_changes(stack: Any, problem: int, first: int, depth: int, beta: Array, slots: Array, changes: Array) -> int:
    """List the slots whose coefficient has changed since this level was pushed, and by how much."""
    order, sizes, saved_slots, saved_beta = stack
    start, count = saved_start(sizes[problem], first, depth), 0
    for k in range(start, start + sizes[problem, depth]):
        change = net_coefficient(beta, len(order), at(saved_slots, k)) - at(saved_beta, k)
        slots[count], changes[count] = at(saved_slots, k), change
        count += change != 0
    return count
