"""Gaussian processes on public tables, beside BoTorch's defaults, LightGBM and the last release."""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import MixedSingleTaskGP, SingleTaskGP
from gpytorch.mlls import ExactMarginalLogLikelihood

from polysim import gp
from polysim.gp.settings import PUBLISHED
from polysim.learning.scores import scores
from released import build
from reporting import DATA, publish

MONOMERS = ["DEAEMA", "HPMA", "SPMA", "BMA", "DMAPMA", "MMA", "PEGMA", "TMAEMC"]
REAGENTS = ["base", "ligand", "solvent"]
CONDITIONS = ["concentration", "temperature"]
# The file, the target, the numeric inputs and the factors.
TABLES = {
    "Arylation": ("arylation", "yield", CONDITIONS, REAGENTS),
    "Arylation, factors only": ("arylation", "yield", [], REAGENTS + CONDITIONS),
    "Polymer and enzyme": ("polymer_enzyme", "activity", ["DP", *MONOMERS], ["enzyme"]),
}
EVALUATE = """
import json, sys, time
from polysim.gp import CategoricalGP, evaluate
path, target, numeric, factors = json.loads(sys.argv[1])
model, started = CategoricalGP(numeric=numeric, categorical=factors), time.process_time()
found = evaluate(path, target, model, folds="fold").to_dict()
print(json.dumps(found | {"seconds": (time.process_time() - started) / 5}))
"""


def read(name: str) -> pd.DataFrame:
    return pd.read_csv(DATA / f"gp/{name}.csv")


def with_botorch(
    table: pd.DataFrame, target: str, numeric: list, factors: list, mixed: bool
) -> dict:
    numbers = (table[numeric] - table[numeric].min()) / (
        table[numeric].max() - table[numeric].min()
    )
    levels = table[factors].astype(str)
    levels = (
        levels.apply(lambda column: pd.factorize(column)[0]) if mixed else pd.get_dummies(levels)
    )
    x, y = (
        torch.tensor(np.hstack([numbers, levels]).astype(float)),
        torch.tensor(table[[target]].to_numpy()),
    )
    (mean, std), seconds = np.empty((2, len(table))), 0.0
    torch.manual_seed(0)
    for fold in range(5):
        held, started = (table["fold"] == fold).to_numpy(copy=True), time.process_time()
        if mixed:
            model = MixedSingleTaskGP(x[~held], y[~held], list(range(len(numeric), x.shape[1])))
        else:
            model = SingleTaskGP(x[~held], y[~held])
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        with torch.no_grad():
            posterior = model.posterior(x[held], observation_noise=True)
            mean[held] = posterior.mean.numpy()[:, 0]
            std[held] = posterior.variance.sqrt().numpy()[:, 0]
        seconds += time.process_time() - started
    return scores(y.numpy()[:, 0], mean, std, 0.95) | {"seconds": seconds / 5}


def with_polysim(arguments: list, *flags: str, **variables: str) -> dict:
    command = [sys.executable, *flags, "-W", "ignore", "-c", EVALUATE, json.dumps(arguments)]
    return json.loads(subprocess.check_output(command, env=os.environ | variables))


def with_release(arguments: list) -> dict:
    # -S keeps out the editable install, so that the release is found.
    path = os.pathsep.join([str(build()), sysconfig.get_path("purelib")])
    return with_polysim(arguments, "-S", PYTHONPATH=path)


def other_folds() -> Iterator[str]:
    name, *columns = TABLES["Polymer and enzyme"]
    table, found = read(name), []
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(10, 16):
            folds = np.random.default_rng(seed).permutation(len(table)) % 5
            table.assign(fold=folds).to_csv(path := f"{folder}/table.csv", index=False)
            found.append([run([path, *columns])["r2"] for run in (with_release, with_polysim)])
    then, now = pd.DataFrame(found).T.to_numpy()
    yield (
        f"Over {len(found)} other deals of its folds, R² is {now.mean():.3f}, against "
        f"{then.mean():.3f} for polysim 0.1. The difference is {(now - then).mean():+.3f} ± "
        f"{pd.Series(now - then).sem():.3f}."
    )


def against_botorch() -> Iterator[str]:
    yield "| Table | Model | R² | 95% intervals cover | Seconds for a fit |"
    yield "|---|---|--:|--:|--:|"
    for title, (name, *columns) in TABLES.items():
        table, path = read(name), str(DATA / f"gp/{name}.csv")
        models = {
            "SingleTaskGP, one-hot": partial(with_botorch, table, *columns, mixed=False),
            "MixedSingleTaskGP": partial(with_botorch, table, *columns, mixed=True),
            "`auto` of polysim 0.1": partial(with_release, [path, *columns]),
            "`auto`": partial(with_polysim, [path, *columns]),
        }
        for model, run in models.items():
            found = run()
            figures = f"{found['r2']:.3f} | {found['coverage']:.1%} | {found['seconds']:.1f}"
            yield f"| {title} | {model} | {figures} |"


def kernels() -> Iterator[str]:
    table, names = read("polymer_enzyme"), [*PUBLISHED, "auto"]
    yield from (f"| Monomers | Held out | {' | '.join(names)} |", "|---|---|" + "--:|" * len(names))
    inputs = {
        "numbers": {"numeric": ["DP", *MONOMERS]},
        "ordinal levels": {"numeric": ["DP"], "ordinal": MONOMERS},
    }
    for kind, columns in inputs.items():
        for held, dealing in (("rows", {"folds": "fold"}), ("polymers", {"group": "polymer"})):
            cells = []
            for name in names:
                # For one kernel, calibration changes the intervals alone.
                model = gp.CategoricalGP(
                    name, categorical="enzyme", calibrate=name == "auto", **columns
                )
                found = gp.evaluate(table, "activity", model, **dealing).to_dict()
                cells.append(f"{found['r2']:.3f} ± {found['r2_se']:.3f}")
            yield f"| {kind} | {held} | {' | '.join(cells)} |"


def chemistry() -> Iterator[str]:
    from glass import HOMOPOLYMERS, TARGET, boosted, held_out, tree_features
    from polysim.features import featurizer

    table = pd.read_csv(HOMOPOLYMERS).sample(500, random_state=0)[["psmiles", TARGET, "fold"]]
    y, folds = table[TARGET].to_numpy(), table["fold"].to_numpy()
    yield from ("| Model | R² | MAE (K) | 95% intervals cover |", "|---|--:|--:|--:|")
    features = {
        "RDKit's descriptors and Morgan counts": np.array([*map(tree_features, table["psmiles"])]),
        "polysim's features": featurizer()(list(table["psmiles"])),
    }
    for name, x in features.items():
        found = scores(y, held_out(boosted(), x, y, folds), np.ones(len(y)), 0.95)
        yield f"| LightGBM on {name} | {found['r2']:.3f} | {found['mae']:.1f} | |"
    # With no factor, the five published kernels are one and the same.
    for name, kernel in (("Any published kernel", "lvgp"), ("`auto`", "auto")):
        found = gp.evaluate(table, TARGET, gp.CategoricalGP(kernel), folds="fold").to_dict()
        yield f"| {name} | {found['r2']:.3f} | {found['mae']:.1f} | {found['coverage']:.1%} |"


def study(path: Path) -> Iterator[str]:
    results = pd.read_csv(path)
    results["scenario"] = results["scenario"].str.replace("2x3x3x5x13x10x8x6x8x3", "ten factors")
    for rows, part in gp.summarize(results).groupby("rows"):
        (count,) = set(part["replications"])
        yield f"**{rows:,} rows.** Mean R² ± its standard error, over {count} replications."
        yield from ("", f"| Levels | {' | '.join(PUBLISHED)} |", "|---|" + "--:|" * len(PUBLISHED))
        for scenario, own in part.set_index("kernel").groupby("scenario", sort=False):
            cells = (
                f"{own.r2[k]:.{2 + (rows > 100)}f} ± {own.r2_se[k]:.{2 + (rows > 100)}f}"
                for k in PUBLISHED
            )
            yield f"| {scenario} | {' | '.join(cells)} |"
        yield ""


SECTIONS = {
    "botorch": against_botorch,
    "other-folds": other_folds,
    "kernels": kernels,
    "chemistry": chemistry,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--study", type=Path, help="the table that polysim gp study wrote")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for section in arguments.only:
        publish("gp-accuracy", section, SECTIONS[section]())
    if arguments.study:
        publish("gp-accuracy", "study", study(arguments.study))
