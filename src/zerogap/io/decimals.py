"""Correctly rounded conversions between decimal digits and float64, for compiled code.

Both directions multiply by 10^k held as a sum of two floats, which gives the product to about 2^-103.
That settles the rounding unless the product lies that close to a tie. Then, and at the ends of float64's
range, these functions say that they are unsure and the caller asks Python.
"""

import math
from fractions import Fraction

import numpy as np

from zerogap.arrays import Array, read_only
from zerogap.runtime.jit import compiled, helper

Rounded = tuple[Array, Array, Array, int]
"""Values, the digits d.ddd of each one's size as a whole number, its exponent of ten, and how many digits."""

_REACH = 270
_EXACT_POWERS = 22
_POWERS = [Fraction(10) ** k for k in range(-_REACH, _REACH + 1)]
_HIGH = np.array([float(power) for power in _POWERS])
_LOW = np.array([float(power - Fraction(float(power))) for power in _POWERS])


@helper
def _halves(x: float) -> tuple[float, float]:
    """Split a float into two of 26 bits each, whose products are exact."""
    spread = 134217729.0 * x
    high = spread - (spread - x)
    return high, x - high


@helper
def _times_power(x: float, k: int) -> tuple[float, float]:
    """x · 10^k, as a leading part and a small correction."""
    power = _HIGH[k + _REACH]
    a, b = _halves(x)
    c, d = _halves(power)
    product = x * power
    return product, (((a * c - product) + a * d + b * c) + b * d) + x * _LOW[k + _REACH]


@helper
def nearest_float(digits: int, tail: float, exponent: int) -> float:
    """The float nearest to (digits + tail) · 10^exponent, or NaN when unsure. `tail` is below 1."""
    leading = float(digits)
    if digits < 2**53 and abs(exponent) <= _EXACT_POWERS:
        power = _HIGH[abs(exponent) + _REACH]
        return float(leading / power if exponent < 0 else leading * power)
    if abs(exponent) > _REACH:
        return math.nan
    product, correction = _times_power(leading, exponent)
    correction += ((digits - int(leading)) + tail) * _HIGH[exponent + _REACH]
    doubt = product * 2.0**-96
    rounded = product + (correction + doubt)
    return float(rounded if rounded == product + (correction - doubt) else math.nan)


def in_digits(values: Array, precision: int) -> Rounded:
    digits, exponents = np.empty((2, len(values)), np.int64)
    _round_to_digits(values := read_only(values), precision, digits, exponents)
    for unsure in np.flatnonzero(digits < 0):
        mantissa, exponent = f"{abs(values[unsure]):.{precision - 1}e}".split("e")
        digits[unsure], exponents[unsure] = int(mantissa.replace(".", "")), int(exponent)
    return values, digits, exponents, precision


@compiled
def _round_to_digits(values: Array, precision: int, digits: Array, exponents: Array) -> None:
    """Write each |value| as d.ddd · 10^exponent with `precision` digits, or set digits to -1 when unsure."""
    limit = int(_HIGH[precision + _REACH])
    for i in range(values.size):
        size = abs(values[i])
        digits[i] = 0 if size == 0.0 else -1
        exponents[i] = 0
        if not 1e-250 < size < 1e250:
            continue
        # The binary exponent gives the decimal one, or one less.
        exponent = ((math.frexp(size)[1] - 1) * 78913) >> 18
        above = exponent + 1 + _REACH
        if size > _HIGH[above] or (size == _HIGH[above] and _LOW[above] <= 0.0):
            exponent += 1
        shift = precision - 1 - exponent
        product, correction = _times_power(size, shift)
        whole = np.rint(product)
        rest = product - whole
        carry = np.rint(rest + correction)
        rounded = int(whole) + int(carry)
        excess = (rest - carry) + correction
        if abs(excess) > 0.5 - 1e-12:
            if correction != 0.0 or not 0 <= shift <= _EXACT_POWERS:
                continue
            rounded = int(whole)  # the product is exact, and rint sends a tie to the even side
        digits[i] = rounded // 10 if rounded == limit else rounded
        exponents[i] = exponent + 1 if rounded == limit else exponent
