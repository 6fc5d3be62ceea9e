"""One round for each problem of a batch: decide what it does next, and turn the outcome into a product.

A round either solves a dense block of the active variables and updates the active values, or wakes the
slots frozen by the innermost level.
"""

from typing import Any

import numpy as np

from zerogap.arrays import Array
from zerogap.checking.kkt import survey
from zerogap.runtime.jit import compiled, helper
from zerogap.runtime.simd import at
from zerogap.solvers.working_set.levels import list_changes, push, select_largest

SETTLED, BLOCK, WAKE, REFRESH = range(4)
PESSIMISM = 1000.0
"""About how many times a true error bound exceeds the error actually made."""

PROGRESS = np.dtype(
    [(name, np.float64) for name in ("goal", "cushion", "dual", "gap", "violation", "work")]
    + [(name, np.int64) for name in ("action", "depth", "free", "steps", "rounds", "round_limit", "least_block")]
    + [(name, np.bool_) for name in ("precise", "newton", "stalled")],
    align=True,
)
"""One problem's state. `goal` is the violation to reach, and `work` counts kernel values so far."""
TUNE = np.array([0.35, 1.0, 0.1, 1.0, 2.0, 0.1, 0.3, 512, 1.0, 0, 0, 0, 0])


@helper(allocates=False)
def _rate(batch: Any, iterate: Any, slots: Array, thresholds: Any, cushion: float, urgency: Array) -> Any:
    """Set each slot's urgency: its violation, or minus its distance from having one.

    Returns how many are not negative, the largest error among those, and the gap with its part from Σ|β||e|.
    """
    target, lower, upper, group = batch[2:6]
    beta, values, errors = iterate[:3]
    urgent, error, gap, plain_gap = 0, 0.0, 0.0, 0.0
    for k in range(len(slots)):
        slot, score = at(slots, k), -np.inf
        for i in range(slot, len(beta), len(values)):
            high, low, own = at(upper, i), at(lower, i), at(beta, i)
            excess = at(target, i) - at(values, slot) + (cushion if high > 0 else -cushion)
            excess -= thresholds[1] if at(group, i) else thresholds[0]
            score = max(score, excess if own < high else -np.inf, -excess if own > low else -np.inf)
            room = (high if excess > 0 else low) - own
            gap += (room if abs(room) < np.inf else own) * excess
            plain_gap += abs(own * excess) if room != 0 else 0.0
        urgency[k] = score
        urgent += score >= 0
        error = max(error, at(errors, slot) if score >= 0 else 0.0)
    return urgent, error, gap, plain_gap


@helper(allocates=False)
def _choose(
    batch: Any, iterate: Any, slots: Array, own: Any, groups: int, size: int, scratch: Any, chosen: Array
) -> int:
    """Pick a block: free variables first, then those that most want to rise and to fall, in equal numbers."""
    target, lower, upper, group = batch[2:6]
    beta, values, _, stamps = iterate
    _, scores, names = scratch
    count, now = 0, 2 * own.rounds
    everything = len(slots) * (len(beta) // len(values)) <= size
    all_free = 4 * own.free <= 3 * size
    # A variable's stamp is `now` if it is carried into this block, and `now + 1` if it enters on merit.
    for side in range(0, len(beta), len(values)):
        for slot in slots:
            i = side + slot
            is_free = (at(lower, i) < at(beta, i)) & (at(beta, i) < at(upper, i))
            if everything or (is_free and (all_free or (at(stamps, i) == now - 1 and 2 * count < size))):
                chosen[count], stamps[i] = i, now
                count += 1
    for turn in range(0 if everything else 2 * groups):
        quota = (size - count) // (2 * groups - turn)
        sign, limit = (1.0, upper) if turn % 2 else (-1.0, lower)
        held, cut = 0, -np.inf
        for side in range(0, len(beta), len(values)):
            for slot in slots:
                i = side + slot
                score = sign * (at(target, i) - at(values, slot) + (own.cushion if at(upper, i) > 0 else -own.cushion))
                scores[held], names[held] = score, i
                held += (score > cut) & (at(beta, i) != at(limit, i)) & (at(stamps, i) < now) & (at(group, i) == turn // 2)
                if held == 3 * quota:
                    select_largest(scores, names, held, quota)
                    held, cut = quota, scores[quota - 1]
        if held > quota:
            select_largest(scores, names, held, quota)
        for i in names[: min(held, quota)]:
            chosen[count], stamps[i] = i, now + 1
            count += 1
    return count


@compiled(allocates=False)
def plan(
    batch: Any, iterate: Any, stack: Any, marks: Array, progress: Array, problems: Array, settings: Any, scratch: Any,
    blocks: Any, chosen: Array, tune: Array
) -> int:
    """Set each problem's action, and write the blocks to solve. Returns how many blocks there are."""
    tol, max_iter, largest_block, value_cost, halted = settings
    bounds, _, target, lower, upper, group, _, relative, _ = batch
    beta, values = iterate[0], iterate[1]
    order, sizes = stack[0], stack[1]
    block_bounds, block_beta, block_residual, block_lower, block_upper, block_group, goals, budgets, _ = blocks
    made = 0
    for problem in problems:
        own, first = progress[problem], bounds[problem]
        active = order[first : first + sizes[problem, own.depth]]
        groups = 1 + group[bounds[problem + 1] - 1 + len(beta) - len(values)]
        thresholds, violation, own.free = (0.0, 0.0), 0.0, 0
        for which in range(groups):
            top, bottom, threshold, free = survey(batch, beta, values, active, which, own.cushion)
            thresholds = (thresholds[0] if which else threshold, threshold)
            violation, own.free = max(violation, top - bottom), own.free + free
        urgent, error, own.gap, plain_gap = _rate(batch, iterate, active, thresholds, own.cushion, scratch[0])
        unit = abs(thresholds[0] - thresholds[1]) / 2 if relative else 1.0
        own.violation, own.rounds = violation, own.rounds + 1
        wanted = 0.9 * tol * abs(own.dual)
        if violation <= own.goal * unit and own.gap > wanted and own.cushion == 0 and not own.newton:
            if own.gap > 8 * wanted and own.gap > 30 * plain_gap:
                # A large C magnifies the least shortfall of a margin, so aim a little beyond the margins.
                own.goal = min(own.goal, tol / 8)
                own.cushion = own.goal * unit
                own.action = REFRESH
                continue
            own.goal = violation / unit * max(0.8 * wanted / own.gap, 0.1)
        goal, noise = own.goal * unit, error / PESSIMISM * (4 if own.precise else 1)
        spent = halted or own.stalled or own.steps >= max_iter or own.rounds >= own.round_limit
        done = spent or not violation > max(goal, noise)
        if done and not (spent or own.precise) and noise > 0.2 * tol * unit:
            own.action = REFRESH
            continue
        own.action = SETTLED if done else BLOCK
        if own.depth > 0:
            pushed_violation, pushed_work = marks[problem, own.depth, 0], marks[problem, own.depth, 1]
            if not done and violation <= tune[2] * pushed_violation:
                # Waking early pays once the work done behind the frozen slots' backs exceeds its cost.
                changed = list_changes(stack, problem, first, own.depth, beta, scratch[2], scratch[1])
                done = own.work - pushed_work >= tune[3] * changed * (sizes[problem, own.depth - 1] - len(active))
            if done:
                own.action = WAKE
        if done:
            continue
        size = min(largest_block, max(own.least_block, min(urgent, int(tune[7]))) + int(tune[4] * own.free))
        keep = max(urgent * (1 + tune[1]), tune[8] * size)
        while keep < 0.45 * sizes[problem, own.depth]:
            share = max(keep / sizes[problem, own.depth], tune[0])
            if not push(stack, problem, first, own.depth, share, beta, scratch):
                break
            own.depth += 1
            marks[problem, own.depth, 0], marks[problem, own.depth, 1] = violation, own.work
        active, base = active[: sizes[problem, own.depth]], block_bounds[made]
        size = _choose(batch, iterate, active, own, groups, size, scratch, chosen[base:])
        for k in range(base, base + size):
            i = chosen[k]
            block_beta[k], block_lower[k], block_upper[k], block_group[k] = beta[i], lower[i], upper[i], group[i]
            slot = i - len(values) * (i >= len(values))
            block_residual[k] = target[i] - values[slot] + (own.cushion if upper[i] > 0 else -own.cushion)
            block_residual[k] -= thresholds[1] if group[i] else thresholds[0]
        # Beyond this many steps the active-set method would have been quicker.
        budgets[made] = min(max_iter - own.steps, 4 * size if own.newton else 2000 + size * size // 2)
        goals[made] = 0.9 * goal if own.newton else max(0.9 * goal, tune[5] * violation)
        made += 1
        block_bounds[made] = base + size
    return made


@compiled(allocates=False)
def commit(
    batch: Any, beta: Array, stack: Any, progress: Array, problems: Array, blocks: Any, chosen: Array,
    old_residual: Array, value_cost: float, product: Any, slots: Array
) -> None:
    """Take the solved blocks' coefficients, pop the levels to wake, and write the product that follows."""
    bounds, rows = batch[0], batch[1]
    order, sizes = stack[0], stack[1]
    block_bounds, block_beta, block_residual, _, _, _, _, budgets, steps = blocks
    targets, target_bounds, sources, source_bounds, weights = product
    block = 0
    for index, problem in enumerate(problems):
        own, first, start = progress[problem], bounds[problem], source_bounds[index]
        count, low, high = 0, 0, 0
        if own.action == BLOCK:
            size = block_bounds[block + 1] - block_bounds[block]
            for k in range(block_bounds[block], block_bounds[block + 1]):
                change, beta[chosen[k]] = block_beta[k] - beta[chosen[k]], block_beta[k]
                own.dual += change * (old_residual[k] + block_residual[k]) / 2
                sources[start + count] = chosen[k] - len(rows) * (chosen[k] >= len(rows))
                weights[start + count] = change
                count += change != 0
            own.steps += steps[block]
            own.work += size * size / 2 + steps[block] * (50 + size / 5) / value_cost
            own.stalled = count == 0 or (steps[block] >= budgets[block] and not own.newton)
            block, high = block + 1, sizes[problem, own.depth]
        elif own.action == WAKE:
            count = list_changes(stack, problem, first, own.depth, beta, sources[start:], weights[start:])
            low, high = sizes[problem, own.depth], sizes[problem, own.depth - 1]
            own.depth -= 1
        for k in range(start, start + count):
            sources[k] = at(rows, sources[k])
        start, high = target_bounds[index], high if count else low
        for k in range(high - low):
            slots[start + k] = at(order, first + low + k)
            targets[start + k] = at(rows, at(order, first + low + k))
        own.work += count * (high - low)
        source_bounds[index + 1], target_bounds[index + 1] = source_bounds[index] + count, start + high - low


@compiled(allocates=False)
def absorb(slots: Array, sums: Array, sum_errors: Array, factor: float, values: Array, errors: Array) -> None:
    for k, slot in enumerate(slots):
        values[slot] += sums[k]
        errors[slot] += factor * sum_errors[k]


@compiled(allocates=False)
def push_samples(
    bounds: Array, beta: Array, stack: Any, marks: Array, progress: Array, scratch: Any, tune: Array
) -> None:
    """Start each problem on nested random samples. Each one's solution tells which of the next's slots matter."""
    for problem in range(len(progress)):
        own, first = progress[problem], bounds[problem]
        for k in range(bounds[problem + 1] - first):
            scratch[0][k] = -(((k + 1) * 2654435769 & 0xFFFFFFFF) ** 2 >> 20 & 0xFFFFFF) - 1.0
        while tune[0] * stack[1][problem, own.depth] > own.least_block and tune[6] > 0:
            if not push(stack, problem, first, own.depth, tune[0], beta, scratch):
                break
            own.depth += 1
            marks[problem, own.depth, 0], marks[problem, own.depth, 1] = tune[6] / tune[2], -np.inf
