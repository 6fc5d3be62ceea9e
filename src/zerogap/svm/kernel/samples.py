"""Rows of any kind. A user's kernel function may take more than arrays, such as a list of strings."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import _safe_indexing

from zerogap.arrays import Array
from zerogap.backends.remote import RemoteRows


def call_kernel(function: Callable[[Any, Any], Any], left: Any, right: Any) -> Array:
    """A user's kernel function, with its result checked."""
    values = function(left, right)
    values = np.ascontiguousarray(values.toarray() if sp.issparse(values) else values, dtype=np.float64)
    if values.shape != (expected := (count_rows(left), count_rows(right))):
        raise ValueError(f"The kernel function returned shape {values.shape}; expected {expected}.")
    if not np.isfinite(values).all():
        raise ValueError("The kernel function returned NaN or infinity.")
    return values


def count_rows(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take_rows(X: Any, rows: Array) -> Any:
    return X[rows] if isinstance(X, np.ndarray | RemoteRows) else _safe_indexing(X, rows)
