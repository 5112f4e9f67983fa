"""Gaussian processes on public tables, beside BoTorch with its defaults."""

import argparse
import time
import warnings
from collections.abc import Iterator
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
FIRST, BATCH, SEEDS = 10, 5, 20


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
        held, started = (table["fold"] == fold).to_numpy(copy=True), time.perf_counter()
        if mixed:
            model = MixedSingleTaskGP(x[~held], y[~held], list(range(len(numeric), x.shape[1])))
        else:
            model = SingleTaskGP(x[~held], y[~held])
        fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        with torch.no_grad():
            posterior = model.posterior(x[held], observation_noise=True)
            mean[held] = posterior.mean.numpy()[:, 0]
            std[held] = posterior.variance.sqrt().numpy()[:, 0]
        seconds += time.perf_counter() - started
    return scores(y.numpy()[:, 0], mean, std, 0.95) | {"seconds": seconds / 5}


def against_botorch() -> Iterator[str]:
    yield from (
        "| Table | Model | R² | 95% intervals cover | Seconds for a fit |",
        "|---|---|--:|--:|--:|",
    )
    for title, (name, target, numeric, factors) in TABLES.items():
        table = read(name)
        for model in ("SingleTaskGP, one-hot", "MixedSingleTaskGP", "lvgp", "auto"):
            if "Task" in model:
                found = with_botorch(table, target, numeric, factors, "Mixed" in model)
            else:
                estimator = gp.CategoricalGP(model, numeric=numeric, categorical=factors)
                found = gp.evaluate(table, target, estimator, folds="fold").to_dict()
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


def experiments_needed(table: pd.DataFrame, goal: float, seed: int) -> int:
    """A batch counts whole, wherever in it the hit comes."""
    done = table.sample(FIRST, random_state=seed)
    while done["yield"].max() < goal:
        model = gp.CategoricalGP(numeric=CONDITIONS, categorical=REAGENTS, seed=seed)
        chosen = gp.suggest(model.fit(done, "yield"), table.drop(columns="yield"), BATCH, seed=seed)
        done = pd.concat([done, table.loc[chosen.index]])
    return len(done)


def search() -> Iterator[str]:
    table = read("arylation")
    goal = table["yield"].quantile(0.99)
    hits = int((table["yield"] >= goal).sum())
    needed = pd.Series([experiments_needed(table, goal, seed) for seed in range(SEEDS)])
    by_chance = (len(table) + 1) / (hits + 1)
    yield (
        f"Over {SEEDS} seeds, `suggest` reached one of the best {hits} of {len(table)} reactions "
        f"after {needed.mean():.1f} ± {needed.sem():.1f} experiments. Random choice needs "
        f"{by_chance:.1f} on average, so that is {needed.mean() / by_chance:.2f} of it."
    )


def study(path: Path) -> Iterator[str]:
    """Only whole replications count."""
    results = pd.read_csv(path)
    sizes = results.groupby("replication")["r2"].transform("size")
    results = results[sizes == sizes.max()]
    means = results.pivot_table("r2", ["scenario"], ["rows", "kernel"], sort=False)
    yield f"Mean R², at 100 / 500 / 1,000 rows. Replications: {results['replication'].nunique()}."
    yield from ("", f"| Levels | {' | '.join(PUBLISHED)} |", "|---|" + "--:|" * len(PUBLISHED))
    for scenario, row in means.iterrows():
        cells = (
            " / ".join(f"{r2:.2f}" for r2 in row.xs(kernel, level="kernel")) for kernel in PUBLISHED
        )
        name = scenario.replace("2x3x3x5x13x10x8x6x8x3", "ten factors")
        yield f"| {name} | {' | '.join(cells)} |"


SECTIONS = {"botorch": against_botorch, "kernels": kernels, "search": search}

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
