"""The commands, each a new process, from its start to its files.

LIBSVM's commands race its own programs, where they are installed. The others race the script that a user of
pandas and scikit-learn would write. The memory shown is that of the waiting parent, and says nothing.
"""

import compileall
import ctypes
import shlex
import shutil
import signal
import subprocess
import sys
from functools import partial

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import zerogap
from benchmarks.sweep.files import Folder, write_csv, write_libsvm
from benchmarks.sweep.inputs import Shape
from benchmarks.sweep.race import Attempt, Race, verdict

ZEROGAP = [sys.executable, "-m", "zerogap"]

_TRAINING = """
import pickle, pandas
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
X = pandas.read_csv("train")
y = X.pop("y")
model = make_pipeline(StandardScaler(), SVC(cache_size=2000))
"""
_FIT = """
pickle.dump(model.fit(X, y), open("pickled", "wb"))
"""
_SCORE = """
from sklearn.model_selection import cross_val_predict
import joblib
with joblib.parallel_config("threading"):
    print((cross_val_predict(model, X, y, n_jobs=-1) == y).mean())
"""
_TUNE = """
from sklearn.model_selection import GridSearchCV
import joblib
model = GridSearchCV(model, {"svc__C": [0.1, 1, 10, 100], "svc__gamma": [0.005, 0.05, 0.5]}, n_jobs=-1)
with joblib.parallel_config("threading"):
    pickle.dump(model.fit(X, y).best_estimator_, open("pickled", "wb"))
"""
_OPENING = """
import pickle, sys, numpy, pandas
model, X = pickle.load(open("pickled", "rb")), pandas.read_csv(sys.argv[1])
y = X.pop("y").to_numpy()
"""
_PREDICT = """
predicted = model.predict(X)
print("\\n".join(map(str, predicted.tolist())))
print((predicted == y).mean(), file=sys.stderr)
"""
_GAP = """
f, svc = model.decision_function(X), model[-1]
norm = svc.dual_coef_[0] @ (f[svc.support_] - svc.intercept_)
print(norm + svc.C * numpy.maximum(0, 1 - (2 * y - 1) * f).sum() - abs(svc.dual_coef_).sum())
"""


def _end_with_parent():
    """A peer that overruns is stopped by killing its parent."""
    ctypes.CDLL(None).prctl(1, signal.SIGKILL)


def _run(command, folder):
    with (folder / "printed").open("wb") as printed:
        result = subprocess.run(
            command, cwd=folder.name, stdout=printed, stderr=subprocess.PIPE, preexec_fn=_end_with_parent
        )
    if result.returncode:
        raise RuntimeError(result.stderr.decode())


def _script(text, *arguments):
    return [sys.executable, "-c", text, *arguments]


def _race(folder, ours, peers, answers=None, output="printed"):
    def judge(_):
        return "done" if answers is None else verdict(np.mean(np.loadtxt(folder / output) == answers) > 0.998)

    def attempt(command):
        return Attempt(partial(_run, command, folder), judge)

    return Race(partial(attempt, ours), {name: partial(attempt, command) for name, command in peers.items()})


def _files(write, shape, queries=0, reference=None):
    """A folder with `train` and `test`, and the answers of the scikit-learn model `reference` for `test`."""
    (X, y), folder = shape.labelled(), Folder()
    write(folder / "train", X, y)
    if not queries:
        return folder, None
    asked = np.arange(queries) % shape.rows
    write(folder / "test", X[asked], y[asked])
    return folder, reference.fit(X, y).predict(X)[asked]


def training(shape, options, script):
    folder, _ = _files(write_csv, shape)
    ours = [*ZEROGAP, "train", "train", "-o", "model", *shlex.split(options)]
    return _race(folder, ours, {"script": _script(_TRAINING + script)})


def with_model(rows, command, script, queries=0):
    folder, answers = _files(write_csv, Shape(rows), queries, make_pipeline(StandardScaler(), SVC()))
    _run([*ZEROGAP, "train", "train", "-o", "model", "--cv", "0"], folder)
    data, (name, *options) = "test" if queries else "train", shlex.split(command)
    peers = {}
    if script:
        _run(_script(_TRAINING + _FIT), folder)
        peers["script"] = _script(_OPENING + script, data)
    ours = [*ZEROGAP, name, "model", data, *options]
    return _race(folder, ours, peers, answers)


def libsvm(shape, command, queries=0):
    folder, answers = _files(write_libsvm, shape, queries, SVC(gamma="auto"))
    words = shlex.split(command)
    if queries:
        _run([*ZEROGAP, "svm-train", "train", "model"], folder)
    peers = {"LIBSVM": words} if shutil.which(words[0]) else {}
    return _race(folder, [*ZEROGAP, *words], peers, answers, "out")


_GRID = "--tune --Cs 0.1,1,10,100 --gammas 0.005,0.05,0.5 --cv 0"
SWEEPS = {
    "train": {n: partial(training, Shape(n), "--cv 0", _FIT) for n in (100, 3000, 30_000)}
    | {f"{n}, scored": partial(training, Shape(n), "", _FIT + _SCORE) for n in (100, 10_000)}
    | {"wide": partial(training, Shape(200, 5000), "--cv 0", _FIT)},
    "tune": {n: partial(training, Shape(n), _GRID, _TUNE) for n in (100, 3000)},
    "predict": {n: partial(with_model, 3000, "predict", _PREDICT, n) for n in (1, 100_000, 1_000_000)},
    "verify": {n: partial(with_model, n, "verify", _GAP) for n in (100, 10_000)},
    "report": {n: partial(with_model, n, "report -o page.html", None) for n in (100, 10_000)},
    "svm-train": {n: partial(libsvm, Shape(n), "svm-train train model") for n in (100, 3000, 10_000, 30_000)}
    | {option: partial(libsvm, Shape(10_000), f"svm-train {option} train") for option in ("-v 5", "-b 1")}
    | {"sparse": partial(libsvm, Shape(5000, 50_000, 0.001), "svm-train train model")}
    | {"100 classes": partial(libsvm, Shape(10_000, classes=100), "svm-train train model")},
    "svm-predict": {
        n: partial(libsvm, Shape(3000), "svm-predict test model out", n)
        for n in (1, 10_000, 100_000, 1_000_000)
    },
    "svm-scale": {n: partial(libsvm, Shape(n), "svm-scale train") for n in (100, 3000, 30_000, 300_000)}
    | {"sparse": partial(libsvm, Shape(20_000, 50_000, 0.001), "svm-scale -l 0 train")},
}


def warm():
    # pip compiles an installed package's bytecode, and a checkout may have none.
    compileall.compile_dir(zerogap.__path__[0], quiet=1)
    subprocess.run([*ZEROGAP, "warmup"], check=True, capture_output=True)
