"""The sizes in a typed vector model, inferred from how its names are used.

A capital letter is a matrix and any other name is a column vector, except for the fewest names that must be
scalars for every sum and product to fit. Sizes that must agree are merged, and named n, m, p, ….
"""

from itertools import combinations

import sympy as sp

from zerogap.errors import InputError
from zerogap.programs.symbolic.clauses import Clauses
from zerogap.programs.symbolic.grammar import Node
from zerogap.programs.symbolic.names import fresh, is_greek
from zerogap.programs.symbolic.words import Shape

# A size is "1", a declared size such as "n", or an unknown that belongs to a name or a node.
_Size = object
_ONE = ("1", "1")
_MOST_NAMES = 14


class _MismatchError(Exception):
    pass


def infer_shapes(clauses: Clauses, names: list[str], known: dict[str, Shape]) -> dict[str | Node, Shape]:
    """The shape of each name, and of each `1` that is a vector and each `I`."""
    declared = clauses.sizes | {name: (str(rows), str(columns)) for name, (rows, columns) in known.items()}
    declared = dict.fromkeys(_offsets(clauses), _ONE) | declared
    undecided = [name for name in names if name not in declared]
    if len(undecided) > _MOST_NAMES:
        raise InputError(
            "there are too many names to infer their sizes: declare some, as in 'given A in R^(m x n)'"
        )
    undecided.sort(key=lambda name: (name in clauses.variables, not is_greek(name), name != "C"))
    for count in range(len(undecided) + 1):
        for scalars in combinations(undecided, count):
            attempt = _Attempt(declared | dict.fromkeys(scalars, _ONE), clauses.variables)
            try:
                attempt.check(clauses)
            except _MismatchError:
                continue
            return attempt.shapes(clauses.variables, names, known)
    raise InputError("the sizes of the vectors and matrices do not fit together: is a transpose (') missing?")


def _offsets(clauses: Clauses) -> set[str]:
    """Variables like the b of Xw + b ≥ 1: as a free vector that costs nothing, it would void its constraint."""

    def addends(node: Node) -> list[Node]:
        if node.kind == "*" and node.operands[1].kind == "+":
            return [node.operands[0], *addends(node.operands[1])]
        return [a for operand in node.operands for a in addends(operand)] if node.kind in "+-" else [node]

    others = set(clauses.objective.leaves())
    for comparison in clauses.constraints:
        sides = (comparison.left, comparison.right)
        terms = [term for side in sides for term in addends(side)]
        others.update(
            name for term in terms if term.kind != "name" or term in sides for name in term.leaves()
        )
    return set(clauses.variables) - others


class _Attempt:
    def __init__(self, declared: dict[str, tuple[str, str]], variables: list[str]) -> None:
        self._variables = set(variables)
        self._sizes: dict[str | Node, tuple[_Size, _Size]] = dict(declared.items())
        self._merged: dict[_Size, _Size] = {}

    def check(self, clauses: Clauses) -> None:
        self._scalar(clauses.objective)
        for comparison in clauses.constraints:
            if self._sum([comparison.left, comparison.right])[1] != "1":
                raise _MismatchError
        for comparison in clauses.givens:
            self._sum([comparison.left, comparison.right])
        for subject, _ in clauses.properties:
            self._merge(*self._size(subject))

    def shapes(
        self, variables: list[str], names: list[str], known: dict[str, Shape]
    ) -> dict[str | Node, Shape]:
        sizes = {str(size): size for shape in known.values() for size in shape}
        taken = {*names, *(size for pair in self._sizes.values() for size in pair if isinstance(size, str))}
        letters = [letter for letter in "nmpqkr" if letter not in taken]
        found: dict[_Size, sp.Expr] = {}
        shapes = {}
        for key in sorted(
            self._sizes, key=lambda key: variables.index(key) if key in variables else len(variables)
        ):
            roots = [self._root(size) for size in self._sizes[key]]
            for root in (root for root in roots if root not in found):
                name = root if isinstance(root, str) else fresh(letters.pop(0) if letters else "n", taken)
                symbol = sp.Integer(name) if name.isdigit() else sp.Symbol(name, integer=True, positive=True)
                found[root] = sizes.get(name, symbol)
            shapes[key] = (found[roots[0]], found[roots[1]])
        return shapes

    def _root(self, size: _Size) -> _Size:
        while size in self._merged:
            size = self._merged[size]
        return size

    def _merge(self, first: _Size, second: _Size) -> None:
        first, second = sorted(map(self._root, (first, second)), key=lambda size: isinstance(size, str))
        if first != second:
            if isinstance(first, str) or second == "1":
                raise _MismatchError
            self._merged[first] = second

    def _scalar(self, node: Node) -> tuple[_Size, _Size]:
        if self._size(node) != _ONE:
            raise _MismatchError
        return _ONE

    def _vector(self, node: Node) -> _Size:
        rows, columns = self._size(node)
        if rows == "1" or columns != "1":
            raise _MismatchError
        return rows

    def _sum(self, terms: list[Node]) -> tuple[_Size, _Size]:
        sizes = [self._size(term) for term in terms]
        wide = [size for size in sizes if size != _ONE]
        for rows, columns in wide[1:]:
            self._merge(rows, wide[0][0])
            self._merge(columns, wide[0][1])
        # A named scalar spreads over a vector of variables, as in Ax ≤ t. An inner product never does.
        spread = [
            name for size, term in zip(sizes, terms, strict=True) if size == _ONE for name in term.leaves()
        ]
        over = {
            name for size, term in zip(sizes, terms, strict=True) if size != _ONE for name in term.leaves()
        }
        if wide and spread:
            is_plain = all(self._sizes.get(name, _ONE) == _ONE for name in spread)
            if (
                not is_plain
                or wide[0][1] != "1"
                or (
                    over.isdisjoint(self._variables)
                    and len(over) < 2
                    and self._variables.intersection(spread)
                )
            ):
                raise _MismatchError
        return wide[0] if wide else _ONE

    def _ones_or(self, node: Node) -> tuple[_Size, _Size]:
        if node.kind == "number" and node.text == "1":
            return self._sizes.setdefault(node, (node, "1"))
        return self._size(node)

    def _size(self, node: Node) -> tuple[_Size, _Size]:
        operands = node.operands
        match node.kind:
            case "number":
                return _ONE
            case "name" if node.text == "inf":
                return _ONE
            case "name" if node.text == "I":
                return self._sizes.setdefault(node, (node, node))
            case "name":
                columns = (node.text, 1) if node.text[0].isupper() else "1"
                return self._sizes.setdefault(node.text, ((node.text, 0), columns))
            case "+":
                return self._sum(list(operands))
            case "-":
                return self._size(operands[0])
            case "'":
                if self._ones_or(operands[0]) == _ONE and operands[0].kind == "name":
                    raise _MismatchError
                return self._ones_or(operands[0])[::-1]
            case "*":
                left, right = self._size(operands[0]), self._ones_or(operands[1])
                if _ONE in (left, right):
                    return right if left == _ONE else left
                self._merge(left[1], right[0])
                return left[0], right[1]
            case "/":
                self._scalar(operands[1])
                return self._size(operands[0])
            case "^" | "inv":
                size = self._size(operands[0])
                self._merge(*size)
                for exponent in operands[1:]:
                    self._scalar(exponent)
                return size
            case "diag":
                return (self._vector(operands[0]),) * 2
            case "sum" | "norm":
                self._vector(operands[0])
                return _ONE
        for operand in operands:
            self._scalar(operand)
        return _ONE
