"""LIBSVM's rule for rows and models of different widths: a feature that one of them lacks is zero in it."""

from copy import copy
from typing import Any

import scipy.sparse as sp

from zerogap.arrays import Matrix


def matched_in_width(model: Any, X: Matrix) -> tuple[Any, Matrix]:
    """The model and the rows with one width. Neither argument is changed."""
    width = model.n_features_in_
    if X.shape[1] == width:
        return model, X
    if X.shape[1] < width:
        return model, _padded(X, width)
    # Only a distance feels a feature that is zero in every support vector.
    if getattr(model, "kernel", None) != "rbf":
        return model, X[:, :width]
    return widened(model, X.shape[1]), X


def widened(model: Any, width: int) -> Any:
    """A copy of a kernel model whose support vectors have `width` features."""
    wide = copy(model)
    wide.support_vectors_, wide.n_features_in_ = _padded(model.support_vectors_, width), width
    return wide


def _padded(X: Matrix, width: int) -> Matrix:
    rows = sp.csr_array(X)
    return sp.csr_array((rows.data, rows.indices, rows.indptr), shape=(X.shape[0], width))
