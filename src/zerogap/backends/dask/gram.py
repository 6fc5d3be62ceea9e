"""The Gram matrix of rows on a cluster.

A large product runs where its targets lie: each worker is sent the sources and returns its own rows' sums.
Shrinking makes most products far briefer than a round trip. Those, and the dense blocks, run in this process
on a *window*: the few rows that the solver is working on, fetched once and kept.
"""

import threading
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from zerogap.arrays import Array, Matrix, spread_rows
from zerogap.backends.base import Blocks, Gram, Product
from zerogap.backends.cpu.gram import KernelGram
from zerogap.backends.dask import pieces

if TYPE_CHECKING:
    from zerogap.backends.dask.rows import DaskRows

ROUND_NANOSECONDS = 1e7
"""About what a product on the workers costs beyond its arithmetic."""
_WINDOW_SHARE = 1 / 8
_WINDOW_BYTES = 1 << 26
_MESSAGE_BYTES = 1 << 22
"""Sources up to this size go with the request. More go from worker to worker."""


class _Window(NamedTuple):
    rows: Array
    """Ascending."""
    X: Matrix
    gram: KernelGram

    def find(self, rows: Array) -> tuple[Array, Array]:
        """Each row's place, and whether it is really there."""
        places = np.minimum(self.rows.searchsorted(rows), len(self.rows) - 1)
        return places, self.rows[places] == rows


class DaskGram(Gram):
    # All of a model's problems share each round trip.
    batch_slots, least_batches = 4_000_000, 1

    def __init__(self, rows: "DaskRows", arithmetic: pieces.Arithmetic, threads: int) -> None:
        super().__init__(threads)
        self._rows, self._arithmetic, self._lock = rows, arithmetic, threading.Lock()
        self._row_bytes = 8 * rows.shape[1]
        self._room = int(min(_WINDOW_SHARE * rows.shape[0], _WINDOW_BYTES / self._row_bytes))
        sample = np.unique(spread_rows(rows.shape[0]))
        self._window = self._frame(sample, rows[sample])
        self._costs = [self._window.gram.nanoseconds(precise) for precise in (False, True)]
        self.suits_single = self._window.gram.suits_single and all(
            rows.each_piece(lambda piece: arithmetic.gram(piece, 1).suits_single)
        )

    def nanoseconds(self, precise: bool) -> float:
        return self._costs[precise]

    def _frame(self, rows: Array, X: Matrix) -> _Window:
        return _Window(rows, X, self._arithmetic.gram(X, self.threads))

    def _covering(self, rows: Array) -> tuple[_Window, Array]:
        """A window with these rows, and their places in it. It keeps the last one's rows while there is room."""
        with self._lock:
            window = self._window
            places, present = window.find(rows)
            if present.all():
                return window, places
            missing = np.unique(rows[~present])
            kept = np.arange(len(window.rows))
            if len(kept) + len(missing) > self._room:
                kept = np.unique(places[present])
            members = np.concatenate((window.rows[kept], missing))
            order = members.argsort(kind="stable")
            X = pieces.stack(window.X[kept], self._rows[missing])[order]
            self._window = window = self._frame(members[order], X)
            return window, window.find(rows)[0]

    def solve_blocks(
        self, rows: Array, blocks: Blocks, precise: bool, newton_budgets: Array | None, stop: Array
    ) -> None:
        if len(rows) <= self._room:
            self._covering(rows)
        super().solve_blocks(rows, blocks, precise, newton_budgets, stop)

    def fill_blocks(self, rows: Array, bounds: Array, layout: tuple[Array, Array], out: Array) -> None:
        window, places = self._covering(rows[bounds[0] : bounds[-1]])
        if out.itemsize == 8 or window.gram.suits_single:
            window.gram.fill_blocks(places, bounds - bounds[0], layout, out)
        else:
            doubles = np.zeros(len(out))
            window.gram.fill_blocks(places, bounds - bounds[0], layout, doubles)
            out[:] = doubles

    def multiply(self, product: Product, precise: bool) -> tuple[Array, Array]:
        targets, target_bounds, sources, source_bounds, weights = product
        work = np.diff(target_bounds) @ np.diff(source_bounds) * self.nanoseconds(precise)
        results = np.zeros((2, len(targets)))
        if 0 < work < 2 * ROUND_NANOSECONDS and len(targets) + len(sources) <= self._room:
            window, places = self._covering(np.concatenate((targets, sources)))
            local = product._replace(targets=places[: len(targets)], sources=places[len(targets) :])
            return pieces.bounded_product(window.gram, local, precise)
        for start in range(0, len(sources) if work else 0, self._rows.piece_rows):
            run = slice(start, start + self._rows.piece_rows)
            bounds = np.clip(source_bounds - start, 0, len(sources[run]))
            self._add_remote(
                Product(targets, target_bounds, sources[run], bounds, weights[run]), precise, results
            )
        return results[0], results[1]

    def _add_remote(self, product: Product, precise: bool, results: Array) -> None:
        rows, window = self._rows, self._window
        distinct, source_places = np.unique(product.sources, return_inverse=True)
        places, present = window.find(distinct)
        if len(distinct) * self._row_bytes <= _MESSAGE_BYTES and present.all():
            sources = window.X[places]
        else:
            sources = rows.client.submit(pieces.stack, *rows.take(distinct), pure=False)
        job = self._arithmetic, source_places, product.source_bounds, product.weights, precise
        futures, order = [], []
        for home, own, positions, within in rows.locate(product.targets):
            bounds = [at.searchsorted(product.target_bounds) for at in positions]
            targets = list(zip(within, bounds, strict=True))
            futures.append(rows.submit(home, pieces.multiply, own, targets, sources, job))
            order += positions
        results[:, np.concatenate(order)] += np.concatenate(rows.client.gather(futures), axis=1)
