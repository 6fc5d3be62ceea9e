"""The libraries we are timed against, and how anything is timed."""

import multiprocessing
import time
from importlib import import_module
from importlib.util import find_spec

import numpy as np

_KNOWN = {
    "scikit-learn": ("sklearn", np.float64),
    "intelex-64": ("sklearnex", np.float64),
    "intelex-32": ("sklearnex", np.float32),
}
PEERS = {name: peer for name, peer in _KNOWN.items() if find_spec(peer[0])}


def peer_class(peer, estimator):
    """A peer's estimator class, and the dtype to give it."""
    package, dtype = PEERS[peer]
    return getattr(import_module(f"{package}.svm"), estimator), dtype


def best_time(function, seconds=1.5, most=7):
    """The least of as many runs as start within `seconds`."""
    times = []
    while len(times) < most and sum(times) < seconds:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def _serve(task, pipe):
    pipe.send(task(lambda: pipe.send(None)))


def in_child(task, patience, method="spawn"):
    """Run `task(announce)` in a fresh process, so that no library's idle threads slow another's.

    The task announces the start and the end of the part that `patience` limits. None if it overruns.
    """
    context = multiprocessing.get_context(method)
    ours, theirs = context.Pipe()
    child = context.Process(target=_serve, args=(task, theirs))
    child.start()
    theirs.close()
    try:
        # A peer can also hang while it warms up.
        if not ours.poll(patience and patience + 60):
            return None
        ours.recv()
        if not ours.poll(patience):
            return None
        ours.recv()
        return ours.recv()
    finally:
        child.kill()
        child.join()
