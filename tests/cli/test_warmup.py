"""After `zerogap warmup`, nothing that a user does compiles again."""

import subprocess
import sys

SCRIPT = """
import numpy as np, scipy.sparse as sp, zerogap as z
from zerogap.runtime import jit

jit._announce_compilation = lambda: print("compiled", sys._getframe(1).f_locals["self"]._function.__name__)
rng = np.random.default_rng(0)
X, y = rng.normal(size=(1500, 12)), np.arange(1500) % 3
X += y[:, None]
frozen = np.frombuffer(X.tobytes()).reshape(X.shape)
for rows in (X[:90], frozen, np.asfortranarray(X, np.float32), sp.random_array((1500, 400), density=0.02)):
    labels = y[: rows.shape[0]]
    models = [z.SVC(kernel=kernel) for kernel in ("linear", "poly", "sigmoid")]
    models += [z.SVC(probability=True), z.NuSVC(), z.SVR(), z.NuSVR(), z.OneClassSVM(), z.LinearSVC(), z.LinearSVR()]
    for model in models:
        model.fit(rows, labels).predict(rows)
        model.predict(rows.tocsr()[:1] if sp.issparse(rows) else rows[:1])
        z.verify(model, rows, labels)
    models[3].predict_proba(rows)
z.SVC(kernel="precomputed").fit(X @ X.T, y).decision_function(X @ X.T)
z.SVCCV(Cs=[1, 10], gammas=[0.1], cv=2).fit(X, y)
z.SVRCV(Cs=[1, 10], gammas=[0.1], cv=2).fit(X, y)
z.SVC().fit(rng.normal(size=(1500, 150)), y)
print("done")
"""


def test_warmup_covers_every_compiled_path():
    subprocess.run([sys.executable, "-m", "zerogap", "warmup"], check=True)
    result = subprocess.run([sys.executable, "-c", "import sys" + SCRIPT], capture_output=True, text=True)
    assert result.stdout.splitlines() == ["done"], result.stderr
