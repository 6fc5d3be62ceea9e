"""Keeping names distinct when they come from several places."""

from collections.abc import Sequence


def distinct(names: Sequence[str]) -> tuple[str, ...]:
    """The first use of a name keeps it, and later ones get _2, _3, …."""
    taken = set(names)
    if len(taken) == len(names):
        return tuple(names)
    uses: dict[str, int] = {}
    result = []
    for name in names:
        if name in uses:
            while f"{name}_{uses[name]}" in taken:
                uses[name] += 1
            name = f"{name}_{uses[name]}"
            taken.add(name)
        uses[name] = 2
        result.append(name)
    return tuple(result)
