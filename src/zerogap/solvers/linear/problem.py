"""The saddle problem behind every linear model with a Euclidean penalty:

    min over w,  max over lower ≤ β ≤ upper    ½ Σ penalty·w² + shiftᵀw + βᵀ(target − Aw) − ½ Σ ridge·β²

At the optimum penalty·w + shift = Aᵀβ. The penalty is 1, except on the last columns of A, which mark the
groups: there it is 0, so the group's Σβ is fixed at its shift, and its entry of w is its threshold.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from zerogap.arrays import EPSILON, Array
from zerogap.solvers.linear.design import Design


@dataclass(frozen=True)
class LinearProblem:
    design: Design
    target: Array
    lower: Array
    upper: Array
    shift: Array
    groups: tuple[slice, ...] = ()

    @property
    def features(self) -> int:
        return len(self.shift) - len(self.groups)

    @cached_property
    def penalty(self) -> Array:
        penalty = np.ones(len(self.shift))
        penalty[self.features :] = 0.0
        return penalty

    @cached_property
    def reach(self) -> float:
        """The typical squared length of a row's features."""
        sample = self.design.take(np.arange(0, len(self.target), 1 + len(self.target) // 256))
        return float(sample.squared_norms(self.features).mean()) or 1.0

    def weights(self, beta: Array) -> Array:
        """The w that β implies, with zero thresholds."""
        return np.asarray(self.penalty * (self.design.combine(beta) - self.shift))

    def residual(self, w: Array) -> Array:
        return np.asarray(self.target - self.design.times(w))

    def restricted(self, rows: Array, beta: Array) -> Self:
        """The problem in the sorted `rows` alone, with the other variables held at `beta`."""
        held = beta.copy()
        held[rows] = 0.0
        return replace(
            self,
            design=self.design.take(rows),
            target=self.target[rows],
            lower=self.lower[rows],
            upper=self.upper[rows],
            shift=self.shift - self.design.combine(held),
            groups=tuple(slice(*rows.searchsorted((group.start, group.stop))) for group in self.groups),
        )

    def restore_sums(self, beta: Array, residual: Array) -> None:
        """Give each group its sum: through the free variables if they can, else the keenest of the rest."""
        for group, wanted in zip(self.groups, self.shift[self.features :], strict=True):
            part, lower, upper = beta[group], self.lower[group], self.upper[group]
            missing = wanted - part.sum()
            if abs(missing) <= EPSILON * np.abs(part).max(initial=0.0):
                continue
            bound = upper if missing > 0 else lower
            free = np.flatnonzero((part > lower) & (part < upper))
            room = np.minimum(part[free] - lower[free], upper[free] - part[free])
            if abs(missing) < room.sum():
                part[free] += room * (missing / room.sum())
            elif abs(missing) > 8 * EPSILON * np.abs(part).sum():
                order = np.argsort(-np.sign(missing) * residual[group], kind="stable")
                room = np.minimum(np.abs(bound - part), 2 * abs(missing))[order]
                filled = min(int(room.cumsum().searchsorted(abs(missing))), len(order) - 1)
                part[order[:filled]] = bound[order[:filled]]
                part[order[filled]] += wanted - part.sum()
            np.clip(part, lower, upper, out=part)


@dataclass(frozen=True)
class Solution:
    w: Array
    beta: Array
    iterations: int
