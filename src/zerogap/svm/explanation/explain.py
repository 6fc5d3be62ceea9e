"""`explain`: any fitted SVM and its training rows in, an `Explanation` out."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

import zerogap
from zerogap.arrays import Array
from zerogap.backends.remote import as_remote
from zerogap.errors import InputError
from zerogap.svm.conversion import LINEAR_MODELS, from_sklearn, model_name
from zerogap.svm.explanation.kernel_models import KernelReading
from zerogap.svm.explanation.linear_models import LinearReading
from zerogap.svm.explanation.names import Names
from zerogap.svm.explanation.reading import Reading
from zerogap.svm.explanation.record import Explanation, gather
from zerogap.svm.imported import is_imported
from zerogap.svm.kernel.estimator import KernelSVM
from zerogap.svm.row_matching import with_training_rows
from zerogap.svm.verification import verify


def explain(
    model: Any,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    feature_names: Sequence[str] | None = None,
    row_names: Sequence[Any] | Array | None = None,
    **parameters: Any,
) -> Explanation:
    """The margins, multipliers and roles of the rows that `model` was fitted on, with its certificate.

    `model` is one of our SVMs or scikit-learn's, or a pipeline or search that ends in one. The other arguments
    are as `verify` takes them. Names default to a data frame's columns and index.
    """
    if as_remote(X) is not None:
        raise InputError("explain needs the rows in this process's memory, not on a cluster or a GPU.")
    target_name, index = getattr(y, "name", None), X.index if hasattr(X, "iloc") else None
    model, X, columns = _innermost(model, X, getattr(X, "columns", None))
    kind = model_name(model)
    if is_imported(model):
        (model, X), parameters = with_training_rows(model, X, y, sample_weight, **parameters), {}
    certificate = verify(model, X, y, sample_weight, **parameters)
    reading: Reading
    if kind in LINEAR_MODELS:
        reading = LinearReading(copy(model).set_params(**parameters), X, y, sample_weight, certificate)
    else:
        model = model if isinstance(model, KernelSVM) else from_sklearn(model)
        reading = KernelReading(model, _twin(model, kind, parameters), X, y, sample_weight, certificate)
    names = Names.checked(
        reading,
        columns if feature_names is None else feature_names,
        index if row_names is None else row_names,
        target_name,
    )
    return gather(kind, reading, certificate, names)


def _innermost(model: Any, X: Any, columns: Any) -> tuple[Any, Any, Any]:
    """The SVM within searches and pipelines, the rows as it saw them, and their columns' names if known."""
    if not isinstance(model, Pipeline):
        found = hasattr(model, "best_estimator_")
        return _innermost(model.best_estimator_, X, columns) if found else (model, X, columns)
    for _, step in model.steps[:-1]:
        if step not in (None, "passthrough"):
            X, known, columns = step.transform(X), columns, None
            # A step, or one nested in it, may be unable to name its output.
            with suppress(AttributeError):
                columns = step.get_feature_names_out(None if known is None else np.asarray(known, str))
    return _innermost(model.steps[-1][1], X, columns)


def _twin(model: KernelSVM, kind: str, parameters: dict[str, Any]) -> Any:
    """An unfitted estimator that states the problem which `verify` checked."""
    twin = getattr(zerogap, kind)()
    vars(twin).update({name: value for name, value in vars(model).items() if name in vars(twin)})
    if getattr(model, "class_weight", None) is not None:
        twin.class_weight = dict(zip(model.classes_.tolist(), model.class_weight_, strict=True))
    return twin.set_params(**parameters)
