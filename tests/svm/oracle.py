"""An independent check of fitted models, in plain NumPy at extended precision, and an independent QP solver."""

from dataclasses import dataclass
from itertools import combinations

import clarabel
import numpy as np
import scipy.sparse as sp

EPSILON = np.finfo(float).eps


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else np.asarray(matrix)


def gram(model, A, B):
    if callable(model.kernel):
        return model.kernel(A, B).astype(np.longdouble)
    A, B = dense(A).astype(np.longdouble), dense(B).astype(np.longdouble)
    if model.kernel == "rbf":
        return np.exp(-model._gamma * np.array([((B - row) ** 2).sum(axis=1) for row in A]))
    products = A @ B.T
    if model.kernel == "linear":
        return products
    argument = model._gamma * products + model.coef0
    return argument**model.degree if model.kernel == "poly" else np.tanh(argument)


@dataclass
class Binary:
    """One pair of classes: signs y, multipliers α with their caps, kernel K and intercept b."""

    y: np.ndarray
    alpha: np.ndarray
    caps: np.ndarray
    K: np.ndarray
    b: float

    @property
    def margins(self):
        return self.y * (self.K @ (self.y * self.alpha) + self.b)

    @property
    def half_norm(self):
        return (self.y * self.alpha) @ self.K @ (self.y * self.alpha) / 2

    @property
    def dual(self):
        return float(self.alpha.sum() - self.half_norm)

    @property
    def primal(self):
        if np.isinf(self.caps).any():
            return float(self.half_norm / min(1, self.margins.min()) ** 2)
        return float(self.half_norm + self.caps @ np.maximum(0, 1 - self.margins))

    @property
    def relative_gap(self):
        return abs(self.primal - self.dual) / max(abs(self.primal), abs(self.dual))

    @property
    def violation(self):
        residual = self.y * (1 - self.margins)
        below_cap, positive = self.alpha < self.caps * (1 - 1e-12), self.alpha > 0
        rises, falls = np.where(self.y > 0, below_cap, positive), np.where(self.y > 0, positive, below_cap)
        return float(residual[rises].max(initial=0) - residual[falls].min(initial=0))

    @property
    def is_feasible(self):
        boxed = (self.alpha >= 0).all() and (self.alpha <= self.caps * (1 + 1e-12)).all()
        return boxed and abs(self.y @ self.alpha) <= 1e-10 * self.alpha.sum()

    @property
    def noise(self):
        return float(EPSILON * (np.abs(self.K) @ self.alpha).max())

    def reference_dual(self):
        """Clarabel's optimum, or None where it cannot reach one."""
        size, unit = len(self.y), self.alpha.max()
        hessian = (self.K * np.outer(self.y, self.y) * unit).astype(float)
        tight = np.flatnonzero(self.caps < 1e4 * unit)
        rows = sp.vstack([sp.csr_array(self.y[None]), -sp.eye(size), sp.eye(size, format="csr")[tight]])
        sides = np.r_[np.zeros(size + 1), self.caps[tight] / unit]
        settings = clarabel.DefaultSettings()
        settings.verbose = False
        cones = [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(size + len(tight))]
        solver = clarabel.DefaultSolver(
            sp.triu(hessian, format="csc"), -np.ones(size), rows.tocsc(), sides, cones, settings
        )
        result = solver.solve()
        return -result.obj_val * unit if result.status == clarabel.SolverStatus.Solved else None


def binary_problems(model, X, y, weights=None):
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    sign = -1 if len(model.classes_) == 2 else 1
    coefficients = np.zeros((len(model.classes_) - 1, len(y)))
    coefficients[:, model.support_] = sign * dense(model.dual_coef_)
    labels = np.searchsorted(model.classes_, y)
    for problem, (i, j) in enumerate(combinations(range(len(model.classes_)), 2)):
        rows = np.flatnonzero(np.isin(labels, (i, j)) & (weights > 0))
        signs = np.where(labels[rows] == i, 1.0, -1.0)
        beta = np.where(signs > 0, coefficients[j - 1, rows], coefficients[i, rows])
        K = X[np.ix_(rows, rows)] if model.kernel == "precomputed" else gram(model, X[rows], X[rows])
        caps = getattr(model, "C", 1.0) * model.class_weight_[labels[rows]] * weights[rows]
        yield Binary(signs, signs * beta, caps, K, sign * model.intercept_[problem])


def assert_optimal(model, X, y, weights=None):
    assert model.certificate_.status == "optimal"
    for problem in binary_problems(model, X, y, weights):
        assert problem.is_feasible
        assert problem.violation <= model.tol
        assert problem.relative_gap <= model.tol
