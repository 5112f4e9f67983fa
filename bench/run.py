"""Runs the benchmarks and writes their tables into docs/performance.md. Needs Linux."""

import argparse
import json
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import bonds
import datasets
import engine
import ensembles
import exports
import growth
import laws
import molecules
import polysim
import released
from reporting import DOCS, publish
from timing import Row

HERE = Path(__file__).parent


def table(rows: Iterable[Row]) -> Iterator[str]:
    yield from ("| Measure | Result | From |", "|---|---|---|")
    yield from (f"| {row.measure} | {row.result} | {row.basis} |" for row in rows)


def machine() -> Iterator[str]:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or ["unnamed"]
    peers = (HERE / "peers/requirements.txt").read_text().replace("==", " ").splitlines()
    yield (
        f"Measured on {len(names)} cores ({names[0]}, {platform.machine()}) with Python "
        f"{platform.python_version()} and polysim {polysim.__version__}, beside {', '.join(peers)}."
    )


def peers() -> Iterator[str]:
    chain_growth = chain(engine.living_against_peers(), engine.other_chemistry_against_peers())
    yield from table(chain(chain_growth, engine.step_growth_against_rulemonkey()))
    polysim.plots.save(engine.scaling_plot(), DOCS / "images/scaling.png")


def chemistries() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        options = ["--override-ini=addopts=", f"--benchmark-json={report}"]
        command = [sys.executable, "-m", "pytest", HERE / "chemistries.py", *options]
        subprocess.run(command, check=True, capture_output=True)
        runs = json.loads(report.read_text())["benchmarks"]
    costs: dict[str, list[str]] = {}
    for run in runs:
        cost = 1e9 * run["stats"]["min"] / run["extra_info"]["events"]
        costs.setdefault(run["params"]["name"], []).append(f"{cost:.1f}")
    yield from ("| ns per event | 10^4 monomers | 10^6 | 10^7 |", "|---|--:|--:|--:|")
    yield from (f"| {name} | {' | '.join(row)} |" for name, row in costs.items())


SECTIONS = {
    "machine": machine,
    "peers": peers,
    "released": released.measure,
    "scaling": lambda: table(engine.against_itself()),
    "chemistries": chemistries,
    "laws": lambda: table(laws.measure()),
    "bonds": lambda: table(bonds.measure()),
    "molecules": lambda: table(molecules.measure()),
    "exports": lambda: table(exports.measure()),
    "datasets": lambda: table(datasets.measure()),
    "ensembles": lambda: table(ensembles.measure()),
    "growth": growth.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    for name in parser.parse_args().only:
        publish("performance", name, SECTIONS[name]())


if __name__ == "__main__":
    main()
