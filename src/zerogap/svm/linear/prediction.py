"""The scores X·wᵀ + b, a block of rows at a time, so that each is used while it is still in the cache."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from zerogap.arrays import Array, Matrix
from zerogap.runtime.threads import parallel_map, serial_blas, thread_count


def map_scores(then: Callable[[Array], Array], X: Matrix, w: Matrix, b: Any, n_jobs: int | None) -> Array:
    """`then` of the scores. It may overwrite them, and gives one entry for each row."""
    weights, size = w.T, X.shape[0]
    vectors = w.shape[0] if w.ndim == 2 else 1
    if sp.issparse(X) and vectors > 1 and not sp.issparse(w):
        # The product wants each feature's weights together, and a few rows do not repay a copy of them all.
        if X.nnz < X.shape[1]:
            weights = weights[X.indices]
            X = sp.csr_array((X.data, np.arange(X.nnz, dtype=X.indptr.dtype), X.indptr), (size, X.nnz))
        weights = np.ascontiguousarray(weights)

    def score(rows: Matrix) -> Array:
        scores = rows @ weights
        scores = scores.toarray() if sp.issparse(scores) else scores
        scores += b
        return then(scores)

    step = max(256, 65_536 // vectors)
    # To cut sparse rows is to copy them, which only many classes repay.
    if size <= 2 * step or sp.issparse(w) or (sp.issparse(X) and vectors < 8):
        return score(X)
    with serial_blas():
        firsts = range(0, size, step)
        return np.concatenate(parallel_map(lambda at: score(X[at : at + step]), firsts, thread_count(n_jobs)))
