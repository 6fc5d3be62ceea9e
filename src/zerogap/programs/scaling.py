"""Changes of units that help a solver. Every factor is a power of two, so none of them rounds."""

from dataclasses import dataclass, replace

import numpy as np

from zerogap.arrays import Array, Matrix
from zerogap.certificate import Status
from zerogap.programs.engines import Answer
from zerogap.programs.matrices import reduce_rows, rescale, saddle_matrix
from zerogap.programs.program import Program


@dataclass(frozen=True)
class Scaled:
    """A minimisation with x = columns·x′, each row multiplied by `rows` and the objective by `weight`."""

    program: Program
    rows: Array | float
    columns: Array | float
    weight: float

    @classmethod
    def plain(cls, p: Program) -> "Scaled":
        """Only lift a small objective, which the solvers' absolute tolerances would take for zero."""
        weight = p.sense * max(1.0, _weight(p.c, p.Q))
        return cls(p if weight == 1 else _weighted(p, weight), 1.0, 1.0, weight)

    @classmethod
    def balanced(cls, p: Program, row_size: float = 1.0) -> "Scaled":
        """Bring the largest entry of each row and column near 1, then multiply the rows by `row_size`."""
        rows, columns = equilibrate(p.A, p.Q)
        return cls._in_units(p, rows * row_size, columns)

    @classmethod
    def around(cls, p: Program, x: Array, y: Array) -> "Scaled":
        """Make each variable as large as the terms of its reduced cost, and each price as its row's terms."""
        x, y, magnitudes = np.abs(x), np.abs(y), abs(p.A)
        rows = np.sqrt((1 + y) / (1 + magnitudes @ x))
        columns = np.sqrt((1 + x) / (1 + np.abs(p.c) + abs(p.Q) @ x + y @ magnitudes))
        return cls._in_units(p, _powers_of_two(rows), _powers_of_two(columns))

    @classmethod
    def _in_units(cls, p: Program, rows: Array, columns: Array) -> "Scaled":
        scaled = p._with(
            c=p.c * columns,
            Q=rescale(p.Q, columns, columns),
            A=rescale(p.A, rows, columns),
            row_lower=p.row_lower * rows,
            row_upper=p.row_upper * rows,
            lower=p.lower / columns,
            upper=p.upper / columns,
        )
        weight = p.sense * max(1.0, _weight(scaled.c, scaled.Q))
        return cls(_weighted(scaled, weight), rows, columns, weight)

    def restore(self, answer: Answer) -> Answer:
        """In the original units. A ray keeps its sign, which does not depend on the sense."""
        weight = abs(self.weight) if answer.claim == Status.infeasible else self.weight
        x = None if answer.x is None else answer.x * self.columns
        return replace(answer, x=x, y=None if answer.y is None else answer.y * self.rows / weight)


def equilibrate(A: Matrix, Q: Matrix | None = None) -> tuple[Array, Array]:
    """Factors for the rows and for the columns that balance [Q Aᵀ; A 0]."""
    factors = balancing_factors(saddle_matrix(Q, A))
    return factors[A.shape[1] :], factors[: A.shape[1]]


def balancing_factors(K: Matrix) -> Array:
    """Ruiz's factors, which bring the largest entry in each line of a symmetric matrix near 1."""
    sizes, factors = abs(K), np.ones(K.shape[0])
    for _ in range(8):
        if isinstance(K, np.ndarray):
            largest = factors * (sizes * factors).max(axis=1, initial=0.0)
        else:
            largest = factors * reduce_rows(np.maximum, sizes.data * factors[K.indices], K, 0.0)
        factors /= np.sqrt(np.where(largest > 0, largest, 1.0))
    return _powers_of_two(factors)


def _powers_of_two(values: Array) -> Array:
    return np.asarray(np.exp2(np.round(np.log2(values))))


def _weight(c: Array, Q: Matrix) -> float:
    largest = max(np.abs(c).max(initial=0.0), np.abs(Q.data).max(initial=0.0))
    return float(2.0 ** min(-np.ceil(np.log2(largest)), 1000)) if largest else 1.0


def _weighted(p: Program, weight: float) -> Program:
    return p._with(
        c=p.c * weight, Q=p.Q if p.is_linear else p.Q * weight, offset=p.offset * weight, maximize=False
    )
