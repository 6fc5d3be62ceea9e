"""Numerical optimisation of what `derive` returns, sharing no code with it."""

import numpy as np
import sympy as sp
from scipy.optimize import minimize

from zerogap import Program


def function_of(expr, variables):
    function = sp.lambdify([variables], expr, "scipy", dummify=True)

    def value(point):
        with np.errstate(all="ignore"):
            result = complex(function(np.asarray(point, float)))
        return result.real if result.imag == 0 else np.nan

    return value


def optimum(objective, constraints, variables, maximize=False):
    """The best feasible value that SLSQP finds from a few starts, and its point."""
    sign = -1 if maximize else 1
    value = function_of(sign * objective, variables)
    rooms = [
        (
            "eq" if c.is_Equality else "ineq",
            function_of(c.lhs - c.rhs if c.is_Equality else c.gts - c.lts, variables),
        )
        for c in constraints
    ]
    # A multiplier a rounding error below zero would turn 1/λ into a huge gain.
    signed = {c.gts for c in constraints if not c.is_Equality and c.lts == 0}
    bounds = [(1e-10 if variable in signed else None, None) for variable in variables]
    conditions = [{"type": kind, "fun": room} for kind, room in rooms]
    random = np.random.default_rng(0)
    starts = (random.uniform(-1 if at % 2 else 0.05, 1 + at % 3, len(variables)) for at in range(200))
    found = []
    for start in (start for start in starts if np.isfinite(value(start))):
        point = minimize(
            lambda point: np.nan_to_num(value(point), nan=1e9, posinf=1e9, neginf=1e9),
            start,
            method="SLSQP",
            bounds=bounds,
            constraints=conditions,
            options={"ftol": 1e-13, "maxiter": 200},
        ).x
        is_feasible = all(
            abs(room(point)) < 1e-7 if kind == "eq" else room(point) > -1e-7 for kind, room in rooms
        )
        if is_feasible and np.isfinite(value(point)):
            found.append((value(point), list(point)))
        if len(found) == 4:
            break
    best, point = min(found)
    return sign * best, dict(zip(variables, point, strict=True))


def random_program(seed, quadratic):
    """Small whole numbers, with every kind of row and bound, and a Q of any rank."""
    random = np.random.default_rng(seed)
    n, m = random.integers(1, 5, 2)

    def bounds(count):
        low = random.integers(-3, 2, count) * random.integers(0, 2, count)
        kind = random.choice(5, count, p=[0.3, 0.25, 0.2, 0.1, 0.15])
        high = np.where(kind == 1, low, low + random.integers(1, 6, count) * (kind != 3))
        return np.where(np.isin(kind, (1, 4)), -np.inf, low), np.where(np.isin(kind, (0, 4)), np.inf, high)

    maximize = bool(random.integers(2))
    root = random.integers(-2, 3, (random.integers(1, n + 1), n))
    Q = (-1 if maximize else 1) * root.T @ root if quadratic else None
    A = random.integers(-3, 4, (m, n))
    return Program(random.integers(-4, 5, n), Q, A, *bounds(m), *bounds(n), random.integers(-2, 3), maximize)
