import os
import subprocess
import sys

import pytest

from zerogap.runtime.files import atomic_path, write_atomically


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    write_atomically(tmp_path / "model", "old")

    def interrupted():
        with atomic_path(tmp_path / "model") as scratch:
            scratch.write_text("ne")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("model", "old")]


def test_a_process_that_dies_leaves_the_old_file(tmp_path):
    write_atomically(tmp_path / "model", b"old")
    script = (
        "import os, sys; from zerogap.runtime.files import atomic_path\n"
        "with atomic_path(sys.argv[1]) as scratch: scratch.write_text('ne'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "model"]).returncode == 9
    assert (tmp_path / "model").read_text() == "old"


@pytest.mark.skipif(os.name != "posix", reason="needs links, modes and pipes")
def test_links_modes_and_pipes_survive(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    write_atomically(tmp_path / "link", "new")
    assert (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600
    os.mkfifo(tmp_path / "pipe")
    with atomic_path(tmp_path / "pipe") as scratch:
        assert scratch.is_fifo()


def test_errors_name_the_users_path(tmp_path):
    for path in (tmp_path, tmp_path / "absent" / "model"):
        with pytest.raises(OSError, match="cannot write") as error:
            write_atomically(path, "")
        assert str(path) in str(error.value)
