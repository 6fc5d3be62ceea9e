"""Compiles every loop of the linear solvers, ahead of the first fit that needs it."""

import numpy as np
import scipy.sparse as sp

from zerogap.svm.linear.estimators import LinearSVC


def warm_up() -> None:
    """Fit one small problem down each path: narrow and dense, narrow and sparse, and wide."""
    random = np.random.default_rng(0)
    labels = np.arange(1200) % 3
    narrow, wide = random.normal(size=(1200, 40)), sp.random(1200, 1500, 0.005, "csr", random_state=0)
    for X in (narrow, narrow * (narrow > 1.5), wide):
        LinearSVC().fit(X, labels == 0)
        LinearSVC(loss="hinge").fit(X, labels == 0)
    LinearSVC(penalty="l1", C=0.5).fit(wide, labels == 0)
    LinearSVC(multi_class="crammer_singer", C=0.1).fit(wide, labels)
