"""The values of C and gamma to try."""

from numbers import Integral
from typing import Any

import numpy as np

from zerogap.arrays import Array

_MARGIN_SPAN, _TUBE_SPAN = (1e-1, 1e3), (1e-2, 1e2)
_GAMMA_SPAN = 1 / 64, 4.0


def c_values(Cs: Any, size: float | None) -> list[Any]:
    """`size` is that of a regression's targets, with which its multipliers grow."""
    if isinstance(Cs, Integral):
        if size is None:
            return _spread("Cs", int(Cs), _MARGIN_SPAN, 1.0)
        return _spread("Cs", int(Cs), _TUBE_SPAN, 10.0 ** round(np.log10(size)))
    values = _listed("Cs", Cs)
    if not all(isinstance(C, int | float) and C > 0 for C in values):
        raise ValueError(f"Each of Cs must be a positive number. Got {Cs!r} instead.")
    return values


def gamma_values(gammas: Any, scale: float) -> list[Any]:
    """`scale` is what gamma="scale" would be."""
    if isinstance(gammas, Integral):
        return _spread("gammas", int(gammas), _GAMMA_SPAN, 2.0 ** round(np.log2(scale)))
    values = _listed("gammas", gammas)
    if not all(g in ("scale", "auto") or (isinstance(g, int | float) and 0 <= g < np.inf) for g in values):
        raise ValueError(
            f"Each of gammas must be 'scale', 'auto' or a number from 0. Got {gammas!r} instead."
        )
    return values


def target_size(targets: Array, weights: Array) -> float:
    """The targets' weighted standard deviation, or 1 if they have none."""
    deviations = targets - np.average(targets, weights=weights)
    largest = np.abs(deviations[weights > 0]).max()
    return (
        float(largest * np.average((deviations / largest) ** 2, weights=weights) ** 0.5) if largest else 1.0
    )


def _spread(name: str, count: int, span: tuple[float, float], unit: float) -> list[float]:
    if count < 1:
        raise ValueError(f"{name} must be a count of at least 1, or a list of values. Got {count} instead.")
    return [unit] if count == 1 else [float(f"{unit * step:.12g}") for step in np.geomspace(*span, count)]


def _listed(name: str, values: Any) -> list[Any]:
    listed = [values] if isinstance(values, str) or not np.iterable(values) else list(values)
    if not listed:
        raise ValueError(f"{name} is empty. Give at least one value, or a count.")
    return [value.item() if isinstance(value, np.generic) else value for value in listed]
