"""Run every trial of a study, on this machine's threads or through joblib's Dask back end."""

from collections.abc import Callable
from contextlib import nullcontext
from itertools import product
from typing import Any

import joblib
from tqdm import tqdm

from zerogap.backends.dask.connection import connect
from zerogap.runtime.threads import parallel_map, thread_count
from zerogap.svm.tuning.paths import Trial, walk
from zerogap.svm.tuning.study import Study


def search(study: Study, scheduler: str | None, verbose: bool) -> list[Trial]:
    paths = list(product(range(len(study.gammas)), range(len(study.folds))))[::-1]
    trials: list[Trial] = []
    with (
        nullcontext(_joblib_client()) if scheduler is None else connect(scheduler) as client,
        tqdm(total=len(paths) * len(study.Cs), unit="fit", desc="tuning", disable=not verbose) as bar,
    ):

        def receive(done: list[Trial]) -> None:
            trials.extend(done)
            bar.update(len(done))

        if client is None:
            threads = thread_count(study.template.n_jobs)
            parallel_map(lambda path: receive(walk(study, *path, threads)), paths, threads, delegate=threads)
        else:
            _on_cluster(client, study, paths, receive)
    return trials


def _joblib_client() -> Any:
    """The Dask client of an enclosing `joblib.parallel_config(backend="dask")`, if there is one."""
    return getattr(joblib.parallel.get_active_backend()[0], "client", None)


def _on_cluster(
    client: Any, study: Study, paths: list[tuple[int, int]], receive: Callable[[list[Trial]], None]
) -> None:
    with joblib.parallel_config(backend="dask", client=client, scatter=[study]):
        run = joblib.Parallel(n_jobs=-1, batch_size=1, pre_dispatch="all", return_as="generator_unordered")
        for done in run(joblib.delayed(walk)(study, *path, 1) for path in paths):
            receive(done)
