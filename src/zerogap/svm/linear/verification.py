"""A fitted linear model's certificate, recomputed from its weights and the data alone.

A linear model keeps no multipliers, so the problem is solved afresh to find some. They are only a witness:
the check makes them feasible and computes the bound itself, so no fault of a solver can pass a bad model.
"""

import copy
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import check_is_fitted

from zerogap.arrays import Array
from zerogap.certificate import Certificate
from zerogap.runtime.limits import Limits
from zerogap.runtime.threads import serial_blas, thread_count
from zerogap.svm.linear.check import certify
from zerogap.svm.linear.objective import Answer, Objective, read_objective, read_targets
from zerogap.svm.linear.training import train
from zerogap.svm.validation import check_features


def verify_linear(model: Any, X: Any, y: Any, sample_weight: Any = None, **parameters: Any) -> Certificate:
    """Certify a fitted `LinearSVC` or `LinearSVR`, ours or scikit-learn's, against its own `tol`.

    Any `parameters`, such as `tol`, stand in for the model's.
    """
    check_is_fitted(model)
    model = copy.copy(model).set_params(**parameters)
    X = check_features(model, X, reset=False)
    target, classes = read_targets(model, y, X.shape[0]), getattr(model, "classes_", None)
    if classes is not None:
        if len(unknown := np.setdiff1d(target, classes)):
            raise ValueError(f"y has labels that the model was not fitted on: {unknown[:5].tolist()}.")
        target = classes.searchsorted(target)
    objective = read_objective(model, X, target, classes, sample_weight)
    with Limits(max_iter=2000) as limits:
        witnesses = train(objective, model.tol / 20, limits, thread_count(getattr(model, "n_jobs", None)))
    answers = stored_answers(model, objective, [witness.answer.beta for witness in witnesses])
    with serial_blas(), np.errstate(all="ignore"):
        parts = [certify(objective, objective.part(i), answer, model.tol) for i, answer in enumerate(answers)]
    return Certificate.combine(parts)


def stored_answers(model: Any, objective: Objective, multipliers: Any) -> list[Answer]:
    """A model's `coef_` and `intercept_`, part by part, each with its entry of `multipliers`."""
    w: Array = np.atleast_2d(model.coef_.toarray() if sp.issparse(model.coef_) else model.coef_).astype(
        np.float64
    )
    b = np.zeros(len(w)) + model.intercept_
    if objective.scaling == 0 and b.any():
        raise ValueError("The model has an intercept, but its fit_intercept is False.")
    if not objective.joint:
        return [Answer(*entries) for entries in zip(w, b, multipliers, strict=True)]
    if len(w) == 1:
        w, b = np.vstack((-w, w)) / 2, np.append(-b, b) / 2
    return [Answer(w, b, multipliers[0])]
