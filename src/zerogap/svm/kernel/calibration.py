"""Cross-validated decision values for a classifier's sigmoids.

A fold is the whole problem with its held-out multipliers fixed at zero. It starts from the whole's solution,
and the solver's own values for the held-out slots are their predictions.
"""

from dataclasses import replace

import numpy as np

from zerogap.arrays import Array
from zerogap.backends.base import Gram
from zerogap.solvers.working_set.loop import Settings, estimate
from zerogap.svm.kernel.coefficients import Coefficients, SlotReader, snap_to_bounds
from zerogap.svm.kernel.formulation import Formulation
from zerogap.svm.kernel.holding import is_crowded
from zerogap.svm.kernel.training import map_batches
from zerogap.svm.probability import fit_sigmoids

FOLDS = 5
_FOLD_TOL = 0.1
"""A fold's decision values need only be good to a small part of the margin."""
_CERTAIN_SLOPE = -20.0
"""For the pairs of a class that weighs nothing, whose decision value is always ±1."""


def calibrate(
    gram: Gram,
    formulation: Formulation,
    coefficients: Coefficients,
    settings: Settings,
    weights: Array,
    random: np.random.RandomState,
) -> tuple[Array, Array]:
    """Each pair's (A, B). Folds are stratified, and identical rows of a class share a fold."""
    shuffled = random.permutation(formulation.rows)
    dealt = shuffled[formulation.examples.labels[shuffled].argsort(kind="stable")]
    fold_of = np.zeros(len(weights), np.int8)
    fold_of[dealt] = np.arange(len(dealt)) % FOLDS
    folds = [formulation.without(dealt[fold::FOLDS]) for fold in range(FOLDS)]
    weights = np.bincount(formulation.first_copies, weights / weights.max())
    read, sigmoids = SlotReader(coefficients, formulation), np.zeros((len(formulation.sizes), 2))
    sigmoids[:, 0] = _CERTAIN_SLOPE

    def run(gram: Gram, problems: Array, settings: Settings) -> None:
        batch = formulation.batch(problems)
        stored = read(problems, batch)
        beta = snap_to_bounds(batch, formulation.resume(batch, stored))
        batches = [fold.batch(problems) for fold in folds]
        variants = ((own, formulation.resume(own, beta)) for own in batches)
        decisions, places = np.empty(len(beta)), fold_of[batch.rows]
        for fold, (solved, values, thresholds) in enumerate(estimate(gram, batch, beta, variants, settings)):
            held = (places == fold).nonzero()[0]
            owners = batch.bounds.searchsorted(held, side="right") - 1
            divisors, intercepts = formulation.read(batch, solved, thresholds)
            decisions[held] = values[held] / divisors[owners] + intercepts[owners]
        fitted = np.empty((len(problems), 2))
        fit_sigmoids(batch.bounds, decisions, batch.upper > 0, weights[batch.rows], fitted)
        sigmoids[problems] = fitted

    loose = replace(settings, tol=max(settings.tol, _FOLD_TOL))
    map_batches(run, gram, formulation, loose, is_crowded(coefficients, formulation))
    return sigmoids[:, 0].copy(), sigmoids[:, 1].copy()
