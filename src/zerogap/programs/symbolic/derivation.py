"""`derive`: the Lagrangian dual of a problem, with every step shown.

min f(x)  s.t.  g(x) ≤ 0, h(x) = 0      has the dual      max over λ ≥ 0 and ν of  inf over x of  f + λᵀg + νᵀh
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import Any

import sympy as sp
from sympy import Expr

from zerogap.errors import InputError
from zerogap.programs.program import Program
from zerogap.programs.symbolic.domain import DECLARED
from zerogap.programs.symbolic.dual_problem import Dualization, dualize_form
from zerogap.programs.symbolic.forms import Dual
from zerogap.programs.symbolic.inputs import from_sympy
from zerogap.programs.symbolic.kkt import kkt_conditions
from zerogap.programs.symbolic.narration import narrate
from zerogap.programs.symbolic.problem import Constraint, Problem
from zerogap.programs.symbolic.programs import from_program
from zerogap.programs.symbolic.standard import standardize
from zerogap.programs.symbolic.strength import StrongDuality, judge
from zerogap.programs.symbolic.text import parse_problem
from zerogap.report.derivation import Step, to_latex, to_markdown, to_text


@dataclass(frozen=True, repr=False, eq=False)
class Derivation:
    """A dual and how it was reached. docs/derive.md describes each field.

    `dual_function` bounds the standard form, which minimises, wherever `dual_constraints` hold. `dual` is the
    simplified dual of the problem as stated.
    """

    variables: tuple[Expr, ...]
    parameters: tuple[Expr, ...]
    multipliers: tuple[Expr, ...]
    lagrangian: Expr
    dual_function: Expr
    dual_constraints: tuple[Expr, ...]
    dual: Dual
    assumptions: tuple[Expr, ...]
    strong_duality: StrongDuality
    kkt: dict[str, tuple[Expr, ...]]
    recovery: dict[Expr, Expr]
    steps: tuple[Step, ...]
    _dualization: Dualization

    def to_text(self) -> str:
        return to_text(self.steps)

    def to_markdown(self) -> str:
        return to_markdown(self.steps)

    def to_latex(self, standalone: bool = True) -> str:
        """A whole document, or with `standalone=False` a body that needs amsmath, amssymb and longtable."""
        return to_latex(self.steps, standalone)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_markdown_(self) -> str:
        return self.to_markdown()


def derive(
    problem: str | Program | None = None,
    *,
    minimize: Any = None,
    maximize: Any = None,
    subject_to: Any = None,
    variables: Any = None,
    parameters: Any = None,
    given: Any = None,
    multipliers: Sequence[Any] | None = None,
) -> Derivation:
    """Derive the dual of typed text, of a small `Program`, or of a SymPy objective and constraints.

    Symbols that are not `variables` are parameters, and `given` states what is known of them. `multipliers`
    names the multipliers, one for each constraint. Raises `DerivationError`, an `InputError`, where the
    infimum of the Lagrangian cannot be found and proved.
    """
    if sum(argument is not None for argument in (problem, minimize, maximize)) != 1:
        raise InputError("give exactly one of: typed text or a Program, minimize=, maximize=")
    originals: dict[Expr, Expr] = {}
    if problem is None:
        objective = maximize if minimize is None else minimize
        stated, originals = from_sympy(objective, minimize is None, subject_to, variables, parameters, given)
    elif subject_to is not None or given is not None:
        raise InputError("subject_to and given go with minimize= or maximize=; typed text holds its own")
    elif isinstance(problem, str):
        names = [
            f"; {keyword} {_names(symbols)}"
            for keyword, symbols in (("over", variables), ("given", parameters))
            if symbols
        ]
        stated = parse_problem(problem + "".join("\n" + clause for clause in names))
    elif isinstance(problem, Program) and variables is None and parameters is None:
        stated = from_program(problem)
    else:
        raise InputError("derive takes typed text or a Program alone, or keywords such as minimize=x**2")
    return _derivation(dualize_form(standardize(_with_names(stated, multipliers))), originals)


def _names(symbols: Any) -> str:
    if isinstance(symbols, str | sp.Basic):
        return ", ".join(str(symbols).replace(",", " ").split())
    return ", ".join(map(str, symbols))


def _with_names(problem: Problem, multipliers: Sequence[Any] | None) -> Problem:
    if multipliers is None:
        return problem
    names = _names(multipliers).split(", ")
    count = sum(constraint.label != DECLARED for constraint in problem.constraints)
    if len(names) != count:
        raise InputError(f"there are {count} constraints, but {len(names)} multiplier names")
    named = (
        replace(c, multiplier=name)
        for c, name in zip(problem.constraints, chain(names, repeat("")), strict=False)
    )
    return replace(problem, constraints=tuple(named))


def _derivation(dualization: Dualization, originals: dict[Expr, Expr]) -> Derivation:
    form, full = dualization.form, dualization.full
    strong = judge(form, full)
    kkt = kkt_conditions(form)
    dual = Dual(dualization.simple, originals)
    export = dual.export
    assumptions = tuple(
        sp.Q.positive_definite(matrix)
        if (matrix := export(given.subject)).is_Matrix and matrix.cols != 1
        else export(Constraint(given.subject, ">", sp.S.Zero))
        for given in form.facts.assumed
    )
    point = strong.point and {export(x): export(value) for x, value in strong.point.items()}
    return Derivation(
        variables=tuple(map(export, form.variables)),
        parameters=tuple(map(export, form.stated.parameters)),
        multipliers=tuple(map(export, form.multipliers)),
        lagrangian=export(form.lagrangian),
        dual_function=export(full.objective),
        dual_constraints=(*map(export, full.constraints), *(a for a in assumptions if a.is_Relational)),
        dual=dual,
        assumptions=assumptions,
        strong_duality=replace(strong, point=point),
        kkt={name: tuple(map(export, group)) for name, group in kkt.items()},
        recovery={export(e.left): export(e.right) for e in dualization.recovery if e.left in form.variables},
        steps=narrate(dualization, strong, kkt),
        _dualization=dualization,
    )
