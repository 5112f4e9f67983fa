"""How often a fit's 95% intervals hold the truth, and what a fit costs in runs of its recipe.

The synthetic data come from closed forms, with Gaussian noise. Each fit starts from wrong values.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

import polysim
from polysim import Recipe
from reporting import publish


class Problem(NamedTuple):
    recipe: Recipe
    truth: dict[str, float]
    measure: Callable[[np.random.Generator], pd.DataFrame]


def chains(ends: int, monomers: dict[str, int], reactions: list, **tables: object) -> Recipe:
    species = {
        name: {"count": n, "mass": 100, "dormant": [name, "tail"]} for name, n in monomers.items()
    }
    species["initiator"] = {"count": ends, "mass": 100, "sites": ["end_a"]}
    return Recipe.from_dict({"species": species, "reactions": reactions, **tables})


def adds(end: str, monomer: str, rate: float | str) -> dict:
    return {
        "sites": [f"end_{end}", monomer],
        "rate": rate,
        "activation_map": {"tail": f"end_{monomer}"},
    }


def dying_chains(ends: int = 2000) -> Problem:
    """Conversion against time, where the chain ends die at a steady rate."""
    dying = {"sites": ["end_a"], "rate": "kt", "becomes": [""]}
    recipe = chains(
        ends,
        {"a": 100 * ends},
        [adds("a", "a", f"kp / {ends}"), dying],
        parameters={"kp": 3, "kt": 0.2},
    )

    def measure(random: np.random.Generator) -> pd.DataFrame:
        times = np.linspace(0.25, 4, 16)
        conversion = -np.expm1(2 * np.expm1(-0.5 * times))
        return pd.DataFrame({"time": times, "conversion": conversion + random.normal(0, 0.015, 16)})

    return Problem(recipe, {"kp": 1, "kt": 0.5}, measure)


def drifting_copolymer() -> Problem:
    """Cumulative composition against conversion, from three feeds."""
    reactions = [
        adds("a", "a", 1),
        adds("a", "b", "1 / r1"),
        adds("b", "a", "1 / r2"),
        adds("b", "b", 1),
    ]
    recipe = chains(50, {"a": 50_000, "b": 50_000}, reactions, parameters={"r1": 1, "r2": 1})
    conversions = np.linspace(0.1, 0.8, 6)

    def drift(x: float, f: np.ndarray) -> np.ndarray:
        share = (2 * f * f + f * (1 - f)) / (2 * f * f + 2 * f * (1 - f) + 0.4 * (1 - f) ** 2)
        return (f - share) / (1 - x)

    starts = np.array([0.15, 0.4, 0.75])
    left = solve_ivp(drift, (0, 0.8), starts, t_eval=conversions, rtol=1e-9).y
    exact = ((starts[:, None] - left * (1 - conversions)) / conversions).ravel()

    def measure(random: np.random.Generator) -> pd.DataFrame:
        columns = {"f10": starts.repeat(6), "conversion": np.tile(conversions, 3)}
        return pd.DataFrame(columns | {"cumulative_F1": exact + random.normal(0, 0.015, 18)})

    return Problem(recipe, {"r1": 2, "r2": 0.4}, measure)


def free_radical() -> Problem:
    """Conversion and Mn against time in bulk styrene, with scaled radicals."""
    paths = {"reactions.combination.rate": 5e7, "reactions.decomposition.rate": 6e-6}
    start = dict(zip(paths, (1.5e8, 3e-6), strict=True)) | {"reactions.propagation.rate": 340}
    size = {"reactor.molecules": None, "stop.conversion": 0.35}
    recipe = Recipe.load("free_radical").replace(start | size)
    times = np.linspace(4000, 40_000, 10)
    conversion = -np.expm1(340 * np.sqrt(6e-8 / 5e7) * 2e5 * np.expm1(-0.5e-5 * times))
    mn = 104.152 * 8.35 * conversion / (0.6 * 0.01 * -np.expm1(-1e-5 * times)) + 136.2

    def measure(random: np.random.Generator) -> pd.DataFrame:
        noisy = conversion + random.normal(0, 0.01, 10), mn * np.exp(random.normal(0, 0.08, 10))
        return pd.DataFrame({"time": times, "conversion": noisy[0], "Mn": noisy[1]})

    return Problem(recipe, paths, measure)


def covered(problem: Problem, fits: int) -> np.ndarray:
    """For each fit and parameter, whether its interval holds the truth."""
    rows = []
    for seed in range(fits):
        table = problem.measure(np.random.default_rng(seed))
        found = polysim.fit(problem.recipe, table, list(problem.truth), seed, progress=False)
        pairs = zip(found.parameters.values(), problem.truth.values(), strict=True)
        rows.append([one.std is not None and one.low <= truth <= one.high for one, truth in pairs])
    return np.array(rows)


def cost_in_runs(problem: Problem) -> tuple[int, float]:
    """The runs that a fit makes, and its time over that of one run of the fitted recipe."""
    table = problem.measure(np.random.default_rng(0))
    started = time.perf_counter()
    found = polysim.fit(problem.recipe, table, list(problem.truth), 0, progress=False)
    middle = time.perf_counter()
    for seed in range(20):
        polysim.simulate(found.recipe, seed, progress=False)
    return found.runs, 20 * (middle - started) / (time.perf_counter() - middle)


def rows(fits: int) -> Iterator[str]:
    yield "| Problem | 95% intervals that hold the truth | Runs in a fit | Its time, in runs |"
    yield "|---|--:|--:|--:|"
    for make in (dying_chains, drifting_copolymer, free_radical):
        share, (runs, cost) = covered(make(), fits).mean(), cost_in_runs(make())
        yield f"| {make.__doc__[:-1]} | {share:.1%} | {runs} | {cost:.0f} |"


def main() -> None:
    warnings.simplefilter("ignore")
    publish("fitting", "fits", rows(200))


if __name__ == "__main__":
    main()
