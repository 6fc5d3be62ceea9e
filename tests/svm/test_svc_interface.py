"""SVC as a drop-in for scikit-learn's."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, make_classification
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.svm.oracle import assert_optimal, dense
from zerogap import SVC


def blobs(rows=150, classes=3, features=8):
    return make_classification(rows, features, n_informative=5, n_classes=classes, random_state=0)


def test_has_every_parameter_with_its_default():
    ours = inspect.signature(SVC).parameters
    for name, theirs in inspect.signature(sklearn.svm.SVC).parameters.items():
        assert ours[name].default == (False if name == "probability" else theirs.default)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_attributes_and_signs_match(kernel, classes, sparse):
    X, y = blobs(classes=classes)
    X, y = sp.csr_matrix(X) if sparse else X, np.array(list("dbca"))[y]
    options = {"kernel": kernel, "class_weight": "balanced", "decision_function_shape": "ovo", "tol": 1e-8}
    ours, theirs = SVC(**options).fit(X, y), sklearn.svm.SVC(**options).fit(X, y)
    names = ["support_", "n_support_", "support_vectors_", "dual_coef_", "intercept_", "class_weight_"]
    for name in names + ["coef_"] * (kernel == "linear"):
        mine, reference = getattr(ours, name), getattr(theirs, name)
        assert (sp.issparse(mine), mine.dtype) == (sp.issparse(reference), reference.dtype)
        assert_allclose(dense(mine), dense(reference), atol=1e-3)
    assert (ours.shape_fit_, ours.fit_status_, ours.n_iter_.shape) == (
        theirs.shape_fit_,
        0,
        theirs.n_iter_.shape,
    )
    for shape in ("ovo", "ovr"):
        ours.decision_function_shape = theirs.decision_function_shape = shape
        assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
        assert_array_equal(ours.predict(X), theirs.predict(X))
    ours.break_ties = theirs.break_ties = True
    assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("cache_size", [200, 0.5])
def test_supplied_kernels_match_the_built_in_one(cache_size):
    X, y = blobs(900)
    options = {"decision_function_shape": "ovo", "tol": 1e-6, "cache_size": cache_size}
    expected = SVC(gamma="auto", **options).fit(X, y).decision_function(X)
    for kernel, given in (("precomputed", rbf_kernel(X)), (rbf_kernel, X)):
        model = SVC(kernel=kernel, **options).fit(given, y)
        assert model.certificate_.status == "optimal"
        assert_allclose(model.decision_function(given), expected, atol=1e-4)


def test_a_kernel_on_strings():
    def shared_letters(left, right):
        return np.array([[len(set(a) & set(b)) for b in right] for a in left])

    model = SVC(kernel=shared_letters).fit(["aab", "ab", "xy", "xyz"], [0, 0, 1, 1])
    assert model.predict(["ba", "zy"]).tolist() == [0, 1]


@pytest.mark.parametrize("form", ["float32", "fortran", "read-only", "frame", "csc", "list"])
def test_input_forms_give_the_same_model(form):
    X, y = blobs()
    X = X.astype(np.float32).astype(float)
    given = {
        "float32": X.astype(np.float32),
        "fortran": np.asfortranarray(X),
        "read-only": np.frombuffer(X.tobytes()).reshape(X.shape),
        "frame": pd.DataFrame(X).add_prefix("x"),
        "csc": sp.csc_array(X),
        "list": X.tolist(),
    }[form]
    assert_allclose(
        SVC().fit(given, y).decision_function(given), SVC().fit(X, y).decision_function(X), atol=1e-11
    )


def test_pickles_and_searches():
    X, y = blobs()
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [1e-3, 10]}, cv=3).fit(X, y)
    restored = pickle.loads(pickle.dumps(search.best_estimator_))
    assert search.best_params_ == {"svc__C": 10}
    assert restored[-1].certificate_ == search.best_estimator_[-1].certificate_
    assert_array_equal(restored.decision_function(X), search.decision_function(X))


def test_refitting_changes_predictions():
    X, y = blobs(classes=2)
    model = SVC().fit(X, y)
    assert_allclose(model.decision_function(X), -model.fit(X, 1 - y).decision_function(X), atol=1e-10)


@pytest.mark.parametrize("C", [0.1, 1e4])
@pytest.mark.parametrize("kernel", ["rbf", "poly", "sigmoid"])
def test_float32_votes_equal_float64_votes(kernel, C):
    X, y = blobs(1000)
    model = SVC(kernel=kernel, C=C, decision_function_shape="ovo").fit(X, y)
    # Halving a segment between two classes gives rows as near the boundary as float64 can put them.
    near, far = X[:300], X[300:600]
    for _ in range(30):
        middle = (near + far) / 2
        same = (model.decision_function(middle)[:, 0] > 0) == (model.decision_function(near)[:, 0] > 0)
        near, far = np.where(same[:, None], middle, near), np.where(same[:, None], far, middle)
    queries = np.vstack([near, far, X, X * 1e3, X * 1e25])
    wins = model.decision_function(queries) > 0
    votes = wins @ np.array([[1, 0, 0], [1, 0, 0], [0, 1, 0]]) + ~wins @ np.array(
        [[0, 1, 0], [0, 0, 1], [0, 0, 1]]
    )
    assert_array_equal(model.predict(queries), votes.argmax(axis=1))


@pytest.mark.parametrize("cache_size", [200, 5, 1.2])
def test_wide_data_with_the_matrix_held_or_columns_kept_or_overflowing(cache_size):
    X, y = make_classification(900, 160, n_informative=20, random_state=0)
    assert_optimal(SVC(C=10, cache_size=cache_size).fit(X, y), X, y)


def test_standardised_indicators_and_no_shrinking():
    X, y = load_digits(n_class=5, return_X_y=True)
    X = StandardScaler().fit_transform(X > 14)
    for shrinking in (True, False):
        assert_optimal(SVC(shrinking=shrinking).fit(X, y), X, y)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (np.where(X > 2, np.nan, X), y), "NaN"),
        (lambda X, y: (np.where(X > 2, np.inf, X), y), "infinity"),
        (lambda X, y: (X, np.where(y == 0, np.nan, y)), "NaN"),
        (lambda X, y: (X, 0 * y), "1 class"),
        (lambda X, y: (X, y + 0.5), "continuous"),
        (lambda X, y: (X, y[1:]), "150 rows, y has 149"),
        (lambda X, y: (X[:, 0], y), "2D"),
        (lambda X, y: (X, y, np.ones(3)), "one weight per row"),
        (lambda X, y: (X, y, y == 0), "same class"),
        (lambda X, y: (X * 1e200, y), "Rescale"),
    ],
)
def test_bad_data_names_its_cause_and_keeps_the_old_model(change, message):
    X, y = blobs()
    model = SVC().fit(X[:, :3], y + 5)
    before = model.predict(X[:, :3])
    with pytest.raises(ValueError, match=message):
        model.fit(*change(X, y))
    assert_array_equal(model.predict(X[:, :3]), before)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("C", 0),
        ("C", np.nan),
        ("kernel", "rfb"),
        ("gamma", -1),
        ("degree", 1.5),
        ("n_jobs", 0),
        ("device", "gpu"),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=f"'{name}' parameter"):
        SVC(**{name: value}).fit(*blobs())


def test_predicting_needs_a_fit_and_its_width():
    X, y = blobs()
    with pytest.raises(NotFittedError):
        SVC().predict(X)
    with pytest.raises(ValueError, match="expecting 8 features"):
        SVC().fit(X, y).predict(X[:, 1:])
