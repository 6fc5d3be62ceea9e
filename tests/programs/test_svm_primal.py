import numpy as np
import pytest
from sklearn.datasets import load_iris, make_blobs

import zerogap
from zerogap import dualize, solve
from zerogap.svm.primal import svm_primal


def test_the_dual_of_the_primal_is_the_problem_svc_solves():
    X, labels = make_blobs(60, n_features=3, centers=2, cluster_std=5, random_state=0)
    C, y, weights = 0.7, 2.0 * labels - 1, np.linspace(0.5, 2, 60)
    dual = dualize(svm_primal(X, labels, C, weights), closed_form=True)

    # maximise Σα − ½ ΣΣ αᵢαⱼyᵢyⱼxᵢᵀxⱼ  subject to  yᵀα = 0  and  0 ≤ α ≤ C
    assert (dual.maximize, dual.offset, dual.variable_names[0]) == (True, 0, "alpha1")
    np.testing.assert_allclose(dual.Q.toarray(), -np.outer(y, y) * (X @ X.T), atol=1e-12)
    np.testing.assert_array_equal([dual.c, dual.lower], [np.ones(60), np.zeros(60)])
    np.testing.assert_array_equal(dual.A.toarray(), np.vstack([y, np.eye(60)]))
    np.testing.assert_array_equal(
        [dual.row_lower, dual.row_upper], [[0] + [-np.inf] * 60, [0, *(C * weights)]]
    )

    s = solve(dual)
    model = zerogap.SVC(kernel="linear", C=C, tol=1e-9).fit(X, labels, sample_weight=weights)
    assert 4 < len(model.support_) < 60
    assert model.certificate_.dual == pytest.approx(s.objective, rel=1e-7)
    assert model.dual_coef_[0] == pytest.approx((y * s.x)[model.support_], abs=1e-5)
    assert dual.to_primal(s).x[:4] == pytest.approx([*model.coef_[0], *model.intercept_], abs=1e-5)


def test_hard_margin():
    X, y = load_iris(return_X_y=True)
    assert solve(svm_primal(X[:100, 2:], y[:100], np.inf)).x == pytest.approx([22 / 17, 14 / 17, -322 / 85])
    xor = svm_primal([[0, 0], [1, 1], [0, 1], [1, 0]], list("aabb"), np.inf)
    assert len(solve(xor).conflict.rows) == 4
    with pytest.raises(ValueError, match="two classes"):
        svm_primal(X, y)
