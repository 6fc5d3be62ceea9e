"""From an estimator's kernel parameters and its data to the backend that computes with them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import _safe_indexing

from zerogap.arrays import Array, Matrix, spread_rows
from zerogap.backends import cuda
from zerogap.backends.base import Gram
from zerogap.backends.cpu.gram import KernelGram
from zerogap.backends.cpu.linear import LinearGram
from zerogap.backends.cpu.supplied import CalledGram, StoredGram
from zerogap.backends.kernel import Kernel
from zerogap.backends.remote import RemoteRows
from zerogap.checking.definiteness import is_shown_semidefinite
from zerogap.svm.kernel.rows import RowSummary


def resolve_gamma(gamma: str | float, summary: RowSummary, weights: Array) -> float:
    features = summary.X.shape[1]
    if gamma != "scale":
        return 1.0 / features if gamma == "auto" else float(gamma)
    variance = summary.variance(weights)
    if not variance < np.inf or 0 < variance < 1e-300:
        raise ValueError(
            f"The dual coefficients or intercepts are not finite, because the variance of X, {variance:g}, is "
            "beyond float64. Rescale the features."
        )
    return 1.0 / (features * variance) if variance else 1.0


def refuse_overflow(kernel: Kernel, summary: RowSummary) -> None:
    """The solver squares kernel values, so they must stay within the root of float64's range."""
    reach = summary.largest_norm * kernel.factor + abs(kernel.coef0)
    power = {"linear": 1, "poly": kernel.degree}.get(kernel.name, 0.5)
    if not power * math.log10(max(reach, 1.0)) < 140:
        raise ValueError(
            "The kernel's values overflow float64, so the dual coefficients or intercepts are not finite. "
            "The input data may contain large values and need to be preprocessed."
        )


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


def far_origin(X: Matrix) -> Array | None:
    """Where to move the origin, if some column lies so far from it that inner products would lose digits."""
    if X.shape[0] == 0:
        return None
    sample = X[spread_rows(X.shape[0])]
    if sp.issparse(sample):
        if 8 * sample.nnz < sample.shape[0] * sample.shape[1]:
            return None
        sample = sample.toarray()
    low, high = sample.min(axis=0), sample.max(axis=0)
    far = np.abs(low) > 8 * (high - low)
    return np.where(far, low, 0.0) if far.any() else None


def moved(X: Matrix, origin: Array | None) -> Matrix:
    return X if origin is None else (X.toarray() if sp.issparse(X) else X) - origin


@dataclass(frozen=True)
class Space:
    """One data set under one kernel."""

    gram: Gram
    kernel: Kernel | None
    """None for a kernel that the user supplies."""
    features: Matrix = None
    """For the linear kernel, the rows less `origin`."""
    origin: Array | None = None

    def is_convex(self, rows: Array, assume_psd: bool) -> bool:
        """Whether the kernel is known to be positive semidefinite on these rows, to rounding."""
        known = assume_psd or (self.kernel is not None and self.kernel.is_psd)
        return known or is_shown_semidefinite(self.gram, rows)


def build_space(
    X: Any,
    kernel: Any,
    threads: int,
    *,
    cache_bytes: float,
    single: bool,
    shift_invariant: bool,
    device: str = "cpu",
) -> Space:
    """`kernel` is a `Kernel`, "precomputed" or a function. Without `single`, everything is float64."""
    if device == "cuda" and not isinstance(kernel, Kernel):
        raise ValueError(
            'device="cuda" needs a built-in kernel: a precomputed or callable one stays on the host.'
        )
    if device == "cuda" and (error := cuda.missing()):
        raise error
    if kernel == "precomputed":
        return Space(StoredGram(X, threads), None)
    if callable(kernel):
        if 8 * count_rows(X) ** 2 <= cache_bytes:
            return Space(StoredGram(call_kernel(kernel, X, X), threads), None)

        def evaluate(left: Array, right: Array) -> Array:
            return call_kernel(kernel, take_rows(X, left), take_rows(X, right))

        return Space(CalledGram(evaluate, int(min(cache_bytes / 32, 4e6))), None)
    origin = far_origin(X) if shift_invariant and kernel.name == "linear" else None
    features = moved(X, origin) if kernel.name == "linear" and not isinstance(X, RemoteRows) else None
    gram: Gram
    if isinstance(X, RemoteRows):
        gram = X.gram(kernel, origin, threads, single)
    elif device == "cuda":
        from zerogap.backends.cuda.gram import CudaGram

        gram = CudaGram.of(X if features is None else features, kernel, None, threads, single=single)
    else:
        gram = (
            KernelGram(X, kernel, threads, single=single)
            if features is None
            else LinearGram(features, threads)
        )
    if origin is not None:
        reach = np.abs(moved(X[spread_rows(X.shape[0])], origin)).max(axis=0) @ np.abs(origin)
        gram.moved = float(reach), float(origin @ origin)
    return Space(gram, kernel, features, origin)
