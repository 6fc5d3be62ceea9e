import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from matplotlib.figure import Figure
from matplotlib.quiver import Quiver

from tests.explanation.samples import SIX, blobs, explained, wave
from zerogap import SVC, SVR, InputError, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM
from zerogap.svm.explanation.staging import stage


def arrows(explanation):
    figure = explanation.plot(ax=Figure().add_subplot())
    (quiver,) = figure.findobj(Quiver)
    return quiver.get_offsets(), np.column_stack((quiver.U, quiver.V))


def test_forces_are_the_multipliers_and_cancel_with_their_torques():
    X, y = blobs(rows=40)
    e = explained(SVC(kernel="linear"), sp.csr_array(X), y)
    places, forces = arrows(e)
    support = e.support
    assert (places == X[support]).all()
    towards_boundary = -np.outer((2 * y - 1)[support] * e.multipliers[support], e.w / np.linalg.norm(e.w))
    assert forces == pytest.approx(towards_boundary / e.multipliers.max(), abs=1e-6)
    assert forces.sum(axis=0) == pytest.approx([0, 0], abs=1e-6)
    assert places[:, 0] @ forces[:, 1] == pytest.approx(places[:, 1] @ forces[:, 0], abs=1e-5)


def test_rows_pull_the_tube_towards_themselves():
    X, y = wave()
    model = SVR(epsilon=0.2)
    _, forces = arrows(explained(model, X, y))
    assert forces[:, 1] == pytest.approx(model.dual_coef_[0])


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (SVC(kernel="linear", C=np.inf), SIX),
        (SVC(C=10), blobs(rows=800)),
        (SVC(class_weight={0: 3, 1: 1, 2: 2}), blobs(3)),
        (NuSVC(), blobs(3)),
        (SVR(), wave()),
        (NuSVR(), wave()),
        (OneClassSVM(), blobs()),
        (LinearSVC(class_weight={0: 3, 1: 1, 2: 2}), blobs(3)),
        (LinearSVC(penalty="l1"), blobs()),
        (LinearSVC(multi_class="crammer_singer"), blobs(3)),
        (LinearSVR(), wave()),
    ],
)
def test_every_drawn_bound_is_true(model, data):
    e = explained(model, *data)
    for part in e.parts:
        bounds, _ = stage(e, "gap", part)
        final = part.certificate or e.certificate
        assert len(bounds.stages) >= 2
        assert (bounds.primal[-1], bounds.dual[-1]) == (final.primal, final.dual)
        assert (bounds.primal >= final.dual - 1e-9).all()
        assert (bounds.dual <= final.primal + 1e-9).all()


def test_the_histogram_counts_every_row_despite_far_ones():
    X, y = wave(3, rows=500)
    y[0] = 1e6
    scene, caption = stage(explained(SVR(), X, y), None, None)
    assert scene.counts.sum() == 500
    assert scene.bins[-1] < 10
    assert "farther out" in caption


def test_pictures_that_cannot_be_drawn_are_refused():
    e = explained(SVC(kernel="sigmoid", gamma=1), *blobs(features=3))
    for arguments, cause in (("boundary",), "two features"), (("gap",), "bounds nothing"), (("pie",), "kind"):
        with pytest.raises(InputError, match=cause):
            e.plot(*arguments)
    with pytest.raises(InputError, match="part must be"):
        e.plot(part=0)


def test_matplotlib_is_imported_only_to_draw():
    script = (
        "import sys, zerogap; X, y = [[0], [1]], [0, 1];"
        "print(zerogap.explain(zerogap.SVC().fit(X, y), X, y)); assert 'matplotlib' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
