"""An optimisation problem in symbols: the one form that every kind of input is turned into."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp
from sympy import Expr

from zerogap.errors import InputError
from zerogap.programs.symbolic import words
from zerogap.programs.symbolic.names import natural_order

FLIPPED = {"<=": ">=", ">=": "<=", "<": ">", ">": "<", "=": "="}
_RELATIONALS = {"<=": sp.Le, ">=": sp.Ge, "<": sp.Lt, ">": sp.Gt, "=": sp.Eq}


class DerivationError(InputError):
    """The problem was understood, but its dual function could not be found and proved."""


@dataclass(frozen=True)
class Constraint:
    """left ⋈ right. Between vectors it holds entry by entry, and a scalar stands for equal entries."""

    left: Expr
    relation: str
    right: Expr
    label: str = ""
    multiplier: str = ""  # the name asked for, if any

    @property
    def is_equality(self) -> bool:
        return self.relation == "="

    @property
    def is_strict(self) -> bool:
        return self.relation in ("<", ">")

    @property
    def _ordered(self) -> tuple[Expr, Expr]:
        return (self.right, self.left) if ">" in self.relation else (self.left, self.right)

    @property
    def is_void(self) -> bool:
        """Whether it bounds something by infinity."""
        smaller, larger = self._ordered
        return not self.is_equality and (smaller == -sp.oo or larger == sp.oo)

    @cached_property
    def excess(self) -> Expr:
        """What the constraint keeps at or below zero."""
        smaller, larger = self._ordered
        return words.add(smaller, -larger)

    @cached_property
    def names(self) -> set[Expr]:
        return words.names(self.left) | words.names(self.right)

    def mapped(self, change: Callable[[Expr], Expr]) -> "Constraint":
        return replace(self, left=change(self.left), right=change(self.right))

    def flipped(self) -> "Constraint":
        return replace(self, left=self.right, relation=FLIPPED[self.relation], right=self.left)

    def negated(self) -> "Constraint":
        """The same constraint, with both sides negated."""
        return replace(self, left=-self.left, relation=FLIPPED[self.relation], right=-self.right)

    def to_sympy(self) -> Expr:
        sides = [self.left, self.right]
        if any(side.has(words.Word) for side in sides):
            size = words.shape(self.left if words.shape(self.right) == words.SCALAR else self.right)
            sides = [words.to_sympy(words.spread(side, size[0])) for side in sides]
            sides = [
                s if s.is_Matrix else s * sp.OneMatrix(*size) if s else sp.ZeroMatrix(*size) for s in sides
            ]
        return _RELATIONALS[self.relation](*sides, evaluate=False)


@dataclass(frozen=True)
class Given:
    """A statement about parameters: that `subject` is positive (definite), or with `strict` off, semidefinite."""

    subject: Expr
    strict: bool = True


@dataclass(frozen=True)
class Problem:
    maximize: bool
    objective: Expr
    constraints: tuple[Constraint, ...]
    variables: tuple[Expr, ...]
    givens: tuple[Given, ...] = ()

    @property
    def functions(self) -> tuple[Expr, ...]:
        return self.objective, *(constraint.excess for constraint in self.constraints)

    @property
    def names(self) -> set[Expr]:
        return words.names(self.objective).union(self.variables, *(c.names for c in self.constraints))

    @property
    def parameters(self) -> tuple[Expr, ...]:
        return tuple(sorted(self.names - set(self.variables), key=lambda symbol: natural_order(symbol.name)))

    @property
    def has_vectors(self) -> bool:
        return any(isinstance(symbol, words.Word) for symbol in self.names)

    def mapped(self, change: Callable[[Expr], Expr]) -> "Problem":
        return replace(
            self,
            objective=change(self.objective),
            constraints=tuple(constraint.mapped(change) for constraint in self.constraints),
            givens=tuple(replace(given, subject=change(given.subject)) for given in self.givens),
        )

    def substituted(self, values: Mapping[Expr, Expr]) -> "Problem":
        return self.mapped(lambda expr: words.substitute(expr, values))

    def checked(self) -> "Problem":
        """The problem once it is known to be well formed, without bounds at infinity.

        A strict constraint on parameters alone, such as a > 0, becomes a given.
        """
        stated = [
            c for c in self.constraints if c.is_strict and c.names and c.names.isdisjoint(self.variables)
        ]
        constraints = tuple(c for c in self.constraints if not c.is_void and c not in stated)
        problem = replace(
            self, constraints=constraints, givens=(*self.givens, *(Given(-c.excess) for c in stated))
        )
        for expr in problem.functions:
            if expr.replace(words.Norm, lambda vector, _: vector).has(sp.oo, -sp.oo, sp.zoo, sp.nan, sp.I):
                raise InputError(f"{expr} is not real and finite: is there a division by zero?")
        if any(words.shape(variable)[1] != 1 for variable in self.variables):
            raise InputError("a variable must be a scalar or a column vector")
        if mixed := [v for given in self.givens for v in words.names(given.subject) if v in self.variables]:
            raise InputError(f"{mixed[0]} is a variable: a condition on it belongs among the constraints")
        return problem

    def negated(self) -> "Problem":
        """The opposite sense with the opposite objective: the same optimal points."""
        return replace(self, maximize=not self.maximize, objective=-self.objective)


def degree(expr: Expr, variables: tuple[Expr, ...]) -> float:
    """An upper bound on the polynomial degree in the variables; infinite if expr is no polynomial."""
    if isinstance(expr, words.Word):
        total = 0.0
        for factor in expr.factors:
            if factor.inner is None:
                total += words.Word((factor.upright,)) in variables
            elif inner := degree(factor.inner, variables):
                total += inner if factor.kind is words.Kind.BRACKETS else float("inf")
        return total
    if expr.is_Atom:
        return float(expr in variables)
    degrees = [degree(argument, variables) for argument in expr.args]
    if expr.is_Add or not any(degrees):
        return max(degrees, default=0.0)
    if expr.is_Mul:
        return sum(degrees)
    return (
        degrees[0] * int(expr.exp) if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0 else float("inf")
    )


def quadratic_parts(
    expr: Expr, variables: tuple[Expr, ...]
) -> tuple[dict[tuple[int, int], Expr], list[Expr], Expr]:
    """The non-zero entries of H, and g and r, for expr = ½ xᵀHx + gᵀx + r in scalar variables."""
    place = {variable: at for at, variable in enumerate(variables)}
    hessian: dict[tuple[int, int], Expr] = {}
    linear, constant = [sp.S.Zero] * len(variables), sp.S.Zero
    for scale, term in words.summands(words.expanded(expr), set(variables)):
        at = [place[v] for v, power in term.as_powers_dict().items() if v in place for _ in range(power)]
        if len(at) == 2:
            for entry in ((at[0], at[1]), (at[1], at[0])):
                hessian[entry] = hessian.get(entry, 0) + scale
        elif at:
            linear[at[0]] += scale
        else:
            constant += scale
    return hessian, linear, constant


def solved_for(equation: Expr, variable: Expr) -> Expr | None:
    """The variable's value where `equation` is zero, if it appears there once, with a numeric coefficient."""
    equation = words.expanded(equation)
    slope = equation.diff(variable)
    if slope == 0 or not slope.is_number:
        return None
    value = words.expanded(variable - equation / slope)
    return None if variable in words.names(value) else value


def solve_equalities(constraints: Sequence[Constraint], variables: tuple[Expr, ...]) -> dict[Expr, Expr]:
    """Some of the variables in terms of the rest, one for each equality that can be solved."""
    solved: dict[Expr, Expr] = {}
    for constraint in (c for c in constraints if c.is_equality):
        equation = words.substitute(constraint.excess, solved)
        for variable in (variable for variable in variables if variable in equation.free_symbols):
            if (value := solved_for(equation, variable)) is not None:
                solved = {v: words.substitute(e, {variable: value}) for v, e in solved.items()} | {
                    variable: value
                }
                break
    return solved
