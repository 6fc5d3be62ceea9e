"""How a descent method is getting on: when to offer its answer, and when to hand over."""

import numpy as np

_TINY = float(np.finfo(np.float64).tiny)


class Pace:
    def __init__(self, tol: float) -> None:
        self.goal = 0.8 * tol
        self.work = 0.0
        """In passes over the data; the method keeps it up."""
        self.bounds = (np.inf, 0.0)
        self.aim = 0.0
        """The absolute gap at which the next round should come back for a full look."""
        self._history: list[tuple[float, float]] = []

    def is_close(self, primal: float, dual: float, met: float = 0.0) -> bool:
        """Note new bounds. If they meet the goal, it tightens, in case the caller's check refuses them.

        The gap that the last sweep `met` on its way overstates theirs, and the next aim allows for as much.
        """
        gap = (primal - dual) / max(abs(primal), abs(dual), _TINY)
        self.bounds = primal, dual
        self._history.append((self.work, gap))
        close = gap <= self.goal
        if close:
            self.goal = gap / 3
        overstated = min(max(1.0, 0.7 * met / max(primal - dual, _TINY)), 30.0)
        self.aim = overstated * max(self.goal, 0.002 * gap) * abs(dual)
        return close

    def is_hopeless(self, passes: float) -> bool:
        """Whether the gap, falling as it did in the latter half of the work, needs over `passes` more."""
        best = min(gap for _, gap in self._history)
        if not best > 1e-15:
            return True
        if self.work < passes / 5:
            return False
        earlier = min((gap for work, gap in self._history if work <= self.work / 2), default=np.inf)
        needed, rate = np.log(best / self.goal), np.log(earlier / best) / (self.work / 2 + _TINY)
        return bool(self.work > 2 * passes or not needed < rate * passes)
