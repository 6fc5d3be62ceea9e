"""Synthetic LPs and QPs, each as the arguments of `Program`."""

import numpy as np
import scipy.sparse as sp


def _around_a_point(A, Q=None, equalities=0.0):
    """Feasible and bounded: x ≥ 0, and rows that a point meets, with prices that make the dual feasible."""
    rng = np.random.default_rng(2)
    m, n = A.shape
    middle, is_equality = A @ rng.random(n), rng.random(m) < equalities
    return {
        "c": rng.random(n) - rng.random(m) @ A,
        "Q": Q,
        "A": A,
        "row_lower": np.where(is_equality, middle, -np.inf),
        "row_upper": np.where(is_equality, middle, middle + rng.random(m)),
        "lower": np.zeros(n),
        "upper": np.full(n, np.inf),
    }


def dense(m, n, quadratic=False):
    rng = np.random.default_rng(1)
    factor = rng.normal(size=(n, n)) if quadratic else None
    return _around_a_point(rng.normal(size=(m, n)), factor @ factor.T / n if quadratic else None)


def sparse(m, n, quadratic=False, reach=None, per_row=6):
    """Entries within `reach` columns of the diagonal, as in a plan over time, or else anywhere."""
    rng = np.random.default_rng(1)
    rows = np.repeat(np.arange(m), per_row)
    columns = (rows * n // m + rng.integers(0, reach or n, len(rows))) % n
    A = sp.csr_array((rng.normal(size=len(rows)), (rows, columns)), (m, n))
    Q = sp.diags_array([-1.0, 2.5, -1.0], offsets=[-1, 0, 1], shape=(n, n), format="csr")
    return _around_a_point(A, Q if quadratic else None, equalities=0.3 * (m < n))


def banded(m, quadratic=False):
    return sparse(m, 2 * m, quadratic, reach=60)


def _balances(c, A, b, upper=np.inf, Q=None):
    n = len(c)
    return {
        "c": c,
        "Q": Q,
        "A": A,
        "row_lower": b,
        "row_upper": b,
        "lower": np.zeros(n),
        "upper": np.full(n, upper),
    }


def transport(size):
    rng = np.random.default_rng(1)
    sources, sinks = rng.random((2, size, 2))
    supply = rng.integers(1, 100, size).astype(float)
    unit, ones = sp.eye_array(size), np.ones((1, size))
    A = sp.vstack([sp.kron(unit, ones), sp.kron(ones, unit)], format="csr")
    distances = np.linalg.norm(sources[:, None] - sinks, axis=2).ravel()
    return _balances(distances, A, np.concatenate([supply, rng.permutation(supply)]))


def grid_flow(side):
    """The cheapest flow through a square grid of arcs with capacities."""
    rng = np.random.default_rng(1)
    step, unit = sp.diags_array([1.0, -1.0], offsets=[0, 1], shape=(side - 1, side)), sp.eye_array(side)
    edges = sp.vstack([sp.kron(unit, step), sp.kron(step, unit)])
    A = sp.vstack([edges, -edges]).T.tocsr()
    return _balances(1 + rng.random(A.shape[1]), A, A @ rng.integers(0, 5, A.shape[1]), upper=6)


def portfolio(assets):
    """The least variance under a dense covariance, long only."""
    rng = np.random.default_rng(1)
    loadings = rng.normal(size=(assets, 20))
    Q = loadings @ loadings.T / 20 + np.diag(rng.random(assets))
    return _balances(-rng.random(assets), np.ones((1, assets)), np.ones(1), Q=Q)


def nonnegative_least_squares(n):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(2 * n, n))
    return _balances(-X.T @ rng.normal(size=2 * n), np.zeros((0, n)), np.zeros(0), Q=X.T @ X)


def capped(arrays):
    """Every third variable gets an upper bound."""
    return arrays | {"upper": np.where(np.arange(len(arrays["c"])) % 3, np.inf, 10.0)}


def badly_scaled(arrays, decades=4):
    """The same program with each row and variable in its own units."""
    rng = np.random.default_rng(3)
    rows, columns = (10 ** rng.uniform(-decades, decades, size) for size in arrays["A"].shape)
    R, C = sp.diags_array(rows), sp.diags_array(columns)
    return {
        "c": arrays["c"] * columns,
        "Q": None if arrays["Q"] is None else C @ arrays["Q"] @ C,
        "A": R @ arrays["A"] @ C,
        **{name: arrays[name] * rows for name in ("row_lower", "row_upper")},
        **{name: arrays[name] / columns for name in ("lower", "upper")},
    }


def infeasible(arrays):
    """One more row asks the sum of twenty others to exceed the sum of their bounds."""
    A = sp.csr_array(arrays["A"])
    chosen = np.random.default_rng(4).permutation(A.shape[0])[:20]
    return arrays | {
        "A": sp.vstack([A, sp.csr_array(A[chosen].sum(axis=0)[None])], format="csr"),
        "row_lower": np.append(arrays["row_lower"], arrays["row_upper"][chosen].sum() + 1),
        "row_upper": np.append(arrays["row_upper"], np.inf),
    }


def unbounded(arrays):
    """One more variable undoes the first twenty, and earns more than they cost."""
    A = sp.csr_array(arrays["A"])
    return arrays | {
        "c": np.append(arrays["c"], -arrays["c"][:20].sum() - 1),
        "A": sp.hstack([A, sp.csr_array(-A[:, :20].sum(axis=1)[:, None])], format="csr"),
        "lower": np.append(arrays["lower"], 0),
        "upper": np.append(arrays["upper"], np.inf),
    }
