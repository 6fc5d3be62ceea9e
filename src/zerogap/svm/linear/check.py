"""The float64 check of a linear model, on the user's own data. It imports no solver.

The primal is the objective of w and b. The multipliers are first forced to be feasible, so whatever they are,

    Σ (β·target − ε|β| − β²/(4·cost) if squared) − ½‖Xᵀβ‖² − ½(scaling·Σβ)²

is a lower bound. Under the l1 penalty the last two terms become the constraint that no entry of Xᵀβ
or scaling·Σβ exceeds 1 in size, and an unpenalised intercept demands Σβ = 0. `optimal` needs the gap to
pass with its own rounding added.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from zerogap.arrays import EPSILON, Array
from zerogap.certificate import Certificate, Status
from zerogap.svm.linear.objective import Answer, Objective, Part


@dataclass(frozen=True)
class _Loss:
    """The rows' side of the two objectives."""

    value: Callable[[Array | float], float]
    """The total loss if every score were wrong by this much, for the worse."""
    beta: Array
    """Feasible multipliers."""
    gain: Callable[[float], float]
    """Their part of the dual, when scaled by this factor."""


def certify(objective: Objective, part: Part, answer: Answer, tol: float) -> Certificate:
    X, w, b, scaling = objective.X, answer.w, np.asarray(answer.b), objective.scaling
    scores = X @ w.T + b
    loss = (_joint_loss if objective.joint else _scalar_loss)(objective, part, scores, answer.beta)
    weights, implied = w.T.ravel(), (X.T @ loss.beta).ravel()
    if 0 < scaling < math.inf:
        weights = np.append(weights, b / scaling)
        implied = np.append(implied, scaling * loss.beta.sum(axis=0))

    def dual_value(error: float) -> float:
        """The bound if Xᵀβ were wrong by this much, for the worse. β = 0 always gives 0."""
        if objective.l1:
            return max(0.0, loss.gain(1 / max(1.0, _largest(implied) + error)))
        return max(0.0, loss.gain(1.0) - (math.sqrt(implied.dot(implied)) + error) ** 2 / 2)

    penalty = float(np.abs(weights).sum() if objective.l1 else weights.dot(weights) / 2)
    primal, dual = penalty + loss.value(0.0), dual_value(0.0)
    gap, scale = abs(primal - dual), max(primal, dual)

    def passes(score_sizes: Array | float, implied_size: float) -> bool:
        worst = penalty + loss.value(2 * EPSILON * (score_sizes + np.abs(b).max()))
        return max(gap, worst - dual_value(EPSILON * implied_size)) <= tol * scale < math.inf

    optimal = scale == 0
    if scale > 0 and gap <= tol * scale:
        # Norms bound the rounding cheaply; only if that is too coarse is it worked out entry by entry.
        optimal = passes(objective.norm * _length(w), objective.norm * _length(loss.beta))
        if not optimal:
            sizes = abs(X)
            row_sizes = (sizes @ np.abs(w).T).reshape(len(scores), -1).max(axis=1)
            column_sizes = sizes.T @ np.abs(loss.beta)
            optimal = passes(row_sizes, column_sizes.max() if objective.l1 else _length(column_sizes))
    elif dual == 0 and penalty == 0 and loss.value(-4 * EPSILON * np.abs(b).max()) == 0:
        # The optimum is 0, and only the intercept's last digit stands in the way.
        optimal = True

    if objective.l1:
        mismatch = (np.abs(implied - np.sign(weights)) - (weights == 0)).max(initial=0.0)
    else:
        mismatch = _largest(weights - implied) / (1 + _largest(weights))
    # The rows' share of the gap: zero when each multiplier is the loss's slope at its score.
    slackness = primal - penalty - loss.gain(1.0) + weights.dot(implied)
    return Certificate(
        Status.optimal if optimal else Status.inaccurate,
        primal,
        dual,
        gap,
        gap / scale if scale else 0.0,
        stationarity=float(mismatch),
        primal_infeasibility=0.0,
        dual_infeasibility=_largest(loss.beta - answer.beta) / (1 + _largest(answer.beta)),
        complementarity=float(abs(slackness) / scale) if scale else 0.0,
    )


def _largest(values: Array) -> float:
    return float(max(values.max(), -values.min()))


def _length(values: Array) -> float:
    entries = values.ravel("K")
    return math.sqrt(entries.dot(entries))


def _scalar_loss(objective: Objective, part: Part, scores: Array, beta: Array) -> _Loss:
    residual, costs = part.target - scores, part.costs
    regression = objective.class_weight is None
    excess = np.abs(residual) - objective.epsilon if regression else residual * part.target

    def value(error: Array | float) -> float:
        over = np.maximum(excess + error, 0.0)
        return float(costs.dot(over * over if objective.squared else over))

    beta = beta * (part.rising & (beta > 0) | part.falling & (beta < 0))
    if not objective.squared:
        beta = np.minimum(np.maximum(beta, -costs), costs)
    if objective.scaling == math.inf:
        up, down = np.maximum(beta, 0.0), np.maximum(-beta, 0.0)
        common = min(up.sum(), down.sum())
        beta = up * (common / up.sum()) - down * (common / down.sum()) if common > 0 else np.zeros_like(beta)
    # With Σβ = 0 the targets' offset is immaterial, and would only add rounding.
    target = part.target - part.target.mean() if objective.scaling == math.inf else part.target
    linear = float(beta.dot(target) - (objective.epsilon and objective.epsilon * np.abs(beta).sum()))
    quadratic = float(beta.dot(beta / (costs + (costs == 0)))) / 4 if objective.squared else 0.0
    return _Loss(value, beta, lambda factor: factor * (linear - factor * quadratic))


def _joint_loss(objective: Objective, part: Part, scores: Array, beta: Array) -> _Loss:
    own, costs = part.target, part.costs
    excess = 1 + scores.max(axis=1, where=~own, initial=-np.inf) - scores[own]
    flow = np.maximum(-beta, 0.0) * ~own
    totals = flow.sum(axis=1)
    flow *= np.divide(costs, totals, out=np.ones_like(costs), where=totals > costs)[:, None]
    if objective.scaling == math.inf:
        flow *= _balance(own.T @ flow)[objective.target, None]
    beta = -flow
    beta[own] = flow.sum(axis=1)
    return _Loss(
        lambda error: float(costs.dot(np.maximum(excess + 2 * error, 0.0))),
        beta,
        lambda factor: factor * float(flow.sum()),
    )


def _balance(flows: Array) -> Array:
    """Factors of at most 1 on each class's outflow that make it equal to the class's inflow."""
    if not 0 < flows.sum() < math.inf:
        return np.zeros(len(flows))
    net = np.diag(flows.sum(axis=1)) - flows.T
    factors = np.maximum(1 - np.linalg.lstsq(net, net.sum(axis=1), rcond=1e-13)[0], 0.0)
    factors /= max(1.0, factors.max())
    return np.asarray(
        factors * (np.abs(net @ factors).max() <= 1e3 * EPSILON * factors.dot(flows.sum(axis=1)))
    )
