"""The fits of one gamma on one fold, in rising order of C, each started from the last."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from zerogap.svm.tuning.study import Study, subset


@dataclass(frozen=True)
class Trial:
    """One candidate on one fold."""

    place: tuple[int, int, int]
    """Its C, gamma and fold, each by position."""
    scores: list[float]
    fit_time: float
    score_time: float
    relative_gap: float
    inaccurate: bool = False
    error: ValueError | None = None


def walk(study: Study, gamma: int, fold: int, threads: int | None) -> list[Trial]:
    model: Any = clone(study.template).set_params(gamma=study.gammas[gamma], warm_start=True, n_jobs=threads)
    X, weights = study.features(fold), study.training_weights(fold)
    held_out, trials = subset(X, study.folds[fold][1]), []
    for C in np.argsort(study.Cs, kind="stable").tolist():
        start, place = time.perf_counter(), (C, gamma, fold)
        try:
            model.set_params(C=study.Cs[C]).fit(X, study.y, weights)
        except ValueError as error:
            trials.append(Trial(place, [np.nan] * len(study.scorers), 0.0, 0.0, np.nan, error=error))
            continue
        fitted = time.perf_counter()
        scores = study.score(model, held_out, fold)
        times = fitted - start, time.perf_counter() - fitted
        trials.append(Trial(place, scores, *times, model.certificate_.relative_gap, bool(model.fit_status_)))
    return trials
