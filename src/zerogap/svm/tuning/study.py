"""What a search works on, and how it fits and scores one candidate on one fold.

A fold is the whole data with the other rows weighted 0. Such a row has no multiplier and no say in
gamma="scale" or in balanced class weights, so the model is the one that the training rows alone would give.
Rows keep their numbers, and one fold's multipliers can start another's.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from zerogap.arrays import Array


def subset(X: Any, rows: Array) -> Any:
    """Some rows of a table, a sparse matrix, a list, or anything else that an array of numbers can index."""
    if sp.issparse(X):
        return X.tocsr()[rows]
    return _safe_indexing(X, rows) if hasattr(X, "columns") or isinstance(X, list | tuple) else X[rows]


def fit_preprocessor(preprocess: Any, X: Any, y: Array) -> Any:
    """`preprocess` is a scikit-learn transformer, or a function from rows to something with `transform`."""
    return clone(preprocess).fit(X, y) if hasattr(preprocess, "get_params") else preprocess(X)


@dataclass(frozen=True, eq=False)
class Study:
    """Everything that a search needs. It travels to a cluster once."""

    template: Any
    """An unfitted estimator with every parameter set but the searched ones."""
    X: Any
    y: Array
    weights: Array | None
    folds: list[tuple[Array, Array]]
    scorers: Mapping[str, Callable[..., float]]
    preprocess: Any
    Cs: list[float]
    gammas: list[Any]

    @property
    def falling(self) -> list[int]:
        """The positions of `Cs`, from the largest to the smallest."""
        return sorted(range(len(self.Cs)), key=self.Cs.__getitem__, reverse=True)

    def features(self, fold: int) -> Any:
        """Every row, through a preprocessor that has seen only this fold's training rows."""
        if self.preprocess is None:
            return self.X
        training = self.folds[fold][0]
        return fit_preprocessor(self.preprocess, subset(self.X, training), self.y[training]).transform(self.X)

    def training_weights(self, fold: int) -> Array:
        counts = np.bincount(self.folds[fold][0], minlength=len(self.y)).astype(np.float64)
        return counts if self.weights is None else counts * self.weights

    def score(self, model: Any, held_out: Any, fold: int) -> list[float]:
        rows = self.folds[fold][1]
        options = {} if self.weights is None else {"sample_weight": self.weights[rows]}
        return [_score(scorer, (model, held_out, self.y[rows]), options) for scorer in self.scorers.values()]


def _score(scorer: Callable[..., float], arguments: tuple[Any, ...], options: dict[str, Array]) -> float:
    try:
        return float(scorer(*arguments, **options))
    except TypeError as error:
        # Some metrics, such as the largest error, have no weighted form.
        if not (options and "sample_weight" in str(error)):
            raise
        return float(scorer(*arguments))
