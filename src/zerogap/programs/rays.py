"""Finding rays that pass the check: a solver's own, cleaned up, or the answer to an LP built for the purpose."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse as sp

from zerogap.arrays import Array, Matrix
from zerogap.certificate import Status
from zerogap.programs import check
from zerogap.programs.engines import Answer
from zerogap.programs.engines.highs import LITERAL, LinearSolver
from zerogap.programs.matrices import rescale, saddle_matrix
from zerogap.programs.polish import solve_saddle
from zerogap.programs.program import Program
from zerogap.programs.scaling import Scaled
from zerogap.programs.vertex import reach_vertex

_NOISE = 1e-6


def clean_farkas_ray(p: Program, y: Array | None) -> Array | None:
    """A vector near y that proves infeasibility, if there is one."""
    if y is None:
        return None
    return _Rays(
        lambda v: check.allowed_prices(v, p.row_lower, p.row_upper),
        partial(check.rows_cancel, p),
        partial(check.contradicts, p),
        lambda v: _rows_to_cancel(-p.A.T.tocsr(), v, lambda z: check.allowed_prices(z, p.lower, p.upper)),
    ).near(y)


def clean_improving_ray(p: Program, d: Array | None) -> Array | None:
    """A vector near d along which the objective improves without end, if there is one."""
    if d is None:
        return None

    def rows_to_cancel(v: Array) -> Matrix:
        cone = _recession_cone(p)
        return _rows_to_cancel(cone.A, v, lambda w: check.allowed_moves(w, cone.row_lower, cone.row_upper))

    return _Rays(
        lambda v: check.allowed_moves(v, p.lower, p.upper),
        partial(check.is_unstopped, p),
        partial(check.improves, p),
        rows_to_cancel,
    ).near(d)


def pivot_to_farkas_ray(p: Program, deadline: float) -> Array | None:
    """Presolve finds infeasibility but gives no ray. Without it, the dual simplex method soon stops at one."""
    solver = LinearSolver(without_objective(p), deadline, presolve="off")
    answer = solver.run(simplex_iteration_limit=100 + p.n_rows)
    return clean_farkas_ray(p, answer.y) if answer.claim == Status.infeasible else None


def find_farkas_ray(p: Program, deadline: float) -> Array | None:
    """The prices of the LP that minimises the rows' total violation are a ray, unless that total is zero."""
    m = p.n_rows
    short, over = np.flatnonzero(np.isfinite(p.row_lower)), np.flatnonzero(np.isfinite(p.row_upper))
    count = len(short) + len(over)
    entries = np.repeat([1.0, -1.0], [len(short), len(over)])
    give = sp.csr_array((entries, (np.concatenate([short, over]), np.arange(count))), (m, count))
    for scaled in _scalings(without_objective(p), deadline):
        q = scaled.program
        elastic = q._with(
            c=np.repeat([0.0, 1.0], [p.n_variables, count]),
            Q=sp.csr_array((p.n_variables + count,) * 2),
            A=sp.hstack([q.A, give], format="csr"),
            lower=np.concatenate([q.lower, np.zeros(count)]),
            upper=np.concatenate([q.upper, np.full(count, np.inf)]),
            variable_names=q.variable_names + ("give",) * count,
        )
        for answer in _tightening(elastic, deadline):
            if answer.y is not None and (ray := clean_farkas_ray(p, answer.y * scaled.rows)) is not None:
                return ray
    return None


def find_improving_ray(p: Program, deadline: float) -> Array | None:
    """The best direction in the unit box among those that nothing stops."""
    for scaled in _scalings(_recession_cone(p), deadline):
        q = scaled.program
        boxed = q._with(lower=np.maximum(q.lower, -1.0), upper=np.minimum(q.upper, 1.0))
        for answer in _tightening(boxed, deadline):
            if (ray := clean_improving_ray(p, scaled.restore(answer).x)) is not None:
                return ray
    return None


def find_feasible_point(p: Program, deadline: float) -> Array | None:
    for scaled in _scalings(without_objective(p), deadline):
        for answer in _tightening(scaled.program, deadline):
            x = scaled.restore(answer).x
            if answer.claim == Status.optimal and x is not None and check.infeasibility(p, x) <= 1e-8:
                return x
    return None


def without_objective(p: Program) -> Program:
    return p._with(c=np.zeros(p.n_variables), Q=sp.csr_array(p.Q.shape), offset=0.0, maximize=False)


def _recession_cone(p: Program) -> Program:
    """The LP over directions: finite bounds become zero, and Qd = 0 joins the rows."""
    curved = p.Q[np.diff(p.Q.indptr) > 0]
    zeros = np.zeros(curved.shape[0])
    bounds: dict[str, Any] = {}
    for name in ("row_lower", "row_upper", "lower", "upper"):
        limits = np.where(np.isinf(getattr(p, name)), getattr(p, name), 0.0)
        bounds[name] = np.concatenate([limits, zeros]) if name.startswith("row") else limits
    A, names = sp.vstack([p.A, curved], format="csr"), p.row_names + ("flat",) * len(zeros)
    return p._with(Q=sp.csr_array(p.Q.shape), A=A, row_names=names, **bounds)


def _scalings(p: Program, deadline: float) -> Iterator[Scaled]:
    for scale in (Scaled.plain, Scaled.balanced):
        if time.monotonic() < deadline:
            yield scale(p)


def _tightening(p: Program, deadline: float) -> Iterator[Answer]:
    solver = LinearSolver(p, deadline, **LITERAL)
    yield reach_vertex(p, solver, deadline)
    yield solver.tighten()


def _rows_to_cancel(M: Matrix, v: Array, allowed: Callable[[Array], Array]) -> Matrix:
    """The rows of M whose product with v has a forbidden sign, or is so small that it could take one."""
    product = M @ v
    is_slight = np.abs(product) <= 1e-7 * (abs(M) @ np.abs(v))
    return M[(allowed(product) != product) | (is_slight & (allowed(-product) != -product)) | (product == 0)]


@dataclass(frozen=True)
class _Rays:
    """The rays of one kind: vectors of `allowed` signs that lie `in_cone`, to a tolerance, and `gain` something."""

    allowed: Callable[[Array], Array]
    in_cone: Callable[[Array, float], bool]
    gains: Callable[[Array], bool]
    rows_to_cancel: Callable[[Array], Matrix]

    def near(self, ray: Array) -> Array | None:
        """The check is componentwise, so an entry that is only noise fails it. Try dropping ever larger ones."""
        if not np.isfinite(ray).all() or not (ray := self.allowed(ray)).any():
            return None
        ray = ray / np.abs(ray).max()
        sparser = (
            np.where(np.abs(ray) > least, ray, 0.0) for least in (1e-14, 0, 1e-12, 1e-10, 1e-8, _NOISE)
        )
        candidates = {np.count_nonzero(candidate): candidate for candidate in sparser}.values()
        mended = (self.allowed(_project(v, self.rows_to_cancel(v))) for v in candidates)
        for candidate in chain(candidates, mended):
            if self.gains(candidate) and self.in_cone(candidate, check.RAY_TOLERANCE):
                if not self._rests_on_noise(candidate):
                    return candidate
                if (rest := self.near(_small_part(candidate))) is not None:
                    return rest
        return None

    def _rests_on_noise(self, ray: Array) -> bool:
        """A direction that gains nothing, plus noise that does, passes if its large entries lend their tolerance."""
        small = _small_part(ray)
        if not small.any() or self.gains(ray - small) or not self.in_cone(ray - small, 100 * _NOISE):
            return False
        return not self.in_cone(ray, min(1e-13, 1e-3 * np.abs(small).max()))


def _small_part(ray: Array) -> Array:
    return np.where(np.abs(ray) > _NOISE * np.abs(ray).max(), 0.0, ray)


def _project(v: Array, M: Matrix) -> Array:
    """Make Mv = 0 by the least relative change to the non-zero entries of v."""
    support = np.flatnonzero(v)
    weighted = rescale(M, np.ones(M.shape[0]), v)[:, support]
    sizes = abs(weighted).sum(axis=1)
    weighted = rescale(weighted[sizes > 0], 1 / sizes[sizes > 0], np.ones(len(support)))
    right = np.concatenate([np.zeros(len(support)), -weighted.sum(axis=1)])
    system = saddle_matrix(sp.eye_array(len(support)) * 1e-4, weighted)
    factors = 1 + solve_saddle(system, len(support), right)[: len(support)]
    projected = np.zeros(len(v))
    projected[support] = v[support] * np.where(np.abs(factors) > 1e-9, factors, 0.0)
    return projected
