"""KKT residuals and the duality gap of a `Batch`, from its coefficients and their values.

With residual r = p − Kβ, a group's threshold θ, and excess e = r − θ:

    dual   = pᵀβ − ½ βᵀKβ
    primal = ½ βᵀKβ + Σ θ · total + Σ max(upper · e, lower · e)

The KKT violation is LIBSVM's: the highest residual that can rise, less the lowest that can fall. The
threshold counts on both sides, so that a wrong intercept is a violation too.
"""

from typing import Any

import numpy as np

from zerogap.arrays import EPSILON, Array
from zerogap.runtime.jit import ORDERED, compiled, helper
from zerogap.runtime.simd import at

NOISE_ALLOWANCE = 4.0
"""Another float64 computation of a value may differ from ours by this many times its expected noise."""
_LEAST_NOISE = 1e-300
FEASIBILITY = 1e-11
"""How far β may be outside its constraints, relative to Σ|β|."""

FIGURES = (
    *("primal", "dual", "gap", "relative_gap", "violation"),
    *("primal_infeasibility", "dual_infeasibility", "complementarity"),
)
"""In the order of a certificate's."""
VERDICT = np.dtype(
    [(name, np.float64) for name in (*FIGURES, "noise", "mass", "quadratic", "unit")]
    + [("kkt_holds", np.bool_), ("gap_closed", np.bool_)],
    align=True,
)
"""One problem's figures. `mass` is Σ|β|, `quadratic` is βᵀKβ, and `unit` is the margin that `tol` scales by."""


@helper(fastmath=ORDERED, allocates=False)
def survey(variables: Any, values: Array, first: int, end: int, which: int, cushion: float) -> Any:
    """Over one group's variables in a run of slots: (top residual, bottom residual, threshold, how many are free).

    `variables` is (target, lower, upper, group, β). A `cushion` asks for margins that much wider. The threshold
    is the mean residual of the free variables, or with none the middle of the interval that KKT allows.
    """
    target, lower, upper, group, beta = variables
    top, bottom, total, free = -np.inf, np.inf, 0.0, 0
    for side in range(0, len(beta), len(values)):
        for slot in range(first, end):
            i = side + slot
            high, own = at(upper, i), at(group, i) == which
            residual = at(target, i) - at(values, slot) + (cushion if high > 0 else -cushion)
            rises, falls = own & (at(beta, i) < high), own & (at(beta, i) > at(lower, i))
            rising, falling = residual if rises else -np.inf, residual if falls else np.inf
            top = rising if rising > top else top
            bottom = falling if falling < bottom else bottom
            total += residual if rises & falls else 0.0
            free += rises & falls
    if free:
        return top, bottom, total / free, free
    if top > -np.inf and bottom < np.inf:
        return top, bottom, (top + bottom) / 2, 0
    return top, bottom, top if top > -np.inf else (bottom if bottom < np.inf else 0.0), 0


@compiled(allocates=False)
def place_thresholds(
    batch: Any, beta: Array, ledger: Any, problems: Array, cushions: Array, thresholds: Array, doubtful: Array
) -> int:
    """Set the thresholds. List the slots not yet exact whose error bound leaves their side of it in doubt.

    `ledger` is each slot's (value, error, whether the value is fresh float64). Returns how many are listed.
    """
    bounds, _, target, lower, upper, group, _, _, inclusive = batch
    variables = target, lower, upper, group, beta
    values, errors, exact = ledger
    count = 0
    for problem in problems:
        first, end = bounds[problem], bounds[problem + 1]
        top, bottom = (0.0, 0.0), (0.0, 0.0)
        for which in range(1 + group[end - 1 + len(beta) - len(values)]):
            high, low, threshold, _ = survey(variables, values, first, end, which, cushions[problem])
            if inclusive:
                noise = 0.0
                for slot in range(first, end):
                    noise = max(noise, errors[slot] if exact[slot] else 0.0)
                threshold = max(threshold, high)
                threshold += 2 * NOISE_ALLOWANCE * (noise + EPSILON * abs(threshold)) + _LEAST_NOISE
            thresholds[problem, which] = threshold
            high, low = min(high, threshold), max(low, threshold)
            top, bottom = (top[0] if which else high, high), (bottom[0] if which else low, low)
        for slot in range(first, end):
            clear = True
            for i in range(slot, len(beta), len(values)):
                residual, reach = at(target, i) - at(values, slot), at(errors, slot) + cushions[problem]
                above = residual - reach > (bottom[1] if at(group, i) else bottom[0])
                below = residual + reach < (top[1] if at(group, i) else top[0])
                clear &= (at(beta, i) == 0) & (below if at(upper, i) > 0 else above)
            doubtful[count] = slot
            count += not (clear | exact[slot])
    return count


@compiled(allocates=False)
def judge(
    batch: Any, beta: Array, ledger: Any, problems: Array, thresholds: Array, tol: float, out: Array
) -> None:
    """Fill in each problem's `VERDICT`. Slots that are not exact must be clear of the threshold.

    Each test allows for noise, so that another float64 computation would agree with a pass.
    """
    bounds, _, target, lower, upper, group, totals, relative, inclusive = batch
    values, errors, exact = ledger
    for problem in problems:
        verdict, theta = out[problem], thresholds[problem]
        linear = quadratic = loss = worst_loss = mass = blur = noise = largest_term = outside = 0.0
        loudest = shortfall = violation = drift = drift_cost = offset = 0.0
        for which in range(2):
            rise = fall = total = 0.0
            for side in range(0, len(beta), len(values)):
                for slot in range(bounds[problem], bounds[problem + 1]):
                    i = side + slot
                    if not exact[slot] or at(group, i) != which:
                        continue
                    excess = target[i] - values[slot] - theta[which]
                    wobble = NOISE_ALLOWANCE * (errors[slot] + EPSILON * (abs(target[i]) + abs(theta[which])))
                    rise = max(rise, excess + wobble if beta[i] < upper[i] else 0.0)
                    fall = max(fall, wobble - excess if beta[i] > lower[i] else 0.0)
                    weight, short = (upper[i], excess) if upper[i] > 0 else (-lower[i], -excess)
                    own_loss = 0.0
                    if weight < np.inf:
                        own_loss = weight * max(short, 0.0)
                        worst_loss += weight * max(short + wobble, 0.0)
                    else:
                        shortfall = max(shortfall, short)
                    loss += own_loss
                    largest_term = max(largest_term, abs(own_loss - beta[i] * excess))
                    linear += beta[i] * target[i]
                    quadratic += beta[i] * values[slot]
                    total += beta[i]
                    mass += abs(beta[i])
                    blur += abs(beta[i]) * wobble
                    noise = max(noise, wobble if beta[i] != 0 else 0.0)
                    loudest = max(loudest, wobble + _LEAST_NOISE)
                    outside = max(outside, beta[i] - upper[i], lower[i] - beta[i])
            violation = max(violation, rise + fall)
            drift = max(drift, abs(total - totals[problem, which]))
            drift_cost += abs(theta[which] * (total - totals[problem, which]))
            offset += theta[which] * totals[problem, which]
        # A hard constraint that falls short is charged what scaling the model up to meet it would cost.
        primal = quadratic / 2 + offset + loss + shortfall * mass * (1 + shortfall)
        dual = linear - quadratic / 2
        gap, size = abs(primal - dual), max(abs(primal), abs(dual))
        unit = abs(theta[0] - theta[1]) / 2 if relative else 1.0
        rounding = 2 * blur + worst_loss - loss + 3 * inclusive * loudest * mass
        is_zero = violation <= tol * unit and abs(dual) <= blur and gap <= rounding
        verdict.primal, verdict.dual, verdict.gap = primal, dual, gap
        verdict.relative_gap = 0.0 if is_zero else gap / size
        verdict.violation = violation / unit
        verdict.primal_infeasibility = shortfall / unit
        verdict.dual_infeasibility = max(drift, outside) / max(mass, 1e-300)
        verdict.complementarity = 0.0 if is_zero else largest_term / size
        verdict.noise, verdict.mass, verdict.quadratic, verdict.unit = noise, mass, quadratic, unit
        finite = abs(primal) + abs(dual) + worst_loss < np.inf
        verdict.kkt_holds = finite and verdict.violation <= tol and verdict.dual_infeasibility <= FEASIBILITY
        verdict.gap_closed = is_zero or gap + (worst_loss - loss) + blur + drift_cost <= tol * size
