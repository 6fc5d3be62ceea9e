"""Points that satisfy the constraints, and proofs that none exists. Every answer is checked exactly."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

import numpy as np
import sympy as sp
from sympy import Expr

from zerogap.programs.symbolic import words
from zerogap.programs.symbolic.facts import Facts
from zerogap.programs.symbolic.numeric import evaluate
from zerogap.programs.symbolic.problem import Constraint, degree, quadratic_parts, solve_equalities
from zerogap.programs.symbolic.simplex import CONSTANT, nonnegative_point

Point = dict[Expr, Expr]
_MOST_GUESSES = 81


def find_point(constraints: Sequence[Constraint], variables: tuple[Expr, ...], facts: Facts) -> Point | None:
    """A point that satisfies the constraints for all values of the parameters, strictly where they are strict."""

    def holds(constraint: Constraint, point: Point) -> bool:
        slack = words.expanded(words.substitute(-constraint.excess, point))
        if constraint.is_equality:
            return bool(slack == 0)
        return facts.is_positive(slack) if constraint.is_strict else facts.is_nonnegative(slack)

    for point in _candidates(constraints, variables):
        if all(holds(constraint, point) for constraint in constraints):
            return point
    return None


def is_infeasible(constraints: Sequence[Constraint], variables: tuple[Expr, ...]) -> bool:
    """Whether the affine constraints with rational coefficients already admit no point."""
    return _linear_point([c for c in constraints if _is_rational(c, variables)], variables) is None


def _is_rational(constraint: Constraint, variables: tuple[Expr, ...]) -> bool:
    if degree(constraint.excess, variables) > 1 or constraint.excess.has(words.Word):
        return False
    _, row, constant = quadratic_parts(constraint.excess, variables)
    return all(entry.is_Rational for entry in (*row, constant))


def _candidates(constraints: Sequence[Constraint], variables: tuple[Expr, ...]) -> Iterator[Point]:
    linear = [c for c in constraints if _is_rational(c, variables)]
    has_vectors = any(isinstance(variable, words.Word) for variable in variables)
    start = None if has_vectors else _linear_point(linear, variables)
    if start is None and not has_vectors:
        return
    if start is not None:
        yield start
    yield from _guesses(constraints, variables)
    yield from _guesses([c if c.is_strict else replace(c, relation="=") for c in constraints], variables)
    if start is None or any(c.names - set(variables) for c in constraints):
        return
    found = _deepest(constraints, start)
    for digits in (0, 1, 2, 4, 6) if np.isfinite(found).all() else ():
        centre = [sp.Rational(round(value * 10**digits), 10**digits) for value in found]
        yield dict(zip(variables, centre, strict=True))
        reach = sp.Rational(1, 10**digits)
        box = [
            Constraint(s * (x - c), "<=", reach)
            for x, c in zip(variables, centre, strict=True)
            for s in (1, -1)
        ]
        if (point := _linear_point(linear + box, variables)) is not None:
            yield point


def _guesses(constraints: Sequence[Constraint], variables: tuple[Expr, ...]) -> Iterator[Point]:
    """Solve the equalities for some variables, and try simple values for the rest."""
    solved = solve_equalities(constraints, variables)
    rest = [variable for variable in variables if variable not in solved]
    for values in islice(product((sp.S.Zero, sp.S.One, sp.S.NegativeOne), repeat=len(rest)), _MOST_GUESSES):
        point = {v: words.spread(value, words.shape(v)[0]) for v, value in zip(rest, values, strict=True)}
        point |= {variable: words.substitute(value, point) for variable, value in solved.items()}
        yield {variable: point[variable] for variable in variables}


def _deepest(constraints: Sequence[Constraint], start: Point) -> list[float]:
    """Numerically, the point that leaves the most room in the strict constraints, up to 1."""
    from scipy.optimize import minimize

    variables = list(start)

    def room(values: list[float], excess: Expr, is_strict: bool) -> float:
        slack = -evaluate(excess, dict(zip(variables, values, strict=False))) - is_strict * values[-1]
        return slack if np.isfinite(slack) else -1e6

    conditions = [
        {"type": "eq" if c.is_equality else "ineq", "fun": room, "args": (c.excess, c.is_strict)}
        for c in constraints
    ]
    values = [*map(float, start.values()), 0.0]
    bounds = [*[(None, None)] * len(variables), (None, 1.0)]
    # SLSQP stops at any step that gains nothing, so it is restarted, each time asking for the full room.
    for _ in range(3):
        values = minimize(
            lambda v: -v[-1], [*values[:-1], 1.0], method="SLSQP", bounds=bounds, constraints=conditions
        ).x
        if values[-1] > 1e-3:
            break
    return list(values[:-1])


def _linear_point(constraints: Sequence[Constraint], variables: tuple[Expr, ...]) -> Point | None:
    """Exact: aᵀx + b < 0 has a solution just when aᵀx + bτ ≤ −1 has one with τ ≥ 1."""
    size = len(variables)
    slacks = [{size: 1, CONSTANT: -1}]
    for constraint in constraints:
        _, row, constant = quadratic_parts(constraint.excess, variables)
        scale = math.lcm(*(entry.q for entry in (*row, constant)))
        slack = {at: -e.p * scale // e.q for at, e in enumerate([*row, constant]) if e != 0}
        slacks.append(slack | {CONSTANT: -scale * constraint.is_strict})
        if constraint.is_equality:
            slacks.append({at: -entry for at, entry in slack.items()})
    values = nonnegative_point(slacks, size + 1)
    if values is None:
        return None
    return {x: sp.Rational(*(values[at] / values[size]).as_integer_ratio()) for at, x in enumerate(variables)}
