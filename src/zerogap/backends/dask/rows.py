"""A Dask array as rows that stay on the workers.

The rows are cut into equal pieces, and each worker is dealt a run of them, by its threads. A piece is an ordinary Dask
task, so if its worker dies the scheduler computes it again from the array's own graph.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from zerogap.arrays import Array, Matrix
from zerogap.backends.base import Gram
from zerogap.backends.dask import pieces
from zerogap.backends.dask.connection import current_client
from zerogap.backends.dask.gram import DaskGram
from zerogap.backends.kernel import Kernel
from zerogap.backends.remote import RemoteRows

PIECE_BYTES = 1 << 27
_SPARSE_ENTRIES = 500
"""How long a sparse row is taken to be."""
_SAMPLE_ENTRIES = 25_000
"""Enough for a layout to tell whether the rows are sparse."""
_PATIENCE = 600
"""Seconds to wait for a cluster's first worker."""


class DaskRows(RemoteRows):
    def __init__(self, X: Any) -> None:
        if X.ndim != 2:
            raise ValueError(f"Expected a 2D array, got a Dask array of shape {X.shape}.")
        self._array = X.copy().compute_chunk_sizes() if math.isnan(sum(X.shape)) else X
        self.shape, self.client = self._array.shape, current_client()
        if 0 in self.shape:
            raise ValueError(f"X needs at least one row and one feature, but has shape {self.shape}.")
        if not (workers := self.client.nthreads()):
            self.client.wait_for_workers(1, timeout=_PATIENCE)
            workers = self.client.nthreads()
        threads, rows = [home for home in sorted(workers) for _ in range(workers[home])], self.shape[0]
        entries = self.shape[1] if isinstance(X._meta, np.ndarray) else min(self.shape[1], _SPARSE_ENTRIES)
        self.piece_rows = max(1, PIECE_BYTES // (8 * entries))
        each = math.ceil(rows / len(threads) / self.piece_rows)
        count = min(rows, each * len(threads))
        self._starts = np.arange(count + 1) * rows // count
        self._homes = [threads[index // each] for index in range(count)]

    def _blocks(self) -> list[Any]:
        even = self._array.rechunk((tuple(np.diff(self._starts).tolist()), -1))
        return list(self.client.compute(even.to_delayed().ravel().tolist()))

    def submit(self, home: str, function: Callable[..., Any], *arguments: Any, actor: bool = False) -> Any:
        """Run a task on the worker `home`, or on any other if that one is gone."""
        return self.client.submit(
            function, *arguments, workers=[home], allow_other_workers=True, pure=False, actor=actor
        )

    @cached_property
    def _pieces(self) -> list[Any]:
        blocks = zip(self._homes, self._blocks(), strict=True)
        return [self.submit(home, pieces.checked, block) for home, block in blocks]

    def each_piece(self, function: Callable[[Matrix], Any]) -> list[Any]:
        held = zip(self._homes, self._pieces, strict=True)
        return list(self.client.gather([self.submit(home, function, piece) for home, piece in held]))

    def locate(self, rows: Array) -> Iterator[tuple[str, list[Any], list[Array], list[Array]]]:
        """For each worker with some of `rows`: it, its pieces, their places in `rows`, and in the pieces."""
        owners = self._starts.searchsorted(rows, side="right") - 1
        order = owners.argsort(kind="stable")
        cuts = owners[order].searchsorted(np.arange(len(self._starts)))
        for home, group in groupby(np.diff(cuts).nonzero()[0].tolist(), self._homes.__getitem__):
            own = list(group)
            places = [order[cuts[index] : cuts[index + 1]] for index in own]
            within = [
                (rows[at] - self._starts[k]).astype(np.int32) for k, at in zip(own, places, strict=True)
            ]
            yield home, [self._pieces[index] for index in own], places, within

    def _take(self, rows: Array) -> list[Any]:
        """Futures of the runs that make up these ascending rows, each on the worker that has it."""
        return [self.submit(home, pieces.take, own, within) for home, own, _, within in self.locate(rows)]

    def gathered(self, rows: Array) -> Any:
        """A future of these ascending rows. They go from worker to worker, and never through this process."""
        return self.client.submit(pieces.stack, *self._take(rows), pure=False)

    def __getitem__(self, rows: Array) -> Matrix:
        if len(rows) == 0:
            return self[np.zeros(1, np.int64)][:0]
        ascending, places = np.unique(rows, return_inverse=True)
        return pieces.stack(*self.client.gather(self._take(ascending)))[places]

    def moments(self) -> tuple[Array, Array]:
        means, scatters = np.concatenate(self.each_piece(pieces.moments), axis=1)
        return means, scatters

    def gram(self, kernel: Kernel, origin: Array | None, threads: int, single: bool) -> Gram:
        rows, features = self.shape
        count = min(max(64, _SAMPLE_ENTRIES // features), 1 + rows // 8)
        sample = self[np.random.default_rng(0).choice(rows, count, replace=False)]
        return DaskGram(self, pieces.Arithmetic(kernel, origin, single, sample), threads)

    def map_rows(self, function: Callable[[Any], Array]) -> Array:
        # The function may hold a whole model, so each worker is sent it once.
        [shared] = self.client.scatter([function], broadcast=True, hash=False)
        blocks = zip(self._homes, self._blocks(), strict=True)
        results = [self.submit(home, pieces.apply, shared, block) for home, block in blocks]
        return np.concatenate(self.client.gather(results))
