import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from zerogap.cli import main


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))

    @property
    def lines(self):
        return self.out.splitlines()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run `zerogap WORDS...` in an empty folder, and require an exit status. Text is split at its spaces."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        argv = [part for word in words for part in ([str(word)] if isinstance(word, Path) else word.split())]
        try:
            returned = main(argv)
        except SystemExit as error:
            returned = error.code
        outcome = Outcome(returned, *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run


@pytest.fixture
def libsvm(run):
    """Run one of LIBSVM's own programs in the same folder, and return what it prints."""
    if not shutil.which("svm-train"):
        pytest.skip("LIBSVM's programs are not installed")
    return lambda command: subprocess.run(command.split(), check=True, capture_output=True, text=True).stdout
