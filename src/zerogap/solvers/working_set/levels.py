"""Shrinking, as a stack of nested sets of slots.

Only the innermost level is active: its values follow each step. Pushing a level copies the most urgent slots
to fresh, contiguous space and leaves the others frozen. Popping it copies them back, and wakes the others with
one product over the coefficients that changed meanwhile. Slots are frozen farthest from the threshold first,
so the near ones are woken often and cheaply, and the far ones seldom.

A `state` is (target, lower, upper, group, β, stamps) for variables and (rows, values, errors) for slots.
The `stack` is (level 0's state, the state that all inner levels share, each inner slot's place in the level
around it, each level's start, each level's size).
"""

from typing import Any

import numpy as np

from zerogap.arrays import Array
from zerogap.runtime.jit import helper
from zerogap.runtime.simd import at

MAX_DEPTH = 32
_SAMPLE = 48


def empty_levels(bounds: Array, sides: int) -> tuple[tuple[Array, ...], Array, Array, Array]:
    """All of a `stack` but level 0's state, for problems with these bounds and so many variables to a slot."""
    room, (starts, sizes) = 2 * int(bounds[-1]) + 1, np.empty((2, len(bounds) - 1, MAX_DEPTH), np.int64)
    starts[:, 0], sizes[:, 0] = bounds[:-1], bounds[1:] - bounds[:-1]
    kinds = np.float64, np.float64, np.float64, np.int8, np.float64, np.int32
    inner = *(np.empty(room * sides, kind) for kind in kinds), np.empty(room, np.int64), *np.empty((2, room))
    return inner, np.empty(room, np.int64), starts, sizes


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
def level(stack: Any, problem: int, depth: int) -> Any:
    """A level's state, first slot and size."""
    return stack[1] if depth else stack[0], stack[3][problem, depth], stack[4][problem, depth]


@helper(allocates=False)
def push(stack: Any, problem: int, depth: int, share: float, scratch: Any) -> bool:
    """Keep about `share` of the active slots, those of highest urgency. False if ties leave over two thirds."""
    outer, first, size = level(stack, problem, depth)
    _, inner, parents, starts, sizes = stack
    urgency, cut, kept = scratch[0], urgency_cut(scratch, size, share), 0
    for k in range(size):
        kept += at(urgency, k) >= cut
    # Levels that shrink by a third all fit in twice the problem's slots.
    if 3 * kept > 2 * size or depth + 1 == MAX_DEPTH:
        return False
    start = first + size if depth else 2 * first
    own, count = parents[start:], np.uint64(0)
    for k in range(size):
        score = at(urgency, k)
        own[count], urgency[count] = first + k, score
        count += np.uint64(score >= cut)
    for side in range(len(inner[4]) // len(parents)):
        to, origin = side * len(parents) + start, side * len(outer[6])
        for k in range(kept):
            i, source = np.uint64(to + k), origin + at(own, k)
            inner[0][i], inner[1][i], inner[2][i] = (
                at(outer[0], source),
                at(outer[1], source),
                at(outer[2], source),
            )
            inner[3][i], inner[4][i], inner[5][i] = (
                at(outer[3], source),
                at(outer[4], source),
                at(outer[5], source),
            )
    for k in range(kept):
        i, source = np.uint64(start + k), at(own, k)
        inner[6][i], inner[7][i], inner[8][i] = (
            at(outer[6], source),
            at(outer[7], source),
            at(outer[8], source),
        )
    starts[problem, depth + 1], sizes[problem, depth + 1] = start, kept
    return True


@helper(allocates=False)
def list_changes(stack: Any, problem: int, depth: int, rows: Array, changes: Array) -> int:
    """List the rows whose coefficient has changed since this level was pushed, and by how much."""
    inner, first, size = level(stack, problem, depth)
    outer, parents, count = level(stack, problem, depth - 1)[0], stack[2], np.uint64(0)
    for slot in range(first, first + size):
        before = net_coefficient(outer[4], len(outer[6]), at(parents, slot))
        rows[count], changes[count] = (
            at(inner[6], slot),
            net_coefficient(inner[4], len(parents), slot) - before,
        )
        count += np.uint64(changes[count] != 0)
    return int(np.int64(count))


@helper(allocates=False)
def pop(stack: Any, problem: int, depth: int, frozen: Array) -> int:
    """Copy a level back into the one around it, and list that one's other slots."""
    inner, first, size = level(stack, problem, depth)
    outer, outer_first, outer_size = level(stack, problem, depth - 1)
    parents, count, next_inner = stack[2], np.uint64(0), first
    for slot in range(first, first + size):
        parent = np.uint64(at(parents, slot))
        outer[7][parent], outer[8][parent] = at(inner[7], slot), at(inner[8], slot)
        for side in range(len(inner[4]) // len(parents)):
            to, source = parent + np.uint64(side * len(outer[6])), slot + side * len(parents)
            outer[4][to], outer[5][to] = at(inner[4], source), at(inner[5], source)
    for slot in range(outer_first, outer_first + outer_size):
        inside = (next_inner < first + size) & (at(parents, next_inner) == slot)
        frozen[count] = slot
        next_inner += inside
        count += np.uint64(not inside)
    return int(outer_size - size)
