"""Reading MPS and QPS files exactly: every entry arrives in the program, or the file is refused.

HiGHS cannot do this job. It drops coefficients of 1e-12 and below whatever its options, which changes
published problems, and it passes over entries on undeclared rows and PuLP's record of the sense.
"""

import re
from math import inf

import numpy as np
import scipy.sparse as sp

from zerogap.arrays import Array, Matrix
from zerogap.errors import InputError
from zerogap.programs.files.mps_sections import (
    UNSUPPORTED,
    Section,
    has_spaced_names,
    number_at,
    split_sections,
    without_comment,
)
from zerogap.programs.files.writers import INFINITE
from zerogap.programs.program import Program, require_continuous

_SENSES = dict.fromkeys(["MAX", "MAXIMIZE", "MAXIMISE"], True) | dict.fromkeys(
    ["MIN", "MINIMIZE", "MINIMISE"], False
)
_VALUED_BOUNDS = {
    "LO": (True, False),
    "LI": (True, False),
    "UP": (False, True),
    "UI": (False, True),
    "FX": (True, True),
}
_PLAIN_BOUNDS = {"FR": (-inf, inf), "MI": (-inf, None), "PL": (None, inf), "BV": (0.0, 1.0)}


def parse_mps(text: str, relax: bool) -> Program:
    sections = split_sections(text)
    _check_outline(sections)
    try:
        reader = _Reader(sections, fixed=False)
    except InputError:
        if not has_spaced_names(sections):
            raise
        reader = _Reader(sections, fixed=True)
    names = list(reader.columns)
    require_continuous([names[j] for j in sorted(reader.integers)], relax)
    return reader.program()


def _check_outline(sections: list[Section]) -> None:
    seen: set[str] = set()
    for section in sections:
        where, keyword = f"line {section.line}", section.keyword
        if "ENDATA" in seen and keyword not in ("NAME", "ENDATA"):
            raise InputError(f"{where}: a {keyword} section follows ENDATA, so it may or may not be meant")
        if keyword in UNSUPPORTED and any(section.records(False)):
            raise InputError(
                f"{where}: the {keyword} section holds {UNSUPPORTED[keyword]}, which no LP or QP has"
            )
        if keyword in seen and "ENDATA" not in seen:
            raise InputError(f"{where}: a second {keyword} section")
        seen.add(keyword)
    for keyword in ("ROWS", "COLUMNS", "ENDATA"):
        if keyword not in seen:
            raise InputError(f"no {keyword} line: the file is cut short, or is not in MPS format")


class _Reader:
    def __init__(self, sections: list[Section], fixed: bool) -> None:
        self.fixed = fixed
        self.rows: dict[str, int] = {}
        self.kinds: list[str] = []
        self.columns: dict[str, int] = {}
        self.integers: set[int] = set()
        self.row_values: dict[str, dict[int, float]] = {"RHS": {}, "RANGES": {}}
        self.limits: tuple[dict[int, float], dict[int, float]] = ({}, {})
        self.set_names: dict[str, str] = {}
        self.objective_name = ""
        self.Q: Matrix = None
        self.maximize = any(
            re.match(r"\*\s*SENSE\s*:\s*Max", line, re.I)  # PuLP states the sense in this comment alone
            for section in sections
            if section.keyword in ("", "NAME")
            for line in section.body
        )
        handlers = {
            "OBJSENSE": self.read_sense,
            "OBJSENS": self.read_sense,
            "OBJNAME": self.read_objective_name,
            "ROWS": self.read_rows,
            "COLUMNS": self.read_columns,
            "RHS": self.read_row_values,
            "RANGES": self.read_row_values,
            "BOUNDS": self.read_bounds,
            "QUADOBJ": self.read_quadratic,
            "QSECTION": self.read_quadratic,
            "QMATRIX": self.read_quadratic,
        }
        for section in sections:
            if section.keyword == "ENDATA":
                break
            if section.keyword in handlers:
                handlers[section.keyword](section)
            elif stray := next(section.records(False), None):
                raise InputError(f"line {stray[0]}: {' '.join(stray[1])!r} belongs to no section")

    def read_sense(self, section: Section) -> None:
        word = _only_word(section).upper()
        if word not in _SENSES:
            raise InputError(f"line {section.line}: OBJSENSE must be MAX or MIN, not {word!r}")
        self.maximize = _SENSES[word]

    def read_objective_name(self, section: Section) -> None:
        self.objective_name = _only_word(section)

    def read_rows(self, section: Section) -> None:
        for line, fields in section.records(self.fixed):
            fields = without_comment(fields, 2, {})
            if len(fields) != 2 or fields[0].upper() not in ("N", "E", "L", "G"):
                raise _malformed(line, fields, "N, E, L or G and a row's name")
            if fields[1] in self.rows:
                raise InputError(f"line {line}: row {fields[1]!r} is declared twice")
            self.rows[fields[1]] = len(self.kinds)
            self.kinds.append(fields[0].upper())

    def read_columns(self, section: Section) -> None:
        rows, columns = self.rows, self.columns
        entries: list[float] = []
        is_integer = False
        for line, fields in section.records(self.fixed):
            column = columns.get(fields[0], len(columns))
            try:  # the plain lines, which are nearly all of a large file
                if len(fields) == 3:
                    entries += rows[fields[1]], column, float(fields[2])
                else:
                    _, first, one, second, other = fields
                    entries += rows[first], column, float(one), rows[second], column, float(other)
            except (KeyError, ValueError):
                if len(fields) > 2 and fields[-2].strip("'").upper() == "MARKER" and fields[-2] not in rows:
                    is_integer = _opens_integers(line, fields[-1])
                    continue
                for row, value in self.pairs(line, without_comment(fields, 3, rows), 1):
                    entries += row, column, value
            columns[fields[0]] = column
            if is_integer:
                self.integers.add(column)
        self.matrix = _matrix(entries, rows, columns, "COLUMNS")

    def read_row_values(self, section: Section) -> None:
        values = self.row_values[section.keyword]
        for line, fields in section.records(self.fixed):
            fields = without_comment(fields, 2, self.rows)
            named = len(fields) % 2
            for row, value in self.pairs(line, fields, named):
                if row in values:
                    raise InputError(
                        f"line {line}: a second {section.keyword} value for row {list(self.rows)[row]!r}"
                    )
                values[row] = _limit(value)
            if named:
                self.keep_to_one_set(section, line, fields[0])

    def read_bounds(self, section: Section) -> None:
        for line, fields in section.records(self.fixed):
            fields = without_comment(fields, 3, self.columns)
            kind, rest = fields[0].upper(), fields[1:]
            if kind in ("SC", "SI"):
                raise InputError(
                    f"line {line}: a semi-continuous variable ({' '.join(fields)}), which no LP or QP has"
                )
            if kind in _VALUED_BOUNDS and len(rest) in (2, 3):
                value = _limit(number_at(line, rest.pop()))
                new = tuple(value if is_set else None for is_set in _VALUED_BOUNDS[kind])
            elif kind in _PLAIN_BOUNDS and len(rest) in (1, 2, 3):
                new, rest = _PLAIN_BOUNDS[kind], rest[:2]
            else:
                raise _malformed(line, fields, "a kind of bound, a set's name, a column and a value")
            column = _index(self.columns, "column", line, rest[-1])
            if len(rest) == 2:
                self.keep_to_one_set(section, line, rest[0])
            for limits, limit in zip(self.limits, new, strict=True):
                if limit is None:
                    continue
                earlier = limits.get(column, inf)
                if earlier != limit and abs(earlier) != inf:
                    raise InputError(f"line {line}: column {rest[-1]!r} already has the bound {earlier:g}")
                limits[column] = limit
            if kind in ("BV", "LI", "UI"):
                self.integers.add(column)

    def read_quadratic(self, section: Section) -> None:
        if section.title and self.rows.get(section.title) != self.objective_row():
            raise InputError(
                f"line {section.line}: row {section.title!r} is a quadratic constraint, which no QP has"
            )
        if self.Q is not None:
            raise InputError(f"line {section.line}: a second section for the quadratic objective")
        entries: list[float] = []
        for line, fields in section.records(self.fixed):
            first = _index(self.columns, "column", line, fields[0])
            fields = without_comment(fields, 3, self.columns)
            for second, value in self.pairs(line, fields, 1, "column"):
                entries += first, second, value
                if first != second and section.keyword != "QMATRIX":
                    entries += second, first, value
        what = f"{section.keyword}, which lists {'both triangles' if section.keyword == 'QMATRIX' else 'one triangle'},"
        self.Q = _matrix(entries, self.columns, self.columns, what)
        skew = (abs(self.Q - self.Q.T) > 1e-9 * abs(self.Q)).tocoo()
        if skew.nnz:
            names = list(self.columns)
            raise InputError(f"{what} is not symmetric at {names[skew.row[0]]!r} and {names[skew.col[0]]!r}")

    def pairs(self, line: int, fields: list[str], start: int, what: str = "row") -> list[tuple[int, float]]:
        if len(fields) <= start or (len(fields) - start) % 2:
            raise _malformed(line, fields, f"a name, then pairs of a {what} and a value")
        names = self.rows if what == "row" else self.columns
        return [
            (_index(names, what, line, fields[at]), number_at(line, fields[at + 1]))
            for at in range(start, len(fields), 2)
        ]

    def keep_to_one_set(self, section: Section, line: int, name: str) -> None:
        first = self.set_names.setdefault(section.keyword, name)
        if name != first:
            raise InputError(
                f"line {line}: {section.keyword} holds two sets, {first!r} and {name!r}; keep one"
            )

    def objective_row(self) -> int:
        """Its index, or −1 if the file has no objective."""
        if not self.objective_name:
            return self.kinds.index("N") if "N" in self.kinds else -1
        row = self.rows.get(self.objective_name)
        if row is None or self.kinds[row] != "N":
            raise InputError(f"OBJNAME is {self.objective_name!r}, which is not a row of kind N")
        return row

    def row_bounds(self) -> tuple[Array, Array]:
        kinds = np.array(self.kinds, dtype="U1")
        sides = _vector(self.row_values["RHS"], len(kinds), 0.0)
        lower = np.where((kinds == "E") | (kinds == "G"), sides, -inf)
        upper = np.where((kinds == "E") | (kinds == "L"), sides, inf)
        for row, width in self.row_values["RANGES"].items():
            if kinds[row] == "N" or np.isinf(sides[row]):
                raise InputError(
                    f"row {list(self.rows)[row]!r} has a range but no right-hand side to start from"
                )
            if kinds[row] == "G" or (kinds[row] == "E" and width > 0):
                upper[row] = sides[row] + abs(width)
            else:
                lower[row] = sides[row] - abs(width)
        return lower, upper

    def column_bounds(self) -> tuple[Array, Array]:
        lower, upper = self.limits
        for column, limit in upper.items():
            if limit < 0 and column not in lower:
                raise InputError(
                    f"column {list(self.columns)[column]!r} has a negative upper bound and no lower bound, which "
                    "some programs take as 0 and others as minus infinity. Add an MI or LO line for it"
                )
        # By convention, an integer column with no bounds at all is binary.
        binary = {column: 1.0 for column in self.integers if column not in lower}
        return _vector(lower, len(self.columns), 0.0), _vector(binary | upper, len(self.columns), inf)

    def program(self) -> Program:
        objective = self.objective_row()
        kept = np.arange(len(self.rows)) != objective
        row_lower, row_upper = self.row_bounds()
        return Program(
            self.matrix[~kept].sum(axis=0),
            self.Q,
            self.matrix[kept],
            row_lower[kept],
            row_upper[kept],
            *self.column_bounds(),
            offset=0.0 - self.row_values["RHS"].get(objective, 0.0),
            maximize=self.maximize,
            variable_names=list(self.columns),
            row_names=[name for name, row in self.rows.items() if row != objective],
        )


def _matrix(entries: list[float], rows: dict[str, int], columns: dict[str, int], what: str) -> Matrix:
    row, column, values = np.array(entries, dtype=np.float64).reshape(-1, 3).T
    where, shape = (row.astype(np.int32), column.astype(np.int32)), (len(rows), len(columns))
    matrix = sp.csr_array((values, where), shape)
    if matrix.nnz < len(values) or not np.isfinite(values).all():
        faults = sp.csr_array((np.where(np.isfinite(values), 1, 2), where), shape).tocoo()
        at = np.argmax(faults.data)
        problem = "more than one entry" if matrix.nnz < len(values) else "an entry that is not finite"
        raise InputError(
            f"{what} has {problem} for {list(columns)[faults.col[at]]!r} and {list(rows)[faults.row[at]]!r}"
        )
    return matrix


def _vector(values: dict[int, float], size: int, default: float) -> Array:
    vector = np.full(size, default)
    vector[list(values)] = list(values.values())
    return vector


def _limit(value: float) -> float:
    return value if abs(value) < INFINITE else value * inf


def _index(names: dict[str, int], what: str, line: int, name: str) -> int:
    if name not in names:
        raise InputError(f"line {line}: {what} {name!r} is not declared in {what.upper()}S")
    return names[name]


def _opens_integers(line: int, marker: str) -> bool:
    word = marker.strip("'").upper()
    if word not in ("INTORG", "INTEND"):
        raise InputError(f"line {line}: the marker {marker} is not part of an LP or QP")
    return word == "INTORG"


def _only_word(section: Section) -> str:
    return " ".join(
        [section.title, *(word for _, fields in section.records(False) for word in fields)]
    ).strip()


def _malformed(line: int, fields: list[str], expected: str) -> InputError:
    return InputError(f"line {line}: expected {expected}, but found {' '.join(fields)!r}")
