"""Programs from other tools' models. Each tool is imported only when one of its models arrives."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from zerogap.arrays import Matrix
from zerogap.errors import InputError
from zerogap.programs.names import distinct
from zerogap.programs.program import Program, as_matrix, as_vector, require_continuous


def from_linprog(c: Any, A_ub: Any, b_ub: Any, A_eq: Any, b_eq: Any, bounds: Any) -> Program:
    c = as_vector(c, "c")
    A_ub, A_eq = as_matrix(A_ub, "A_ub", len(c)), as_matrix(A_eq, "A_eq", len(c))
    b_ub = as_vector([] if b_ub is None else b_ub, "b_ub", A_ub.shape[0])
    b_eq = as_vector([] if b_eq is None else b_eq, "b_eq", A_eq.shape[0])
    try:
        pairs = np.array((0, None) if bounds is None or len(bounds) == 0 else bounds, dtype=np.float64)
        lower, upper = np.broadcast_to(pairs.reshape(-1, 2), (len(c), 2)).T
    except (TypeError, ValueError):
        raise InputError(
            f"bounds must be one (lower, upper) pair, or one for each of {len(c)} variables"
        ) from None
    return Program(
        c,
        A=sp.vstack([A_ub, A_eq]),
        row_lower=np.concatenate([np.full(len(b_ub), -np.inf), b_eq]),
        row_upper=np.concatenate([b_ub, b_eq]),
        lower=np.where(np.isnan(lower), -np.inf, lower),
        upper=np.where(np.isnan(upper), np.inf, upper),
        row_names=[f"{kind}{i + 1}" for kind, b in (("ub", b_ub), ("eq", b_eq)) for i in range(len(b))],
    )


def from_model(model: Any, relax: bool) -> Program:
    converters = {"pulp": _from_pulp, "pyomo": _from_pyomo, "cvxpy": _from_cvxpy}
    for kind in type(model).__mro__:
        package = kind.__module__.partition(".")[0]
        if package in converters and kind.__name__ in ("LpProblem", "BlockData", "Problem"):
            return converters[package](model, relax)
    raise TypeError(
        f"expected a PuLP LpProblem, a Pyomo model or a CVXPY Problem, not {type(model).__name__}"
    )


def _from_pulp(model: Any, relax: bool) -> Program:
    import pulp

    if model.sos1 or model.sos2:
        raise InputError("the model has special ordered sets, which no LP or QP has")
    variables = [v for v in model.variables() if v.name != "__dummy"]
    require_continuous([v.name for v in variables if v.cat == pulp.LpInteger], relax)
    column = {id(v): j for j, v in enumerate(variables)}
    rows = model.constraints() if callable(model.constraints) else list(model.constraints.values())
    objective = model.objective if model.objective is not None else pulp.LpAffineExpression()
    matrix = _matrix(
        [
            [(column[id(v)], value) for v, value in terms.items() if id(v) in column]
            for terms in (objective, *rows)
        ],
        len(variables),
    )
    return Program(
        matrix[[0]],
        A=matrix[1:],
        row_lower=[row.getLb() for row in rows],
        row_upper=[row.getUb() for row in rows],
        lower=[v.lowBound for v in variables],
        upper=[v.upBound for v in variables],
        offset=objective.constant,
        maximize=model.sense == pulp.LpMaximize,
        variable_names=distinct([v.name for v in variables]),
        row_names=distinct(
            [
                row.name or f"_C{number}"
                for row, number in zip(rows, np.cumsum([not row.name for row in rows]), strict=True)
            ]
        ),
    )


def _from_pyomo(model: Any, relax: bool) -> Program:
    """Fixed variables are constants, as they are for Pyomo's own writers."""
    import pyomo.environ as pyo
    from pyomo.repn import generate_standard_repn

    if not model.is_constructed():
        raise InputError("the Pyomo model is abstract; pass model.create_instance(data)")
    for component in model.component_objects(active=True):
        # These hold constraints that would otherwise be passed over.
        if component.ctype.__name__ in (
            "SOSConstraint",
            "LogicalConstraint",
            "Disjunction",
            "Disjunct",
            "Complementarity",
        ):
            raise InputError(f"{component.name} is a {component.ctype.__name__}, which no LP or QP has")
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    if len(objectives) > 1:
        raise InputError(f"the model has {len(objectives)} active objectives; deactivate all but one")
    rows = list(model.component_data_objects(pyo.Constraint, active=True))
    objective = generate_standard_repn(objectives[0].expr if objectives else 0.0)
    if objective.nonlinear_expr is not None:
        raise InputError(f"the objective {objectives[0].name} is neither linear nor quadratic")
    bodies = [generate_standard_repn(row.body, quadratic=False) for row in rows]
    for row, body in zip(rows, bodies, strict=True):
        if not body.is_linear():
            raise InputError(f"the constraint {row.name} is not linear")

    groups = [objective.linear_vars, *objective.quadratic_vars, *(body.linear_vars for body in bodies)]
    used = {id(v): v for group in groups for v in group}
    declared = {id(v): v for v in model.component_data_objects(pyo.Var) if id(v) in used}
    variables = list((declared | used).values())
    require_continuous([v.name for v in variables if not v.is_continuous()], relax)
    column = {id(v): j for j, v in enumerate(variables)}
    matrix = _matrix(
        [
            zip([column[id(v)] for v in form.linear_vars], form.linear_coefs, strict=True)
            for form in (objective, *bodies)
        ],
        len(variables),
    )
    products: list[list[tuple[int, float]]] = [[] for _ in variables]
    for (first, second), value in zip(objective.quadratic_vars, objective.quadratic_coefs, strict=True):
        products[column[id(first)]].append((column[id(second)], value))
    half = _matrix(products, len(variables))
    return Program(
        matrix[[0]],
        half + half.T,
        matrix[1:],
        [None if row.lb is None else row.lb - body.constant for row, body in zip(rows, bodies, strict=True)],
        [None if row.ub is None else row.ub - body.constant for row, body in zip(rows, bodies, strict=True)],
        [v.lb for v in variables],
        [v.ub for v in variables],
        objective.constant,
        bool(objectives) and objectives[0].sense == pyo.maximize,
        distinct([v.name for v in variables]),
        distinct([row.name for row in rows]),
    )


def _from_cvxpy(model: Any, relax: bool) -> Program:
    """CVXPY reduces atoms such as abs to extra variables and rows. Those are named aux, and come last."""
    import cvxpy as cp

    if any(v.is_complex() for v in model.variables()) or not model.variables():
        raise InputError("the CVXPY problem must have variables, and they must be real")
    try:
        data, _, inverse = model.get_problem_data(cp.HIGHS, ignore_dpp=True)
    except cp.error.DCPError as error:
        raise InputError(f"the problem is not convex by CVXPY's rules: {error}") from None
    except cp.error.SolverError:
        raise InputError("the CVXPY problem is convex, but is not an LP or a QP") from None
    stuffed = data["param_prob"]
    linear = data["q"] if "q" in data else data["c"]
    A, b = (
        (sp.vstack([data["A"], data["F"]]), np.concatenate([data["b"], data["G"]]))
        if "F" in data
        else (data["A"], data["b"])
    )

    stated = {v.id: (place, v.name()) for place, v in enumerate(model.variables())}
    blocks = sorted(stuffed.variables, key=lambda v: stuffed.var_id_to_col[v.id])
    names, order = _cvxpy_layout(blocks, stated)
    integers = [*data["bool_vars_idx"], *data["int_vars_idx"]]
    require_continuous([names[at] for at in np.flatnonzero(np.isin(order, integers))], relax)
    lower, upper = (
        np.full(len(order), absent) if data.get(key) is None else np.array(data[key], dtype=np.float64)
        for key, absent in (("lower_bounds", -np.inf), ("upper_bounds", np.inf))
    )
    for limits in (lower, upper):
        limits[data["bool_vars_idx"]] = np.clip(limits[data["bool_vars_idx"]], 0, 1)

    labels = {
        row.id: (place, getattr(row, "label", None) or f"r{place + 1}")
        for place, row in enumerate(model.constraints)
    }
    row_names, row_order = _cvxpy_layout(stuffed.constraints, labels)
    # CVXPY stores e ≥ 1 as 1 ≤ e. Turning such rows back gives their prices the sign that their author expects.
    turned = {row.id for row in model.constraints if row.args[0].is_constant() or isinstance(row, cp.NonNeg)}
    sign = np.repeat(
        [-1.0 if row.id in turned else 1.0 for row in stuffed.constraints],
        [row.size for row in stuffed.constraints],
    )
    is_equality = np.arange(len(b)) < data["dims"].zero
    sense = -1.0 if isinstance(model.objective, cp.Maximize) else 1.0
    return Program(
        sense * linear[order] + 0.0,
        None if data.get("P") is None else sense * sp.csr_array(data["P"])[order][:, order],
        sp.csr_array(sp.diags_array(sign) @ A)[row_order][:, order],
        np.where(is_equality | (sign < 0), sign * b, -np.inf)[row_order] + 0.0,
        np.where(is_equality | (sign > 0), sign * b, np.inf)[row_order] + 0.0,
        lower[order],
        upper[order],
        sense * float(inverse[-1][cp.settings.OFFSET]) + 0.0,
        sense < 0,
        names,
        row_names,
    )


def _cvxpy_layout(blocks: Sequence[Any], stated: dict[int, tuple[int, str]]) -> tuple[tuple[str, ...], Any]:
    """Names in the author's order, and where each stands in CVXPY's column-major stack of the blocks."""
    starts = np.cumsum([0, *(block.size for block in blocks)])
    names: list[str] = []
    order: list[int] = []
    ranked = sorted(range(len(blocks)), key=lambda at: stated.get(blocks[at].id, (np.inf,))[0])
    for at in ranked:
        block = blocks[at]
        name = stated[block.id][1] if block.id in stated else f"aux{at + 1}"
        names += [
            f"{name}[{','.join(map(str, index))}]" if index else name for index in np.ndindex(block.shape)
        ]
        order += (starts[at] + np.arange(block.size)).reshape(block.shape, order="F").ravel().tolist()
    return distinct(names), np.array(order, dtype=np.intp)


def _matrix(rows: Sequence[Iterable[tuple[int, float]]], columns: int) -> Matrix:
    entries = [(i, j, value) for i, row in enumerate(rows) for j, value in row]
    i, j, values = np.array(entries, dtype=np.float64).reshape(-1, 3).T
    return sp.csr_array((values, (i.astype(np.int32), j.astype(np.int32))), (len(rows), columns))
