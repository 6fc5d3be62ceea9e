"""One point of a sweep: our attempt at a job, beside the peers'."""

import resource
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from math import nan

from benchmarks.peers import best_time, in_child

WRONG = "inaccurate"


def verdict(is_right):
    return "right" if is_right else WRONG


@dataclass(frozen=True)
class Attempt:
    task: Callable
    """The part that is timed."""
    judge: Callable
    """From the task's result to a status. A peer whose status is `WRONG` does not count."""


@dataclass(frozen=True)
class Race:
    """Each entrant is a function that gives an `Attempt`, called in a forked process of its own."""

    ours: Callable
    peers: dict = field(default_factory=dict)


def _peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _measure(entrant, announce):
    attempt, results = entrant(), {}
    before = _peak_megabytes()

    def run():
        results.clear()
        results["last"] = attempt.task()

    announce()
    seconds = best_time(run, most=1)
    announce()
    grown = _peak_megabytes() - before
    if seconds < 1:
        seconds = min(seconds, best_time(run, seconds=0.2, most=50))
    return seconds, grown, str(attempt.judge(results["last"]))


def _enter(entrant, patience):
    """(seconds, megabytes, status), or None if it overruns. One that raises or crashes has a wrong answer."""
    try:
        return in_child(partial(_measure, entrant), patience, "fork")
    except EOFError:
        return nan, nan, WRONG


def run_race(race, lead, limit):
    """A line with our time, memory and status, and the ratio to the fastest peer whose answer is right."""
    result = _enter(race.ours, limit)
    if result is None:
        return f"   UNFINISHED after {limit:g} s"
    ours, grown, status = result
    patience, times = max(0.1, lead * ours), {}
    for name, entrant in race.peers.items():
        result = _enter(entrant, patience)
        if result is None:
            times[">"] = patience
        elif result[2] != WRONG:
            times[name] = result[0]
    line = f"{ours * 1e3:10.2f} ms {grown:6.0f} MB  {status:11}"
    if not times:
        return line + ("  no peer is right" if race.peers else "  no peer")
    who = min(times, key=times.get)
    missed = ours > times[who] * (1.5 if ours < 5e-3 else 1)
    return f"{line}{times[who] / ours:7.2f}x  {who}{'  SLOWER' * missed}"
