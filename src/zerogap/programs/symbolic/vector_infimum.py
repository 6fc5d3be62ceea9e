"""The infimum of a Lagrangian in blocks of variables of symbolic size.

Over a block x, gᵀx is bounded only if g = 0; ½ xᵀHx + gᵀx has the minimum −½ gᵀH⁻¹g if H is definite; and
w‖x‖ + gᵀx is bounded only if the dual norm of g is at most w. Convex blocks that are coupled, or whose H
may be singular, stay in the dual as variables.
"""

import sympy as sp
from sympy import Expr

from zerogap.programs.symbolic import words
from zerogap.programs.symbolic.pieces import Method, Piece, connected, keep_variables, vanishes
from zerogap.programs.symbolic.printing import show, show_all
from zerogap.programs.symbolic.problem import Constraint, DerivationError, degree
from zerogap.programs.symbolic.standard import StandardForm

_ZERO = sp.S.Zero
_DUAL_ORDER = {1: sp.oo, 2: 2, sp.oo: 1}


def vector_infimum(form: StandardForm) -> tuple[list[Piece], Expr]:
    """The pieces, and the terms without variables."""
    terms = words.terms_in(words.expanded(form.lagrangian), form.variables)
    for _, term in terms:
        is_norm = isinstance(term, words.Norm) and term.args[0] in form.variables
        if degree(term, form.variables) > 2 and not is_norm:
            raise DerivationError(
                f"cannot find an infimum with {show(term).text} in it: a model with vectors may have linear "
                "terms, quadratic terms and norms"
            )
    pieces = []
    for block in connected(form.variables, (words.names(term) for _, term in terms)):
        own = sp.Add(*(scale * term for scale, term in terms if not words.names(term).isdisjoint(block)))
        pieces.append(_minimize(own, block, form))
    return pieces, sp.Add(*(scale for scale, term in terms if term == 1))


def _minimize(terms: Expr, block: tuple[Expr, ...], form: StandardForm) -> Piece:
    x, facts = block[0], form.facts
    norms = [norm for norm in terms.atoms(words.Norm) if norm.args[0] in block]
    if len(block) == 1 and len(norms) == 1 and degree(rest := terms.xreplace({norms[0]: _ZERO}), block) <= 1:
        weight = terms.expand().coeff(norms[0])
        if facts.assume_nonnegative(weight):
            length = words.Norm(words.expanded(words.gradient(rest, x)), _DUAL_ORDER[norms[0].args[1]])
            return Piece(Method.NORM, block, terms, _ZERO, (Constraint(length, "<=", weight),))
    if len(block) == 1 and not norms:
        gradient = words.expanded(words.gradient(terms, x))
        slope = words.substitute(gradient, {x: _ZERO})
        hessian = words.expanded(words.jacobian(gradient, x))
        if hessian == 0:
            return Piece(Method.LINEAR, block, terms, _ZERO, (vanishes(slope),))
        if (conditions := _definite(hessian, form)) is not None:
            step = -words.product(words.inverse(hessian), slope)
            if all(term.could_extract_minus_sign() for term in sp.Add.make_args(slope)):
                step = words.product(words.inverse(hessian), -slope)
            value = _minimum(hessian, slope)
            has_edge = not facts.is_positive(hessian)
            return Piece(
                Method.SQUARE, block, terms, value, conditions, (Constraint(x, "=", step),), has_edge
            )
    if form.is_convex and not norms:
        return keep_variables(terms, block)
    raise DerivationError(
        f"cannot show that {show(terms).text} is convex in {show_all(block).text}, so a stationary point need "
        "not be its infimum. Write quadratic terms as ||Ax - b||^2 or x'Qx, with positive weights"
    )


def _definite(hessian: Expr, form: StandardForm) -> tuple[Constraint, ...] | None:
    """The conditions inside which the Hessian is positive definite, or None if they are not known."""
    facts = form.facts
    signed = [row.multiplier for row in form.rows if not row.is_equality]
    inside = facts.given(signed)
    terms = words.summands(hessian, {w for w in hessian.atoms(words.Word) if words.shape(w) != words.SCALAR})
    scales = words.gathered(terms)
    if inside.is_positive(hessian):
        return ()
    if len(scales) == 1:
        [(matrix, scale)] = scales.items()
        if inside.is_positive(matrix) and not words.names(scale).isdisjoint(form.multipliers):
            return (Constraint(scale, ">=", _ZERO),)
    return None


def _minimum(hessian: Expr, slope: Expr) -> Expr:
    if slope == 0:
        return _ZERO
    # −½ gᵀH⁻¹g is the same for −g, and reads better with fewer minus signs.
    slope = min(slope, -slope, key=lambda g: sum(t.could_extract_minus_sign() for t in sp.Add.make_args(g)))
    return -words.product(words.transpose(slope), words.inverse(hessian), slope) / 2
