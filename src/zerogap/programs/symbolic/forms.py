"""A derived dual in the forms that books give it: as a minimisation, with a kernel, and as sums over i."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr
from sympy.matrices.expressions.matexpr import MatrixElement

from zerogap.errors import InputError
from zerogap.programs.program import Program
from zerogap.programs.symbolic import words
from zerogap.programs.symbolic.printing import show, show_constraints, show_problem
from zerogap.programs.symbolic.problem import Constraint, Problem
from zerogap.programs.symbolic.programs import to_program
from zerogap.programs.symbolic.words import Factor, Kind, Word
from zerogap.report.derivation import Display, Formula, block_text, display_latex

_INDICES = sp.symbols("i j k l", integer=True)


@dataclass(frozen=True, repr=False)
class Dual:
    """A problem whose `objective`, `constraints` and `variables` are SymPy objects. It prints as it can be typed."""

    problem: Problem
    originals: dict[Expr, Expr]
    indexed: bool = False
    kernel: tuple[str, str] | None = None  # the names of the kernel matrix and of the points

    @property
    def maximize(self) -> bool:
        return self.problem.maximize

    @property
    def variables(self) -> tuple[Expr, ...]:
        return tuple(self.export(variable) for variable in self.problem.variables)

    @property
    def objective(self) -> Expr:
        return self.export(_in_indices(self.problem.objective) if self.indexed else self.problem.objective)

    @property
    def constraints(self) -> tuple[Expr, ...]:
        return tuple(
            self.export(c.mapped(_in_indices) if self.indexed else c) for c in self.problem.constraints
        )

    def as_minimization(self) -> "Dual":
        """Minimise the negated objective: the same solutions, and the opposite value."""
        return replace(self, problem=self.problem.negated()) if self.maximize else self

    def as_sums(self) -> "Dual":
        """Written entry by entry. A constraint with a free index i holds for every i."""
        _in_indices(self.problem.objective)
        return replace(self, indexed=True)

    def with_kernel(self, points: str = "X", kernel: str = "K") -> "Dual":
        """Replace XXᵀ, the inner products of the rows of the matrix named `points`, by a kernel matrix."""
        named = {symbol.name: symbol for symbol in self.problem.names}
        if not isinstance(X := named.get(points), Word) or kernel in named:
            raise InputError(f"a kernel needs a matrix named {points}, and the name {kernel} to be unused")
        rows = words.shape(X)[0]
        K = words.named(kernel, (rows, rows), Kind.SYMMETRIC)

        def rewritten(expr: Expr) -> Expr:
            expr = words.expanded(expr)
            runs = {word: _runs(word.factors) for word in expr.atoms(Word)}
            gram = X.factors + words.mirrored(X.factors)
            return expr.xreplace(
                {w: words.product(*(K if run == gram else Word(run) for run in rs)) for w, rs in runs.items()}
            )

        problem = self.problem.mapped(rewritten)
        if X in problem.names:
            raise InputError(
                f"the dual uses {points} other than through inner products of its rows, so no kernel can replace it"
            )
        return replace(self, problem=problem, kernel=(kernel, points))

    def to_program(self) -> Program:
        """The same problem for `solve`, if it is an LP or QP with numeric coefficients."""
        return to_program(self.problem)

    def to_latex(self) -> str:
        return display_latex(self._display())

    def export(self, item: Expr | Constraint) -> Expr:
        """An expression or constraint in SymPy's terms and the user's own symbols."""
        if isinstance(item, Constraint):
            relational = item.to_sympy()
            return relational.func(
                *(side.xreplace(self.originals) for side in relational.args), evaluate=False
            )
        return words.to_sympy(item).xreplace(self.originals)

    def __repr__(self) -> str:
        return block_text(self._display(), indent="")

    def _repr_latex_(self) -> str:
        return f"$${self.to_latex()}$$"

    def _display(self) -> Display:
        if not self.indexed:
            return show_problem(self.problem)
        problem = self.problem.mapped(lambda expr: self._with_kernel_calls(_in_indices(expr)))
        moving = tuple(_in_indices(variable) for variable in problem.variables)
        lines = show_constraints(problem.constraints, moving)
        every = Formula("  for all i", r" \quad\text{for all } i")
        return show_problem(problem, [line + every if _has_free_index(line) else line for line in lines])

    def _with_kernel_calls(self, expr: Expr) -> Expr:
        if self.kernel is None:
            return expr
        kernel, points = self.kernel
        entries = [entry for entry in expr.atoms(MatrixElement) if str(entry.parent) == kernel]
        x = {entry: sp.MatrixSymbol(points.lower(), entry.parent.rows, 1) for entry in entries}
        return expr.xreplace({e: sp.Function(kernel)(x[e][e.i, 0], x[e][e.j, 0]) for e in entries})


def _has_free_index(line: Formula) -> bool:
    return "ᵢ" in line.text and "Σᵢ" not in line.text


def _runs(factors: tuple[Factor, ...]) -> Iterator[tuple[Factor, ...]]:
    """The factors one by one, but a matrix together with its transpose after it."""
    while factors:
        first = factors[0]
        is_gram = first.kind is Kind.NAMED and not first.transposed and 1 not in (first.rows, first.columns)
        length = 2 if is_gram and factors[1:2] == (first.T,) else 1
        yield factors[:length]
        factors = factors[length:]


def _in_indices(expr: Expr) -> Expr:
    """A scalar as sums over entries, or a vector's entry i."""
    expr = words.expanded(expr)
    if expr.has(words.Norm):
        raise InputError(f"{show(expr).text} cannot be written as sums")
    is_vector = words.shape(expr) != words.SCALAR
    return expr.xreplace({word: _word_in_indices(word, is_vector) for word in expr.atoms(Word)})


def _word_in_indices(word: Word, has_free_index: bool) -> Expr:
    unused = list(_INDICES[has_free_index:])
    row = sp.S.Zero if word.factors[0].rows == 1 else _INDICES[0]
    entries, limits = [], []
    for run in _runs(word.factors):
        factor, size = run[0], run[-1].columns
        if factor.kind is Kind.INVERSE or (size != 1 and not unused and factor.kind is not Kind.DIAGONAL):
            raise InputError(f"{show(word).text} cannot be written as sums")
        if factor.kind is Kind.DIAGONAL:
            entries.append(_in_indices(factor.inner).xreplace({_INDICES[0]: row}))
            continue
        column = sp.S.Zero if size == 1 else unused.pop(0)
        limits += [] if size == 1 else [(column, 0, size - 1)]
        if len(run) == 2:
            entries.append(MatrixElement(words.to_sympy(Word(run)), row, column))
        elif factor.name:
            place = (column, row) if factor.transposed else (row, column)
            entries.append(MatrixElement(words.to_sympy(Word((factor.upright,))), *place))
        row = column
    return sp.Sum(sp.Mul(*entries), *limits) if limits else sp.Mul(*entries)
