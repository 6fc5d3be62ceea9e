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
    """Put a problem's variables, `bounds[k]` to `bounds[k + 1]`, on their bounds if all are as good as there.

    Returns whether any has moved.
    """
    moved = False
    for problem in problems:
        size, room = 0.0, 0.0
        for i in range(np.uint64(bounds[problem]), np.uint64(bounds[problem + 1])):
            size, room = max(size, abs(beta[i])), max(room, min(upper[i] - beta[i], beta[i] - lower[i]))
        if 0 < room <= _ROUNDING * size:
            moved = True
            for i in range(bounds[problem], bounds[problem + 1]):
                beta[i] = upper[i] if upper[i] - beta[i] < beta[i] - lower[i] else lower[i]
    return moved
