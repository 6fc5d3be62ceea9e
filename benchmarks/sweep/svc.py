"""SVC: rows, features, density, classes, imbalance, C, gamma, kernels, cores and prediction."""

from dataclasses import replace

from benchmarks.sweep.kernel_races import Point, warm

__all__ = ["SWEEPS", "warm"]


def _kernels(base):
    return {name: replace(base, parameters={"kernel": name}) for name in ("linear", "poly", "sigmoid")}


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
