"""The Lagrangian is a sum of pieces in separate variables, and its infimum is the sum of theirs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import sympy as sp
from sympy import Expr

from zerogap.programs.symbolic import words
from zerogap.programs.symbolic.printing import show, show_all
from zerogap.programs.symbolic.problem import Constraint, DerivationError


class Method(Enum):
    LINEAR = auto()
    SQUARE = auto()
    SINGULAR = auto()
    SMOOTH = auto()
    NORM = auto()
    KEPT = auto()


@dataclass(frozen=True)
class Piece:
    """inf of `terms` over `variables` is `value` where the `conditions` hold, and −∞ elsewhere.

    `minimizer` holds equations for the point that attains it. With `has_edge`, the formula holds inside
    the conditions, and on their boundary the infimum is its limit. That is so because an infimum of affine
    functions of the multipliers is closed and concave.
    """

    method: Method
    variables: tuple[Expr, ...]
    terms: Expr
    value: Expr
    conditions: tuple[Constraint, ...] = ()
    minimizer: tuple[Constraint, ...] = ()
    has_edge: bool = False


def connected(variables: Sequence[Expr], links: Iterable[set[Expr]]) -> list[tuple[Expr, ...]]:
    """The variables in groups, with those that share a link in one group."""
    groups = {variable: {variable} for variable in variables}
    for link in links:
        joined = set().union(*(groups[variable] for variable in link if variable in groups))
        groups.update(dict.fromkeys(joined, joined))
    return list(dict.fromkeys(tuple(v for v in variables if v in groups[variable]) for variable in variables))


def no_infimum(terms: Expr, block: tuple[Expr, ...], reason: object) -> DerivationError:
    return DerivationError(
        f"cannot find the infimum of {show(terms).text} over {show_all(block).text}: {reason}"
    )


def vanishes(expr: Expr) -> Constraint:
    return Constraint(expr, "=", sp.S.Zero)


def keep_variables(terms: Expr, variables: tuple[Expr, ...]) -> Piece:
    """Dorn's form, for convex ½ xᵀHx + gᵀx with any H: the value is −½ xᵀHx at an x with Hx + g = 0."""
    zeros = dict.fromkeys(variables, sp.S.Zero)
    slopes = [words.expanded(words.gradient(terms, variable)) for variable in variables]
    linear = sp.Add(
        *(words.dot(words.substitute(s, zeros), v) for s, v in zip(slopes, variables, strict=True))
    )
    return Piece(Method.KEPT, variables, terms, words.expanded(linear - terms), tuple(map(vanishes, slopes)))
