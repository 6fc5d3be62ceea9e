"""HiGHS, for the linear part of a program."""

import time
from typing import Any

import highspy
import numpy as np

from zerogap.arrays import Array
from zerogap.certificate import Status
from zerogap.programs.engines import Answer
from zerogap.programs.program import Program

TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
LARGE = 20_000
"""The non-zeros from which an LP counts as large."""
BASIC = highspy.HighsBasisStatus.kBasic.value
LITERAL = {"infinite_bound": np.inf, "infinite_cost": np.inf}

_CLAIMS = {
    highspy.HighsModelStatus.kOptimal: Status.optimal,
    highspy.HighsModelStatus.kInfeasible: Status.infeasible,
    highspy.HighsModelStatus.kUnbounded: Status.unbounded,
    highspy.HighsModelStatus.kUnboundedOrInfeasible: Status.unbounded,
}


def configured(**options: Any) -> Any:
    """A silent HiGHS that keeps as many coefficients as it can."""
    highs = highspy.Highs()  # type: ignore[no-untyped-call]
    defaults = {"output_flag": False, "small_matrix_value": 1e-12, "large_matrix_value": np.inf}
    for name, value in (defaults | options).items():
        highs.setOptionValue(name, value)
    return highs


class LinearSolver:
    """An LP held by HiGHS. Each `run` starts from the basis that the last one left."""

    def __init__(self, p: Program, deadline: float = np.inf, **options: Any) -> None:
        self.highs = configured(**options)
        self._deadline = deadline
        # On large programs an interior point with crossover reaches a vertex several times sooner.
        self._method = "ipm" if p.n_rows >= 1500 and p.A.nnz >= LARGE else "simplex"
        A, n = p.A, p.n_variables
        sizes = n, p.n_rows, A.nnz, int(highspy.MatrixFormat.kRowwise), int(highspy.ObjSense.kMinimize)
        vectors = p.sense * p.c, p.lower, p.upper, p.row_lower, p.row_upper
        status = self.highs.passModel(
            *sizes, 0.0, *vectors, A.indptr, A.indices, A.data, np.zeros(n, np.int32)
        )
        self._is_loaded = status != highspy.HighsStatus.kError

    def run(self, **options: Any) -> Answer:
        highs = self.highs
        remaining = self._deadline - time.monotonic()
        if not self._is_loaded or remaining <= 0:
            return Answer(Status.inaccurate)
        limits = {
            "time_limit": highs.getRunTime() + remaining,
            "ipm_iteration_limit": 300,
            # Far more pivots than any solvable program takes, so that cycling ends.
            "simplex_iteration_limit": min(10_000 + 50 * (highs.getNumRow() + highs.getNumCol()), 2**31 - 1),
        }
        for name, value in {"solver": self._method, **limits, **options}.items():
            highs.setOptionValue(name, value)
        self._method = "simplex"
        highs.run()
        claim = _CLAIMS.get(highs.getModelStatus(), Status.inaccurate)
        if claim in (Status.infeasible, Status.unbounded):
            return Answer(claim, *self._rays(claim))
        solution = highs.getSolution()
        if not (solution.value_valid and solution.dual_valid):
            return Answer(Status.inaccurate)
        basis = self._basis() if claim == Status.optimal else None
        return Answer(claim, np.array(solution.col_value), np.array(solution.row_dual), basis)

    def tighten(self) -> Answer:
        """Resume at the finest tolerances. That takes a few pivots, or else rounding makes it wander."""
        pivots = max(200, self.highs.getInfo().simplex_iteration_count)
        return self.run(simplex_iteration_limit=pivots, **TIGHT)

    def start_from(self, codes: Array) -> None:
        """Take the basis of an earlier answer."""
        basis, statuses = highspy.HighsBasis(), [highspy.HighsBasisStatus(code) for code in codes.tolist()]
        basis.col_status, basis.row_status = (
            statuses[: self.highs.getNumCol()],
            statuses[self.highs.getNumCol() :],
        )
        self.highs.setBasis(basis)
        self._method = "simplex"

    def _rays(self, claim: Status) -> tuple[Array | None, Array | None]:
        """Only a ray that is already there: HiGHS's own search for one is slower than ours."""
        if claim == Status.infeasible and self.highs.getDualRayExist()[1]:
            return None, self.highs.getDualRay()[2]
        if claim == Status.unbounded and self.highs.getPrimalRayExist()[1]:
            return self.highs.getPrimalRay()[2], None
        return None, None

    def _basis(self) -> Array | None:
        # Not getBasicVariables, which crashes after some interior-point runs.
        basis = self.highs.getBasis()
        return (
            np.array([status.value for status in basis.col_status + basis.row_status], np.int8)
            if basis.valid
            else None
        )
