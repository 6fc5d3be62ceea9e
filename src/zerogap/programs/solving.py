"""Solving a program: outside solvers propose, and the check decides.

Attempts run from the cheapest to the most careful, and stop at the first answer that the check accepts with
room to spare. A claim that there is no optimum starts a search for the ray that would prove it.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from zerogap.arrays import Array
from zerogap.certificate import Status
from zerogap.errors import InputError
from zerogap.programs import check, rays
from zerogap.programs.engines import Answer
from zerogap.programs.engines.highs import LITERAL, TIGHT, LinearSolver
from zerogap.programs.engines.interior import run_clarabel, run_piqp
from zerogap.programs.polish import polished_points
from zerogap.programs.program import Program
from zerogap.programs.scaling import Scaled
from zerogap.programs.solution import Solution

_SPARE = 1e-7
_ROUNDING = 1e-10
_EXACT = 1e-12
_CHEAP_TO_POLISH = 2000
"""Up to this many rows and variables, an interior answer is polished even if it already passes."""


def solve(program: Program, *, time_limit: float | None = None) -> Solution:
    """Solve an LP or convex QP. The status comes from a check of the answer, never from a solver's word.

    After `time_limit` seconds no further work starts, and the best answer so far is returned.
    """
    if not isinstance(program, Program):
        raise TypeError(
            f"solve needs a Program, not {type(program).__name__}; see Program.read and Program.from_model"
        )
    if time_limit is not None and not time_limit > 0:
        raise InputError(f"time_limit must be a positive number of seconds, not {time_limit}")
    if check.has_crossed_bounds(program):
        return Solution.infeasible(program, np.zeros(program.n_rows))
    return _Search(program, time.monotonic() + (time_limit or np.inf)).run()


class _Search:
    def __init__(self, program: Program, deadline: float) -> None:
        self.program = program
        self.deadline = deadline
        self.best: Solution | None = None
        self.error = np.inf
        self.is_in_doubt = False

    def run(self) -> Solution:
        p = self.program
        for attempt, answer in enumerate(self.attempts()):
            # The simplex method's second attempt resumes from the first, so it costs next to nothing.
            enough = _ROUNDING if p.is_linear and attempt == 0 else _SPARE
            if answer.claim in (Status.infeasible, Status.unbounded):
                if proof := self.proof_from(answer):
                    return proof
                self.is_in_doubt |= p.is_linear
            elif answer.x is not None and answer.y is not None:
                error = self.consider(answer)
                if not p.is_linear and error < 1e-2:
                    self.polish(answer, error)
                if p.is_linear and error > 1e-2 and (proof := self.infeasible or self.unbounded):
                    return proof
                if (
                    self.best
                    and self.error <= enough
                    and answer.claim == Status.optimal
                    and not self.is_in_doubt
                ):
                    return self.best
            if time.monotonic() >= self.deadline:
                break
        # Residuals are relative, so an iterate that ran off to infinity can look small. A ray overrules it.
        return self.infeasible or self.unbounded or self.settle()

    def attempts(self) -> Iterator[Answer]:
        p, deadline = self.program, self.deadline
        plain = Scaled.plain(p)
        if p.n_variables == 0:
            yield Answer(Status.inaccurate, np.zeros(0), np.zeros(p.n_rows))
        elif p.is_linear:
            solver = LinearSolver(plain.program, deadline)
            yield plain.restore(solver.run())
            yield plain.restore(solver.run(**TIGHT))
            for scaled, method in ((self.balanced, "simplex"), (plain, "ipm")):
                solver = LinearSolver(scaled.program, deadline, **LITERAL)
                yield scaled.restore(solver.run(solver=method, presolve="off"))
                yield scaled.restore(solver.run(**TIGHT))
        else:
            yield plain.restore(run_piqp(plain.program, deadline, eps_abs=1e-9, eps_rel=1e-10))
            careful = {"tol_feas": 1e-12, "tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11}
            yield plain.restore(run_clarabel(plain.program, deadline, **careful))
            # Both solvers soften the rows by a fixed amount. Larger rows feel that less.
            for row_size in (2.0**10, 1.0, 2.0**20):
                scaled = Scaled.balanced(p, row_size)
                yield scaled.restore(run_piqp(scaled.program, deadline, eps_abs=1e-10, eps_rel=1e-12))
                yield scaled.restore(
                    run_clarabel(scaled.program, deadline, equilibrate_enable=False, **careful)
                )

    @cached_property
    def balanced(self) -> Scaled:
        return Scaled.balanced(self.program)

    def consider(self, answer: Answer) -> float:
        assert answer.x is not None
        assert answer.y is not None
        solution = Solution.at(self.program, answer.x, answer.y, basis=answer.basis)
        error = check.worst_error(solution.certificate)
        if error < self.error:
            self.best, self.error = solution, error
        return error

    def polish(self, answer: Answer, error: float) -> None:
        p = self.program
        if error <= _SPARE and p.n_variables + p.n_rows > _CHEAP_TO_POLISH:
            return
        scaled = self.balanced
        x, y = answer.x / scaled.columns, answer.y * scaled.weight / scaled.rows
        for point in polished_points(scaled.program, x, y, rounds=2 if error <= _SPARE else 6):
            self.consider(scaled.restore(Answer(Status.optimal, *point)))
            if self.error <= _EXACT or time.monotonic() >= self.deadline:
                return

    def proof_from(self, answer: Answer) -> Solution | None:
        p = self.program
        if answer.claim == Status.infeasible:
            ray = rays.clean_farkas_ray(p, answer.y)
            return (self.infeasible or self.unbounded) if ray is None else Solution.infeasible(p, ray)
        return (
            self.unbounded_along(rays.clean_improving_ray(p, answer.x)) or self.unbounded or self.infeasible
        )

    @cached_property
    def infeasible(self) -> Solution | None:
        ray = rays.find_farkas_ray(self.program, self.deadline)
        return None if ray is None else Solution.infeasible(self.program, ray)

    @cached_property
    def unbounded(self) -> Solution | None:
        return self.unbounded_along(rays.find_improving_ray(self.program, self.deadline))

    @cached_property
    def feasible_point(self) -> Array | None:
        return rays.find_feasible_point(self.program, self.deadline)

    def unbounded_along(self, ray: Array | None) -> Solution | None:
        if ray is None:
            return None
        self.is_in_doubt = True
        x = self.feasible_point
        return None if x is None else Solution.unbounded(self.program, x, ray)

    def settle(self) -> Solution:
        """The best answer found, when none passed with room to spare."""
        if self.best is None:
            return Solution.unsolved(self.program)
        if self.is_in_doubt and self.error > _EXACT:
            # There were signs of no optimum, and a program that just misses one has points within tolerance.
            return replace(self.best, certificate=replace(self.best.certificate, status=Status.inaccurate))
        return self.best
