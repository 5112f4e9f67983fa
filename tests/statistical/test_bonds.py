"""Bonds that break, reactions within a molecule, laws of size and the stirred tank."""

import functools
import itertools
import pickle
from collections import Counter

import networkx
import numpy as np
import pytest
from scipy.special import gammaln, softmax

import oracle
import polysim
from helpers import (
    AGREES,
    DISAGREES,
    assert_same_graphs,
    chi_square,
    forced,
    invoke,
    joined,
    path_shares,
    reaction,
    recipe,
    species,
)
from polysim import Recipe, RecipeError, SimulationError
from polysim.distributions import LogNormal
from small_systems import by_way, least_p_value, traits

WAYS = ("steps", "picks", "leaps", "searched", "live")


def chains(ends, monomers, *more):
    return {"i": species(ends, "r"), "m": species(monomers, dormant=["h", "t", *more])}


def growth(rate=1.0, **more):
    return reaction("r", "h", rate=rate, bond="c", activation_map={"t": "r"}, **more)


def breaking(*sites, kind="c", ends=("r", ""), **more):
    return reaction(*sites, breaks=kind, ends=list(ends), **more)


TINY = {
    "depropagation": (chains(2, 3), [growth(reverse=2.0)]),
    "depropagation of chains that sleep and end": (
        chains(2, 3),
        [
            growth(2.0, reverse="4 - conversion(h)"),
            reaction("r", rate=2, becomes=["off"]),
            reaction("off", rate=3, becomes=["r"]),
            reaction("r", "r", rate=0.5),
        ],
    ),
    "depropagation from a core": (
        {"i": species(1, "r", "r"), "m": species(3, dormant=["h", "t"])},
        [growth(reverse=2.0)],
    ),
    "a reverse that needs sites on both units": (
        {"x": species(2, "a", "p"), "y": species(2, "b", "q")},
        [
            reaction("a", "b", rate=2, reverse=3, activation_map=[{"p": "P"}, {"q": "Q"}]),
            reaction("P", "Q", rate=0.7, name="lock"),
        ],
    ),
    "like sites that let go": ({"x": species(3, "a", "a")}, [reaction("a", "a", reverse=1.5)]),
    "scission": (chains(1, 3), [breaking(rate=2, ends=["r", "dead"]), growth(4.0)]),
    "hydrolysis": (
        {"ab": species(3, "a", "b"), "water": species(2, "w")},
        [breaking("w", becomes=[""], ends="ab", rate=1.5), reaction("a", "b", rate=2, bond="c")],
    ),
    "a helper on the chain": (
        chains(2, 2),
        [breaking("r", becomes=["r"], ends=["x", "y"], rate=3), growth(3.0)],
    ),
    "exchange": (
        chains(2, 3, "u"),
        [breaking("r", rate=2, activation_map={"u": "w"}), growth(1.5)],
    ),
    "exchange of the second unit": (
        {"ab": species(3, "a", "b"), "x": species(2, "n")},
        [breaking("n", ends=["", "b"], rate=1.5), reaction("a", "b", bond="c")],
    ),
    "ring closure": (
        {"ab": species(4, "a", "b")},
        [
            reaction("a", "b", rate="6 * d**-1.5", distance=[1, 1000], reverse=1, bond="c"),
            reaction("a", "b", reverse=1, bond="c"),
        ],
    ),
    "like sites at one distance": (
        {"x": species(4, "a", "a")},
        [reaction("a", "a", rate=12, distance=2, name="loop"), reaction("a", "a", name="c")],
    ),
    "a helper at its own bond": (
        chains(1, 4),
        [breaking("r", becomes=["v"], rate="1 + d", distance=[0, 1], near="second"), growth(3.0)],
    ),
    "exchange within a molecule": (
        chains(1, 4),
        [breaking("r", rate=5, distance=[0, 2]), growth(3.0)],
    ),
    "termination by length": (
        chains(3, 3),
        [reaction("r", "r", rate="5 * n1**-1.5 * n2**-0.2", becomes=["x", "y"]), growth(2.0)],
    ),
    "scission by length": (chains(1, 4), [breaking(rate="0.3 * n1**2", ends="xy"), growth(5.0)]),
}
TINY = {
    name: {"species": kinds, "reactions": reactions, "stop": {"time": 0.6}}
    for name, (kinds, reactions) in TINY.items()
}

SMALL = {
    "backbiting": {
        "species": chains(2, 12, "H"),
        "reactions": [
            reaction("r", "H", rate=8, distance=2, becomes=["", "mid"]),
            growth(1.5),
            reaction("mid", "h", rate=0.5, bond="branch", activation_map={"t": "r"}),
            breaking("mid", becomes=["v"], distance=0, near="second", rate=2),
            reaction("r", "mid", rate=0.5),
        ],
        "stop": {"time": 0.8},
    },
    "a reversible network with loops": {
        "species": {"a6": species(2, *"aaaaaa"), "b2": species(4, *"bb")},
        "reactions": [
            reaction("a", "b", rate="3 / d", distance=[1, 3], bond="c", reverse=2),
            reaction("a", "b", rate=0.3, bond="c", reverse=2),
            breaking("a", becomes=["a"], ends="ab", rate=0.2, distance=[2, 3]),
        ],
        "stop": {"time": 0.4},
    },
    "sizes in laws that also read the reactor": {
        "reactor": {"volume": "1 + t"},
        "species": {"a3": species(2, *"aaa"), "b2": species(4, "b", "b")},
        "reactions": [
            reaction(
                "a", "b", rate="(n1 + 2 * n2)**(conversion(a) - 0.2)", reverse="n1 / 4", bond="c"
            ),
            breaking("b", ends=["", "b"], rate="1 / (n1 + n2 + t)"),
        ],
        "stop": {"time": 0.25},
    },
    "chains of two monomers that end by their sizes": {
        "species": chains(4, 8) | {"b": species(5, dormant=["g", "t"])},
        "reactions": [
            reaction("r", "r", rate="4 / (1 + conversion(h) * n1) / n2**0.5"),
            growth(),
            reaction("g", "r", rate="2 / n2", activation_map=[{"t": "r"}, {}]),
        ],
        "stop": {"time": 0.5},
    },
    "a stirred tank": {
        "reactor": {"residence_time": 0.5, "inflow": {"i": 2, "m": 7}},
        "species": chains(1, 3),
        "reactions": [growth(), reaction("r", "r", rate=0.3)],
        "stop": {"time": 1.2},
    },
    "a tank that stops at a conversion": {
        "reactor": {"residence_time": 1, "inflow": {"ab": 6}},
        "species": {"ab": species(6, "a", "b")},
        "reactions": [reaction("a", "b", rate="0.6 - 0.3 * conversion(a)", reverse=0.5)],
        "stop": {"conversion": 0.6, "of": ["a"], "time": 0.8},
    },
}


@pytest.mark.parametrize("name", TINY)
def test_outcomes_follow_the_master_equation(name):
    exact = oracle.master_equation(TINY[name])
    for way in WAYS:
        right = by_way(way, TINY[name], 1, 3000)
        assert chi_square(oracle.outcomes_of(right), exact) > AGREES, way
    wrong = by_way("steps", TINY[name], 1.5, 6000)
    assert chi_square(oracle.outcomes_of(wrong), exact) < DISAGREES


@functools.cache
def traits_by_oracle(name):
    window = 0.2 if "volume" in SMALL[name].get("reactor", {}) else None
    ends = (oracle.run(SMALL[name], seed, window) for seed in range(2000))
    return [traits(oracle.outcome(SMALL[name], state), *rest) for state, *rest in ends]


@pytest.mark.parametrize("name", SMALL)
def test_small_systems_agree_with_the_oracle(name):
    for way in WAYS:
        assert least_p_value(by_way(way, SMALL[name], 1, 3000), traits_by_oracle(name)) > AGREES, (
            way
        )
    assert (
        least_p_value(by_way("picks", SMALL[name], 1.7, 3000), traits_by_oracle(name)) < DISAGREES
    )


@pytest.mark.parametrize(("reverse", "agrees"), [(2, True), (2.3, False)])
def test_an_equilibrium_has_the_weights_of_detailed_balance(reverse, agrees):
    """A set of bonds between single sites weighs (rate / reverse) to the power of its size."""
    system = recipe(
        {"a2": species(2, "a", "a"), "b3": species(1, *"bbb"), "b1": species(1, "b")},
        reaction("a", "b", reverse=reverse),
        stop={"time": 8},
    )
    weights = {k: 0.5**k * len(list(itertools.permutations(range(4), k))) ** 2 for k in range(5)}
    weights = {k: weight / np.prod(range(1, k + 1)) for k, weight in weights.items()}
    chances = {k: weight / sum(weights.values()) for k, weight in weights.items()}
    p = chi_square((4 - r.free_sites["a"] for r in forced(system, range(8000))), chances)
    assert p > AGREES if agrees else p < DISAGREES


@pytest.mark.parametrize("name", [*TINY, *SMALL])
def test_units_and_mass_are_conserved_whatever_is_looked_at(name):
    data = (TINY | SMALL)[name]
    sites = Recipe.from_dict(data).spec.site_types
    makers = [
        r | {"mass_loss": 7} if "sites" in r and not {"becomes", "breaks"} & r.keys() else r
        for r in data["reactions"]
    ]
    groups = {site: {"mass": 2**i} for i, site in enumerate(sites)}
    system = Recipe.from_dict(data | {"sites": groups, "reactions": makers}).scaled(100)
    plain, end = polysim.simulate(system, 1), system.spec.stop.time
    watched = polysim.simulate(system, 1, times=np.linspace(0, end, 7), conversions=[0.1, 0.3])
    assert_same_graphs(graphs := plain.graphs, watched.graphs)
    carried = sum(graphs.free_sites[site] * group["mass"] for site, group in groups.items())
    np.testing.assert_allclose(graphs.mass, 100 * graphs.units - 7 * graphs.bonds + carried)
    assert all(networkx.is_connected(graph.to_networkx()) for graph in graphs[:30])
    if "reactor" not in data:
        charged = sum(system.spec.species[name].count for name in plain.unreacted)
        assert graphs.total_units + sum(plain.unreacted.values()) == charged
    if watched.stop_reason == "time":
        assert watched.series["mw"].iloc[-1] == pytest.approx(plain.summary().polymer.mw)


@pytest.mark.parametrize(("rate", "agrees"), [(1, True), (1.06, False)])
def test_picks_from_large_pools_are_even(rate, agrees):
    """Those are drawn ahead. Cuts at random leave pieces of geometric lengths."""
    system = recipe(
        chains(4, 400_000), growth(1e9), breaking(rate=rate, ends=["", ""]), stop={"time": 0.3}
    )
    sizes = polysim.simulate(system, 1).graphs.units.tolist()
    whole = np.exp(-0.3)
    p = chi_square(sizes, {n: (1 - whole) * whole ** (n - 2) for n in range(2, 200)})
    assert p > AGREES if agrees else p < DISAGREES


@pytest.mark.parametrize("limits", [{}, {"is_live": True}], ids=["chains", "live"])
@pytest.mark.parametrize(("reverse", "agrees"), [(300, True), (320, False)])
def test_leaps_of_depropagation_reach_the_exact_equilibrium(reverse, agrees, limits):
    """Many of these short chains have no unit to lose, so many tries of a leap fail."""
    monomers, ends = 400, 100
    system = recipe(chains(ends, monomers), growth(reverse=reverse), stop={"time": 0.15})
    results = forced(system, range(1000), "leaps", **limits)
    assert limits or path_shares(results)["blocks"] > 0.5
    # The monomers that are bonded can be chosen and strung on the ends in so many ways.
    bonded = np.arange(monomers + 1)
    ways = gammaln(bonded + ends) - gammaln(bonded + 1) - gammaln(monomers - bonded + 1)
    chances = dict(enumerate(softmax(ways - bonded * np.log(300))))
    p = chi_square((r.graphs.bonds.sum() for r in results), chances)
    assert p > AGREES if agrees else p < DISAGREES
    assert all(r.graphs.bonds.sum() + r.free_sites["h"] == monomers for r in results)


def test_chains_that_have_unzipped_to_nothing_end_the_run():
    fleeing = reaction("h", rate=0.5, becomes=[""])
    system = recipe(chains(200, 5000), growth(reverse=50), fleeing, stop={"events": 10**9})
    assert (result := polysim.simulate(system, 1)).stop_reason == "exhausted" and not len(result)


def test_a_run_ends_when_no_try_can_succeed():
    lone = recipe(chains(1, 1), growth(), breaking("r", becomes=[""]), stop={"events": 10})
    assert (result := polysim.simulate(lone, 1)).stop_reason == "exhausted" and result.events == 1
    short = recipe(
        chains(50, 50, "H"),
        growth(),
        reaction("r", "H", distance=40, becomes=["", ""]),
        breaking("H", becomes=[""], distance=40),
        feeds=[{"time": 1e6, "add": {"m": 50}}],
    )
    assert polysim.simulate(short, 1).graphs.bonds.sum() == 100


def test_memory_follows_what_is_in_the_reactor():
    for name in ("stirred_tank", "lactide"):
        short = Recipe.load(name).scaled(0.02)
        longer = short.replace({"stop.time": 10 * short.spec.stop.time})
        first, second = (polysim.simulate(one, 1) for one in (short, longer))
        assert second.events > 5 * first.events and second.engine_bytes < 1.3 * first.engine_bytes


def test_an_equilibrium_is_never_left_to_spin():
    endless = Recipe.load("lactide").scaled(0.001).replace({"stop": {}})
    with pytest.raises(SimulationError, match="goes on for ever"):
        polysim.simulate(endless)
    with pytest.raises(SimulationError, match="never comes to rest"):
        polysim.simulate(Recipe.load("stirred_tank").replace({"stop": {}}))
    beyond = recipe(chains(1, 20), growth(reverse=1e9), stop={"conversion": 1, "of": ["h"]})
    with pytest.raises(SimulationError, match="as in an equilibrium"):
        polysim.simulate(beyond, 1)


def test_loops_make_no_gel():
    dilute = Recipe.load("tetra_peg").scaled(0.2).replace({"parameters.effective_molarity": 0.1})
    sol = polysim.simulate(dilute, 1, conversions=[0.9])
    assert (sol.graphs.cycle_rank >= 3).mean() > 0.3
    assert sol.summary().gel_fraction == sol.series["gel_fraction"][0] == 0
    gel = polysim.simulate(Recipe.load("tetra_peg").scaled(0.2), 1, conversions=[0.9])
    assert gel.graphs.is_gel.sum() == 1 and gel.graphs.is_gel[gel.graphs.mass.argmax()]
    assert gel.series["gel_fraction"][0] == pytest.approx(gel.summary().gel_fraction)
    reversible = {"reactions.0.reverse": 1e-3, "reactions.1.reverse": 1e-3, "stop": {"time": 3000}}
    for system, gels in ((dilute, 0), (gel.recipe, 1)):
        assert polysim.simulate(system.replace(reversible), 1).graphs.is_gel.sum() == gels


def kinds_of(graphs):
    return np.array(graphs.bond_kinds)[graphs.edge_kind].tolist()


@pytest.mark.parametrize("name", ["backbiting", "a reversible network with loops"])
def test_kinds_and_gels_are_kept_through_selections_and_on_disk(name, tmp_path):
    data = SMALL[name] | {"generate": {"min_degree": 3}}
    data["reactions"] = [
        data["reactions"][0] | ({"bond": "loop"} if "loops" in name else {}),
        *data["reactions"][1:],
    ]
    system = Recipe.from_dict(data).scaled(30)
    made = joined(polysim.generate(system, 300, 1))
    each = [kinds_of(graph) for graph in made]
    assert len(set(kinds_of(made))) > 1 and kinds_of(made) == [*itertools.chain(*each)]
    assert kinds_of(made[[7, 2, 7]]) == each[7] + each[2] + each[7]
    assert kinds_of(pickle.loads(pickle.dumps(made[5:9]))) == [*itertools.chain(*each[5:9])]
    stored = polysim.write(system, tmp_path / "set", 300, seed=1)
    assert stored.bond_kinds == made.bond_kinds and kinds_of(stored[:]) == kinds_of(made)
    assert stored[:].is_gel.tolist() == made.is_gel.tolist()
    assert stored.summary().polymer.mw == pytest.approx(made.summary().polymer.mw)
    assert Counter(kind for *_, kind in stored[3].to_networkx().edges(data="kind")) == Counter(
        each[3]
    )


def test_a_plain_recipe_records_its_kinds_in_a_library_and_under_a_filter(tmp_path):
    crossed = Recipe.from_dict(
        {
            "species": {"a": species(300, *"aaa"), "b": species(300, "b", "b")},
            "reactions": [
                reaction("a", "b", name="fast"),
                reaction("a", "b", rate=0.25, name="slow", mass_loss=1),
            ],
            "stop": {"conversion": 0.4, "of": ["a"]},
            "generate": {"min_degree": 3},
        }
    )
    library = polysim.Library.from_dict(
        {"entries": [{"recipe": "diblock"}, {"recipe": crossed.to_dict()}], "graphs_per_draw": 20}
    )
    graphs = polysim.write(library, tmp_path / "set", 400, seed=1)[:]
    assert graphs.bond_kinds == next(iter(polysim.generate(library, 1, 1))).bond_kinds
    for graph in graphs:
        if graph.labels["recipe"] == "diblock":
            seconds = graph.node_species[graph.edges[:, 1]].tolist()
            assert (
                len(set(zip(seconds, kinds_of(graph), strict=True)))
                == len(set(kinds_of(graph)))
                == 2
            )
        else:
            assert graph.mass == 100 * len(graph) - kinds_of(graph).count("slow")


def test_rings_are_reported(tmp_path):
    Recipe.from_dict(TINY["ring closure"]).scaled(200).save(path := tmp_path / "r.toml")
    graphs = polysim.simulate(path, 1).graphs
    share = np.mean([(graph.degrees == 2).all() for graph in graphs])
    printed = invoke("simulate", path, "--seed", 1, "--structure")
    assert 0 < share == printed["ring_fraction"] == printed["structure"]["ring_fraction"] < 1


@pytest.mark.parametrize(
    ("faulty", "message"),
    [
        (breaking(kind="cc"), 'reactions.1.breaks: no reaction makes it: .*did you mean "c"'),
        (breaking(ends="r"), "reactions.1: breaks needs ends"),
        (reaction(breaks="c"), "breaks needs ends"),
        (breaking("r", ends="rr"), "in an exchange, ends has one type"),
        (breaking("r", "h"), "one type at most"),
        (breaking(reverse=1), "with breaks no bond forms"),
        (breaking(distance=1), "a distance lies between"),
        (breaking("r", distance=0), "must reach 1"),
        (breaking("r", near="first"), "near goes with"),
        (reaction("r", "h", ends=["r", ""]), "ends goes with breaks"),
        (reaction("r", "h", distance=100_001), "reactions.1.distance: .*100,?000"),
        (reaction("r", "h", distance=[3, 2]), "3 is above 2"),
        (reaction("r", "h", reverse=1, activation_map={"t": ""}), "reverse cannot undo"),
        (reaction("r", "h", reverse=1, produces={"m": 1}), "reverse cannot undo"),
        (reaction("r", "h", rate="1 / d"), "reactions.1.rate: reads d"),
        (reaction("r", "h", reverse="n2"), "reactions.1.reverse: reads n2"),
        (reaction(), "give sites"),
    ],
)
def test_a_reaction_that_does_not_fit_is_refused_by_name(faulty, message):
    with pytest.raises(RecipeError, match=message):
        recipe(chains(1, 1), growth(), faulty)


def test_a_law_of_size_or_distance_that_turns_negative_ends_the_run():
    ending = reaction("r", "r", rate="1 / n1 - 0.2", name="end")
    with pytest.raises(SimulationError, match=r"reactions.end.rate: is negative .* n1 = \d"):
        polysim.simulate(recipe(chains(20, 2000), growth(), ending), 1)
    biting = reaction("r", "H", rate="3 - d", distance=[1, 5], becomes=["r", ""])
    with pytest.raises(SimulationError, match=r"is negative .* d = [45]"):
        polysim.simulate(recipe(chains(20, 2000, "H"), growth(), biting), 1)


@pytest.mark.parametrize("name", ["lactide", "acrylate_backbiting", "tetra_peg", "stirred_tank"])
def test_check_explains_the_examples(name):
    printed = invoke("check", name)
    assert not [warning for warning in printed["warnings"] if "vinyl" not in warning]
    words = " ".join([*printed["reactions"], *printed["reactor"]])
    assert any(phrase in words for phrase in ("takes the place", "bonds apart", "stays for 600"))


@pytest.mark.parametrize("name", ["lactide", "stirred_tank"])
def test_kinetics_follows_the_averages_past_a_steady_conversion(name):
    result = polysim.simulate(Recipe.load(name).scaled(0.05), 1)
    (line,) = polysim.plots.kinetics(result).axes[3].lines
    assert line.get_xdata()[-1] == result.time
    assert line.get_ydata()[-1] == pytest.approx(result.summary().polymer.dispersity)


def test_a_fit_finds_an_equilibrium_and_its_exchange():
    true = Recipe.load("lactide").scaled(0.05).replace({"stop.time": 1500})
    runs = polysim.replicate(true, 4, seed=5, times=[100, 300, 600, 1000, 1500])
    paths = ["reactions.propagation.reverse", "reactions.transesterification.rate"]
    start = true.replace(dict(zip(paths, (0.3, 0.001), strict=True)))
    found = polysim.fit(start, runs.series[["time", "conversion", "dispersity"]], paths, seed=1)
    reverse, exchange = (found.parameters[path].value for path in paths)
    assert reverse == pytest.approx(0.2, rel=0.05) and exchange == pytest.approx(0.002, rel=0.3)


def test_an_ensemble_is_made_of_chains_from_a_tank():
    search = {"search": {"reactor.inflow.initiator": [0.002, 0.05]}, "stop.time": 2000}
    tank = Recipe.load("stirred_tank").scaled(0.02).replace(search)
    made = polysim.make_ensemble(tank, LogNormal(12_000, 18_000), 50, seed=1, search="sobol")
    assert made.graphs.mass.mean() == pytest.approx(12_000, rel=0.03)
    assert (made.graphs.free_sites["anion"] == 1).all()
