"""SVC on synthetic data that nothing was tuned on, changing one thing at a time.

Each point shows our time and the fastest peer's whose answer is right, meaning a true gap and KKT violation
within 10 × tol. A peer is stopped once it has taken `--lead` times as long as we did, shown as ">".
"""

import argparse
import os
import warnings
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel

import zerogap
from benchmarks.peers import PEERS, best_time, in_child, peer_class


@dataclass(frozen=True)
class Point:
    rows: int = 5000
    features: int = 20
    density: float = 1.0
    classes: int = 2
    minority: float | None = None
    sharpness: float = 1.0
    """Gamma, in multiples of "scale"."""
    parameters: dict = field(default_factory=dict)
    cores: int | None = None
    queries: int = 0
    """If not 0, time the prediction of so many rows instead of the fit."""

    def problem(self):
        rng = np.random.default_rng(1)
        if self.density < 1:
            X = sp.random(self.rows, self.features, self.density, format="csr", random_state=rng)
            scores = X @ rng.normal(size=self.features)
            y = (scores + 0.3 * scores.std() * rng.normal(size=self.rows) > np.median(scores)).astype(int)
            variance = X.multiply(X).mean() - X.mean() ** 2
        else:
            informative = min(self.features, 10)
            X, y = make_classification(
                self.rows, self.features, n_informative=informative, n_redundant=0, n_classes=self.classes,
                weights=self.minority and [1 - self.minority], flip_y=0.02, random_state=1,
            )  # fmt: skip
            X, variance = np.ascontiguousarray(X), X.var()
        parameters = {"gamma": self.sharpness / (self.features * variance), **self.parameters}
        if parameters.get("kernel") == "precomputed":
            X = rbf_kernel(X, gamma=parameters["gamma"])
        return X, y, parameters


def _kernels(base, **more):
    return {
        name: replace(base, parameters={"kernel": name, **more}) for name in ("linear", "poly", "sigmoid")
    }


BASE = Point()
SWEEPS = {
    "rows": {n: Point(rows=n) for n in (100, 300, 600, 1000, 3000, 10_000, 30_000, 100_000, 300_000)},
    "features": {d: Point(2000, d) for d in (2, 5, 100, 500, 5000)} | {50_000: Point(500, 50_000)},
    "density": {p: Point(3000, 2000, p) for p in (0.001, 0.01, 0.1, 0.5)}
    | {"wide": Point(3000, 50_000, 0.001)},
    "classes": {k: Point(classes=k) for k in (3, 10, 30, 100)} | {"small": Point(600, classes=30)},
    "imbalance": {share: Point(10_000, minority=share) for share in (0.1, 0.01, 0.001)},
    "C": {C: Point(parameters={"C": C}) for C in (1e-3, 0.1, 10, 1e3, 1e5)}
    | {"1e5, 2 features": Point(features=2, parameters={"C": 1e5})},
    "gamma": {factor: Point(sharpness=factor) for factor in (0.01, 0.1, 10, 100)},
    "kernel": _kernels(BASE)
    | {f"precomputed {n}": Point(n, parameters={"kernel": "precomputed"}) for n in (300, 1500, 5000)}
    | {f"{name}, 10 classes": point for name, point in _kernels(Point(2000, classes=10)).items()}
    | {"linear, wide": Point(2000, 2000, parameters={"kernel": "linear"})}
    | {"linear, sparse": Point(3000, 50_000, 0.001, parameters={"kernel": "linear"})},
    "cores": {cores: Point(20_000, cores=cores) for cores in (1, 2)},
    "predict": {count: Point(queries=count) for count in (1, 100, 10_000, 1_000_000)}
    | {"1, wide": Point(3000, 1000, queries=1), "1, 30 classes": Point(classes=30, queries=1)}
    | {"1, sparse": Point(3000, 50_000, 0.001, queries=1)}
    | {"1, linear": Point(parameters={"kernel": "linear"}, queries=1)},
}


def measure(point, X, y, model, announce):
    """The time, and the certificate at ten times the tolerance."""
    if point.cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: point.cores])
    few = np.concatenate([np.flatnonzero(y == label)[:20] for label in (0, 1)])
    model.fit(X[few][:, few] if model.kernel == "precomputed" else X[few], y[few])
    task = partial(model.fit, X, y)
    if point.queries:
        task = partial(task().predict, X[np.arange(point.queries) % len(y)])
    announce()
    first = best_time(task, most=1)
    announce()
    seconds = min(first, best_time(task, seconds=0.2, most=50) if first < 1 else first)
    if hasattr(model, "certificate_"):
        return seconds, model.certificate_.status
    return seconds, zerogap.verify(
        model, X, y, tol=10 * model.tol, assume_psd=model.kernel == "precomputed"
    ).status


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweeps", nargs="*", help=f"default: {' '.join(SWEEPS)}")
    parser.add_argument("--lead", type=float, default=3)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    # Children are forked with everything loaded, and each runs one library.
    peers = {name: peer_class(name, "SVC") for name in arguments.peers}
    for point in (Point(900, classes=3), Point(900, parameters={"kernel": "linear"})):
        X, y, parameters = point.problem()
        zerogap.SVC(**parameters, n_jobs=1).fit(X, y).predict(X)
    for sweep in arguments.sweeps or SWEEPS:
        for label, point in SWEEPS[sweep].items():
            X, y, parameters = point.problem()
            model = zerogap.SVC(**parameters, n_jobs=point.cores)
            ours, status = in_child(partial(measure, point, X, y, model), None, "fork")
            patience, times = max(arguments.lead * ours, 0.1), {}
            for name, (kind, dtype) in peers.items():
                task = partial(measure, point, X.astype(dtype), y, kind(**parameters, cache_size=2000))
                result = in_child(task, patience, "fork")
                if result is None:
                    times[">"] = patience
                elif result[1] != "inaccurate" or point.queries:
                    times[name] = result[0]
            who = min(times, key=times.get, default=None)
            theirs = f"{times[who] / ours:7.1f}x  {who}" if who else "  no peer is right"
            print(f"{sweep:10}{label!s:20}{ours * 1e3:10.2f} ms  {status:11}{theirs}", flush=True)


if __name__ == "__main__":
    main()
