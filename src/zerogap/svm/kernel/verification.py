"""A fitted kernel model's certificate, recomputed in float64 from the model's attributes and the data."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from zerogap.arrays import Array, Matrix
from zerogap.backends import cuda
from zerogap.backends.kernel import KERNEL_NAMES
from zerogap.certificate import Certificate
from zerogap.checking.audit import Audit, blank_verdicts, certificates
from zerogap.errors import InputError
from zerogap.runtime.threads import parallel_map, serial_blas, thread_count
from zerogap.svm.kernel.coefficients import Coefficients, SlotReader, snap_to_bounds
from zerogap.svm.kernel.estimator import KernelSVM, coefficients_of, kernel_of
from zerogap.svm.kernel.formulation import Examples
from zerogap.svm.kernel.prediction import linear_normals
from zerogap.svm.kernel.space import build_space, count_rows
from zerogap.svm.validation import check_weights


def verify_kernel(model: Any, twin: KernelSVM, X: Any, y: Any, sample_weight: Any) -> Certificate:
    """`twin` is an unfitted estimator of ours that states the problem which `model` claims to solve."""
    X = twin._check_rows(X, reset=True)
    weights = check_weights(sample_weight, count_rows(X))
    examples = twin._examples(y, weights)
    coefficients, formulation = coefficients_of(model), twin._formulate(examples, None)
    if hasattr(twin, "classes_") and not np.array_equal(twin.classes_, model.classes_):
        raise InputError(
            f"The model's classes are {model.classes_.tolist()}, but the data's are {twin.classes_.tolist()}."
        )
    if model.kernel in KERNEL_NAMES:
        coefficients = replace(coefficients, support=true_support(model, X, weights))
    _require_training_rows(model, coefficients, examples, X)
    threads, verdicts = thread_count(twin.n_jobs), blank_verdicts(len(formulation.sizes))
    with serial_blas():
        space = build_space(
            X,
            kernel_of(model),
            threads,
            cache_bytes=twin.cache_size * 2.0**20,
            single=False,
            shift_invariant=twin._shift_invariant,
            device="cpu" if twin.device == "cuda" and cuda.missing() else twin.device,
        )
        read, intercepts = SlotReader(coefficients, formulation), coefficients.intercepts
        if space.origin is not None:
            intercepts = (
                intercepts + linear_normals(coefficients, X[coefficients.support], True) @ space.origin
            )

        def check(problems: Array) -> None:
            batch = formulation.batch(problems)
            stored = read(problems, batch)
            values, noise = space.gram.multiply_for_check(
                batch.product(np.arange(len(stored)), stored), twin.tol
            )
            for reading in filter(None, (formulation.simplified(stored), formulation)):
                own = batch if reading is formulation else reading.batch(problems)
                beta, thresholds, divisors = reading.recover(
                    own, stored, intercepts[problems], values, twin.tol, noise
                )
                scales, audit = divisors.repeat(np.diff(own.bounds)), Audit(space.gram, own, twin.tol)
                audit.judge_exact(snap_to_bounds(own, beta), values * scales, noise * abs(scales), thresholds)
                verdicts[problems] = audit.verdicts
                if audit.passed.all():
                    break

        parallel_map(check, formulation.batches(space.gram), space.gram.threads, delegate=threads)
        _check_unposed(verdicts, formulation, coefficients)
        convex = space.is_convex(formulation.rows, twin.assume_psd)
    return Certificate.combine(certificates(verdicts, convex))


def _check_unposed(verdicts: Array, formulation: Any, coefficients: Coefficients) -> None:
    """A pair with an empty class is optimal only with no coefficients and an intercept that favours the other."""
    sides = formulation.default_intercepts
    wrong = (sides * coefficients.intercepts < np.abs(sides)) | (
        abs(coefficients.by_problem()).sum(axis=0) != 0
    )
    wrong[formulation.posed] = False
    verdicts["kkt_holds"][wrong], verdicts["violation"][wrong] = False, np.inf


def true_support(model: Any, X: Any, weights: Array) -> Array:
    """The support vectors' rows, which scikit-learn numbers as if the rows that weigh nothing were not there."""
    support, kept = model.support_.astype(np.int64), (weights > 0).nonzero()[0]
    if (
        len(kept) == len(weights)
        or np.shape(X) != tuple(model.shape_fit_)
        or support.max(initial=0) >= len(kept)
    ):
        return np.asarray(support)
    if model.kernel not in KERNEL_NAMES:
        return np.asarray(kept[support])
    stands = weights[support].all() and not len(_differing_rows(model.support_vectors_, X[support]))
    return np.asarray(support if stands else kept[support])


def _differing_rows(left: Matrix, right: Matrix) -> Array:
    if sp.issparse(left) or sp.issparse(right):
        return np.asarray((sp.csr_array(left) != sp.csr_array(right)).nonzero()[0])
    return np.asarray((left != right).any(axis=1).nonzero()[0])


def _require_training_rows(model: Any, coefficients: Coefficients, examples: Examples, X: Any) -> None:
    """The check reads support vectors from the data, so they must be the ones that the model predicts with."""
    support, advice = (
        coefficients.support,
        "Pass the rows, targets and weights that it was fitted on, in order.",
    )
    if len(examples.caps) != model.shape_fit_[0] or support.max(initial=0) >= len(examples.caps):
        raise InputError(
            f"The model was fitted on {model.shape_fit_[0]} rows, not {len(examples.caps)}. {advice}"
        )
    if model.kernel in KERNEL_NAMES and len(support):
        vectors = model.support_vectors_
        if vectors.shape[1] != X.shape[1]:
            raise InputError(
                f"The model was fitted on {vectors.shape[1]} features, not {X.shape[1]}. {advice}"
            )
        if len(differs := _differing_rows(vectors, X[support])):
            raise InputError(
                f"Row {support[differs[0]]} differs from the model's support vector for it. {advice}"
            )
    # With two classes a coefficient's sign tells its class, so their order does not matter.
    labels = (
        np.arange(examples.classes).repeat(coefficients.counts)
        if examples.classes > 2
        else examples.labels[support]
    )
    if len(differs := ((labels != examples.labels[support]) | (examples.caps[support] == 0)).nonzero()[0]):
        raise InputError(
            f"Row {support[differs[0]]} is a support vector, but has another label or no weight. {advice}"
        )
