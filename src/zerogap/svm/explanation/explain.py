"""`explain`: any fitted SVM and its training rows in, an `Explanation` out."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np

from zerogap.arrays import Array
from zerogap.backends.remote import as_remote
from zerogap.errors import InputError
from zerogap.svm.conversion import LINEAR_MODELS, model_name
from zerogap.svm.explanation.kernel_models import KernelReading
from zerogap.svm.explanation.linear_models import LinearReading
from zerogap.svm.explanation.names import Names
from zerogap.svm.explanation.reading import Reading
from zerogap.svm.explanation.record import Explanation, gather
from zerogap.svm.verification import claim_of, unwrapped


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
    index, columns = X.index if hasattr(X, "iloc") else None, getattr(X, "columns", None)
    transformers, model = unwrapped(model)
    for transformer in transformers:
        X, columns = transformer.transform(X), _names_out(transformer, columns)
    reading: Reading
    if (kind := model_name(model)) in LINEAR_MODELS:
        reading = LinearReading(copy(model).set_params(**parameters), X, y, sample_weight)
    else:
        reading = KernelReading(claim_of(model, X, y, sample_weight, parameters))
    names = Names.checked(
        reading,
        columns if feature_names is None else feature_names,
        index if row_names is None else row_names,
        getattr(y, "name", None),
    )
    return gather(kind, reading, names)


def _names_out(transformer: Any, columns: Any) -> Any:
    """None if the transformer, or one nested in it, cannot name its output."""
    try:
        return transformer.get_feature_names_out(None if columns is None else np.asarray(columns, str))
    except AttributeError:
        return None
