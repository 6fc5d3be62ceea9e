"""The outside solvers, behind one shape of answer. Each minimises, and nothing it claims is believed."""

from dataclasses import dataclass

from zerogap.arrays import Array
from zerogap.certificate import Status

HUGE = 1e20
"""Solvers are first tried with bounds of this size left out. The check still sees them."""


@dataclass(frozen=True)
class Answer:
    """What a solver claims. If infeasible, `y` may hold a ray, and if unbounded, `x` may."""

    claim: Status
    x: Array | None = None
    y: Array | None = None
    """Shadow prices: c + Qx = Aᵀy + z."""
    basis: Array | None = None
    """At a vertex, HiGHS's code for the status of each variable, then of each row."""
