"""A kernel estimator beside its peers. A peer is right if its true gap and KKT violation are within 10 × tol."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import scipy.sparse as sp
from sklearn.base import is_regressor
from sklearn.metrics.pairwise import rbf_kernel

import zerogap
from benchmarks.peers import PEERS, peer_class
from benchmarks.sweep.inputs import Shape, scale_gamma
from benchmarks.sweep.race import Attempt, Race


@dataclass(frozen=True)
class Point(Shape):
    estimator: str = "SVC"
    sharpness: float = 1.0
    """Gamma, in multiples of "scale"."""
    recast: Callable | None = None
    """Makes other features of the plain ones."""
    parameters: dict = field(default_factory=dict)
    cores: int | None = None
    queries: int = 0
    """If not 0, time `method` on so many rows instead of the fit."""
    method: str = "predict"

    def problem(self):
        X, y = self.valued() if is_regressor(getattr(zerogap, self.estimator)()) else self.labelled()
        X = self.recast(X) if self.recast else X
        parameters = {"gamma": self.sharpness * scale_gamma(X), **self.parameters}
        if parameters.get("kernel") == "precomputed":
            X = rbf_kernel(X, gamma=parameters["gamma"])
        return X, y, parameters

    def __call__(self):
        X, y, parameters = self.problem()
        ours = getattr(zerogap, self.estimator)(**parameters, n_jobs=self.cores)
        peers = {
            name: partial(self._attempt, X, y, kind(**parameters, cache_size=2000), dtype)
            for name, (kind, dtype) in _peers(self.estimator).items()
        }
        return Race(partial(self._attempt, X, y, ours, np.float64), peers)

    def _attempt(self, X, y, model, dtype):
        if self.cores:
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: self.cores])
        given, stored = X.astype(dtype, copy=False), model.kernel == "precomputed"
        few = (
            np.arange(40)
            if is_regressor(model)
            else np.r_[(y == 0).nonzero()[0][:15], (y == 1).nonzero()[0][:15]]
        )
        model.fit(given[few][:, few] if stored else given[few], y[few])

        def judge(_):
            if hasattr(model, "certificate_"):
                return model.certificate_.status
            if self.queries:
                return "answered"
            if sp.issparse(model.support_vectors_):  # intelex drops their last columns if those are empty
                model.support_vectors_.resize(len(model.support_), X.shape[1])
            return zerogap.verify(model, given, y, tol=10 * model.tol, assume_psd=stored).status

        if not self.queries:
            return Attempt(partial(model.fit, given, y), judge)
        method = getattr(model.fit(given, y), self.method)
        return Attempt(partial(method, given[np.arange(self.queries) % len(y)]), judge)


def _peers(estimator):
    # intelex has no one-class model.
    names = ["scikit-learn"] if estimator == "OneClassSVM" else PEERS
    return {name: peer_class(name, estimator) for name in names}


def warm():
    _peers("SVC")
    for point in (Point(900, classes=3), Point(900, parameters={"kernel": "linear"})):
        X, y, parameters = point.problem()
        zerogap.SVC(**parameters, n_jobs=1).fit(X, y).predict(X)
