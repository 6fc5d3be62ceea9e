"""An independent check of the ν, regression and one-class models, each from its own textbook statement."""

from dataclasses import dataclass

import clarabel
import numpy as np
import scipy.sparse as sp

from tests.svm.oracle import EPSILON, binary_problems, dense, gram


@dataclass
class Checked:
    primal: float
    dual: float
    violation: float
    is_feasible: bool
    noise: float
    """The rounding in one decision value."""
    blur: float
    """The rounding in the objectives."""
    program: tuple
    """The dual as min ½ aᵀHa − qᵀa over 0 ≤ a ≤ caps with Ea = d: (H, q, caps, E, d, the size of a)."""

    @property
    def gap(self):
        return abs(self.primal - self.dual)

    @property
    def size(self):
        return max(abs(self.primal), abs(self.dual))

    def reference_dual(self):
        """Clarabel's optimum, or None where it cannot reach one."""
        hessian, linear, caps, equalities, sides, unit = self.program
        size, tight = len(caps), np.flatnonzero(caps < 1e4 * unit)
        rows = sp.vstack([sp.csr_array(equalities), -sp.eye(size), sp.eye(size, format="csr")[tight]])
        settings = clarabel.DefaultSettings()
        settings.verbose = False
        weight = unit / self.size
        result = clarabel.DefaultSolver(
            sp.triu((hessian * unit * weight).astype(float), format="csc"),
            -linear * weight,
            rows.tocsc(),
            np.r_[sides, np.zeros(size), caps[tight]].astype(float) / unit,
            [clarabel.ZeroConeT(len(sides)), clarabel.NonnegativeConeT(size + len(tight))],
            settings,
        ).solve()
        return -result.obj_val * self.size if result.status == clarabel.SolverStatus.Solved else None


def spread(slack, alpha, caps):
    """LIBSVM's violation among multipliers of one sign, where a positive slack asks for a larger one."""
    return float(slack[alpha < caps * (1 - 1e-12)].max(initial=0) - slack[alpha > 0].min(initial=0))


def is_boxed(alpha, caps):
    return bool((alpha >= 0).all() and (alpha <= caps * (1 + 1e-10)).all())


def expansion(model, X, weights):
    rows, coefficients = np.flatnonzero(weights), np.zeros(len(weights))
    coefficients[model.support_] = dense(model.dual_coef_)[0]
    K, beta = gram(model, X[rows], X[rows]), coefficients[rows]
    return rows, K, beta, K @ beta, float(EPSILON * (np.abs(K) @ np.abs(beta)).max())


def check_nusvc(model, X, y, weights):
    for pair in binary_problems(model, X, y, weights):
        total = model.nu * pair.caps.sum()
        rho, slack = total / pair.alpha.sum(), 1 - pair.margins
        alpha, half_norm = rho * pair.alpha, rho**2 * pair.half_norm
        sides = [pair.y > 0, pair.y < 0]
        if rho < 0:  # An indefinite kernel's margin may be negative.
            slack = -slack
        noise = float(EPSILON * (np.abs(pair.K) @ np.abs(pair.alpha)).max())
        yield Checked(
            float(half_norm + rho * (pair.caps @ np.maximum(slack, 0) - total)),
            float(-half_norm),
            max(spread(slack[side], alpha[side], pair.caps[side]) for side in sides),
            is_boxed(alpha, pair.caps) and abs(pair.y @ alpha) <= 1e-10 * total,
            noise,
            noise * abs(rho) * total,
            (
                pair.K * np.outer(pair.y, pair.y),
                0 * pair.y,
                pair.caps,
                1.0 * np.array(sides),
                [total / 2] * 2,
                alpha.max(),
            ),
        )


def check_one_class(model, X, y, weights):
    rows, K, alpha, values, noise = expansion(model, X, weights)
    caps, rho = weights[rows], model.offset_[0]
    total, half_norm = model.nu * caps.sum(), alpha @ values / 2
    yield Checked(
        float(half_norm + caps @ np.maximum(rho - values, 0) - total * rho),
        float(-half_norm),
        spread(rho - values, alpha, caps),
        is_boxed(alpha, caps) and abs(alpha.sum() - total) <= 1e-10 * total,
        noise,
        noise * total,
        (K, np.zeros(len(rows)), caps, np.ones((1, len(rows))), [total], alpha.max()),
    )


def check_regressor(model, X, y, weights):
    rows, K, beta, values, noise = expansion(model, X, weights)
    y, caps, mass = y[rows], model.C * weights[rows], np.abs(beta).sum()
    errors, half_norm = y - values - model.intercept_[0], beta @ values / 2
    above, below, signs = np.maximum(beta, 0), np.maximum(-beta, 0), np.repeat([1.0, -1.0], len(y))
    noise += EPSILON * np.abs(y).max()
    feasible = is_boxed(np.abs(beta), caps) and abs(beta.sum()) <= 1e-10 * mass
    epsilon, equalities, sides = getattr(model, "epsilon", 0.0), [signs], [0.0]
    if hasattr(model, "nu") and np.inf > model.C:
        total = model.nu * caps.sum()
        widths = np.r_[0, np.abs(errors)]
        loss = (np.maximum(np.abs(errors) - widths[:, None], 0) @ caps + total * widths).min()
        violation = max(
            e[own < caps * (1 - 1e-12)].max(initial=-np.inf) - e[own > 0].min(initial=np.inf)
            for e, own in ((errors, above), (-errors, below))
        )
        feasible &= mass <= total * (1 + 1e-10)
        equalities, sides = [signs, signs**2], [0.0, total]
    else:
        outside = np.maximum(np.abs(errors) - epsilon, 0)
        loss = caps @ outside if np.inf > model.C else mass * outside.max()
        residuals, room = np.r_[errors - epsilon, errors + epsilon], caps * (1 - 1e-12)
        rises, falls = np.r_[above < room, below > 0], np.r_[above > 0, below < room]
        violation = residuals[rises].max(initial=0) - residuals[falls].min(initial=0)
    hessian, linear = np.tile(K, (2, 2)) * np.outer(signs, signs), np.r_[y, -y] - epsilon
    yield Checked(
        float(half_norm + loss),
        float(y @ beta - epsilon * mass - half_norm),
        float(violation),
        bool(feasible),
        noise,
        noise * mass,
        (hessian, linear, np.tile(caps, 2), np.array(equalities), sides, np.abs(beta).max()),
    )


CHECKS = {
    "NuSVC": check_nusvc,
    "OneClassSVM": check_one_class,
    "SVR": check_regressor,
    "NuSVR": check_regressor,
}


def checked_problems(model, X, y, weights=None):
    weights = np.ones(X.shape[0]) if weights is None else np.asarray(weights, float)
    return list(CHECKS[type(model).__name__](model, X, y, weights))


def assert_optimal(model, X, y=None, weights=None):
    assert model.certificate_.status == "optimal"
    for problem in checked_problems(model, X, y, weights):
        assert problem.is_feasible
        assert problem.violation <= model.tol
        assert problem.gap <= model.tol * problem.size + 30 * problem.blur
