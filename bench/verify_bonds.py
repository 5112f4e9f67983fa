"""The rows of `verify.py` on bonds that break, loops, laws of size and the stirred tank."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.optimize import brentq

import polysim
from claims import STYRENE, Case, Claim, Measure, dispersity, with_monomers
from polysim import Recipe, Result, templates


def equilibrium() -> Iterator[Case]:
    # Lengths become geometric, and only the ends that have a bond can lose a unit.
    monomer = brentq(lambda m: m - 0.2 * (1 - m) / (1.01 - m), 0, 1)
    mean = 100 * (1 - monomer)
    spread = 1 + mean * (mean + 1) / (mean + 2) ** 2
    lactide = Recipe.load("lactide").scaled(0.1)
    left = Claim("monomer, mol/L", monomer, lambda r: 1 - r.conversion)
    yield Case(
        "`lactide`",
        lactide,
        [
            left,
            Claim("dispersity", spread, lambda r: dispersity(r.graphs.units)),
            Claim("chain ends", 1000, lambda r: r.free_sites["hydroxyl"]),
            Claim(
                "units", 101_000, lambda r: len(with_monomers(r)) * with_monomers(r).mean(), 1e-12
            ),
        ],
        most_seeds=30,
    )
    alone = {"reactions.transesterification.rate": 0, "stop.time": 400_000}
    yield Case(
        "`lactide` without exchange", lactide.scaled(0.05).replace(alone), [left], most_seeds=30
    )


def scission() -> Iterator[Case]:
    whole, cut = 1000, 0.002
    apart = np.arange(1, whole)
    dpw = 1 + 2 * ((whole - apart) * (1 - cut) ** apart).sum() / whole
    poisson_start = 0.001  # the chains are only nearly equal
    claims = [
        Claim("DPn", whole / (1 + cut * (whole - 1)), lambda r: with_monomers(r).mean(), 1e-9),
        Claim("DPw", dpw, lambda r: dispersity(s := with_monomers(r)) * s.mean(), poisson_start),
    ]
    recipe = templates.degradation(STYRENE, length=whole - 1, conversion=cut)
    yield Case("Scission of 0.2% of the bonds in 1,000 units", recipe, claims, most_seeds=30)


def jacobson_stockmayer() -> Iterator[Case]:
    """A ring of n units closes in one way and opens in n, so it follows the chains, or p^n."""

    def ratio(n: int) -> Measure:
        def measure(result: Result) -> float:
            is_that_size, is_ring = result.graphs.units == n, result.graphs.is_ring
            return (is_that_size & is_ring).sum() / (is_that_size & ~is_ring).sum()

        return measure

    joining = {"sites": ["a", "b"], "bond": "ab", "reverse": 1}
    closing = joining | {"rate": "10 * d**-1.5", "distance": [1, 1000]}
    recipe = Recipe.from_dict(
        {
            "species": {"ab": {"count": 30_000, "mass": 100, "sites": ["a", "b"]}},
            "reactions": [joining | {"rate": 1e-3}, closing],
            "stop": {"time": 6},
        }
    )
    ratio_of_counts = 0.01  # its mean lies above the ratio of the means
    claims = [
        Claim(f"rings for each chain of {n}", 10 * (n - 1) ** -1.5 / n, ratio(n), ratio_of_counts)
        for n in (2, 4, 8)
    ]
    yield Case("Jacobson-Stockmayer", recipe, claims, most_seeds=30)


def tetra_peg() -> Iterator[Case]:
    conversions = tuple(np.linspace(0.3, 0.9, 121))
    recipe = Recipe.load("tetra_peg").replace(
        {"reactions.loop.bond": "loop", "stop.conversion": 0.9}
    )

    def diluted(times: float) -> Recipe:
        stars = ("amine_star", "ester_star")
        return recipe.replace({f"species.{star}.concentration": 0.002 / times for star in stars})

    def gel_point(result: Result) -> float:
        return result.series["conversion"][result.series["gel_fraction"] > 0].iloc[0]

    def delay(result: Result) -> float:
        return gel_point(
            polysim.simulate(diluted(2), result.seed, conversions=conversions)
        ) / gel_point(result)

    def loops(result: Result) -> float:
        return (result.graphs.edge_kind == result.graphs.bond_kinds.index("loop")).mean()

    finite_reactor = 0.06  # the gel appears over a window that narrows as N^(-1/3)
    claims = [Claim("gel point", 1 / 3, gel_point, finite_reactor)]
    plain = recipe.replace({"reactions.loop.rate": 0})
    yield Case("`tetra_peg` without loops", plain, claims, conversions, most_seeds=20)
    claims = [
        Claim("gel point, more than", 1.06 / 3, gel_point, is_least=True),
        Claim("at half the concentration over that, more than", 1, delay, is_least=True),
    ]
    yield Case("`tetra_peg`", recipe, claims, conversions, most_seeds=8)
    for times in (1, 4):
        # At first, each bond brings nine pairs of arms within one bond of each other.
        first_order = 0.03
        theory = 4.5 * 0.0025 * 0.002 / (0.008 / times)
        early = diluted(times).replace({"stop.conversion": 0.0025, "reactor.molecules": 10**8})
        name = f"`tetra_peg` at {2 / times:g} mmol/L"
        yield Case(
            name,
            early,
            [Claim("share of loops at 0.25%", theory, loops, first_order)],
            most_seeds=20,
        )


def stirred_tank() -> Iterator[Case]:
    def each_start(result: Result) -> float:
        return result.graphs.bonds.sum() / result.free_sites["anion"]

    held = 100_000 / 1.01
    claims = [
        Claim("monomer, mol/L", 0.1, lambda r: r.free_sites["head"] / held),
        Claim("monomers for each initiator", 90, each_start),
        Claim("dispersity", 1 + 90 * 91 / 92**2, lambda r: dispersity(r.graphs.units)),
        Claim("units, over the inflow's", 1, lambda r: with_monomers(r).sum() / 100_000),
    ]
    yield Case("`stirred_tank`", Recipe.load("stirred_tank").scaled(0.1), claims, most_seeds=30)


def backbiting() -> Iterator[Case]:
    slower = {"reactions.backbiting.rate": 1000, "reactions.beta scission.rate": 0}
    recipe = Recipe.load("acrylate_backbiting").replace(slower | {"stop.conversion": 0.003})
    two_ways_back = 0.02  # a new branch can bite either neighbour of its root
    share = Claim(
        "branches for each unit",
        1000 / (1e5 + 1000),
        lambda r: r.graphs.branch_points.sum() / r.graphs.total_units,
        two_ways_back,
    )
    yield Case("Backbiting", recipe, [share], most_seeds=4)


def termination_by_length() -> Iterator[Case]:
    alpha, marks = 0.3, (0.0002, 0.002)
    law = {
        "reactions.combination.rate": f"3e8 * (n1 * n2)**{-alpha / 2}",
        "stop.conversion": marks[1],
    }
    recipe = Recipe.load("free_radical").replace(law)
    stronger = recipe.replace({"species.azo.concentration": 0.16})

    def order(result: Result) -> float:
        other = polysim.simulate(stronger, result.seed, conversions=marks)
        spans = [run.series["time"].diff().iloc[1] for run in (result, other)]
        return math.log(spans[0] / spans[1]) / math.log(16)

    few_radicals = 0.01
    claim = Claim("order in the initiator", (1 - alpha) / (2 - alpha), order, few_radicals)
    yield Case("Termination by length, alpha = 0.3", recipe, [claim], marks, most_seeds=30)


THEORIES = [
    equilibrium,
    scission,
    jacobson_stockmayer,
    tetra_peg,
    stirred_tank,
    backbiting,
    termination_by_length,
]
