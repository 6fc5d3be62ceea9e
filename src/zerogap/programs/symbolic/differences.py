"""Term by term, how a problem differs from the right one in the same variables."""

import math
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp
from sympy import Expr

from zerogap.programs.symbolic import words
from zerogap.programs.symbolic.dual_problem import tidied
from zerogap.programs.symbolic.facts import Facts
from zerogap.programs.symbolic.numeric import evaluate, is_close
from zerogap.programs.symbolic.printing import show, show_constraint
from zerogap.programs.symbolic.problem import Constraint, Problem, degree, solve_equalities

Terms = dict[Expr, Expr]
_ZERO = sp.S.Zero


@dataclass(frozen=True, eq=False)
class _Row:
    constraint: Constraint
    terms: Terms


def differences(right: Problem, theirs: Problem, facts: Facts) -> list[str]:
    """Nothing, if the two are the same up to the order and scale of their constraints."""
    found = _objective_differences(right, theirs)
    if right.maximize != theirs.maximize:
        found.insert(0, f"the dual should be {'maximised' if right.maximize else 'minimised'}")
    return found + _constraint_differences(right, theirs, facts)


def are_same(right: Problem, theirs: Problem, facts: Facts) -> bool:
    """Whether nothing differs, either as they stand or once the equalities are solved and substituted."""
    if _agree(right, theirs, facts):
        return True
    solved = [solve_equalities(problem.constraints, problem.variables) for problem in (right, theirs)]
    if not solved[0] or len(solved[0]) != len(solved[1]):
        return False
    # With as many independent equalities on each side, theirs must vanish on our solution.
    rest = tuple(variable for variable in right.variables if variable not in solved[0])
    right, theirs = (replace(problem.substituted(solved[0]), variables=rest) for problem in (right, theirs))
    return _agree(right, theirs, facts)


def _agree(right: Problem, theirs: Problem, facts: Facts) -> bool:
    return not _objective_differences(right, theirs) and not _constraint_differences(right, theirs, facts)


def collected(expr: Expr, variables: tuple[Expr, ...]) -> Terms:
    """The coefficient of each term in the variables."""
    terms = words.gathered(words.terms_in(words.expanded(expr), variables))
    return {term: scale for term, scale in terms.items() if not _equal(scale, _ZERO)}


def _equal(first: Expr, second: Expr) -> bool:
    if first == second:
        return True
    if first.is_Rational and second.is_Rational:
        # A Program's coefficients have been through floats.
        return math.isclose(first.p / first.q, second.p / second.q, rel_tol=1e-10, abs_tol=1e-14)
    if first.is_number and second.is_number:
        return is_close(float(first), float(second))
    return bool(sp.cancel(first - second) == 0)


def _unequal(right: Terms, theirs: Terms) -> list[Expr]:
    return [
        term for term in {**right, **theirs} if not _equal(right.get(term, _ZERO), theirs.get(term, _ZERO))
    ]


def _term_difference(term: Expr, right: Terms, theirs: Terms) -> str:
    wanted, found = (show(terms.get(term, _ZERO) * term).text for terms in (right, theirs))
    what = "constant" if term == 1 else "term"
    if term not in theirs:
        return f"the {what} {wanted} is missing"
    return f"the {what} {found} should " + (f"be {wanted}" if term in right else "not be there")


def _objective_differences(right: Problem, theirs: Problem) -> list[str]:
    wanted, found = (collected(problem.objective, right.variables) for problem in (right, theirs))
    wrong = _unequal(wanted, found)
    if any(degree(term, right.variables) > 2 for term in wrong) and not right.has_vectors:
        if _same_function(right, theirs):
            return []
        if len(wrong) > 2:
            return [f"the objective should be {show(right.objective).text}"]
    return [f"in the objective, {_term_difference(term, wanted, found)}" for term in wrong]


def _same_function(right: Problem, theirs: Problem) -> bool:
    """Whether the objectives agree at random points where the right one is defined."""
    random = np.random.default_rng(0)
    symbols = sorted(right.names | theirs.names, key=str)
    limits = [c.excess for c in right.constraints if not c.is_equality]
    agreed = 0
    for _ in range(2000):
        signs = [random.choice((-1, 1)) if symbol in right.variables else 1 for symbol in symbols]
        point = dict(zip(symbols, signs * random.lognormal(-0.5, 1, len(symbols)), strict=True))
        point |= {x: abs(point[x]) for x in right.variables if -x in limits}
        if all(evaluate(limit, point) < 0 for limit in limits) and np.isfinite(
            value := evaluate(right.objective, point)
        ):
            if not is_close(value, evaluate(theirs.objective, point)):
                return False
            agreed += 1
            if agreed == 12:
                return True
    return False


def _rows(problem: Problem, variables: tuple[Expr, ...]) -> list[_Row]:
    rows = [_Row(constraint, collected(constraint.excess, variables)) for constraint in problem.constraints]
    return [
        row
        for row in rows
        if row.terms
        and (row.constraint.is_equality or set(row.terms) != {1} or not row.terms[sp.S.One].is_negative)
    ]


def _scaled(terms: Terms, scale: Expr) -> Terms:
    return {term: scale * value for term, value in terms.items()}


def _directions(row: _Row, others: list[_Row], facts: Facts) -> set[int]:
    """The signs with which the others bound a multiple of this row's expression."""
    found: set[int] = set()
    for other in (other for other in others if other.terms.keys() == row.terms.keys()):
        first = next(iter(row.terms))
        ratio = row.terms[first] / other.terms[first]
        if not _unequal(row.terms, _scaled(other.terms, ratio)) and len(signs := facts.signs(ratio)) == 1:
            found |= {1, -1} if other.constraint.is_equality else signs
    return found


def _unmatched(rows: list[_Row], others: list[_Row], facts: Facts) -> list[_Row]:
    return [
        row
        for row in rows
        if not _directions(row, others, facts) >= ({1, -1} if row.constraint.is_equality else {1})
    ]


def _constraint_differences(right: Problem, theirs: Problem, facts: Facts) -> list[str]:
    variables = right.variables
    wanted, found = _rows(right, variables), _rows(theirs, variables)
    # A logarithm in their objective already says that its argument is positive.
    unstated = [Constraint(log.args[0], ">=", _ZERO) for log in theirs.objective.atoms(sp.log)]
    implied = _rows(replace(theirs, constraints=tuple(unstated)), variables)
    missing, extra = _unmatched(wanted, found + implied, facts), _unmatched(found, wanted, facts)
    messages = []
    if degree(right.objective, variables) <= 2 and not any(c.is_strict for c in right.constraints):
        strict = (row.constraint for row in found if row.constraint.is_strict)
        messages += [f"{show_constraint(constraint).text} should allow equality" for constraint in strict]
    # A constraint with the wrong relation can be matched from one side only, so any row may be the counterpart.
    related = ((a, b) for a in wanted for b in found if (a.terms.keys() & b.terms.keys()) - {1})
    pairs = [(_mistakes(a, b), a, b) for a, b in related if a in missing or b in extra]
    for mistakes, a, b in sorted(pairs, key=lambda pair: len(pair[0])):
        is_open = (a in missing and b in extra) or ((a in missing or b in extra) and mistakes == [""])
        if is_open and len(mistakes) < max(2, len(a.terms) + 1):
            missing, extra = [row for row in missing if row is not a], [row for row in extra if row is not b]
            reasons = "; ".join(filter(None, mistakes))
            theirs_text, right_text = (
                show_constraint(b.constraint).text,
                _like(tidied(a.constraint, variables), b.constraint),
            )
            messages.append(
                f"the constraint {theirs_text} should be {right_text}" + (f": {reasons}" if reasons else "")
            )
    messages += [
        f"the constraint {show_constraint(tidied(row.constraint, variables)).text} is missing"
        for row in missing
    ]
    for row in extra:
        text, names = show_constraint(row.constraint).text, set(row.constraint.names)
        is_sign = len(row.terms) == 1 and len(names) == 1 and not row.constraint.is_equality
        messages.append(
            f"the constraint {text} should not be there"
            + (
                f": {show(names.pop()).text} is free"
                if is_sign and not any(r.terms.keys() == row.terms.keys() for r in wanted)
                else ""
            )
        )
    return messages


def _like(right: Constraint, theirs: Constraint) -> str:
    """The right constraint, turned to look like theirs."""
    written = set(sp.Add.make_args(theirs.left))
    likest = max(right, right.negated(), key=lambda c: len(written.intersection(sp.Add.make_args(c.left))))
    return show_constraint(likest).text


def _mistakes(right: _Row, theirs: _Row) -> list[str]:
    """What to change in their row, read the way they wrote it. An empty string stands for the relation."""
    is_equality = right.constraint.is_equality
    written = -1 if ">" in theirs.constraint.relation else 1
    found = _scaled(theirs.terms, sp.Integer(written))
    options = []
    for sign in (1, -1):
        wanted = _scaled(right.terms, sp.Integer(sign * written))
        is_misrelated = is_equality != theirs.constraint.is_equality or (sign < 0 and not is_equality)
        wrong = _unequal(wanted, found)
        reasons = [
            "the constant is wrong" if term == 1 else _term_difference(term, wanted, found) for term in wrong
        ]
        options.append([""] * is_misrelated + reasons)
    return min(options, key=len)
