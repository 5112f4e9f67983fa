"""Simulation against theory. Exits with 1 if any row disagrees.

A row passes if the mean over seeds is within five standard errors of theory, plus an allowance
where the theory is an approximation. Each allowance says what the theory leaves out.
"""

import argparse
import dataclasses
import json
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

import moments
import polysim
import verify_bonds
from claims import ACRYLATE, STYRENE, Case, Claim, Measure, dispersity, lengths, with_monomers
from polysim import Recipe, Result, templates

FRAGMENT = 68.099  # g/mol, of the azo initiator


@dataclass(frozen=True)
class Row:
    case: str
    quantity: str
    theory: float
    simulated: float
    standard_error: float
    allowance: float
    passed: bool

    def __str__(self) -> str:
        return (
            f"| {self.case} | {self.quantity} | {self.theory:.5g} | {self.simulated:.5g} "
            f"| {self.simulated / self.theory - 1:+.2%} | {self.standard_error / self.theory:.2%} "
            f"| {self.allowance:.1%} | {'pass' if self.passed else 'FAIL'} |"
        )


def poisson() -> Iterator[Case]:
    # Sharing a fixed number of monomers makes the distribution multinomial.
    yield Case(
        "Poisson (living)",
        Recipe.load("living"),
        [
            Claim("chains", 100, lambda r: len(r.graphs)),
            Claim("units per chain", 101, lambda r: r.graphs.units.mean()),
            Claim("dispersity", 1.0099, lambda r: dispersity(lengths(r.graphs, "styrene"))),
            Claim("half-life", math.log(2) / 100, lambda r: r.series["time"][0]),
        ],
        (0.5,),
        reactors=50,
    )


def flory() -> Iterator[Case]:
    rings = 1e-3  # the theory has none
    yield Case(
        "Flory (polyester)",
        Recipe.load("polyester").scaled(20),
        [
            Claim("DPn, monomers counted", 10, lambda r: with_monomers(r).mean(), rings),
            Claim("dispersity, likewise", 1.9, lambda r: dispersity(with_monomers(r))),
            Claim("Mn, likewise", 978.865, lambda r: r.summary().with_unreacted.mn, rings),
            Claim("share of dimers", 0.09, lambda r: (with_monomers(r) == 2).mean()),
            Claim("time, second order", 9 / 10_000, lambda r: r.time),
        ],
    )


def flory_stockmayer() -> Iterator[Case]:
    # Macosko and Miller's recursion: the units beyond an A site and a B site, at p = 0.6.
    beyond_a = 0.6 * 1.6 / (1 - 2 * 0.6**2)
    beyond_b = 0.6 * (1 + 2 * beyond_a)
    dpw = 0.4 * (1 + 3 * beyond_a) + 0.6 * (1 + 2 * beyond_b)
    # The chance that an A site, or a B site, leads to no gel at p = 0.8.
    finite_a = 1 / 0.8**2 - 1
    finite_b = 0.2 + 0.8 * finite_a**2
    gel = 1 - 0.4 * finite_a**3 - 0.6 * finite_b**2
    finite_reactor = 0.015  # the gel appears over a window that narrows as N^(-1/3)

    def gel_point(result: Result) -> float:
        return result.series["conversion"][result.series["gel_fraction"] > 0].iloc[0]

    yield Case(
        "Flory-Stockmayer (network)",
        Recipe.load("network").scaled(50),
        [
            Claim("DPw at p = 0.6", dpw, lambda r: r.series["mw_with_unreacted"][0] / 100),
            Claim("gel point", 0.5**0.5, gel_point, finite_reactor),
            Claim("gel fraction at p = 0.8", gel, lambda r: r.summary().gel_fraction),
        ],
        tuple(np.linspace(0.6, 0.8, 201)),
    )


def mayo_lewis() -> Iterator[Case]:
    def share_of_a(result: Result) -> float:
        return lengths(result.graphs, "A").sum() / lengths(result.graphs, "A", "B").sum()

    chain_starts = 1e-3  # the theory is for long chains and no drift
    for f in (0.2, 0.5, 0.8):
        theory = (2 * f * f + f * (1 - f)) / (2 * f * f + 2 * f * (1 - f) + 0.5 * (1 - f) ** 2)
        recipe = templates.free_radical(
            [STYRENE, ACRYLATE], composition=f, reactivity_ratios=[2, 0.5], chains=500
        )
        yield Case(
            "Mayo-Lewis (r = 2, 0.5)",
            recipe,
            [Claim(f"F1 at f1 = {f}", theory, share_of_a, chain_starts)],
        )


def steady_state() -> Iterator[Case]:
    kp = 4.27e7 * math.exp(-32.5 / (8.314462618e-3 * 333.15))
    radicals = math.sqrt(6e-6 * 0.01 / 5e7)
    kinetic_length = kp * 8.35 / (2 * 5e7 * radicals)
    # The 41 radicals take 0.3 s to build up, fluctuate, and are still live at the stop.
    few_radicals = 0.01
    combination = Recipe.load("free_radical")
    disproportionation = combination.replace({"reactions.combination.becomes": ["", ""]})
    for name, recipe, per_chain, spread in (
        ("combination", combination, 2, 1.5),
        ("disproportionation", disproportionation, 1, 2.0),
    ):
        claims = [
            ("radicals", radicals * 1e10 / 8.36, lambda r: r.series["free_radical"].mean()),
            ("time to 0.1%", -math.log(0.999) / (kp * radicals), lambda r: r.time),
            ("DPn", per_chain * kinetic_length, lambda r: lengths(r.graphs, "styrene").mean()),
            ("dispersity", spread, lambda r: r.summary().polymer.dispersity),
        ]
        yield Case(
            f"Steady state, {name}",
            recipe,
            [Claim(*claim, few_radicals) for claim in claims],
            times=tuple(range(3, 80)),
        )


def dead_end() -> Iterator[Case]:
    """The steady state while the initiator decays, and the monomer is half used."""
    kp = 4.27e7 * math.exp(-32.5 / (8.314462618e-3 * 333.15))
    at_start = math.sqrt(6e-6 * 0.01 / 5e7)
    end = -2e5 * math.log1p(-math.log(2) * 1e-5 / (2 * kp * at_start))
    radicals = at_start * np.exp(-0.5e-5 * np.linspace(0, end, 10_001))
    monomer = 8.35 * np.exp(-2e5 * kp * (at_start - radicals))
    dpn = 8.35 / 2 / (0.6 * 0.01 * -math.expm1(-1e-5 * end))
    dpw = np.trapezoid(1.5 * kp * monomer / (5e7 * radicals), -monomer) / (8.35 / 2)
    claims = [
        ("time to 50%", end, lambda r: r.time),
        ("DPn", dpn, lambda r: lengths(r.graphs, "styrene").mean()),
        ("dispersity", dpw / dpn, lambda r: dispersity(lengths(r.graphs, "styrene"))),
    ]
    recipe = Recipe.load("free_radical").replace({"stop.conversion": 0.5})
    # Some 35 radicals fluctuate, and scaled ones lag as well.
    few_radicals = 0.01
    for name, molecules, seeds in (("scaled", 10**8, 100), ("whole", 10**10, 2)):
        yield Case(
            f"`free_radical` to 50%, {name}",
            recipe.replace({"reactor.molecules": molecules}),
            [Claim(*claim, few_radicals) for claim in claims],
            most_seeds=seeds,
        )


def dpw(sizes: np.ndarray) -> float:
    return float((sizes**2.0).sum() / sizes.sum())


def gel_effect() -> Iterator[Case]:
    theory = moments.gel_effect()
    # The equations have no fluctuations, while the reactor starts with about 50 radicals.
    few_radicals = 0.01

    def at(row: int, column: str, unit: float = 1) -> Measure:
        return lambda r: (r.series[column][row] - (unit > 1) * FRAGMENT) / unit

    claims = []
    for row, conversion in enumerate((0.3, 0.5, 0.8)):
        time, dpn, weight = theory.at(conversion)
        claims += [
            Claim(f"time to {conversion:.0%}", time, at(row, "time"), few_radicals),
            Claim(f"DPn at {conversion:.0%}", dpn, at(row, "mn", 100.117), few_radicals),
            Claim(f"DPw at {conversion:.0%}", weight, at(row, "mw", 100.117), few_radicals),
        ]
    yield Case(
        "`mma_gel_effect`", Recipe.load("mma_gel_effect"), claims, (0.3, 0.5, 0.8), most_seeds=3
    )


def semi_batch() -> Iterator[Case]:
    theory = moments.semi_batch()
    few_radicals = 0.02  # scaled ones, which also lag behind the feed
    time, conversion, dpn, weight = theory
    claims = [
        ("conversion", conversion, lambda r: r.conversion),
        ("DPn", dpn, lambda r: r.graphs.bonds.mean()),
        ("DPw", weight, lambda r: dpw(r.graphs.bonds)),
    ]
    yield Case(
        "Semi-batch, the volume tripling",
        moments.semi_batch_recipe(time),
        [Claim(*claim, few_radicals) for claim in claims],
        most_seeds=10,
    )


def pulsed_laser() -> Iterator[Case]:
    """A chain that outlives k pulses has about k kp [M] t0 units."""

    def inflection(weights: np.ndarray, multiple: int) -> float:
        low = 451 * multiple - 100
        return low + float(gaussian_filter1d(weights, 8, order=1)[low : low + 200].argmax())

    def measure(multiple: int) -> Measure:
        return lambda r: inflection(np.bincount(r.graphs.bonds, r.graphs.bonds), multiple)

    exact = moments.pulsed_laser()
    falling_background = 0.03  # it moves a broadened edge down by 2.6%, as the last row shows
    claims = [
        Claim(f"inflection {k}, k kp [M] t0", k * 450.67, measure(k), falling_background)
        for k in (1, 2)
    ]
    claims.append(Claim("inflection 1, from the distribution", inflection(exact, 1), measure(1)))
    yield Case("Pulsed laser", moments.pulsed_laser_recipe(), claims, most_seeds=20)


def controlled_in_the_laboratory() -> Iterator[Case]:
    time, capped, spread = moments.raft()
    scaled = 0.015  # the radicals lag
    claims = [
        Claim("time to 90%", time, lambda r: r.time, scaled),
        Claim(
            "share of chains capped",
            capped,
            lambda r: (r.graphs.free_sites["capped"] > 0).mean(),
            2e-4,
        ),
        Claim("dispersity", spread, lambda r: dispersity(lengths(r.graphs, "acrylate")), 0.002),
    ]
    yield Case("`raft_acrylate`", Recipe.load("raft_acrylate"), claims, most_seeds=3)

    recipe, time, spread = moments.stiff_atrp()
    claims = [
        Claim("time to 80%", time, lambda r: r.time, 0.005),
        Claim("dispersity", spread, lambda r: dispersity(lengths(r.graphs, "styrene")), 0.002),
    ]
    yield Case("ATRP with laboratory rates", recipe, claims, most_seeds=8)


def mayo_transfer() -> Iterator[Case]:
    live_chains = 0.01
    for agent in (0.01, 0.04):
        theory = 1 / (1 / 1000 + 0.5 * agent / 8.35)
        yield Case(
            "Mayo transfer (Cs = 0.5)",
            templates.free_radical(STYRENE, transfer_agent=agent, transfer_constant=0.5),
            [
                Claim(
                    f"DPn at {agent} mol/L",
                    theory,
                    lambda r: lengths(r.graphs, "A").mean(),
                    live_chains,
                )
            ],
        )


def reversible_deactivation() -> Iterator[Case]:
    fast_exchange = 0.004  # the formula is first order in the units added per activation
    cases = [
        ("ATRP (atrp)", Recipe.load("atrp").scaled(10), "methyl_acrylate", 1 + 1 / 50 + 3 / 50)
    ]
    for name, recipe in {
        "ATRP template": templates.atrp(STYRENE, deactivation=25, conversion=0.8, chains=2000),
        "RAFT template": templates.raft(STYRENE, transfer_constant=25, conversion=0.8, chains=2000),
    }.items():
        cases.append((name, recipe, "A", 1 + 1 / 100 + (2 / 0.8 - 1) / 25))
    for name, recipe, monomer, theory in cases:

        def measure(result: Result, monomer: str = monomer) -> float:
            return dispersity(lengths(result.graphs, monomer))

        yield Case(name, recipe, [Claim("dispersity", theory, measure, fast_exchange)])


def hyperbranched() -> Iterator[Case]:
    yield Case(
        "AB2 at p = 0.9",
        templates.step_growth("*C(=O)c1cc(O*)cc(O*)c1", kind="AB2", molecules=100_000),
        [Claim("degree of branching", 0.45, lambda r: r.structure().degree_of_branching)],
    )


THEORIES = [
    poisson,
    flory,
    flory_stockmayer,
    mayo_lewis,
    steady_state,
    dead_end,
    gel_effect,
    semi_batch,
    pulsed_laser,
    controlled_in_the_laboratory,
    mayo_transfer,
    reversible_deactivation,
    hyperbranched,
    *verify_bonds.THEORIES,
]


def judge(case: Case, seeds: int) -> list[Row]:
    seeds = min(seeds, case.most_seeds) * case.reactors
    results = (
        polysim.simulate(
            case.recipe, seed, times=case.times, conversions=case.conversions, progress=False
        )
        for seed in range(seeds)
    )
    values = np.array([[claim.measure(result) for claim in case.claims] for result in results])
    rows = []
    for claim, column in zip(case.claims, values.T, strict=True):
        mean, error = float(column.mean()), float(column.std(ddof=1) / math.sqrt(seeds))
        passed = abs(mean - claim.theory) <= 5 * error + claim.allowance * claim.theory
        passed = mean - 5 * error > claim.theory if claim.is_least else passed
        rows.append(
            Row(case.name, claim.quantity, claim.theory, mean, error, claim.allowance, passed)
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="8 seeds for each row, not 100")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    judged = (
        row
        for theory in THEORIES
        for case in theory()
        for row in judge(case, 8 if options.quick else 100)
    )
    if options.json:
        rows = list(judged)
        print(json.dumps([dataclasses.asdict(row) for row in rows], indent=1))
    else:
        print("| System | Quantity | Theory | Simulated | Error | SE | Allowance | Verdict |")
        print("|---|---|--:|--:|--:|--:|--:|---|")
        rows = []
        for row in judged:
            print(row, flush=True)
            rows.append(row)
    sys.exit(not all(row.passed for row in rows))


if __name__ == "__main__":
    main()
