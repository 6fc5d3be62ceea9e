"""Files of format 1, which every later version must open. Never write them again: add new ones beside them.

They were fitted to every fifth row of scikit-learn's iris data. `answers.json` has what each gave then.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

import zerogap
from zerogap.cli import main

FOLDER = Path(__file__).parent / "format1"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
X, Y = (part[::5] for part in load_iris(return_X_y=True))


@pytest.mark.parametrize("name", ANSWERS)
def test_a_model_gives_its_old_answers_and_still_verifies(name, tmp_path):
    answers, model = ANSWERS[name], zerogap.load(FOLDER / f"{name}.zg")
    zerogap.save(model, tmp_path / "again.zg")
    rows = X @ X.T if name == "precomputed" else X
    for opened in (model, zerogap.load(tmp_path / "again.zg")):
        assert (opened.certificate_ and opened.certificate_.primal) == answers["primal"]
        for method, values in answers["methods"].items():
            assert np.ravel(getattr(opened, method)(rows)).tolist() == pytest.approx(values, abs=1e-9)
    y = model.classes_[Y] if hasattr(model, "classes_") else X[:, 0] * X[:, 3]
    certificate = zerogap.verify(getattr(model, "best_estimator_", model), rows, y, **answers["stated"])
    assert certificate.status == "optimal"


def test_a_table_model_reads_its_columns_as_it_did(capsys):
    model, table = str(FOLDER / "table.zg"), str(FOLDER / "table.csv")
    assert main(["predict", model, table, "--scores", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["predictions"] == ["no", "no", "no", "yes", "yes", "yes"]
    scores = [-1.0, -1.0, -1.0, 1.0, 1.0, 1.0]
    assert result["columns"]["score"] == pytest.approx(scores, abs=1e-9)
    assert main(["verify", model, table]) == 0
