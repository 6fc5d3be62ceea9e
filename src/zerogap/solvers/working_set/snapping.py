"""Rounding must not decide the intercept.

With every variable at a bound, KKT allows an interval of thresholds, and the model takes its middle. A
variable that rounding has left just short of its bound would count as free, and pin the threshold to one end.
"""

import numpy as np

from zerogap.arrays import Array
from zerogap.runtime.jit import compiled

_ROUNDING = 1e-12


@compiled(allocates=False)
def snap_if_all_bounded(bounds: Array, beta: Array, lower: Array, upper: Array, problems: Array) -> bool:
    """Put a problem's variables on their bounds if all are as good as there. They lie as in a `Batch`.

    Returns whether any has moved.
    """
    moved, sides = False, range(0, len(beta), bounds[-1])
    for problem in problems:
        size, room, first, end = 0.0, 0.0, bounds[problem], bounds[problem + 1]
        for side in sides:
            for i in range(np.uint64(side + first), np.uint64(side + end)):
                size, room = max(size, abs(beta[i])), max(room, min(upper[i] - beta[i], beta[i] - lower[i]))
        if 0 < room <= _ROUNDING * size:
            moved = True
            for side in sides:
                for i in range(side + first, side + end):
                    beta[i] = upper[i] if upper[i] - beta[i] < beta[i] - lower[i] else lower[i]
    return moved
