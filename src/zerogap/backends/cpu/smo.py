"""Sequential minimal optimisation on a dense block, with second-order choice of the pair.

Each step takes the variable that most wants to rise, pairs it with the one whose fall gains most, and solves
that one-dimensional problem. Both searches are branch-free passes over the block.
"""

from typing import Any

import numpy as np

from zerogap.arrays import Array
from zerogap.runtime.jit import compiled
from zerogap.runtime.simd import (
    at,
    fma,
    if_greater,
    lane_numbers,
    lanes,
    largest,
    load,
    maximum,
    poll,
    splat,
    store,
)

_OVERSHOOT = 1.3
"""Going past each step's optimum, as in over-relaxation, saves about a sixth of the steps."""
_EXACT_STEPS = 64
"""The first steps do not, so that a small symmetric problem gets an exactly symmetric answer."""
WORK_ROWS = 6


@compiled(allocates=False)
def run_smo(matrices: Array, layout: Any, blocks: Any, first: int, work: Array, stop: Array) -> None:
    """Advance each block whose matrix is in `layout` to its goal or its budget. See `Blocks`."""
    bounds, beta, residual, lower, upper, group, goals, budgets, steps = blocks
    starts, strides = layout
    width = lanes(matrices)
    zero, nothing = splat(matrices, 0.0), splat(matrices, -np.inf)
    roundoff, tiny = (1.2e-7, 1e-30) if matrices.itemsize == 4 else (2.3e-16, 1e-100)
    for index in range(len(starts)):
        block, origin, stride = first + index, starts[index], strides[index]
        base, size = bounds[block], bounds[block + 1] - bounds[block]
        padded = (size + width - 1) // width * width
        # Rows of `work`: residuals, the diagonal, and for each group 0 or −∞ for "may rise" and "may fall".
        diagonal, rises, falls = padded, 2 * padded, 4 * padded
        groups, unit = 1, 1e-300
        for i in range(size):
            unit = max(unit, abs(residual[base + i]))
        for i in range(WORK_ROWS * padded):
            work[i] = 0.0 if i < rises else -np.inf
        for i in range(size):
            work[i] = residual[base + i] / unit
            work[diagonal + i] = matrices[origin + i * stride + i]
            own = group[base + i] * padded + i
            work[rises + own] = 0.0 if beta[base + i] < upper[base + i] else -np.inf
            work[falls + own] = 0.0 if beta[base + i] > lower[base + i] else -np.inf
            groups = max(groups, group[base + i] + 1)
        goal, taken, settled, turn = goals[block] / unit, 0, 0, 0
        row_up, row_down, move = origin, origin, 0.0
        while True:
            may_rise, may_fall = rises + turn * padded, falls + turn * padded
            top, bottom, top_at, place = nothing, nothing, zero, zero
            change = splat(matrices, move)
            for k in range(0, padded, width):
                value = fma(load(matrices, row_down + k) - load(matrices, row_up + k), change, load(work, k))
                store(work, k, value)
                rising = value + load(work, may_rise + k)
                top_at = if_greater(rising, top, place, top_at)
                top = maximum(rising, top)
                bottom = maximum(load(work, may_fall + k) - value, bottom)
                place = place + splat(matrices, width)
            highest, move = largest(top), 0.0
            turn = groups - 1 - turn
            if not highest + largest(bottom) > goal:
                settled += 1
                if settled == groups:
                    break
                continue
            if taken >= budgets[block] or poll(stop, 0):
                break
            peak = splat(matrices, highest)
            i = int(largest(if_greater(peak, top, zero, top_at + lane_numbers(matrices))))
            row_up = origin + i * stride
            flattest = roundoff * abs(at(work, diagonal + i)) + tiny
            best, best_at, place = zero, zero, zero
            own_diagonal = splat(matrices, at(work, diagonal + i))
            for k in range(0, padded, width):
                slope = maximum(peak - load(work, k) + load(work, may_fall + k), zero)
                curve = fma(
                    load(matrices, row_up + k), splat(matrices, -2.0), load(work, diagonal + k) + own_diagonal
                )
                gain = slope * slope / maximum(curve, splat(matrices, flattest))
                best_at = if_greater(gain, best, place, best_at)
                best = maximum(gain, best)
                place = place + splat(matrices, width)
            most = largest(best)
            if not most > 0:
                break
            j = int(largest(if_greater(splat(matrices, most), best, zero, best_at + lane_numbers(matrices))))
            row_down = origin + j * stride
            curvature = (
                np.float64(at(work, diagonal + i)) + at(work, diagonal + j) - 2.0 * at(matrices, row_up + j)
            )
            step = unit * (np.float64(highest) - at(work, j)) / max(curvature, flattest)
            up, down = np.uint64(base + i), np.uint64(base + j)
            room_up, room_down = upper[up] - beta[up], beta[down] - lower[down]
            step = min(step * (_OVERSHOOT if taken >= _EXACT_STEPS else 1.0), room_up, room_down)
            if not step < 1e150:
                break
            beta[up] = upper[up] if step == room_up else min(beta[up] + step, upper[up])
            beta[down] = lower[down] if step == room_down else max(beta[down] - step, lower[down])
            work[may_rise + i] = 0.0 if beta[up] < upper[up] else -np.inf
            work[may_fall + j] = 0.0 if beta[down] > lower[down] else -np.inf
            work[may_fall + i] = 0.0 if beta[up] > lower[up] else -np.inf
            work[may_rise + j] = 0.0 if beta[down] < upper[down] else -np.inf
            move, taken, settled = step / unit, taken + 1, 0
        for i in range(size):
            residual[base + i] = unit * work[i]
        steps[block] = taken
