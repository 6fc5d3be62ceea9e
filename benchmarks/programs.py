"""`solve` on the published collections, beside the bare solvers. `benchmarks.sweep programs` has all else.

    python -m benchmarks.programs [lp] [qp]

The data folder holds lp/answers.csv and qp/answers.csv (file, status, objective) and the files they name.
"""

import argparse
import csv
import time
from pathlib import Path

import numpy as np
import piqp
import scipy.sparse as sp

from benchmarks.datasets import add_data_option
from benchmarks.sweep.program_inputs import banded
from benchmarks.sweep.program_peers import loaded_highs
from zerogap import InputError, Program, solve


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def bare_seconds(p: Program) -> float:
    """The solver's own work at its defaults, with the model already in its form."""
    if p.is_linear:
        highs = loaded_highs(p.sense * p.c, None, p.A, p.row_lower, p.row_upper, p.lower, p.upper)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["lp", "qp"])
    add_data_option(parser)
    options = parser.parse_args()
    for quadratic in (False, True):  # load the solvers before any clock starts
        solve(Program(**banded(2000, quadratic)))
        solve(Program(**banded(10, quadratic)))
    for part in options.parts:
        collection(options.data / part)


if __name__ == "__main__":
    main()
