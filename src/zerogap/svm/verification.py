"""`verify`: any fitted SVM's certificate, recomputed from nothing."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

import zerogap
from zerogap.certificate import Certificate
from zerogap.svm.conversion import LINEAR_MODELS, from_sklearn, model_name
from zerogap.svm.imported import is_imported
from zerogap.svm.kernel.estimator import KernelSVM
from zerogap.svm.kernel.verification import verify_kernel
from zerogap.svm.row_matching import with_training_rows


def verify(model: Any, X: Any, y: Any = None, sample_weight: Any = None, **parameters: Any) -> Certificate:
    """Check a fitted SVM, ours or scikit-learn's, against its training data in float64.

    Nothing is taken from the fit but the model's public coefficients. Keywords such as `tol`, `C` or
    `assume_psd` replace the model's own parameters in the problem that is checked.
    """
    if isinstance(model, Pipeline):
        rows = model[:-1].transform(X) if len(model) > 1 else X
        return verify(model[-1], rows, y, sample_weight, **parameters)
    name = model_name(model)
    check_is_fitted(model)
    if name in LINEAR_MODELS:
        from zerogap.svm.linear.verification import verify_linear

        return verify_linear(model, X, y, sample_weight, **parameters)
    if not isinstance(model, KernelSVM):
        model = from_sklearn(model)
    if is_imported(model):
        return verify(*with_training_rows(model, X, y, sample_weight, **parameters), y, sample_weight)
    twin = getattr(zerogap, name)()
    shared = {name: getattr(model, name) for name in vars(twin) if hasattr(model, name)}
    if getattr(model, "class_weight", None) is not None:
        # scikit-learn's "balanced" ignores sample weights, so take the factors that were really used.
        shared["class_weight"] = dict(zip(model.classes_.tolist(), model.class_weight_, strict=True))
    return verify_kernel(model, twin.set_params(**shared | parameters), X, y, sample_weight)
