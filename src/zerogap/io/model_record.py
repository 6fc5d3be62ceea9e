"""A fitted estimator as the named fields of a model file, and back.

The names on the left of each table are the file's, and are kept for ever. When an estimator's attributes
change, only the right side follows.
"""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

import zerogap
from zerogap.certificate import Certificate, Status
from zerogap.errors import InputError
from zerogap.io.container import is_storable

_COMMON = {
    "features": "n_features_in_",
    "feature_names": "feature_names_in_",
    "classes": "classes_",
    "intercepts": "intercept_",
    "iterations": "n_iter_",
}
_KERNEL = _COMMON | {
    "gamma": "_gamma",
    "training_shape": "shape_fit_",
    "support": "support_",
    "support_counts": "n_support_",
    "support_vectors": "support_vectors_",
    "coefficients": "dual_coef_",
    "class_weights": "class_weight_",
    "fitted_C": "_fitted_C",
    "history": "_history",
}
_LINEAR = _COMMON | {"weights": "coef_", "absent_classes": "_absent", "multipliers": "_multipliers"}
FIELDS = {
    **dict.fromkeys(("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"), _KERNEL),
    **dict.fromkeys(("LinearSVC", "LinearSVR"), _LINEAR),
}


def model_name(estimator: Any) -> str:
    """The public name of the estimator's class, or of the one that it derives from."""
    for kind in type(estimator).__mro__:
        if kind.__name__ in FIELDS:
            return kind.__name__
    raise InputError(f"a model file holds a support vector machine, not a {type(estimator).__name__}")


def to_record(estimator: Any) -> dict[str, Any]:
    name, state = model_name(estimator), vars(estimator)
    if callable(getattr(estimator, "kernel", None)):
        raise InputError(
            "a model with a callable kernel cannot be saved, because a model file holds no code; fit it with "
            "kernel='precomputed', or pickle it"
        )
    certificate = getattr(estimator, "certificate_", None)
    return {
        "type": name,
        "parameters": _parameters(estimator, getattr(zerogap, name)().get_params()),
        "certificate": certificate and certificate.to_dict(),
        **{field: state[attribute] for field, attribute in FIELDS[name].items() if attribute in state},
    }


def _parameters(estimator: Any, names: Mapping[str, Any]) -> dict[str, Any]:
    # The device belongs to the machine: a model fitted on a GPU must open without one.
    given = {name: getattr(estimator, name) for name in names if name != "device"}
    if lost := [name for name, value in given.items() if not is_storable(value)]:
        warnings.warn(
            f"A model file holds only data, so {', '.join(lost)} will load as the default. That matters only "
            "if the loaded model is fitted again.",
            stacklevel=2,
        )
    return {name: value for name, value in given.items() if name not in lost}


def from_record(record: Mapping[str, Any]) -> Any:
    fields = FIELDS[record["type"]]
    estimator = getattr(zerogap, record["type"])(**record["parameters"])
    vars(estimator).update({attribute: record[name] for name, attribute in fields.items() if name in record})
    if record["certificate"] is not None:
        estimator.certificate_ = Certificate.from_dict(record["certificate"])
    if fields is _KERNEL:
        _require_matching_shapes(estimator)
        certificate = getattr(estimator, "certificate_", None)
        estimator.fit_status_ = int(certificate is not None and certificate.status is Status.inaccurate)
    return estimator


def _require_matching_shapes(model: Any) -> None:
    """Compiled code trusts these, and another program may have written the file."""
    classes, vectors = len(model.n_support_), len(model.support_)
    precomputed = model.kernel == "precomputed"
    if not (
        model.n_support_.sum() == vectors
        and classes == len(getattr(model, "classes_", [0]))
        and model.dual_coef_.shape == (max(classes - 1, 1), vectors)
        and np.shape(model.intercept_) == (max(classes * (classes - 1) // 2, 1),)
        and (precomputed or model.support_vectors_.shape == (vectors, model.n_features_in_))
    ):
        raise ValueError("the sizes of its arrays disagree")
