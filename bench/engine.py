"""The engine beside its peers, and against itself at other sizes."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np
import scipy.stats
from matplotlib.figure import Figure

import cases
import polysim
import rivals
from polysim import Recipe, Result, _core
from rivals import RunKMC
from timing import Row, best_in_turns, check_close, median_in_turns, peak_megabytes, python, timed

MILLION = 10**6


def run(data: dict[str, Any], seed: int = 1) -> Result:
    return polysim.simulate(Recipe.from_dict(data), seed, progress=False)


def from_recipe(data: dict[str, Any], repeats: int = 3) -> Callable[[], float]:
    return timed(lambda: run(data).graphs.columns, repeats)


def versus(measure: str, theirs: float, ours: float, more: str = "") -> Row:
    return Row(
        measure, f"{theirs / ours:,.1f} x faster", f"{ours:.3g} s against {theirs:.3g} s{more}"
    )


def check_chains(peer: str, theirs: np.ndarray, ours: np.ndarray) -> None:
    check_close(f"{peer}'s number of chains", len(theirs), len(ours), 0)
    check_close(f"{peer}'s mean length", theirs.mean(), ours.mean(), 1e-9)
    check_close(f"{peer}'s spread of lengths", theirs.std(), ours.std(), 0.05)


def living_against_peers() -> Iterator[Row]:
    peer, data = RunKMC.living(10**7), cases.living(10**7)
    check_chains("RunKMC", peer.chain_lengths(), run(data).graphs.units)
    times = best_in_turns(4, peer.seconds, from_recipe(data))
    yield versus("10^7 monomers, one thread, against RunKMC", *times)

    data = cases.living(MILLION)
    theirs = rivals.script("with_polymcsim.py", 2, given=rivals.polymcsim_input(MILLION))
    check_chains("polymcsim", np.array(theirs["sizes"][:10_000]), run(data).graphs.units)
    yield versus(
        "10^6 monomers, one thread, against polymcsim",
        min(theirs["seconds"]),
        from_recipe(data, 100)(),
    )

    ours = timed(lambda: [len(b.columns) for b in polysim.generate("living", MILLION, 1, 2)], 5)
    memory = peak_megabytes("for b in polysim.generate('living', 10**6, 1, 2): b.columns")
    yield versus(
        "A million graphs, two threads, against a million chains from RunKMC",
        *best_in_turns(2, RunKMC.living(100 * MILLION).seconds, ours),
        f"; peak memory {memory:.0f} MB",
    )

    def rebop() -> float:
        outcome = rivals.script("with_rebop.py")
        check_close("rebop's number of events", outcome["events"], 10_000, 0)
        return outcome["seconds"]

    small = Recipe.from_dict(cases.living(10_000))
    theirs, compiled = best_in_turns(
        3, rebop, timed(lambda: polysim.simulate(small, 1).graphs.columns, 1000)
    )
    yield Row(
        "Events per second in a 10^4 reactor, against rebop (counts only)",
        f"{theirs / compiled:.2f} of its speed",
        f"{1e-2 / compiled:.0f} against {1e-2 / theirs:.0f} million, with ready models",
    )


def half_conversion(theirs_for_each_event: float) -> Row:
    code = """
import time, polysim
started = time.perf_counter()
result = polysim.simulate(polysim.Recipe.load("free_radical").replace({"stop.conversion": 0.5}), 1)
result.graphs.mass, result.summary()
print(time.perf_counter() - started, result.events, result.radical_scale)
"""
    seconds, events, scale = min([*map(float, python(code).split())] for _ in range(2))
    check_close("the scale of the radicals", 1, scale, 0)
    return versus(
        "The same to 50%, to masses and a summary, against RunKMC's time for each event",
        theirs_for_each_event * events,
        seconds,
        f"; {events / 1e9:.1f} billion events; peak memory {peak_megabytes(code):.0f} MB",
    )


def step_growth_against_rulemonkey() -> Iterator[Row]:
    def until(name: str, scale: int, conversion: float) -> tuple[dict[str, Any], dict[str, Any]]:
        """Our input and theirs, with a rate of 1 for each pair of sites."""
        data = Recipe.load(name).to_dict()
        for row in data["species"].values():
            row["count"] *= scale
        species = [(row["count"], len(row["sites"])) for row in data["species"].values()]
        end = conversion / (1 - conversion) / (species[0][0] * species[0][1])
        return data | {"stop": {"time": end}}, {"species": species, "time": end}

    for name, conversion in (("polyester", 0.9), ("network", 0.8)):
        # RuleMonkey takes minutes to list a gel, so the molecules are compared before there is one.
        data, given = until(name, 5, 0.6)
        theirs = rivals.script("with_rulemonkey.py", given=given | {"lists_molecules": True})
        ours, sizes = run(data), np.array(theirs["sizes"])
        check_close("RuleMonkey's number of bonds", theirs["bonds"], ours.events, 0.02)
        if scipy.stats.ks_2samp(sizes[sizes > 1], ours.graphs.units).pvalue < 1e-4:
            sys.exit(f"not the same chemistry: RuleMonkey's {name} has other sizes")

        data, given = until(name, 10, conversion)
        given["lists_molecules"] = False
        times = best_in_turns(
            2,
            lambda given=given: rivals.script("with_rulemonkey.py", given=given)["seconds"],
            from_recipe(data),
        )
        yield versus(f"`{name}`, 10^5 monomers, against RuleMonkey", *times)


def other_chemistry_against_peers() -> Iterator[Row]:
    recipe = Recipe.load("free_radical")
    data = recipe.to_dict() | {"stop": {"time": 84}}
    peer = RunKMC.free_radical(recipe.compiled.rates[2] * 1e10 / 8.36, 84)
    theirs, ours = peer.last_row(), run(data)
    check_close("conversion", theirs["Conv_A"], ours.conversion, 0.05)
    check_close("DPn", theirs["nAvgCL"], ours.graphs.units.mean(), 0.06)
    check_close("dispersity", theirs["dispCL"], ours.summary().polymer.dispersity, 0.04)
    times = best_in_turns(4, peer.seconds, from_recipe(data))
    yield versus("Free radical, 10^10 molecules for 84 s, against RunKMC", *times)
    yield half_conversion(times[0] / ours.events)

    # RunKMC's rates are per concentration, and its reactor holds 10^7 molecules per mol/L.
    data = cases.copolymer(10**7, [[1e-7, 0.5e-7], [2e-7, 1e-7]]) | {"stop": {"time": 200}}
    peer = RunKMC.living(10**7, ratios=(2, 0.5))
    theirs, ours = peer.last_row(), run(data)
    for name, head in (("A", "head_0"), ("B", "head_1")):
        check_close(f"what is left of {name}", theirs[f"Count_{name}"], ours.free_sites[head], 0.01)
    check_close("block length", theirs["nAvgSL_A"], ours.structure().mean_block_length["m0"], 0.01)
    times = best_in_turns(4, peer.seconds, from_recipe(data))
    yield versus("Copolymer, r = 2 and 0.5, 10^7 monomers, against RunKMC", *times)

    given = rivals.polymcsim_input(10_000, combination=0.5)
    sizes = rivals.script("with_polymcsim.py", 200, given=given)["sizes"]
    mine = np.concatenate([run(given, seed).graphs.units for seed in range(200)])
    check_close("polymcsim's number of chains", len(sizes), len(mine), 0)
    p = scipy.stats.ks_2samp(sizes, mine).pvalue
    if p < 1e-4:
        sys.exit(f"polymcsim's JSON gives another distribution here: p = {p:.2g}")
    yield Row(
        "Chain lengths from one polymcsim JSON input, here and in polymcsim",
        f"the same (KS p = {p:.2f})",
        f"{len(mine):,} chains each, with means {mine.mean():.1f} and {np.mean(sizes):.1f}",
    )


def against_itself() -> Iterator[Row]:
    def per_event(data: dict[str, Any], repeats: int) -> Callable[[], float]:
        recipe, events = Recipe.from_dict(data), run(data).events
        return lambda: (
            1e9 * timed(lambda: polysim.simulate(recipe, 1).graphs.columns, repeats)() / events
        )

    small, large, many = best_in_turns(
        10,
        per_event(cases.living(10**4), 500),
        per_event(cases.living(10**7), 2),
        per_event(cases.independent_systems(1024, 10**4), 2),
    )
    for measure, cost, base in (
        ("10^7 against 10^4 monomers", large, small),
        ("1,024 systems of 10^4 against one of 10^7", many, large),
        ("1,024 systems of 10^4 against one of 10^4", many, small),
    ):
        yield Row(
            f"Cost per event, {measure}",
            f"{cost / base:.2f} x",
            f"{cost:.1f} against {base:.1f} ns",
        )

    # Without spelling, which the caller does on a thread of its own.
    def stretches(threads: int) -> Callable[[], float]:
        return timed(lambda: sum(map(len, polysim.generate("living", 10 * MILLION, 1, threads))))

    one, two, apart = median_in_turns(15, stretches(1), stretches(2), two_processes)
    yield Row(
        "Two threads against one, ten million graphs as stretches",
        f"{one / two:.2f} x",
        f"{two:.2f} against {one:.2f} s; two separate processes give {one / apart:.2f} x",
    )

    yield Row(
        "Share of `generate` that holds the GIL, a million graphs from `library`",
        f"{statistics.median(share_outside_the_engine() for _ in range(7)):.1%}",
        "one thread's time outside the engine, which is an upper bound",
    )

    def importing(module: str) -> Callable[[], float]:
        code = (
            f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
        )
        return lambda: float(python(code))

    ours, numpy = best_in_turns(7, importing("polysim"), importing("numpy"))
    yield Row(
        "`import polysim` against `import numpy`",
        f"{ours / numpy:.2f} x",
        f"{1e3 * ours:.0f} against {1e3 * numpy:.0f} ms",
    )


def share_outside_the_engine() -> float:
    inside, simulate = [], _core.simulate

    def clocked(*arguments: Any) -> Any:
        started = time.perf_counter()
        batches = simulate(*arguments)
        inside.append(time.perf_counter() - started)
        return batches

    with mock.patch.object(_core, "simulate", clocked):
        whole = timed(lambda: sum(map(len, polysim.generate("library", MILLION, 1, 1))))()
    return 1 - sum(inside) / whole


def two_processes() -> float:
    """Half the graphs each: the most that this machine's two cores can give."""
    code = """
import time, polysim
recipe = polysim.Recipe.load("living")
list(polysim.generate(recipe, 1, 1, 1))
print(flush=True); input()
started = time.perf_counter()
sum(map(len, polysim.generate(recipe, 5_000_000, 1, 1)))
print(time.perf_counter() - started)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    pair = [subprocess.Popen([sys.executable, "-c", code], **pipes) for _ in range(2)]
    for process in pair:
        process.stdout.readline()
    for process in pair:
        process.stdin.write(b"\n")
    return scipy.stats.hmean([float(process.communicate()[0]) for process in pair])


def scaling_plot() -> Figure:
    sizes = [10**4, 10**5, 10**6, 10**7]
    curves = {
        "polymcsim": [
            min(rivals.script("with_polymcsim.py", 1, given=rivals.polymcsim_input(n))["seconds"])
            for n in sizes[:3]
        ],
        "RunKMC": [best_in_turns(2, RunKMC.living(n).seconds)[0] for n in sizes],
        "polysim": [from_recipe(cases.living(n), 10)() for n in sizes],
    }
    figure = Figure((6, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, seconds in curves.items():
        axes.loglog(sizes[: len(seconds)], seconds, "o-", label=name)
    axes.set(xlabel="Monomers in the reactor", ylabel="From recipe to chains (s)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return figure
