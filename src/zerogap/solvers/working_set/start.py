"""Where to start when the groups' sums are not zero, so that β = 0 is not feasible.

At the optimum nearly all of a sum lies on the variables of highest residual, at their caps. The solution on a
sample of the rows ranks them well enough that most need never move again.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from zerogap.arrays import Array
from zerogap.backends.base import Gram
from zerogap.checking.batch import Batch
from zerogap.solvers.working_set.loop import Settings, estimate

_STRIDE = 8
_LEAST_SLOTS = 2000
_SAMPLE_TOL = 0.2
CRUMB = 1e-13
"""A part of a sum that is only its rounding."""


def pour(amount: float, rooms: Array) -> Array:
    """Fill `rooms` in order. A crumb left over would make a free variable, and so move the threshold."""
    left = amount - (rooms.cumsum() - rooms)
    crumbs = np.minimum(CRUMB * amount, rooms / 2)
    return np.where(left >= rooms - crumbs, rooms, np.where(left > crumbs, left, 0.0))


def _groups(batch: Batch) -> Iterator[tuple[slice, float]]:
    """Each group's variables, and their sum."""
    for problem, (first, second) in enumerate(batch.totals.tolist()):
        start, end = batch.bounds[problem], batch.bounds[problem + 1] + len(batch.target) - len(batch.rows)
        split = end - np.count_nonzero(batch.group[start:end])
        yield slice(start, split), first
        if split < end:
            yield slice(split, end), second


def meet_totals(batch: Batch, beta: Array, claims: Array) -> Array:
    """Make β feasible by filling the variables of highest claim, or emptying those of lowest."""
    caps = batch.upper - batch.lower
    sizes = np.abs(np.clip(beta, batch.lower, batch.upper))
    for group, total in _groups(batch):
        own, limits = sizes[group], caps[group]
        missing = abs(total) - own.sum()
        if abs(missing) > CRUMB * abs(total):
            order = (-claims[group]).argsort(kind="stable")
            if missing < 0:
                own[order] = pour(abs(total), own[order])
            else:
                rooms = (limits - own)[order]
                added = pour(missing, rooms)
                own[order] = np.where(added == rooms, limits[order], own[order] + added)
    return np.asarray(np.where(batch.upper > 0, sizes, -sizes))


def start_from_sample(gram: Gram, batch: Batch, start: Array, settings: Settings) -> Array:
    """A better feasible point than `start`, if the batch is large enough to repay finding one."""
    if not batch.totals.any() or len(batch.rows) < _LEAST_SLOTS * batch.problems or settings.limits.expired():
        return start
    (sample, beta), signs = solve_sample(gram, batch, _STRIDE, settings), np.where(batch.upper > 0, 1.0, -1.0)
    product = sample.product(np.empty(0, np.int64), beta)._replace(
        targets=batch.rows, target_bounds=batch.bounds
    )
    values = gram.multiply(product, not gram.suits_single)[0]
    return meet_totals(batch, np.zeros(len(start)), signs * (batch.target - np.resize(values, len(start))))


def solve_sample(gram: Gram, batch: Batch, stride: int, settings: Settings) -> tuple[Batch, Array]:
    """The batch on one slot in `stride`, and a rough solution of that. Caps must be finite."""
    sample = _sample(batch, stride)
    claims = np.where(sample.upper > 0, sample.target, -sample.target)
    beta = start_from_sample(gram, sample, meet_totals(sample, np.zeros(len(claims)), claims), settings)
    loose = replace(settings, tol=max(settings.tol, _SAMPLE_TOL))
    return sample, next(estimate(gram, sample, beta, [(sample, beta)], loose))[0]


def _sample(batch: Batch, stride: int) -> Batch:
    """Some of each group's slots, with caps raised to keep the group's sum of caps."""
    taken = np.zeros(len(batch.target), np.bool_)
    for group, _ in _groups(batch):
        taken[group][::stride] = True
    slots, caps = taken[: len(batch.rows)].nonzero()[0], batch.upper - batch.lower
    taken = np.resize(taken[: len(batch.rows)], len(taken))
    factors = np.empty(len(taken))
    for group, _ in _groups(batch):
        factors[group] = caps[group].sum() / caps[group][taken[group]].sum()
    return batch._replace(
        bounds=slots.searchsorted(batch.bounds),
        rows=batch.rows[slots],
        target=batch.target[taken],
        lower=(batch.lower * factors)[taken],
        upper=(batch.upper * factors)[taken],
        group=batch.group[taken],
    )
