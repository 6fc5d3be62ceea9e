"""Expressions at a point in floats, for searches and spot checks. No code is generated or run."""

import math
from collections.abc import Callable, Mapping

import sympy as sp
from scipy.special import lambertw
from sympy import Expr

_FUNCTIONS: dict[type, Callable[..., float]] = {
    sp.Add: lambda *values: math.fsum(values),
    sp.Mul: lambda *values: math.prod(values),
    sp.Pow: math.pow,
    sp.exp: math.exp,
    sp.log: math.log,
    sp.cosh: math.cosh,
    sp.Abs: abs,
    sp.Max: max,
    sp.Min: min,
    sp.sign: lambda value: (value > 0) - (value < 0),
    sp.LambertW: lambda value: lambertw(value).real if value >= -1 / math.e else math.nan,
}


def evaluate(expr: Expr, point: Mapping[Expr, float]) -> float:
    """NaN where the value is not a real number, or a symbol has no value."""

    def value(node: Expr) -> float:
        if node.is_Atom:
            return float(point[node] if node.is_Symbol else node)
        return float(_FUNCTIONS[type(node)](*map(value, node.args)))

    try:
        return value(expr)
    except (ArithmeticError, ValueError, TypeError, KeyError):
        return math.nan


def is_close(first: float, second: float, tolerance: float = 1e-9) -> bool:
    return math.isclose(first, second, rel_tol=tolerance, abs_tol=tolerance)
