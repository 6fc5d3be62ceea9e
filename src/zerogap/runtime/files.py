"""Writing files so that a crash, a full disk or Ctrl-C never leaves half of one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Give a scratch path to write to, which replaces `path` when the block ends without an error.

    The scratch name ends like the real one, for libraries that choose a format by the extension.
    Pipes and devices, such as /dev/stdout, cannot be replaced and are given as they are.
    """
    given = Path(path)
    if given.is_dir():
        raise IsADirectoryError(f"cannot write {given}: it is a folder")
    if (given.exists() and not given.is_file()) or given.parent.as_posix() in ("/dev", "/dev/fd"):
        yield given
        return
    target = Path(os.path.realpath(given))  # through a link, so that the link survives
    scratch = target.with_name(f".{secrets.token_hex(6)}.{target.name[-50:]}")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"cannot write {given}: it is read-only")
    try:
        try:
            scratch.touch(exist_ok=False)
        except OSError as error:
            raise type(error)(f"cannot write {given}: {error.strerror}") from None
        with suppress(FileNotFoundError):
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_atomically(path: PathLike, content: bytes | str) -> None:
    """Replace `path` with `content`, whole or not at all. Text is written as UTF-8, newlines unchanged."""
    with atomic_path(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
