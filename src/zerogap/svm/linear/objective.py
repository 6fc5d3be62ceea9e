"""What a linear estimator minimises, read from its parameters and the user's data:

    penalty(w, b / intercept_scaling) + Σ cost · loss

The penalty is ½‖·‖² or ‖·‖₁. The loss is how far a score falls short of its label of ±1, or strays from
its target by more than ε; it may be squared. Crammer–Singer's is how far any other class's score comes
within 1 of the row's own.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from zerogap.arrays import Array, Matrix
from zerogap.svm.validation import check_targets, check_weights, class_weights


@dataclass(frozen=True)
class Part:
    """One w and b: a regression, two classes, one class against the rest, or all classes at once."""

    target: Array
    """For Crammer–Singer, a matrix that is True at each row's class."""
    costs: Array
    rising: Array
    """Where a score under the target is a loss."""
    falling: Array


@dataclass(frozen=True)
class Objective:
    X: Matrix
    target: Array
    """Each row's class number, or its regression target."""
    costs: Array
    """C times the sample weight."""
    class_weight: Array | None
    """None for regression."""
    scaling: float
    """`intercept_scaling`: 0 without an intercept, and infinite if it is not penalised."""
    squared: bool = False
    epsilon: float = 0.0
    l1: bool = False
    joint: bool = False
    """Crammer–Singer."""

    @property
    def size(self) -> int:
        """The number of parts."""
        return (
            1
            if self.class_weight is None or len(self.class_weight) == 2 or self.joint
            else len(self.class_weight)
        )

    @cached_property
    def norm(self) -> float:
        entries = self.X.data if sp.issparse(self.X) else self.X.ravel()
        return math.sqrt(entries.dot(entries))

    def weighed_classes(self) -> Array:
        """Which classes have any weight."""
        assert self.class_weight is not None
        return np.asarray(np.bincount(self.target, self.costs) * self.class_weight > 0)

    def part(self, index: int) -> Part:
        weighed = self.costs > 0
        if self.class_weight is None:
            return Part(self.target, self.costs, weighed, weighed)
        if self.joint:
            own = self.target[:, None] == np.arange(len(self.class_weight))
            return Part(own, self.costs * self.class_weight[self.target], weighed, weighed)
        positive = self.target == (1 if self.size == 1 else index)
        # Against the rest, only the one class is weighted.
        factors = self.class_weight if self.size == 1 else np.array((1.0, self.class_weight[index]))
        costs = self.costs * factors.take(positive.view(np.int8))
        weighed = costs > 0
        return Part(2.0 * positive - 1.0, costs, positive & weighed, ~positive & weighed)


def read_targets(model: Any, y: Any, rows: int) -> Array:
    return check_targets(model, y, rows, numeric=not hasattr(model, "multi_class"))


def read_objective(
    model: Any, X: Matrix, target: Array, classes: Array | None, sample_weight: Any
) -> Objective:
    """The objective of one of our linear estimators or scikit-learn's, given checked features and targets."""
    weights = check_weights(sample_weight, X.shape[0])
    scaling = 0.0
    if model.fit_intercept:
        scaling = float(model.intercept_scaling) if getattr(model, "penalize_intercept", True) else math.inf
    costs, squared = float(model.C) * weights, model.loss.startswith("squared")
    if classes is None:
        return Objective(X, target, costs, None, scaling, squared, epsilon=float(model.epsilon))
    factors = class_weights(model.class_weight, classes, target, weights)
    if model.multi_class == "crammer_singer":
        return Objective(X, target, costs, factors, scaling, joint=True)
    return Objective(X, target, costs, factors, scaling, squared, l1=model.penalty == "l1")


@dataclass(frozen=True)
class Answer:
    """A part's weights, and multipliers to bound them with. Crammer–Singer's have a further axis of classes."""

    w: Array
    b: Any
    beta: Array
