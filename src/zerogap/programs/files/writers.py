"""Writing a program as free MPS or as CPLEX-style LP text, with numbers that read back to the same bits."""

import re
from collections.abc import Callable, Iterator, Sequence
from math import inf

import numpy as np
import scipy.sparse as sp

from zerogap.errors import InputError
from zerogap.programs.names import distinct
from zerogap.programs.program import Program

INFINITE = 1e30
"""In a model file, a bound of this size or more is no bound."""

_LP_KEYWORD = re.compile(
    r"(min|max)(imi[sz]e|imum)?|s\.?t\.?|subject|such|bounds?|free|inf(inity)?|nan|end|sos[12]?|semis?"
    r"|bin(ary|aries)?|gen(erals?)?|int(egers?)?",
    re.I,
)


def format_mps(p: Program) -> str:
    _require_writable(p)
    columns = _legal(p.variable_names, _mps_name)
    *rows, objective, side_set, bound_set = _legal([*p.row_names, "objective", "RHS", "BOUND"], _mps_name)
    bound_set = distinct([*columns, bound_set])[-1]
    kinds, sides, ranges = (
        [f" N {objective}"],
        [f" {side_set} {objective} {_number(-p.offset)}"] * bool(p.offset),
        [],
    )
    for name, lower, upper in zip(rows, p.row_lower.tolist(), p.row_upper.tolist(), strict=True):
        if lower > upper:
            raise InputError(f"MPS cannot state row {name!r}, whose bounds cross; write an .lp file")
        # A range is measured from the smaller bound, so that rounding cannot swallow that one.
        kind, side = ("G", lower) if abs(lower) <= abs(upper) else ("L", upper)
        kinds.append(f" {'N' if abs(side) == inf else 'E' if lower == upper else kind} {name}")
        if 0 < abs(side) < inf:
            sides.append(f" {side_set} {name} {_number(side)}")
        if 0 < upper - lower < inf:
            ranges.append(f" {side_set} {name} {_number(upper - lower)}")

    entries, bounds = [], []
    A = p.A.tocsc()
    starts, cells = (
        A.indptr.tolist(),
        [f"{rows[i]} {_number(v)}" for i, v in zip(A.indices.tolist(), A.data.tolist(), strict=True)],
    )
    for j, (name, cost, lower, upper) in enumerate(
        zip(columns, p.c.tolist(), p.lower.tolist(), p.upper.tolist(), strict=True)
    ):
        if cost or starts[j] == starts[j + 1]:
            entries.append(f" {name} {objective} {_number(cost)}")
        entries += [f" {name} {cell}" for cell in cells[starts[j] : starts[j + 1]]]
        bounds += [
            f" {kind} {bound_set} {name} {value}".rstrip() for kind, value in _mps_bounds(lower, upper)
        ]
    quadratic = [f" {columns[i]} {columns[j]} {_number(value)}" for i, j, value in _upper_triangle(p)]

    lines = [
        "NAME zerogap",
        *["OBJSENSE", " MAX"] * p.maximize,
        "ROWS",
        *kinds,
        "COLUMNS",
        *entries,
        "RHS",
        *sides,
    ]
    for keyword, section in (("RANGES", ranges), ("BOUNDS", bounds), ("QUADOBJ", quadratic)):
        lines += [keyword, *section] if section else []
    return "\n".join([*lines, "ENDATA", ""])


def format_lp(p: Program) -> str:
    """The format has no ranged rows, so each is written as two: NAME_lower and NAME_upper."""
    _require_writable(p)
    if p.n_variables == 0:
        raise InputError("the LP format cannot state a program with no variables; write an .mps file")
    columns = _legal(p.variable_names, _lp_name)
    # Readers number variables as they meet them. Zero costs are listed where that order would be lost.
    listed = np.flatnonzero(p.c)
    met = np.concatenate([listed, np.flatnonzero(np.diff(p.Q.indptr)), p.A.indices])
    if not (
        p.is_linear
        and np.array_equal(met[np.sort(np.unique(met, return_index=True)[1])], range(p.n_variables))
    ):
        listed = np.arange(p.n_variables)
    objective = [_term(p.c[j].item(), columns[j]) for j in listed.tolist()]
    if not p.is_linear:
        products = [
            _term(value, f"{columns[i]}^2") if i == j else _term(2 * value, f"{columns[i]} * {columns[j]}")
            for i, j, value in _upper_triangle(p)
        ]
        objective += ["+ [", products[0].removeprefix("+ "), *products[1:], "] / 2"]
    if p.offset:
        objective.append(f"{'-' if p.offset < 0 else '+'} {_number(abs(p.offset))}")

    starts = p.A.indptr.tolist()
    terms = [_term(v, columns[j]) for j, v in zip(p.A.indices.tolist(), p.A.data.tolist(), strict=True)]
    labels, statements = [], []
    for i, (name, lower, upper) in enumerate(
        zip(p.row_names, p.row_lower.tolist(), p.row_upper.tolist(), strict=True)
    ):
        expression = _wrapped(terms[starts[i] : starts[i + 1]] or [f"0 {columns[0]}"])
        for suffix, relation in _lp_relations(lower, upper):
            labels.append(name + suffix)
            statements.append(f"{expression} {relation}")
    *labels, title = _legal([*labels, "objective"], _lp_name)
    bounds = [
        _lp_bound(name, lower, upper)
        for name, lower, upper in zip(columns, p.lower.tolist(), p.upper.tolist(), strict=True)
        if (lower, upper) != (0, inf)
    ]
    return "\n".join(
        [
            "Maximize" if p.maximize else "Minimize",
            f" {title}: {_wrapped(objective or [f'0 {columns[0]}'])}",
            "Subject To",
            *(f" {label}: {statement}" for label, statement in zip(labels, statements, strict=True)),
            *(["Bounds", *bounds] if bounds else []),
            "End\n",
        ]
    )


def _require_writable(p: Program) -> None:
    sizes = np.abs(np.concatenate([p.row_lower, p.row_upper, p.lower, p.upper, [p.offset]]))
    if ((sizes >= INFINITE) & (sizes < inf)).any():
        raise InputError(
            f"a model file would turn a bound of {INFINITE:g} or more into no bound; use inf for that"
        )


def _mps_bounds(lower: float, upper: float) -> Iterator[tuple[str, str]]:
    if lower == upper:
        yield "FX", _number(lower)
        return
    if lower == -inf:
        yield ("FR" if upper == inf else "MI"), ""
    elif lower != 0 or upper < 0:
        yield "LO", _number(lower)
    if upper < inf:
        yield "UP", _number(upper)


def _lp_relations(lower: float, upper: float) -> list[tuple[str, str]]:
    at_least, at_most = f">= {_number(lower)}", f"<= {_number(upper)}"
    if lower == upper:
        return [("", f"= {_number(lower)}")]
    if upper == inf or lower == -inf:
        return [("", at_least if upper == inf else at_most)]
    return [("_lower", at_least), ("_upper", at_most)]


def _lp_bound(name: str, lower: float, upper: float) -> str:
    if lower == upper:
        return f" {name} = {_number(lower)}"
    if upper == inf:
        return f" {name} free" if lower == -inf else f" {name} >= {_number(lower)}"
    return f" {_number(lower)} <= {name} <= {_number(upper)}"


def _upper_triangle(p: Program) -> Iterator[tuple[int, int, float]]:
    half = sp.triu(p.Q, format="csr").tocoo()
    return zip(half.row.tolist(), half.col.tolist(), half.data.tolist(), strict=True)


def _number(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")


def _term(coefficient: float, name: str) -> str:
    size = "" if abs(coefficient) == 1 else f"{_number(abs(coefficient))} "
    return f"{'-' if coefficient < 0 else '+'} {size}{name}"


def _wrapped(terms: list[str]) -> str:
    return "\n   ".join(" ".join(terms[at : at + 6]) for at in range(0, len(terms), 6)).removeprefix("+ ")


def _legal(names: Sequence[str], mend: Callable[[str], str]) -> tuple[str, ...]:
    return distinct([mend(name) for name in names])


def _mps_name(name: str) -> str:
    return re.sub(r"\s|^(?=[$*])|^$", "_", name)


def _lp_name(name: str) -> str:
    name = re.sub(r"""[^\w!"#$%&(),.;?@`'{}|~]""", "_", name.replace("[", "(").replace("]", ")"))
    return f"_{name}" if not name or name[0] in "0123456789.;" or _LP_KEYWORD.fullmatch(name) else name
