"""Reading CPLEX-style LP files through HiGHS, and refusing whatever its log says it changed."""

import re
import tempfile
from pathlib import Path
from typing import Any

import highspy
import numpy as np
import scipy.sparse as sp

from zerogap.arrays import Matrix
from zerogap.errors import InputError
from zerogap.programs.engines.highs import configured
from zerogap.programs.files.spelling import INFINITE
from zerogap.programs.names import distinct
from zerogap.programs.program import Program, require_continuous

_HARMLESS = re.compile(r"coefficients are summed|inconsistent bounds|have the same name")
_DROPPED = re.compile(r"\|value\| in \[.*: ignored")
_LITERAL = re.compile(r"(?<![^\s+\-\[:])(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")
_TINY, _MAGNIFICATION = 1e-11, 2.0**40


def parse_lp(text: str, relax: bool) -> Program:
    model, dropped = _load(text)
    lp = model.lp_
    names = lp.col_names_
    if not names:
        raise InputError("the file holds no variables")
    for name in names:
        if "/" in name and re.fullmatch(r".+/[\d.]+", name):
            raise InputError(f"the LP format has no division, and would take {name!r} for a variable's name")
    discrete = [(name, kind) for name, kind in zip(names, lp.integrality_, strict=False) if int(kind)]
    for name, kind in discrete:
        if kind != highspy.HighsVarType.kInteger:
            raise InputError(f"{name!r} is a semi-continuous variable, which no LP or QP has")
    require_continuous([name for name, _ in discrete], relax)
    A, Q = _with_tiny_entries(text) if dropped else _matrices(model)
    labels = lp.row_names_ or [""] * lp.num_row_
    row_names = [
        f"r{i}" if not name or name.startswith("HiGHS_R") else name for i, name in enumerate(labels, 1)
    ]
    return Program(
        lp.col_cost_,
        Q,
        A,
        lp.row_lower_,
        lp.row_upper_,
        lp.col_lower_,
        lp.col_upper_,
        lp.offset_,
        lp.sense_ == highspy.ObjSense.kMaximize,
        names,
        distinct(row_names),
    )


def _load(text: str) -> tuple[Any, bool]:
    """HiGHS's model, and whether it left out tiny coefficients."""
    highs = configured(output_flag=True, log_to_console=False, infinite_bound=INFINITE, infinite_cost=np.inf)
    log: list[str] = []
    highs.cbLogging.subscribe(lambda event: log.append(event.message))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.lp")
        path.write_bytes(text.encode())
        status = highs.readModel(str(path))
    complaints = [
        entry for entry in log if entry.startswith(("WARNING", "ERROR")) and not _HARMLESS.search(entry)
    ]
    for entry in complaints:
        if not _DROPPED.search(entry):
            kind, _, message = entry.partition(":")
            message = re.sub(r"\n *--> .*:(\d+):\d+", r" (line \1)", message.strip())
            raise InputError(message if kind == "ERROR" else f"the reader would change the model: {message}")
    if status == highspy.HighsStatus.kError:
        raise InputError("not a file in LP format")
    return highs.getModel(), bool(complaints)


def _matrices(model: Any) -> tuple[Matrix, Matrix]:
    lp, hessian, n = model.lp_, model.hessian_, model.lp_.num_col_
    A = _columns(lp.a_matrix_, (lp.num_row_, n))
    if hessian.dim_ == 0:
        return A, sp.csr_array((n, n))
    half = _columns(hessian, (n, n))
    return A, half + sp.tril(half, -1).T


def _columns(stored: Any, shape: tuple[int, int]) -> Matrix:
    indices, starts = np.array(stored.index_, np.int32), np.array(stored.start_, np.int32)
    return sp.csc_array((np.array(stored.value_, np.float64), indices, starts), shape)


def _with_tiny_entries(text: str) -> tuple[Matrix, Matrix]:
    """No option keeps tiny coefficients. The matrices are linear in them, so read them magnified."""

    def read_scaled(factor: float) -> tuple[Matrix, Matrix]:
        scaled = _LITERAL.sub(lambda m: repr(v * factor) if 0 < (v := float(m[0])) < _TINY else m[0], text)
        if scaled == text:
            raise InputError("the reader would drop a coefficient whose repeated terms nearly cancel")
        model, dropped = _load(scaled)
        return _with_tiny_entries(scaled) if dropped else _matrices(model)

    (A, Q), (magnified_A, magnified_Q) = read_scaled(0.0), read_scaled(_MAGNIFICATION)
    return A + (magnified_A - A) / _MAGNIFICATION, Q + (magnified_Q - Q) / _MAGNIFICATION
