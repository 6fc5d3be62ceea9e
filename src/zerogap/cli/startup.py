"""Sparing a new process the work that no command needs, which would take longer than a small job."""

import atexit
import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any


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


class _StandIn(ModuleType):
    """Stands for a package, and imports it when its contents are asked for."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        vars(self)["__path__"] = self._folders()

    def _folders(self) -> Iterator[str]:
        """Every `from ... import` asks for `__path__`, but only the import of a submodule reads it."""
        yield from self.__getattr__("__path__")

    def withdraw(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]

    def __getattr__(self, name: str) -> Any:
        self.withdraw()
        return getattr(import_module(self.__name__), name)


@contextmanager
def quick_imports() -> Iterator[None]:
    """scikit-learn imports `scipy.stats` and pandas, which take twice as long as the rest and are rarely used."""
    stats, pandas = _StandIn("scipy.stats"), _StandIn("pandas")
    # The one function that it imports by name.
    vars(stats)["rankdata"] = lambda *args, **options: stats.__getattr__("rankdata")(*args, **options)
    for package in (stats, pandas):
        if package.__name__ not in sys.modules and find_spec(package.__name__):
            sys.modules[package.__name__] = package
    try:
        yield
    finally:
        stats.withdraw()
        pandas.withdraw()
