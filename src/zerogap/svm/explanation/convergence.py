"""Primal and dual closing in on each other, in certified numbers only.

A running solver has only estimates. So the problem is solved afresh with ever more steps allowed, and each
result is checked in float64. Any checked primal is above the optimum and any dual below, so the best so far
are bounds too.
"""

import time

import numpy as np

from zerogap.certificate import Certificate, Status
from zerogap.report.scenes import Bounds
from zerogap.svm.explanation.reading import Refit

_SECONDS = 0.3
"""No refit starts once the earlier ones took this long. The slowest is not counted, as it may have compiled."""
_MOST_STAGES = 12


def closing_bounds(refit: Refit, final: Certificate, rows: int) -> Bounds:
    """The last stage is the model's own certificate."""
    stages, seconds, steps = [], [0.0], 1
    while sum(seconds) - max(seconds) < _SECONDS and steps < 1 << 24:
        start = time.perf_counter()
        certificate = refit(steps)
        seconds.append(time.perf_counter() - start)
        if certificate.status is Status.optimal:
            break
        stages.append((steps, certificate.primal, certificate.dual))
        # A step of a large problem that has not yet closed a tenth of the gap is one of very many.
        steps *= 4 if rows > 2000 and certificate.relative_gap > 0.9 else 2
    if not stages:
        certificate = refit(0)
        stages.append((0, certificate.primal, certificate.dual))
    counts, primal, dual = np.array(stages).T
    primal, dual = np.fmin.accumulate(primal), np.fmax.accumulate(dual)
    counts, primal, dual = (values[-_MOST_STAGES:] for values in (counts, primal, dual))
    gaps = np.abs(primal - dual) / np.maximum(np.maximum(np.abs(primal), np.abs(dual)), 1e-300)
    return Bounds(
        (*(f"{count:,.0f}" for count in counts), "model"),
        np.append(primal, final.primal),
        np.append(dual, final.dual),
        np.append(gaps, final.relative_gap),
    )
