"""Dual coordinate descent, for a `LinearProblem` too wide to factorise cheaply.

Each step maximises the dual in one β and updates w = Aᵀβ − shift. A round looks at every row, and then sweeps
those that are free or violate KKT, in random order, dropping the ones that settle. A group's sum is
enforced by the method of multipliers: its threshold is a penalised weight, whose anchor moves after each sweep.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from zerogap.arrays import Array
from zerogap.runtime.jit import REORDER, compiled, helper
from zerogap.solvers.linear.design import Design
from zerogap.solvers.linear.newton import rescaled
from zerogap.solvers.linear.pace import Pace
from zerogap.solvers.linear.problem import LinearProblem, Solution
from zerogap.solvers.linear.run import Run

LONGEST_ROUND = 1e8
"""Entries that a round may visit before it returns to Python, which can stop it."""

OVERSHOOT = 1.2
"""Over-relaxation, which saves about a fifth of the sweeps."""


def descend(problem: LinearProblem, start: Solution, run: Run, passes: float) -> Iterator[Solution]:
    """Yield each point whose gap looks small enough, and the last one reached.

    It gives up once its rate shows that it will not finish within the work of `passes` over the data.
    """
    design, features = problem.design, problem.features
    marks, flat, norms = prepared(design, features)
    inverse = OVERSHOOT / np.maximum(norms + problem.ridge, 1e-290)
    terms = np.stack((problem.target, problem.lower, problem.upper, problem.ridge, inverse), axis=1)
    beta, anchor = start.beta.copy(), start.w[features:] / marks[features:]
    w = (design.combine(beta) - problem.shift) * marks
    w[features:] += anchor
    order, whole = np.arange(len(beta)), design.entries + 10.0 * len(beta)
    pace, solution = Pace(run.tol), start
    while not run.stopped:
        allowance = min(LONGEST_ROUND, whole * max(3.0, pace.work / 3))
        pace.work += (
            0.5 + _sweep(*flat, terms, order, beta, w, anchor, run.iterations, pace.aim, allowance) / whole
        )
        solution = Solution(w * marks, beta.copy())
        residual = problem.residual(solution.w)
        problem.restore_sums(solution.beta, residual)
        implied = problem.weights(solution.beta) if problem.groups else w
        best, best_residual = rescaled(problem, solution.w, residual)
        solution = Solution(best, solution.beta)
        close = pace.is_close(problem.primal(best, best_residual), problem.dual(solution.beta, implied))
        run.count(pace.bounds)
        if close:
            yield solution
        if pace.is_hopeless(passes):
            break
        free = (beta > problem.lower) & (beta < problem.upper)
        order = (free | (problem.violations(beta, residual) > 0)).nonzero()[0]
    yield solution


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


@intrinsic
def _prefetch(context: Any, array: Any, index: Any) -> Any:
    """Start loading the entry at a flat `index`. Rows come in random order, which no processor can foresee."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address, word = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t), cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"),
            [address, word(0), word(3), word(1)],
        )

    return types.void(array, index), generate


@helper
def shuffle(order: Array, count: int, state: int) -> int:
    """Permute the first `count` entries, with a linear congruential generator whose state is returned."""
    for i in range(count - 1):
        state = (state * 6364136223846793005 + 1442695040888963407) & 0x7FFFFFFFFFFFFFFF
        j = i + ((state >> 32) * (count - i) >> 31)
        order[i], order[j] = order[j], order[i]
    return state


@helper(fastmath=REORDER)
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


@helper(fastmath=REORDER)
def add_row(starts: Array, columns: Array, values: Array, row: int, factor: float, w: Array) -> None:
    first, last = starts[row], starts[row + 1]
    if len(columns) == 0:
        for k in range(last - first):
            w[k] += factor * values[first + k]
    else:
        for k in range(first, last):
            w[columns[k]] += factor * values[k]


@compiled
def _sweep(
    starts: Array,
    columns: Array,
    values: Array,
    terms: Array,
    order: Array,
    beta: Array,
    w: Array,
    anchor: Array,
    state: int,
    aim: float,
    allowance: float,
) -> float:
    """Sweep `order` until the gap met on the way is under `aim`. Returns the entries visited."""
    count, work, settled = len(order), 0.0, np.inf
    while work < allowance:
        state = shuffle(order, count, state)
        kept, gap, worst = 0, 0.0, 0.0
        for place in range(count):
            if place + 8 < count:
                later, soon = order[place + 8], order[place + 2]
                _prefetch(starts, later)
                _prefetch(beta, later)
                _prefetch(terms, 5 * later)
                _prefetch(terms, 5 * later + 4)
                first, last = np.int64(starts[soon]), np.int64(starts[soon + 1])
                for entry in range(first, last if last < first + 128 else first + 128, 8):
                    _prefetch(values, entry)
                    _prefetch(columns, entry if len(columns) else 0)
            row = order[place]
            lower, upper, ridge, old = terms[row, 1], terms[row, 2], terms[row, 3], beta[row]
            pull = terms[row, 0] - ridge * old - dot_row(starts, columns, values, row, w)
            work += 10.0 + (starts[row + 1] - starts[row])
            room = upper - old if pull > 0 else old - lower
            if room > 0 and pull != 0:
                force = abs(pull)
                move = force / ridge if force < ridge * room else room
                gap += move * (force - 0.5 * ridge * move)
                worst = force if force > worst else worst
                new = old + pull * terms[row, 4]
                beta[row] = lower if new < lower else upper if new > upper else new
                add_row(starts, columns, values, row, beta[row] - old, w)
            elif abs(pull) > settled:
                continue
            order[kept] = row
            kept += 1
        for group in range(len(anchor)):
            column = len(w) - len(anchor) + group
            w[column], anchor[group] = 2 * w[column] - anchor[group], w[column]
        count, settled = kept, 0.3 * worst
        if gap <= aim:
            break
    return work
