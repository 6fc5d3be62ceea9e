"""Why a program is infeasible: a set of rows that cannot all hold, none of which can be left out.

The rows that a Farkas ray uses are such a set or contain one. Each is dropped in turn, and stays out only
if a checked ray proves the rest infeasible. The variables' bounds are always in force.
"""

from dataclasses import dataclass

import numpy as np

from zerogap.arrays import Array
from zerogap.certificate import Status
from zerogap.programs import check, rays
from zerogap.programs.engines.highs import LITERAL, TIGHT, LinearSolver
from zerogap.programs.program import Program
from zerogap.programs.scaling import Scaled


@dataclass(frozen=True, eq=False)
class Conflict:
    """`rows` contradict each other, given the bounds on `variables`. `ray` weights those rows to prove it."""

    rows: tuple[str, ...]
    variables: tuple[str, ...]
    ray: Array


def find_conflict(p: Program, ray: Array) -> Conflict:
    if (p.lower > p.upper).any():
        return Conflict((), (p.variable_names[np.argmax(p.lower > p.upper)],), ray)
    if (p.row_lower > p.row_upper).any():
        return Conflict((p.row_names[np.argmax(p.row_lower > p.row_upper)],), (), ray)
    rows = np.flatnonzero(ray)
    minimal = np.zeros(p.n_rows)
    minimal[rows] = _shrink(_restricted(p, rows), ray[rows])
    bounded = np.abs(minimal @ p.A) > check.RAY_TOLERANCE * (np.abs(minimal) @ abs(p.A))
    return Conflict(
        tuple(p.row_names[i] for i in np.flatnonzero(minimal)),
        tuple(p.variable_names[j] for j in np.flatnonzero(bounded)),
        minimal,
    )


def _restricted(p: Program, rows: Array) -> Program:
    A = p.A[rows]
    used = np.unique(A.indices)
    return Program(
        np.zeros(len(used)),
        None,
        A[:, used],
        p.row_lower[rows],
        p.row_upper[rows],
        p.lower[used],
        p.upper[used],
    )


def _shrink(p: Program, ray: Array) -> Array:
    if p.n_variables == 0:  # empty rows, each of which stands alone
        worst = np.argmax(ray * check.priced_bounds(ray, p.row_lower, p.row_upper))
        return np.where(np.arange(p.n_rows) == worst, ray, 0.0)
    scaled = Scaled.balanced(p)
    q = scaled.program
    solver = LinearSolver(q, presolve="off", **LITERAL, **TIGHT)
    for row in np.argsort(np.abs(ray), kind="stable").tolist():
        if ray[row] == 0:
            continue
        solver.highs.changeRowBounds(row, -np.inf, np.inf)
        answer = scaled.restore(solver.run())
        smaller = None
        if answer.claim != Status.optimal:
            out = (ray == 0) | (np.arange(p.n_rows) == row)
            rest = p._with(
                row_lower=np.where(out, -np.inf, p.row_lower), row_upper=np.where(out, np.inf, p.row_upper)
            )
            smaller = rays.clean_farkas_ray(rest, answer.y)
            if smaller is None:
                smaller = rays.find_farkas_ray(rest, np.inf)
        if smaller is None:
            solver.highs.changeRowBounds(row, q.row_lower[row], q.row_upper[row])
            continue
        for unused in np.flatnonzero((smaller == 0) & (ray != 0)).tolist():
            solver.highs.changeRowBounds(unused, -np.inf, np.inf)
        ray = smaller
    return ray
