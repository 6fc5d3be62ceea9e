"""`check_dual`: whether someone's own dual is the right one, and if not, which term is wrong.

A dual has several right forms: any multiplier that an equation determines may be substituted, and a QP's may
keep a copy of x. Theirs is compared with each form that has as many variables.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache
from itertools import chain, combinations, islice

import sympy as sp
from sympy import Expr

from zerogap.certificate import Status
from zerogap.errors import InputError
from zerogap.programs.program import Program
from zerogap.programs.solving import solve
from zerogap.programs.symbolic import words
from zerogap.programs.symbolic.derivation import Derivation
from zerogap.programs.symbolic.differences import are_same, collected, differences
from zerogap.programs.symbolic.dual_problem import Dualization, arranged, assemble, dualize_form, without
from zerogap.programs.symbolic.facts import Facts
from zerogap.programs.symbolic.forms import Dual
from zerogap.programs.symbolic.matching import MOST_ENUMERATED, Matcher, Pairing
from zerogap.programs.symbolic.numeric import is_close
from zerogap.programs.symbolic.pieces import Method, keep_variables
from zerogap.programs.symbolic.printing import show, show_all, show_constraint
from zerogap.programs.symbolic.problem import Problem, degree, solved_for
from zerogap.programs.symbolic.programs import from_program, to_program
from zerogap.programs.symbolic.standard import standardize
from zerogap.programs.symbolic.text import parse_problem

# Our variables in terms of theirs.
Renaming = dict[Expr, Expr]
_MOST_FORMS = 24
_MOST_DIAGNOSED = 2


class Verdict(StrEnum):
    EQUIVALENT = "equivalent"
    DIFFERENT = "different"
    UNDECIDED = "undecided"


@dataclass(frozen=True, repr=False)
class Comparison:
    """True only if equivalent. `mapping` gives each of their variables, by name, in the derivation's multipliers."""

    verdict: Verdict
    reason: str
    mapping: dict[str, Expr] = field(default_factory=dict)
    differences: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.verdict is Verdict.EQUIVALENT

    def __repr__(self) -> str:
        return f"{self.verdict}: {self.reason}"


def check_dual(primal: str | Program | Derivation, mine: str | Program | Dual) -> Comparison:
    """Compare `mine` with the dual of `primal`, up to names, order, scale and sign conventions."""
    dual = _dualization(primal)
    theirs = _their_problem(mine, dual)
    facts = dual.form.facts
    is_complete = True
    forms = []
    values = cache(lambda: _value_difference(dual.simple, theirs))
    for candidate, meaning in _readings(theirs, len(dual.simple.variables)):
        for at, form in enumerate(_forms(dual, len(candidate.variables))):
            if at >= _MOST_DIAGNOSED and values():
                break
            form = form.negated() if form.maximize != candidate.maximize else form
            matcher = Matcher(form, candidate)
            exact = (_renaming(form, candidate, pairing) for pairing in matcher.exact())
            for renaming in chain(
                exact, _long_shots(form, candidate, matcher) if at < _MOST_DIAGNOSED else ()
            ):
                if are_same(_renamed(form, renaming, candidate), candidate, facts):
                    return _equivalent(dual, candidate, renaming, meaning)
            is_complete &= matcher.is_complete
            forms += [form] if candidate is theirs else []
    return _diagnosis(dual, theirs, forms, is_complete and len(forms) < _MOST_FORMS, values())


def _dualization(primal: str | Program | Derivation) -> Dualization:
    if isinstance(primal, Derivation):
        return primal._dualization
    if not isinstance(primal, str | Program):
        raise InputError("the primal must be typed text, a Program or the result of derive")
    return dualize_form(
        standardize(parse_problem(primal) if isinstance(primal, str) else from_program(primal))
    )


def _their_problem(mine: str | Program | Dual, dual: Dualization) -> Problem:
    if isinstance(mine, str):
        return parse_problem(mine, parameters=dual.form.stated.parameters)
    if not isinstance(mine, Dual | Program):
        raise InputError("the dual to check must be typed text or a Program")
    return mine.problem if isinstance(mine, Dual) else from_program(mine, is_dual=True)


def _readings(theirs: Problem, fewest: int) -> Iterator[tuple[Problem, Renaming]]:
    """Their problem, and then with each pair u, v ≥ 0 that appears only as u − v read as one free variable."""
    yield theirs, {}
    if not fewest < len(theirs.variables) <= 16:
        return
    meaning: Renaming = {}
    for u, v in combinations(theirs.variables, 2):
        signs = [c for c in theirs.constraints if c.excess in (-u, -v) and not c.is_equality]
        if len({sign.excess for sign in signs}) == 2 and words.shape(u) == words.shape(v):
            rest = replace(theirs, constraints=tuple(c for c in theirs.constraints if c not in signs))
            rest = replace(
                rest.substituted({u: u + v}), variables=tuple(x for x in theirs.variables if x != v)
            )
            if v not in (rest := rest.mapped(words.expanded)).names:
                theirs, meaning[u] = rest, u - v
    if meaning:
        yield theirs, meaning


def _forms(dual: Dualization, size: int) -> Iterator[Problem]:
    """Right duals with `size` variables, the usual ones first."""
    form = dual.form
    bases = [without(dual.full, dict.fromkeys(dual.idle, sp.S.Zero))] * bool(dual.idle) + [dual.full]
    squared = [piece for piece in dual.pieces if piece.method in (Method.SQUARE, Method.SINGULAR)]
    if squared and form.is_convex:
        pieces = [
            arranged(keep_variables(p.terms, p.variables), form) if p in squared else p for p in dual.pieces
        ]
        bases.append(assemble(form, pieces, dual.constant))
    rows = sorted(
        form.rows,
        key=lambda r: (
            bool(r.source.label),
            r.function not in form.variables and -r.function not in form.variables,
            r.bounded is None,
        ),
    )
    budget = _MOST_FORMS if len(rows) <= 16 else 1
    for base in bases:
        equations = set().union(*(c.names for c in base.constraints if c.is_equality))
        removable = [row.multiplier for row in rows if row.multiplier in equations]
        if len(base.variables) >= size:
            yield from islice(_eliminations(base, removable, len(base.variables) - size), budget)


def _eliminations(problem: Problem, removable: list[Expr], count: int) -> Iterator[Problem]:
    """The problem without each choice of `count` variables that its equalities determine."""
    equalities = [constraint for constraint in problem.constraints if constraint.is_equality]
    if count == 0:
        yield problem
    elif count <= len(equalities):
        for at, variable in enumerate(removable[: len(removable) - count + 1]):
            values = (solved_for(c.excess, variable) for c in equalities if variable in c.names)
            if (value := next((value for value in values if value is not None), None)) is not None:
                yield from _eliminations(without(problem, {variable: value}), removable[at + 1 :], count - 1)


def _renaming(form: Problem, theirs: Problem, pairing: Pairing) -> Renaming:
    return {form.variables[at]: sign * x for x, (at, sign) in zip(theirs.variables, pairing, strict=True)}


def _renamed(form: Problem, renaming: Renaming, theirs: Problem) -> Problem:
    return replace(form.substituted(renaming), variables=theirs.variables)


def _long_shots(form: Problem, theirs: Problem, matcher: Matcher) -> Iterator[Renaming]:
    """Renamings under which the coefficients differ, though the problems may not."""
    if any(constraint.is_equality for constraint in form.constraints):
        for pairing in matcher.nearest():
            yield _renaming(form, theirs, pairing)
    # Someone who rescales a constraint rescales its multiplier, and the objective shows by how much.
    found = collected(theirs.objective, theirs.variables)
    for order in matcher.orders() if len(theirs.variables) <= MOST_ENUMERATED else ():
        renaming = _renaming(form, theirs, tuple((at, 1) for at in order))
        wanted = collected(words.substitute(form.objective, renaming), theirs.variables)
        shared = [term for term in wanted if term in found and degree(term, theirs.variables) == 1]
        ratios = {x: found[term] / wanted[term] for term in shared for x in words.names(term)}
        if all(r.is_number for r in ratios.values()) and any(abs(r) != 1 for r in ratios.values()):
            yield {ours: ratios.get(x, 1) * x for ours, x in renaming.items()}


def _mapping(renaming: Renaming, meaning: Renaming) -> dict[Expr, Expr]:
    parts = ((ours, *value.as_coeff_Mul()) for ours, value in renaming.items())
    return {meaning.get(x, x): ours / scale for ours, scale, x in parts}


def _result(verdict: Verdict, reason: str, mapping: Renaming, found: list[str]) -> Comparison:
    return Comparison(
        verdict, reason, {str(x): words.to_sympy(ours) for x, ours in mapping.items()}, tuple(found)
    )


def _described(mapping: Renaming, dual: Dualization) -> str:
    owners = {row.multiplier: f" (for {show_constraint(row.source).text})" for row in dual.form.rows}
    parts = (
        f"{show(x).text} = {show(ours).text}{owners.get(ours.as_coeff_Mul()[1], '')}"
        for x, ours in mapping.items()
    )
    return ", ".join(parts)


def _equivalent(dual: Dualization, theirs: Problem, renaming: Renaming, meaning: Renaming) -> Comparison:
    mapping = _mapping(renaming, meaning)
    reason = f"it is the dual, with {_described(mapping, dual)}."
    if theirs.maximize != dual.simple.maximize:
        reason += " It has the opposite sense and objective, so its optimal value is the dual's negated."
    return _result(Verdict.EQUIVALENT, reason, mapping, [])


def _near_misses(
    dual: Dualization, theirs: Problem, forms: list[Problem], facts: Facts
) -> Iterator[tuple[list[str], Renaming]]:
    for form in forms:
        # With the unexpected sense, they may have negated the objective or may have erred.
        for variant in (form.negated(), form) if form.maximize != dual.simple.maximize else (form,):
            for pairing in Matcher(variant, theirs).nearest():
                renaming = _renaming(variant, theirs, pairing)
                yield differences(_renamed(variant, renaming, theirs), theirs, facts), renaming


def _diagnosis(
    dual: Dualization, theirs: Problem, forms: list[Problem], is_complete: bool, values: str
) -> Comparison:
    candidates = []
    for candidate in _near_misses(dual, theirs, forms[:_MOST_DIAGNOSED], dual.form.facts):
        candidates.append(candidate)
        if len(candidate[0]) <= 1 and degree(theirs.objective, theirs.variables) <= 2:
            break
    if not candidates:
        count, usual = len(theirs.variables), len(dual.simple.variables)
        reason = (
            f"it has {count} variable{'s' * (count != 1)}, and no form of the dual that was tried has variables of "
            f"that number and size. The usual form has {usual}: {show_all(dual.simple.variables).text}"
        )
        is_linear = all(degree(p.objective, p.variables) <= 1 for p in (dual.simple, theirs))
        is_short = is_linear and count < usual and not any(c.is_equality for c in dual.simple.constraints)
        verdict = Verdict.DIFFERENT if values or is_short else Verdict.UNDECIDED
        return Comparison(verdict, f"{reason}.{values}", differences=(reason,))
    found, renaming = min(
        candidates,
        key=lambda candidate: (len(candidate[0]), sum(value.is_Mul for value in candidate[1].values())),
    )
    mapping = _mapping(renaming, {})
    if not found:
        return _equivalent(dual, theirs, renaming, {})
    reason = f"{'; '.join(found)}. This reads {_described(mapping, dual)}.{values}"
    is_plain = not theirs.objective.has(sp.Abs, sp.Max, sp.Min) and not _has_compound_inverse(
        dual.full, theirs
    )
    is_usual = len(theirs.variables) in (len(dual.simple.variables), len(dual.full.variables))
    is_unique = is_complete and is_usual and not any(c.is_equality for c in forms[0].constraints)
    if values or (is_plain and (is_unique or len(found) <= 2)):
        return _result(Verdict.DIFFERENT, reason, mapping, found)
    return _result(
        Verdict.UNDECIDED,
        f"it matches no form that was tried, but may be another. Against the nearest, {reason}",
        mapping,
        found,
    )


def _has_compound_inverse(*problems: Problem) -> bool:
    """Whether a sum or product is inverted: identities that words do not know may then hold."""
    factors = (f for p in problems for word in p.objective.atoms(words.Word) for f in word.factors)
    return any(f.kind is words.Kind.INVERSE and f.inner not in words.names(f.inner) for f in factors)


def _value_difference(right: Problem, theirs: Problem) -> str:
    """A sentence, if both are programs and their checked optimal values differ."""
    try:
        wanted, found = (solve(to_program(problem)) for problem in (right, theirs))
    except InputError:
        return ""
    if Status.inaccurate in (wanted.status, found.status):
        return ""
    signs = (1,) if right.maximize == theirs.maximize else (1, -1)
    if wanted.status == found.status and (
        found.status != Status.optimal
        or any(is_close(sign * wanted.objective, found.objective, 1e-5) for sign in signs)
    ):
        return ""
    outcomes = [
        f"has the optimal value {s.objective + 0.0:.6g}" if s.status == Status.optimal else f"is {s.status}"
        for s in (found, wanted)
    ]
    return f" It {outcomes[0]}, while the dual {outcomes[1]}."
