"""What a search works on, and how it fits and scores one candidate on one fold.

A fold is the whole data with the other rows weighted 0. Such a row has no multiplier and no say in
gamma="scale" or in balanced class weights, so the model is the one that the training rows alone would give.
Rows keep their numbers, so folds can share a Gram matrix, and rows on a cluster stay where they are.
"""

from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from zerogap.arrays import Array
from zerogap.svm.tuning.scorers import Scorers

GAMMA_KERNELS = "rbf", "poly", "sigmoid"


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
    scorers: Scorers
    preprocess: Any
    Cs: list[float]
    gammas: list[Any]

    @property
    def searches_gamma(self) -> bool:
        return self.template.kernel in GAMMA_KERNELS

    @property
    def falling(self) -> list[int]:
        """The positions of `Cs`, from the largest to the smallest."""
        return sorted(range(len(self.Cs)), key=self.Cs.__getitem__, reverse=True)

    def estimator(self, gamma: int, threads: int) -> Any:
        """An unfitted one, made more cheaply than by `clone`."""
        model = copy(self.template)
        model.gamma, model.n_jobs = self.gammas[gamma], threads
        return model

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
        return self.scorers(
            model, held_out, self.y[rows], None if self.weights is None else self.weights[rows]
        )
