"""All the fits of one gamma, class pair by class pair, where a pair's Gram matrix is small enough to hold."""

import copy
import time
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from zerogap.arrays import Array
from zerogap.backends.remote import as_remote
from zerogap.certificate import Certificate
from zerogap.checking.audit import certificates
from zerogap.runtime.limits import Limits
from zerogap.runtime.threads import parallel_map
from zerogap.solvers.working_set.loop import Settings
from zerogap.svm.kernel.coefficients import collect
from zerogap.svm.kernel.estimator import POLISHED_ROWS, kernel_of
from zerogap.svm.kernel.rows import summarise
from zerogap.svm.kernel.space import build_space, refuse_overflow, resolve_gamma
from zerogap.svm.tuning.ladder import Ladder, most_variables
from zerogap.svm.tuning.paths import Trial
from zerogap.svm.tuning.study import Study, subset


def suits_holding(study: Study) -> bool:
    """Whether the fits are plain ones on this machine, too large to polish and small enough to hold."""
    model = study.template
    sizes = np.sort(np.unique(study.y, return_counts=True)[1])
    variables = sizes[-2:].sum() if is_classifier(model) else 2 * len(study.y)
    return bool(
        model.kernel in ("rbf", "poly", "sigmoid")
        and (model.device, model.max_iter, model.time_limit) == ("cpu", -1, None)
        and not getattr(model, "probability", False)
        and as_remote(study.X) is None
        and np.isfinite(study.Cs).all()
        and len(study.folds[0][0]) > POLISHED_ROWS
        and variables <= most_variables(model.cache_size * 2.0**20)
    )


def climb(study: Study, gamma: int, folds: list[int], threads: int) -> list[Trial] | None:
    """The trials of folds that have the same features and gamma. None if they must be fitted one by one."""
    start, cache_bytes = time.perf_counter(), study.template.cache_size * 2.0**20
    model = clone(study.template).set_params(C=1.0, gamma=study.gammas[gamma], n_jobs=threads)
    features, weights = study.features(folds[0]), [study.training_weights(fold) for fold in folds]
    try:
        X = model._check_rows(features, reset=True)
        examples, summary = [model._examples(study.y, own) for own in weights], summarise(X, threads)
        model._gamma = resolve_gamma(model.gamma, summary, weights[0])
        refuse_overflow(kernel_of(model), summary)
    except ValueError:
        return None
    gram = build_space(
        X, kernel_of(model), 1, cache_bytes=cache_bytes, single=True, shift_invariant=True
    ).gram
    if not gram.suits_single or not all(np.bincount(own.labels, own.caps).all() for own in examples):
        return None
    anywhere = replace(examples[0], caps=sum(own.caps for own in examples))
    merged, plain = model._formulate(anywhere, summary), model._formulate(anywhere, None)
    caps = np.stack([np.bincount(merged.first_copies, own.caps, len(study.y)) for own in examples])
    order = np.argsort(study.Cs, kind="stable")[::-1].tolist()
    settings = Settings(model.tol, Limits(), cache_bytes / 2, shrinking=model.shrinking)

    def solve_pair(pair: int) -> list[tuple[Array, Array, float, np.void]]:
        problem, solutions = merged.batch(np.array([pair])), []
        ladder, rows = Ladder(gram, problem, caps[:, problem.rows], settings), problem.rows.astype(np.int32)
        for C in order:
            rung = ladder.descend_to(study.Cs[C])
            for line, intercept, verdict in zip(
                rung.coefficients, rung.intercepts, rung.verdicts, strict=True
            ):
                support = line.nonzero()[0]
                solutions.append((rows[support], line[support], intercept, verdict))
        return solutions

    by_trial = list(zip(*parallel_map(solve_pair, merged.posed, threads), strict=True))
    fit_time = (time.perf_counter() - start) / len(by_trial)
    held_out = {fold: subset(features, study.folds[fold][1]) for fold in folds}

    def score(index: int) -> Trial:
        C, fold = order[index // len(folds)], folds[index % len(folds)]
        rows, values, intercepts, verdicts = zip(*by_trial[index], strict=True)
        entries = merged.posed.repeat(list(map(len, rows))), np.concatenate(rows), np.concatenate(values)
        fitted: Any = copy.copy(model)
        fitted.C = study.Cs[C]
        fitted._store(X, collect(plain, entries, np.array(intercepts), np.ones(len(rows))))
        proofs = certificates(np.array(verdicts), kernel_of(model).is_psd or model.assume_psd)
        fitted.certificate_ = Certificate.combine(proofs)
        return Trial.scored(study, (C, gamma, fold), fitted, held_out[fold], fit_time)

    return parallel_map(score, range(len(by_trial)), threads)
