"""`verify`, `explain` and its pictures.

The peer of the first two is what a user would otherwise start with: the same model's float64 decision values on
the training rows, from scikit-learn or intelex. That is only a part of the job, so it always counts as right.
"""

import io
import tempfile
from dataclasses import dataclass, replace
from functools import partial

from sklearn.datasets import dump_svmlight_file

import zerogap
from benchmarks.peers import PEERS, peer_class
from benchmarks.sweep.kernel_races import Point
from benchmarks.sweep.race import Attempt, Race
from zerogap.cli import main


def _draw(explanation):
    explanation.plot().savefig(io.BytesIO(), format="png")
    return explanation


def _write_page(explanation):
    explanation.to_html()
    return explanation


def _status(result):
    return getattr(result, "certificate", result).status


@dataclass(frozen=True)
class Proof(Point):
    call: str = "verify"
    source: str = "zerogap"
    """Whose model it is: ours, "scikit-learn" or "LIBSVM"."""
    copies: int = 1
    """How often each row occurs."""
    show: object = None
    """If given, this is timed on an explanation instead."""

    def __call__(self):
        X, y, parameters = self.problem()
        if self.copies > 1:
            X, y = X.repeat(self.copies, axis=0), y.repeat(self.copies)
        model = getattr(zerogap, self.estimator)(**parameters).fit(X, y)
        # intelex has no one-class model.
        names = ["scikit-learn"] + ["intelex-64"] * (
            "intelex-64" in PEERS and self.estimator != "OneClassSVM"
        )
        peers = {name: partial(self._decide, name, model, X, y) for name in names if self.show is None}
        return Race(partial(self._prove, model, X, y), peers)

    def _prove(self, model, X, y):
        stated = {}
        if self.source == "scikit-learn":
            model = model.to_sklearn()
        elif self.source == "LIBSVM":
            model, stated = _through_a_file(X, y, model.gamma), {"C": 1}
        task = partial(getattr(zerogap, self.call), model, X, y, **stated)
        if self.show is None:
            return Attempt(task, _status)
        explanation = zerogap.explain(model, X, y)
        # A copy has none of what an explanation keeps once it is computed.
        return Attempt(lambda: self.show(replace(explanation)), _status)

    def _decide(self, peer, model, X, y):
        theirs = peer_class(peer, self.estimator)[0]()
        for name, value in vars(model.to_sklearn()).items():
            setattr(theirs, name, value)
        if peer != "scikit-learn" and self.classes > 2:
            # intelex would hand a multiclass model that it did not fit back to scikit-learn.
            theirs.fit(X, y)
        method = getattr(theirs, "decision_function", theirs.predict)
        method(X[:10])
        return Attempt(partial(method, X), lambda _: "answered")


def _through_a_file(X, y, gamma):
    with tempfile.TemporaryDirectory() as folder:
        dump_svmlight_file(X, y, data := f"{folder}/data", zero_based=False)
        main(["svm-train", "-q", "-g", str(gamma), data, f"{folder}/model"])
        return zerogap.load(f"{folder}/model")


def warm():
    for name in PEERS:
        peer_class(name, "SVC")
    for kernel in ("rbf", "linear", "precomputed"):
        X, y, parameters = Point(900, 2, parameters={"kernel": kernel}).problem()
        _draw(_write_page(zerogap.explain(zerogap.SVC(**parameters, n_jobs=1).fit(X, y), X, y)))


def _kernel(name, *shape, **fields):
    return Proof(*shape, parameters={"kernel": name}, **fields)


MODELS = (
    {f"{n} rows": Proof(n) for n in (100, 1000, 10_000, 100_000)}
    | {name: Proof(estimator=name) for name in ("NuSVC", "SVR", "NuSVR", "OneClassSVM")}
    | {"2 features": Proof(features=2), "2000 features": Proof(2000, 2000)}
    | {"sparse": Proof(3000, 2000, 0.01), "sparse, wide": Proof(3000, 50_000, 0.001)}
    | {"3 classes, 150 rows": Proof(150, 4, classes=3), "10 classes": Proof(classes=10)}
    | {"100 classes": Proof(classes=100), "10 classes, wide": Proof(2000, 1000, classes=10)}
    | {name: _kernel(name) for name in ("linear", "poly", "sigmoid")}
    | {f"precomputed {n}": _kernel("precomputed", n) for n in (300, 1500, 5000)}
    | {
        f"{source}, {n}": Proof(n, source=source)
        for source in ("scikit-learn", "LIBSVM")
        for n in (300, 10_000)
    }
    | {"LIBSVM, repeated rows": Proof(copies=2, source="LIBSVM")}
    | {"LIBSVM, sparse": Proof(3000, 2000, 0.01, source="LIBSVM")}
)
SHOWN = {
    "300 rows": Proof(300, 2),
    "2,000 rows": Proof(2000),
    "30,000 rows": Proof(30_000, 2),
    "30 classes": Proof(3000, classes=30),
    "regression": Proof(5000, estimator="SVR"),
}
SWEEPS = {
    "verify": MODELS | {"300000 rows": Proof(300_000, 5)},
    "explain": {label: replace(point, call="explain") for label, point in MODELS.items()},
    "page": {label: replace(point, show=_write_page) for label, point in SHOWN.items()},
    "plot": {label: replace(point, show=_draw) for label, point in SHOWN.items()},
}
