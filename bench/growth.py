"""Time and memory of each command, at a usual size and at ten times that."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import cases
from polysim import Recipe, practice
from timing import peak_megabytes

NETWORK = "--target tg_K --epochs 5"
PANEL = "--by polymer --over protein"
# The command, in which {} is the size; the usual size; and what that counts.
COMMANDS = [
    ("check species.toml", 200, "species"),
    ("convert species.toml --out out.json", 200, "species"),
    ("simulate living.toml --structure", 10**6, "monomers"),
    ("generate living --graphs {} --out set", 10**5, "graphs"),
    ("inspect set --verify --structure", 10**5, "graphs"),
    ("export set --out out.csv", 10**5, "graphs"),
    ("plot set --out out.png", 10**5, "graphs"),
    ("sec trace.csv --calibration=-0.5,12", 5000, "points"),
    (
        "ensemble --monomers *CC(*)C --mn 3e4 --mw 5e4 --graphs {} --seed 1 --out many",
        2000,
        "graphs",
    ),
    ("optimize search.toml --mn {} --seed 1 --out out.toml", 10_000, "g/mol"),
    (f"train samples.csv {NETWORK} --members 1 --out model", 500, "rows"),
    ("predict model samples.csv --out found.csv", 500, "rows"),
    (f"evaluate samples.csv {NETWORK} --members 1 --folds 2", 500, "rows"),
    (f"tune samples.csv {NETWORK} --trials 1 --folds 2 --out settings.json", 500, "rows"),
    ("gp fit panel.csv --target binding --out gp", 112, "rows"),
    ("gp evaluate panel.csv --target binding --kernel lvgp --folds 2", 112, "rows"),
    ("gp predict gp candidates.csv --out gp.csv", 4000, "rows"),
    (f"gp rank gp {PANEL}", 28, "polymers"),
    (f"gp suggest gp candidates.csv {PANEL}", 4000, "rows"),
    ("gp proteins proteins.fasta --out proteins.csv", 1000, "proteins"),
]


def write_inputs(folder: Path, times: int) -> None:
    random = np.random.default_rng(0)
    Recipe.from_dict(cases.independent_systems(100 * times, 100)).save(folder / "species.toml")
    Recipe.from_dict(cases.living(10**6 * times)).save(folder / "living.toml")
    new = ["new", "--monomers", cases.STYRENE, "--out", "search.toml"]
    subprocess.run(
        [sys.executable, "-m", "polysim", *new], cwd=folder, check=True, capture_output=True
    )
    minutes = np.linspace(10, 20, 5000 * times)
    signal = np.exp(-2 * (minutes - 15) ** 2) + random.normal(0, 0.002, len(minutes))
    pd.DataFrame({"time": minutes, "RI": signal}).to_csv(folder / "trace.csv", index=False)
    practice.samples(500 * times).to_csv(folder / "samples.csv", index=False)
    (panel := practice.panel(28 * times)).to_csv(folder / "panel.csv", index=False)
    shares = pd.DataFrame(100 * random.dirichlet([1] * 4, 1000 * times), columns=panel.columns[1:5])
    shares = shares.reset_index(names="polymer").merge(panel[["protein"]][:4], how="cross")
    shares.to_csv(folder / "candidates.csv", index=False)
    entries = (practice.fasta().replace(">", f">{number}") for number in range(250 * times))
    (folder / "proteins.fasta").write_text("".join(entries))


def cost(command: str, folder: Path) -> tuple[float, float]:
    started = time.perf_counter()
    call = f"polysim.cli.app({command.split()!r}, standalone_mode=False)"
    peak = peak_megabytes(f"import os, polysim.cli; os.chdir({str(folder)!r}); {call}")
    return time.perf_counter() - started, peak


def measure() -> Iterator[str]:
    yield from (
        "| Command | Usual size | Seconds | At 10 x | Peak MB | At 10 x |",
        "|---|---|--:|--:|--:|--:|",
    )
    with tempfile.TemporaryDirectory() as usual, tempfile.TemporaryDirectory() as large:
        folders = {1: Path(usual), 10: Path(large)}
        for times, folder in folders.items():
            write_inputs(folder, times)
        for command, size, unit in COMMANDS:
            costs = [cost(command.format(size * times), at) for times, at in folders.items()]
            seconds, peaks = zip(*costs, strict=True)
            name = " ".join(command.split()[: 1 + command.startswith("gp")])
            cells = [*(f"{s:.1f}" for s in seconds), *(f"{peak:,.0f}" for peak in peaks)]
            yield f"| `{name}` | {size:,} {unit} | {' | '.join(cells)} |"
