"""The verdict on an answer to a program. It uses the program's own data and imports no solver.

For a point x with prices y on the rows and z on the variables' bounds,

    primal = ½ xᵀQx + cᵀx + offset         dual = −½ xᵀQx + Σ price·bound + offset
    primal − dual = Σ yᵢ(Aᵢx − boundᵢ) + Σ zⱼ(xⱼ − boundⱼ) + Σ rⱼxⱼ,      r = c + Qx − Aᵀy − z

where a price's sign says which bound it belongs to. Complementarity sums those terms as absolute values,
because on ill-conditioned programs they cancel far from the optimum.
"""

import numpy as np

from zerogap.arrays import Array
from zerogap.certificate import Certificate, Status
from zerogap.programs.matrices import dense_if_small
from zerogap.programs.program import Program

TOLERANCE = 1e-6
ROUNDING = 1e-10
"""An error this small is not worth another attempt."""
RAY_TOLERANCE = 1e-9
_RAY_MARGIN = 1e-12
"""What a ray proves must exceed this share of its terms, which is well above their rounding."""


@np.errstate(over="ignore", invalid="ignore")
def check_point(p: Program, x: Array, y: Array, z: Array | None = None) -> tuple[Certificate, Array]:
    """Certify x with its shadow prices. Also returns the reduced costs, worked out if none are given."""
    # A price on a bound that does not exist must not help to meet stationarity.
    given_y, y = y, usable_prices(p, y)
    A, curvature, curvature_terms = dense_if_small(p.A), np.zeros(len(x)), np.zeros(len(x))
    if not p.is_linear:
        Q = dense_if_small(p.Q)
        curvature, curvature_terms = Q @ x, abs(Q) @ np.abs(x)
    activity, magnitudes = A @ x, abs(A)
    slope = p.c + curvature - y @ A
    slope_terms = np.abs(p.c) + curvature_terms + np.abs(y) @ magnitudes
    if z is None:
        # Rounding is no price: times a far bound, it would open a gap that is not there.
        z = np.where(np.abs(slope) > 1e-12 * slope_terms, slope, 0.0)
        given_z = z = allowed_prices(p.sense * z, p.lower, p.upper) * p.sense + 0.0
    else:
        given_z, z = z, allowed_prices(p.sense * z, p.lower, p.upper) * p.sense
    residual = slope - z

    row_bound = priced_bounds(p.sense * y, p.row_lower, p.row_upper)
    bound = priced_bounds(p.sense * z, p.lower, p.upper)
    value = float(p.c @ x + x @ curvature / 2)
    dual_value = float(y @ row_bound + z @ bound - x @ curvature / 2)
    gap = abs(value - dual_value)
    # A constant can neither widen the tolerance nor hide an error in a total that it cancels.
    size = 1 + min(abs(value), abs(value + p.offset)) + 1e-9 * (abs(p.offset) + np.abs(p.c) @ np.abs(x))
    slack = np.abs(y) @ np.abs(activity - row_bound) + np.abs(z) @ np.abs(x - bound)
    stray = np.abs(np.concatenate([given_y - y, given_z - z]))
    errors = np.array(
        [
            gap / size,
            _largest(np.abs(residual) / (1 + slope_terms + np.abs(z))),
            _infeasibility(p, x, activity, magnitudes @ np.abs(x)),
            _largest(stray / (1 + stray)),
            (slack + np.abs(residual) @ np.abs(x)) / size,
        ]
    )
    errors[np.isnan(errors) | ~np.isfinite(size + slope_terms.sum())] = np.inf
    status = Status.optimal if errors.max() <= TOLERANCE else Status.inaccurate
    return Certificate(status, value + p.offset, dual_value + p.offset, gap, *errors.tolist()), given_z


def worst_error(certificate: Certificate) -> float:
    c = certificate
    return max(
        c.relative_gap, c.stationarity, c.primal_infeasibility, c.dual_infeasibility, c.complementarity
    )


def infeasibility(p: Program, x: Array) -> float:
    """The largest violation of a row or bound, relative to 1 + the size of its terms."""
    return _infeasibility(p, x, p.A @ x, abs(p.A) @ np.abs(x))


def has_crossed_bounds(p: Program) -> bool:
    return bool((p.lower > p.upper).any() or (p.row_lower > p.row_upper).any())


def proves_infeasible(p: Program, y: Array) -> bool:
    """Farkas: the rows weighted by y give (Aᵀy)ᵀx ≥ Σ y·bound, which no x within its bounds can reach.

    y is positive on lower bounds and negative on upper ones, whatever the objective's sense.
    """
    return rows_cancel(p, y, RAY_TOLERANCE) and contradicts(p, y)


def rows_cancel(p: Program, y: Array, tolerance: float) -> bool:
    """y weights only bounds that exist, and leaves nothing of Aᵀy on a variable that has no bound to face it."""
    if not np.isfinite(y).all() or (allowed_prices(y, p.row_lower, p.row_upper) != y).any():
        return False
    combined = y @ p.A
    left = combined + allowed_prices(-combined, p.lower, p.upper)
    return bool((np.abs(left) <= tolerance * (np.abs(y) @ abs(p.A))).all())


def contradicts(p: Program, y: Array) -> bool:
    z, terms = allowed_prices(-(y @ p.A), p.lower, p.upper), np.abs(y) @ abs(p.A)
    row_bound, bound = priced_bounds(y, p.row_lower, p.row_upper), priced_bounds(z, p.lower, p.upper)
    return bool(
        y @ row_bound + z @ bound > _RAY_MARGIN * (np.abs(y) @ np.abs(row_bound) + terms @ np.abs(bound))
    )


def is_improving_ray(p: Program, d: Array) -> bool:
    return is_unstopped(p, d, RAY_TOLERANCE) and improves(p, d)


def is_unstopped(p: Program, d: Array, tolerance: float) -> bool:
    """No bound stops d, and the objective has no curvature along it."""
    if not np.isfinite(d).all() or (allowed_moves(d, p.lower, p.upper) != d).any():
        return False
    change = p.A @ d
    blocked = change - allowed_moves(change, p.row_lower, p.row_upper)
    return bool(
        (np.abs(blocked) <= tolerance * (abs(p.A) @ np.abs(d))).all()
        and (np.abs(p.Q @ d) <= tolerance * (abs(p.Q) @ np.abs(d))).all()
    )


def improves(p: Program, d: Array) -> bool:
    return bool(-p.sense * (p.c @ d) > RAY_TOLERANCE * (np.abs(p.c) @ np.abs(d)))


def usable_prices(p: Program, y: Array) -> Array:
    """Zero the shadow prices whose sign belongs to a bound that their row does not have."""
    return p.sense * allowed_prices(p.sense * y, p.row_lower, p.row_upper)


def allowed_prices(prices: Array, lower: Array, upper: Array) -> Array:
    """Zero the prices, signed as for a minimisation, that belong to an infinite bound."""
    return np.where(np.isinf(np.where(prices > 0, lower, upper)), 0.0, prices)


def allowed_moves(moves: Array, lower: Array, upper: Array) -> Array:
    """Zero the moves that head for a finite bound."""
    return np.where(np.isinf(np.where(moves > 0, upper, lower)), moves, 0.0)


def priced_bounds(prices: Array, lower: Array, upper: Array) -> Array:
    """The bound that each allowed price belongs to, and 0 where there is no price."""
    return np.where(prices > 0, lower, np.where(prices < 0, upper, 0.0))


def _infeasibility(p: Program, x: Array, activity: Array, terms: Array) -> float:
    values, (lower, upper) = np.concatenate([x, activity]), p.all_bounds
    excess = np.maximum(lower - values, values - upper)
    return _largest(np.maximum(excess, 0.0) / (1 + np.concatenate([np.abs(x), terms])))


def _largest(values: Array) -> float:
    return float(values.max(initial=0.0))
