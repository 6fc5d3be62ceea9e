"""Cutting an MPS file into sections, lines and fields, in free or fixed format."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from zerogap.errors import InputError

UNSUPPORTED = {
    "SOS": "special ordered sets",
    "SETS": "special ordered sets",
    "QCMATRIX": "quadratic constraints",
    "CSECTION": "conic constraints",
    "INDICATORS": "indicator constraints",
    "GENCONS": "general constraints",
    "PWLOBJ": "a piecewise-linear objective",
    "LAZYCONS": "lazy constraints",
    "USERCUTS": "user cuts",
}
_TITLED = "NAME|OBJSENSE|OBJSENS|OBJNAME|QSECTION|QCMATRIX|CSECTION"
_BARE = "ROWS|COLUMNS|RHS|RANGES|BOUNDS|QUADOBJ|QMATRIX|ENDATA|" + "|".join(UNSUPPORTED)
# Rows and columns may be named like sections, but their lines are indented and have several fields.
_HEADER = re.compile(
    rf"\n(?! ++\S++ ++\S)(?:({_TITLED})[ \t]+(.*)|[ \t]*({_TITLED}|{_BARE})[ \t]*$)", re.I | re.M
)
_FIXED_FIELDS = [slice(1, 3), slice(4, 12), slice(14, 22), slice(24, 36), slice(39, 47), slice(49, 61)]
_FIXED_LINE = re.compile(r" .{2} .{8}  .{8}  .{12}   .{8}  .{12}\s*")


@dataclass(frozen=True)
class Section:
    keyword: str
    title: str
    line: int
    """The header's line number."""
    body: list[str]

    def records(self, fixed: bool) -> Iterator[tuple[int, list[str]]]:
        """Each data line's number and fields."""
        for number, line in enumerate(self.body, self.line):
            fields = _fixed_fields(line) if fixed else line.split()
            if fields and line[0] != "*":
                yield number, fields


def split_sections(text: str) -> list[Section]:
    """The first section, with no keyword, is whatever precedes the first header."""
    pieces = _HEADER.split("\n" + text)
    sections = [Section("", "", 0, pieces[0].split("\n"))]
    for at in range(1, len(pieces), 4):
        titled, title, bare, body = pieces[at : at + 4]
        line = sections[-1].line + len(sections[-1].body)
        sections.append(Section((titled or bare).upper(), (title or "").strip(), line, body.split("\n")))
    return sections


def has_spaced_names(sections: list[Section]) -> bool:
    """True if the data keeps to the fixed format's columns, and needs them because a name holds a space."""
    lines = [
        line
        for section in sections
        if section.keyword not in ("", "NAME", "OBJSENSE", "ENDATA")
        for line in section.body
        if line.strip() and line[0] != "*"
    ]
    fits = all(_FIXED_LINE.fullmatch(line.ljust(61)) for line in lines)
    return fits and any(_fixed_fields(line) != line.split() for line in lines)


def number_at(line: int, field: str) -> float:
    try:
        value = float(field.lower().replace("d", "e"))  # Fortran writes 1.0D3
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise InputError(f"line {line}: {field!r} is not a number")
    return value


def without_comment(fields: list[str], earliest: int, names: dict[str, int]) -> list[str]:
    """Drop a trailing comment, which starts with $ or * in a field that could hold one more name."""
    for at in range(earliest, len(fields)):
        if fields[at][0] in "$*" and fields[at] not in names:
            return fields[:at]
    return fields


def _fixed_fields(line: str) -> list[str]:
    return [field for columns in _FIXED_FIELDS if (field := line[columns].strip())]
