"""Where the functions are defined. The infimum of the Lagrangian runs over that set, which gets no multipliers."""

from dataclasses import replace

import sympy as sp
from sympy import Expr

from zerogap.errors import InputError
from zerogap.programs.symbolic import words
from zerogap.programs.symbolic.convexity import is_distance
from zerogap.programs.symbolic.facts import Facts
from zerogap.programs.symbolic.printing import show, show_constraint
from zerogap.programs.symbolic.problem import Constraint, DerivationError, Problem, degree

# The label of a sign that a SymPy variable carries as an assumption.
DECLARED = "declared sign"


def find_domain(problem: Problem, facts: Facts) -> tuple[tuple[Expr, ...], list[Constraint]]:
    """Affine expressions that must be positive, and the constraints that remain to be dualised."""
    variables = problem.variables
    affine = [c for c in problem.constraints if not c.is_equality and degree(c.excess, variables) == 1]
    bounds = facts.given((-c.excess for c in affine), strict=False)
    domain = []
    for function in problem.functions:
        for node in sp.preorder_traversal(function):
            if not (node.is_Atom or node.is_Add or node.is_Mul) and words.involving(node, variables):
                domain += _requirements(node, variables, facts, bounds)

    terms = (term for f in problem.functions for _, term in words.terms_in(f, variables))
    curved = set().union(*(words.names(term) for term in terms if degree(term, variables) > 2))
    constraints = []
    for constraint in problem.constraints:
        is_declared = constraint.label == DECLARED
        if (constraint.is_strict or is_declared) and facts.given(domain).is_positive(-constraint.excess):
            continue
        moving = constraint.names & set(variables)
        if (
            constraint.is_strict
            and constraint in affine
            and len(moving) == 1
            and moving <= curved
            and not problem.has_vectors
        ):
            domain.append(-constraint.excess)
        elif is_declared:
            constraints.append(replace(constraint, relation=constraint.relation[0] + "=", label=""))
        elif constraint.is_strict:
            raise InputError(
                f"the constraint {show_constraint(constraint).text} is strict, so the optimum may not be "
                "attained: use <= or >="
            )
        else:
            constraints.append(constraint)
    return tuple(dict.fromkeys(domain)), constraints


def _requirements(node: Expr, variables: tuple[Expr, ...], facts: Facts, bounds: Facts) -> list[Expr]:
    if isinstance(node, sp.exp | words.Norm) or (node.is_Pow and node.exp.is_Integer and node.exp > 0):
        return []
    if not (node.is_Pow or isinstance(node, sp.log)):
        raise DerivationError(
            f"cannot take an infimum with {show(node).text} in it. The functions understood are polynomials, "
            "exp, log, powers and roots, and abs, max and min where they are convex"
        )
    argument = node.args[0]
    if node.has(words.Word):
        return []  # No infimum is known for it, and that step says so.
    if not words.involving(argument, variables) and facts.assume_positive(argument):
        return []
    if facts.is_positive(argument) or is_distance(node, variables, facts):
        return []
    if degree(argument, variables) != 1 or (node.is_Pow and words.involving(node.exp, variables)):
        raise DerivationError(
            f"cannot describe where {show(node).text} is defined, because {show(argument).text} is not affine. "
            "Split the term, as in log(x) + log(y), or give its argument a variable of its own"
        )
    scale, argument = sp.factor_terms(argument).as_independent(*variables, as_Add=False)
    direction = -1 if facts.is_positive(-scale) else 1
    if not facts.assume_positive(direction * scale):
        raise DerivationError(f"cannot tell where {show(node).text} is defined")
    if not (node.is_Pow and node.exp.is_integer):
        return [direction * argument]
    # 1/x has two branches, and only the constraints can choose one.
    for side in (argument, -argument):
        if bounds.is_nonnegative(side):
            return [side]
    raise DerivationError(
        f"{show(node).text} is convex on one side of {show(argument).text} = 0 at most: add a constraint "
        f"such as {show(argument).text} > 0"
    )
