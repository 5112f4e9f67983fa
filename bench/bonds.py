"""Bonds that break and reactions within a molecule: beside the peers, and as the reactor grows."""

import math
from collections.abc import Iterator
from typing import Any

import rivals
from engine import MILLION, from_recipe, run, versus
from polysim import Recipe
from rivals import RunKMC
from timing import Row, best_in_turns, check_close

Data = dict[str, Any]


def chains(units: int, reverse: float, *more: Data, stop: Data) -> Data:
    """A hundred monomers for each chain, which would be used up at the rate 0.01."""
    growth = {"sites": ["end", "head"], "bond": "backbone", "activation_map": {"tail": "end"}}
    return {
        "species": {
            "initiator": {"count": units // 100, "mass": 58.12, "sites": ["end"]},
            "monomer": {"count": units, "mass": 104.15, "dormant": ["head", "tail"]},
        },
        "reactions": [growth | {"rate": 1 / units, "reverse": reverse}, *more],
        "stop": stop,
    }


def steps(units: int, arms: int, rate: float, *more: Data, stop: Data, reverse: float = 0) -> Data:
    """Units with that many `arms`, and links with two, in equal numbers of sites."""
    share = 2 / (arms + 2)
    return {
        "species": {
            "a": {"count": round(units * share), "mass": 100, "sites": ["a"] * arms},
            "b": {"count": round(units * (1 - share)), "mass": 100, "sites": ["b", "b"]},
        },
        "reactions": [{"sites": ["a", "b"], "bond": "ab", "rate": rate, "reverse": reverse}, *more],
        "stop": stop,
    }


def against_peers() -> Iterator[Row]:
    peer, data = RunKMC.depropagating(MILLION, 0.2, 2000), chains(MILLION, 0.2, stop={"time": 2000})
    theirs, ours = peer.last_row(), run(data)
    check_close("what is left of the monomer", theirs["Count_A"], ours.free_sites["head"], 0.01)
    check_close("dispersity", theirs["dispCL"], ours.summary().polymer.dispersity, 0.02)
    times = best_in_turns(4, peer.seconds, from_recipe(data, 2))
    yield versus("Living growth with depropagation, 10^6 monomers, against RunKMC", *times)

    # RuleMonkey's cost for each event grows with the gel: 10^5 monomers take it over 7 minutes.
    systems = ("A2 + B2", 2, 0.9, 5), ("A3 + B2 past the gel point", 3, 0.8, 4)
    for name, arms, conversion, power in systems:
        sites = round(10**power * 2 / (arms + 2)) * arms
        reverse = sites * (1 - conversion) ** 2 / conversion
        data = steps(10**power, arms, 1, reverse=reverse, stop={"time": 2 / reverse})
        counts = [(row["count"], len(row["sites"])) for row in data["species"].values()]
        given = {
            "species": counts,
            "time": 2 / reverse,
            "reverse": reverse,
            "lists_molecules": False,
        }
        theirs = rivals.script("with_rulemonkey.py", given=given)
        check_close("RuleMonkey's free sites", theirs["free"], run(data).free_sites["a"], 0.04)
        ours_seconds = from_recipe(data, 5)()
        yield versus(
            f"Reversible {name}, 10^{power} monomers, against RuleMonkey",
            theirs["seconds"],
            ours_seconds,
        )

    recipe = Recipe.load("free_radical").replace({"stop": {"time": 84}})
    peer = RunKMC.free_radical(recipe.compiled.rates[2] * 1e10 / 8.36, 84)
    # The factor leaves the radicals about as many as with constant rates.
    data = recipe.replace({"reactions.combination.rate": "1.35e8 * (n1 * n2)**-0.08"}).to_dict()
    check_close("conversion", peer.last_row()["Conv_A"], run(data).conversion, 0.05)
    times = best_in_turns(4, peer.seconds, from_recipe(data))
    yield versus(
        "Free radical with termination by length, against RunKMC with constant rates", *times
    )


def growing(units: int) -> dict[str, Data]:
    """Each has about as many events for each unit at any size."""
    exchange = {"sites": ["a"], "breaks": "ab", "ends": ["a", ""], "rate": 5 / units}
    scission = {"breaks": "ab", "ends": ["a", "b"], "rate": 0.06}
    attack = {"sites": ["end"], "breaks": "backbone", "ends": ["end", ""], "rate": 0.5 / units}
    cut = {"breaks": "backbone", "ends": ["", ""], "rate": -math.log(0.5) / 1e6}
    network = {"stop": {"time": 20}}
    return {
        "exchange between chains": chains(units, 0, attack, stop={"time": 700}),
        "exchange in a gel": steps(units, 3, 1 / units, exchange, stop={"time": 4}),
        "scission of chains": chains(units, 0, cut, stop={"time": 1e6}),
        "scission in a gel": steps(units, 3, 1 / units, scission, **network),
        "loops in a gel (`tetra_peg`)": Recipe.load("tetra_peg").scaled(units / 10**5).to_dict(),
    }


def against_size() -> Iterator[Row]:
    for (name, small), large in zip(growing(10**5).items(), growing(10**7).values(), strict=True):
        first = run(small)
        assert first.graphs.is_gel.any() == ("gel" in name), name
        events = first.events, run(large).events
        times = best_in_turns(2, from_recipe(small, 5), from_recipe(large, 1))
        costs = [1e9 * seconds / n for seconds, n in zip(times, events, strict=True)]
        yield Row(
            f"Cost for each event, 10^7 units against 10^5: {name}",
            f"{costs[1] / costs[0]:.2f} x",
            f"{costs[1]:,.0f} against {costs[0]:,.0f} ns",
        )


def measure() -> Iterator[Row]:
    yield from against_peers()
    yield from against_size()
