"""One binary problem on every fold and at every C, over a Gram matrix that is computed once and held.

A fold only sets some caps to 0, and C only scales them. Going down the values of C, the last solution scaled
to fit the new box is a feasible start whose values Kβ are already known. Where no multiplier meets the new
cap, it is the solution. SMO runs on a float32 copy, and the float64 matrix has the last word.
"""

import math
from dataclasses import dataclass

import numpy as np

from zerogap.arrays import EPSILON, Array
from zerogap.backends.base import Blocks, Gram
from zerogap.backends.cpu import smo
from zerogap.backends.cpu.tiles import CANCELLATION_LIMIT
from zerogap.checking import kkt
from zerogap.checking.audit import Audit
from zerogap.checking.batch import Batch
from zerogap.runtime.jit import REORDER, compiled
from zerogap.runtime.simd import absolute, lanes, largest, load, maximum, splat
from zerogap.solvers.working_set.loop import Settings, solve
from zerogap.solvers.working_set.snapping import snap_if_all_bounded

_PASSES = 5
_STEPS_PER_VARIABLE = 12
"""A problem that needs more steps than this is better off with the working-set solver, which shrinks."""
_NOISE = EPSILON * (1 + CANCELLATION_LIMIT)
"""The most relative noise that any layout leaves in a float64 kernel value."""


def most_variables(cache_bytes: float) -> int:
    """The largest problem to hold. Beyond a few thousand variables, SMO without shrinking is too slow."""
    return min(3000, int(math.sqrt(cache_bytes / 2 / 12)))


@dataclass(frozen=True)
class Rung:
    """Every fold's solution at one C."""

    coefficients: Array
    margins: Array
    """For classification, y·f(x). Both have a line for each fold and a column for each slot, held out or not."""
    intercepts: Array
    verdicts: Array


class Ladder:
    def __init__(self, gram: Gram, problem: Batch, caps: Array, settings: Settings) -> None:
        """`caps` has each fold's cap for each of the problem's slots, at C = 1."""
        self._gram, self._settings, (folds, slots) = gram, settings, caps.shape
        self._sides = sides = len(problem.target) // slots
        # Variables are held as (fold, side, slot), since SMO takes each fold's in one run.
        self._signs = np.where(problem.upper > 0, 1.0, -1.0).reshape(sides, slots)
        self._target, self._caps = problem.target.reshape(sides, slots), caps[:, None] * self._signs
        self._beta = np.zeros((folds, sides, slots))
        self._values = np.zeros((folds, slots))
        self._strictness = np.zeros(folds)
        self._shape = problem._replace(
            bounds=np.arange(folds + 1) * slots,
            rows=np.tile(problem.rows, folds),
            target=_flat(np.broadcast_to(self._target, self._beta.shape)),
            group=np.zeros(self._beta.size, np.int8),
            totals=np.zeros((folds, 2)),
        )
        self._hold(np.tile(problem.rows, sides))

    def _hold(self, rows: Array) -> None:
        # Whole vectors, and no power of two, which would map a column to a single cache set.
        padded = -(-len(rows) // 64) * 64
        self._stride = stride = padded + 16
        size, folds = padded * stride, len(self._beta)
        self._double = self._gram.thread_space("held", size, np.dtype(np.float64))[:size]
        single = self._gram.thread_space("held single", size + smo.WORK_ROWS * padded, np.dtype(np.float32))
        self._single, self._work = single[:size], single[size:]
        self._layout = np.zeros(folds, np.int64), np.full(folds, stride)
        self._gram.fill_blocks(rows, np.array([0, len(rows)]), self._layout, self._double)
        self._peak = _narrow(self._double, len(rows), stride, self._single)

    def descend_to(self, C: float) -> Rung:
        """Solve every fold at a C that is no larger than the last."""
        caps, tol = C * self._caps, self._settings.tol
        lower, upper = np.minimum(caps, 0), np.maximum(caps, 0)
        self._stale = np.empty(len(caps), np.bool_)
        _shrink_into(*(part.reshape(len(caps), -1) for part in (caps, self._beta)), self._values, self._stale)
        self._strictness[self._stale] = 0
        batch = self._shape._replace(lower=_flat(lower), upper=_flat(upper))
        audit = Audit(self._gram, batch, tol)
        budgets = np.full(len(caps), _STEPS_PER_VARIABLE * self._target.size)
        for _ in range(_PASSES):
            # A large C magnifies the least shortfall of a margin, so the stricter passes aim a little beyond.
            goals = tol * np.minimum(0.25**self._strictness, 0.8)
            cushions = goals * (self._strictness > 0)
            budgets -= self._advance(audit.thresholds[:, 0], cushions, (lower, upper), goals, budgets)
            self._judge(audit, cushions)
            budgets[audit.passed] = 0
            if not budgets.any():
                break
            self._strictness += audit.verdicts["kkt_holds"] & ~audit.passed
        for fold in (~audit.passed).nonzero()[0].tolist():
            self._hand_over(fold, lower[fold].ravel(), upper[fold].ravel(), audit)
        intercepts = audit.thresholds[:, 0]
        margins = self._signs[0] * (self._values + intercepts[:, None])
        return Rung(self._beta.sum(axis=1), margins, intercepts, audit.verdicts)

    def _advance(
        self, thresholds: Array, cushions: Array, box: tuple[Array, Array], goals: Array, budgets: Array
    ) -> Array:
        """Run SMO on each fold that has a budget, recompute its values, and return the steps taken."""
        folds = len(goals)
        residual = self._target - (self._values + thresholds[:, None])[:, None]
        residual += cushions[:, None, None] * self._signs
        bounds, steps = np.arange(folds + 1) * self._target.size, np.zeros(folds, np.int64)
        beta, residual, lower, upper = (part.reshape(-1) for part in (self._beta, residual, *box))
        blocks = Blocks(bounds, beta, residual, lower, upper, self._shape.group, goals, budgets, steps)
        smo.run_smo(self._single, self._layout, tuple(blocks), 0, self._work, self._settings.limits.stop)
        if self._sides == 2:
            # Multipliers on both sides of a row only cancel, and the model will hold their sum.
            self._beta = self._signs * np.maximum(self._signs * self._beta.sum(axis=1, keepdims=True), 0)
        moved = (self._stale | (steps > 0)).nonzero()[0]
        snap_if_all_bounded(bounds, self._beta.reshape(-1), lower, upper, moved)
        self._recompute(moved)
        self._stale[:] = False
        return steps

    def _recompute(self, folds: Array) -> None:
        _multiply(self._double, self._stride, self._beta.sum(axis=1), folds, self._values)

    def _judge(self, audit: Audit, cushions: Array) -> None:
        beta, values = _flat(self._beta), self._values.ravel()
        noise = (_NOISE * self._peak * np.abs(self._beta).sum(axis=(1, 2))).repeat(self._values.shape[1])
        ledger, problems = (values, noise, np.ones(len(values), np.bool_)), np.arange(len(cushions))
        spare = np.empty(len(values) + 1, np.int64)
        kkt.place_thresholds(tuple(audit.batch), beta, ledger, problems, cushions, audit.thresholds, spare)
        audit.judge_exact(beta, values, noise, audit.thresholds)

    def _hand_over(self, fold: int, lower: Array, upper: Array, audit: Audit) -> None:
        shape, slots = self._shape, self._values.shape[1]
        arrays = shape.rows[:slots], self._target.ravel(), lower, upper, shape.group[: len(lower)]
        batch = Batch(shape.bounds[:2], *arrays, shape.totals[:1])
        solution = solve(self._gram, batch, self._beta[fold].ravel(), self._settings, np.empty(0, np.int64))
        self._beta[fold] = solution.beta.reshape(self._sides, slots)
        audit.thresholds[fold], audit.verdicts[fold] = solution.thresholds[0], solution.verdicts[0]
        self._recompute(np.array([fold]))


def _flat(variables: Array) -> Array:
    """From (fold, side, slot) to a `Batch`'s order."""
    return np.require(variables.swapaxes(0, 1).reshape(-1), requirements=["C", "W"])


@compiled(fastmath=REORDER, allocates=False)
def _multiply(matrix: Array, stride: int, net: Array, folds: Array, values: Array) -> None:
    slots = net.shape[1]
    for fold in folds:
        for slot in range(slots):
            values[fold, slot] = 0.0
    # Every fold uses a row while it is in the cache.
    for source in range(slots):
        row = matrix[source * stride : source * stride + slots]
        for fold in folds:
            weight, sums = net[fold, source], values[fold]
            for slot in range(slots if weight != 0 else 0):
                sums[slot] += weight * row[slot]


@compiled(allocates=False)
def _narrow(double: Array, size: int, stride: int, single: Array) -> float:
    """Copy the matrix into float32, with zeros for padding. Returns about its largest entry's size."""
    peak = splat(single, 0.0)
    for row in range(size):
        source, target = double[row * stride :], single[row * stride : (row + 1) * stride]
        for column in range(size):
            target[column] = source[column]
        for column in range(size, stride):
            target[column] = 0.0
        for column in range(0, size, lanes(single)):
            peak = maximum(absolute(load(target, column)), peak)
    return float(largest(peak))


@compiled(allocates=False)
def _shrink_into(caps: Array, beta: Array, values: Array, shrunk: Array) -> None:
    """Scale each fold's β and values down until β is within its signed `caps`, and note whose moved."""
    for fold in range(len(caps)):
        own, limits, excess = beta[fold], caps[fold], 1.0
        for i in range(len(own)):
            if abs(own[i]) > excess * abs(limits[i]):
                excess = own[i] / limits[i]
        shrunk[fold] = excess > 1
        for i in range(len(own) * shrunk[fold]):
            # Those that set the scale land on their caps exactly.
            scaled = own[i] / excess
            own[i] = limits[i] if abs(scaled) >= (1 - 1e-14) * abs(limits[i]) else scaled
        for slot in range(values.shape[1]):
            values[fold, slot] /= excess
