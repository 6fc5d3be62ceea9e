"""The one dual that every kernel model reduces to, in signed coefficients β:

    minimise ½ βᵀKβ − pᵀβ    subject to  lower ≤ β ≤ upper,  Σβ fixed within each group

The *residual* of a variable is p − Kβ. At the optimum each group has a threshold: no variable that can
rise has a residual above it, and none that can fall has one below it. The largest overlap between those
two sides is the KKT *violation*.
"""

from dataclasses import dataclass

from zerogap.arrays import Array


@dataclass(frozen=True)
class DualProblem:
    rows: Array
    """Each variable's row of the data, as int64. Regression has two variables to a row."""
    target: Array
    """p."""
    lower: Array
    upper: Array
    """Bounds have lower ≤ 0 ≤ upper and lower < upper, and may be infinite."""
    start: Array
    """A feasible β, which also fixes the sums."""
    split: int = 0
    """Variables before this index form one group and the rest another; 0 means a single group."""
    relative: bool = False
    """The model is β rescaled to a unit margin, so `tol` is relative to half the thresholds' distance."""

    @property
    def groups(self) -> tuple[slice, ...]:
        size = len(self.rows)
        return (slice(0, self.split), slice(self.split, size)) if self.split else (slice(0, size),)
