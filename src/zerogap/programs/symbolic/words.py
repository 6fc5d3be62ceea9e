"""Vector and matrix algebra of symbolic size, carried by ordinary SymPy sums.

A *word* is a product of matrices, such as XᵀYα or cᵀx. Each word is one SymPy atom, so a vector expression is
a sum of scalar multiples of words, and a scalar one is a polynomial in 1 × 1 words. Sums, signs and
collecting terms are then the same code for scalar and matrix models. Only products, transposes,
substitution and gradients need to look inside a word, and they are here.
"""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import reduce

import sympy as sp
from sympy import Expr

from zerogap.errors import InputError
from zerogap.programs.symbolic.names import is_greek

Shape = tuple[Expr, Expr]
SCALAR: Shape = (sp.S.One, sp.S.One)


class Kind(Enum):
    NAMED = auto()
    SYMMETRIC = auto()
    ONES = auto()
    IDENTITY = auto()
    DIAGONAL = auto()
    INVERSE = auto()  # only ever of a symmetric matrix
    BRACKETS = auto()


_SELF_TRANSPOSED = (Kind.SYMMETRIC, Kind.IDENTITY, Kind.DIAGONAL, Kind.INVERSE)


@dataclass(frozen=True)
class Factor:
    """One matrix in a word. `rows` and `columns` are its size after any transposition."""

    kind: Kind
    rows: Expr
    columns: Expr
    name: str = ""
    inner: Expr = None
    transposed: bool = False

    @property
    def T(self) -> "Factor":
        if self.kind in _SELF_TRANSPOSED:
            return self
        return replace(self, rows=self.columns, columns=self.rows, transposed=not self.transposed)

    @property
    def upright(self) -> "Factor":
        return self.T if self.transposed else self

    def __str__(self) -> str:
        return (
            self.name or f"{self.kind.name}({self.inner or self.rows * self.columns})"
        ) + "'" * self.transposed


class Word(sp.Symbol):
    """A product of factors as a SymPy atom. `product` builds them in normal form."""

    factors: tuple[Factor, ...]

    def __new__(cls, factors: tuple[Factor, ...]) -> "Word":
        name = factors[0].name if len(factors) == 1 and not factors[0].transposed else ""
        word: Word = sp.Symbol.__xnew__(cls, name or " ".join(map(str, factors)), real=True)
        word.factors = factors
        return word

    def __getnewargs_ex__(self) -> tuple[tuple[object, ...], dict[str, object]]:
        return (self.factors,), {}

    def _hashable_content(self) -> tuple[object, ...]:
        parts = ((f.kind.value, f.rows, f.columns, f.inner or sp.S.Zero) for f in self.factors)
        return self.name, *(item for part in parts for item in part)


class Norm(sp.Function):
    """Norm(vector, order), for the orders 1, 2 and ∞."""

    is_real = True

    @classmethod
    def eval(cls, vector: Expr, order: Expr) -> Expr | None:
        if isinstance(vector, sp.MatrixBase):
            return vector.norm(order)
        if vector.is_zero:
            return sp.S.Zero
        return cls(-vector, order) if not vector.is_Matrix and vector.could_extract_minus_sign() else None


def named(name: str, size: Shape, kind: Kind = Kind.NAMED) -> Expr:
    return sp.Symbol(name, real=True) if size == SCALAR else Word((Factor(kind, *size, name),))


def ones(rows: Expr) -> Expr:
    return sp.S.One if rows == 1 else Word((Factor(Kind.ONES, rows, sp.S.One),))


def identity(rows: Expr) -> Expr:
    return sp.S.One if rows == 1 else Word((Factor(Kind.IDENTITY, rows, rows),))


def diagonal(vector: Expr) -> Expr:
    rows = shape(vector)[0]
    return Word((Factor(Kind.DIAGONAL, rows, rows, inner=vector),))


def inverse(matrix: Expr) -> Expr:
    size = shape(matrix)
    if size == SCALAR:
        return 1 / matrix
    scale, rest = sp.factor_terms(matrix).as_independent(*_wide_words(matrix), as_Add=False)
    if rest == identity(size[0]):
        return rest / scale
    if isinstance(rest, Word) and [f.kind for f in rest.factors] == [Kind.INVERSE]:
        return rest.factors[0].inner / scale
    return Word((Factor(Kind.INVERSE, *size, inner=rest),)) / scale


def shape(expr: Expr) -> Shape:
    for word in _wide_words(expr):
        return word.factors[0].rows, word.factors[-1].columns
    return SCALAR


def add(left: Expr, right: Expr) -> Expr:
    """The sum, where a scalar beside a vector stands for that value in every entry."""
    sizes = {shape(left), shape(right)} - {SCALAR}
    if len(sizes) > 1 or (shape(left) != shape(right) and left * right != 0 and next(iter(sizes))[1] != 1):
        raise InputError(f"cannot add sizes {_size(shape(left))} and {_size(shape(right))}")
    return sp.Add(*(spread(side, next(iter(sizes), SCALAR)[0]) for side in (left, right)))


def spread(expr: Expr, rows: Expr) -> Expr:
    """A scalar as a vector of that many equal entries."""
    return sp.Add(*(term * ones(rows) for term in sp.Add.make_args(expr))) if shape(expr) == SCALAR else expr


def product(*operands: Expr, expand: bool = False) -> Expr:
    """The matrix product. Sums stay in brackets unless `expand` is set."""

    def pair(left: Expr, right: Expr) -> Expr:
        if SCALAR in (shape(left), shape(right)):
            return left * right
        if shape(left)[1] != shape(right)[0]:
            raise InputError(f"cannot multiply sizes {_size(shape(left))} and {_size(shape(right))}")
        lefts, rights = (_terms(side if expand else _bracketed(side)) for side in (left, right))
        return sp.Add(*(a * b * _normal(u.factors + v.factors) for u, a in lefts for v, b in rights))

    return reduce(pair, operands)


def transpose(expr: Expr) -> Expr:
    return expr.xreplace({word: Word(mirrored(word.factors)) for word in _wide_words(expr)})


def dot(left: Expr, right: Expr) -> Expr:
    return product(transpose(left), right)


def mirrored(factors: Sequence[Factor]) -> tuple[Factor, ...]:
    return tuple(factor.T for factor in reversed(factors))


def substitute(expr: Expr, values: Mapping[Expr, Expr], expand: bool = True) -> Expr:
    """Replace named scalars, vectors and matrices at once, multiplying out the brackets if `expand`."""

    def value(factor: Factor) -> Expr:
        plain = factor.upright
        result = values.get(Word((plain,)), Word((plain,)))
        if plain.inner is not None:
            rebuild = {Kind.DIAGONAL: diagonal, Kind.INVERSE: inverse}.get(plain.kind, lambda inner: inner)
            result = rebuild(substitute(plain.inner, values, expand))
        return transpose(result) if factor.transposed else result

    words = {word: product(*map(value, word.factors), expand=expand) for word in expr.atoms(Word)}
    return expr.xreplace({**values, **words})


def expanded(expr: Expr) -> Expr:
    """Multiplied out, with like terms collected."""
    return sp.expand(substitute(expr, {}), power_exp=False, power_base=False, log=False)


def names(expr: Expr) -> set[Expr]:
    """The named scalars, vectors and matrices in an expression."""
    found = {symbol for symbol in expr.free_symbols if not isinstance(symbol, Word)}
    for factor in (factor for word in expr.atoms(Word) for factor in word.factors):
        if factor.inner is not None:
            found |= names(factor.inner)
        elif factor.name:
            found.add(Word((factor.upright,)))
    return found


def gradient(expr: Expr, variable: Expr) -> Expr:
    """The gradient of a scalar expression without brackets, as a column."""
    if not isinstance(variable, Word):
        return sp.Add(
            *(term.diff(variable) for term in sp.Add.make_args(expr) if variable in term.free_symbols)
        )
    total = sp.S.Zero
    for word in expr.atoms(Word):
        # A vector in a 1 × 1 word stands at one of its ends: (uᵀx)' = u.
        for factors in (word.factors, mirrored(word.factors)):
            if factors[-1:] == variable.factors:
                total += expr.diff(word) * Word(mirrored(factors[:-1]))
    return total


def jacobian(expr: Expr, variable: Expr) -> Expr:
    """M, for an expression Mx + r without brackets."""
    if not isinstance(variable, Word):
        return expr.diff(variable)
    probe = named("probe ", shape(expr))
    pulled = expanded(gradient(expanded(dot(probe, expr)), variable))
    if pulled == 0 or shape(expr) == SCALAR:
        return transpose(pulled.diff(probe))
    return transpose(substitute(pulled, {probe: identity(shape(expr)[0])}))


def summands(expr: Expr, moving: set[Expr]) -> list[tuple[Expr, Expr]]:
    """Pairs (coefficient, term) that add up to expr, where only the terms involve the `moving` atoms."""
    pairs = []
    for term in sp.Add.make_args(expr):
        factors = sp.Mul.make_args(term)
        rest = sp.Mul(*(factor for factor in factors if factor.free_symbols & moving))
        scale = sp.Mul(*(factor for factor in factors if not factor.free_symbols & moving))
        pairs += [(scale * c, t) for c, t in summands(rest, moving)] if rest.is_Add else [(scale, rest)]
    return pairs


def terms_in(expr: Expr, variables: Sequence[Expr]) -> list[tuple[Expr, Expr]]:
    """The summands whose terms involve the variables, and whose coefficients do not."""
    return summands(expr, involving(expr, variables))


def gathered(pairs: Iterable[tuple[Expr, Expr]]) -> dict[Expr, Expr]:
    """The whole coefficient of each term among these summands."""
    totals: dict[Expr, Expr] = {}
    for scale, term in pairs:
        totals[term] = totals.get(term, sp.S.Zero) + scale
    return totals


def involving(expr: Expr, variables: Sequence[Expr]) -> set[Expr]:
    """The atoms of expr that depend on any of the variables."""
    return {atom for atom in expr.free_symbols if not names(atom).isdisjoint(variables)}


def to_sympy(expr: Expr) -> Expr:
    """The same value in SymPy's own matrix expressions. A scalar made of words is a 1 × 1 matrix there."""
    if isinstance(expr, Word):
        return reduce(operator.mul, map(_sympy_factor, expr.factors))
    if not expr.has(Word):
        return expr
    if shape(expr) == SCALAR:
        # Inside a product or a function, the trace turns a 1 × 1 matrix into a number.
        terms = summands(expr, expr.atoms(Word))
        return reduce(
            operator.add,
            (c * (to_sympy(t) if t.is_Symbol else _traced(t) * sp.Identity(1)) for c, t in terms),
        )
    return reduce(operator.add, (_traced(c) * to_sympy(w) for w, c in _terms(expr)))


def _traced(expr: Expr) -> Expr:
    norms = {norm: Norm(to_sympy(norm.args[0]), norm.args[1]) for norm in expr.atoms(Norm)}
    scalars = (word for word in expr.atoms(Word) if shape(word) == SCALAR)
    return expr.xreplace(norms | {word: sp.Trace(to_sympy(word)) for word in scalars})


def _sympy_factor(factor: Factor) -> Expr:
    if factor.transposed:
        return _sympy_factor(factor.T).T
    if factor.name:
        return sp.MatrixSymbol(factor.name, factor.rows, factor.columns)
    if factor.inner is None:
        return sp.OneMatrix(factor.rows, 1) if factor.kind is Kind.ONES else sp.Identity(factor.rows)
    inner = to_sympy(factor.inner)
    return {Kind.DIAGONAL: sp.DiagMatrix, Kind.INVERSE: sp.Inverse}.get(factor.kind, lambda m: m)(inner)


def _wide_words(expr: Expr) -> Iterator[Word]:
    """The words that make an expression a vector or a matrix."""
    if isinstance(expr, Word):
        if (expr.factors[0].rows, expr.factors[-1].columns) != SCALAR:
            yield expr
    elif expr.is_Add or expr.is_Mul:
        for argument in expr.args:
            yield from _wide_words(argument)


def _terms(expr: Expr) -> list[tuple[Word, Expr]]:
    return [(word, scale) for scale, word in summands(expr, set(_wide_words(expr)))]


def _bracketed(expr: Expr) -> Expr:
    if len(_terms(expr)) == 1:
        return expr
    if shape(expr)[0] == 1:
        return transpose(_bracketed(transpose(expr)))
    return Word((Factor(Kind.BRACKETS, *shape(expr), inner=expr),))


def _normal(factors: tuple[Factor, ...]) -> Expr:
    """A product in normal form: rewritten where a rule applies, and with its 1 × 1 runs as scalars."""
    factors = tuple(f for f in factors if f.kind is not Kind.IDENTITY) or factors[:1]
    for at, factor in enumerate(factors):
        before, after = factors[:at], factors[at + 1 :]
        if factor.kind is Kind.ONES and factor.transposed and after[:1] == (factor.T,):
            return factor.columns * _chain(before + after[1:])
        if not isinstance(factor.inner, Word):
            continue
        inner = factor.inner.factors
        if factor.kind is Kind.DIAGONAL and after and after[0].kind is Kind.ONES:
            return _normal(before + inner + after[1:])
        if factor.kind is Kind.DIAGONAL and before and before[-1].kind is Kind.ONES:
            return _normal(before[:-1] + mirrored(inner) + after)
        unit = identity(factor.rows).factors
        if factor.kind is Kind.INVERSE and after[: len(inner)] == inner:
            return _normal(before + unit + after[len(inner) :])
        if factor.kind is Kind.INVERSE and before[-len(inner) :] == inner:
            return _normal(before[: -len(inner)] + unit + after)
    start = None
    for at, factor in enumerate(factors):
        start = at if factor.rows == 1 else start
        if start is not None and factor.columns == 1:
            run = factors[start : at + 1]
            return Word(min(run, mirrored(run), key=_reading_order)) * _chain(
                factors[:start] + factors[at + 1 :]
            )
    return Word(factors)


def _chain(factors: tuple[Factor, ...]) -> Expr:
    return _normal(factors) if factors else sp.S.One


def _reading_order(factors: tuple[Factor, ...]) -> tuple[object, ...]:
    """Of uᵀv and vᵀu, books write the one with fewer transposes, and data before multipliers."""
    ranks = [(f.kind is Kind.BRACKETS, f.kind is not Kind.ONES, is_greek(f.name), str(f)) for f in factors]
    return sum(factor.transposed for factor in factors), ranks


def _size(size: Shape) -> str:
    return f"{size[0]} × {size[1]}"
