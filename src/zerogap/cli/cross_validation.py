"""The honest score: every row is predicted by a model, an encoding and a tuning that never saw it."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

from zerogap.arrays import Array
from zerogap.cli.recipe import Recipe
from zerogap.errors import InputError
from zerogap.svm.scoring import Folds, task_scores


def cross_validate(recipe: Recipe, folds: Folds, scoring: str | None) -> dict[str, Any]:
    dataset = recipe.dataset
    predictions, fold_scores = [], []
    for training, rows in folds:
        model = recipe.fit(training)
        X = recipe.held_out(model, training, rows)
        predictions.append(model.estimator.predict(X))
        if scoring and dataset.target is not None:
            fold_scores.append(
                _score(scorer(scoring, dataset.target), model.estimator, X, dataset.target[rows])
            )
    order = np.concatenate([rows for _, rows in folds])
    truth = None if dataset.target is None else dataset.target[order]
    result = {"folds": len(folds), **task_scores(dataset.schema.task, truth, np.concatenate(predictions))}
    if scoring:
        defined = [score for score in fold_scores if not np.isnan(score)]
        mean = float(np.mean(defined)) if defined else np.nan
        result |= {"scoring": scoring, "score": mean, "fold_scores": fold_scores}
    return result


def scorer(name: str, target: Array) -> Any:
    """scikit-learn's scorer of that name. Of two classes, the one that sorts last is the positive one."""
    from sklearn import metrics

    binary = {"f1": metrics.f1_score, "precision": metrics.precision_score, "recall": metrics.recall_score}
    binary |= {"jaccard": metrics.jaccard_score}
    if name in binary:
        return metrics.make_scorer(binary[name], pos_label=target.max(), zero_division=0)
    if name == "average_precision":
        return metrics.make_scorer(
            metrics.average_precision_score, response_method="decision_function", pos_label=target.max()
        )
    if name not in metrics.get_scorer_names():
        raise InputError(f"--scoring must be one of {', '.join(metrics.get_scorer_names())}; not {name!r}")
    return get_scorer(name)


def _score(function: Callable[..., float], estimator: Any, X: Any, y: Array) -> float:
    with warnings.catch_warnings():
        # A fold may lack a rare class; the confusion matrix shows that better than a warning for each fold.
        warnings.simplefilter("ignore", UserWarning)
        try:
            return float(function(estimator, X, y))
        except (AttributeError, ValueError) as error:
            raise InputError(f"--scoring does not suit this model or target: {error}") from None
