"""Sparing a new process the work that no command needs, which would take longer than a small job."""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

_RARELY_USED = ("scipy.stats", "pandas")
"""scikit-learn imports these at its start, which takes twice as long as all the rest of it."""


def run_as_process(command: Callable[[], int]) -> int:
    """Run the one command of a process, which must have flushed its output when it returns its exit status."""
    # Imports make a million objects and no garbage.
    gc.set_threshold(50_000)
    # OpenBLAS's idle threads would spin beside ours for a tenth of a second.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    status = None

    # Registered first, so run last: Python would go on to take every module apart.
    @atexit.register
    def leave() -> None:
        if status is not None:
            os._exit(status)

    status = command()
    return status


class _Deferred(ModuleType):
    """Stands for a module, and imports it when something asks for its contents."""

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]

    def __getattr__(self, name: str) -> Any:
        self.withdraw()
        return getattr(import_module(self.__name__), name)


def import_sklearn_quickly() -> None:
    """Call this before anything imports an estimator."""
    deferred = [_Deferred(name) for name in _RARELY_USED if name not in sys.modules and find_spec(name)]
    sys.modules.update({module.__name__: module for module in deferred})
    try:
        import_module("sklearn.base")
    finally:
        for module in deferred:
            module.withdraw()
