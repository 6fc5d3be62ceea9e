"""Typed problems, such as `min x^2 + y^2 s.t. 2x + y >= 1, 0 <= x <= 3`, in exact fractions."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce

import sympy as sp
from sympy import Expr

from zerogap.errors import InputError
from zerogap.programs.program import Program
from zerogap.programs.symbolic import words
from zerogap.programs.symbolic.clauses import Clauses, read_clauses
from zerogap.programs.symbolic.grammar import Comparison, Node
from zerogap.programs.symbolic.names import natural_order, stem
from zerogap.programs.symbolic.problem import Constraint, Given, Problem
from zerogap.programs.symbolic.programs import to_program
from zerogap.programs.symbolic.shapes import infer_shapes

_FUNCTIONS = {"exp": sp.exp, "log": sp.log, "sqrt": sp.sqrt, "abs": sp.Abs, "max": sp.Max, "min": sp.Min}
_FUNCTIONS |= {"cosh": sp.cosh, "-": lambda value: -value, "'": words.transpose, "diag": words.diagonal}
_NORMS = {"1": sp.S.One, "2": sp.Integer(2), "inf": sp.oo}
_LARGEST_EXPONENT = 400


def parse_program(text: str) -> Program:
    """A typed LP or convex QP with numeric coefficients. A variable is free unless the text bounds it."""
    return to_program(parse_problem(text))


def parse_problem(text: str, parameters: Sequence[Expr] | None = None) -> Problem:
    """`parameters`, if given, are another problem's, and every other name is a variable."""
    shared = {symbol.name: symbol for symbol in parameters or ()}
    has_vectors = any(isinstance(symbol, words.Word) for symbol in shared.values())
    try:
        clauses = read_clauses(text, set(shared), has_vectors)
        if not clauses.has_vectors:
            clauses.constraints = _spell_out_families(clauses)
        names = _names(clauses)
        # In a primal that is a slip of the pen, but the multiplier of 0 = 0 appears nowhere in its dual.
        if (unused := [name for name in clauses.variables if name not in names]) and parameters is None:
            raise InputError(f"the variable {unused[0]} does not appear in the problem")
        names += unused
        if not clauses.variables:
            guess = clauses.has_vectors and parameters is None
            clauses.variables = _default_variables(names, {*shared, *clauses.parameters}, guess)
        return _Builder(clauses, names, shared).problem()
    except RecursionError:
        raise InputError("the text is nested too deeply") from None


def _trees(clauses: Clauses) -> list[Node]:
    return [clauses.objective, *(side for c in clauses.constraints for side in (c.left, c.right))]


def _is_exponential(node: Node) -> bool:
    return node.kind == "^" and node.operands[0].text == "e" and bool(node.operands[1].leaves())


def _names(clauses: Clauses) -> list[str]:
    def visit(node: Node) -> list[str]:
        if node.kind == "name":
            return [node.text]
        return [name for operand in node.operands[_is_exponential(node) :] for name in visit(operand)]

    reserved = {"inf", "I"} if clauses.has_vectors else {"inf"}
    names = dict.fromkeys(name for tree in _trees(clauses) for name in visit(tree))
    return [name for name in names if name not in reserved]


def _default_variables(names: list[str], parameters: set[str], guess: bool) -> list[str]:
    variables = [name for name in names if name not in parameters]
    if guess:
        variables = [name for name in variables if stem(name) in {*"stuvwxyz", "xi"}]
        if variables != ["x"]:
            raise InputError("say which names are the variables, as in 'over w, b'")
    if not variables:
        raise InputError("the problem has no variables")
    stems = list(dict.fromkeys(map(stem, variables)))
    return sorted(variables, key=lambda name: (stems.index(stem(name)), natural_order(name)))


def _spell_out_families(clauses: Clauses) -> list[Comparison]:
    """`x >= 0` and `x_i >= 0` bound all of x1, x2, …, unless x or x_i is used elsewhere."""

    def bounded(comparison: Comparison) -> Node | None:
        sides = [side for side in (comparison.left, comparison.right) if side.leaves()]
        return sides[0] if len(sides) == 1 and sides[0].kind == "name" else None

    rows = [side for c in clauses.constraints if not bounded(c) for side in (c.left, c.right)]
    used = dict.fromkeys(name for tree in (clauses.objective, *rows) for name in tree.leaves())
    constraints = []
    for comparison in clauses.constraints:
        node, members = bounded(comparison), []
        if node and node.text not in used:
            family = re.sub(r"(?<=.)_?[ijk]{1,2}$", "", node.text)
            members = [
                name
                for name in used
                if re.fullmatch(rf"{family}_?\d[\d_]*", name) and not family[-1].isdigit()
            ]
        for name in sorted(members, key=natural_order):
            side = "left" if node is comparison.left else "right"
            constraints.append(replace(comparison, **{side: Node("name", text=name)}))  # type: ignore[arg-type]
        constraints += [] if members else [comparison]
    return constraints


class _Builder:
    def __init__(self, clauses: Clauses, names: list[str], shared: dict[str, Expr]) -> None:
        self._clauses = clauses
        known = {name: words.shape(symbol) for name, symbol in shared.items()}
        self._shapes = infer_shapes(clauses, names, known) if clauses.has_vectors else {}
        symmetric = {subject.text for subject, _ in clauses.properties if subject.kind == "name"}
        self._symbols = {
            name: words.named(
                name,
                self._shapes.get(name, words.SCALAR),
                words.Kind.SYMMETRIC if name in symmetric else words.Kind.NAMED,
            )
            for name in names
        } | shared

    def problem(self) -> Problem:
        clauses = self._clauses
        givens = [
            Given(self._value(s), kind == "pd") for s, kind in clauses.properties if kind != "symmetric"
        ]
        for given in map(self._constraint, clauses.givens):
            if given.is_equality:
                raise InputError("'given' takes inequalities: type a known value in place of its name")
            givens.append(Given(-given.excess, given.is_strict))
        variables = tuple(self._symbols[name] for name in dict.fromkeys(clauses.variables))
        constraints = tuple(map(self._constraint, clauses.constraints))
        return Problem(
            clauses.maximize, self._value(clauses.objective), constraints, variables, tuple(givens)
        ).checked()

    def _constraint(self, comparison: Comparison) -> Constraint:
        left, right = self._value(comparison.left), self._value(comparison.right)
        return Constraint(left, comparison.relation, right, comparison.label)

    def _value(self, node: Node) -> Expr:
        if node in self._shapes:
            return (words.identity if node.kind == "name" else words.ones)(self._shapes[node][0])
        if _is_exponential(node) and "e" not in self._symbols:
            return sp.exp(self._value(node.operands[1]))
        values = [self._value(operand) for operand in node.operands]
        match node.kind:
            case "number":
                if abs(int(node.text.lower().partition("e")[2] or 0)) > _LARGEST_EXPONENT:
                    raise InputError(f"the number {node.text} is out of range")
                return sp.Rational(*Fraction(node.text).as_integer_ratio())
            case "name":
                if node.text not in self._symbols and node.text != "inf":
                    raise InputError(f"{node.text} does not appear in the objective or the constraints")
                return self._symbols.get(node.text, sp.oo)
            case "+":
                return reduce(words.add, values) if self._shapes else sp.Add(*values)
            case "*":
                if node.text == "implied" and node.operands[1].kind == "number" and not self._shapes:
                    raise InputError("an operator or a comma is missing before a 1")
                return words.product(*values)
            case "/":
                return values[0] / values[1]
            case "^":
                return _power(*values)
            case "inv":
                return _power(values[0], sp.S.NegativeOne)
            case "sum":
                return words.dot(words.ones(words.shape(values[0])[0]), values[0])
            case "norm":
                if node.text not in _NORMS:
                    raise InputError("the norms that can be typed are ||x||, ||x||_1 and ||x||_inf")
                return words.Norm(values[0], _NORMS[node.text])
        try:
            return _FUNCTIONS[node.kind](*values)
        except ValueError as error:
            raise InputError(f"cannot evaluate {node.kind}: {error}") from None


def _power(base: Expr, exponent: Expr) -> Expr:
    digits = max((len(str(number.p)) + len(str(number.q)) for number in base.atoms(sp.Rational)), default=1)
    if exponent.is_Rational and abs(exponent) * digits > _LARGEST_EXPONENT:
        raise InputError("a power is too large")
    if words.shape(base) == words.SCALAR:
        norms = [norm for norm in base.atoms(words.Norm) if norm.args[1] == 2]
        squares = {norm**2: words.dot(norm.args[0], norm.args[0]) for norm in norms}
        return (base**exponent).xreplace(squares)
    if exponent == -1:
        return words.inverse(base)
    raise InputError("the only power of a matrix that can be typed is its inverse")
