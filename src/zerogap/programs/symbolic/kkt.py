"""The Karush-Kuhn-Tucker conditions of a problem in standard form."""

import sympy as sp

from zerogap.programs.symbolic import words
from zerogap.programs.symbolic.pieces import vanishes
from zerogap.programs.symbolic.problem import Constraint
from zerogap.programs.symbolic.standard import StandardForm


def kkt_conditions(form: StandardForm) -> dict[str, tuple[Constraint, ...]]:
    """A variable under a norm has no gradient at zero, so it has no stationarity equation."""
    lagrangian = words.expanded(form.lagrangian) if form.stated.has_vectors else form.lagrangian
    norms = [norm for norm in lagrangian.atoms(words.Norm) if norm.args[0] in form.variables]
    smooth = lagrangian.xreplace(dict.fromkeys(norms, sp.S.Zero))
    variables = [x for x in form.variables if all(x != norm.args[0] for norm in norms)]
    inequalities = [row for row in form.rows if not row.is_equality]
    return {
        "stationarity": tuple(vanishes(words.expanded(words.gradient(smooth, x))) for x in variables),
        "primal feasibility": tuple(row.source for row in form.rows),
        "dual feasibility": form.signs,
        "complementarity": tuple(
            vanishes(
                -row.term if row.function.is_Mul and row.function.could_extract_minus_sign() else row.term
            )
            for row in inequalities
        ),
    }
