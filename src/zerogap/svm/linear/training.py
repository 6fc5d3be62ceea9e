"""From an `Objective` to a solver's problem and back, until the check is satisfied."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from zerogap.arrays import Array
from zerogap.certificate import Certificate, Status
from zerogap.runtime.limits import Limits
from zerogap.runtime.threads import parallel_map, serial_blas
from zerogap.solvers.linear.building import build_design
from zerogap.solvers.linear.design import Design
from zerogap.solvers.linear.euclidean import solve_euclidean
from zerogap.solvers.linear.lasso import solve_lasso
from zerogap.solvers.linear.multiclass.methods import solve_multiclass
from zerogap.solvers.linear.multiclass.problem import MulticlassProblem
from zerogap.solvers.linear.problem import LinearProblem, Solution
from zerogap.solvers.linear.run import Run
from zerogap.svm.linear.check import certify
from zerogap.svm.linear.objective import Answer, Objective, Part


@dataclass(frozen=True)
class Trained:
    answer: Answer
    certificate: Certificate
    iterations: int


@dataclass(frozen=True)
class _Layout:
    """The solver's view of the data: the rows that have weight, less an origin, with the intercept's column."""

    design: Design
    rows: Array
    origin: Array
    column: float
    """The value in the intercept's column, or 0 if there is none."""

    def among(self, kept: Array) -> "_Layout":
        """For the rows that are True in `kept`, which has an entry for each row of the data."""
        places = kept[self.rows].nonzero()[0]
        if len(places) == len(self.rows):
            return self
        return replace(self, design=self.design.take(places), rows=self.rows[places])

    def pack(self, answer: Answer) -> Array:
        if not self.column:
            return answer.w.copy()
        last = (answer.b + answer.w @ self.origin) / self.column
        return np.concatenate((answer.w, np.asarray(last)[..., None]), axis=-1)

    def unpack(self, packed: Array, beta: Array) -> Answer:
        w = packed[..., : len(self.origin)]
        return Answer(w, self.column * packed[..., -1] - w @ self.origin + 0.0, beta)


def train(
    objective: Objective, tol: float, limits: Limits, threads: int, earlier: Sequence[Answer] | None = None
) -> list[Trained]:
    """Solve and certify each part, starting from the `earlier` answers if there are any."""
    free = objective.scaling == math.inf
    column, rows = 1.0 if free else objective.scaling, objective.costs.nonzero()[0]

    def solve(index: int) -> Trained:
        part, run = objective.part(index), Run(tol, limits, threads, index)
        with np.errstate(all="ignore"):
            start = earlier[index] if earlier else _blank(objective, part)
            candidates = _candidates(objective, part, layout.among(part.costs > 0), start, run)
            answer, certificate = _first_optimal(objective, part, candidates, tol)
        limits.report(index, certificate.primal, certificate.dual, tol)
        return Trained(answer, certificate, run.iterations)

    with serial_blas():
        design, origin = build_design(
            objective.X, rows, np.full((len(rows), int(column > 0)), column), centre=free
        )
        layout = _Layout(design, rows, origin, column)
        limits.expect(objective.size)
        # On large data one step can take a second, so Ctrl-C must not have to wait for it.
        delegate = threads if design.pass_cost > 2e7 else 0
        return parallel_map(solve, range(objective.size), threads, delegate=delegate)


def _blank(objective: Objective, part: Part) -> Answer:
    classes = part.target.shape[1:]
    return Answer(np.zeros((*classes, objective.X.shape[1])), np.zeros(classes), np.zeros(part.target.shape))


def _first_optimal(
    objective: Objective, part: Part, candidates: Iterator[Answer], tol: float
) -> tuple[Answer, Certificate]:
    """Failing that, the best weights of any candidate, bounded by the best multipliers."""
    lowest = highest = _blank(objective, part)
    primal, dual = math.inf, 0.0
    for answer in candidates:
        certificate = certify(objective, part, answer, tol)
        if certificate.status is Status.optimal:
            return answer, certificate
        if certificate.primal < primal:
            lowest, primal = answer, certificate.primal
        if certificate.dual > dual:
            highest, dual = answer, certificate.dual
    answer = replace(lowest, beta=highest.beta)
    return answer, certify(objective, part, answer, tol)


def _candidates(
    objective: Objective, part: Part, layout: _Layout, start: Answer, run: Run
) -> Iterator[Answer]:
    if (constant := _lossless_constant(objective, part)) is not None:
        yield replace(_blank(objective, part), b=constant)
        return
    if start.w.any() or start.beta.any():
        yield start
    solutions = _joint_candidates if objective.joint else _scalar_candidates
    for answer in solutions(objective, part, layout, start, run):
        if np.isfinite(answer.w).all() and np.isfinite(answer.b).all() and np.isfinite(answer.beta).all():
            yield answer
    yield _blank(objective, part)


def _lossless_constant(objective: Objective, part: Part) -> Array | None:
    """An intercept that costs nothing and leaves no loss. A solver would only creep towards its optimum of 0."""
    if objective.joint:
        return None
    least = part.target.max(where=part.rising, initial=-np.inf) - objective.epsilon
    most = part.target.min(where=part.falling, initial=np.inf) + objective.epsilon
    if objective.scaling == math.inf and least <= most:
        return np.asarray(most if least == -np.inf else least if most == np.inf else (least + most) / 2)
    return np.zeros(()) if least <= 0 <= most else None


def _scalar_candidates(
    objective: Objective, part: Part, layout: _Layout, start: Answer, run: Run
) -> Iterator[Answer]:
    rows, design, epsilon = layout.rows, layout.design, objective.epsilon
    every = slice(None) if len(rows) == len(part.costs) else rows
    target, costs, beta = part.target[every], part.costs[every], start.beta[every]
    width = np.inf if objective.squared else costs
    lower, upper = np.where(part.falling[every], -width, 0.0), np.where(part.rising[every], width, 0.0)
    ridge = 0.5 / costs if objective.squared else np.zeros(len(rows))
    w, free = layout.pack(start), objective.scaling == math.inf
    # An unpenalised intercept absorbs the targets' offset, which the solvers are better off without.
    offset = float(np.median(target)) if free and objective.class_weight is None else 0.0
    if offset:
        target, w[-1] = target - offset, w[-1] - offset * bool(w.any())
    if epsilon:
        # One variable for each side of the tube.
        design, zeros = design.take(np.tile(np.arange(len(rows)), 2)), np.zeros(len(rows))
        target = np.append(target - epsilon, target + epsilon)
        ridge, beta = np.tile(ridge, 2), np.tile(beta, 2)
        lower, upper = np.append(zeros, lower), np.append(upper, zeros)
    groups = (slice(0, len(target)),) if free else ()
    problem = LinearProblem(design, target, lower, upper, ridge, np.zeros(len(w)), groups)
    beta = np.minimum(np.maximum(beta, lower), upper)
    problem.restore_sums(beta, target)
    for solution in (solve_lasso if objective.l1 else solve_euclidean)(problem, Solution(w, beta), run):
        beta = np.zeros(len(part.costs))
        beta[every] = solution.beta.reshape(-1, len(rows)).sum(axis=0)
        answer = layout.unpack(solution.w, beta)
        yield replace(answer, b=answer.b + offset)


def _joint_candidates(
    objective: Objective, part: Part, layout: _Layout, start: Answer, run: Run
) -> Iterator[Answer]:
    own, costs, beta = part.target[layout.rows], part.costs[layout.rows], start.beta[layout.rows]
    if own.shape[1] == 2:
        # With w₀ = −w₁, this is half the hinge objective of w₁ − w₀ at twice the cost.
        hinge = Part(2.0 * part.target[:, 1] - 1, 2 * part.costs, part.target[:, 1], part.target[:, 0])
        start = Answer(2 * start.w[1], 2 * start.b[1], 2 * start.beta[:, 1])
        for answer in _scalar_candidates(objective, hinge, layout, start, run):
            halves = np.array((-0.5, 0.5))
            yield Answer(np.outer(halves, answer.w), halves * answer.b, np.outer(answer.beta, halves))
        return
    flow = np.maximum(-beta, 0.0) * ~own
    beta = -flow * (costs / np.maximum(flow.sum(axis=1), costs))[:, None]
    beta[own] = -beta.sum(axis=1)
    features = layout.design.shape[1] - (objective.scaling == math.inf)
    problem = MulticlassProblem(layout.design, own, costs, features)
    for solution in solve_multiclass(problem, Solution(layout.pack(start), beta), run):
        beta = np.zeros(part.target.shape)
        beta[layout.rows] = solution.beta
        yield layout.unpack(solution.w, beta)
