"""The steps as text, Markdown and LaTeX."""

import shutil
import subprocess

import pytest

from zerogap import Program, derive
from zerogap.programs.symbolic import examples

NAMES = ["a_b_c", "50%", "x$y", r"\input{z}", "<b>|#&~^", "größe", "λ"]
PROBLEMS = [
    examples.STANDARD_LP,
    examples.INEQUALITY_QP,
    examples.RIDGE,
    examples.HARD_MARGIN_SVM,
    examples.SOFT_MARGIN_SVM,
    "min ||Ax - b||_1 + ||x||_inf + (c'x)^2",
    "max log x + sqrt(y) - z^4 - exp(w) - w^2 s.t. wood_used: x + y + z + w = 1, x >= 0",
    "min a lambda^2 + |y_1| + 1/t s.t. lambda^2 + y_1 <= b, t > 0, t <= 1 over lambda, y_1, t",
    "min 2^x s.t. x >= 1",
    "min x^2",
    Program([1] * 7, A=[[1] * 7] * 7, row_lower=1, lower=0, variable_names=NAMES, row_names=NAMES),
]


def test_there_are_six_steps_and_the_table_comes_last():
    d = derive("min x^2 + y^2 s.t. x + y >= 1")
    assert len(d.steps) == 6
    assert "L(x, y, λ₁) = x² + y² + λ₁(1 - x - y)" in str(d.steps[1])
    assert "g(λ₁) = λ₁ - λ₁²/2" in str(d.steps[2])
    assert "constraint x + y ≥ 1" in str(d).split("Primal")[-1]
    assert d._repr_markdown_() == d.to_markdown()
    assert r"| constraint $x + y \ge 1$ | variable $\lambda_{1} \ge 0$ |" in d.to_markdown()
    assert d.dual._repr_latex_().startswith(r"$$\begin{aligned}")


def test_names_stay_text_in_markdown():
    page = derive(PROBLEMS[-1]).to_markdown()
    assert "<b>" not in page
    assert r"\input" not in page
    assert {line.count("|") for line in page.splitlines() if line.startswith("|")} == {3}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(tmp_path):
    svm = derive(examples.SOFT_MARGIN_SVM)
    forms = [svm.dual.as_sums(), svm.dual.with_kernel().as_sums()]
    bodies = [derive(problem).to_latex(standalone=False) for problem in PROBLEMS]
    bodies += [rf"\[{form.to_latex()}\]" for form in forms]
    document = svm.to_latex().replace(r"\end{document}", "\n".join([*bodies, r"\end{document}"]))
    (tmp_path / "steps.tex").write_text(document, encoding="ascii")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "steps.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert run.returncode == 0, run.stdout[-2000:]
