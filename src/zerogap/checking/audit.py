"""The check itself: recompute in float64 whatever a true error bound cannot clear, then judge."""

import numpy as np

from zerogap.arrays import Array
from zerogap.backends.base import Gram
from zerogap.certificate import Certificate, Status
from zerogap.checking import kkt
from zerogap.checking.batch import Batch


class Audit:
    """The thresholds and verdicts of a batch's problems."""

    def __init__(self, gram: Gram, batch: Batch, tol: float) -> None:
        self.gram, self.batch, self.tol = gram, batch, float(tol)
        self.thresholds = np.zeros((batch.problems, 2))
        self.verdicts = np.zeros(batch.problems, kkt.VERDICT)

    def run(self, problems: Array, beta: Array, values: Array, errors: Array, cushions: Array) -> Array:
        """Judge `problems` from estimated values with true error bounds, infinite where nothing is known.

        Every support vector and every doubtful slot is recomputed in place, its error becoming the float64
        noise. Returns a mask of those slots.
        """
        arrays, ledger = tuple(self.batch), (values, errors, np.zeros(len(values), np.bool_))
        doubtful = np.empty(len(values) + 1, np.int64)
        while count := kkt.place_thresholds(
            arrays, beta, ledger, problems, cushions, self.thresholds, doubtful
        ):
            slots = doubtful[:count]
            values[slots], errors[slots] = self.gram.multiply_for_check(
                self.batch.product(slots, beta), self.tol
            )
            ledger[2][slots] = True
        kkt.judge(arrays, beta, ledger, problems, self.thresholds, self.tol, self.verdicts)
        return ledger[2]

    def judge_exact(self, beta: Array, values: Array, noise: Array, thresholds: Array) -> None:
        """Judge a finished model at its own thresholds, from float64 values for every slot."""
        self.thresholds, problems = thresholds, np.arange(self.batch.problems)
        ledger = values, noise, np.ones(len(values), np.bool_)
        kkt.judge(tuple(self.batch), beta, ledger, problems, thresholds, self.tol, self.verdicts)

    @property
    def passed(self) -> Array:
        return np.asarray(self.verdicts["kkt_holds"] & self.verdicts["gap_closed"])


def blank_verdicts(problems: int) -> Array:
    """The verdicts of problems with nothing to solve, whose optimum is β = 0."""
    verdicts = np.zeros(problems, kkt.VERDICT)
    verdicts["kkt_holds"] = verdicts["gap_closed"] = True
    return verdicts


def certificates(verdicts: Array, convex: bool) -> list[Certificate]:
    """`convex` says that the kernel is known to be positive semidefinite, without which a gap bounds nothing."""
    sound = verdicts["kkt_holds"] & verdicts["gap_closed"] if convex else verdicts["kkt_holds"]
    statuses = Status.inaccurate, Status.optimal if convex else Status.stationary
    figures = (verdicts[name].tolist() for name in kkt.FIGURES)
    return list(map(Certificate, map(statuses.__getitem__, sound.tolist()), *figures))
