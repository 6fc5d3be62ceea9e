"""Linear inequalities solved exactly, by the dual simplex method in whole numbers.

Columns below `size` are the free unknowns, and the rest are slacks. Each basic column is a row of coefficients
on the others, over a positive denominator. Pivots are greedy at first, and then follow Bland's rule, which
cannot cycle.
"""

import math
from fractions import Fraction
from itertools import count

Row = dict[int, int]
CONSTANT, _DENOMINATOR = -1, -2


def nonnegative_point(functions: list[Row], size: int) -> list[Fraction] | None:
    """Values of the unknowns at which none of these affine functions is negative, if there are any."""
    basic = {size + at: row | {_DENOMINATOR: 1} for at, row in enumerate(functions)}
    for pivots in count():
        negative = [k for k, row in basic.items() if k >= size and row.get(CONSTANT, 0) < 0]
        if not negative:
            break
        is_greedy = pivots < 20 * size
        leaving = min(negative, key=lambda k: _violation(basic[k]) if is_greedy else k)
        row = basic.pop(leaving)
        helpful = [j for j, a in row.items() if j >= 0 and (j < size or a > 0)]
        if not helpful:
            return None
        entering = min(helpful, key=lambda j: (j >= size, -abs(row[j]) * is_greedy, j))
        pivot = row.pop(entering)
        sign = 1 if pivot > 0 else -1
        solved = {leaving: sign * row.pop(_DENOMINATOR)} | {j: -sign * a for j, a in row.items()}
        for k, other in basic.items():
            if entering in other:
                basic[k] = _substituted(other, entering, solved, abs(pivot))
        basic[entering] = solved | {_DENOMINATOR: abs(pivot)}
    rows = (basic.get(j, {_DENOMINATOR: 1}) for j in range(size))
    return [Fraction(row.get(CONSTANT, 0), row[_DENOMINATOR]) for row in rows]


def _violation(row: Row) -> float:
    return row[CONSTANT] / max(map(abs, row.values()))


def _substituted(row: Row, column: int, value: Row, denominator: int) -> Row:
    """The row with value / denominator in the column's place, in lowest terms."""
    result = {j: a * denominator for j, a in row.items() if j != column}
    for j, a in value.items():
        result[j] = result.get(j, 0) + row[column] * a
    common = math.gcd(*result.values())
    return {j: a // common for j, a in result.items() if a}
