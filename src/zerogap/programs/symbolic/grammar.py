"""The grammar of typed expressions and constraints.

constraint = list (relation list)+        list = sum ("," sum)*
sum = product (("+" | "-") product)*      product = power (("*" | "/" | nothing) power)*
power = atom ("'" | "^" exponent)*        atom = number | name | call | (sum) | |sum| | ||sum||
"""

import re
from dataclasses import dataclass
from itertools import pairwise

from zerogap.errors import InputError
from zerogap.programs.symbolic.tokens import FUNCTIONS, RELATIONS, Token

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_END = Token("end", "")


@dataclass(frozen=True, eq=False)
class Node:
    """`kind` is "number", "name", an operator or a function; `text` is a leaf's spelling or a norm's order."""

    kind: str
    operands: tuple["Node", ...] = ()
    text: str = ""

    def leaves(self) -> list[str]:
        """The names in the tree, in reading order."""
        return [self.text] if self.kind == "name" else [n for o in self.operands for n in o.leaves()]


@dataclass(frozen=True)
class Comparison:
    left: Node
    relation: str
    right: Node
    label: str = ""


def quoted(tokens: list[Token]) -> str:
    return repr("".join(("" if token.attached else " ") + token.text for token in tokens).strip())


def read_expression(tokens: list[Token]) -> Node:
    reader = _Reader(tokens)
    node = reader.sum()
    reader.expect("")
    return node


def read_comparisons(tokens: list[Token], label: str = "") -> list[Comparison]:
    """The constraints in one clause: `0 <= x <= 1` holds two, and so does `x, y >= 0`."""
    reader = _Reader(tokens)
    sides, relations = [reader.listing()], []
    while reader.next.text in RELATIONS:
        relations.append(reader.take().text)
        sides.append(reader.listing())
    reader.expect("")
    if not relations:
        raise InputError(f"{quoted(tokens)} is no constraint: it has no <=, >= or =")
    if any(len(side) > 1 and not all(node.kind == "name" for node in side) for side in sides):
        raise InputError(
            f"cannot read {quoted(tokens)}: only names can be listed with commas, as in x, y >= 0"
        )
    # In `x >= 0 y >= 0` the middle would be the product 0·y.
    runs_on = sides[0][0].leaves() and any(
        a.kind == "number" and b.kind == "name" and not b.attached
        for a, b in pairwise(tokens[_middle(tokens)])
    )
    if runs_on or len({relation[0] for relation in relations} - {"="}) > 1:
        raise InputError(f"cannot read {quoted(tokens)}: put a comma between constraints")
    return [
        Comparison(left, relation, right, label)
        for lefts, relation, rights in zip(sides, relations, sides[1:], strict=False)
        for left in lefts
        for right in rights
    ]


def _middle(tokens: list[Token]) -> slice:
    """Between the first relation and the last."""
    places = [at for at, token in enumerate(tokens) if token.text in RELATIONS]
    return slice(places[0], places[-1])


class _Reader:
    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = tokens
        self._at = 0
        self._open_bar = ""

    @property
    def next(self) -> Token:
        return self._tokens[self._at] if self._at < len(self._tokens) else _END

    def take(self) -> Token:
        token = self.next
        self._at += 1
        return token

    def expect(self, text: str) -> None:
        if self.next.text != text:
            raise self._error(f"expected {text!r}" if text else f"unexpected {self.next.text!r}")
        self.take()

    def listing(self) -> list[Node]:
        nodes = [self.sum()]
        while self._accept(","):
            nodes.append(self.sum())
        return nodes

    def sum(self) -> Node:
        terms = [self._product()]
        while self.next.text in ("+", "-"):
            terms.append(self._product())
        return terms[0] if len(terms) == 1 else Node("+", tuple(terms))

    def _error(self, reason: str) -> InputError:
        return InputError(f"cannot read {quoted(self._tokens)}: {reason}")

    def _accept(self, text: str) -> bool:
        return self.next.text == text and bool(self.take())

    def _product(self) -> Node:
        node = self._signed()
        while True:
            if self._accept("/"):
                divisor = self._signed()
                is_fraction = not divisor.leaves() and (not node.leaves() or self.next.text == "||")
                if self._starts_atom() and self.next.attached and not is_fraction:
                    raise self._error("a/bc is ambiguous; write a/(bc) or (a/b)c")
                node = Node("/", (node, divisor))
            elif self._accept("*"):
                node = Node("*", (node, self._signed()))
            elif self._starts_atom():
                # The 1 of `b 1` or `C 1'x` is a vector of ones. Any other number here is a missing sign.
                if self.next.kind == "number" and self.next.text != "1":
                    raise self._error(f"an operator or a comma is missing before {self.next.text}")
                note = "".join(token.text for token in self._tokens[self._at : self._at + 3])
                if not self.next.attached and not node.leaves() and re.fullmatch(r"[(\[]\w+[)\]]", note):
                    raise self._error(f"{note} would multiply. To name a constraint, put 'name:' before it")
                node = Node("*", (node, self._power()), "implied")
            else:
                return node

    def _starts_atom(self) -> bool:
        if self.next.text in ("|", "||"):
            return not self._open_bar
        return self.next.kind in ("name", "number") or self.next.text in _CLOSERS

    def _signed(self) -> Node:
        if self._accept("-"):
            return Node("-", (self._signed(),))
        return self._signed() if self._accept("+") else self._power()

    def _power(self) -> Node:
        node = self._atom()
        while self._accept("'"):
            node = Node("'", (node,))
        return Node("^", (node, self._signed())) if self._accept("^") else node

    def _atom(self) -> Node:
        token = self.take()
        if token.text in FUNCTIONS:
            return self._call(token.text)
        if token.kind in ("name", "number"):
            return Node(token.kind, text=token.text)
        if token.text in _CLOSERS:
            return self._enclosed(_CLOSERS[token.text], "")
        if token.text == "|":
            return Node("abs", (self._enclosed("|", "|"),))
        if token.text == "||":
            inner = self._enclosed("||", "||")
            return Node("norm", (inner,), self.take().text if self._accept("_") else "2")
        raise self._error(f"unexpected {token.text!r}" if token.text else "it ends too soon")

    def _enclosed(self, closer: str, bar: str) -> Node:
        outer, self._open_bar = self._open_bar, bar
        node = self.sum()
        self.expect(closer)
        self._open_bar = outer
        return node

    def _call(self, function: str) -> Node:
        if self._accept("("):
            arguments = self.listing()
            self.expect(")")
        else:
            arguments = [self._power()]
            if self._starts_atom() and self.next.attached:
                raise self._error(f"put the argument of {function} in brackets")
        if function == "norm" and len(arguments) <= 2:
            return Node("norm", (arguments[0],), arguments[1].text if arguments[1:] else "2")
        if (len(arguments) > 1) != (function in ("max", "min")):
            raise self._error(
                f"{function} takes {'one argument' if arguments[1:] else 'two or more arguments'}"
            )
        return Node("log" if function == "ln" else function, tuple(arguments))
