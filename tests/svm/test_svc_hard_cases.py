"""Small inputs that other libraries get wrong."""

import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_iris, make_blobs, make_moons
from sklearn.exceptions import ConvergenceWarning

from tests.svm.oracle import assert_optimal, binary_problems
from zerogap import SVC, NotSeparableError, verify

HARD = float("inf")
IRIS_X, IRIS_Y = load_iris(return_X_y=True)
XOR = np.array([[0.0, 0], [1, 1], [0, 1], [1, 0]]), np.array([0, 0, 1, 1])


def test_six_textbook_points():
    X = np.array([[2, 2], [2, 3], [3, 2], [-1, -1], [-2, -1], [-1, -2]])
    model = SVC(kernel="linear", C=HARD).fit(X, [1, 1, 1, -1, -1, -1])
    assert_allclose(model.coef_, [[1 / 3, 1 / 3]], rtol=1e-14)
    assert_allclose(model.intercept_, [-1 / 3], rtol=1e-14)
    assert_array_equal(model.support_, [3, 0])
    assert_allclose(model.dual_coef_, [[-1 / 9, 1 / 9]], rtol=1e-14)
    assert_allclose([model.certificate_.primal, model.certificate_.dual], 1 / 9, rtol=1e-14)
    assert model.certificate_.status == "optimal"


def test_iris_petals():
    model = SVC(kernel="linear", C=HARD).fit(IRIS_X[:100, 2:], IRIS_Y[:100])
    assert_allclose(model.coef_, [[22 / 17, 14 / 17]], rtol=1e-13)
    assert_allclose(model.intercept_, [-322 / 85], rtol=1e-13)


@pytest.mark.parametrize("container", [np.array, sp.csr_array])
@pytest.mark.parametrize("offset", [1e4, 1e9])
def test_linear_with_a_large_offset(offset, container):
    X = container([[1, offset], [2, offset]])
    model = SVC(kernel="linear", C=10).fit(X, [0, 1])
    assert_allclose(sp.csr_array(model.coef_).toarray(), [[2, 0]], atol=1e-14)
    assert_allclose(model.intercept_, [-3], rtol=1e-14)
    assert model.certificate_.status == verify(model, X, [0, 1]).status == "optimal"


@pytest.mark.parametrize("rows", [200, 3000])
def test_rbf_with_a_large_offset(rows):
    X, y = make_moons(rows, noise=0.2, random_state=0)
    shifted = (X + 1e4).astype(np.float32)
    back = shifted.astype(float) - 1e4
    model, plain = SVC(gamma=1).fit(shifted, y), SVC(gamma=1).fit(back, y)
    assert_allclose(model.decision_function(shifted), plain.decision_function(back), atol=2e-3)
    assert_array_equal(model.predict(shifted), model.decision_function(shifted) > 0)
    assert model.certificate_.status == "optimal"


@pytest.mark.parametrize("sparse", [False, True])
def test_rbf_on_clusters_far_apart(sparse):
    rng = np.random.default_rng(0)
    X, y = np.zeros((900, 60)), rng.integers(2, size=900)
    X[:, :2] = rng.normal(size=(900, 2)) + y[:, None]
    X[np.arange(900), rng.integers(2, 5, size=900)] = 1e8
    assert_optimal(SVC(gamma=1).fit(sp.csr_array(X) if sparse else X, y), X, y)


def test_unscaled_breast_cancer():
    X, y = load_breast_cancer(return_X_y=True)
    model = SVC(kernel="linear").fit(X, y)
    assert model.certificate_.primal == pytest.approx(48.875726, abs=1e-6)
    assert_optimal(model, X, y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_margin_too_thin_for_inner_products_is_not_called_an_overlap():
    X, y = load_breast_cancer(return_X_y=True)
    assert SVC(kernel="linear", C=HARD).fit(X, y).certificate_.status in ("optimal", "inaccurate")


def test_huge_kernel_values():
    X, y = IRIS_X[50:], IRIS_Y[50:]
    model = SVC(kernel="poly", degree=7, gamma=4178.386, C=0.6653).fit(X, y)
    assert model.score(X, y) == 1
    assert 0 < model.certificate_.primal < 1e-30
    assert_optimal(model, X, y)


def test_overflowing_kernel_is_refused():
    with pytest.raises(ValueError, match="overflow"):
        SVC(kernel="poly", gamma=1.0).fit(IRIS_X * 1e120, IRIS_Y)


@pytest.mark.parametrize("C", [1e10, HARD])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("rows", [100, 1200])
def test_separated_data_closes_the_gap(rows, kernel, C):
    X, y = make_blobs(rows, centers=[[0, 0], [9, 9]], random_state=0)
    assert_optimal(SVC(kernel=kernel, C=C).fit(X, y), X, y)


def test_precomputed_kernels_are_optimal_only_if_shown_positive_semidefinite():
    K, y = IRIS_X @ IRIS_X.T, IRIS_Y
    assert SVC(kernel="precomputed").fit(K, y).certificate_.status == "optimal"
    for spoiled in (K - 1e-6 * np.eye(150), K + 1e-6 * np.tri(150, k=-1)):
        model = SVC(kernel="precomputed").fit(spoiled, y)
        assert model.certificate_.status == verify(model, spoiled, y).status == "stationary"


def test_large_supplied_kernels_need_the_users_word():
    X, y = make_blobs(2100, centers=2, random_state=0)
    assert SVC(kernel="precomputed").fit(X @ X.T, y).certificate_.status == "stationary"
    assert SVC(kernel="precomputed", assume_psd=True).fit(X @ X.T, y).certificate_.status == "optimal"


def test_xor_is_not_linearly_separable():
    X, y = XOR
    with pytest.raises(NotSeparableError) as caught:
        SVC(kernel="linear", C=HARD).fit(X, y)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.classes == (0, 1)
    assert_allclose([error.weights[y == label] @ X[y == label] for label in (0, 1)], 0.5, rtol=1e-13)
    assert error.distance < 1e-12
    assert_optimal(SVC(C=HARD).fit(X, y), X, y)


@pytest.mark.parametrize("kernel", ["linear", "poly", "precomputed"])
def test_overlapping_classes_have_no_hard_margin(kernel):
    X, y = make_moons(1500, noise=0.4, random_state=0)
    with pytest.raises(NotSeparableError, match="overlap") as caught:
        SVC(kernel=kernel, C=HARD).fit(X @ X.T if kernel == "precomputed" else X, y)
    assert caught.value.distance < 1e-5


def test_one_point_under_both_labels():
    with pytest.raises(NotSeparableError, match="rows 0 and 2") as caught:
        SVC(C=HARD).fit([[0.0], [1], [-0.0], [3]], ["a", "a", "b", "b"])
    assert_array_equal(caught.value.weights, [1, 0, 1, 0])


def test_rows_too_close_for_float64_end_inaccurate():
    with pytest.warns(ConvergenceWarning, match="Rounding"):
        model = SVC(C=HARD, gamma=1).fit([[0.0], [1], [1e-12], [3]], [0, 0, 1, 1])
    assert model.certificate_.status == "inaccurate"


def test_zero_weights_keep_row_numbers():
    X = np.array([[-9], [-8], [-1], [1], [8], [9]])
    model = SVC(kernel="linear", C=10).fit(X, [0, 0, 0, 1, 1, 1], sample_weight=[0, 0, 1, 1, 1, 1])
    assert_array_equal(model.support_, [2, 3])


def test_a_class_that_weighs_nothing():
    X, y, weights = np.array([[0], [1], [5], [6], [10], [11]]), [0, 0, 1, 1, 2, 2], [0, 0, 1, 1, 1, 1]
    model = SVC(kernel="linear").fit(X, y, weights)
    queries = [[-50], [0], [7.99], [8.01]]
    assert_array_equal(model.predict(queries), [1, 1, 1, 2])
    assert_array_equal(model.decision_function(queries).argmax(axis=1), [1, 1, 1, 2])
    assert verify(model, X, y, weights).status == "optimal"


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_whole_weights_equal_repeated_rows(class_weight):
    weights = np.random.default_rng(0).integers(4, size=150)
    weighted = SVC(class_weight=class_weight).fit(IRIS_X, IRIS_Y, weights)
    repeated = SVC(class_weight=class_weight).fit(IRIS_X.repeat(weights, axis=0), IRIS_Y.repeat(weights))
    assert_allclose(weighted.decision_function(IRIS_X), repeated.decision_function(IRIS_X), atol=1e-9)
    assert all(
        p.is_feasible
        for p in binary_problems(repeated, IRIS_X.repeat(weights, axis=0), IRIS_Y.repeat(weights))
    )


def test_sparse_array_with_long_indices():
    X = sp.csr_array(IRIS_X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    assert_array_equal(SVC().fit(X, IRIS_Y).predict(X), SVC().fit(IRIS_X, IRIS_Y).predict(IRIS_X))


@pytest.mark.parametrize("parameters", [{"gamma": 0}, {"kernel": "poly", "degree": 0}, {}])
def test_constant_kernels(parameters):
    X = IRIS_X[30:100] if parameters else np.zeros((70, 2))
    model = SVC(**parameters).fit(X, IRIS_Y[30:100])
    assert model.certificate_.status == "optimal"
    assert set(model.predict(X)) == {1}


def test_one_asymmetric_entry_is_not_overlooked():
    X, y = make_blobs(900, centers=2, cluster_std=3, random_state=0)
    K = X @ X.T
    clean = SVC(kernel="precomputed").fit(K, y)
    outsider = np.setdiff1d(np.arange(1, 900), clean.support_)[0]
    K[outsider, clean.support_[0]] += 1e3 * (2 * y[outsider] - 1)
    with warnings.catch_warnings(action="ignore"):
        model = SVC(kernel="precomputed").fit(K, y)
    (problem,) = binary_problems(model, K, y)
    assert model.certificate_.status == ("stationary" if problem.violation <= 1e-3 else "inaccurate")


@pytest.mark.parametrize("cache_size", [200, 0.01])
def test_an_asymmetric_kernel_function_is_never_optimal(cache_size):
    def lopsided(left, right):
        return left @ right.T + 1e-4 * (left[:, :1] - right[:, 0])

    assert SVC(kernel=lopsided, cache_size=cache_size).fit(IRIS_X, IRIS_Y).certificate_.status == "stationary"
