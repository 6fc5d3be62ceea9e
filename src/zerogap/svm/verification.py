"""`verify`: any fitted SVM's certificate, recomputed from nothing."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

import zerogap
from zerogap.certificate import Certificate
from zerogap.svm.kernel.verification import verify_kernel

_KERNEL_MODELS = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM")
_LINEAR_MODELS = ("LinearSVC", "LinearSVR")


def verify(model: Any, X: Any, y: Any = None, sample_weight: Any = None, **parameters: Any) -> Certificate:
    """Check a fitted SVM, ours or scikit-learn's, against its training data in float64.

    Nothing is taken from the fit but the model's public coefficients. Keywords such as `tol`, `C` or
    `assume_psd` replace the model's own parameters in the problem that is checked.
    """
    names = [
        kind.__name__ for kind in type(model).__mro__ if kind.__name__ in _KERNEL_MODELS + _LINEAR_MODELS
    ]
    if not names:
        raise TypeError(f"verify takes a support vector machine, not a {type(model).__name__}.")
    check_is_fitted(model)
    if names[0] in _LINEAR_MODELS:
        from zerogap.svm.linear.verification import verify_linear

        return verify_linear(model, X, y, sample_weight, **parameters)
    twin = getattr(zerogap, names[0])()
    shared = {name: getattr(model, name) for name in vars(twin) if hasattr(model, name)}
    if not type(model).__module__.startswith("zerogap") and hasattr(model, "class_weight_"):
        # scikit-learn's "balanced" ignores sample weights, so take the factors that it really used.
        shared["class_weight"] = dict(zip(model.classes_.tolist(), model.class_weight_, strict=True))
    return verify_kernel(model, twin.set_params(**shared | parameters), X, y, sample_weight)
