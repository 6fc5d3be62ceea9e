"""Expressions as a textbook sets them, in terminal text that can be typed back and in LaTeX."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import sympy as sp
from sympy import Expr
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from zerogap.programs.symbolic import words
from zerogap.programs.symbolic.names import SUPERSCRIPTS, is_greek, natural_order, spell
from zerogap.programs.symbolic.problem import Constraint, Given, Problem
from zerogap.programs.symbolic.words import Factor, Kind, Word
from zerogap.report.derivation import Display, Formula

COMMA = Formula(", ", r",\ ")
INFINITY = Formula("∞", r"\infty")
_RELATIONS = {"<=": Formula(" ≤ ", r" \le "), ">=": Formula(" ≥ ", r" \ge ")}
TRANSPOSE = Formula("ᵀ", r"^{\top}")
_INDEX_LETTERS = str.maketrans("ijkl", "ᵢⱼₖₗ")


@lru_cache(1024)
def show(expr: Expr) -> Formula:
    if expr.is_Add or _is_negative(expr):
        return show_sum([(_is_negative(t), _product(-t if _is_negative(t) else t)) for t in _ordered(expr)])
    return _product(expr)


def show_sum(terms: Sequence[tuple[bool, Formula]]) -> Formula:
    """Terms, each with whether it is subtracted."""
    total = Formula("", "")
    for at, (is_negative, term) in enumerate(terms):
        total += (" - " if is_negative else " + ") if at else "-" * is_negative
        total += term
    return total


def show_all(exprs: Sequence[Expr]) -> Formula:
    return COMMA.join([show(expr) for expr in exprs])


def show_constraint(constraint: Constraint) -> Formula:
    return show(constraint.left) + _relation(constraint.relation) + show(constraint.right)


def show_constraints(constraints: Sequence[Constraint], variables: Sequence[Expr]) -> list[Formula]:
    """One formula a line, with 0 ≤ x ≤ 1 joined and the signs of scalars gathered."""
    signed = {c.left: c for c in constraints if c.relation == ">=" and c.right == 0 and _is_name(c.left)}
    lines: list[Formula] = []
    previous = None
    for constraint in [c for c in constraints if signed.get(c.left) is not c]:
        line = show_constraint(constraint)
        is_cap = constraint.relation == "<=" and words.names(constraint.right).isdisjoint(variables)
        if is_cap and previous and (previous.relation, previous.right) == ("<=", constraint.left):
            line = lines.pop() + _relation("<=") + show(constraint.right)
        elif is_cap and constraint.left in signed:
            del signed[constraint.left]
            line = "0" + _relation("<=") + line
        lines.append(line)
        previous = constraint
    return lines + ([show_all(list(signed)) + _RELATIONS[">="] + "0"] if signed else [])


def show_problem(problem: Problem, lines: Sequence[Formula] | None = None) -> Display:
    """`lines` stand in for the constraints."""
    lines = show_constraints(problem.constraints, problem.variables) if lines is None else lines
    return Display(
        (
            ("maximise" if problem.maximize else "minimise", show(problem.objective)),
            *(("" if at else "subject to", line) for at, line in enumerate(lines)),
            *([("over", show_sizes(problem.variables))] if problem.variables else []),
        )
    )


def show_sizes(symbols: Sequence[Expr]) -> Formula:
    if not any(isinstance(symbol, Word) for symbol in symbols):
        return show_all(symbols)
    return COMMA.join(
        [show(symbol) + Formula(" ∈ ℝ", r" \in \mathbb{R}") + _size(symbol) for symbol in symbols]
    )


def show_given(given: Given) -> Formula:
    size = words.shape(given.subject)
    if size[1] == 1:
        return show(given.subject) + _relation(">" if given.strict else ">=") + "0"
    return show(given.subject) + (
        Formula(" ≻ 0", r" \succ 0") if given.strict else Formula(" ⪰ 0", r" \succeq 0")
    )


def bracketed(formula: Formula) -> Formula:
    return Formula(f"({formula.text})", rf"\left({formula.latex}\right)")


def times(multiplier: Expr, expr: Expr) -> Formula:
    """λ(…), or λᵀ(…) for vectors."""
    head = show(multiplier) + (TRANSPOSE if isinstance(multiplier, Word) else "")
    return _juxtaposed([head, show(expr) if _is_name(expr) else bracketed(show(expr))])


def _relation(relation: str) -> Formula:
    return _RELATIONS.get(relation, Formula(f" {relation} ", f" {relation} "))


def _size(symbol: Expr) -> Formula:
    rows, columns = words.shape(symbol)
    if rows == 1 and columns == 1:
        return Formula("", "")
    size = show(rows) if columns == 1 else show(rows) + Formula("×", r" \times ") + show(columns)
    return Formula(f"^{size.text}" if len(size.text) == 1 else f"^({size.text})", f"^{{{size.latex}}}")


def _is_name(expr: Expr) -> bool:
    return (
        len(expr.factors) == 1
        if isinstance(expr, Word)
        else expr.is_Symbol or isinstance(expr, MatrixElement)
    )


def _is_negative(expr: Expr) -> bool:
    return bool(expr.as_coeff_Mul()[0].is_extended_negative)


def _ordered(expr: Expr) -> list[Expr]:
    """Higher degrees first; but lower ones first where that would open with a minus, as in λ − λ²/4."""

    def by_name(term: Expr) -> tuple[object, ...]:
        spellings = sorted(natural_order(symbol.name) for symbol in words.names(term))
        return len(spellings) > 1 and _weight(term) == 2, spellings, str(term)

    terms = sorted(sp.Add.make_args(expr), key=lambda term: (-_weight(term), by_name(term)))
    if _is_negative(terms[0]):
        terms.sort(key=lambda term: (term.is_number, int(_weight(term))))
        first = next((term for term in terms if not _is_negative(term)), terms[0])
        if _weight(first) <= 1 or len(terms) == 2:
            terms.sort(key=lambda term: term is not first)
    return terms


def _weight(term: Expr) -> float:
    """Roughly the degree, with longer words a little heavier."""
    if products := [word.factors for word in sp.Mul.make_args(term) if isinstance(word, Word)]:
        return max(2 if len(f) > 1 and f[0] == f[-1].T else 1 + (len(f) - 1) / 10 for f in products)
    powers = [(base, power) for base, power in term.as_powers_dict().items() if not (base**power).is_number]
    return sum(
        max(int(power), 0)
        if power.is_Integer and base.is_Symbol
        else len(getattr(base, "limits", "..")) * (not power.is_negative)
        for base, power in powers
    )


def _product(expr: Expr) -> Formula:
    if expr.is_Add:
        return bracketed(show(expr))
    scale, rest = expr.as_coeff_Mul(rational=True)
    above = [sp.Integer(scale.p)] if scale.p != 1 else []
    below = [sp.Integer(scale.q)] if scale.q != 1 else []
    trailing: list[Expr] = []
    for factor in sorted(sp.Mul.make_args(rest) if rest != 1 else (), key=_factor_order):
        if factor.is_Pow and _is_negative(factor.exp):
            below.append(factor.base**-factor.exp)
        else:
            (trailing if isinstance(factor, Word | sp.Sum | words.Norm) else above).append(factor)
    if not below:
        parts = [_juxtaposed([_factor(f) for f in above or [sp.S.One]])] if above or not trailing else []
        return Formula(" ", r"\,").join([*parts, *map(_factor, trailing)])
    top, bottom = (_juxtaposed([_factor(f) for f in side or [sp.S.One]]) for side in (above, below))
    tops, bottoms = (
        show(side[0]) if len(side) == 1 else whole for side, whole in ((above, top), (below, bottom))
    )
    fraction = Formula(
        f"{top.text}/{bottom.text if len(below) == 1 else bracketed(bottom).text}",
        rf"\frac{{{tops.latex}}}{{{bottoms.latex}}}",
    )
    return Formula(" ", r"\,").join([fraction, *map(_factor, trailing)])


def _factor_order(factor: Expr) -> tuple[object, ...]:
    base = factor.base if factor.is_Pow else factor
    if isinstance(base, MatrixElement):
        is_matrix = base.parent.shape[1] != 1
        return 1, is_matrix, not is_greek(str(base.parent)), natural_order(str(base))
    group = 0 if factor.is_number and factor.is_Pow else 1 if base.is_Symbol else 2 if base.is_Add else 3
    return (
        group,
        isinstance(base, Word) and words.shape(base) != words.SCALAR,
        False,
        natural_order(str(base)),
    )


def _juxtaposed(parts: Sequence[Formula]) -> Formula:
    """Side by side, but apart wherever the result would read as another name or number."""
    result = parts[0]
    for before, part in pairwise(parts):
        left, right = before.text, part.text
        if right[0].isdigit() and not part.latex.startswith(r"\mathbf"):
            gap = Formula("·", r" \cdot ")
        elif left.isdigit():
            gap = Formula(" " * bool(re.match("[eE]|[a-z]+\\(", right)), " ")
        else:
            runs_on = re.match("[A-Za-z0-9]{2}", left[-1] + right[0]) and not re.fullmatch("[A-Z]", left)
            is_long = "_" in left or re.fullmatch("[A-Za-z]{2,}", left) or re.match("[A-Za-z]{2}|1", right)
            gap = Formula(" " * bool(runs_on or is_long), " ")
        result += gap + part
    return result


def _factor(expr: Expr) -> Formula:
    if isinstance(expr, Word):
        return _word(expr.factors)
    if expr.is_Symbol:
        return spell(expr.name)
    if expr.is_Integer and expr >= 0:
        return Formula(str(expr), str(expr))
    if expr.is_Add or expr.is_Mul or expr.is_Rational:
        return bracketed(show(expr))
    if expr.is_Pow:
        return _power(expr.base, expr.exp)
    if isinstance(expr, MatrixElement):
        return _element(expr)
    if isinstance(expr, sp.Sum):
        signs = [_subscripted(Formula("Σ", r"\sum"), [index]) + " " for index, _, _ in expr.limits]
        return Formula("", "").join(signs) + _product(expr.function)
    if isinstance(expr, words.Norm):
        return _norm(show(expr.args[0])) + {1: Formula("₁", "_1"), 2: Formula("", "")}.get(
            expr.args[1], Formula("_∞", r"_\infty")
        )
    if isinstance(expr, sp.Abs):
        inner = show(expr.args[0])
        return Formula(f"|{inner.text}|", rf"\left\lvert {inner.latex} \right\rvert")
    if expr is sp.E:
        return Formula("exp(1)", "e")
    if expr.is_Atom:
        return INFINITY if expr is sp.oo else Formula(str(expr), sp.latex(expr))
    if isinstance(expr, AppliedUndef):
        return spell(expr.name) + bracketed(show_all(expr.args))
    name = "W" if isinstance(expr, sp.LambertW) else type(expr).__name__.lower()
    return Formula(name, rf"\operatorname{{{name}}}") + bracketed(show_all(expr.args))


def _power(base: Expr, exponent: Expr) -> Formula:
    if exponent == sp.S.Half:
        return Formula(f"sqrt({show(base).text})", rf"\sqrt{{{show(base).latex}}}")
    head = (
        _factor(base)
        if (_is_name(base) and not isinstance(base, Word))
        or (base.is_Integer and base > 0)
        or isinstance(base, sp.Abs)
        else bracketed(show(base))
    )
    power = show(exponent)
    if exponent.is_Integer:
        text = power.text.translate(str.maketrans("0123456789", SUPERSCRIPTS))
    else:
        text = f"^({power.text})"
    return head + Formula(text, f"^{{{power.text if exponent.is_Rational else power.latex}}}")


def _norm(inner: Formula) -> Formula:
    return Formula(f"‖{inner.text}‖", rf"\left\lVert {inner.latex} \right\rVert")


def _word(factors: tuple[Factor, ...]) -> Formula:
    if len(factors) == 2 and factors[0] == factors[1].T and factors[0].rows == 1:
        inner = factors[1].inner if factors[1].kind is Kind.BRACKETS else Word(factors[1:])
        return _norm(show(inner)) + Formula("²", "^{2}")
    return _juxtaposed([_matrix(factor) + (TRANSPOSE if factor.transposed else "") for factor in factors])


def _matrix(factor: Factor) -> Formula:
    if factor.name:
        return spell(factor.name)
    if factor.inner is None:
        return Formula("1", r"\mathbf{1}") if factor.kind is Kind.ONES else Formula("I", "I")
    inner = show(factor.inner)
    if factor.kind is Kind.INVERSE:
        return (inner if _is_name(factor.inner) else bracketed(inner)) + Formula("⁻¹", "^{-1}")
    return (Formula("diag", r"\operatorname{diag}") if factor.kind is Kind.DIAGONAL else "") + bracketed(
        inner
    )


def _element(element: Expr) -> Formula:
    """Entries of vectors and matrices. The rows of X are the points xᵢ, so XXᵀ holds their inner products."""
    matrix, i, j = element.args
    if isinstance(matrix, sp.MatrixSymbol):
        return _subscripted(spell(matrix.name), [i] if matrix.shape[1] == 1 else [i, j])
    point = spell(matrix.args[0].name.lower())
    pair = _subscripted(point, [i]) + ", " + _subscripted(point, [j])
    return Formula("⟨", r"\langle ") + pair + Formula("⟩", r" \rangle")


def _subscripted(head: Formula, indices: Sequence[Expr]) -> Formula:
    letters = "".join(index.name for index in indices)
    latex = f"{{{head.latex}}}" if "_" in head.latex else head.latex
    return Formula(head.text + letters.translate(_INDEX_LETTERS), f"{latex}_{{{letters}}}")
