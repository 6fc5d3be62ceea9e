"""Which method solves a `MulticlassProblem`, and what takes over when it falls short."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from zerogap.solvers.linear.multiclass.descent import descend
from zerogap.solvers.linear.multiclass.interior import solve_interior
from zerogap.solvers.linear.multiclass.newton import by_multipliers
from zerogap.solvers.linear.multiclass.problem import MulticlassProblem
from zerogap.solvers.linear.normal import factor_cost
from zerogap.solvers.linear.problem import Solution
from zerogap.solvers.linear.rotation import bases, narrowing_cost
from zerogap.solvers.linear.run import Run


def solve_multiclass(problem: MulticlassProblem, start: Solution, run: Run) -> Iterator[Solution]:
    """Candidates, from the cheapest to the most robust."""
    design, (size, classes) = problem.design, problem.own.shape
    wide = size < problem.features
    gram_cost = size**3 / 50 if wide else design.gram_cost
    forming, factoring = classes**2 / 2 * (gram_cost + 2e4), factor_cost(classes * min(design.shape))
    narrowing = narrowing_cost(design) if wide else 0.0
    small = 25 * (forming + factoring) + narrowing <= 2e7
    if not small:
        passes = (40 * (factoring + gram_cost + classes**2 * 5e3) + narrowing) / (classes * design.pass_cost)
        # On rows that cannot be separated, descent needs many times C·‖a‖² sweeps. It then only finds a start.
        slow = size > 20 * problem.features and 5 * problem.reach * problem.costs.mean() > passes
        for solution in descend(problem, start, run, 0 if slow else passes):
            yield solution
        # Newton's method takes more steps than the interior point's, and saves only on forming the matrix.
        if not wide and forming > factoring:
            yield from by_multipliers(problem, solution, run)
    if factoring < np.inf:
        for basis in bases(design, problem.features, run):
            features = basis.design.shape[1] - (design.shape[1] - problem.features)
            gap = min(run.tol / 2, 1e-12) if small else run.tol / 2
            solution = solve_interior(replace(problem, design=basis.design, features=features), gap, run)
            yield Solution(np.array([basis.lift(w) for w in solution.w]), solution.beta)
