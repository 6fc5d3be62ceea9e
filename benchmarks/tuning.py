"""SVCCV and SVRCV on their default 5 × 5 grid with 5 folds, beside GridSearchCV on the same grid and folds.

GridSearchCV runs one single-threaded fit on each core, in processes that are started and warmed beforehand.
A search that overruns `--patience` is stopped, and counts as having taken exactly that long.
"""

import _thread
import argparse
import statistics
import threading
import time

import numpy as np
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold

import zerogap
from benchmarks.datasets import add_data_option, load
from benchmarks.peers import PEERS, peer_class

SETS = ("magic", "letter", "usps", "california_housing")


def problem(name, folder):
    """The rows, the targets, the estimator's name and the splitter."""
    data = load(name, folder)
    if name == "california_housing":
        data = data.sample(10_000).standardised()
        return data.X, (data.y - data.y.mean()) / data.y.std(), "SVR", KFold(5, shuffle=True, random_state=0)
    data = data.dense() if name == "usps" else data.dense().standardised()
    return data.X, data.y, "SVC", StratifiedKFold(5, shuffle=True, random_state=0)


def seconds_to_fit(search, X, y, patience):
    """None if it overruns."""
    few = np.random.default_rng(0).permutation(len(y))[:1200]
    search.fit(X[few], y[few])
    alarm, start = threading.Timer(patience, _thread.interrupt_main), time.perf_counter()
    alarm.daemon = True
    alarm.start()
    try:
        search.fit(X, y)
    except KeyboardInterrupt:
        if time.perf_counter() - start < patience:
            raise
        return None
    finally:
        alarm.cancel()
    return time.perf_counter() - start


def rival(who, kind):
    if who == "zerogap":
        return getattr(zerogap, kind)(n_jobs=1), np.float64
    estimator, dtype = peer_class(who, kind)
    return estimator(cache_size=2000, **({} if who == "scikit-learn" else {"n_jobs": 1})), dtype


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--against", nargs="*", choices=["zerogap", *PEERS], default=["zerogap", *PEERS])
    parser.add_argument("--patience", type=float, default=600, help="seconds that a search may take")
    arguments, ratios = parser.parse_args(), {}
    for name in arguments.sets:
        X, y, kind, cv = problem(name, arguments.data)
        tuner = getattr(zerogap, f"{kind}CV")(cv=cv)
        ours = seconds_to_fit(tuner, X, y, threading.TIMEOUT_MAX)
        print(
            f"{name}\n  {kind + 'CV':28}{ours:8.1f} s  {tuner.best_params_} {tuner.best_score_:.4f}",
            flush=True,
        )
        for who in arguments.against:
            estimator, dtype = rival(who, kind)
            search = GridSearchCV(estimator, {"C": tuner.Cs_, "gamma": tuner.gammas_}, cv=cv, n_jobs=-1)
            seconds, remark = seconds_to_fit(search, X.astype(dtype), y, arguments.patience), "or more"
            if seconds is not None:
                apart = np.abs(search.cv_results_["mean_test_score"] - tuner.cv_results_["mean_test_score"])
                remark = f"mean scores within {apart.max():.1e}"
            seconds = seconds or arguments.patience
            ratios.setdefault(who, []).append(seconds / ours)
            print(
                f"  {'GridSearchCV, ' + who:28}{seconds:8.1f} s  {seconds / ours:.2f}x  {remark}", flush=True
            )
    for who, values in ratios.items():
        print(
            f"over {who}: geometric mean {statistics.geometric_mean(values):.2f}x, least {min(values):.2f}x"
        )


if __name__ == "__main__":
    main()
