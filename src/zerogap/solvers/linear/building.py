"""From the user's rows to a `Design`, which is dense or sparse according to their density alone.

The caller's storage never decides, so dense and sparse input give the same bits.
"""

import numpy as np
import scipy.sparse as sp

from zerogap.arrays import Array, Matrix
from zerogap.solvers.linear.design import DenseDesign, Design, gather

SPARSE_BELOW = 0.2
"""The density under which loops over the non-zeros beat BLAS."""


def count_nonzeros(X: Matrix, rows: Array) -> float:
    """About how many non-zeros X[rows] has, judged by a sample that is the same for either storage."""
    sample = rows[:: max(1, len(rows) // 64)]
    found = (X.indptr[sample + 1] - X.indptr[sample]).sum() if sp.issparse(X) else np.count_nonzero(X[sample])
    return float(found * len(rows) / len(sample))


def build_design(X: Matrix, rows: Array, extra: Array, *, centre: bool) -> tuple[Design, Array]:
    """A = [X[rows] − origin, extra], and that origin.

    With `centre` the origin removes the offsets that would cost precision. A sparse column that has any
    zero has no such offset, and stays as it is.
    """
    features = X.shape[1]
    origin = np.zeros(features)
    if count_nonzeros(X, rows) >= SPARSE_BELOW * len(rows) * features or len(rows) * features <= 10_000:
        values, step = np.empty((len(rows), features + extra.shape[1])), 1 + 131_072 // features
        for first in range(0, len(rows), step):
            tile = rows[first : first + step]
            values[first : first + step, :features] = X[tile].toarray() if sp.issparse(X) else X.take(tile, 0)
        values[:, features:] = extra
        if centre:
            origin = np.ones(len(rows)).dot(values)[:features] / len(rows)
            values -= np.append(origin, np.zeros(extra.shape[1]))
        return DenseDesign(values), origin
    if 2 * len(rows) < X.shape[0]:
        X, rows = X[rows], np.arange(len(rows))
    if sp.issparse(X):
        X = X if X.has_sorted_indices else X.sorted_indices()
        starts, columns, values = X.indptr.astype(np.uint64), X.indices.astype(np.uint32), X.data
    else:
        places = np.flatnonzero(X != 0)
        starts = places.searchsorted(np.arange(len(X) + 1) * features).astype(np.uint64)
        values = X.ravel().take(places)
        columns = (places - places // features * features).astype(np.uint32)
    design = gather(starts, columns, np.require(values, requirements=["C", "W"]), features, rows, extra)
    if centre and np.diff(design.starts).min() > 1:
        columns = design.columns.view(np.int32)
        full = np.bincount(columns, minlength=design.width)[:features] == len(rows)
        if full.any():
            origin = full * design.combine(np.ones(len(rows)))[:features] / len(rows)
            design.values[:] -= np.append(origin, np.zeros(extra.shape[1]))[columns]
    return design, origin
