"""Kills `polysim generate` at random moments, resumes it, and compares with an unbroken run."""

import hashlib
import random
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import polysim


class Outcome(NamedTuple):
    data_sets: int
    with_shards: int


def kill_and_resume(folder: Path, kills: int, graphs: int) -> Outcome:
    """No run is given a seed, so each resumption has to find it."""
    started = time.perf_counter()
    polysim.write("living", folder / "timing", graphs, progress=False)
    duration = time.perf_counter() - started
    moments = random.Random(0)
    data_sets = with_shards = 0
    while kills > 0:
        out = folder / f"broken-{data_sets}"
        command = [sys.executable, "-m", "polysim", "generate", "living"]
        command += ["--graphs", str(graphs), "--out", str(out)]
        while not (out / "manifest.json").exists():
            changed = out.stat().st_mtime_ns if out.exists() else None
            with subprocess.Popen(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as run:
                # A kill during start-up would show nothing, so the clock starts at the first write.
                while run.poll() is None and not (
                    out.exists() and out.stat().st_mtime_ns != changed
                ):
                    time.sleep(0.001)
                try:
                    assert run.wait(moments.uniform(0, duration) if kills > 0 else None) == 0
                except subprocess.TimeoutExpired:
                    run.kill()
            if not (out / "manifest.json").exists():
                kills -= 1
                with_shards += any(out.glob("*.arrow"))
        resumed = polysim.open(out)
        unbroken = polysim.write(
            "living", folder / f"whole-{data_sets}", graphs, resumed.seed, progress=False
        )
        assert _contents(resumed.path) == _contents(unbroken.path)
        data_sets += 1
    return Outcome(data_sets, with_shards)


def _contents(folder: Path) -> dict[str, bytes]:
    return {path.name: hashlib.sha256(path.read_bytes()).digest() for path in folder.glob("[!.]*")}
