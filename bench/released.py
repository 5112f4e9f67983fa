"""This polysim beside the last release, which is built from the repository's history."""

import os
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path

from timing import best_in_turns
from workloads import WORKLOADS

RELEASE = "d459782"
_ROOT = Path(__file__).parents[1]


def build() -> Path:
    site = _ROOT / "build" / RELEASE
    if not site.exists():
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site]
        subprocess.run([*install, f"git+file://{_ROOT}@{RELEASE}"], check=True)
    return site


def measure() -> Iterator[str]:
    # -S keeps out the editable install, so that the release is found.
    path = os.pathsep.join([str(build()), sysconfig.get_path("purelib")])
    yield from ("| Work | Faster by | Now (s) | Release (s) |", "|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as theirs, tempfile.TemporaryDirectory() as ours:
        for name in WORKLOADS:

            def seconds(folder: str, *flags: str, name: str = name, **variables: str) -> float:
                command = [sys.executable, *flags, _ROOT / "bench/workloads.py", name, folder]
                environment = os.environ | variables
                return float(subprocess.check_output(command, env=environment))

            then, now = best_in_turns(
                2, lambda: seconds(theirs, "-S", PYTHONPATH=path), lambda: seconds(ours)
            )
            yield f"| {name} | {then / now:.1f} x | {now:.3g} | {then:.3g} |"
