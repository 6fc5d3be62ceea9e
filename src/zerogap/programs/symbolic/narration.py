"""The six steps in words, built from what was computed."""

from collections.abc import Iterable, Sequence

import sympy as sp
from sympy import Expr

from zerogap.programs.symbolic import words
from zerogap.programs.symbolic.dual_problem import Dualization
from zerogap.programs.symbolic.pieces import Method, Piece
from zerogap.programs.symbolic.printing import (
    COMMA,
    INFINITY,
    TRANSPOSE,
    bracketed,
    show,
    show_all,
    show_constraint,
    show_given,
    show_problem,
    show_sizes,
    show_sum,
    times,
)
from zerogap.programs.symbolic.problem import Constraint, Problem
from zerogap.programs.symbolic.standard import Row, StandardForm
from zerogap.programs.symbolic.strength import StrongDuality
from zerogap.report.derivation import Block, Display, Formula, Prose, Step, Table

_ZERO = sp.S.Zero
_MINUS_INFINITY = "-" + INFINITY
_REASONS = {
    Method.LINEAR: "L is linear, so it is unbounded below unless the slope is zero, and then these terms vanish.",
    Method.SQUARE: "L is a convex quadratic, so it is least where its gradient is zero.",
    Method.SINGULAR: "L is a convex quadratic that is flat in some direction. It is unbounded below unless the "
    "slope along that direction is zero.",
    Method.SMOOTH: "L is convex, so a stationary point is a minimum.",
    Method.NORM: "L is a norm plus a linear term. It is bounded below only if the norm outweighs the slope.",
    Method.KEPT: "L is a convex quadratic that may be singular. It is bounded below only if its gradient is zero "
    "somewhere, so such a point stays in the dual as a variable (Dorn's form).",
}


def narrate(
    dual: Dualization, strong: StrongDuality, kkt: dict[str, tuple[Constraint, ...]]
) -> tuple[Step, ...]:
    steps = {
        "Standard form": _standard_form(dual.form),
        "Lagrangian": _lagrangian(dual.form),
        "Infimum over the primal variables": _infimum(dual),
        "Constraints that keep it finite": _finiteness(dual),
        "Dual problem": _dual_problem(dual, strong),
        "Simplified dual, KKT conditions and recovery": [
            *_simplified(dual),
            *_optimality(dual, kkt),
            _table(dual),
        ],
    }
    return tuple(Step(f"{at}. {title}", tuple(blocks)) for at, (title, blocks) in enumerate(steps.items(), 1))


def _lines(formulas: Iterable[Formula]) -> Display:
    return Display(tuple(("", formula) for formula in formulas))


def _listed(constraints: Iterable[Constraint]) -> Formula:
    return COMMA.join([show_constraint(constraint) for constraint in constraints])


def _call(name: str, arguments: Sequence[Expr]) -> Formula:
    return name + bracketed(show_all(arguments)) if 0 < len(arguments) <= 8 else Formula(name, name)


def _sign(row: Row) -> Formula:
    if row.is_equality:
        return show(row.multiplier) + Formula(" free", r"\ \text{free}")
    return show_constraint(row.sign)


def _standard_form(form: StandardForm) -> list[Block]:
    stated = form.stated
    blocks: list[Block] = [("The primal problem is",), show_problem(stated)]
    if stated.parameters:
        blocks.append(("Its parameters are ", show_sizes(stated.parameters), "."))
    for opening, givens in (
        ("It is given that ", stated.givens),
        ("The derivation assumes that ", form.facts.assumed),
    ):
        if givens:
            blocks.append((opening, COMMA.join([show_given(given) for given in givens]), "."))
    blocks += form.notes
    if form.domain:
        domain = _listed(form.domain_constraints)
        blocks.append(("The functions are taken on the domain ", domain, ", which needs no multipliers."))
    negation = "Negate the objective to get a minimisation. " if stated.maximize else ""
    blocks.append((f"{negation}Move each constraint to one side, and give it a multiplier:",))
    lines = [
        show_constraint(Constraint(row.function, "=" if row.is_equality else "<=", _ZERO))
        + Formula("    [", r" \qquad [")
        + _sign(row)
        + "]"
        for row in form.rows
    ]
    return [*blocks, show_problem(Problem(False, form.objective, (), form.variables), lines)]


def _lagrangian(form: StandardForm) -> list[Block]:
    terms = [(False, show(form.objective))] if form.objective != 0 or not form.rows else []
    for row in form.rows:
        is_negative = row.function.could_extract_minus_sign() and not row.function.is_Add
        terms.append((is_negative, times(row.multiplier, -row.function if is_negative else row.function)))
    head = _call("L", form.variables + form.multipliers) + " = "
    lines = [head + show_sum(terms)]
    if len(lines[0].text) > 90:
        indent = Formula("    ", r"\quad ")
        lines = [
            head + show_sum(terms[:1]),
            *(indent + ("- " if minus else "+ ") + t for minus, t in terms[1:]),
        ]
    minimax = Formula("p* = min max L ≥ max min L = d*", r"p^* = \min \max L \ \ge\ \max \min L = d^*")
    return [
        ("Add each constraint, times its multiplier, to the objective:",),
        _lines(lines),
        (
            "The maximum of L over the multipliers is the objective at a feasible point, and infinite at any "
            "other. So the primal is the minimax problem of L. Minimising over the variables first gives the "
            "dual, whose value cannot be larger (weak duality):",
        ),
        _lines([minimax]),
    ]


def _by_variable(piece: Piece) -> Formula:
    """The piece's terms with the coefficient of each gathered."""
    if piece.method is not Method.LINEAR or not piece.terms.has(words.Word):
        return show(piece.terms)
    slope = words.expanded(words.gradient(piece.terms, piece.variables[0]))
    factor = bracketed(show(slope)) + (TRANSPOSE if words.shape(slope) != words.SCALAR else "")
    return factor + " " + show(piece.variables[0])


def _infimum(dual: Dualization) -> list[Block]:
    blocks: list[Block] = [("The dual function g is the infimum of L. Gather the terms by variable.",)]
    for method in dict.fromkeys(piece.method for piece in dual.pieces):
        pieces = [piece for piece in dual.pieces if piece.method is method]
        blocks.append(
            ("In ", show_all([x for piece in pieces for x in piece.variables]), f", {_REASONS[method]}")
        )
        rows = []
        for piece in pieces:
            rows.append(("infimum of", _by_variable(piece)))
            rows += [("" if at else "at", show_constraint(e)) for at, e in enumerate(piece.minimizer)]
            where = (
                Formula("  if ", r" \quad\text{if}\ ") + _listed(piece.conditions) if piece.conditions else ""
            )
            rows.append(("is", show(piece.value) + where))
        blocks.append(Display(tuple(rows)))
    return [
        *blocks,
        ("Adding the terms without variables, ", show(dual.constant), ", gives"),
        _lines([_call("g", dual.full.variables) + " = " + show(dual.full.objective)]),
    ]


def _finiteness(dual: Dualization) -> list[Block]:
    conditions = list(dict.fromkeys(condition for piece in dual.pieces for condition in piece.conditions))
    has_edge = any(piece.has_edge for piece in dual.pieces)
    blocks: list[Block] = []
    if conditions:
        blocks += [("The infimum is ", _MINUS_INFINITY, " unless"), _lines(map(show_constraint, conditions))]
    else:
        blocks.append(("The infimum puts no constraints on the multipliers, beyond their signs.",))
    if has_edge:
        edge = (
            "On the boundary, where the formula meets a division by zero or the logarithm of zero, g is its "
            "limit from inside, which may be "
        )
        blocks.append((edge, _MINUS_INFINITY, "."))
    return blocks


def _dual_problem(dual: Dualization, strong: StrongDuality) -> list[Block]:
    blocks: list[Block] = [("The best lower bound is the maximum of g:",), show_problem(dual.full)]
    if not dual.form.rows:
        blocks.append(
            (
                "Without constraints there are no multipliers, and the dual only restates the optimum. For a "
                "useful dual, name part of the objective with a new variable, such as a residual, and constrain it.",
            )
        )
    caveat = (" All of this rests on the assumptions of step 1.",) if dual.form.facts.assumed else ()
    return [*blocks, strong.explanation + caveat]


def _simplified(dual: Dualization) -> list[Block]:
    blocks: list[Block] = []
    if dual.idle:
        blocks.append(
            ("Set ", show_all(dual.idle), " to zero: the domain already enforces those constraints.")
        )
    if dual.slacks:
        blocks.append(
            (
                "Drop ",
                show_all(list(dual.slacks)),
                ": a multiplier that only takes up slack in an equation turns it into an inequality.",
            )
        )
    if dual.form.stated.maximize:
        blocks.append(("Negate back, so that the dual bounds the stated maximum from above.",))
    return [*blocks, ("The dual is",), show_problem(dual.simple)]


def _optimality(dual: Dualization, kkt: dict[str, tuple[Constraint, ...]]) -> list[Block]:
    rows = [
        ("" if at else name, show_constraint(c)) for name, group in kkt.items() for at, c in enumerate(group)
    ]
    meaning = (
        "Since the problem is convex, a point and multipliers that satisfy the KKT conditions are optimal:"
        if dual.form.is_convex
        else "Without convexity the KKT conditions do not prove a point optimal, unless it also minimises L:"
    )
    blocks: list[Block] = [(meaning,), Display(tuple(rows))]
    normed = [x for piece in dual.pieces if piece.method is Method.NORM for x in piece.variables]
    if normed:
        blocks.append(
            (
                "A norm has no gradient at zero, so in ",
                show_all(normed),
                " stationarity means that L is least.",
            )
        )
    equations = dual.recovery
    inside = ", and off the boundary of step 4" if any(piece.has_edge for piece in dual.pieces) else ""
    if equations:
        blocks += [
            (f"Where both optima are attained with no gap{inside}, the optimal multipliers give",),
            _lines(map(show_constraint, equations)),
        ]
    if rest := [x for x in dual.form.variables if x not in {equation.left for equation in equations}]:
        blocks.append(
            (
                "To recover ",
                show_all(rest),
                ", solve the KKT conditions at the optimal multipliers: each constraint with a positive "
                "multiplier holds with equality.",
            )
        )
    return blocks


def _table(dual: Dualization) -> Table:
    senses = ("maximise", "minimise")[:: 1 if dual.form.stated.maximize else -1]
    rows: list[tuple[Prose, Prose]] = [((senses[0],), (senses[1],))]
    for row in dual.form.rows:
        became: Prose = ("variable ", _sign(row))
        if row.multiplier in dual.slacks:
            became = ("the slack of ", show_constraint(dual.slacks[row.multiplier]))
        elif row.multiplier in dual.idle:
            became = ("nothing",)
        rows.append((("constraint ", show_constraint(row.source)), became))
    for piece in dual.pieces:
        conditions = [
            next((dual.slacks[m] for m in dual.slacks if m in c.names), c) for c in piece.conditions
        ]
        parts: list[Prose] = [("constraint ", _listed(conditions))] if conditions else []
        if piece.value != 0:
            parts.append(
                ("objective term ", show(-piece.value if dual.form.stated.maximize else piece.value))
            )
        became = tuple(item for part in parts for item in ("; ", *part))[1:] or ("nothing",)
        rows.append((("variable ", show_all(piece.variables)), became))
    if dual.constant != 0:
        terms = show(-dual.constant if dual.form.stated.maximize else dual.constant)
        rows.append((("constants and right-hand sides",), ("objective term ", terms)))
    return Table(("Primal", "Dual"), tuple(rows))
