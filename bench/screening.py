"""Predicting for many polymers, beside the last release. Each side trains its own default model."""

import argparse
import itertools
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

MONOMERS = ["*CC(*)c1ccccc1", "*CC(*)(C)C(=O)OC", "*CC(*)C(=O)OCCCC", "*CC(*)C(=O)OC"]
SIZES = {"homopolymers": 100_000, "compositions": 10_000}


def homopolymers(count: int) -> pd.DataFrame:
    """Distinct vinyl polymers, of 8 to 30 atoms."""
    links = ["C(=O)O", "C(=O)N", "OC(=O)", "O", "c1ccc(cc1)", "S"]
    parts = ["C", "CC", "CO", "C(C)", "C(F)(F)", "c1ccc(cc1)", "C1CCC(CC1)", "C(=O)N(C)", "CS"]
    ends = ["C", "CO", "C#N", "CCl"]
    pieces = itertools.product(["", "(C)"], links, *[parts] * 4, ends)
    units = sorted({f"*CC(*){''.join(own)}" for own in pieces})
    return pd.DataFrame({"psmiles": np.random.default_rng(0).choice(units, count, replace=False)})


def compositions(count: int) -> pd.DataFrame:
    shares = np.random.default_rng(0).dirichlet(np.ones(4), count).T
    columns = {f"psmiles_{i + 1}": unit for i, unit in enumerate(MONOMERS)}
    return pd.DataFrame(columns | {f"fraction_{i + 1}": own for i, own in enumerate(shares)})


def seconds_here(work: str, count: int, folder: Path) -> float:
    from polysim import gcn, practice

    warnings.simplefilter("ignore")
    if not folder.exists():
        gcn.train(practice.samples(), "tg_K", folder, epochs=2)
    model, table = gcn.Model.load(folder), globals()[work](count)
    started = time.perf_counter()
    assert model.predict(table)["tg_K_pred"].notna().all()
    return time.perf_counter() - started


def measure(share: int) -> Iterator[str]:
    import released

    path = os.pathsep.join([str(released.build()), sysconfig.get_path("purelib")])
    yield from ("| Predicting | Faster by | Now | Release |", "|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for work, count in SIZES.items():

            def seconds(rows: int, side: str, *flags: str, work: str = work, **more: str) -> float:
                command = [
                    sys.executable,
                    *flags,
                    __file__,
                    "--time",
                    work,
                    str(rows),
                    f"{folder}/{side}",
                ]
                return float(subprocess.check_output(command, env=os.environ | more))

            now, then = (
                seconds(count, "now"),
                seconds(count // share, "then", "-S", PYTHONPATH=path),
            )
            times = f"{now:.0f} s | {then:.0f} s for {count // share:,}"
            yield f"| {count:,} {work} | {share * then / now:.0f} x | {times} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=int, default=20, help="the release gets one row in so many")
    parser.add_argument("--time", nargs=3, help="one side's run: the work, its rows and a folder")
    arguments = parser.parse_args()
    if arguments.time:
        work, rows, folder = arguments.time
        print(seconds_here(work, int(rows), Path(folder)))
    else:
        from reporting import publish

        publish("accuracy", "screening", measure(arguments.share))
