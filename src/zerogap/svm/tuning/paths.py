"""The fits of one gamma on one fold, one by one, where folds cannot be solved together.

They go from the middle C outwards, each started from the last. The costliest fits, at the two ends, then both
have a start.
"""

import time
from copy import copy
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

import numpy as np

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
            scores, error = [np.nan] * len(study.scorers.by_name), failure
        times = fit_time, time.perf_counter() - start
        return cls(place, scores, *times, replace(model.certificate_, parts=()), error)


def walk(study: Study, gamma: int, fold: int, threads: int) -> list[Trial]:
    X, weights = study.features(fold), study.training_weights(fold)
    held_out, trials = subset(X, study.folds[fold][1]), []

    def step(last: Any, C: int) -> Any:
        start, model = time.perf_counter(), copy(last)
        model.C = study.Cs[C]
        try:
            # Not `fit`, which would warn of each inaccurate fit, and on a cluster to nobody.
            with Limits(model.time_limit, model.max_iter) as limits:
                model._fit(X, study.y, weights, limits)
        except ValueError as error:
            trials.append(Trial((C, gamma, fold), [np.nan] * len(study.scorers.by_name), error=error))
            return last
        trials.append(Trial.scored(study, (C, gamma, fold), model, held_out, time.perf_counter() - start))
        # Without convexity the start decides the model, and the refit will start from nothing.
        # With it, these rows' kernel need not be shown positive semidefinite again.
        model.warm_start = model.certificate_.status is Status.optimal
        model.assume_psd |= model.warm_start
        return model

    falling, middle = study.falling, len(study.Cs) // 2
    first = step(study.estimator(gamma, threads), falling[middle])
    for outwards in (falling[:middle][::-1], falling[middle + 1 :]):
        reduce(step, outwards, first)
    return trials
