"""How many experiments `suggest` needs on public tables, beside chance and BoTorch's defaults."""

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import torch
from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
from botorch.acquisition.multi_objective.objective import IdentityMCMultiOutputObjective
from botorch.fit import fit_gpytorch_mll
from botorch.models import ModelListGP, SingleTaskGP
from botorch.optim import optimize_acqf_discrete
from gpytorch.mlls import SumMarginalLogLikelihood

from polysim import gp
from reporting import DATA, publish

FIRST, BATCH, SEEDS = 10, 5, range(20)
MONOMERS = ["TFEA", "HexaFOEA", "NonaFOEA", "PEGA", "HEA", "MSEA"]
OBJECTIVES = ["snr", "wtF"]
Chooser = Callable[[pd.DataFrame, pd.DataFrame, int], pd.Index]


def experiments_needed(
    table: pd.DataFrame, is_reached: Callable[[pd.DataFrame], bool], choose: Chooser, seed: int
) -> int:
    """A batch counts whole, wherever in it the goal is reached."""
    done = table.sample(FIRST, random_state=seed)
    while not is_reached(done):
        done = pd.concat([done, table.loc[choose(done, table.drop(done.index), seed)]])
    return len(done)


def best_yield() -> Iterator[str]:
    table = pd.read_csv(DATA / "gp/arylation.csv").drop(columns="fold")
    goal = table["yield"].quantile(0.99)
    hits = int((table["yield"] >= goal).sum())

    def choose(done: pd.DataFrame, rest: pd.DataFrame, seed: int) -> pd.Index:
        model = gp.CategoricalGP(seed=seed).fit(done, "yield")
        return gp.suggest(model, rest.drop(columns="yield"), BATCH, seed=seed).index

    needed = pd.Series(
        experiments_needed(table, lambda done: done["yield"].max() >= goal, choose, seed)
        for seed in SEEDS
    )
    by_chance = (len(table) + 1) / (hits + 1)
    yield (
        f"Over {len(SEEDS)} seeds, `suggest` reached one of the best {hits} of {len(table)} "
        f"reactions after {needed.mean():.1f} ± {needed.sem():.1f} experiments. Random choice "
        f"needs {by_chance:.1f} on average, so that is {needed.mean() / by_chance:.2f} of it."
    )


def copolymers() -> pd.DataFrame:
    """One row for each composition. Repeats are averaged, and most of them decide solubility."""
    table = pd.read_csv(DATA / "learning/f19.csv").groupby(MONOMERS, as_index=False).mean()
    table["soluble"] = (table["soluble"] >= 0.5).astype(int)
    return table.assign(snr=table["snr"].where(table["soluble"] == 1))


def hypervolume(rows: pd.DataFrame, origin: pd.Series) -> float:
    x, y = (rows[rows["soluble"] == 1][OBJECTIVES] - origin).to_numpy().T
    order = np.argsort(-x)
    return float(x[order] @ np.diff(np.maximum.accumulate(y[order]), prepend=0))


def by_chance(done: pd.DataFrame, rest: pd.DataFrame, seed: int) -> pd.Index:
    return rest.sample(min(BATCH, len(rest)), random_state=1000 * seed + len(done)).index


def by_polysim(
    done: pd.DataFrame, rest: pd.DataFrame, seed: int, min_chance: float | None = None
) -> pd.Index:
    model = gp.CategoricalGP(seed=seed).fit(done, [*OBJECTIVES, "soluble"])
    return gp.suggest(model, rest[MONOMERS], BATCH, min_chance=min_chance, seed=seed).index


def by_botorch(done: pd.DataFrame, rest: pd.DataFrame, seed: int) -> pd.Index:
    """A default model for each outcome. Solubility is a number that must be above a half."""

    def tensor(rows: pd.DataFrame, columns: list[str]) -> torch.Tensor:
        return torch.tensor(rows[columns].to_numpy(float))

    torch.manual_seed(seed)
    parts = {name: done.dropna(subset=name) for name in (*OBJECTIVES, "soluble")}
    model = ModelListGP(
        *(
            SingleTaskGP(tensor(rows, MONOMERS), tensor(rows, [name]))
            for name, rows in parts.items()
        )
    )
    fit_gpytorch_mll(SumMarginalLogLikelihood(model.likelihood, model))
    # The reference point by polysim's rule: a tenth of the range below the worst soluble polymer.
    seen = parts["snr"][OBJECTIVES]
    acquisition = qLogNoisyExpectedHypervolumeImprovement(
        model,
        (seen.min() - (seen.max() - seen.min()) / 10).tolist(),
        tensor(done, MONOMERS),
        objective=IdentityMCMultiOutputObjective([0, 1]),
        constraints=[lambda samples: 0.5 - samples[..., 2]],
        prune_baseline=True,
    )
    choices = tensor(rest, MONOMERS)
    chosen = optimize_acqf_discrete(acquisition, BATCH, choices)[0]
    return rest.index[torch.cdist(chosen, choices).argmin(1).numpy()]


def pareto() -> Iterator[str]:
    table = copolymers()
    origin = table[table["soluble"] == 1][OBJECTIVES].min()
    goal = 0.95 * hypervolume(table, origin)
    yield from ("| Chosen by | Seeds | Experiments | Of random choice |", "|---|--:|--:|--:|")
    ways = {
        "Random choice": (by_chance, range(200)),
        "BoTorch's default model": (by_botorch, SEEDS),
        "`suggest`": (by_polysim, SEEDS),
        "`suggest --min-chance 0`": (partial(by_polysim, min_chance=0), SEEDS),
    }
    means = []
    for name, (choose, seeds) in ways.items():
        needed = pd.Series(
            experiments_needed(table, lambda done: hypervolume(done, origin) >= goal, choose, seed)
            for seed in seeds
        )
        means.append(needed.mean())
        cells = f"{means[-1]:.1f} ± {needed.sem():.1f} | {means[-1] / means[0]:.2f}"
        yield f"| {name} | {len(seeds)} | {cells} |"


SECTIONS = {"pareto": pareto, "search": best_yield}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    warnings.simplefilter("ignore")
    for section in parser.parse_args().only:
        publish("gp-accuracy", section, SECTIONS[section]())
