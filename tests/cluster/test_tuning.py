"""A search spread over real worker processes."""

import os
import socket

import joblib
import numpy as np
import pytest
from sklearn.datasets import make_classification

from zerogap import SVCCV, InputError

X, y = make_classification(1200, 8, n_informative=5, n_classes=3, random_state=0)
GRID = {"Cs": 2, "gammas": 4, "cv": 3, "tol": 1e-6}


def scores(tuner, rows=X):
    return tuner.fit(rows, y).cv_results_["mean_test_score"]


def test_a_scheduler_address_gives_the_local_scores(cluster):
    np.testing.assert_allclose(
        scores(SVCCV(**GRID, scheduler=cluster.scheduler_address)), scores(SVCCV(**GRID))
    )


def test_joblibs_back_end_runs_the_fits_on_the_workers_and_sends_the_data_once(client):
    class Counted:
        """A preprocessor that counts how often it leaves this process, along with the data."""

        sent = 0

        def __call__(self, rows):
            return self

        def transform(self, rows):
            return rows

        def __getstate__(self):
            Counted.sent += 1
            return {}

    tuner, counts = SVCCV(Cs=1, cv=3, preprocess=Counted(), scoring=lambda *_: os.getpid(), refit=False), []
    for gammas in (1, 6):
        with joblib.parallel_config(backend="dask"):
            Counted.sent = 0
            table = tuner.set_params(gammas=gammas).fit(X, y).cv_results_
        counts.append(Counted.sent)
    processes = {int(pid) for fold in range(3) for pid in table[f"split{fold}_test_score"]}
    assert processes <= set(client.run(os.getpid).values())
    # Dask pickles it a few times to name and to measure it, but no more often for 18 tasks than for 3.
    assert 0 < counts[1] <= counts[0]


def test_a_search_survives_a_killed_worker(cluster, client, tmp_path):
    def die_once(model, rows, labels):
        try:
            (tmp_path / "died").touch(exist_ok=False)
        except FileExistsError:
            return model.score(rows, labels)
        os._exit(1)

    tuner = SVCCV(**GRID, scoring=die_once, scheduler=cluster.scheduler_address)
    np.testing.assert_allclose(scores(tuner), scores(SVCCV(**GRID)))
    assert (tmp_path / "died").exists()


def test_a_dask_array_is_tuned_where_it_lies(client):
    small = SVCCV(Cs=[1, 10], gammas=[0.1], cv=2, tol=1e-6)
    np.testing.assert_allclose(scores(small, pytest.importorskip("dask.array").from_array(X)), scores(small))


def test_an_address_without_a_scheduler_is_named():
    dask = pytest.importorskip("dask")
    with socket.socket() as unused, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"No Dask scheduler answers at 'tcp://127\.0\.0\.1"):
            SVCCV(**GRID, scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}").fit(X, y)
