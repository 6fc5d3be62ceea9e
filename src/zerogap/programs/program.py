"""A linear or convex quadratic program, as people state it.

    minimise or maximise   ½ xᵀQx + cᵀx + offset
    subject to             row_lower ≤ Ax ≤ row_upper,   lower ≤ x ≤ upper

Equal bounds make an equality row or a fixed variable, and an infinite bound is no bound.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from zerogap.arrays import Array, Matrix
from zerogap.errors import InputError
from zerogap.programs.convexity import require_convex
from zerogap.programs.matrices import compressed
from zerogap.runtime.files import PathLike


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Program:
    """½ xᵀQx + cᵀx + offset over row_lower ≤ Ax ≤ row_upper and lower ≤ x ≤ upper. `None` means no bound.

    The arguments are copied. Afterwards `Q` (symmetric, all zero for an LP) and `A` are CSR arrays, the
    vectors are read-only float64 with ±inf for missing bounds, and the names default to x1, x2, … and
    r1, r2, …. A non-convex objective raises `NonConvexError`.
    """

    c: Array
    Q: Matrix
    A: Matrix
    row_lower: Array
    row_upper: Array
    lower: Array
    upper: Array
    offset: float
    maximize: bool
    variable_names: tuple[str, ...]
    row_names: tuple[str, ...]

    def __init__(
        self,
        c: Any,
        Q: Any = None,
        A: Any = None,
        row_lower: Any = None,
        row_upper: Any = None,
        lower: Any = None,
        upper: Any = None,
        offset: float = 0.0,
        maximize: bool = False,
        variable_names: Sequence[str] | None = None,
        row_names: Sequence[str] | None = None,
    ) -> None:
        c = as_vector(c, "c")
        n = len(c)
        A = as_matrix(A, "A", n)
        Q = _quadratic_form(Q, n)
        m = A.shape[0]
        if not np.isfinite(offset):
            raise InputError(f"offset must be finite, not {offset}")
        vars(self).update(
            c=c,
            Q=Q,
            A=A,
            row_lower=_bounds(row_lower, "row_lower", m, -np.inf),
            row_upper=_bounds(row_upper, "row_upper", m, np.inf),
            lower=_bounds(lower, "lower", n, -np.inf),
            upper=_bounds(upper, "upper", n, np.inf),
            offset=float(offset),
            maximize=bool(maximize),
            variable_names=_names(variable_names, "variable_names", n, "x"),
            row_names=_names(row_names, "row_names", m, "r"),
        )
        require_convex(Q, self.maximize, self.variable_names)

    # These four import on use, because the modules behind them build on this one.

    @staticmethod
    def read(path: PathLike, *, relax: bool = False) -> "Program":
        """Read an MPS, QPS or LP file, gzipped or not. `relax=True` treats integer variables as continuous."""
        from zerogap.programs.files import read_program

        return read_program(path, relax)

    def write(self, path: PathLike) -> None:
        """Write a .lp, .mps or .qps file, gzipped if the name ends in .gz."""
        from zerogap.programs.files import write_program

        write_program(self, path)

    @staticmethod
    def from_linprog(
        c: Any,
        A_ub: Any = None,
        b_ub: Any = None,
        A_eq: Any = None,
        b_eq: Any = None,
        bounds: Any = (0, None),
    ) -> "Program":
        """Take the arguments of `scipy.optimize.linprog`. The rows are ub1, ub2, …, then eq1, eq2, …."""
        from zerogap.programs.modelling import from_linprog

        return from_linprog(c, A_ub, b_ub, A_eq, b_eq, bounds)

    @staticmethod
    def from_model(model: Any, *, relax: bool = False) -> "Program":
        """Convert a PuLP, Pyomo or CVXPY model. `relax=True` treats integer variables as continuous."""
        from zerogap.programs.modelling import from_model

        return from_model(model, relax)

    @classmethod
    def _assemble(cls, **values: Any) -> Self:
        """Wrap fields that are already valid and in their stored form, without checking them again."""
        program = object.__new__(cls)
        vars(program).update(values)
        return program

    def _with(self, **changes: Any) -> "Program":
        """The same program with some fields replaced by valid ones."""
        kept = {entry.name: getattr(self, entry.name) for entry in fields(Program)}
        return Program._assemble(**kept | changes)

    @property
    def n_variables(self) -> int:
        return len(self.c)

    @property
    def n_rows(self) -> int:
        return len(self.row_lower)

    @property
    def is_linear(self) -> bool:
        return bool(self.Q.nnz == 0)

    @property
    def all_bounds(self) -> tuple[Array, Array]:
        """The lower and the upper bounds of the variables, then of the rows."""
        return np.concatenate([self.lower, self.row_lower]), np.concatenate([self.upper, self.row_upper])

    @property
    def sense(self) -> float:
        """+1 to minimise and −1 to maximise: `sense` times the objective is always minimised."""
        return -1.0 if self.maximize else 1.0

    def objective(self, x: Any) -> float:
        """The objective's value at x, with its constant."""
        x = np.asarray(x, dtype=np.float64)
        return float(x @ (self.Q @ x) / 2 + self.c @ x + self.offset)

    def __repr__(self) -> str:
        return f"<Program: {self.summary()}>"

    def summary(self) -> str:
        """One line: the sense, the size and the objective's constant."""
        return (
            f"{'maximise' if self.maximize else 'minimise'} {'an LP' if self.is_linear else 'a QP'}, "
            f"{self.n_variables} variables, {self.n_rows} rows, {self.A.nnz} non-zeros, "
            f"constant {self.offset:.12g}"
        )


def require_continuous(integers: Sequence[str], relax: bool) -> None:
    """Refuse a model with these integer variables, unless its relaxation was asked for."""
    if integers and not relax:
        shown = ", ".join(integers[:3]) + (f" and {len(integers) - 3} more" if len(integers) > 3 else "")
        raise InputError(
            f"the model has integer variables ({shown}), and duality gives it no proof of optimality. "
            "For its continuous relaxation, pass relax=True, or --relax to the command"
        )


def as_vector(values: Any, name: str, size: int | None = None) -> Array:
    """A finite, read-only float64 copy."""
    vector = _floats(values, name, size)
    if not np.isfinite(vector).all():
        raise InputError(f"{name}[{np.argmin(np.isfinite(vector))}] is not a finite number")
    return vector


def as_matrix(values: Any, name: str, columns: int) -> Matrix:
    """A finite float64 CSR copy with sorted entries and no stored zeros. `None` has no rows."""
    if not sp.issparse(values):
        values = _real(np.empty(0) if values is None else values, name)
        if values.shape == (0,):
            values = values.reshape(0, columns)
    if values.ndim == 1:
        values = values.reshape(1, -1)
    if values.ndim != 2 or values.shape[1] != columns:
        raise InputError(
            f"{name} has shape {values.shape}, but needs one column for each of {columns} variables"
        )
    if values.dtype.kind == "c":
        raise InputError(f"{name} must hold real numbers")
    matrix = _canonical(values) if sp.issparse(values) else compressed(values)
    if not np.isfinite(matrix.data).all():
        entries = matrix.tocoo()
        bad = np.argmin(np.isfinite(entries.data))
        raise InputError(f"{name}[{entries.row[bad]}, {entries.col[bad]}] is not a finite number")
    return matrix


def _canonical(sparse: Any) -> Matrix:
    matrix = sp.csr_array(sparse, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if max(matrix.nnz, *matrix.shape) < 2**31:  # the solvers' own index type, and half the memory
        matrix.indices = np.asarray(matrix.indices, np.int32)
        matrix.indptr = np.asarray(matrix.indptr, np.int32)
    return matrix


def _real(values: Any, name: str) -> Array:
    try:
        if np.iscomplexobj(values):
            raise TypeError("it has complex entries")
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None


def _floats(values: Any, name: str, size: int | None) -> Array:
    vector = _real(values.toarray() if sp.issparse(values) else values, name)
    if vector.ndim == 0 and size is not None:
        vector = np.full(size, vector)
    if sum(length > 1 for length in vector.shape) > 1 or size not in (None, vector.size):
        wanted = "one dimension" if size is None else f"{size} entries"
        raise InputError(f"{name} has shape {vector.shape}, but needs {wanted}")
    vector = vector.flatten()
    vector.flags.writeable = False
    return vector


def _bounds(values: Any, name: str, size: int, absent: float) -> Array:
    if values is None:
        values = absent
    elif isinstance(values, list | tuple) or getattr(values, "dtype", None) == np.dtype(object):
        values = [absent if value is None else value for value in values]
    vector = _floats(values, name, size)
    bad = np.isnan(vector) | (vector == -absent)
    if bad.any():
        at = np.argmax(bad)
        raise InputError(f"{name}[{at}] is {vector[at]}; use a number, or None or {absent} for no bound")
    return vector


def _quadratic_form(values: Any, size: int) -> Matrix:
    if values is None:
        return sp.csr_array((size, size))
    values = values if sp.issparse(values) else _real(values, "Q")
    Q = as_matrix(values, "Q", size)
    if Q.shape[0] != size:
        raise InputError(f"Q has shape {Q.shape}, but needs ({size}, {size})")
    if not sp.issparse(values) and np.array_equal(values, values.T):
        return Q
    transposed = Q.T.tocsr()
    skew = Q - transposed
    if skew.nnz == 0:
        return Q
    # Solvers read a lone triangle as half of a symmetric matrix, and algebra reads it as it stands.
    if abs(skew).max() > 1e-6 * abs(Q).max() and not (sp.triu(Q, 1).nnz and sp.tril(Q, -1).nnz):
        raise InputError(
            "Q is triangular, which is ambiguous. Pass the full symmetric matrix: (Q + Q.T) / 2 if the "
            "objective is ½xᵀQx as written, or Q + Q.T minus its diagonal if Q stores one half"
        )
    return (Q + transposed) / 2


def _names(names: Sequence[str] | None, what: str, size: int, prefix: str) -> tuple[str, ...]:
    if names is None:
        return tuple([f"{prefix}{index}" for index in range(1, size + 1)])
    names = tuple(map(str, names))
    if len(names) != size:
        raise InputError(f"{what} has {len(names)} entries, but needs {size}")
    if len(set(names)) != size:
        raise InputError(f"{what} holds {Counter(names).most_common(1)[0][0]!r} more than once")
    return names
