"""The linear-kernel dual, judged by its KKT conditions alone."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_breast_cancer

from tests.linear.problems import awkward_features, text_like
from zerogap.arrays import EPSILON
from zerogap.runtime.limits import Limits
from zerogap.runtime.threads import serial_blas
from zerogap.solvers.linear.low_rank import DualProblem, solve_low_rank, suits


def classification(signal, costs):
    signs = np.where(signal > np.median(signal), 1.0, -1.0)
    return DualProblem(
        np.arange(len(signs)), signs, costs * np.minimum(signs, 0), costs * (signs > 0), 0 * signs
    )


def regression(signal, costs):
    rows, zeros = np.tile(np.arange(len(signal)), 2), np.zeros(len(signal))
    lower, upper = np.append(zeros, zeros - costs), np.append(zeros + costs, zeros)
    return DualProblem(rows, np.append(signal - 0.1, signal + 0.1), lower, upper, 0.0 * rows)


def filled(bounds, total):
    return np.clip(total - (bounds.cumsum() - bounds), 0, bounds)


def one_class(signal, costs):
    bounds, zeros = costs / costs.mean(), np.zeros(len(signal))
    return DualProblem(np.arange(len(signal)), zeros, zeros, bounds, filled(bounds, 0.2 * len(signal)))


def two_groups(signal, bounds, total):
    """The top third of `signal` against the bottom third, which leaves rows unused."""
    third, order = len(signal) // 3, signal.argsort()
    rows, zeros = np.append(order[-third:], order[:third]), np.zeros(third)
    top, bottom = bounds[rows[:third]], bounds[rows[third:]]
    total = total * min(top.sum(), bottom.sum()) if np.isfinite(top[0]) else total
    start = np.append(filled(np.minimum(top, total), total), -filled(np.minimum(bottom, total), total))
    return DualProblem(rows, 0.0 * rows, np.append(zeros, -bottom), np.append(top, zeros), start, third, True)


FORMULATIONS = {
    "classification": classification,
    "regression": regression,
    "one class": one_class,
    "nu": lambda signal, costs: two_groups(signal, costs / costs.mean(), 0.5),
    "largest nu": lambda signal, costs: two_groups(signal, costs / costs.mean(), 1.0),
    "nearest points": lambda signal, costs: two_groups(signal, costs * np.inf, 1.0),
}


def solve(X, problem, threads=1, **limits):
    with serial_blas():
        beta, iterations = solve_low_rank(X, problem, 1e-3, Limits(**limits), threads)
    assert ((problem.lower <= beta) & (beta <= problem.upper)).all()
    for group in problem.groups:
        assert abs(beta[group].sum() - problem.start[group].sum()) <= 1e-12 * np.abs(beta[group]).sum()
    return beta, iterations


def violation(X, problem, beta):
    """The KKT violation, and the rounding of the residuals that it is made of."""
    rows = X[problem.rows]
    residual = problem.target - rows @ (rows.T @ beta)
    worst = max(
        residual[group].max(where=(beta < problem.upper)[group], initial=-np.inf)
        - residual[group].min(where=(beta > problem.lower)[group], initial=np.inf)
        for group in problem.groups
    )
    sizes = abs(rows) if sp.issparse(rows) else abs(rows) + abs(rows.mean(axis=0))
    return worst, EPSILON * (sizes @ (sizes.T @ abs(beta)) + abs(problem.target)).max()


@pytest.mark.parametrize("formulation", FORMULATIONS)
@pytest.mark.parametrize("seed", range(20))
def test_kkt_holds_to_rounding(formulation, seed):
    random = np.random.default_rng([seed, list(FORMULATIONS).index(formulation)])
    X = awkward_features(random, random.choice([30, 200, 3500]), random.choice([1, 3, 12]))
    signal = X @ random.normal(size=X.shape[1]) + random.choice([1e-3, 1, 100]) * random.normal(size=len(X))
    if seed % 2:
        X = X * 10 ** random.uniform(-3, 3, X.shape[1]) + 10 ** random.uniform(0, 4)
    problem = FORMULATIONS[formulation](signal, 10 ** random.uniform(-6, 10) * random.uniform(0.1, 5, len(X)))
    worst, rounding = violation(X, problem, solve(X, problem)[0])
    assert worst <= 1000 * rounding + 1e-9


def test_raw_breast_cancer():
    X, y = load_breast_cancer(return_X_y=True)
    problem = DualProblem(np.arange(len(y)), 2.0 * y - 1, y - 1.0, 1.0 * y, 0.0 * y)
    beta, iterations = solve(X, problem)
    assert beta @ problem.target - np.sum((X.T @ beta) ** 2) / 2 == pytest.approx(48.875726, abs=1e-6)
    assert np.count_nonzero((beta != 0) & (abs(beta) != 1)) == 10
    assert iterations < 30


def test_hulls_that_overlap_are_brought_together_to_rounding():
    random = np.random.default_rng(0)
    X, problem = (
        random.normal(size=(300, 4)),
        FORMULATIONS["nearest points"](random.normal(size=300), np.ones(300)),
    )
    assert np.abs(X[problem.rows].T @ solve(X, problem)[0]).max() < 1e-15


@pytest.mark.parametrize("formulation", ["classification", "regression", "one class"])
@pytest.mark.parametrize("unscaled", [False, True])
def test_wide_sparse_data(formulation, unscaled):
    random, X = np.random.default_rng(0), text_like(2000, 5000)
    problem = FORMULATIONS[formulation](X @ random.normal(size=5000), np.ones(2000))
    if unscaled:
        X = sp.hstack([X, random.uniform(0, 300, (2000, 1))], format="csr")
    assert suits(X, problem)
    assert violation(X, problem, solve(X, problem)[0])[0] <= 1e-3


def test_neither_threads_nor_storage_change_a_bit():
    X = text_like(12_000, 150)
    problem = classification(X @ np.arange(150.0) + np.random.default_rng(0).normal(0, 30, 12_000), 1.0)
    np.testing.assert_array_equal(solve(X, problem, 1)[0], solve(X.toarray(), problem, 3)[0])


@pytest.mark.parametrize("formulation", FORMULATIONS)
@pytest.mark.parametrize("limits", [{"max_iter": 3}, {"time_limit": 0}])
@pytest.mark.parametrize("rows", [300, 6000])
def test_a_limit_returns_a_feasible_point_no_worse_than_the_start(formulation, limits, rows):
    X = np.random.default_rng(0).normal(size=(rows, 5))
    problem = FORMULATIONS[formulation](X[:, 0] + X[:, 1] ** 2, np.linspace(1, 9, rows))
    beta, iterations = solve(X, problem, **limits)
    start, end = (
        point @ problem.target - np.sum((point @ X[problem.rows]) ** 2) / 2 for point in (problem.start, beta)
    )
    assert end >= start
    assert iterations == limits.get("max_iter", 0)


@pytest.mark.parametrize(
    ("shape", "C", "expected"),
    [
        ((5000, 20), 1, True),
        ((60, 4), 1, False),
        ((300, 2000), 1, False),
        ((900, 90), 0.1, False),
        ((900, 90), 99, True),
    ],
)
def test_suits_leaves_tiny_wide_and_easy_problems_to_the_working_set(shape, C, expected):
    X = np.random.default_rng(0).normal(size=shape)
    assert suits(X, classification(X[:, 0], C)) is expected
