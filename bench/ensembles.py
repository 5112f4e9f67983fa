"""Ensembles: how well they match, and their speed beside one search for each target."""

import time
import warnings
from collections.abc import Iterator

import numpy as np
import torch
from botorch.acquisition.logei import qLogNoisyExpectedImprovement
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf
from gpytorch.mlls import ExactMarginalLogLikelihood

import cases
from polysim import Graphs, Recipe, make_ensemble, templates
from polysim.distributions import LogNormal
from polysim.ensemble.building import unit_mass
from polysim.ensemble.pool import Pool
from polysim.ensemble.space import Space
from polysim.ensemble.trials import Laboratory, Trial
from timing import Row

ASKED = LogNormal(30_000, 54_000)
SEEDS = range(10)


def recipes() -> dict[str, Recipe]:
    living = {
        a: templates.living(cases.STYRENE, architecture=a) for a in ("linear", "star", "branched")
    }
    return living | {"step growth": templates.step_growth(["*C(=O)CCCCC(=O)*", "*OCCO*"])}


def one_search_for_each_target(recipe: Recipe, seed: int) -> tuple[int, int]:
    """The paper's procedure, on our engine, pool and tolerance. Returns the trials and the fits."""
    targets = ASKED.sample(50, seed)
    pool = Pool(targets, np.maximum(0.01 * targets, unit_mass(recipe)))
    lab = Laboratory(Space(recipe), seed, lambda: None)
    random, fits = np.random.default_rng(seed), 0
    torch.manual_seed(seed)

    def take(trial: Trial, graphs: Graphs) -> bool:
        pool.offer(graphs, trial.number)
        return True

    while pool.is_open.any():
        target, trials = pool.is_open.argmax(), []
        starts = list(lab.space.spread(4, random))
        while pool.is_open[target]:
            if not starts:
                x = torch.tensor(np.array([trial.point for trial in trials]))
                y = torch.tensor([[-abs(np.log(trial.mn / targets[target]))] for trial in trials])
                model = SingleTaskGP(x, y)
                fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
                bounds = torch.tensor([[0.0], [1.0]], dtype=torch.float64)
                best, _ = optimize_acqf(qLogNoisyExpectedImprovement(model, x), bounds, 1, 2, 64)
                starts, fits = [best[0].numpy()], fits + 1
            degree = recipe.spec.generate.min_degree
            trials.append(lab.run(starts.pop(0), 1, min_degree=degree, take=take))
    return len(lab.trials), fits


def measure() -> Iterator[Row]:
    make_ensemble(recipes()["linear"], ASKED, 500, 0)  # loads BoTorch
    for name, recipe in recipes().items():
        errors, seconds = [], []
        for seed in SEEDS:
            started = time.perf_counter()
            achieved = make_ensemble(recipe, ASKED, 2000, seed, progress=False).report["achieved"]
            seconds.append(time.perf_counter() - started)
            errors.append([achieved["mn"] / ASKED.mn - 1, achieved["mw"] / ASKED.mw - 1])
        mn, mw = abs(np.array(errors)).max(axis=0)
        yield Row(
            f"2,000 graphs, {name}",
            f"Mn within {mn:.2%}, Mw within {mw:.2%}",
            f"{np.mean(seconds):.2f} s each",
        )

    for name, recipe in recipes().items():
        runs: dict[str, list[tuple[float, int, int]]] = {"paper": [], "botorch": [], "sobol": []}
        for seed in SEEDS:
            for search, results in runs.items():
                started = time.perf_counter()
                if search == "paper":
                    with warnings.catch_warnings(action="ignore"):
                        counts = one_search_for_each_target(recipe, seed)
                else:
                    report = make_ensemble(
                        recipe, ASKED, 50, seed, search=search, progress=False
                    ).report
                    counts = report["trials"], report["fits"]
                results.append((time.perf_counter() - started, *counts))
        means = {search: np.mean(results, axis=0) for search, results in runs.items()}
        paper, ours, sobol = (
            f"{s:.2f} s, {t:.0f} trials, {f:.1f} fits" for s, t, f in means.values()
        )
        yield Row(
            f"50 graphs, {name}, against a search for each target",
            f"{means['paper'][0] / means['botorch'][0]:.1f} x faster",
            f"{ours}; against {paper}; plain Sobol {sobol}",
        )
