"""SVCCV and SVRCV beside GridSearchCV on the same grid and folds: over scikit-learn, intelex and our own estimator.

"×2" is GridSearchCV with two single-threaded fits at a time. Every peer's search counts as right, so intelex gets
float32, in which it is faster.
"""

import ctypes
import os
import signal
from dataclasses import dataclass, field
from functools import partial
from itertools import product

import joblib
import numpy as np
from joblib.externals.loky.backend.context import set_start_method
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV

import zerogap
from benchmarks.peers import PEERS, peer_class
from benchmarks.sweep.inputs import Shape, scale_gamma
from benchmarks.sweep.race import WRONG, Attempt, Race

_SET_PARENT_DEATH_SIGNAL = 1


@dataclass(frozen=True)
class Search(Shape):
    estimator: str = "SVC"
    Cs: tuple = (0.1, 1, 10, 100, 1000)
    sharpnesses: tuple = (1 / 64, 1 / 16, 1 / 4, 1, 4)
    """The gammas, in multiples of "scale". With `Cs`, this is the tuners' default grid."""
    folds: int = 5
    scoring: str | None = None
    parameters: dict = field(default_factory=dict)
    cores: int = 2

    def __call__(self):
        X, y = self.labelled() if self.estimator == "SVC" else self.valued()
        kernel, grid = self.parameters.get("kernel"), {"C": list(self.Cs)}
        if kernel == "precomputed":
            X = rbf_kernel(X, gamma=scale_gamma(X))
        elif kernel != "linear":
            grid["gamma"] = [sharpness * scale_gamma(X) for sharpness in self.sharpnesses]
        options = {"cv": self.folds, "scoring": self.scoring}
        tuner = getattr(zerogap, f"{self.estimator}CV")(
            Cs=grid["C"], gammas=grid.get("gamma", 1), n_jobs=self.cores, **options, **self.parameters
        )
        peers = {}
        for name in ["zerogap", *(name for name in PEERS if name != "intelex-64")]:
            for jobs in range(1, self.cores + 1):
                estimator, dtype = self._rival(name, self.cores // jobs)
                search = GridSearchCV(estimator, grid, n_jobs=jobs, **options)
                # intelex's threads do not survive a fork.
                backend = "threading" if name.startswith("intelex") or jobs == 1 else "loky"
                peers[name + " ×2" * (jobs > 1)] = partial(self._attempt, search, X, y, dtype, backend)
        return Race(partial(self._attempt, tuner, X, y, np.float64, "threading"), peers)

    def _rival(self, name, threads):
        if name == "zerogap":
            return getattr(zerogap, self.estimator)(n_jobs=threads, **self.parameters), np.float64
        kind, dtype = peer_class(name, self.estimator)
        options = {} if name == "scikit-learn" else {"n_jobs": threads}
        return kind(cache_size=2000, **options, **self.parameters), dtype

    def _attempt(self, search, X, y, dtype, backend):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: self.cores])
        # A search that is stopped must take its workers with it.
        bind = partial(ctypes.CDLL(None).prctl, _SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        os.register_at_fork(after_in_child=bind)
        if backend == "loky":
            # Forked workers have all code loaded, and wait for the search as those of a second search would.
            os.environ["PYTHONWARNINGS"] = "ignore"  # Their tracker would report what it has to clean up.
            set_start_method("fork", force=True)
            joblib.Parallel(2)(joblib.delayed(abs)(job) for job in range(2))
        given = X.astype(dtype, copy=False)

        def fit(search, rows, targets):
            with joblib.parallel_config(backend):
                return search.fit(rows, targets)

        if isinstance(search, GridSearchCV):
            # A peer's first run can get it stopped, so that must not pay for first calls.
            few = given[:100, :100] if self.parameters.get("kernel") == "precomputed" else given[:100]
            fit(clone(search).set_params(param_grid={"C": [1, 2]}, cv=2), few, np.arange(100) % 2)
        return Attempt(partial(fit, search, given, y), _judge)


def _judge(search):
    if isinstance(search, GridSearchCV):
        return "answered"
    gaps, status = search.cv_results_["max_relative_gap"], search.certificate_.status
    return WRONG if status == "optimal" and not gaps.max() <= search.tol else status


def warm():
    for name in PEERS:
        peer_class(name, "SVC")
    shapes = Shape(100), Shape(3000), Shape(900, classes=3), Shape(1500, 300), Shape(900, 2000, 0.01)
    for (X, y), kernel in product([shape.labelled() for shape in shapes], ("rbf", "linear", "precomputed")):
        rows, options = rbf_kernel(X) if kernel == "precomputed" else X, {"kernel": kernel, "n_jobs": 1}
        zerogap.SVCCV(Cs=1, gammas=1, cv=2, **options).fit(rows, y).predict(rows)
    zerogap.SVC(probability=True, n_jobs=1).fit(X, y).predict_proba(X)


# A small grid, for the points at which the default one would take the peers minutes.
Small = partial(Search, Cs=(0.1, 1, 10), sharpnesses=(1 / 4, 1), folds=3)
Regression = partial(Search, estimator="SVR", Cs=(0.01, 0.1, 1, 10, 100))
SWEEPS = {
    "rows": {n: Search(n) for n in (100, 300, 1000, 3000)},
    "rows, small grid": {n: Small(n) for n in (2000, 6000, 20_000)},
    "regression": {n: Regression(n) for n in (100, 1000)}
    | {f"{n}, small grid": Small(n, estimator="SVR") for n in (1000, 10_000)},
    "features": {"2": Small(4000, 2), "2000": Small(500, 2000), "500, 4000 rows": Small(4000, 500)},
    "density": {"0.01": Small(2000, 2000, 0.01), "wide": Small(4000, 50_000, 0.001)},
    "classes": {
        "10, 500 rows": Search(500, classes=10),
        10: Small(classes=10),
        100: Small(2000, classes=100),
    },
    "grid": {
        "one cell": Search(5000, Cs=(1,), sharpnesses=(1,)),
        "20 Cs": Search(4000, Cs=tuple(np.geomspace(0.1, 30, 20)), sharpnesses=(1,), folds=3),
        "20 folds": Small(4000, sharpnesses=(1,), folds=20),
    },
    "kernel": {name: Small(1500, parameters={"kernel": name}) for name in ("linear", "poly", "sigmoid")}
    | {"precomputed": Small(1500, parameters={"kernel": "precomputed"})}
    | {"linear, wide": Small(500, 2000, parameters={"kernel": "linear"})},
    "scoring": {name: Small(2000, scoring=name) for name in ("roc_auc", "f1")}
    | {"neg_log_loss": Small(2000, scoring="neg_log_loss", parameters={"probability": True})},
    "one core": {n: Small(n, cores=1) for n in (2000, 6000)},
}
