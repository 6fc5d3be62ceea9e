"""Standard form: minimise f(x) subject to gᵢ(x) ≤ 0 and hⱼ(x) = 0, with a multiplier for each constraint.

An equality is turned so that its multiplier is its shadow price: h = right − left when minimising, and
left − right when maximising. The Lagrangian is L = f + Σ λᵢgᵢ + Σ νⱼhⱼ.
"""

from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr

from zerogap.errors import InputError
from zerogap.programs.symbolic import words
from zerogap.programs.symbolic.convexity import is_convex
from zerogap.programs.symbolic.domain import find_domain
from zerogap.programs.symbolic.facts import Facts
from zerogap.programs.symbolic.names import fresh, is_greek, stem
from zerogap.programs.symbolic.problem import Constraint, Problem, degree
from zerogap.programs.symbolic.rewriting import with_symmetry, without_kinks
from zerogap.report.derivation import Prose

_STEMS = {"row": "lambda alpha beta eta", "equality": "nu theta rho kappa", "bound": "mu sigma zeta omega"}


@dataclass(frozen=True)
class Row:
    """A constraint with its multiplier. `bounded` is the variable, if the constraint only bounds one."""

    source: Constraint
    function: Expr
    multiplier: Expr
    bounded: Expr | None

    @property
    def is_equality(self) -> bool:
        return self.source.is_equality

    @property
    def bounds_at_zero(self) -> bool:
        return self.bounded is not None and self.function in (self.bounded, -self.bounded)

    @property
    def sign(self) -> Constraint:
        """What the multiplier of an inequality obeys."""
        return Constraint(self.multiplier, ">=", sp.S.Zero)

    @property
    def term(self) -> Expr:
        return words.dot(self.multiplier, self.function)


@dataclass(frozen=True)
class StandardForm:
    """`domain` holds affine expressions that are positive wherever the functions are defined."""

    stated: Problem
    objective: Expr
    rows: tuple[Row, ...]
    variables: tuple[Expr, ...]
    domain: tuple[Expr, ...]
    facts: Facts
    is_convex: bool
    notes: tuple[Prose, ...]

    @property
    def multipliers(self) -> tuple[Expr, ...]:
        return tuple(row.multiplier for row in self.rows)

    @property
    def signs(self) -> tuple[Constraint, ...]:
        return tuple(row.sign for row in self.rows if not row.is_equality)

    @property
    def domain_constraints(self) -> list[Constraint]:
        return [Constraint(limit, ">", sp.S.Zero) for limit in self.domain]

    @property
    def lagrangian(self) -> Expr:
        return sp.Add(self.objective, *(row.term for row in self.rows))

    @property
    def has_affine_constraints(self) -> bool:
        return all(degree(row.function, self.variables) <= 1 for row in self.rows)

    @property
    def is_quadratic_program(self) -> bool:
        return self.has_affine_constraints and degree(self.objective, self.variables) <= 2 and not self.domain


def standardize(problem: Problem) -> StandardForm:
    stated, notes = with_symmetry(problem)
    facts = Facts(frozenset(stated.parameters), stated.givens, [])
    smooth = without_kinks(stated.negated() if stated.maximize else stated, facts, notes)
    domain, constraints = find_domain(smooth, facts)
    variables = smooth.variables

    functions = [c.excess if stated.maximize or not c.is_equality else -c.excess for c in constraints]
    rows = [Row(c, f, sp.S.Zero, _bounded(c, variables)) for c, f in zip(constraints, functions, strict=True)]
    rows = _with_multipliers(rows, {symbol.name for symbol in smooth.names | stated.names})

    facts = facts.given(domain)
    curved = [smooth.objective, *(row.function for row in rows if not row.is_equality)]
    before = len(facts.assumed)
    convex = all(degree(row.function, variables) <= 1 for row in rows if row.is_equality) and all(
        is_convex(function, variables, facts) for function in curved
    )
    if not convex:
        del facts.assumed[before:]
    return StandardForm(stated, smooth.objective, tuple(rows), variables, domain, facts, convex, tuple(notes))


def _bounded(constraint: Constraint, variables: tuple[Expr, ...]) -> Expr | None:
    for side, other in ((constraint.left, constraint.right), (constraint.right, constraint.left)):
        if side in variables and words.names(other).isdisjoint(variables) and not constraint.is_equality:
            return side
    return None


def _with_multipliers(rows: list[Row], taken: set[str]) -> list[Row]:
    asked = [row.source.multiplier for row in rows if row.source.multiplier]
    if clash := [name for name in asked if name in taken or asked.count(name) > 1]:
        raise InputError(f"{clash[0]} cannot name a multiplier: the name is in use")
    labels = [row.source.label for row in rows]
    asked += [label for label in labels if is_greek(label)]
    used = {stem(name) for name in (*taken, *asked)}
    kinds = ["equality" if row.is_equality else "bound" if row.bounds_at_zero else "row" for row in rows]
    named = []
    for at, (row, kind) in enumerate(zip(rows, kinds, strict=True)):
        size = words.shape(row.function)
        if size[1] != 1:
            raise InputError("a constraint must compare scalars or column vectors")
        choices = _STEMS[kind].split()
        head = next((choice for choice in choices if choice not in used), choices[0])
        label = row.source.label
        if label:
            name = label if is_greek(label) else f"{head}_{label}"
        else:
            is_alone = kinds.count(kind) == 1 and (size != words.SCALAR or head != "lambda")
            name = head if is_alone else f"{head}_{kinds[: at + 1].count(kind)}"
        name = fresh(row.source.multiplier or name, taken)
        is_signed = size == words.SCALAR and not row.is_equality
        named.append(
            replace(
                row, multiplier=sp.Symbol(name, nonnegative=True) if is_signed else words.named(name, size)
            )
        )
    return named
