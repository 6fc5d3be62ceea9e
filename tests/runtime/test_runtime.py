import os
import pty
import subprocess
import sys
import threading
import time

import pytest

from zerogap.runtime.threads import parallel_map, spans


def test_nested_maps_keep_order_and_the_thread_limit():
    seen = set()

    def inner(item):
        seen.add(threading.get_ident())
        time.sleep(0.001)
        return item

    result = parallel_map(lambda size: parallel_map(inner, range(size), 3), [9, 0, 30], 3, delegate=3)
    assert result == [list(range(9)), [], list(range(30))]
    assert len(seen) <= 3
    assert threading.get_ident() not in seen


@pytest.mark.parametrize("delegate", [0, 2])
def test_the_first_error_is_raised(delegate):
    with pytest.raises(ValueError, match="'a'"):
        parallel_map(int, ["1", "a", "b"], 2, delegate=delegate)


@pytest.mark.parametrize("size", [0, 1, 65, 10_000])
def test_spans_cover_everything_once(size):
    assert [k for span in spans(size, 1e8, 4, 64) for k in range(*span)] == list(range(size))


def run_compiled(folder, step, **environment):
    """Call a compiled function whose callee, in another file, adds `step`. Returns (result, hits, stderr)."""
    (folder / "callee.py").write_text(
        f"from zerogap.runtime.jit import helper\n@helper\ndef g(x): return x + {step}\n"
    )
    (folder / "caller.py").write_text(
        "from zerogap.callee import g\nfrom zerogap.runtime.jit import compiled\n@compiled\ndef f(x): return g(x)\n"
    )
    script = f"""
import os, tempfile, zerogap
zerogap.__path__.append({str(folder)!r})
if os.environ.get("READ_ONLY"):
    def refuse(*_, **__): raise PermissionError
    tempfile.TemporaryFile = refuse
from zerogap.caller import f
print(f(1), len(f.stats.cache_hits))
"""
    terminal, its_end = pty.openpty()
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "home"), **environment}
    output = subprocess.check_output([sys.executable, "-B", "-c", script], env=environment, stderr=its_end)
    os.write(its_end, b".")
    said = os.read(terminal, 999).decode()
    os.close(terminal), os.close(its_end)
    return *map(int, output.split()), "compiling" in said


def test_the_cache_serves_read_only_installs_and_sees_edits(tmp_path):
    assert run_compiled(tmp_path, 1, READ_ONLY="1") == (2, 0, True)
    assert run_compiled(tmp_path, 1) == (2, 0, True)
    assert run_compiled(tmp_path, 1, READ_ONLY="1") == (2, 1, False)
    assert run_compiled(tmp_path, 5) == (6, 0, True)
