"""The data lines of an MPS section as arrays, so that each rule is applied to all lines at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from zerogap.arrays import Array, concatenated_ranges
from zerogap.errors import InputError


@dataclass(frozen=True)
class Fields:
    """Line `lines[k]` of the file holds `counts[k]` of the `words`, from the place `starts[k]` on."""

    words: Array
    starts: Array
    counts: Array
    lines: Array

    def __getitem__(self, chosen: Array) -> "Fields":
        return Fields(self.words, self.starts[chosen], self.counts[chosen], self.lines[chosen])

    def refuse(self, is_wrong: Array, reason: Callable[[int], str], places: Array | None = None) -> None:
        """Name the first wrong line, or the line of the first wrong word among those at `places`."""
        if is_wrong.any():
            first = int(is_wrong.argmax())
            line = first if places is None else np.searchsorted(self.starts, places[first], "right") - 1
            raise InputError(f"line {self.lines[line]}: {reason(first)}")

    def expect(self, is_right: Array, expected: str) -> None:
        self.refuse(~is_right, lambda k: f"expected {expected}, but found {self.text(k)!r}")

    def text(self, k: int) -> str:
        return " ".join(self.words[self.starts[k] :][: self.counts[k]])

    def kinds(self) -> Array:
        """Each line's first word in capitals, cut short beyond the longest kind of row or bound."""
        return np.array(list(map(str.upper, self.words[self.starts].tolist())), "U3")

    def pairs(self, skipped: Array | int, what: str) -> tuple[Array, Array]:
        """How many pairs of a name and a value follow each line's first words, and the places of those names."""
        rest = self.counts - skipped
        self.expect((rest > 0) & (rest % 2 == 0), f"a name, then pairs of a {what} and a value")
        return rest // 2, concatenated_ranges(self.starts + skipped, rest)[::2]

    def indices(self, places: Array, names: dict[str, int], what: str) -> Array:
        words = self.words[places].tolist()
        found = np.fromiter(map(names.get, words, repeat(-1)), np.int32, len(words))
        self.refuse(found < 0, lambda k: f"{what} {words[k]!r} is not declared in {what.upper()}S", places)
        return found

    def numbers(self, places: Array) -> Array:
        words = self.words[places].tolist()
        try:
            values = np.fromiter(map(float, words), float, len(words))
        except ValueError:
            values = np.array(list(map(_fortran_number, words)))
        self.refuse(np.isnan(values), lambda k: f"{words[k]!r} is not a number", places)
        return values


def _fortran_number(word: str) -> float:
    try:
        return float(word.lower().replace("d", "e"))  # Fortran writes 1.0D3
    except ValueError:
        return math.nan
