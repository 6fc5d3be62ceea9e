"""The other kernel estimators, and the other ways to use a classifier."""

from dataclasses import replace

from benchmarks.sweep.kernel_races import Point, warm

__all__ = ["SWEEPS", "warm"]


def _around(estimator, **values):
    """Sizes, shapes and kernels, then each of these values of the estimator's own parameters."""
    base = Point(3000, estimator=estimator)
    values = {"kernel": ("linear", "poly", "sigmoid"), **values}
    return (
        {f"{rows} rows": replace(base, rows=rows) for rows in (100, 300, 600, 1000, 3000, 30_000)}
        | {f"{features} features": replace(base, features=features) for features in (2, 1000)}
        | {"600 rows, 2 features": replace(base, rows=600, features=2)}
        | {"600 rows, linear": replace(base, rows=600, parameters={"kernel": "linear"})}
        | {"sparse": replace(base, features=20_000, density=0.002)}
        | {f"gamma x{factor}": replace(base, sharpness=factor) for factor in (0.01, 100)}
        | {"precomputed": replace(base, parameters={"kernel": "precomputed"})}
        | {
            f"{name}={value}": replace(base, parameters={name: value})
            for name, choices in values.items()
            for value in choices
        }
        | {f"predict {count}": replace(base, queries=count) for count in (1, 100_000)}
    )


def _calibrated(**shape):
    return Point(**shape, parameters={"probability": True})


SWEEPS = {
    "SVR": _around("SVR", C=(1e-3, 100, 1e5), epsilon=(0.0, 1.0)),
    "NuSVR": _around("NuSVR", C=(1e-3, 100), nu=(0.02, 0.95)),
    "NuSVC": _around("NuSVC", nu=(0.02, 0.95)) | {"30 classes": Point(classes=30, estimator="NuSVC")},
    "OneClassSVM": _around("OneClassSVM", nu=(0.002, 0.05, 0.95)),
    "probability": {f"{rows} rows": _calibrated(rows=rows) for rows in (100, 600, 10_000)}
    | {"30 classes": _calibrated(rows=3000, classes=30)}
    | {
        f"predict {count}, {classes} classes": _calibrated(
            rows=3000, classes=classes, queries=count, method="predict_proba"
        )
        for count in (1, 30_000)
        for classes in (2, 30)
    },
    "decision": {
        f"{count}, {classes} classes": Point(classes=classes, queries=count, method="decision_function")
        for count in (1, 10, 30_000)
        for classes in (2, 30)
    },
}
