"""What can be proved about signs. For a square matrix the sign is its definiteness, and for a vector, its entries'."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr

from zerogap.programs.symbolic import words
from zerogap.programs.symbolic.problem import Given
from zerogap.programs.symbolic.words import Kind, Word

# The signs that an expression may take.
Signs = frozenset[int]
ANY: Signs = frozenset({-1, 0, 1})
POSITIVE: Signs = frozenset({1})
NONNEGATIVE: Signs = frozenset({0, 1})


@dataclass(frozen=True)
class Facts:
    """`assumed` is shared by every copy: it collects what the derivation had to assume of the parameters."""

    parameters: frozenset[Expr]
    known: tuple[Given, ...]
    assumed: list[Given]

    def given(self, subjects: Iterable[Expr], strict: bool = True) -> "Facts":
        return replace(self, known=self.known + tuple(Given(subject, strict) for subject in subjects))

    def is_positive(self, expr: Expr) -> bool:
        return self.signs(expr) == POSITIVE

    def is_nonnegative(self, expr: Expr) -> bool:
        return self.signs(expr) <= NONNEGATIVE

    def signs(self, expr: Expr) -> Signs:
        found = self._signs(expr)
        if len(found) > 1 and not expr.is_Atom and words.shape(expr) == words.SCALAR:
            found &= self._signs(sp.factor(expr))
            if found == ANY:
                found &= self._signs(sp.factor_terms(words.expanded(expr)))
        return found

    def assume_positive(self, expr: Expr) -> bool:
        """Whether expr is positive, if need be by assuming the sign of its factor made of parameters."""
        if self.is_positive(expr):
            return True
        unknown = sp.S.One
        for factor in sp.Mul.make_args(expr if expr.has(Word) else sp.factor(expr)):
            signs = self.signs(factor)
            if signs in ({1}, {-1}):
                unknown *= min(signs)
            elif factor.is_Pow and factor.exp.is_negative and factor.exp.is_integer:
                unknown /= factor
            else:
                unknown *= factor
        if not words.names(unknown) <= self.parameters or 1 not in self.signs(unknown):
            return False
        self.assumed.append(Given(unknown))
        return True

    def assume_nonnegative(self, expr: Expr) -> bool:
        return self.is_nonnegative(expr) or self.assume_positive(expr)

    def _signs(self, expr: Expr) -> Signs:
        if expr.is_number:
            tests = {-1: expr.is_extended_negative, 0: expr.is_zero, 1: expr.is_extended_positive}
            return (
                frozenset(sign for sign, test in tests.items() if test is not False)
                if expr.is_extended_real
                else ANY
            )
        found = self._from_parts(expr)
        for given in (*self.known, *self.assumed):
            if len(found) > 1 and given.subject.free_symbols == expr.free_symbols:
                found &= self._from_given(expr, given)
        return found

    def _from_given(self, expr: Expr, given: Given) -> Signs:
        """The signs of expr if it is a multiple of the subject, plus a number."""
        first = next(term for term in sp.Add.make_args(given.subject) if not term.is_number)
        scale, term = first.as_coeff_Mul()
        ratio = expr.as_coefficients_dict().get(term, sp.S.Zero) / scale
        rest = expr - ratio * given.subject
        if ratio == 0 or not rest.is_number:
            return ANY
        return _sum(
            [_product([self._signs(ratio), POSITIVE if given.strict else NONNEGATIVE]), self._signs(rest)]
        )

    def _from_parts(self, expr: Expr) -> Signs:
        if isinstance(expr, Word):
            return self._of_word(expr)
        if expr.is_Add or expr.is_Mul:
            return (_sum if expr.is_Add else _product)([self._signs(argument) for argument in expr.args])
        if expr.is_Pow:
            base = self._signs(expr.base)
            if expr.exp.is_even:
                return frozenset(map(abs, base))
            return base if expr.exp.is_odd or base <= NONNEGATIVE else ANY
        if isinstance(expr, sp.exp) or expr.is_positive:
            return POSITIVE
        return NONNEGATIVE if isinstance(expr, words.Norm) or expr.is_nonnegative else ANY

    def _of_word(self, word: Word) -> Signs:
        if len(word.factors) == 1:
            factor = word.factors[0]
            if factor.inner is not None:
                return self.signs(factor.inner)
            return POSITIVE if factor.kind in (Kind.ONES, Kind.IDENTITY) else ANY
        middle = middle_of_square(word)
        return NONNEGATIVE if middle is not None and self.is_nonnegative(middle) else ANY


def middle_of_square(word: Word) -> Expr | None:
    """M, if the word is BᵀMB; 1 if it is BᵀB."""
    half = len(word.factors) // 2
    if not half or word.factors[:half] != words.mirrored(word.factors[-half:]):
        return None
    return Word(word.factors[half : half + 1]) if len(word.factors) % 2 else sp.S.One


def _sum(parts: list[Signs]) -> Signs:
    directions = frozenset().union(*parts) - {0}
    if len(directions) == 2:
        return ANY
    return directions | {0} if all(0 in part for part in parts) else directions


def _product(parts: list[Signs]) -> Signs:
    result = POSITIVE
    for part in parts:
        result = frozenset(a * b for a in result for b in part)
    return result
