"""One round for each problem of a batch: decide what it does next, and turn the outcome into a product.

A round either solves a dense block of the active variables and updates the active values, or wakes the
slots frozen by the innermost level.
"""

from typing import Any

import numpy as np

from zerogap.arrays import EPSILON, Array
from zerogap.backends.rounding import PESSIMISM
from zerogap.checking.kkt import survey
from zerogap.runtime.jit import compiled, helper
from zerogap.runtime.simd import at
from zerogap.solvers.working_set.levels import list_changes, push, urgency_cut
from zerogap.solvers.working_set.selection import choose_block, rate

SETTLED, BLOCK, WAKE, REFRESH = range(4)

THRESHOLDS = ("first_threshold", "second_threshold")
PROGRESS = np.dtype(
    [
        (name, np.float64)
        for name in (
            "goal",
            "cushion",
            "widest_cushion",
            "dual",
            "gap",
            "violation",
            "worst",
            "work",
            *THRESHOLDS,
        )
    ]
    + [
        (name, np.int64)
        for name in (
            "action",
            "depth",
            "samples",
            "strain",
            "free",
            "bounded",
            "steps",
            "blocks",
            "rounds",
            "round_limit",
            "least_block",
        )
    ]
    + [(name, np.bool_) for name in ("precise", "newton", "idle", "stalled")],
    align=True,
)
"""One problem's state. `goal` is the violation to reach, and `work` counts kernel values so far.

`samples` is how many outer levels are random samples, and `strain` the steps since a block last met its goal.
"""

_FALL = 0.1
"""A block, or a level, is left once its violation has fallen to this part of what it was."""
_LEVEL_SHARE = 1 / 3
_STEPS_PER_VARIABLE = 12
"""A block that is slow to solve returns this often for news from outside it."""


@helper(allocates=False)
def _tighten(own: Any, tol: float, unit: float, plain_gap: float, mass: float) -> bool:
    """The violation is small enough but the gap is not. Returns whether the cushion has changed."""
    wanted = 0.9 * tol * abs(own.dual)
    if own.gap > 8 * wanted and own.gap > 30 * plain_gap and min(own.widest_cushion, wanted) > 0:
        # A large C magnifies the least shortfall of a margin, so aim a little beyond the margins.
        # That itself adds the cushion times Σ|β| to the gap.
        own.goal = min(own.goal, tol / 8, own.widest_cushion / unit, wanted / (3 * mass * unit))
        own.cushion = own.goal * unit
        return True
    if own.gap > wanted:
        own.goal = own.violation / unit * max(0.8 * wanted / own.gap, 0.1)
    return False


@helper(allocates=False)
def _waking_pays(own: Any, mark: Array, frozen: int, changed: int, goal: float) -> bool:
    """Whether the work done behind the frozen slots' backs now exceeds the cost of waking them."""
    # Near the goal they would only have to be woken again at once.
    return bool(own.work - mark[1] >= (1 if own.violation > 60 * goal else 8) * changed * frozen)


@helper(allocates=False)
def _write_block(
    batch: Any, iterate: Any, own: Any, thresholds: Any, chosen: Array, blocks: Any, made: int
) -> None:
    target, lower, upper, group = batch[2:6]
    beta, values = iterate[0], iterate[1]
    bounds, block_beta, block_residual, block_lower, block_upper, block_group = blocks[:6]
    for k in range(bounds[made], bounds[made + 1]):
        i = at(chosen, k)
        block_beta[k], block_lower[k], block_upper[k] = at(beta, i), at(lower, i), at(upper, i)
        block_group[k] = at(group, i)
        # Measured from the threshold, residuals keep their digits in float32.
        excess = at(target, i) - at(values, i - len(values) * (i >= len(values)))
        excess -= thresholds[1] if at(group, i) else thresholds[0]
        block_residual[k] = excess + (own.cushion if at(upper, i) > 0 else -own.cushion)


@compiled(allocates=False)
def plan(
    batch: Any,
    iterate: Any,
    stack: Any,
    marks: Array,
    progress: Array,
    problems: Array,
    settings: Any,
    scratch: Any,
    blocks: Any,
    chosen: Array,
) -> int:
    """Set each problem's action, and write the blocks to solve. Returns how many blocks there are."""
    tol, max_iter, largest_block, least_level, halted = settings
    bounds, group, relative, inclusive = batch[0], batch[5], batch[7], batch[8]
    beta, values, order, sizes = iterate[0], iterate[1], stack[0], stack[1]
    block_bounds, goals, budgets = blocks[0], blocks[6], blocks[7]
    made = np.int64(0)
    for problem in problems:
        own, first = progress[problem], bounds[problem]
        active = order[first : first + sizes[problem, own.depth]]
        groups = 1 + group[bounds[problem + 1] - 1 + len(beta) - len(values)]
        thresholds, own.violation, own.free, own.rounds = (0.0, 0.0), 0.0, 0, own.rounds + 1
        for which in range(groups):
            top, bottom, threshold, free = survey(batch, beta, values, active, which, own.cushion)
            thresholds = (thresholds[0] if which else threshold, threshold)
            own.violation, own.free = max(own.violation, top - bottom), own.free + free
        own.first_threshold, own.second_threshold = thresholds
        urgent, error, own.gap, plain_gap, mass = rate(
            batch, iterate, active, thresholds, own.cushion, scratch[0]
        )
        if inclusive:
            # This threshold will be raised until no free variable has a loss.
            own.gap = plain_gap = 2 * plain_gap
        unit = abs(thresholds[0] - thresholds[1]) / 2 if relative else 1.0
        own.action = REFRESH
        reached = own.violation <= own.goal * unit and own.cushion == 0 and not own.newton
        if reached and _tighten(own, tol, unit, plain_gap, mass):
            continue
        goal, noise = own.goal * unit, error / PESSIMISM * (4 if own.precise else 1)
        spent = halted or own.stalled or own.steps >= max_iter or own.rounds >= own.round_limit
        done = spent or not own.violation > max(goal, noise, 2 * EPSILON * abs(thresholds[0]))
        if done and not (spent or own.precise) and noise > 0.2 * tol * unit:
            # Rounding this near the goal would fail an audit that had no room to spare.
            own.goal = min(own.goal, tol / 2)
            continue
        mark = marks[problem, own.depth]
        own.worst = max(own.worst, own.violation)
        done |= own.samples > 0 and own.violation <= _FALL * own.worst
        if own.depth > own.samples and not done and own.violation <= _FALL * mark[0]:
            changed = list_changes(stack, problem, first, own.depth, beta, scratch[2], scratch[1])
            done = _waking_pays(own, mark, sizes[problem, own.depth - 1] - len(active), changed, goal)
        own.action = (WAKE if own.depth > 0 else SETTLED) if done else BLOCK
        if done:
            continue

        newcomers = min(urgent - own.free, largest_block // 2, max(own.free, len(active) // 20))
        size = min(largest_block, max(own.least_block, newcomers) + own.free + own.free // 10)
        keep = max(1.2 * urgent + 2.5 * own.free, size, least_level)
        while keep < 0.55 * len(active):
            if not push(
                stack, problem, first, own.depth, max(keep / len(active), _LEVEL_SHARE), beta, scratch
            ):
                break
            own.depth += 1
            marks[problem, own.depth, 0], marks[problem, own.depth, 1] = own.violation, own.work
            active = active[: sizes[problem, own.depth]]
        # A slot that its bounds fix has an urgency of −∞, and is never chosen.
        least = -1e300
        if 2 * size < len(active):
            least = max(least, urgency_cut(scratch, len(active), 1.5 * size / len(active)))
        crowded = urgent - own.free > 2 * size and own.bounded > own.free and not (own.newton or own.idle)
        wish = groups, size, least, 0.01 * own.violation if crowded else np.inf
        size = choose_block(
            batch, iterate, active, own, thresholds, wish, scratch, chosen[block_bounds[made] :]
        )
        block_bounds[made + 1] = block_bounds[made] + size
        _write_block(batch, iterate, own, thresholds, chosen, blocks, made)
        budgets[made] = min(
            max_iter - own.steps, 4 * size if own.newton else 2000 + _STEPS_PER_VARIABLE * size
        )
        # A block that holds nearly all that matters is worth solving deeply.
        fall = 0.0 if own.newton else _FALL / 20 if urgent < 1.2 * own.free and size > own.free else _FALL
        goals[made] = max(0.9 * goal, fall * own.violation)
        made += 1
    return int(made)


@compiled(allocates=False)
def commit(
    batch: Any,
    beta: Array,
    stack: Any,
    progress: Array,
    problems: Array,
    blocks: Any,
    chosen: Array,
    old_residual: Array,
    value_cost: float,
    product: Any,
    slots: Any,
) -> None:
    """Take the solved blocks' coefficients, pop the levels to wake, and write the product that follows."""
    bounds, rows, _, lower, upper = batch[:5]
    order, sizes = stack[0], stack[1]
    block_bounds, block_beta, block_residual, _, _, _, _, budgets, steps = blocks
    targets, target_bounds, sources, source_bounds, weights = product
    target_slots, source_slots = slots
    block = 0
    for index, problem in enumerate(problems):
        own, first, start = progress[problem], bounds[problem], source_bounds[index]
        count, low, high = 0, 0, 0
        if own.action == BLOCK:
            size = block_bounds[block + 1] - block_bounds[block]
            for k in range(block_bounds[block], block_bounds[block + 1]):
                i = chosen[k]
                own.bounded += (block_beta[k] == lower[i] + upper[i]) - (beta[i] == lower[i] + upper[i])
                change, beta[chosen[k]] = block_beta[k] - beta[chosen[k]], block_beta[k]
                own.dual += change * (old_residual[k] + block_residual[k]) / 2
                source_slots[start + count] = chosen[k] - len(rows) * (chosen[k] >= len(rows))
                weights[start + count] = change
                count += change != 0
            own.steps += steps[block]
            own.work += size * size / 2 + steps[block] * (50 + size / 5) / value_cost
            own.strain = own.strain + steps[block] if steps[block] >= budgets[block] else 0
            # Beyond this many steps the active-set method would have been quicker.
            own.stalled = (count == 0 and own.idle) or (
                own.strain >= 2000 + size * size // 2 and not own.newton
            )
            own.idle = count == 0
            block, high = block + 1, sizes[problem, own.depth]
        elif own.action == WAKE:
            count = list_changes(
                stack, problem, first, own.depth, beta, source_slots[start:], weights[start:]
            )
            low, high = sizes[problem, own.depth], sizes[problem, own.depth - 1]
            own.depth -= 1
            own.samples = min(own.samples, own.depth)
        for k in range(start, start + count):
            sources[k] = at(rows, source_slots[k])
        start, high = target_bounds[index], high if count else low
        for k in range(high - low):
            target_slots[start + k] = at(order, first + low + k)
            targets[start + k] = at(rows, at(order, first + low + k))
        own.work += count * (high - low)
        source_bounds[index + 1], target_bounds[index + 1] = source_bounds[index] + count, start + high - low


@compiled(allocates=False)
def absorb(slots: Array, sums: Array, sum_errors: Array, factor: float, values: Array, errors: Array) -> None:
    for k, slot in enumerate(slots):
        values[slot] += sums[k]
        errors[slot] += factor * sum_errors[k]


@compiled(allocates=False)
def push_samples(bounds: Array, beta: Array, stack: Any, progress: Array, least: int, scratch: Any) -> None:
    """Start each problem on nested random samples. Each one's solution tells which of the next's slots matter."""
    for problem in range(len(progress)):
        own, first = progress[problem], bounds[problem]
        for k in range(bounds[problem + 1] - first):
            scratch[0][k] = -(((k + 1) * 2654435769 & 0xFFFFFFFF) ** 2 >> 20 & 0xFFFFFF) - 1.0
        while _LEVEL_SHARE * stack[1][problem, own.depth] > least:
            if not push(stack, problem, first, own.depth, _LEVEL_SHARE, beta, scratch):
                break
            own.samples = own.depth = own.depth + 1
