"""Which method solves a `LinearProblem`, and what takes over when it falls short.

Methods that factorise are indifferent to C and to scaling, so they go first wherever they are cheap.
Otherwise coordinate descent runs until it is done or too slow, and then conjugate gradients, for about as
long as factorising would take. The caller checks each candidate and stops asking once one passes.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from zerogap.solvers.linear.descent import descend
from zerogap.solvers.linear.design import Design
from zerogap.solvers.linear.interior import solve_interior
from zerogap.solvers.linear.newton import minimise, rescaled
from zerogap.solvers.linear.normal import factor_cost, step_cost
from zerogap.solvers.linear.problem import SMALL, LinearProblem, Solution
from zerogap.solvers.linear.rotation import Basis, bases, narrowing_cost
from zerogap.solvers.linear.run import Run
from zerogap.solvers.linear.screening import solve_hinge


def solve_euclidean(problem: LinearProblem, start: Solution, run: Run) -> Iterator[Solution]:
    """Candidates, from the cheapest to the most robust. The problem has no shift."""
    design = problem.design
    passes = factorising_cost(design, problem.smooth) / design.pass_cost
    if passes > 40 and passes * design.pass_cost > 3e6:
        for solution in descend(problem, start, run, min(passes / 3, 150 if problem.smooth else 1500)):
            yield solution
        start = solution
        if passes > 3000:
            yield from by_conjugate_gradients(problem, start, run, int(min(5000, passes / 100)))
    if passes < np.inf:
        for basis in bases(design, problem.features, run):
            yield from _by_factorising(problem, basis, start, run)


def factorising_cost(design: Design, smooth: bool) -> float:
    """Rough nanoseconds for a whole solve that factorises."""
    size, width = design.shape
    if size < width:
        return narrowing_cost(design) + (30 if smooth else 80) * factor_cost(size)
    return (2 if smooth else 8) * step_cost(design) + (10 if smooth else 50) * factor_cost(width)


def _by_factorising(problem: LinearProblem, basis: Basis, start: Solution, run: Run) -> Iterator[Solution]:
    rotated, beta = basis.design is not problem.design, start.beta
    problem = replace(problem, design=basis.design, shift=np.zeros(basis.design.shape[1]))
    w = problem.weights(beta) if rotated else start.w
    small = basis.design.entries <= SMALL
    if problem.smooth:
        gap = 0.0 if small else run.tol / 2
        solution = minimise(
            problem, 1 / problem.ridge, Solution(w, np.zeros_like(beta)), run, steps=60, gap=gap
        )
    else:
        solution = solve_hinge(problem, Solution(w, beta), run, exact=small)
    yield Solution(basis.lift(solution.w), solution.beta)
    # An interior w keeps clear of the margin, where a huge C would magnify the rounding of an exact one.
    for gap in (run.tol / 4, run.tol / 1000):
        if not run.stopped:
            solution = solve_interior(problem, gap, run, decide=False)
            yield Solution(basis.lift(solution.w), solution.beta)


def by_conjugate_gradients(
    problem: LinearProblem, start: Solution, run: Run, steps: int
) -> Iterator[Solution]:
    """The method of multipliers: each round is tethered to the last one's β, ever more loosely.

    Without the tether, a large C would have Newton's method find the support vectors a few at a time.
    """
    solution, gap = start, 0.01
    typical = np.abs(start.beta).sum() / max(1, np.count_nonzero(start.beta)) or 1 / problem.reach
    tether = problem.target_scale / (10 * typical)
    for _ in range(80):
        if run.stopped or steps <= 0:
            break
        stiffness = 1 / (problem.ridge + tether)
        centre = Solution(solution.w, tether * stiffness * solution.beta)
        inner = replace(run, iterations=0)
        solution = minimise(problem, stiffness, centre, inner, steps=200, gap=gap, factorising=False)
        steps -= inner.iterations
        residual = problem.residual(solution.w)
        problem.restore_sums(solution.beta, residual)
        w, primal = rescaled(problem, solution.w, residual)
        dual = problem.dual(solution.beta, problem.weights(solution.beta))
        run.count((primal, dual))
        reached = (primal - dual) / max(abs(primal), abs(dual), 1e-300)
        if reached <= run.tol:
            yield Solution(w, solution.beta)
        gap = max(1e-22, min(gap / 2, 0.03 * (reached if reached > run.tol else reached**2)))
        tether /= 3.0 if inner.iterations <= 20 else 1.2
    yield solution
