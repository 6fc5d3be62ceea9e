"""What scikit-learn's scorers get in place of a fitted model.

Folds that are solved together give their held-out rows' decision values in their own class's problems. With one
problem that is the model's whole output. With several, a row that wins them all is of its own class, and only the
others need the model.
"""

from collections.abc import Callable
from copy import copy
from functools import cache, wraps
from typing import Any

from sklearn.base import is_classifier

from zerogap.arrays import Array
from zerogap.svm.tuning.study import subset


def knowing_decisions(model: Any, decisions: Array) -> Any:
    """`model` is unfitted but for its classes, and `decisions` are in LIBSVM's signs."""
    if not is_classifier(model):
        return _answering(model, predict=decisions.copy)
    return _answering(
        model, predict=lambda: model.classes_[1 - (decisions > 0)], decision_function=lambda: -decisions
    )


def knowing_winners(
    model: Any, fitted: Callable[[], Any], held_out: Any, labels: Array, doubtful: Array
) -> Any:
    """`fitted` builds the real model, and `doubtful` are the places of the rows that lose one of their pairs."""
    fitted = cache(fitted)

    @cache
    def predict() -> Array:
        predicted = labels.copy()
        if len(doubtful):
            predicted[doubtful] = fitted().predict(subset(held_out, doubtful))
        return predicted

    return _answering(model, predict=predict, decision_function=lambda: fitted().decision_function(held_out))


def _answering(model: Any, **answers: Callable[[], Array]) -> Any:
    stand_in = copy(model)
    for name, answer in answers.items():
        setattr(stand_in, name, wraps(getattr(model, name))(lambda _, answer=answer: answer()))
    return stand_in
