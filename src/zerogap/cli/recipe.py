"""From `zerogap train`'s options to the steps that turn rows into a model, for all rows or for a fold."""

import argparse
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone

import zerogap
from zerogap.arrays import Array, Matrix
from zerogap.cli.arguments import PROBLEM_PARAMETERS, flag, stated_parameters
from zerogap.cli.printing import tell
from zerogap.errors import InputError
from zerogap.io.encoding import Encoder, Features
from zerogap.io.model_file import StoredModel
from zerogap.io.schema import Dataset

_PARAMETERS = (
    *PROBLEM_PARAMETERS,
    *("kernel", "gamma", "degree", "coef0", "probability", "loss", "penalty"),
    *("cache_size", "max_iter", "time_limit", "n_jobs", "device", "verbose"),
)
_KERNELS_WITH = {"gamma": ("rbf", "poly", "sigmoid"), "degree": ("poly",), "coef0": ("poly", "sigmoid")}


@dataclass(frozen=True)
class Recipe:
    dataset: Dataset
    estimator: Any
    """Unfitted."""
    standardise: bool

    def fit(self, rows: Array | None = None) -> StoredModel:
        """Learn the encoding and the model from these rows alone."""
        features, y, encoder = self._features(rows, rows), self.dataset.target, None
        if isinstance(features, Features):
            encoder = Encoder.fit(features, standardise=self.standardise)
            features = encoder.transform(features)
        y = y if y is None or rows is None else y[rows]
        return StoredModel(clone(self.estimator).fit(features, y), self.dataset.schema, encoder)

    def held_out(self, model: StoredModel, training: Array, rows: Array) -> Matrix:
        """The matrix of `rows`, for a model that was fitted on the rows `training`."""
        features = self._features(rows, training)
        return features if model.encoder is None else model.encoder.transform(features)

    def _features(self, rows: Array | None, training: Array | None) -> Any:
        features = self.dataset.features
        if rows is None or training is None:
            return features
        return features[np.ix_(rows, training)] if self.dataset.schema.serials else features[rows]

    @property
    def work(self) -> float:
        """A rough count of one fit's multiplications. It depends on sizes alone, so that runs agree."""
        features, rows = self.dataset.features, len(self.dataset.rows)
        width = features.nnz / rows if sp.issparse(features) else self.dataset.schema.width
        if getattr(self.estimator, "kernel", None) is None:
            return 2000.0 * rows * (width + 10) * max(len(set(self.dataset.schema.classes)) - 1, 1)
        return float(rows**2 * (30 + (0 if self.dataset.schema.serials else width)))


def make_recipe(arguments: argparse.Namespace, dataset: Dataset) -> Recipe:
    schema, target = dataset.schema, dataset.target
    name = arguments.model or _default_model(schema.task, arguments.nu is not None)
    estimator = getattr(zerogap, name)()
    classes = np.unique(target).tolist() if schema.task == "classification" and target is not None else []
    parameters = stated_parameters(arguments, _PARAMETERS, estimator, classes)
    kernel = parameters.get("kernel", "rbf")
    if unused := [
        flag(p) for p, kernels in _KERNELS_WITH.items() if p in parameters and kernel not in kernels
    ]:
        raise InputError(f"the {kernel} kernel takes no {' or '.join(unused)}; see --kernel")
    if "random_state" in estimator.get_params():
        parameters["random_state"] = arguments.seed
    standardise = schema.encoded and not arguments.no_scale
    if standardise and schema.task == "regression" and target is not None:
        parameters |= _in_target_units(name, parameters, target)
    return Recipe(dataset, estimator.set_params(**parameters), standardise)


def _default_model(task: str, has_nu: bool) -> str:
    if task == "one-class":
        return "OneClassSVM"
    return ("Nu" if has_nu else "") + ("SVC" if task == "classification" else "SVR")


def _in_target_units(name: str, parameters: dict[str, Any], target: Array) -> dict[str, Any]:
    """The defaults that standardising the target would amount to. C = 1 cannot reach prices in dollars."""
    defaults: dict[str, Any] = {"penalize_intercept": False} if name == "LinearSVR" else {}
    spread = float(f"{target.std():.2g}")
    if not spread or {"C", "epsilon"} & set(parameters) or parameters.get("loss", "").startswith("squared"):
        return defaults
    scaled = {"C": spread} | ({"epsilon": float(f"{spread / 10:.2g}")} if name == "SVR" else {})
    listed = " and ".join(f"{flag(parameter)} {value:g}" for parameter, value in scaled.items())
    tell(f"using {listed}, from the target's standard deviation")
    return defaults | scaled
