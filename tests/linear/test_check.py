"""The check refuses corrupted answers, and no multipliers can make its bound too high."""

import ast
import inspect

import numpy as np
import pytest
import sklearn.svm
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import ConvergenceWarning

from tests.linear.problems import KINDS, targets
from zerogap import LinearSVC, verify
from zerogap.runtime.limits import Limits
from zerogap.svm.linear import check, objective
from zerogap.svm.linear.training import train
from zerogap.svm.linear.verification import stored_answers


def fitted(kind, **parameters):
    random, model = np.random.default_rng(0), KINDS[kind](**parameters)
    X = random.normal(size=(80, 4)) + 1
    y = targets(model, X, random)
    return model.fit(X, y), X, y


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fault", ["coef", "intercept", "nan", "labels", "weights", "C"])
def test_corrupted_answers_fail(kind, fault):
    model, X, y = fitted(kind)
    assert verify(model, X, y).status == "optimal"
    if fault == "coef":
        model.coef_ *= 1.1
    elif fault in ("intercept", "nan"):
        model.intercept_[0] += 0.2 if fault == "intercept" else np.nan
    elif fault == "C":
        model.C = 0.01
    weights = 1 + 9 * (X[:, 0] > 1) if fault == "weights" else None
    assert verify(model, X, y[::-1] if fault == "labels" else y, sample_weight=weights).status == "inaccurate"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("penalize_intercept", [True, False])
def test_any_multipliers_give_a_true_bound(kind, penalize_intercept):
    model, X, y = fitted(kind, penalize_intercept=penalize_intercept, tol=1e-8)
    problem = objective.read_objective(model, X, y, getattr(model, "classes_", None), None)
    optimum, random = train(problem, 1e-8, Limits(), 1)[0], np.random.default_rng(1)
    beta, duals = optimum.answer.beta, []
    for size in np.geomspace(1e-5, 10, 40):
        wrong = beta * (1 + size * random.random()) + size * random.normal(0.3, size=beta.shape)
        answer = stored_answers(model, problem, [wrong] * problem.size)[0]
        duals.append(check.certify(problem, problem.part(0), answer, 1e-8).dual)
    assert 0.99 * optimum.certificate.primal < max(duals) <= optimum.certificate.primal


@pytest.mark.parametrize("kind", KINDS)
def test_a_small_fit_has_no_residuals(kind):
    certificate = fitted(kind)[0].certificate_
    residuals = certificate.stationarity, certificate.complementarity, certificate.dual_infeasibility
    assert max(certificate.relative_gap, *residuals) < 1e-9


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"class_weight": {1: 3, 2: 0.5}, "intercept_scaling": 5},
        {"loss": "hinge", "class_weight": {1: 2}},
        {"penalty": "l1", "C": 0.1},
        {"multi_class": "crammer_singer", "class_weight": {1: 2}},
    ],
)
@pytest.mark.parametrize("first", [0, 50], ids=["three classes", "two"])
def test_the_objectives_are_scikit_learns(parameters, first):
    X, y = load_iris(return_X_y=True)
    X, y, weights = (X - X.mean(axis=0))[first:], y[first:], (1.0 + np.arange(150) % 3)[first:]
    theirs = sklearn.svm.LinearSVC(**parameters, tol=1e-9, max_iter=10**6, random_state=0).fit(X, y, weights)
    assert verify(theirs, X, y, sample_weight=weights, tol=1e-6).status == "optimal"
    np.testing.assert_allclose(LinearSVC(**parameters).fit(X, y, weights).coef_, theirs.coef_, atol=1e-4)


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
def test_the_regression_objectives_are_scikit_learns(loss):
    _, X, y = fitted("tube")
    theirs = sklearn.svm.LinearSVR(loss=loss, epsilon=0.2, tol=1e-9, max_iter=10**6, random_state=0).fit(X, y)
    assert verify(theirs, X, y, tol=1e-6).status == "optimal"


def test_verify_shows_how_far_liblinear_stopped_short():
    X, y = load_breast_cancer(return_X_y=True)
    with pytest.warns(ConvergenceWarning):
        theirs = sklearn.svm.LinearSVC(loss="hinge", random_state=0).fit(X, y)
    certificate = verify(theirs, X, y)
    assert certificate.status == "inaccurate"
    assert certificate.dual == pytest.approx(LinearSVC(loss="hinge").fit(X, y).certificate_.primal)


def test_verify_refuses_labels_that_the_model_has_not_seen():
    model, X, y = fitted("hinge")
    with pytest.raises(ValueError, match=r"not fitted on: \[3\]"):
        verify(model, X, y + 1)


@pytest.mark.parametrize("module", [check, objective])
def test_the_check_imports_no_solver(module):
    imported = [
        node.module for node in ast.parse(inspect.getsource(module)).body if isinstance(node, ast.ImportFrom)
    ]
    assert not [name for name in imported if "solvers" in name or "training" in name]
