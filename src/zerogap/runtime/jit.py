"""The one way zerogap compiles: serial, GIL-free Numba functions with a dependable disk cache.

Numba's own cache refuses a folder it cannot write to, even a filled one, and notices edits only in a
function's own file. This one reads what `zerogap warmup` left in a read-only install, and also watches
the modules that a function may inline from.
"""

import hashlib
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numba
from numba.core import caching
from numba.core.runtime import rtsys

Function = Callable[..., Any]

REORDER = frozenset({"reassoc", "contract", "nsz"})
"""Lets sums vectorise while keeping the meaning of infinity and NaN."""
ORDERED = REORDER | {"nnan"}
"""Lets maxima vectorise too. A NaN then gives an arbitrary result."""

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(
    function: Function | None = None, *, fastmath: frozenset[str] = frozenset(), allocates: bool = True
) -> Any:
    """Compile a function that Python calls. It releases the GIL and is cached on disk.

    One that `allocates` nothing is built without reference counts, which threads would contend for.
    """

    def decorate(function: Function) -> Any:
        dispatcher = numba.njit(nogil=True, fastmath=set(fastmath), _nrt=allocates, **_OPTIONS)(function)
        dispatcher._cache = _DiskCache(function, allocates)
        return dispatcher

    return decorate(function) if function else decorate


def helper(
    function: Function | None = None, *, fastmath: frozenset[str] = frozenset(), allocates: bool = True
) -> Any:
    """Compile a function that only compiled code calls, without the cost of a Python entry point."""
    decorate = numba.njit(fastmath=set(fastmath), _nrt=allocates, no_cpython_wrapper=True, **_OPTIONS)
    return decorate(function) if function else decorate


@cache
def _announce_compilation() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("zerogap: compiling for this processor; this happens once.", file=sys.stderr, flush=True)


@cache
def _source_digest(module: str) -> bytes:
    """Hash a module together with the zerogap modules that it imports, directly or not."""
    source = Path(sys.modules[module].__file__ or "").read_bytes()
    imported = re.findall(rb"^from (zerogap\.[\w.]+) import", source, flags=re.MULTILINE)
    return hashlib.sha256(source + b"".join(_source_digest(name.decode()) for name in imported)).digest()


class _Locator(caching._CacheLocator):
    """One candidate folder for a function's cache."""

    def __init__(self, function: Function, folder: str) -> None:
        self._py_file = function.__code__.co_filename
        self._module = function.__module__
        self._folder = folder

    def get_cache_path(self) -> str:
        return self._folder

    def get_source_stamp(self) -> bytes:
        return _source_digest(self._module)

    def get_disambiguator(self) -> str:
        return "0"


class _FolderCache(caching.FunctionCache):
    def __init__(self, function: Function, folder: str) -> None:
        locator = SimpleNamespace(from_function=lambda *_: _Locator(function, folder))
        self._impl_class = type("Impl", (caching.CompileResultCacheImpl,), {"_locator_classes": [locator]})
        super().__init__(function)


class _DiskCache(caching.NullCache):
    """Reads from the first folder that has the code, and writes to the first that takes it."""

    def __init__(self, function: Function, allocates: bool) -> None:
        self._function, self._allocates = function, allocates

    def _folders(self) -> Iterator[_FolderCache]:
        kinds = [caching.UserProvidedCacheLocator if numba.config.CACHE_DIR else caching.InTreeCacheLocator]
        for kind in (*kinds, caching.UserWideCacheLocator):
            folder = kind(self._function, self._function.__code__.co_filename).get_cache_path()
            yield _FolderCache(self._function, folder)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that it can compile, which only code that allocates may call into.
        if self._allocates:
            context.refresh()
        rtsys.initialize(context)
        for folder in self._folders():
            with suppress(OSError):
                if (code := folder._load_overload(signature, context)) is not None:
                    return code
        _announce_compilation()
        return None

    def save_overload(self, signature: Any, code: Any) -> None:
        for folder in self._folders():
            with suppress(OSError):
                folder.save_overload(signature, code)
                return
