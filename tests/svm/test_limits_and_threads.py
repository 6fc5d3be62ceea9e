"""Every fit ends, and the model does not depend on how it was run."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning

from zerogap import SVC, verify
from zerogap.runtime.threads import thread_count

X, Y = make_classification(6000, 12, n_informative=8, n_classes=4, flip_y=0.05, random_state=0)


def fingerprint(labels=Y, features=X, **parameters):
    model = SVC(**parameters).fit(features, labels)
    return joblib.hash(
        (model.dual_coef_, model.intercept_, model.support_, model.decision_function(features[:900]))
    )


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("classes", [2, 4])
def test_bit_identical_for_any_thread_count(classes, kernel):
    assert len({fingerprint(Y % classes, kernel=kernel, n_jobs=n_jobs) for n_jobs in (1, 2, 5)}) == 1


def test_bit_identical_with_kept_columns():
    wide, labels = make_classification(2000, 150, n_informative=9, n_classes=4, random_state=0)
    assert len({fingerprint(labels, wide, n_jobs=n_jobs, cache_size=8) for n_jobs in (1, 5)}) == 1


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_same_model_from_threads_forks_and_joblib():
    expected = fingerprint()
    with ThreadPoolExecutor(3) as threads:
        assert set(threads.map(fingerprint, [Y] * 3)) == {expected}
    with multiprocessing.get_context("fork").Pool(1) as child:
        assert child.apply_async(fingerprint).get(timeout=120) == expected
    models = joblib.Parallel(2)(joblib.delayed(SVC().fit)(X, Y) for _ in range(2))
    assert all(np.array_equal(model.dual_coef_, SVC().fit(X, Y).dual_coef_) for model in models)


def test_joblib_workers_share_the_cores():
    counts = joblib.Parallel(joblib.cpu_count())(joblib.delayed(thread_count)(None) for _ in range(2))
    assert counts == [1, 1]


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize(("name", "value"), [("max_iter", 3), ("time_limit", 0)])
def test_a_limit_returns_the_true_gap(name, value, kernel):
    with pytest.warns(ConvergenceWarning, match=f"relative gap.*tol=0.001.*{name}={value}"):
        model = SVC(kernel=kernel, **{name: value}).fit(X, Y)
    again, best = verify(model, X, Y), SVC(kernel=kernel).fit(X, Y).certificate_
    assert (model.certificate_.status, model.fit_status_) == ("inaccurate", 1)
    assert (model.certificate_.primal, model.certificate_.dual) == pytest.approx((again.primal, again.dual))
    assert again.dual < best.dual < again.primal
    assert model.n_iter_.max() <= value
    assert model.predict(X).shape == Y.shape


def test_ctrl_c_stops_the_fit_and_its_threads():
    model = SVC(C=1e9, gamma=1e-3).fit(X[:50], Y[:50])
    features, labels = make_classification(60_000, 12, flip_y=0.5, random_state=0)
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(features, labels)
    assert model.shape_fit_ == (50, 12)
    # The pool must have been freed, or this fit would wait for hours behind the other.
    assert SVC().fit(X, Y).certificate_.status == "optimal"


def test_warm_start():
    model = SVC(warm_start=True).fit(X, Y)
    cold_steps = model.n_iter_.sum()
    assert model.fit(X, Y).n_iter_.sum() < cold_steps / 20
    for C in (1.2, 0.3):
        dual = model.set_params(C=C).fit(X, Y).certificate_.dual
        assert dual == pytest.approx(SVC(C=C).fit(X, Y).certificate_.dual, rel=1e-5)
    for features, labels in [(X[::-1], Y[::-1]), (X[:500], Y[:500]), (X, Y), (X, Y % 2)]:
        assert verify(model.fit(features, labels), features, labels).status == "optimal"


def test_verbose_shows_the_gap_closing(capsys):
    quiet = fingerprint()
    assert capsys.readouterr() == ("", "")
    assert fingerprint(verbose=True) == quiet
    output = capsys.readouterr()
    assert output.out == ""
    assert "100%" in output.err
    assert "relative gap" in output.err
