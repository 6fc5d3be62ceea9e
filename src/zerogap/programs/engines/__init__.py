"""The outside solvers, behind one shape of answer. Each minimises, and nothing it claims is believed."""

from dataclasses import dataclass

from zerogap.arrays import Array
from zerogap.certificate import Status


@dataclass(frozen=True)
class Answer:
    """What a solver claims. If infeasible, `y` may hold a ray, and if unbounded, `x` may."""

    claim: Status
    x: Array | None = None
    y: Array | None = None
    """Shadow prices: c + Qx = Aᵀy + z."""
    basic: Array | None = None
    """At a vertex, whether each variable, then each row, is in the basis."""
    ran_out_of_time: bool = False
