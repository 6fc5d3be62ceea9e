"""Proofs that a hard margin does not exist: a point, to rounding, in both classes' convex hulls."""

import math

import numpy as np
import scipy.sparse as sp

from zerogap.arrays import EPSILON, Array, Matrix
from zerogap.errors import NotSeparableError
from zerogap.svm.kernel.formulation import Formulation
from zerogap.svm.kernel.rows import RowSummary
from zerogap.svm.kernel.space import Space
from zerogap.svm.kernel.training import Trained

_MOST_ENTRIES = 20_000_000


def refuse_identical_rows(formulation: Formulation, summary: RowSummary, classes: Array) -> None:
    """One point under two labels is inseparable under every kernel."""
    rows, labels = formulation.rows, formulation.examples.labels
    firsts = summary.first_copies(rows, np.zeros(len(labels)))
    for clash in (firsts != rows).nonzero()[0][:1]:
        pair = np.array([firsts[clash], rows[clash]])
        weights, names = np.zeros(len(labels)), classes[labels[pair]].tolist()
        weights[pair] = 1.0
        raise NotSeparableError(
            f"No hard margin exists: rows {pair.min()} and {pair.max()} are identical, but one is labelled "
            f"{names[0]!r} and the other {names[1]!r}. Use a finite C.",
            weights,
            (names[0], names[1]),
            0.0,
        )


def refuse_overlap(formulation: Formulation, trained: Trained, space: Space, classes: Array) -> None:
    """Without a margin the multipliers grow along a ray with βᵀKβ = 0. Normalised, that ray is the proof."""
    verdicts, labels = trained.verdicts, formulation.examples.labels
    if space.kernel is not None and space.kernel.name == "rbf" and space.kernel.gamma > 0:
        return
    failed = ~verdicts["kkt_holds"] & (verdicts["mass"] > 0)
    for problem in (failed & ~(verdicts["quadratic"] > verdicts["noise"] * verdicts["mass"])).nonzero()[0]:
        verdict, pair = verdicts[problem], [int(side[problem]) for side in formulation.pairs]
        first, second = classes[pair].tolist()
        blur = verdict["noise"] * verdict["mass"]
        if not verdict["quadratic"] >= -blur:
            raise ValueError(
                f"The kernel is not positive semidefinite on classes {first!r} and {second!r}, so their "
                "hard margin is unbounded. Use a finite C or another kernel."
            )
        weights, signs = np.zeros(len(labels)), (labels == pair[0]) - (labels == pair[1]).astype(np.float64)
        weights[trained.coefficients.support] = abs(
            trained.coefficients.by_problem().tocsc()[:, [problem]].toarray().ravel()
        )
        distance: float | None = 2 * math.sqrt(2 * blur) / verdict["mass"]
        if space.features is not None:
            distance = _meet_in_features(
                space, signs, weights, formulation.rows[signs[formulation.rows] != 0]
            )
        if distance is not None:
            for label in pair:
                weights[labels == label] /= weights[labels == label].sum()
            raise NotSeparableError(
                f"No hard margin exists: classes {first!r} and {second!r} overlap in the kernel's feature space. "
                f"Two weighted means of their rows lie within {distance:.1e}, which is rounding; this error's "
                "`weights` give them. Use a finite C.",
                weights,
                (first, second),
                distance,
            )


def _meet_in_features(space: Space, signs: Array, weights: Array, everyone: Array) -> float | None:
    """Inner products resolve only half of float64's digits, so a linear proof is redone on the features.

    Overwrites `weights` and returns the distance, or None if the hulls do not meet after all.
    """
    from scipy.optimize import nnls

    for rows in (weights.nonzero()[0], everyone):
        points = _used_columns(space.features[rows])
        if points is None:
            continue
        scales = np.abs(points).max(axis=0)
        system = np.vstack(((points / scales).T * signs[rows], signs[rows] > 0, signs[rows] < 0))
        found, _ = nnls(system, np.r_[np.zeros(len(scales)), 1.0, 1.0], maxiter=50 * sum(system.shape))
        rounding = 16 * (np.count_nonzero(found) + 8) * EPSILON
        if np.abs(system @ found - np.r_[np.zeros(len(scales)), 1.0, 1.0]).max() <= rounding:
            weights[:] = 0.0
            weights[rows] = found
            offset = 0.0 if space.origin is None else float(np.linalg.norm(space.origin))
            return float(4 * rounding * (np.linalg.norm(scales) + offset))
    return None


def _used_columns(points: Matrix) -> Array | None:
    points = points[:, np.unique(points.nonzero()[1])]
    if points.shape[0] * points.shape[1] > _MOST_ENTRIES:
        return None
    return np.asarray(points.toarray() if sp.issparse(points) else points)
