"""Tables in which a mass, a temperature or a solvent matters: the network beside LightGBM."""

import argparse
import json
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from rdkit import Chem
from rdkit.Chem import Descriptors, rdFingerprintGenerator
from sklearn import metrics
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from polysim import gcn
from reporting import DATA, publish

ROOT = Path(__file__).parents[1]
MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
SEVEN = ["MolWt", "MolLogP", "TPSA", "NumRotatableBonds", "RingCount", "NumHDonors", "FractionCSP3"]
SCORES = {
    "r2": ("R²", metrics.r2_score, "{:.3f}"),
    "mae": ("MAE in decades", metrics.mean_absolute_error, "{:.2f}"),
    "rmse": ("RMSE in eV", metrics.root_mean_squared_error, "{:.3f}"),
    "accuracy": ("accuracy", metrics.accuracy_score, "{:.1%}"),
}
TASKS = {
    "Log viscosity": ("viscosity", "logeta", ["T", "logshear"], "fold", "r2", "mae"),
    "Diblock phase, folds by row": ("diblock", "phase", ["T"], "fold_random", "accuracy"),
    "Diblock phase, folds by sample": ("diblock", "phase", ["T"], "fold", "accuracy"),
    "χ in new solvents": ("chi", "chi", ["Solvent_SMILES", "temperature"], "fold", "r2"),
    "Electron affinity of new pairs": ("electron_affinity", "EA", [], "fold", "rmse"),
}


@cache
def tree_features(smiles: str) -> np.ndarray:
    molecule = Chem.MolFromSmiles(smiles)
    descriptors = [getattr(Descriptors, name)(molecule) for name in SEVEN]
    return np.concatenate([MORGAN.GetCountFingerprintAsNumPy(molecule), descriptors])


def boosted(table: pd.DataFrame, target: str, context: list[str], folds: str) -> np.ndarray:
    """Untuned, with every column that the network reads."""
    units = [name for name in table if "smiles" in name.lower()]
    others = [*context, "mn", "mw", "dispersity", "fraction_1", "sequence"]
    numbers = pd.get_dummies(table[[n for n in others if n in table and n not in units]])
    x = np.column_stack(
        [*(list(map(tree_features, table[n])) for n in units), numbers.astype(float)]
    )
    kind = lightgbm.LGBMClassifier if target == "phase" else lightgbm.LGBMRegressor
    return cross_val_predict(
        kind(verbose=-1, n_jobs=0), x, table[target], cv=PredefinedSplit(table[folds])
    )


def tables() -> Iterator[str]:
    yield "| Task | Score | Network | LightGBM | Trivial | 90% intervals cover |"
    yield "|---|---|--:|--:|--:|--:|"
    for title, (name, target, context, folds, *keys) in TASKS.items():
        table = pd.read_csv(DATA / f"learning/{name}.csv")
        found = gcn.evaluate(table, target, context=context, folds=folds).scores()
        trees = boosted(table, target, context, folds)
        coverage = f"{found['coverage']:.1%}" if "coverage" in found else ""
        for key in keys:
            label, score, form = SCORES[key]
            figures = found[key], score(table[target], trees), found["baseline"][key]
            yield f"| {title} | {label} | {' | '.join(map(form.format, figures))} | {coverage} |"


def chemprop() -> Iterator[str]:
    python = ROOT / "build/chemprop/bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
        install = [python, "-m", "pip", "install", "--quiet", "-c", ROOT / "constraints.txt"]
        subprocess.run([*install, "chemprop"], check=True)
    yield from ("| Fold 0 of | Network | chemprop |", "|---|--:|--:|")
    runs = {
        "Electron affinity, RMSE in eV": (
            "learning/electron_affinity.csv",
            "EA",
            "psmiles_1,psmiles_2",
            "fraction_1,sequence",
        ),
        "Tg, MAE in K": ("tg/homopolymers.csv", "tg_K", "psmiles"),
    }
    for title, (name, target, *inputs) in runs.items():
        table, started = pd.read_csv(DATA / name), time.perf_counter()
        held = table[table["fold"] == 0]
        found = gcn.train(table[table["fold"] != 0], target).predict(held)[f"{target}_pred"]
        ours = {"predictions": found, "seconds": time.perf_counter() - started}
        command = [python, ROOT / "bench/peers/with_chemprop.py", DATA / name, target, *inputs]
        theirs = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
        error = metrics.mean_absolute_error if "MAE" in title else metrics.root_mean_squared_error
        cells = (
            f"{error(held[target], r['predictions']):.3g}, in {r['seconds']:.0f} s"
            for r in (ours, theirs)
        )
        yield f"| {title} | {' | '.join(cells)} |"


SECTIONS = {"tables": tables, "chemprop": chemprop}

if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    for section in parser.parse_args().only:
        publish("accuracy", section, SECTIONS[section]())
