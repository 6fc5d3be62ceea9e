"""From the infimum to the dual problem, and on to the form that a textbook would print."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr

from zerogap.programs.symbolic import words
from zerogap.programs.symbolic.infimum import scalar_infimum
from zerogap.programs.symbolic.pieces import Method, Piece
from zerogap.programs.symbolic.problem import Constraint, Problem, degree, solved_for
from zerogap.programs.symbolic.standard import Row, StandardForm
from zerogap.programs.symbolic.vector_infimum import vector_infimum

_ZERO = sp.S.Zero
_MOST_EXPANDED = 8


@dataclass(frozen=True)
class Dualization:
    """`full` maximises g over every multiplier. `simple` has the sense opposite to the stated problem's.

    `slacks` gives the inequality that each removed multiplier turned its equation into, and `idle` lists the
    multipliers that were set to zero.
    """

    form: StandardForm
    pieces: tuple[Piece, ...]
    constant: Expr
    full: Problem
    simple: Problem
    slacks: dict[Expr, Constraint]
    idle: tuple[Expr, ...]

    @property
    def recovery(self) -> list[Constraint]:
        """Equations for the minimiser of the Lagrangian, in the multipliers that remain."""
        zeros = dict.fromkeys(self.idle, _ZERO)
        return [e.mapped(lambda side: side.xreplace(zeros)) for piece in self.pieces for e in piece.minimizer]


def dualize_form(form: StandardForm) -> Dualization:
    pieces, constant = (vector_infimum if form.stated.has_vectors else scalar_infimum)(form)
    pieces = [arranged(piece, form) for piece in pieces]
    full = assemble(form, pieces, constant)

    # A bound that the domain already enforces can only lower g, so its multiplier is best at zero.
    idle = tuple(
        r.multiplier
        for r in form.rows
        if not r.is_equality and form.domain and form.facts.is_positive(-r.function)
    )
    simple = without(full, dict.fromkeys(idle, _ZERO))
    if simple.objective.has(sp.nan, sp.zoo, sp.I):
        simple, idle = full, ()
    slacks = {}
    for row in form.rows:
        if row.bounds_at_zero and (found := _slack(simple, row)):
            equation, slacks[row.multiplier] = found
            kept = [slacks[row.multiplier] if c is equation else c for c in simple.constraints]
            simple = replace(
                simple,
                constraints=tuple(c for c in kept if row.multiplier not in c.names),
                variables=tuple(v for v in simple.variables if v != row.multiplier),
            )
    simple = replace(simple, constraints=_needed(simple.constraints))
    return Dualization(
        form,
        tuple(pieces),
        constant,
        full,
        simple.negated() if form.stated.maximize else simple,
        slacks,
        idle,
    )


def assemble(form: StandardForm, pieces: Sequence[Piece], constant: Expr) -> Problem:
    """max g subject to the conditions of the pieces and the signs of the multipliers."""
    kept = tuple(x for piece in pieces if piece.method is Method.KEPT for x in piece.variables)
    variables = form.multipliers + kept
    values = [constant, *(piece.value for piece in pieces)]
    if not form.stated.has_vectors:
        is_small = len(variables) <= _MOST_EXPANDED
        values = [sp.expand(v) if degree(v, variables) <= 1 + is_small else v for v in values]
    conditions = [condition for piece in pieces for condition in piece.conditions]
    return Problem(True, sp.Add(*values), tuple(dict.fromkeys([*conditions, *form.signs])), variables)


def arranged(piece: Piece, form: StandardForm) -> Piece:
    """The piece with its conditions written as books do: dual variables on the left, data on the right."""
    variables = form.multipliers + piece.variables
    conditions = [tidied(condition, variables, not form.stated.maximize) for condition in piece.conditions]
    return replace(piece, conditions=tuple(c for c in conditions if not _is_trivial(c)))


def without(problem: Problem, values: dict[Expr, Expr]) -> Problem:
    """The problem with these variables replaced by their values."""
    if not values:
        return problem
    problem = problem.mapped(
        lambda e: e if words.names(e).isdisjoint(values) else words.substitute(e, values)
    )
    constraints = tuple(c for c in problem.constraints if not _is_trivial(c))
    return replace(
        problem, constraints=constraints, variables=tuple(v for v in problem.variables if v not in values)
    )


def tidied(condition: Constraint, variables: tuple[Expr, ...], turn_equality: bool = False) -> Constraint:
    """With the variables on the left."""
    if condition.left.has(words.Norm) or (degree(condition.excess, variables) > 1 and condition.right != 0):
        return condition
    difference = words.expanded(words.add(condition.left, -condition.right))
    if condition.is_equality and turn_equality:
        difference = -difference
    elif not condition.is_equality:
        difference = difference.as_content_primitive()[1]
    terms = sp.Add.make_args(difference)
    left = sp.Add(*(term for term in terms if not words.names(term).isdisjoint(variables)))
    right = left - difference
    return upright(Constraint(left, condition.relation, _entry(right)))


def _entry(vector: Expr) -> Expr:
    """C for the vector C·1."""
    rest = words.expanded(vector / words.ones(words.shape(vector)[0]))
    return vector if rest.has(words.Word) else rest


def upright(constraint: Constraint) -> Constraint:
    """Without a minus on every term of the left."""
    negative = [term.could_extract_minus_sign() for term in sp.Add.make_args(constraint.left)]
    if all(negative) or (any(negative) and constraint.right == 0 and constraint.relation == "<"):
        return constraint.negated()
    return constraint


def _slack(problem: Problem, row: Row) -> tuple[Constraint, Constraint] | None:
    """The one equation that holds this multiplier and the inequality it becomes, if that is all it does."""
    multiplier = row.multiplier
    uses = [c for c in problem.constraints if multiplier in c.names and c != row.sign]
    if multiplier in words.names(problem.objective) or len(uses) != 1 or not uses[0].is_equality:
        return None
    equation = uses[0]
    if solved_for(equation.left, multiplier) is None:
        return None
    relation = "<=" if equation.left.diff(multiplier) > 0 else ">="
    return equation, upright(
        Constraint(equation.left.xreplace({multiplier: _ZERO}), relation, equation.right)
    )


def _is_trivial(constraint: Constraint) -> bool:
    excess = constraint.excess
    if not excess.is_number:
        return False
    return bool(
        (excess == 0 and not constraint.is_strict) or (excess.is_negative and not constraint.is_equality)
    )


def _needed(constraints: Sequence[Constraint]) -> tuple[Constraint, ...]:
    """Without repeats, and without λ ≥ 0 beside λ > 0."""
    strict = {constraint.excess for constraint in constraints if constraint.is_strict}
    needed = (c for c in constraints if c.is_strict or c.is_equality or c.excess not in strict)
    return tuple(c for c in dict.fromkeys(needed) if not _is_trivial(c))
