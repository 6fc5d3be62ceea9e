"""All the fits of one gamma, class pair by class pair, where a pair's Gram matrix is small enough to hold."""

import copy
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier

from zerogap.arrays import Array
from zerogap.backends.kernel import Kernel
from zerogap.backends.remote import as_remote
from zerogap.certificate import Certificate
from zerogap.checking.audit import certificates
from zerogap.checking.kkt import VERDICT
from zerogap.runtime.limits import Limits
from zerogap.runtime.threads import parallel_map
from zerogap.solvers.working_set.loop import Settings
from zerogap.svm.kernel.coefficients import collect
from zerogap.svm.kernel.estimator import POLISHED_ROWS, kernel_of
from zerogap.svm.kernel.rows import summarise
from zerogap.svm.kernel.space import build_space, refuse_overflow, resolve_gamma
from zerogap.svm.tuning.ladder import Ladder, Rung, most_variables
from zerogap.svm.tuning.paths import Trial
from zerogap.svm.tuning.study import Study, subset


def suits_holding(study: Study) -> bool:
    """Whether the fits are plain convex ones on this machine, too large to polish and small enough to hold."""
    model = study.template
    sizes = np.sort(np.unique(study.y, return_counts=True)[1])
    variables = sizes[-2:].sum() if is_classifier(model) else 2 * len(study.y)
    return bool(
        model.kernel in ("rbf", "poly")
        and Kernel(model.kernel, coef0=model.coef0).is_psd
        and (model.device, model.max_iter, model.time_limit) == ("cpu", -1, None)
        and not getattr(model, "probability", False)
        and as_remote(study.X) is None
        and np.isfinite(study.Cs).all()
        and len(study.folds[0][0]) > POLISHED_ROWS
        and variables <= most_variables(model.cache_size * 2.0**20)
    )


class _Solved(NamedTuple):
    """One class pair in one trial."""

    support: Array
    coefficients: Array
    intercept: float
    verdict: np.void
    losers: Array
    """The pair's rows, held out or not, that it does not put on their own class's side."""


def climb(study: Study, gamma: int, folds: list[int], threads: int) -> list[Trial] | None:
    """The trials of folds that have the same features and gamma. None if they must be fitted one by one."""
    start, cache_bytes = time.perf_counter(), study.template.cache_size * 2.0**20
    model = clone(study.template).set_params(C=1.0, gamma=study.gammas[gamma], n_jobs=threads)
    features, weights = study.features(folds[0]), [study.training_weights(fold) for fold in folds]
    try:
        X = model._check_rows(features, reset=True)
        examples, summary = [model._examples(study.y, own) for own in weights], summarise(X, threads)
        model._gamma = resolve_gamma(model.gamma, summary, weights[0])
        refuse_overflow(kernel := kernel_of(model), summary)
    except ValueError:
        return None
    gram = build_space(X, kernel, 1, cache_bytes=cache_bytes, single=True, shift_invariant=True).gram
    if not gram.suits_single or not all(np.bincount(own.labels, own.caps).all() for own in examples):
        return None
    # Held-out rows take part with caps of 0, which gives their decision values at next to no cost.
    everywhere = replace(examples[0], caps=np.ones(len(study.y)))
    merged, plain = model._formulate(everywhere, summary), model._formulate(everywhere, None)
    caps = np.stack([np.bincount(merged.first_copies, own.caps, len(study.y)) for own in examples])
    settings = Settings(model.tol, Limits(), cache_bytes / 2, shrinking=model.shrinking)

    def solve_pair(pair: int) -> list[_Solved]:
        problem = merged.batch(np.array([pair]))
        ladder, rows = Ladder(gram, problem, caps[:, problem.rows], settings), problem.rows.astype(np.int32)
        return [solved for C in study.falling for solved in _by_fold(ladder.descend_to(study.Cs[C]), rows)]

    by_trial = list(zip(*parallel_map(solve_pair, merged.posed, threads), strict=True))
    places = [(C, gamma, fold) for C in study.falling for fold in folds]
    fit_time = (time.perf_counter() - start) / len(places)
    held_out = {fold: subset(features, study.folds[fold][1]) for fold in folds}

    def score(index: int) -> Trial:
        (C, _, fold), fitted = places[index], copy.copy(model)
        support, values, intercepts, verdicts, losers = zip(*by_trial[index], strict=True)
        entries = (
            merged.posed.repeat(list(map(len, support))),
            np.concatenate(support),
            np.concatenate(values),
        )
        fitted.C = study.Cs[C]
        fitted._store(X, collect(plain, entries, np.array(intercepts), np.ones(len(support))))
        proofs = certificates(np.array(list(verdicts), VERDICT), convex=True)
        fitted.certificate_ = Certificate.combine(proofs)
        if is_classifier(model):
            rows = study.folds[fold][1]
            doubtful = np.isin(merged.first_copies[rows], np.concatenate(losers), kind="table").nonzero()[0]
            fitted.predict = _foretold(copy.copy(fitted), held_out[fold], study.y[rows], doubtful)
        return Trial.scored(study, places[index], fitted, held_out[fold], fit_time)

    return parallel_map(score, range(len(places)), threads)


def _by_fold(rung: Rung, rows: Array) -> Iterator[_Solved]:
    for fold, line in enumerate(rung.coefficients):
        support, losers = line != 0, rows[~(rung.margins[fold] > 0)]
        yield _Solved(rows[support], line[support], rung.intercepts[fold], rung.verdicts[fold], losers)


def _foretold(model: Any, held_out: Any, labels: Array, doubtful: Array) -> Callable[[Any], Array]:
    """`model.predict`, knowing that a held-out row whose own class wins all its pairs is of that class."""

    def predict(X: Any) -> Array:
        if X is not held_out:
            return np.asarray(model.predict(X))
        predicted = labels.copy()
        if len(doubtful):
            predicted[doubtful] = model.predict(subset(X, doubtful))
        return predicted

    return predict
