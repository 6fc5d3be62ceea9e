"""Programs: `solve` beside the bare solvers, the growth of `dualize`, and reading files beside HiGHS.

    python -m benchmarks.programs [lp] [qp] [synthetic] [dualize] [read]

The data folder holds lp/answers.csv and qp/answers.csv (file, status, objective) and the files they name.
"""

import argparse
import csv
import tempfile
import time
from pathlib import Path

import highspy
import numpy as np
import piqp
import scipy.sparse as sp

from benchmarks.datasets import add_data_option
from zerogap import InputError, Program, dualize, solve


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def silent_highs():
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    return highs


def bare_seconds(p: Program) -> float:
    """The solver's own work at its defaults, with the model already in its form."""
    if p.is_linear:
        highs, A = silent_highs(), p.A.tocsc()
        highs.passModel(
            *(p.n_variables, p.n_rows, A.nnz, 1, int(p.sense), p.offset),
            *(p.c, p.lower, p.upper, p.row_lower, p.row_upper),
            *(A.indptr, A.indices, A.data, np.zeros(p.n_variables, np.int32)),
        )
        return timed(highs.run)[0]
    solver, equal = piqp.SparseSolver(), p.row_lower == p.row_upper
    Q, E, G = (sp.csc_matrix(matrix) for matrix in (sp.triu(p.Q), p.A[equal], p.A[~equal]))
    arguments = Q, p.c, E, p.row_lower[equal], G, p.row_lower[~equal], p.row_upper[~equal], p.lower, p.upper
    return timed(solver.setup, *arguments)[0] + timed(solver.solve)[0]


def collection(folder: Path) -> None:
    totals: dict[str, list] = {}
    with (folder / "answers.csv").open() as answers:
        for answer in csv.DictReader(answers):
            try:
                p = Program.read(folder / answer["file"])
            except InputError as error:
                print(f"refused: {error}")
                continue
            seconds, s = timed(solve, p)
            value = float(answer["objective"] or "nan")
            is_right = s.status == answer["status"] and not abs(s.objective - value) > 1e-6 * (1 + abs(value))
            totals.setdefault(answer["status"], []).append((seconds, bare_seconds(p), is_right))
    for status, rows in totals.items():
        ours, bare, right = np.array(rows).T
        print(
            f"{folder.name} {status:<11}{right.sum():.0f} of {len(rows)} right   solve {ours.sum():.2f} s   "
            f"bare {bare.sum():.2f} s   ratio {ours.sum() / bare.sum():.2f}   median {np.median(ours / bare):.2f}"
        )


def random_program(nonzeros: int, quadratic: bool = False) -> Program:
    """Feasible and bounded, with ten entries a row near the diagonal, and every kind of bound."""
    rng = np.random.default_rng(0)
    m, n = nonzeros // 10, nonzeros // 5
    rows = np.repeat(np.arange(m), 10)
    A = sp.csr_array(
        (rng.normal(size=nonzeros), (rows, (2 * rows + rng.integers(0, 100, nonzeros)) % n)), (m, n)
    )
    middle = A @ rng.random(n)
    Q = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n)) if quadratic else None
    row_lower, row_upper = middle - rng.choice([0, 1, np.inf], m), middle + rng.choice([0, 1], m)
    return Program(
        rng.random(n), Q, A, row_lower, row_upper, rng.choice([0, -1], n), rng.choice([2, np.inf], n)
    )


def synthetic() -> None:
    for nonzeros in (100, 10_000, 50_000):
        for quadratic in (False, True):
            p = random_program(nonzeros, quadratic)
            seconds, s = timed(solve, p)
            print(f"{p.summary()}: {s.status}   solve {seconds:.4f} s   bare {bare_seconds(p):.4f} s")


def growth() -> None:
    for nonzeros in (100_000, 1_000_000, 4_000_000):
        seconds = [timed(dualize, random_program(nonzeros, quadratic))[0] for quadratic in (False, True)]
        print(f"dualize {nonzeros:>9,} non-zeros   LP {seconds[0]:.3f} s   QP {seconds[1]:.3f} s")


def reading() -> None:
    p = random_program(1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        for path in (f"{folder}/model.mps", f"{folder}/model.lp"):
            writing, ours = timed(p.write, path)[0], timed(Program.read, path)[0]
            bare = timed(silent_highs().readModel, path)[0]
            print(
                f"{Path(path).suffix:<5}1e6 entries   write {writing:.2f} s   read {ours:.2f} s   HiGHS {bare:.2f} s"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["lp", "qp", "synthetic", "dualize", "read"])
    add_data_option(parser)
    options = parser.parse_args()
    for quadratic in (False, True):  # load the solvers before any clock starts
        solve(random_program(100, quadratic))
    generated = {"synthetic": synthetic, "dualize": growth, "read": reading}
    for part in options.parts:
        generated[part]() if part in generated else collection(options.data / part)


if __name__ == "__main__":
    main()
