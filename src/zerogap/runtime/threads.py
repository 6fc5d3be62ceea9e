"""A plain thread pool for GIL-free kernels, safe under nesting, several callers and fork.

Callers never let the thread count decide the order of a sum, so results do not depend on `n_jobs`.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cache
from queue import SimpleQueue
from typing import Any, TypeVar

import joblib
import scipy.linalg  # noqa: F401  (SciPy's BLAS must be loaded before it can be limited)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_count_cores = cache(joblib.cpu_count)


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs`. None and -1 mean the cores this process may use, -2 one fewer, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores = int(_count_cores())
    # joblib and Dask tell each worker process its share of the cores through this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    if share.isdigit() and int(share) > 0:
        cores = min(cores, int(share))
    return max(1, cores + 1 + (n_jobs or -1))


class _Job:
    """One `parallel_map` call. Any number of threads take items from it until none is left."""

    def __init__(self, function: Callable[[Any], Any], items: Sequence[Any]) -> None:
        self.function: Any = function
        self.pending = list(enumerate(items))[::-1]
        self.results: list[Any] = [None] * len(items)
        self.errors: dict[int, BaseException] = {}
        self.busy: list[threading.Lock] = []
        self.drained = threading.Lock()
        self.drained.acquire()
        # Shared with every call nested in this one; not empty once the outermost caller has left.
        self.abandoned: list[bool] = getattr(_current, "abandoned", [])

    def drain(self) -> None:
        while not self.abandoned:
            try:
                index, item = self.pending.pop()
            except IndexError:
                return
            try:
                self.results[index] = self.function(item)
            except Exception as error:
                self.errors[index] = error
                self.pending.clear()

    def assist(self) -> None:
        _current.abandoned = self.abandoned
        with (lock := threading.Lock()):
            self.busy.append(lock)
            self.drain()
        with suppress(RuntimeError):
            self.drained.release()
        del _current.abandoned

    def finish(self) -> list[Any]:
        for lock in self.busy:
            lock.acquire()
        if self.abandoned:
            raise CancelledError
        # An invitation may linger in the queue; it must not keep the caller's arrays alive.
        results, self.results, self.function = self.results, [], None
        if self.errors:
            raise self.errors[min(self.errors)]
        return results


_current = threading.local()


@cache
def _invitations(threads: int) -> SimpleQueue[_Job]:
    queue: SimpleQueue[_Job] = SimpleQueue()

    def serve() -> None:
        while True:
            queue.get().assist()

    for _ in range(threads):
        threading.Thread(target=serve, name="zerogap", daemon=True).start()
    return queue


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int, *, delegate: int = 0
) -> list[Result]:
    """Apply `function` to each item on up to `threads` threads, the caller's included.

    Ctrl-C drops the items not yet started, but waits for the caller's own, so keep items short. For long
    ones, say how many to `delegate` at a time: the caller then only waits, Ctrl-C returns at once and cancels
    the calls nested in the items, and those calls get the threads that are idle.
    """
    nested = hasattr(_current, "abandoned")
    if not nested and not delegate and (threads == 1 or len(items) <= 1):
        return [function(item) for item in items]
    waits = delegate > 0 and not nested and len(items) > 0
    job = _Job(function, items)
    try:
        for _ in range(min(threads, delegate or threads, len(items)) - (not waits)):
            _invitations(threads).put(job)
        if waits:
            job.drained.acquire()
        else:
            job.drain()
        return job.finish()
    except BaseException:
        if not nested:
            job.abandoned.append(True)
        raise


def spans(size: int, cost: float, threads: int, multiple: int = 1) -> list[tuple[int, int]]:
    """Cut `range(size)` into tasks, given roughly how many nanoseconds all of it takes.

    A task is long enough to repay waking a thread, and short enough to keep threads level and Ctrl-C quick.
    """
    tasks = max(
        min(cost // 100e3, max(threads, cost // 250e3), 4 * threads if threads > 1 else 1), cost // 30e6, 1
    )
    step = -(-size // int(tasks * multiple)) * multiple
    return [(start, min(start + step, size)) for start in range(0, size, max(step, 1))]


class _BlasLimit:
    """BLAS's thread count is process-wide, so overlapping fits share one limit."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.limiter: Any = None


_blas = _BlasLimit()


@cache
def _blas_libraries() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread: its pools would fight ours, and its sums would depend on their size."""
    with _blas.lock:
        if _blas.holders == 0:
            _blas.limiter = _blas_libraries().limit(limits=1)
        _blas.holders += 1
    try:
        yield
    finally:
        with _blas.lock:
            _blas.holders -= 1
            if _blas.holders == 0:
                _blas.limiter.restore_original_limits()


def _forget_parent_threads() -> None:
    _invitations.cache_clear()
    _count_cores.cache_clear()
    _blas.lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent_threads)
