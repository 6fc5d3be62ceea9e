"""SVC: rows, features, density, classes, imbalance, C, gamma, kernels, cores and prediction."""

from dataclasses import replace

import numpy as np

from benchmarks.sweep.kernel_races import Point, warm

__all__ = ["SWEEPS", "warm"]


def _kernels(base):
    return {name: replace(base, parameters={"kernel": name}) for name in ("linear", "poly", "sigmoid")}


BASE = Point()
LINEAR = {"kernel": "linear"}
RECASTS = {
    "unscaled": lambda X: X * np.geomspace(0.01, 100, X.shape[1]),
    "far from 0": lambda X: X + 50,
    "heavy tails": np.sinh,
    "binary": lambda X: 1.0 * (X > 1),
}
SWEEPS = {
    "rows": {n: Point(rows=n) for n in (100, 300, 600, 1000, 3000, 10_000, 30_000, 100_000, 300_000)},
    "features": {d: Point(2000, d) for d in (2, 5, 100, 500, 5000)} | {50_000: Point(500, 50_000)},
    "density": {p: Point(3000, 2000, p) for p in (0.001, 0.01, 0.1, 0.5)}
    | {"wide": Point(3000, 50_000, 0.001), "20 classes": Point(3000, 30_000, 0.002, 20)},
    "classes": {k: Point(classes=k) for k in (3, 10, 30, 100)}
    | {f"{k}, small": Point(600, classes=k) for k in (30, 100)}
    | {"50, wide": Point(5000, 500, classes=50)},
    "imbalance": {share: Point(10_000, minority=share) for share in (0.1, 0.01, 0.001)},
    "C": {C: Point(parameters={"C": C}) for C in (1e-3, 0.1, 10, 1e3, 1e5)}
    | {"1e5, 2 features": Point(features=2, parameters={"C": 1e5})},
    "gamma": {factor: Point(sharpness=factor) for factor in (0.01, 0.1, 10, 100)},
    "kernel": _kernels(BASE)
    | {f"precomputed {n}": Point(n, parameters={"kernel": "precomputed"}) for n in (300, 1500, 5000)}
    | {f"{name}, 10 classes": point for name, point in _kernels(Point(2000, classes=10)).items()}
    | {"precomputed, 10 classes": Point(3000, classes=10, parameters={"kernel": "precomputed"})}
    | {"callable": Point(3000, parameters={"kernel": lambda A, B: (A @ B.T / 100 + 1) ** 2})}
    | {"linear, 100 classes": Point(classes=100, parameters=LINEAR)}
    | {"linear, wide": Point(2000, 2000, parameters={"kernel": "linear"})}
    | {"linear, sparse": Point(3000, 50_000, 0.001, parameters={"kernel": "linear"})},
    "linear": {
        f"{rows} x {features}, C={C:g}": Point(rows, features, parameters={"kernel": "linear", "C": C})
        for rows, features, C in (
            *((rows, 20, 1) for rows in (100, 1000, 300_000)),
            *((5000, features, C) for features in (100, 500) for C in (0.01, 100)),
            (300, 5000, 1),
        )
    }
    | {
        f"sparse, {rows} rows, {classes} classes": Point(rows, 30_000, 0.002, classes, parameters=LINEAR)
        for rows, classes in ((3000, 20), (20_000, 2))
    },
    "values": {
        f"{name}, {kernel}": Point(3000, recast=recast, parameters={"kernel": kernel})
        for name, recast in RECASTS.items()
        for kernel in ("rbf", "poly", "linear")
    },
    "options": {
        f"{name}={value}": Point(parameters={name: value})
        for name, value in (("tol", 0.1), ("tol", 1e-8), ("shrinking", False), ("max_iter", 100_000))
    }
    | {"balanced": Point(10_000, minority=0.02, parameters={"class_weight": "balanced"})}
    | {"degree 7": Point(parameters={"kernel": "poly", "degree": 7, "coef0": 1})},
    "cores": {cores: Point(20_000, cores=cores) for cores in (1, 2)},
    "predict": {count: Point(queries=count) for count in (1, 100, 10_000, 1_000_000)}
    | {"1, 30 classes": Point(classes=30, queries=1)}
    | {f"{count}, wide": Point(3000, 1000, queries=count) for count in (1, 20, 3000)}
    | {"1, sparse": Point(3000, 50_000, 0.001, queries=1)}
    | {
        f"{count}, linear, sparse, 60 classes": Point(
            3000, 30_000, 0.002, 60, parameters=LINEAR, queries=count
        )
        for count in (1, 1000)
    }
    | {"1, linear": Point(parameters={"kernel": "linear"}, queries=1)},
}
