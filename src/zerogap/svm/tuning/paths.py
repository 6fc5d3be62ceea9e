"""The fits of one gamma on one fold, in falling order of C, each started from the last.

Scaled down with C, a solution stays feasible and keeps its support vectors, which makes it a better start
than the one below it.
"""

import time
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from zerogap.certificate import Certificate, Status
from zerogap.runtime.limits import Limits
from zerogap.svm.tuning.study import Study, subset

Place = tuple[int, int, int]
"""A trial's C, gamma and fold, each by position."""


@dataclass(frozen=True)
class Trial:
    """One candidate on one fold. If its fit or its scorer failed, it has an `error` and scores NaN."""

    place: Place
    scores: list[float]
    fit_time: float = 0.0
    score_time: float = 0.0
    certificate: Certificate | None = None
    error: ValueError | None = None

    @classmethod
    def scored(cls, study: Study, place: Place, model: Any, held_out: Any, fit_time: float) -> Self:
        start = time.perf_counter()
        try:
            scores, error = study.score(model, held_out, place[2]), None
        except ValueError as failure:
            scores, error = [np.nan] * len(study.scorers), failure
        times = fit_time, time.perf_counter() - start
        return cls(place, scores, *times, replace(model.certificate_, parts=()), error)


def walk(study: Study, gamma: int, fold: int, threads: int) -> list[Trial]:
    model: Any = clone(study.template).set_params(gamma=study.gammas[gamma], warm_start=True, n_jobs=threads)
    X, weights = study.features(fold), study.training_weights(fold)
    held_out, trials = subset(X, study.folds[fold][1]), []
    for C in study.falling:
        start, model.C = time.perf_counter(), study.Cs[C]
        try:
            # Not `fit`, which would warn of each inaccurate fit, and on a cluster to nobody.
            with Limits(model.time_limit, model.max_iter) as limits:
                model._fit(X, study.y, weights, limits)
        except ValueError as error:
            trials.append(Trial((C, gamma, fold), [np.nan] * len(study.scorers), error=error))
        else:
            # Without convexity the start decides the model, and the refit will start from nothing.
            model.warm_start = model.certificate_.status is Status.optimal
            trials.append(Trial.scored(study, (C, gamma, fold), model, held_out, time.perf_counter() - start))
    return trials
