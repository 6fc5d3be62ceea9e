"""Seeded random problems: never a false `optimal`, and never a needless `inaccurate`."""

import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning

from tests.svm.oracle import binary_problems, gram
from zerogap import SVC, NotSeparableError, verify


def random_problem(seed, sizes, classes=None):
    rng = np.random.default_rng(seed)
    rows, features = rng.integers(*sizes), rng.choice([1, 2, 3, 5, 10, 40])
    y = rng.integers(classes or rng.choice([2, 2, 3]), size=rows)
    y[:2] = 0, 1
    X = (
        rng.normal(size=(rows, features))
        + rng.choice([0, 1, 3, 10]) * rng.normal(size=(classes or 3, features))[y]
    )
    if rng.random() < 0.25:
        X = X.round()
    if rng.random() < 0.2:
        X *= rng.random(X.shape) < 0.2
    if rng.random() < 0.3:
        X[rng.integers(rows, size=rows // 4)] = X[rng.integers(rows, size=rows // 4)]
    if rng.random() < 0.3:
        X *= 10 ** rng.uniform(-3, 3, features)
    if rng.random() < 0.3:
        X *= 10 ** rng.uniform(-6, 6)
    if rng.random() < 0.15:
        X += 100 * X.std()
    weights = rng.choice([None, "whole", "wide"], p=[0.6, 0.2, 0.2])
    if weights is not None:
        weights = (
            rng.integers(4, size=rows).astype(float) if weights == "whole" else 10 ** rng.uniform(-3, 3, rows)
        )
        weights[[np.argmax(y == label) for label in range(classes or 3)]] = 1.0
    parameters = {
        "kernel": str(rng.choice(["linear", "poly", "rbf", "rbf", "sigmoid"])),
        "C": 10 ** rng.uniform(-6, 10) if rng.random() < 0.9 else np.inf,
        "gamma": 10 ** rng.uniform(-2, 2) / (features * X.var() or 1) if rng.random() < 0.8 else 1.0,
        "degree": int(rng.integers(1, 5)),
        "coef0": float(rng.choice([0, 1])),
        "tol": float(rng.choice([1e-3, 1e-3, 1e-6])),
    }
    if parameters["kernel"] == "sigmoid":
        parameters["C"] = min(parameters["C"], 1e10)
    return X, y, weights, parameters, rng.random() < 0.2


def check_proof(error, model, X, y):
    model._gamma = model.gamma
    signed = error.weights * np.where(y == error.classes[0], 1, -1)
    rows = np.flatnonzero(signed)
    assert error.weights.min() >= 0
    assert [error.weights[y == label].sum() for label in error.classes] == pytest.approx([1, 1])
    K = gram(model, X[rows], X[rows])
    assert signed[rows] @ K @ signed[rows] <= error.distance**2 + 1e-17 * np.abs(K).max()


def check_random_problem(seed, sizes, wide=False, classes=None, **options):
    X, y, weights, parameters, sparse = random_problem(seed, sizes, classes)
    if wide:
        rng = np.random.default_rng(seed)
        X = X @ rng.normal(size=(X.shape[1], 170)) / 13 + rng.choice([0, 0.05]) * X.std() * rng.normal(
            size=(len(X), 170)
        )
    model, given = SVC(**parameters, **options), sp.csr_array(X) if sparse else X
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            model.fit(given, y, weights)
    except NotSeparableError as error:
        check_proof(error, model, X, y)
        return
    assert bool(caught) == (model.certificate_.status == "inaccurate")
    parts = model.certificate_.parts or [model.certificate_]
    for part, problem in zip(parts, binary_problems(model, X, y, weights), strict=True):
        if part.status == "inaccurate":
            assert problem.noise > model.tol / 100
            continue
        assert problem.is_feasible
        # The linear kernel is checked about the data's own centre, where it has less rounding than here.
        blur = 8 * problem.noise if model.kernel == "linear" and np.abs(X).min() > X.std() else 0
        assert problem.violation <= model.tol + blur
        if part.status == "optimal" and blur < model.tol / 100:
            assert problem.relative_gap <= model.tol
            assert part.dual == pytest.approx(problem.dual, rel=model.tol / 10)
            if len(y) < 100 and problem.noise < 1e-9 and (reference := problem.reference_dual()) is not None:
                assert part.dual == pytest.approx(reference, rel=model.tol + 1e-6)
    again = verify(model, given, y, weights)
    if model.certificate_.status != "inaccurate" and model.kernel != "linear":
        assert again.status == model.certificate_.status
        assert again.dual == pytest.approx(model.certificate_.dual, rel=model.tol / 10)


@pytest.mark.parametrize("seed", range(200))
def test_small_problems(seed):
    check_random_problem(seed, (4, 100))


@pytest.mark.parametrize("seed", range(1000, 1040))
def test_problems_beyond_the_polished_size(seed):
    check_random_problem(seed, (700, 1100))


@pytest.mark.parametrize("seed", range(6550, 6590))
def test_rows_so_long_that_the_matrix_is_held(seed):
    check_random_problem(seed, (20, 200), wide=True)


@pytest.mark.parametrize("seed", range(7008, 7020))
def test_many_small_pairs_beyond_the_polished_size(seed):
    check_random_problem(seed, (700, 900), wide=seed % 2, classes=9)
