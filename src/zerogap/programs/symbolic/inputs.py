"""Problems given as SymPy objects."""

from collections.abc import Iterable, Iterator
from functools import reduce
from numbers import Real
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr
from sympy.matrices.expressions.matexpr import MatrixElement

from zerogap.errors import InputError
from zerogap.programs.symbolic import words
from zerogap.programs.symbolic.domain import DECLARED
from zerogap.programs.symbolic.names import natural_order
from zerogap.programs.symbolic.problem import FLIPPED, Constraint, Given, Problem
from zerogap.programs.symbolic.programs import exact

_SIGNS = {"positive": ">", "negative": "<", "nonnegative": ">=", "nonpositive": "<="}


def from_sympy(
    objective: Any, maximize: bool, subject_to: Any, variables: Any, parameters: Any, given: Any
) -> tuple[Problem, dict[Expr, Expr]]:
    """The problem in plain real symbols, and the user's symbol for each of those."""
    reader = _Reader()
    value = reader.value(objective)
    if words.shape(value) != words.SCALAR:
        raise InputError("the objective must be a scalar or a 1 × 1 matrix")
    constraints = [
        c
        for at, item in enumerate(_listed(subject_to), 1)
        for c in reader.constraints(item, f"constraint {at}")
    ]
    givens = [
        Given(-c.excess, c.is_strict)
        for item in _listed(given)
        for c in reader.constraints(item, "a given")
        if not c.is_equality
    ]
    if variables is None:
        names = Problem(False, value, tuple(constraints), ()).names - set(
            map(reader.value, _listed(parameters))
        )
        if any(isinstance(symbol, words.Word) for symbol in names) and parameters is None:
            raise InputError("say which matrix symbols are the variables, with variables=[...]")
        unknowns = sorted(names, key=lambda symbol: natural_order(symbol.name))
    else:
        unknowns = [reader.value(variable) for group in _listed(variables) for variable in _listed(group)]
    if not unknowns or not all(unknown.is_Symbol for unknown in unknowns):
        raise InputError("variables must be a list of SymPy symbols or matrix symbols")

    for symbol, original in reader.originals.items():
        if symbol in unknowns and original.is_integer:
            raise InputError(f"{original} is an integer. For the continuous relaxation, declare it real")
        relation = next((r for name, r in _SIGNS.items() if getattr(original, f"is_{name}")), None)
        if relation:
            sign = Constraint(symbol, relation, sp.S.Zero, DECLARED)
            if symbol in unknowns:
                constraints.append(sign)
            else:
                givens.append(Given(-sign.excess, sign.is_strict))
    problem = Problem(maximize, value, tuple(constraints), tuple(dict.fromkeys(unknowns)), tuple(givens))
    return problem.checked(), reader.originals


def _listed(items: Any) -> list[Any]:
    if items is None:
        return []
    is_many = isinstance(items, Iterable) and not isinstance(items, str | sp.Basic) and not _is_triple(items)
    return list(items) if is_many or isinstance(items, sp.MatrixBase | sp.Tuple) else [items]


def _is_triple(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 3 and isinstance(item[1], str)


class _Reader:
    def __init__(self) -> None:
        self.originals: dict[Expr, Expr] = {}
        self._by_name: dict[str, Expr] = {}

    def constraints(self, item: Any, what: str) -> Iterator[Constraint]:
        if isinstance(item, bool | np.bool_ | sp.logic.boolalg.BooleanAtom):
            raise InputError(
                f"{what} is just {item}: it was evaluated before derive saw it. Write an equality as Eq(a, b), "
                "since a == b compares at once. A sign that a symbol's assumptions already settle, such as x >= 0 "
                'for a positive x, can be left out. A tuple such as (a, "=", b) or (a, "<=", b) is never evaluated'
            )
        if isinstance(item, sp.And | list):
            for part in item if isinstance(item, list) else item.args:
                yield from self.constraints(part, what)
            return
        if isinstance(item, sp.AppliedPredicate) and item.function in (sp.Q.positive_definite, sp.Q.positive):
            item = (item.arguments[0], ">", 0)
        if isinstance(item, sp.Rel):
            item = (item.lhs, item.rel_op, item.rhs)
        if not _is_triple(item) or item[1].replace("==", "=") not in FLIPPED:
            raise InputError(f"{what} is {item}, not a comparison such as x + y <= 1 or Eq(x + y, 1)")
        left, relation, right = item
        sides = [list(side) if isinstance(side, sp.MatrixBase) else [side] for side in (left, right)]
        count = max(map(len, sides))
        if {len(side) for side in sides} - {1, count}:
            raise InputError(f"the two sides of {what} differ in size")
        for pair in zip(*(side * (count // len(side)) for side in sides), strict=True):
            yield Constraint(self.value(pair[0]), relation.replace("==", "="), self.value(pair[1]))

    def value(self, expr: Any) -> Expr:
        if isinstance(expr, Real) and not isinstance(expr, sp.Basic):
            expr = sp.sympify(expr, strict=True)
        if isinstance(expr, sp.MatrixBase):
            if expr.shape != (1, 1):
                raise InputError(
                    "an explicit matrix cannot be mixed with matrix symbols, or be the objective"
                )
            expr = expr[0]
        if not isinstance(expr, sp.Expr):
            raise InputError(
                f"expected a SymPy expression, not {expr!r}. Typed text goes in whole: derive('min ...')"
            )
        if isinstance(expr, sp.Piecewise):
            raise InputError("Piecewise is not read: use Abs, Max or Min")
        if expr.is_Float:
            return exact(float(expr))
        if isinstance(expr, sp.Sum) and all(end.is_Integer for limit in expr.limits for end in limit[1:]):
            return self.value(expr.doit())
        if isinstance(expr, sp.Sum | sp.Product):
            raise InputError(
                "a sum of symbolic length is not read: use matrix symbols, as in c.T * x, unindexed"
            )
        if expr.is_Matrix or isinstance(expr, sp.Trace):
            return self._matrix(expr)
        if isinstance(expr, MatrixElement) and expr.parent.shape == (1, 1):
            return self.value(expr.parent)
        if isinstance(expr, sp.Symbol | sp.Indexed | MatrixElement):
            symbol = self._named(expr, words.SCALAR)
            self.originals[symbol] = expr
            return symbol
        return expr.func(*map(self.value, expr.args)) if expr.args else expr

    def _named(self, original: Expr, size: words.Shape) -> Expr:
        name = original.name if isinstance(original, sp.Symbol | sp.MatrixSymbol) else str(original)
        name = name.translate(str.maketrans({"[": "_", ",": "_", "]": None, " ": None}))
        if self._by_name.setdefault(name, original) != original:
            raise InputError(
                f"two different symbols are named {name}: were they declared with different assumptions?"
            )
        return words.named(name, size)

    def _matrix(self, expr: Expr) -> Expr:
        if isinstance(expr, sp.MatrixSymbol):
            return self._named(expr, expr.shape)
        if isinstance(expr, sp.ZeroMatrix):
            return sp.S.Zero
        if isinstance(expr, sp.Identity):
            return words.identity(expr.rows)
        if isinstance(expr, sp.OneMatrix):
            return words.product(words.ones(expr.rows), words.transpose(words.ones(expr.cols)))
        parts = [self.value(argument) for argument in expr.args]
        is_scalar = words.shape(parts[0]) == words.SCALAR
        if isinstance(expr, sp.MatAdd):
            return reduce(words.add, parts)
        if isinstance(expr, sp.MatMul):
            return words.product(*parts)
        if isinstance(expr, sp.Transpose) or (isinstance(expr, sp.Trace) and is_scalar):
            return words.transpose(parts[0])
        if isinstance(expr, sp.MatPow) and (is_scalar or expr.exp == -1):
            return parts[0] ** expr.exp if is_scalar else words.inverse(parts[0])
        if isinstance(expr, sp.DiagMatrix):
            return words.diagonal(parts[0])
        if isinstance(expr, sp.HadamardProduct) and expr.cols == 1:
            *scales, last = sorted(parts, key=lambda part: not part.is_Symbol)
            return words.product(*map(words.diagonal, scales), last)
        raise InputError(f"{type(expr).__name__} is not among the matrix operations that derive reads")
