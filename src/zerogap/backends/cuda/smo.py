"""SMO on dense blocks as a Triton kernel: one program to a block.

A step is two integer reductions and two trips to the cache. Residuals stay in registers, and the few scalars
of the chosen pair travel with its rows.
"""

import triton
import triton.language as tl

_STEPS_BETWEEN_TESTS = tl.constexpr(8)


@triton.jit
def _ordered(bits: tl.tensor) -> tl.tensor:
    """Between a float's bits and an integer that sorts as the float does. It is its own inverse."""
    return tl.where(bits < 0, bits ^ (2 ** (bits.dtype.primitive_bitwidth - 1) - 1), bits)


@triton.jit
def _best(scores: tl.tensor, lanes: tl.tensor, SIGNED: tl.constexpr) -> tl.tuple:
    """The largest score, short of its last bits, and its lane, which takes their place in one maximum."""
    bits = scores.to(tl.int32 if scores.dtype == tl.float32 else tl.int64, bitcast=True)
    key = tl.max(((_ordered(bits) if SIGNED else bits) & -lanes.shape[0]) | lanes, 0)
    score = _ordered(key & -lanes.shape[0]).to(scores.dtype, bitcast=True)
    return score, (key & (lanes.shape[0] - 1)).to(tl.int32)


@triton.jit
def _variable(beta: tl.tensor, count: tl.tensor) -> tl.tuple:
    """A variable's value and bounds."""
    return (
        tl.load(beta, volatile=True),
        tl.load(beta + 2 * count, volatile=True),
        tl.load(beta + 3 * count, volatile=True),
    )


@triton.jit(do_not_specialize=["problems", "count"])
def solve_blocks(
    matrices: tl.tensor,
    words: tl.tensor,
    problems: tl.tensor,
    count: tl.tensor,
    out: tl.tensor,
    SIZE: tl.constexpr,
    GROUPS: tl.constexpr,
) -> None:
    """`words` starts as `rectangles` reads it: the layout, then the rows. There follow each block's budget and
    goal, and `count` each of β, residual, lower, upper and group. `out` gets β, residuals and steps.
    """
    block, lanes, reals = tl.program_id(0), tl.arange(0, SIZE), words.to(tl.pointer_type(tl.float64))
    first = tl.load(words + 6 * block)
    last = (tl.load(words + 6 * block + 1) - first - 1).to(tl.int32)
    matrix = matrices + tl.load(words + 6 * block + 4) // 16 * 16
    stride = tl.load(words + 6 * block + 5).to(tl.int32) // 16 * 16
    limits = 6 * problems + count + block
    budget, beta = tl.load(words + limits), reals + 8 * problems + count + first
    lower, upper, inside = beta + 2 * count, beta + 3 * count, lanes <= last
    group = tl.load(words + 8 * problems + 5 * count + first + lanes, mask=inside, other=0).to(tl.int32)
    diagonal = tl.load(matrix + lanes * (stride + 1), mask=inside, other=0.0)
    residual = tl.load(beta + count + lanes, mask=inside, other=0.0)
    unit = tl.max(tl.abs(residual), 0)
    unit = tl.where(unit > 0, unit, 1.0)
    per_unit = 1.0 / unit
    goal = (tl.load(reals + limits + problems) * per_unit).to(diagonal.dtype)
    residual = (residual * per_unit).to(diagonal.dtype)
    # 0 where a variable may rise, or fall, and far below any residual where it may not.
    start, never = tl.load(beta + lanes, mask=inside, other=0.0), -1e30
    rises = tl.where(start < tl.load(upper + lanes, mask=inside, other=0.0), 0.0, never).to(diagonal.dtype)
    falls = tl.where(start > tl.load(lower + lanes, mask=inside, other=0.0), 0.0, never).to(diagonal.dtype)
    roundoff: tl.constexpr = 1.2e-7 if diagonal.dtype == tl.float32 else 2.3e-16
    steps, settled, turn = 0, 0, 0
    while (settled < GROUPS) & (steps < budget):
        others = tl.where(group == turn, 0.0, never).to(diagonal.dtype) if GROUPS == 2 else 0.0
        turn = GROUPS - 1 - turn
        if tl.max(residual + rises + others, 0) + tl.max(falls - residual + others, 0) > goal:
            settled, burst = 0, tl.minimum(budget - steps, _STEPS_BETWEEN_TESTS).to(tl.int32)
            for _ in range(0, burst):
                top, i = _best(residual + rises + others if GROUPS == 2 else residual + rises, lanes, True)
                i = tl.minimum(i, last)
                row_up = tl.load(matrix + i * stride + lanes, mask=lanes < stride, other=0.0)
                corner = tl.load(matrix + i * (stride + 1))
                slope = tl.maximum(top - residual + (falls + others if GROUPS == 2 else falls), 0.0)
                flattest = roundoff * tl.abs(corner) + 1e-30
                curves = tl.maximum(diagonal + corner - 2.0 * row_up, flattest)
                root_gain, j = _best(slope * tl.rsqrt(curves), lanes, False)
                j = tl.minimum(j, last)
                # Volatile loads leave in this order, at once; otherwise the compiler queues them one behind another.
                row_down = tl.load(matrix + j * stride + lanes, mask=lanes < stride, other=0.0, volatile=True)
                pair = (
                    tl.load(matrix + j * (stride + 1), volatile=True),
                    tl.load(matrix + i * stride + j, volatile=True),
                )
                up, up_floor, up_ceiling = _variable(beta + i, count)
                down, down_floor, down_ceiling = _variable(beta + j, count)
                # All warps must read the pair before one writes it.
                tl.debug_barrier()
                length = root_gain * tl.rsqrt(tl.maximum(pair[0] + corner - 2.0 * pair[1], flattest))
                step = tl.minimum(
                    unit * length.to(tl.float64), tl.minimum(up_ceiling - up, down - down_floor)
                )
                step = tl.where(i == j, 0.0, step)
                up = tl.where(step == up_ceiling - up, up_ceiling, tl.minimum(up + step, up_ceiling))
                down = tl.where(step == down - down_floor, down_floor, tl.maximum(down - step, down_floor))
                tl.store(beta + i, up)
                tl.store(beta + j, down)
                residual += (step * per_unit).to(residual.dtype) * (row_down - row_up)
                rises = tl.where(lanes == i, tl.where(up < up_ceiling, 0.0, never), rises)
                falls = tl.where(lanes == i, tl.where(up > up_floor, 0.0, never), falls)
                rises = tl.where(lanes == j, tl.where(down < down_ceiling, 0.0, never), rises)
                falls = tl.where(lanes == j, tl.where(down > down_floor, 0.0, never), falls)
            steps += burst
        else:
            settled += 1
    tl.debug_barrier()
    tl.store(out + first + lanes, tl.load(beta + lanes, mask=inside), mask=inside)
    tl.store(out + count + first + lanes, unit * residual.to(tl.float64), mask=inside)
    tl.store(out + 2 * count + block, tl.cast(steps, tl.float64))
