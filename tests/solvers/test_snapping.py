import numpy as np

from zerogap.solvers.working_set.snapping import snap_if_all_bounded


def test_each_regression_problem_is_snapped_on_both_its_sides_and_alone():
    lower, upper = np.repeat([0.0, -1.0], 4), np.repeat([1.0, 0.0], 4)
    beta = np.array([1 - 1e-15, 0, 0.5, 0, 0, -1 + 1e-15, 0, -0.5])
    assert snap_if_all_bounded(np.array([0, 2, 4]), beta, lower, upper, np.arange(2))
    assert beta.tolist() == [1, 0, 0.5, 0, 0, -1, 0, -0.5]
