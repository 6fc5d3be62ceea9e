import numpy as np
import pytest
from scipy.optimize import linprog

from zerogap.programs.symbolic.simplex import CONSTANT, nonnegative_point


@pytest.mark.parametrize("seed", range(60))
def test_a_point_is_found_exactly_when_there_is_one(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(1, 25))
    A, b = rng.integers(-4, 5, (2 * size + 1, size)), rng.integers(-3, 4, 2 * size + 1)
    rows = [{j: a for j, a in enumerate(row) if a} for row in A.tolist()]
    point = nonnegative_point([row | {CONSTANT: c} for row, c in zip(rows, b.tolist(), strict=True)], size)
    assert (point is not None) == linprog(np.zeros(size), -A, b, bounds=(None, None)).success
    if point is not None:
        assert (A.astype(object) @ point + b >= 0).all()
