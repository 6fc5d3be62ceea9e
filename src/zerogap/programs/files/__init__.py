"""Model files: MPS (fixed and free), QPS and LP, gzipped or not."""

import gzip
import re
import zlib
from pathlib import Path

from zerogap.errors import InputError
from zerogap.programs.files.lp_reader import parse_lp
from zerogap.programs.files.lp_writer import format_lp
from zerogap.programs.files.mps_reader import parse_mps
from zerogap.programs.files.mps_writer import format_mps
from zerogap.programs.program import Program
from zerogap.runtime.files import PathLike, write_atomically

_WRITERS = {".lp": format_lp, ".mps": format_mps, ".qps": format_mps}


def read_program(path: PathLike, relax: bool) -> Program:
    path = Path(path)
    is_gzipped, extension = _kind(path)
    try:
        with (gzip.open if is_gzipped else open)(path, "rt", encoding="utf-8-sig") as stream:
            text = stream.read()
    except (UnicodeDecodeError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: not {'gzipped ' * is_gzipped}UTF-8 text ({error})") from None
    is_mps = extension != ".lp" and (extension in _WRITERS or re.search(r"(?im)^[ \t]*ROWS[ \t]*$", text))
    try:
        return (parse_mps if is_mps else parse_lp)(text, relax)
    except InputError as error:
        error.args = (f"{path}: {error}",)
        raise


def write_program(program: Program, path: PathLike) -> None:
    is_gzipped, extension = _kind(Path(path))
    if extension not in _WRITERS:
        raise InputError(f"cannot write {path}: the name must end in .lp, .mps or .qps, with or without .gz")
    content = _WRITERS[extension](program).encode()
    write_atomically(path, gzip.compress(content, compresslevel=6, mtime=0) if is_gzipped else content)


def has_model_extension(path: PathLike) -> bool:
    is_gzipped, extension = _kind(Path(path))
    return is_gzipped or extension in _WRITERS


def _kind(path: Path) -> tuple[bool, str]:
    name = path.name.lower()
    return name.endswith(".gz"), Path(name.removesuffix(".gz")).suffix
