"""Compiles every loop of the linear solvers, ahead of the first fit that needs it."""

import numpy as np
import scipy.sparse as sp

from zerogap.svm.linear.estimators import LinearSVC


def warm_up() -> None:
    """Fit one small problem down each path: narrow and wide, dense and sparse."""
    random, labels = np.random.default_rng(0), np.arange(1200) % 5
    narrow, wide = random.normal(size=(1200, 40)), sp.random(1200, 1500, 0.005, "csr", random_state=0)
    for X in (narrow, narrow * (narrow > 1.5), wide):
        LinearSVC().fit(X, labels == 0)
        LinearSVC(loss="hinge").fit(X, labels == 0)
    for X in (narrow.T, wide):
        LinearSVC(penalty="l1", C=0.5).fit(X, labels[: X.shape[0]] == 0)
    for X in (narrow, wide):
        LinearSVC(multi_class="crammer_singer").fit(X, labels)
