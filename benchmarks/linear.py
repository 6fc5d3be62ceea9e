"""Time LinearSVC beside scikit-learn's (LIBLINEAR), with the true gap of each.

LIBLINEAR runs until it says that it has converged. If that takes longer than the cap, the cap is its
time, and its gap is that of its default 1000 iterations.
"""

import argparse
import multiprocessing
import statistics
import time
import warnings

import sklearn.svm
from sklearn.exceptions import ConvergenceWarning

from benchmarks.datasets import add_data_option, load
from zerogap.svm.linear.estimators import LinearSVC
from zerogap.svm.linear.verification import verify_linear

CASES = ("a9a", "w8a", "ijcnn1", "covtype", "reuters", "sector", "leukemia")
MODELS = {
    "squared_hinge": {},
    "hinge": {"loss": "hinge"},
    "l1": {"penalty": "l1"},
    "crammer_singer": {"multi_class": "crammer_singer"},
}


def timed_fit(model, X, y):
    """The best of up to five fits, for as long as they take under two seconds in all."""
    seconds = []
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        while len(seconds) < 5 and sum(seconds) < 2:
            start = time.perf_counter()
            model.fit(X, y)
            seconds.append(time.perf_counter() - start)
    return min(seconds), model


def capped_fit(model, X, y, cap):
    """As `timed_fit`, or None. LIBLINEAR cannot be interrupted, so it runs in a process of its own."""
    with multiprocessing.Pool(1) as pool:
        try:
            return pool.apply_async(timed_fit, (model, X, y)).get(cap)
        except multiprocessing.TimeoutError:
            return None


def compare(name, data, parameters, cap):
    ours, model = timed_fit(LinearSVC(**parameters), data.X, data.y)
    peer = sklearn.svm.LinearSVC(**parameters, random_state=0, max_iter=2**31 - 1)
    result = capped_fit(peer, data.X, data.y, cap)
    theirs = result[0] if result else cap
    result = result or capped_fit(peer.set_params(max_iter=1000), data.X, data.y, cap / 3)
    gap = f"{verify_linear(result[1], data.X, data.y).relative_gap:.1e}" if result else "unknown"
    print(
        f"{name:<14}{parameters['C']:>6g}{ours:>10.4f}{model.certificate_.relative_gap:>10.1e}"
        f"{'>' * (theirs == cap) + f'{theirs:.4f}':>12}{gap:>10}{theirs / ours:>8.1f}x",
        flush=True,
    )
    return theirs / ours


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help="data sets (default: %(default)s)")
    parser.add_argument("-C", type=float, nargs="+", default=(1, 100))
    parser.add_argument("--model", choices=MODELS, default="squared_hinge")
    parser.add_argument("--cap", type=float, default=60, help="seconds allowed to LIBLINEAR")
    add_data_option(parser)
    arguments = parser.parse_args()
    print(f"{'case':<14}{'C':>6}{'zerogap':>10}{'gap':>10}{'LIBLINEAR':>12}{'gap':>10}{'ratio':>9}")
    ratios = []
    for name in arguments.cases:
        data = load(name, arguments.data)
        ratios += [
            compare(name, data, MODELS[arguments.model] | {"C": C}, arguments.cap) for C in arguments.C
        ]
    print(f"geometric mean {statistics.geometric_mean(ratios):.1f}x, worst {min(ratios):.1f}x")


if __name__ == "__main__":
    main()
