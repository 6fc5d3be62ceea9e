"""Seeded awkward problems, and their optima by an independent solver."""

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from zerogap import LinearSVC, LinearSVR

KINDS = {
    "squared_hinge": lambda **more: LinearSVC(**more),
    "hinge": lambda **more: LinearSVC(loss="hinge", **more),
    "l1": lambda **more: LinearSVC(penalty="l1", **more),
    "crammer_singer": lambda **more: LinearSVC(multi_class="crammer_singer", **more),
    "absolute": lambda **more: LinearSVR(**more),
    "tube": lambda **more: LinearSVR(epsilon=0.3, **more),
    "squared_tube": lambda **more: LinearSVR(epsilon=0.3, loss="squared_epsilon_insensitive", **more),
}


def targets(model, X, random, classes=3, noise=0.5):
    signal = X @ random.normal(size=X.shape[1])
    signal = signal / (signal.std() or 1) + noise * random.normal(size=X.shape[0])
    return signal if isinstance(model, LinearSVR) else signal.argsort().argsort() * classes // len(signal)


def awkward_features(random, rows, features):
    """With ties, zeros, repeated rows or a dependent column."""
    X = random.normal(size=(rows, features))
    match random.integers(5):
        case 0:
            X = X.round()
        case 1:
            X *= random.random(X.shape) < 0.15
        case 2:
            X[rows // 2 :] = X[: rows - rows // 2]
        case 3:
            X[:, -1] = X[:, :2].sum(axis=1)
    return X


def text_like(rows, features, seed=0):
    """Sparse rows of unit length, in which a few columns are common and most are rare."""
    random = np.random.default_rng(seed)
    columns = (features * random.random(rows * 20) ** 3).astype(int)
    X = sp.csr_array(
        (random.random(rows * 20), (np.arange(rows).repeat(20), columns)), shape=(rows, features)
    )
    return sp.csr_array(sp.diags_array(1 / np.sqrt(X.power(2).sum(axis=1))) @ X)


def objective(model, X, y, weights, w, b):
    """scikit-learn's objective, written as a CVXPY expression in w (a row for each class) and b."""
    penalised = w
    if model.fit_intercept and model.penalize_intercept:
        penalised = cp.hstack([w, b.T / model.intercept_scaling])
    l1 = getattr(model, "penalty", "") == "l1"
    penalty = cp.sum(cp.abs(penalised)) if l1 else cp.sum_squares(penalised) / 2
    scores = X @ w.T + np.ones((len(y), 1)) @ b * model.fit_intercept
    if isinstance(model, LinearSVR):
        losses = cp.pos(cp.abs(scores - y[:, None]) - model.epsilon)
    else:
        own = y[:, None] == model.classes_
        if model.multi_class == "crammer_singer":
            losses = cp.max(scores + ~own, axis=1) - cp.sum(cp.multiply(own, scores), axis=1)
            return penalty + model.C * weights @ losses
        losses = cp.pos(1 - cp.multiply(2.0 * own[:, -w.shape[0] :] - 1, scores))
    return penalty + model.C * cp.sum(weights @ (cp.square(losses) if "squared" in model.loss else losses))


def coefficients(model):
    w = np.atleast_2d(model.coef_)
    b = np.zeros((1, len(w))) + model.intercept_
    if len(w) == 1 and getattr(model, "multi_class", "") == "crammer_singer":
        return np.vstack((-w, w)) / 2, np.hstack((-b, b)) / 2
    return w, b


def attained(model, X, y, weights):
    return objective(model, X, y, weights, *map(cp.Constant, coefficients(model))).value


def reference(model, X, y, weights):
    """The objective at Clarabel's answer, which is never under the optimum; infinite if it has none."""
    value = objective(model, X, y, weights, *(cp.Variable(part.shape) for part in coefficients(model)))
    try:
        cp.Problem(cp.Minimize(value)).solve(solver=cp.CLARABEL)
    except cp.SolverError:
        return np.inf
    return np.inf if value.value is None else value.value
