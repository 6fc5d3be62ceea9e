"""Float64 kernel sums for a query or two, which would leave most lanes of a panel empty.

Products are vectorised along the features instead, and the kernel's function along the support vectors.
"""

from typing import Any

from zerogap.arrays import Array
from zerogap.backends.cpu.tiles import apply_function
from zerogap.runtime.jit import REORDER, compiled
from zerogap.runtime.simd import VECTOR_BYTES, at

MOST_ROWS = max(2, VECTOR_BYTES // 48)
"""Beyond so many queries, a panel is quicker."""


@compiled(fastmath=REORDER, allocates=False)
def kernel_rows(
    queries: Array, points: Any, form: Any, offset: Any, first: int, end: int, out: Array
) -> None:
    """Write K[dense queries, points[first:end]] into `out`, whose rows are padded with zeros to whole vectors.

    A query's offset is `offset[0] + offset[1] · ‖x‖²`. Sparse points must not need direct subtraction.
    """
    dense, indptr, indices, values, offsets, _ = points
    kind, degree, scale, direct, _, _ = form
    features = queries.shape[1]
    for query in range(len(queries)):
        own, line, norm = queries[query], out[query], 0.0
        for feature in range(features if offset[1] else 0):
            norm += own[feature] * own[feature]
        head = offset[0] + offset[1] * min(norm, 1e300)
        for row in range(first, end):
            total = 0.0
            if len(indptr):
                for entry in range(at(indptr, row), at(indptr, row + 1)):
                    total += at(values, entry) * at(own, at(indices, entry))
            elif direct:
                for feature in range(features):
                    total += (at(own, feature) - at(dense, row * features + feature)) ** 2
            else:
                for feature in range(features):
                    total += at(own, feature) * at(dense, row * features + feature)
            line[row] = scale * total + (head + at(offsets, row))
        apply_function(kind, degree, line, first, end)


@compiled(fastmath=REORDER, allocates=False)
def column_sums(values: Array, bounds: Array, sources: Array, weights: Array, out: Array) -> None:
    """`values` · W, for W in compressed columns."""
    for query in range(len(out)):
        line = values[query]
        for column in range(out.shape[1]):
            total = 0.0
            for entry in range(at(bounds, column), at(bounds, column + 1)):
                total += at(weights, entry) * at(line, at(sources, entry))
            out[query, column] = total
