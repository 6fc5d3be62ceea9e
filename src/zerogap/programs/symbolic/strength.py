"""Whether the dual's optimum equals the primal's, and why.

For a convex problem it does if some point of the open domain satisfies the affine constraints, and the others
strictly (Slater's condition). An LP or QP also has no gap if only its dual is feasible.
"""

from dataclasses import dataclass, replace
from enum import StrEnum

from sympy import Expr

from zerogap.programs.symbolic.feasibility import find_point, is_infeasible
from zerogap.programs.symbolic.printing import COMMA, show
from zerogap.programs.symbolic.problem import Problem, degree
from zerogap.programs.symbolic.standard import StandardForm
from zerogap.report.derivation import Prose, prose_text


class Strength(StrEnum):
    HOLDS = "holds"
    IF_FEASIBLE = "holds if feasible"
    NOT_ESTABLISHED = "not established"
    INFEASIBLE = "primal infeasible"
    FAILS = "fails"


@dataclass(frozen=True)
class StrongDuality:
    """True only if strong duality is proved. `point` is the feasible or Slater point of the proof."""

    verdict: Strength
    explanation: Prose
    point: dict[Expr, Expr] | None = None

    def __bool__(self) -> bool:
        return self.verdict is Strength.HOLDS

    def __str__(self) -> str:
        return prose_text(self.explanation)


def judge(form: StandardForm, dual: Problem) -> StrongDuality:
    if not form.is_convex:
        return _weak("the problem could not be shown convex, so there may be a gap")
    variables, is_affine = form.variables, form.has_affine_constraints
    sources = [row.source for row in form.rows]
    strict = [replace(c, relation=c.relation[0]) if degree(c.excess, variables) > 1 else c for c in sources]
    strict += form.domain_constraints
    # The domain is what the point must be shown to lie in, so it cannot be among the facts used.
    facts = replace(form.facts, known=form.stated.givens)
    point = find_point(strict, variables, facts)
    if point is not None:
        where = COMMA.join([show(x) + " = " + show(value) for x, value in point.items()])
        reason: Prose = ("the constraints are affine, and ", where, " is feasible.")
        if not is_affine:
            reason = (
                where,
                " is a Slater point: it is feasible, and strictly so in the nonlinear constraints.",
            )
        if is_infeasible(dual.constraints, dual.variables):
            reason += (" The dual is infeasible, so the primal is unbounded.",)
        return StrongDuality(
            Strength.HOLDS,
            ("Strong duality holds: the problem is convex, ", *("and ",) * (not is_affine), *reason),
            point,
        )
    if is_infeasible(sources, variables):
        return _without_feasible_point(form, dual)
    is_numeric = not form.stated.parameters and not form.stated.has_vectors
    if is_affine and not is_numeric and not is_infeasible(strict, variables):
        inside = " at a point inside the domain" if form.domain else ""
        claim = (
            f"Strong duality holds whenever the constraints can be satisfied{inside}: they are affine, and the "
            "problem is convex."
        )
        return StrongDuality(Strength.IF_FEASIBLE, (claim,))
    if is_numeric or is_affine:
        return _weak("the problem is convex, but no Slater point was found")
    return _weak(
        "the problem is convex, but whether it has a Slater point, which would close the gap, depends on the parameters"
    )


def _without_feasible_point(form: StandardForm, dual: Problem) -> StrongDuality:
    if form.is_quadratic_program and is_infeasible(dual.constraints, dual.variables):
        reason = "Strong duality fails: the primal and the dual are both infeasible, so the gap is infinite."
        return StrongDuality(Strength.FAILS, (reason,))
    if form.is_quadratic_program and find_point(dual.constraints, dual.variables, form.facts) is not None:
        reason = (
            "The primal is infeasible and the dual is unbounded: the two values agree only in being infinite."
        )
        return StrongDuality(Strength.INFEASIBLE, (reason,))
    return _weak("the primal is infeasible")


def _weak(reason: str) -> StrongDuality:
    return StrongDuality(Strength.NOT_ESTABLISHED, (f"Only weak duality is established: {reason}.",))
