"""SMO on dense blocks as a Triton kernel: one program to a block, with its variables in registers."""

import triton
import triton.language as tl


@triton.jit
def _argmax(scores: tl.tensor, lanes: tl.tensor) -> tl.tensor:
    """With the lane number in a score's lowest bits, one integer maximum finds both."""
    bits = scores.to(tl.int32 if scores.dtype == tl.float32 else tl.int64, bitcast=True)
    ordered = tl.where(bits < 0, bits ^ (2 ** (bits.dtype.primitive_bitwidth - 1) - 1), bits)
    return (tl.max((ordered & -lanes.shape[0]) | lanes, 0) & (lanes.shape[0] - 1)).to(tl.int32)


@triton.jit
def _real(words: tl.tensor, mask: tl.tensor) -> tl.tensor:
    return tl.load(words, mask=mask, other=0).to(tl.float64, bitcast=True)


@triton.jit(do_not_specialize=["variables", "count"])
def solve_blocks(
    matrices: tl.tensor,
    words: tl.tensor,
    variables: tl.tensor,
    count: tl.tensor,
    SIZE: tl.constexpr,
    GROUPS: tl.constexpr,
) -> None:
    """A task is (first variable, end, matrix start, stride, budget, goal).

    From `variables` on, `words` has `count` each of β, residual, lower, upper and group. β and the residuals
    are updated there, and the budget becomes the steps taken.
    """
    task, lanes = words + 6 * tl.program_id(0), tl.arange(0, SIZE)
    first, matrix, stride = tl.load(task), matrices + tl.load(task + 2), tl.load(task + 3).to(tl.int32)
    last = (tl.load(task + 1) - first - 1).to(tl.int32)
    inside, budget, data = lanes <= last, tl.load(task + 4), words + variables + first
    beta, residual = _real(data + lanes, inside), _real(data + count + lanes, inside)
    lower, upper = _real(data + 2 * count + lanes, inside), _real(data + 3 * count + lanes, inside)
    group = tl.load(data + 4 * count + lanes, mask=inside, other=0).to(tl.int32)
    diagonal = tl.load(matrix + lanes * (stride + 1), mask=inside, other=0.0)
    unit = tl.max(tl.abs(residual), 0)
    unit = tl.where(unit > 0, unit, 1.0)
    residual, goal = (residual / unit).to(diagonal.dtype), (_real(task + 5, True) / unit).to(diagonal.dtype)
    roundoff: tl.constexpr = 1.2e-7 if diagonal.dtype == tl.float32 else 2.3e-16
    steps, settled, turn, per_unit = 0, 0, 0, 1.0 / unit
    while (settled < GROUPS) & (steps < budget):
        rises, falls = beta < upper, beta > lower
        if GROUPS == 2:
            rises, falls, turn = rises & (group == turn), falls & (group == turn), 1 - turn
        rising = tl.where(rises, residual, -float("inf"))
        i = tl.minimum(_argmax(rising, lanes), last)
        row_up = tl.load(matrix + i * stride + lanes, mask=inside, other=0.0)
        corner = tl.load(matrix + i * (stride + 1))
        # These reductions run while the row is on its way.
        top = tl.max(tl.where(lanes == i, rising, -float("inf")), 0)
        slope = tl.where(falls, tl.maximum(top - residual, 0.0), 0.0)
        room_up = tl.sum(tl.where(lanes == i, upper - beta, 0.0), 0)
        if tl.max(slope, 0) > goal:
            curve = tl.maximum(diagonal + corner - 2.0 * row_up, roundoff * tl.abs(corner) + 1e-30)
            length = slope / curve
            j = _argmax(tl.where(slope > 0, slope * length, -1.0), lanes)
            row_down = tl.load(matrix + j * stride + lanes, mask=inside, other=0.0)
            step = tl.sum(
                tl.where(lanes == j, tl.minimum(unit * length.to(tl.float64), beta - lower), 0.0), 0
            )
            step = tl.minimum(step, room_up)
            raised = tl.where(step == upper - beta, upper, tl.minimum(beta + step, upper))
            lowered = tl.where(step == beta - lower, lower, tl.maximum(beta - step, lower))
            beta = tl.where(lanes == i, raised, tl.where(lanes == j, lowered, beta))
            residual += (step * per_unit).to(residual.dtype) * (row_down - row_up)
            steps, settled = steps + 1, 0
        else:
            settled += 1
    tl.debug_barrier()
    tl.store(data + lanes, beta.to(tl.int64, bitcast=True), mask=inside)
    tl.store(data + count + lanes, (unit * residual.to(tl.float64)).to(tl.int64, bitcast=True), mask=inside)
    tl.store(task + 4, steps)
