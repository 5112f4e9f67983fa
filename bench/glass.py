"""Glass transition temperatures: the graph network beside boosted and extra trees."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from rdkit import Chem, rdBase
from rdkit.Chem import Descriptors, rdFingerprintGenerator
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import r2_score

from polysim import gcn
from polysim.features import canonical
from reporting import DATA, publish
from timing import peak_megabytes

HOMOPOLYMERS, WITH_MASS = DATA / "tg/homopolymers.csv", DATA / "tg/with_molar_mass.csv"
TARGET, STYRENE = "tg_K", "*CC(*)c1ccccc1"
MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)


@cache
def tree_features(smiles: str) -> np.ndarray:
    """RDKit descriptors, whole and per heavy atom, and Morgan counts per heavy atom."""
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(smiles)
        whole = np.array(list(Descriptors.CalcMolDescriptors(molecule, np.nan).values()))
    whole, heavy = np.nan_to_num(whole).clip(-1e9, 1e9), molecule.GetNumHeavyAtoms()
    return np.concatenate(
        [whole, whole / heavy, MORGAN.GetCountFingerprintAsNumPy(molecule) / heavy]
    )


def boosted() -> lightgbm.LGBMRegressor:
    return lightgbm.LGBMRegressor(
        n_estimators=1000, learning_rate=0.04, colsample_bytree=0.3, verbose=-1, n_jobs=0
    )


def held_out(model, x: np.ndarray, y: np.ndarray, folds: np.ndarray) -> np.ndarray:
    found = np.empty(len(y))
    for fold in np.unique(folds):
        found[folds == fold] = model.fit(x[folds != fold], y[folds != fold]).predict(
            x[folds == fold]
        )
    return found


def errors(truth: np.ndarray, found: np.ndarray) -> str:
    return f"{abs(truth - found).mean():.1f} K, {r2_score(truth, found):.3f}"


def homopolymers() -> Iterator[str]:
    table = pd.read_csv(HOMOPOLYMERS)
    x, y = np.array(list(map(tree_features, table["psmiles"]))), table[TARGET].to_numpy()
    yield "| Held out | Network: MAE, R² | 90% intervals cover | LightGBM |"
    yield "|---|--:|--:|--:|"
    splits = {"The file's folds": ("fold", []), "Whole polymer classes": (5, ["polymer_class"])}
    for name, (folds, group) in splits.items():
        found = gcn.evaluate(table, TARGET, folds=folds, group=group)
        ours, theirs = found.by_sample[0][:, 0], held_out(boosted(), x, y, found.folds)
        cover = found.scores()["coverage"]
        yield f"| {name} | {errors(y, ours)} | {cover:.1%} | {errors(y, theirs)} |"


def pretrained(table: pd.DataFrame) -> gcn.Model:
    """Without the homopolymers that the table has as such."""
    known = set(map(canonical, table["psmiles_1"][table["psmiles_2"].isna()]))
    rows = pd.read_csv(HOMOPOLYMERS)
    return gcn.train(rows[~rows["psmiles"].map(canonical).isin(known)], TARGET, progress=True)


def fine_tuning() -> Iterator[str]:
    table = pd.read_csv(WITH_MASS)
    base, y = pretrained(table), table[TARGET].to_numpy()
    second = table["psmiles_2"].fillna(table["psmiles_1"])
    x = np.array(list(map(tree_features, table["psmiles_1"]))) * table[["fraction_1"]].to_numpy()
    x += np.array(list(map(tree_features, second))) * table[["fraction_2"]].fillna(0).to_numpy()
    x = np.column_stack([x, table["mn"], table["mw"]])
    columns = ("fold_by_row", "fold_by_chemistry")

    yield from ("| MAE, R² | Folds by row | Folds by chemistry |", "|---|--:|--:|")
    trees = ExtraTreesRegressor(300, max_features=0.3, random_state=0)
    cells = (errors(y, held_out(trees, x, y, table[column].to_numpy())) for column in columns)
    yield f"| ExtraTrees | {' | '.join(cells)} |"
    cell = errors(y, base.predict(table)[f"{TARGET}_pred"].to_numpy())
    yield f"| Network before fine-tuning | {cell} | the same |"
    runs = [gcn.evaluate(table, TARGET, folds=column, base=base).scores() for column in columns]
    yield (
        "| Network fine-tuned | "
        + " | ".join(f"{r['mae']:.1f} K, {r['r2']:.3f}" for r in runs)
        + " |"
    )
    yield "| Its 90% intervals cover | " + " | ".join(f"{r['coverage']:.1%}" for r in runs) + " |"

    masses = [1000, 2000, 3500, 5000, 10_000, 30_000, 100_000, 300_000]
    series = pd.DataFrame({"psmiles": STYRENE, "mn": masses, "dispersity": 1.1})
    found = gcn.train(table, TARGET, base=base).predict(series)[f"{TARGET}_pred"]
    yield from ("", f"| Polystyrene, Mn | {' | '.join(f'{m:,}' for m in masses)} |")
    yield "|---|" + "--:|" * len(masses)
    yield f"| Predicted Tg in K | {' | '.join(f'{tg:.0f}' for tg in found)} |"


def speed() -> Iterator[str]:
    yield from ("| Measure | Result | From |", "|---|---|---|")
    started = time.perf_counter()
    subprocess.run([sys.executable, __file__, "--baseline"], check=True)
    theirs = time.perf_counter() - started
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        peak = peak_megabytes(
            f"polysim.gcn.train({str(HOMOPOLYMERS)!r}, {TARGET!r}, {str(Path(folder, 'model'))!r})"
        )
        ours = time.perf_counter() - started
    yield (
        f"| Training on the Tg table, against LightGBM with its features | {ours / theirs:.1f} x "
        f"the time | {ours:.0f} s and {theirs:.0f} s; {peak / 1000:.1f} GB at the peak |"
    )


SECTIONS = {"homopolymers": homopolymers, "fine-tuning": fine_tuning, "training-speed": speed}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--baseline", action="store_true", help="only LightGBM's run, to be timed")
    arguments = parser.parse_args()
    if arguments.baseline:
        rows = pd.read_csv(HOMOPOLYMERS)
        boosted().fit(np.array(list(map(tree_features, rows["psmiles"]))), rows[TARGET])
    else:
        for section in arguments.only:
            publish("accuracy", section, SECTIONS[section]())
