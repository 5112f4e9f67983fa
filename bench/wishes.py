"""Whether the first recipe that `design` gives makes what was wished for, by the practice law."""

import time
import warnings
from collections.abc import Iterator

import numpy as np

import polysim
from polysim import gcn, practice
from reporting import publish

WISHES, HALF_WIDTHS = 40, (10, 5)


def measure() -> Iterator[str]:
    table = practice.samples()
    model, monomers = gcn.train(table, "tg_K"), sorted(set(table["psmiles_1"]))
    limits = {
        unit: practice.true_tg(
            polysim.simulate(polysim.templates.living(unit, length=300), 1).graphs
        )
        for unit in monomers
    }
    yield "| Wanted range | Met | Mean stated chance | Mean miss | Seconds for a search |"
    yield "|---|--:|--:|--:|--:|"
    for half in HALF_WIDTHS:
        random, misses, chances, seconds = np.random.default_rng(half), [], [], 0.0
        for seed in range(WISHES):
            shelf = random.choice(monomers, random.integers(3, 9), replace=False).tolist()
            middle = random.uniform(min(map(limits.get, shelf)), max(map(limits.get, shelf)))
            started = time.perf_counter()
            found = gcn.design(model, {"tg_K": (middle - half, middle + half)}, shelf, seed=seed)
            seconds += time.perf_counter() - started
            made = polysim.simulate(found.recipes[0], seed).graphs
            misses.append(abs(practice.true_tg(made) - middle))
            chances.append(found.table["chance"][0])
        yield (
            f"| ± {half} K | {np.less_equal(misses, half).sum()} of {WISHES} | "
            f"{np.mean(chances):.0%} | {np.mean(misses):.1f} K | {seconds / WISHES:.1f} |"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    publish("design", "wishes", measure())
