import numpy as np
import pytest
from scipy.optimize import linprog

from zerogap import InputError, Program, solve

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

# Each tool states: maximise 3x + 2y − z + 5, or minimise its negative, under these three rows.
PRICES = np.array([2.5, -0.5, -1])
VALUE = 13.0


def test_linprog_arguments_and_marginals():
    arguments = {"A_ub": [[1, 1, 0], [-1, 0, 0]], "b_ub": [4, 7], "A_eq": [[0, 1, -1]], "b_eq": [1]}
    for bounds in ((0, None), [(0, 3), (None, None), (-2, None)], None):
        theirs = linprog([-3, -2, 1], **arguments, bounds=bounds)
        s = solve(Program.from_linprog([-3, -2, 1], **arguments, bounds=bounds))
        assert s.objective == pytest.approx(theirs.fun)
        assert s.shadow_prices == pytest.approx([*theirs.ineqlin.marginals, *theirs.eqlin.marginals])
        assert s.reduced_costs == pytest.approx(theirs.lower.marginals + theirs.upper.marginals)
    assert s.program.row_names == ("ub1", "ub2", "eq1")
    with pytest.raises(InputError, match="bounds must be"):
        Program.from_linprog([1, 1], bounds=[0, 1, 2])


def assert_is_the_model(p, sign, row_names=("cap", "mix", "fix")):
    s = solve(p)
    assert (p.maximize, p.offset, p.variable_names, p.row_names) == (
        sign > 0,
        5 * sign,
        ("x", "y", "z"),
        row_names,
    )
    assert s.objective == pytest.approx(sign * VALUE)
    assert s.shadow_prices == pytest.approx(sign * PRICES)
    return s


def pulp_model(sign, category="Continuous"):
    pulp = pytest.importorskip("pulp")
    model = pulp.LpProblem("plan", pulp.LpMaximize if sign > 0 else pulp.LpMinimize)
    x, y, z = pulp.LpVariable("x", 0, cat=category), pulp.LpVariable("y", None, 9), pulp.LpVariable("z")
    model += sign * (3 * x + 2 * y - z + 5)
    model += x + y <= 4, "cap"
    model += y - x + 1 >= 1, "mix"
    model += z == 2, "fix"
    return pulp, model


@pytest.mark.parametrize("sign", [1, -1])
def test_pulp(sign, tmp_path):
    pulp, model = pulp_model(sign)
    s = assert_is_the_model(Program.from_model(model), sign)
    for name, write in (("m.lp", model.writeLP), ("m.mps", model.writeMPS)):
        write(str(tmp_path / name))
        p = Program.read(tmp_path / name)
        assert (p.maximize, solve(p).prices) == (sign > 0, pytest.approx(s.prices))
    if pulp.PULP_CBC_CMD().available():
        model.solve(pulp.PULP_CBC_CMD(msg=False))
        assert {name: row.pi for name, row in model.constraints.items()} == pytest.approx(s.prices)


def test_pulp_integers_need_relax():
    model = pulp_model(1, "Integer")[1]
    with pytest.raises(InputError, match=r"integer variables \(x\)"):
        Program.from_model(model)
    assert_is_the_model(Program.from_model(model, relax=True), 1)


def pyomo_model(sign):
    pyo = pytest.importorskip("pyomo.environ")
    m = pyo.ConcreteModel()
    m.x, m.y, m.z = pyo.Var(within=pyo.NonNegativeReals), pyo.Var(bounds=(None, 9)), pyo.Var()
    m.size = pyo.Param(initialize=4, mutable=True)
    m.goal = pyo.Objective(
        expr=sign * (3 * m.x + 2 * m.y - m.z + 5), sense=pyo.maximize if sign > 0 else pyo.minimize
    )
    m.cap = pyo.Constraint(expr=(-1, m.x + m.y, m.size))
    m.mix = pyo.Constraint(expr=m.y - m.x + 1 >= 1)
    m.fix = pyo.Constraint(expr=m.z == 2)
    return pyo, m


@pytest.mark.parametrize("sign", [1, -1])
def test_pyomo(sign):
    pyo, m = pyomo_model(sign)
    s = assert_is_the_model(Program.from_model(m), sign)
    m.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)
    pyo.SolverFactory("appsi_highs").solve(m)
    assert {row.name: price for row, price in m.dual.items()} == pytest.approx(s.prices)


@pytest.mark.parametrize("name", ["m.lp", "m.mps"])
@pytest.mark.parametrize("curvature", [0, 1])
def test_files_that_pyomo_writes(tmp_path, name, curvature):
    _, m = pyomo_model(1)
    m.goal.expr -= curvature * (m.x**2 + m.x * m.y + 2 * m.y**2)
    m.write(str(tmp_path / name), io_options={"symbolic_solver_labels": True})
    expected = 3 + 25 / 16 if curvature else VALUE  # with curvature, x = y = 5/8
    assert solve(Program.from_model(m)).objective == pytest.approx(expected)
    assert solve(Program.read(tmp_path / name)).objective == pytest.approx(expected)


def test_pyomo_refusals():
    pyo, m = pyomo_model(1)
    m.curve = pyo.Constraint(expr=m.x**2 <= 1)
    with pytest.raises(InputError, match="curve is not linear"):
        Program.from_model(m)
    m.curve.deactivate()
    m.w = pyo.Var([1, 2], bounds=(0, 1))
    m.choice = pyo.SOSConstraint(var=m.w, sos=1)
    with pytest.raises(InputError, match="choice is a SOSConstraint"):
        Program.from_model(m)


@pytest.mark.parametrize("sign", [1, -1])
def test_cvxpy(sign):
    cp = pytest.importorskip("cvxpy")
    x, y, z = cp.Variable(name="x", nonneg=True), cp.Variable(name="y"), cp.Variable(name="z")
    goal = (cp.Maximize if sign > 0 else cp.Minimize)(sign * (3 * x + 2 * y - z + 5))
    model = cp.Problem(goal, [x + y <= 4, y - x + 1 >= 1, z == 2])
    s = assert_is_the_model(Program.from_model(model), sign, ("r1", "r2", "r3"))
    model.solve()
    theirs = [row.dual_value for row in model.constraints]
    assert theirs == pytest.approx(sign * s.shadow_prices * [1, -1, 1], abs=1e-6)


def test_cvxpy_matrices_atoms_and_refusals():
    cp = pytest.importorskip("cvxpy")
    Z, target = cp.Variable((2, 3), name="Z"), np.arange(6.0).reshape(2, 3)
    model = cp.Problem(cp.Minimize(cp.sum_squares(Z - target) + cp.norm1(Z[0]) + 1), [4 - target / 2 >= Z])
    s = solve(Program.from_model(model))
    assert s.objective == pytest.approx(model.solve(solver=cp.CLARABEL), abs=1e-6)
    assert s.x[:6] == pytest.approx(Z.value.ravel(), abs=1e-5)
    assert (s.program.variable_names[1], s.program.row_names[5]) == ("Z[0,1]", "r1[1,2]")
    assert -s.shadow_prices[:6] == pytest.approx(model.constraints[0].dual_value.ravel(), abs=1e-5)
    k = cp.Variable(name="k", boolean=True)
    assert solve(Program.from_model(cp.Problem(cp.Maximize(k)), relax=True)).objective == 1
    for goal, message in (
        (k, r"integer variables \(k\)"),
        (cp.exp(Z[0, 0]), "not an LP"),
        (-(Z[0, 0] ** 2), "not convex"),
    ):
        with pytest.raises(InputError, match=message):
            Program.from_model(cp.Problem(cp.Minimize(goal)))
