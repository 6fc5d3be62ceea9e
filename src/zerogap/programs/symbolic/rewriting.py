"""Equivalent problems that are easier to dualise: kinks become constraints, and quadratic forms symmetric."""

from dataclasses import replace

import sympy as sp
from sympy import Expr

from zerogap.errors import InputError
from zerogap.programs.symbolic import words
from zerogap.programs.symbolic.facts import Facts, middle_of_square
from zerogap.programs.symbolic.names import fresh
from zerogap.programs.symbolic.printing import show, show_all
from zerogap.programs.symbolic.problem import Constraint, DerivationError, Problem, degree
from zerogap.programs.symbolic.words import Kind, Word
from zerogap.report.derivation import Prose


def with_symmetry(problem: Problem) -> tuple[Problem, list[Prose]]:
    """Mark as symmetric the Q of each xᵀQx, and each matrix said to be definite."""
    if not problem.has_vectors:
        return problem, []
    products = set().union(*(words.expanded(function).atoms(Word) for function in problem.functions))
    middles = [middle_of_square(word) for word in products if degree(word, problem.variables) == 2]
    inverted = [f.inner for word in products for f in word.factors if f.kind is Kind.INVERSE]
    candidates = {*middles, *inverted, *(given.subject for given in problem.givens)} & problem.names
    matrices = [m for m in sorted(candidates, key=str) if isinstance(m, Word) and words.shape(m)[1] != 1]
    if oblong := [matrix for matrix in matrices if len(set(words.shape(matrix))) > 1]:
        raise InputError(f"{oblong[0]} is not square, so it cannot be definite")
    symmetric = {m: words.named(m.name, words.shape(m), Kind.SYMMETRIC) for m in matrices}
    for matrix in (words.substitute(matrix, symmetric) for matrix in inverted):
        if words.transpose(matrix) != matrix:
            raise DerivationError(
                f"only symmetric matrices can be inverted here, and {show(matrix).text} is not"
            )
    notes: list[Prose] = [(show_all(matrices), " is taken to be symmetric.")] if matrices else []
    return problem.mapped(lambda expr: words.substitute(expr, symmetric, expand=False)), notes


def without_kinks(problem: Problem, facts: Facts, notes: list[Prose]) -> Problem:
    """Replace |u|, max and min by a bound on each branch, and give each norm a variable of its own."""
    problem = problem.mapped(lambda expr: expr.replace(sp.cosh, lambda u: (sp.exp(u) + sp.exp(-u)) / 2))
    taken = {symbol.name for symbol in problem.names}
    while found := _first_kink(problem):
        at, scale, kink = found
        function = problem.objective if at is None else problem.constraints[at].excess
        constraints = list(problem.constraints)
        if isinstance(kink, words.Norm):
            variable = words.named(fresh("r", taken), words.shape(kink.args[0]))
            stand_in, meaning = words.Norm(variable, kink.args[1]), kink.args[0]
            constraints.append(Constraint(variable, "=", meaning))
        else:
            is_min = isinstance(kink, sp.Min)
            if not facts.assume_nonnegative(-scale if is_min else scale):
                raise DerivationError(f"{show(kink).text} has the sign that makes the problem non-convex")
            branches = (kink.args[0], -kink.args[0]) if isinstance(kink, sp.Abs) else kink.args
            if at is not None and not (function - scale * kink).has(sp.Abs, sp.Max, sp.Min):
                source = constraints[at]
                constraints[at : at + 1] = [
                    _swapped(replace(source, multiplier=""), kink, b) for b in branches
                ]
                problem = replace(problem, constraints=tuple(constraints))
                notes.append(
                    ("The constraint on ", show(kink), " is one constraint for each of its branches.")
                )
                continue
            stand_in = variable = words.named(fresh("t", taken), words.SCALAR)
            meaning = kink
            constraints += [Constraint(variable, "<=" if is_min else ">=", branch) for branch in branches]
        objective = problem.objective.xreplace({kink: stand_in}) if at is None else problem.objective
        if at is not None:
            constraints[at] = _swapped(constraints[at], kink, stand_in)
        problem = Problem(
            False, objective, tuple(constraints), (*problem.variables, variable), problem.givens
        )
        notes.append(("A new variable ", show(variable), " stands for ", show(meaning), "."))
    return problem


def _swapped(constraint: Constraint, old: Expr, new: Expr) -> Constraint:
    return constraint.mapped(lambda side: side.xreplace({old: new}))


def _first_kink(problem: Problem) -> tuple[int | None, Expr, Expr] | None:
    """The constraint (None for the objective), coefficient and term of a kink that the function grows with."""
    functions: dict[int | None, Expr] = {None: problem.objective}
    functions |= {at: c.excess for at, c in enumerate(problem.constraints) if not c.is_equality}
    terms = {at: words.terms_in(f, problem.variables) for at, f in functions.items()}
    curved = [t for pairs in terms.values() for _, t in pairs if degree(t, problem.variables) > 1]
    for at, pairs in terms.items():
        for scale, term in pairs:
            if isinstance(term, words.Norm):
                vector = term.args[0]
                if vector not in problem.variables or any(
                    t != term and vector in words.names(t) for t in curved
                ):
                    return at, scale, term
                continue
            # The square of max(0, u) grows with it too.
            kink = term.base if term.is_Pow and term.exp == 2 and term.base.is_nonnegative else term
            is_kink = isinstance(kink, sp.Abs | sp.Max) or isinstance(term, sp.Min)
            if is_kink and sum(t.has(kink) for _, t in pairs) == 1:
                return at, scale, kink
    return None
