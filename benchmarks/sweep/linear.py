"""LinearSVC and LinearSVR beside LIBLINEAR, whose answer is right if its true gap is within 10 × tol.

Each of its solvers that takes the problem, primal or dual, runs at its defaults and again until it converges.
"""

import os
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy.sparse as sp
import sklearn.svm
from sklearn.base import clone

import zerogap
from benchmarks.sweep.inputs import Shape
from benchmarks.sweep.race import Attempt, Race
from zerogap.svm.linear.warmup import warm_up as warm

__all__ = ["SWEEPS", "warm"]

# The estimator, its parameters, and the values of `dual` that LIBLINEAR has a solver for.
MODELS = {
    "squared": ("LinearSVC", {}, (False, True)),
    "hinge": ("LinearSVC", {"loss": "hinge"}, (True,)),
    "l1": ("LinearSVC", {"penalty": "l1"}, (False,)),
    "joint": ("LinearSVC", {"multi_class": "crammer_singer"}, (True,)),
    "svr": ("LinearSVR", {}, (True,)),
    "tube": ("LinearSVR", {"epsilon": 0.2}, (True,)),
    "squared tube": ("LinearSVR", {"epsilon": 0.2, "loss": "squared_epsilon_insensitive"}, (False, True)),
}


@dataclass(frozen=True)
class Point(Shape):
    model: str = "squared"
    C: float = 1.0
    unscaled: bool = False
    cores: int | None = None
    queries: int = 0
    """If not 0, time the prediction of so many rows instead of the fit."""
    verified: bool = False
    """Time `verify` instead. LIBLINEAR has nothing like it."""

    def data(self):
        X, y = self.valued() if MODELS[self.model][0] == "LinearSVR" else self.labelled()
        if self.unscaled:
            scales = 10 ** np.random.default_rng(2).uniform(-2, 3, self.features)
            X = X @ sp.diags(scales) if sp.issparse(X) else (X + 3) * scales
        return X, y

    def estimator(self):
        name, parameters, _ = MODELS[self.model]
        return getattr(zerogap, name)(**parameters, C=self.C, n_jobs=self.cores)

    def __call__(self):
        (X, y), (name, parameters, duals) = self.data(), MODELS[self.model]
        peer, peers = getattr(sklearn.svm, name)(**parameters, C=self.C, random_state=0), {}
        for dual in duals:
            side = "dual" if dual else "primal"
            peers[side] = clone(peer).set_params(dual=dual)
            # The primal solvers measure their tolerance against the first gradient, which is far looser.
            peers[f"{side}, converged"] = clone(peers[side]).set_params(
                max_iter=2**31 - 1, tol=1e-4 if dual else 1e-7
            )
        entered = list(peers)[: 0 if self.verified else 1 if self.queries else None]
        attempt = partial(self._attempt, X, y)
        return Race(
            partial(attempt, self.estimator()), {who: partial(attempt, peers[who]) for who in entered}
        )

    def _attempt(self, X, y, model):
        if self.cores:
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: self.cores])

        def judge(_):
            if hasattr(model, "certificate_"):
                return model.certificate_.status
            return "answered" if self.queries else zerogap.verify(model, X, y, tol=1e-3).status

        if self.verified:
            return Attempt(partial(zerogap.verify, model.fit(X, y), X, y), lambda result: result.status)
        if self.queries:
            return Attempt(partial(model.fit(X, y).predict, X[np.arange(self.queries) % len(y)]), judge)
        return Attempt(partial(model.fit, X, y), judge)


def _each(models, points):
    return {
        f"{model} {label}": replace(point, model=model) for model in models for label, point in points.items()
    }


BINARY = ("squared", "hinge", "l1")
TEXT = Point(5000, 50_000, 0.001)
SWEEPS = {
    "rows": _each((*BINARY, "svr"), {n: Point(n) for n in (100, 1000, 30_000, 300_000)})
    | _each(("joint",), {n: Point(n, classes=4) for n in (100, 1000, 30_000, 300_000)})
    | _each(("tube", "squared tube"), {n: Point(n) for n in (100, 30_000)}),
    "features": _each(BINARY, {d: Point(2000, d) for d in (2, 200, 2000)} | {50_000: Point(200, 50_000)})
    | _each(("svr",), {d: Point(2000, d) for d in (200, 2000)})
    | _each(("joint",), {d: Point(2000, d, classes=4) for d in (200, 2000)}),
    "density": _each(BINARY, {p: Point(5000, 2000, p) for p in (0.001, 0.01, 0.1)})
    | _each((*BINARY, "svr", "squared tube"), {"wide": TEXT})
    | _each(("squared", "hinge"), {"wide 50000": replace(TEXT, rows=50_000)}),
    "classes": _each(("squared", "hinge", "joint"), {k: Point(classes=k) for k in (3, 10, 100)})
    | _each(("squared", "l1", "joint"), {"20, wide": replace(TEXT, classes=20)})
    | _each(("squared",), {"10, small": Point(300, classes=10)}),
    "imbalance": _each(BINARY, {share: Point(30_000, minority=share) for share in (0.001,)}),
    "C": _each(BINARY, {C: Point(C=C) for C in (1e-3, 1e5)})
    | _each(("joint",), {C: Point(classes=10, C=C) for C in (1e-3, 1e5)})
    | _each((*BINARY, "svr"), {f"{C:g}, wide": replace(TEXT, C=C) for C in (1e-3, 1e5)}),
    "unscaled": _each((*BINARY, "svr"), {"narrow": Point(unscaled=True)})
    | _each(("joint",), {"narrow": Point(classes=10, unscaled=True)})
    | _each(("squared", "l1"), {"wide": replace(TEXT, unscaled=True)}),
    "cores": _each(("squared", "hinge"), {cores: Point(50_000, 100, cores=cores) for cores in (1, 2)}),
    "predict": {count: Point(queries=count) for count in (1, 1_000_000)}
    | {f"{count}, 30 classes": Point(classes=30, queries=count) for count in (1, 1_000_000)}
    | {f"{count}, wide": replace(TEXT, classes=20, queries=count) for count in (1, 100_000)},
    "verify": _each(
        ("squared", "hinge"), {"narrow": Point(30_000, verified=True), "wide": replace(TEXT, verified=True)}
    ),
}
