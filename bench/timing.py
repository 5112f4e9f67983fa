"""How the benchmarks measure, and what they report."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    measure: str
    result: str
    basis: str


def timed(work: Callable[[], object], repeats: int = 1) -> Callable[[], float]:
    def seconds() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return lambda: min(seconds() for _ in range(repeats))


def best_in_turns(rounds: int, *contenders: Callable[[], float]) -> list[float]:
    """Taking turns gives each the same share of a machine whose speed wanders."""
    times = [[contender() for contender in contenders] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def median_in_turns(rounds: int, *contenders: Callable[[], float]) -> list[float]:
    """For work on both cores, which are seldom at their fastest together: there a best time
    says more about the machine's luck than about the work."""
    times = [[contender() for contender in contenders] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def python(code: str) -> str:
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def peak_megabytes(code: str) -> float:
    """Of a fresh interpreter. Unlike getrusage, VmHWM is not inherited from this process."""
    status = python(f"import polysim\n{code}\nprint(open('/proc/self/status').read())")
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def check_close(what: str, theirs: float, ours: float, tolerance: float) -> None:
    if abs(theirs / ours - 1) > tolerance:
        sys.exit(f"not the same chemistry: {what} is {theirs:g} for the peer and {ours:g} here")
