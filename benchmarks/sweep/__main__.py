"""Time every feature on synthetic inputs that nothing was tuned on, changing one thing at a time.

Each line has our time, the memory that the call added at its peak, our status, and the ratio to the fastest
peer whose answer is right. A peer is stopped once it has taken `--lead` times as long as we did, shown as ">".
SLOWER marks a loss, which under 5 ms means by more than 1.5 times.
"""

import argparse
import warnings
from fnmatch import fnmatch
from functools import partial
from importlib import import_module

from benchmarks.peers import in_child
from benchmarks.sweep.race import run_race

# Each is a module with `SWEEPS`, {sweep: {label: function giving a Race}}, and `warm`, which loads all code.
AREAS = ("svc", "models", "linear", "tuners", "proofs", "files", "commands", "programs", "derivations")


def sweep_area(area, arguments, announce):
    announce()
    module = import_module(f"benchmarks.sweep.{area}")
    points = {
        f"{area}/{sweep}/{label}": point
        for sweep, labelled in module.SWEEPS.items()
        for label, point in labelled.items()
    }
    module.warm()
    for name, point in points.items():
        if any(fnmatch(name, pattern) or fnmatch(name, f"{pattern}/*") for pattern in arguments.patterns):
            print(f"{name:48}{run_race(point(), arguments.lead, arguments.limit)}", flush=True)
    announce()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "patterns", nargs="*", default=AREAS, help=f"AREA[/SWEEP[/LABEL]], with wildcards: {', '.join(AREAS)}"
    )
    parser.add_argument("--lead", type=float, default=3)
    parser.add_argument("--limit", type=float, default=120, help="seconds after which our own run is stopped")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for area in AREAS:
        if any(fnmatch(area, pattern.partition("/")[0]) for pattern in arguments.patterns):
            # A process for each area, so that what one loads does not slow the next.
            in_child(partial(sweep_area, area, arguments), None, "fork")


if __name__ == "__main__":
    main()
