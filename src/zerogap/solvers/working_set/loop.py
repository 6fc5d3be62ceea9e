"""The outer loop, written once for every backend and every kernel model.

descend, in float32 where that is bounded, until each problem believes itself solved
audit in float64
resume the problems that fail from the audited values, with stronger means each time they do not improve
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from zerogap.arrays import Array
from zerogap.backends.base import Blocks, Gram, Newton, Product
from zerogap.backends.rounding import PESSIMISM
from zerogap.checking.audit import Audit
from zerogap.checking.batch import Batch
from zerogap.checking.kkt import FEASIBILITY
from zerogap.runtime.limits import Limits
from zerogap.solvers.working_set import rounds
from zerogap.solvers.working_set.escalation import Failures
from zerogap.solvers.working_set.levels import MAX_DEPTH, empty_levels
from zerogap.solvers.working_set.rounds import BLOCK, REFRESH, SETTLED
from zerogap.solvers.working_set.selection import selection_scratch
from zerogap.solvers.working_set.snapping import snap_if_all_bounded


@dataclass(frozen=True)
class Settings:
    tol: float
    limits: Limits
    cache_bytes: float
    """The memory for a batch's kept columns, and for one block."""
    polish: bool = False
    """Solve each problem whole, in float64, to machine precision."""
    shrinking: bool = True
    is_hopeless: Callable[[Array], Any] | None = None
    """Says from a batch's coefficients that, having failed an audit, it is not worth more work."""


@dataclass(frozen=True)
class Solution:
    beta: Array
    thresholds: Array
    verdicts: Array
    steps: Array


def solve(
    gram: Gram, batch: Batch, start: Array, settings: Settings, names: Array, spent: Array | None = None
) -> Solution:
    """Solve each problem from the feasible `start`, on which `spent` steps have been spent already.

    Progress is reported under the problems' `names`.
    """
    solver, audit = _Solver(gram, batch, settings, names), Audit(gram, batch, settings.tol)
    solver.move_to(start)
    solver.progress["steps"] = 0 if spent is None else spent
    if not start.any():
        solver.start_on_samples()
    solver.run(audit, trusting=False)
    return Solution(solver.beta, audit.thresholds, audit.verdicts, solver.progress["steps"])


def estimate(
    gram: Gram, batch: Batch, beta: Array, variants: Iterable[tuple[Batch, Array]], settings: Settings
) -> Iterator[tuple[Array, Array, Array]]:
    """Solve variants of a batch with other bounds, each from its own start near the batch's solution `beta`.

    Yields each one's (β, every slot's value, thresholds). They share the values of `beta` and any kept
    columns, and are audited only where the solver itself is in doubt.
    """
    solver = _Solver(gram, batch, settings, np.empty(0, np.int64))
    solver.move_to(beta)
    solved = [array.copy() for array in solver.iterate]
    for solver.batch, start in variants:
        for array, saved in zip(solver.iterate, solved, strict=True):
            array[:] = saved
        solver.move_to(start)
        solver.run(Audit(gram, solver.batch, settings.tol), trusting=True)
        yield (
            solver.beta,
            solver.values,
            np.column_stack([solver.progress[name] for name in rounds.THRESHOLDS]),
        )


class _Solver:
    def __init__(self, gram: Gram, batch: Batch, settings: Settings, names: Array) -> None:
        self.gram, self.batch, self.settings, self.names = gram, batch, settings, names
        self.is_heard = settings.limits.verbose and len(names) > 0
        slots, variables, problems = len(batch.rows), len(batch.target), batch.problems
        self.beta = np.zeros(variables)
        self.values, self.errors = np.zeros(slots), np.zeros(slots)
        counts, sides = batch.bounds[1:] - batch.bounds[:-1], variables // slots
        self.iterate: tuple[Array, ...] = self.beta, self.values, self.errors, np.zeros(variables, np.int32)
        self.inner, self.parents, self.starts, self.sizes = empty_levels(batch.bounds, sides)
        self.marks = np.empty((problems, MAX_DEPTH, 2))
        self.progress = np.zeros(problems, rounds.PROGRESS)
        self.failures: dict[int, Failures] = {}
        self.scratch = selection_scratch(int(counts.max()) * sides)
        self.chosen = np.empty(variables, np.int64), np.empty(variables, np.int64)
        self.blocks, self.product = (
            Blocks.empty(problems, variables),
            Product.empty(problems, slots, variables),
        )
        self.target_slots, self.source_slots = np.empty((2, variables + 1), np.int64)
        self.columns = None if settings.polish else gram.column_cache(counts, settings.cache_bytes)

    def move_to(self, start: Array) -> None:
        """Begin afresh at `start`. Every slot must be awake."""
        batch, progress, polish, counts = self.batch, self.progress, self.settings.polish, self.sizes[:, 0]
        precise = polish or not self.gram.suits_single
        outer = *batch[2:6], self.beta, self.iterate[3], batch.rows, self.values, self.errors
        self.stack: Any = outer, self.inner, self.parents, self.starts, self.sizes
        progress.view(np.uint8).fill(0)
        self.failures.clear()
        progress["goal"] = 0.0 if polish else 0.8 * self.settings.tol
        whole = counts <= (counts if polish else self.gram.newton_slots)
        progress["precise"], progress["newton"] = precise, whole
        progress["least_block"] = np.where(whole, 4 * counts, self.gram.least_block)
        progress["widest_cushion"] = 0.0 if batch.inclusive else batch.half_width / 2
        progress["round_limit"] = 1000 + counts // 16
        if not (start.any() or self.beta.any()):
            return
        start = batch.without_overlap(start)
        change, slots = batch.net(start - self.beta), np.arange(len(batch.rows))
        self._add(
            batch.product(slots, change), np.arange(batch.problems), slots, change.nonzero()[0], precise
        )
        self.beta[:] = start
        gains = (start * batch.target).reshape(-1, len(slots)).sum(axis=0) - batch.net(
            start
        ) * self.values / 2
        progress["dual"] = np.add.reduceat(gains, batch.bounds[:-1])

    def start_on_samples(self) -> None:
        if self.settings.shrinking and not self.progress["newton"].all() and self.columns is None:
            rounds.push_samples(self.stack, self.progress, self.gram.least_level, self.scratch)

    def run(self, audit: Audit, trusting: bool) -> None:
        """`trusting` spares the audit to the problems that reach their goal without trouble."""
        progress, pending = self.progress, np.arange(self.batch.problems)
        while len(pending):
            precise = progress["precise"][pending]
            self.descend(pending[~precise], precise=False)
            self.descend(pending[precise], precise=True)
            if trusting:
                pending = pending[
                    (progress["stalled"] | (progress["rounds"] >= progress["round_limit"]))[pending]
                ]
                if not len(pending):
                    return
            self.submit(pending, audit)
            failed = pending[~audit.passed[pending]].tolist()
            pending = np.array([p for p in failed if self.escalate(p, audit.verdicts[p])], np.int64)

    def descend(self, problems: Array, precise: bool) -> None:
        """Run rounds until every slot of these problems is awake and none has anything left to do."""
        gram, progress, limits, arrays = self.gram, self.progress, self.settings.limits, tuple(self.batch)
        value_cost, actions, blocks = gram.nanoseconds(precise), progress["action"], tuple(self.blocks)
        # The active-set method keeps a factor as large as the block.
        largest = max(64, int(math.sqrt(self.settings.cache_bytes / (16 if precise else 4))))
        largest = min(largest, gram.largest_block)
        if self.settings.polish:
            largest = 2 * len(self.beta)
        while len(problems):
            shrinking = self.settings.shrinking and (precise or self.columns is None)
            least_level = gram.least_level if shrinking else len(self.values)
            settings = self.settings.tol, limits.max_iter, largest, least_level, limits.expired()
            made = rounds.plan(
                arrays, self.stack, self.marks, progress, problems, settings, self.scratch, blocks,
                self.chosen
            )  # fmt: skip
            todo = actions[problems]
            if self.is_heard:
                duals = progress["dual"][problems]
                self._report(problems, duals + progress["gap"][problems], duals)
            if not todo.any():
                return
            used = self.blocks.bounds[made]
            residual = self.blocks.residual[:used].copy()
            if made:
                self._solve_blocks(problems[todo == BLOCK], precise)
            rounds.commit(
                self.stack, progress, problems, blocks, self.chosen, residual, value_cost,
                tuple(self.product), (self.target_slots, self.source_slots)
            )  # fmt: skip
            self._update(problems, precise)
            if todo.max() == REFRESH:
                self._refresh(problems[todo == REFRESH])
            problems = problems[todo != SETTLED]

    def _solve_blocks(self, problems: Array, precise: bool) -> None:
        blocks, own = (
            self.blocks._replace(bounds=self.blocks.bounds[: len(problems) + 1]),
            self.progress[problems],
        )
        rows = self.chosen[1][: blocks.bounds[-1]]
        newton = None
        if precise and own["newton"].any():
            budgets = np.minimum(self.settings.limits.max_iter - own["steps"], 100_000) * own["newton"]
            newton = Newton(own["newton_goal"].copy(), budgets)
        self.gram.solve_blocks(rows, blocks, precise, newton, self.settings.limits.stop)

    def _update(self, problems: Array, precise: bool) -> None:
        targets, target_bounds, sources, source_bounds, weights = self.product
        size, count = target_bounds[len(problems)], source_bounds[len(problems)]
        if size:
            cut = slice(len(problems) + 1)
            product = Product(
                targets[:size], target_bounds[cut], sources[:count], source_bounds[cut], weights[:count]
            )
            self._add(product, problems, self.target_slots[:size], self.source_slots[:count], precise)

    def _add(self, product: Product, problems: Array, targets: Array, sources: Array, precise: bool) -> None:
        """Add a product to the values. `targets` and `sources` are its slots."""
        result = None
        if self.columns is not None and not precise:
            result = self.columns.multiply(product, problems, sources)
            self.columns = None if result is None else self.columns
        result, factor = result or self.gram.multiply(product, precise), PESSIMISM if precise else 1.0
        rounds.absorb(self.stack, self.progress, problems, product.target_bounds, targets, result, factor)

    def _refresh(self, problems: Array) -> None:
        """Clear float32's accumulated error from the active slots, where it has come near the goal."""
        sides = len(self.beta) // len(self.values)
        for problem, depth in zip(problems.tolist(), self.progress["depth"][problems].tolist(), strict=True):
            (first, *starts), sizes = self.starts[problem, : depth + 1], self.sizes[problem]
            places = np.arange(first, first + sizes[0])
            net, slots, previous = self.beta.reshape(sides, -1)[:, places].sum(axis=0), places - first, first
            for start, size in zip(starts, sizes[1:], strict=False):
                places = np.arange(start, start + size)
                slots, previous = slots[self.parents[places] - previous], start
                net[slots] = self.inner[4].reshape(sides, -1)[:, places].sum(axis=0)
            rows, values, errors = self.stack[depth > 0][6:]
            places, support = places[errors[places] > 0.1 * PESSIMISM * self.settings.tol], net.nonzero()[0]
            product = Product.single(rows[places], self.batch.rows[first + support], net[support])
            values[places], noise = self.gram.multiply(product, True)
            errors[places] = noise * PESSIMISM

    def submit(self, problems: Array, audit: Audit) -> None:
        """Have these problems audited. Float64 values carry no true bound, so none of them is trusted."""
        self.beta[:] = self.batch.without_overlap(self.beta)
        precise = problems[self.progress["precise"][problems]]
        if len(precise):
            self.errors[self.batch.slots(precise)] = np.inf
        if not self.failures:
            batch = self.batch
            if snap_if_all_bounded(batch.bounds, self.beta, batch.lower, batch.upper, problems):
                self.errors[batch.slots(problems)] = np.inf
        exact = audit.run(problems, self.beta, self.values, self.errors, self.progress["cushion"].copy())
        self.errors[exact] *= PESSIMISM
        if self.is_heard:
            self._report(problems, audit.verdicts["primal"][problems], audit.verdicts["dual"][problems])

    def _report(self, problems: Array, primals: Array, duals: Array) -> None:
        for name, primal, dual in zip(
            self.names[problems].tolist(), primals.tolist(), duals.tolist(), strict=True
        ):
            self.settings.limits.report(name, primal, dual, self.settings.tol)

    def escalate(self, problem: int, verdict: np.void) -> bool:
        """Prepare a problem that failed its audit for another descent. False if it must be given up."""
        limits = self.settings.limits
        if limits.expired() or self.progress["steps"][problem] >= limits.max_iter:
            return False
        if self.settings.is_hopeless is not None and self.settings.is_hopeless(self.batch.net(self.beta)):
            return False
        failures = self.failures.setdefault(problem, Failures())
        if verdict["dual_infeasibility"] > FEASIBILITY and failures.may_start_afresh():
            self._restore_totals(problem)
            return True
        return failures.escalate(self.progress[problem], verdict, self.settings.tol, self.sizes[problem, 0])

    def _restore_totals(self, problem: int) -> None:
        """Multipliers that were once huge leave their rounding in the sums, which no step changes."""
        batch, change = self.batch, np.zeros(len(self.beta))
        slots = batch.slots(np.array([problem]))
        variables = batch.variables(slots)
        for which in np.unique(batch.group[variables]):
            own = variables[batch.group[variables] == which]
            beta, missing = self.beta[own], batch.totals[problem, which] - self.beta[own].sum()
            rooms = batch.upper[own] - beta if missing > 0 else beta - batch.lower[own]
            i = own[np.minimum(rooms, np.abs(beta)).argmax()]
            moved = np.clip(self.beta[i] + missing, batch.lower[i], batch.upper[i])
            change[i], self.beta[i] = moved - self.beta[i], moved
        self.progress["precise"][problem] = True
        self.values[slots] += self.gram.multiply(batch.product(slots, change), True)[0]
