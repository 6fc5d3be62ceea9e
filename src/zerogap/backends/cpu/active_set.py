"""An active-set method on a dense float64 block: Newton steps on the free variables, to machine precision.

It is for where SMO crawls, since its work does not depend on conditioning or on the size of the bounds. One
free variable in each group is the *anchor*, which takes up the others' changes so that the sum stays fixed.
The Cholesky factor of the others' reduced Hessian is updated as they come and go. Its pivots are kept just
above rounding, so a flat direction gives a long step that ends at a bound, and an indefinite block gives
steps that still descend.
"""

import math
from typing import Any

import numpy as np

from zerogap.arrays import EPSILON, Array
from zerogap.runtime.jit import REORDER, compiled, helper
from zerogap.runtime.simd import poll

WORK_ROWS = 6


@helper(fastmath=REORDER, allocates=False)
def _solve_lower(factor: Array, count: int, vector: Array) -> None:
    for i in range(count):
        total, row = 0.0, factor[i]
        for k in range(i):
            total += row[k] * vector[k]
        vector[i] = (vector[i] - total) / row[i]


@helper(fastmath=REORDER, allocates=False)
def _subtract(vector: Array, multiple: float, other: Array, count: int) -> None:
    for k in range(count):
        vector[k] -= multiple * other[k]


@helper(allocates=False)
def _delete(factor: Array, count: int, place: int, cosines: Array, sines: Array) -> None:
    """Drop a row of the factor, and rotate the later ones back into a triangle."""
    for i in range(place, count - 1):
        source, row = factor[i + 1], factor[i]
        for k in range(place):
            row[k] = source[k]
        carried = source[place]
        for k in range(place, i):
            row[k] = cosines[k] * carried + sines[k] * source[k + 1]
            carried = cosines[k] * source[k + 1] - sines[k] * carried
        row[i] = math.sqrt(carried * carried + source[i + 1] * source[i + 1])
        cosines[i], sines[i] = carried / row[i], source[i + 1] / row[i]


@helper(allocates=False)
def _append(matrix: Array, stride: int, group: Array, basis: Any, count: int, new: int) -> bool:
    """Returns whether the new variable's direction is flat, to rounding."""
    factor, members, anchors = basis
    own, row = anchors[group[new]], factor[count]
    for k in range(count):
        member = members[k]
        other = anchors[group[member]]
        row[k] = (matrix[new * stride + member] - matrix[own * stride + member]) - (
            matrix[new * stride + other] - matrix[own * stride + other]
        )
    _solve_lower(factor, count, row)
    corner, anchor_corner = matrix[new * stride + new], matrix[own * stride + own]
    pivot = (corner - matrix[new * stride + own]) - (matrix[own * stride + new] - anchor_corner)
    for k in range(count):
        pivot -= row[k] * row[k]
    rounding = 8 * EPSILON * (abs(corner) + abs(anchor_corner)) + 1e-100
    row[count] = math.sqrt(abs(pivot) + rounding)
    members[count] = new
    return bool(pivot < 100 * rounding)


@helper(allocates=False)
def _newton_steps(
    matrix: Array, stride: int, block: Any, basis: Any, count: int, work: Array, joined: Array, stop: Array
) -> tuple[int, int]:
    """Step toward the optimum over the basis, dropping each variable that meets a bound on the way.

    Returns the basis's new size, or −1 if an anchor met a bound, and the number of steps.
    """
    beta, residual, lower, upper, group = block
    factor, members, anchors = basis
    slopes, direction, cosines, sines = work[0], work[1], work[2], work[3]
    for k in range(count):
        slopes[k] = residual[members[k]] - residual[anchors[group[members[k]]]]
    steps = 0
    while count > 0 and not poll(stop, 0):
        steps += 1
        for k in range(count):
            direction[k] = slopes[k]
        _solve_lower(factor, count, direction)
        for k in range(count - 1, -1, -1):
            direction[k] /= factor[k, k]
            _subtract(direction, direction[k], factor[k], k)
        direction[count] = direction[count + 1] = 0.0
        for k in range(count):
            direction[count + group[members[k]]] -= direction[k]
        members[count], members[count + 1] = anchors[0], anchors[1]
        if not abs(direction[count]) + abs(direction[count + 1]) < 1e150:
            break
        length, blocker = 1.0, -1
        for k in range(count + 2):
            if direction[k] != 0:
                room = (upper[members[k]] if direction[k] > 0 else lower[members[k]]) - beta[members[k]]
                if room / direction[k] < length:
                    length, blocker = room / direction[k], k
        for k in range(count + 2):
            if direction[k] != 0:
                i = members[k]
                moved = beta[i] + length * direction[k] if k != blocker else direction[k] * np.inf
                beta[i] = min(max(moved, lower[i]), upper[i])
        if blocker < 0:
            break
        if blocker >= count:
            return -1, steps
        joined[members[blocker]] = 0
        _delete(factor, count, blocker, cosines, sines)
        count -= 1
        for k in range(count):
            members[k], slopes[k] = members[k + (k >= blocker)], (1 - length) * slopes[k + (k >= blocker)]
    return count, steps


@helper(allocates=False)
def _solve_block(
    matrix: Array, stride: int, block: Any, goal: float, budget: int, space: Any, stop: Array
) -> int:
    beta, residual, lower, upper, group = block
    factor, work, members, joined, anchors = space
    basis, size, applied, magnitude = (factor, members, anchors), len(beta), work[4], work[5]
    for i in range(size):
        applied[i], magnitude[i] = beta[i], abs(residual[i])
    # A free variable cannot move by less than its last digit, which bounds how small residuals can get.
    for i in range(size):
        if lower[i] < beta[i] < upper[i]:
            row = matrix[i * stride :]
            for k in range(size):
                magnitude[k] += abs(beta[i] * row[k])
    count, steps, idle, best, gain = -1, 0, 0, np.inf, 0.0
    while steps < budget and not poll(stop, 0):
        violation, worst, riser, faller, noise = 0.0, 0, 0, 0, 0.0
        for which in range(2):
            top, bottom, top_at, bottom_at = -np.inf, np.inf, 0, 0
            for i in range(size):
                if group[i] == which:
                    if beta[i] < upper[i] and residual[i] > top:
                        top, top_at = residual[i], i
                    if beta[i] > lower[i] and residual[i] < bottom:
                        bottom, bottom_at = residual[i], i
            if top - bottom > violation:
                violation, worst, riser, faller = top - bottom, which, top_at, bottom_at
                noise = EPSILON * (magnitude[top_at] + magnitude[bottom_at])
        idle = 0 if violation < 0.5 * best or gain > 0 else idle + 1
        best = min(best, violation)
        if not violation > max(goal, noise) or idle > 4:
            break
        if count < 0:
            count, anchors[0], anchors[1] = 0, -1, -1
            for i in range(size):
                joined[i] = 0
                room, anchor = min(upper[i] - beta[i], beta[i] - lower[i]), anchors[group[i]]
                if room > 0 and (
                    anchor < 0 or room > min(upper[anchor] - beta[anchor], beta[anchor] - lower[anchor])
                ):
                    anchors[group[i]] = i
        if anchors[worst] < 0:
            anchors[worst] = faller
        # Every free variable joins, and of those at a bound the few that are furthest on the wrong side.
        level = residual[anchors[worst]]
        reach = 0.7 * max(residual[riser] - level, level - residual[faller]) if idle == 0 else np.inf
        # Each flat direction magnifies the factor's rounding, so only a few join at a time.
        places, flats = count // 16, 16
        for i in range(size):
            if joined[i] or i == anchors[group[i]] or anchors[group[i]] < 0 or poll(stop, 0):
                continue
            pull = residual[i] - level if beta[i] < upper[i] else level - residual[i]
            wanted = (flats > 0 or i in (riser, faller)) and lower[i] < beta[i] < upper[i]
            wanted |= i in (riser, faller) and pull >= 0.499 * violation
            if not wanted and group[i] == worst and pull > reach and places > 0:
                wanted, places = True, places - 1
            if wanted:
                flats -= _append(matrix, stride, group, basis, count, i)
                joined[i], count = 1, count + 1
        count, taken = _newton_steps(matrix, stride, block, basis, count, work, joined, stop)
        steps += max(taken, 1)
        # Twice the objective's rise above its record, less rounding: a loss must be made up first.
        gain = min(gain, 0.0)
        for i in range(size):
            gain += (beta[i] - applied[i]) * residual[i]
        for i in range(size):
            if beta[i] != applied[i]:
                change, row = beta[i] - applied[i], matrix[i * stride :]
                for k in range(size):
                    residual[k] -= change * row[k]
                    magnitude[k] += abs(change * row[k])
        for i in range(size):
            change, applied[i] = beta[i] - applied[i], beta[i]
            gain += change * residual[i] - 2 * EPSILON * abs(change) * magnitude[i]
    return min(steps, budget)


@compiled(allocates=False)
def run_active_set(
    matrices: Array, layout: Any, blocks: Any, first: int, newton: Any, space: Any, stop: Array
) -> None:
    """Finish each block whose matrix is in `layout`. See `Blocks` and `Newton`."""
    bounds, beta, residual, lower, upper, group, _, _, steps = blocks
    goals, budgets = newton
    starts, strides = layout
    for index in range(len(starts)):
        block = first + index
        a, b = bounds[block], bounds[block + 1]
        part = beta[a:b], residual[a:b], lower[a:b], upper[a:b], group[a:b]
        budget = budgets[block] - steps[block]
        steps[block] += _solve_block(
            matrices[starts[index] :], strides[index], part, goals[block], budget, space, stop
        )


def workspace(size: int) -> tuple[Array, ...]:
    return (
        np.empty((size, size)),
        np.empty((WORK_ROWS, size + 2)),
        np.empty(size + 2, np.int64),
        np.empty(size, np.uint8),
        np.empty(2, np.int64),
    )
