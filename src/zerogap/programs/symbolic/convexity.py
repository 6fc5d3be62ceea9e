"""Proofs that a function is convex on its domain. A failure to prove it is no proof of the opposite."""

import sympy as sp
from sympy import Expr

from zerogap.programs.symbolic import words
from zerogap.programs.symbolic.facts import Facts, middle_of_square
from zerogap.programs.symbolic.problem import degree, quadratic_parts
from zerogap.programs.symbolic.squares import complete_squares


def is_convex(expr: Expr, variables: tuple[Expr, ...], facts: Facts) -> bool:
    """Signs of parameters are assumed where that makes expr convex, and only then."""
    if degree(expr, variables) <= 1:
        return True
    terms = words.terms_in(expr, variables)
    is_scalar = not expr.has(words.Word)
    together = [(c, t) for c, t in terms if degree(t, variables) <= 2 and not t.has(words.Word)]
    apart = [pair for pair in terms if pair not in together]
    before = len(facts.assumed)
    quadratic = sp.Add(*(scale * term for scale, term in together))
    if _has_convex_hessian(quadratic, variables, facts) and all(
        _is_convex_term(*pair, variables, facts) for pair in apart
    ):
        return True
    del facts.assumed[before:]
    if is_scalar and apart and _has_convex_hessian(expr, variables, facts):
        return True
    del facts.assumed[before:]
    return False


def summed_exponents(term: Expr) -> list[Expr]:
    """The uᵢ, if the term is log Σ exp(uᵢ). A 1 in the sum is exp(0)."""
    parts = sp.Add.make_args(term.args[0]) if isinstance(term, sp.log) else ()
    if len(parts) > 1 and all(isinstance(part, sp.exp) or part == 1 for part in parts):
        return [part.args[0] if part != 1 else sp.S.Zero for part in parts]
    return []


def is_distance(term: Expr, variables: tuple[Expr, ...], facts: Facts) -> bool:
    """Whether the term is the square root of a quadratic that is never negative: a norm of an affine map."""
    if not (term.is_Pow and term.exp == sp.S.Half and degree(term.base, variables) == 2) or term.has(
        words.Word
    ):
        return False
    hessian, linear, constant = quadratic_parts(term.base, variables)
    done = complete_squares(hessian, linear, variables, facts)
    is_bounded = all(facts.is_positive(s.pivot) for s in done.squares) and not done.leftover
    return (
        is_bounded and not any(done.flat.values()) and facts.is_nonnegative(sp.expand(done.value + constant))
    )


def _is_convex_term(scale: Expr, term: Expr, variables: tuple[Expr, ...], facts: Facts) -> bool:
    if degree(term, variables) <= 1:
        return True
    if isinstance(term, words.Word):
        middle = middle_of_square(term)
        if middle is None or degree(term, variables) != 2 or degree(middle, variables):
            return False
        return facts.assume_nonnegative(scale) and facts.assume_nonnegative(middle)
    if isinstance(term, words.Norm) or (term.is_Pow and term.exp == 2 and term.has(words.Word)):
        return degree(term.args[0], variables) <= 1 and facts.assume_nonnegative(scale)
    exponents = summed_exponents(term)
    if is_distance(term, variables, facts) or (
        exponents and all(degree(u, variables) <= 1 for u in exponents)
    ):
        return facts.assume_nonnegative(scale)
    return not term.has(words.Word) and _has_convex_hessian(scale * term, variables, facts)


def _has_convex_hessian(expr: Expr, variables: tuple[Expr, ...], facts: Facts) -> bool:
    present = tuple(variable for variable in variables if variable in expr.free_symbols)
    is_quadratic = degree(expr, present) <= 2
    if is_quadratic:
        hessian = quadratic_parts(expr, present)[0]
    elif len(present) > 3 or any(
        is_distance(power, present, facts) and len(present) > 1 for power in expr.atoms(sp.Pow)
    ):
        return False
    else:
        hessian = {(i, j): expr.diff(x, y) for i, x in enumerate(present) for j, y in enumerate(present)}
    done = complete_squares(hessian, [sp.S.Zero] * len(present), present, facts)
    # The dual of a quadratic divides by each pivot, so there "not negative" is not enough.
    holds = facts.assume_positive if is_quadratic else facts.assume_nonnegative
    return not done.leftover and all(holds(square.pivot) for square in done.squares)
