import subprocess
import sys

SCRIPT = """
import sys
from zerogap.svm.linear.warmup import warm_up
warm_up()
for name, module in list(sys.modules.items()):
    for entry in vars(module).values() if name.startswith("zerogap.solvers.linear.") else ():
        if hasattr(entry, "signatures") and entry.targetoptions.get("nogil"):
            print(len(entry.signatures))
"""


def test_warm_up_compiles_every_loop_once():
    counts = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True).stdout
    assert set(counts.split()) == {"1"}
