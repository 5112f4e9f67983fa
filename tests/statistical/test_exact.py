"""The engine against the master equation and against the oracle, where finite size shows."""

import functools
from collections import Counter

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
import scipy.stats

import oracle
import polysim
from helpers import (
    AGREES,
    DISAGREES,
    chi_square,
    forced,
    path_shares,
    reaction,
    recipe,
    runs,
    species,
)
from small_systems import SMALL, WAYS, by_way, least_p_value, traits

TINY = {
    "AB with rings": {
        "species": {"ab": species(4, "a", "b")},
        "reactions": [reaction("a", "b")],
        "stop": {"time": 0.4},
    },
    "A3 with itself": {
        "species": {"a3": species(3, "a", "a", "a"), "cap": species(1, "a")},
        "reactions": [reaction("a", "a")],
        "stop": {"time": 0.15},
    },
    "chain growth and both terminations": {
        "species": {"i": species(2, "r"), "m": species(3, dormant=["h", "t"])},
        "reactions": [
            reaction("r", "h", activation_map={"t": "r"}),
            reaction("r", "r", rate=0.7),
            reaction("r", "r", rate=0.4, becomes=["", "dead"]),
        ],
        "stop": {"time": 0.5},
    },
    "maps on both units, reading the state before": {
        "species": {"x": species(2, "a", "p", "q"), "y": species(2, "b", "b", "q")},
        "reactions": [
            reaction("a", "b", activation_map=[{"p": "q", "q": "a"}, {"b": "", "q": "p"}]),
            reaction("p", "q", rate=0.3, becomes=["b", "q"], activation_map={"q": "", "a": "p"}),
        ],
        "stop": {"time": 0.3},
    },
    "a like pair is ordered at random": {
        "species": {"x": species(2, "a", "t"), "y": species(2, "a", "u")},
        "reactions": [reaction("a", "a", activation_map={"t": "a", "u": "done"})],
        "stop": {"time": 0.4},
    },
    "decay, production and a catalyst": {
        "species": {
            "azo": species(1, "z"),
            "radical": species(0, "r"),
            "m": species(2, dormant=["h", "t"]),
            "copper": species(1, "ox"),
        },
        "reactions": [
            reaction("z", rate=2, becomes=[""], produces={"radical": 2}),
            reaction("r", "h", activation_map={"t": "r"}),
            reaction("r", "ox", becomes=["x", "red"]),
            reaction("x", "red", becomes=["r", "ox"]),
        ],
        "stop": {"time": 0.7},
    },
}

TINY["two monomers on chains that end each other"] = {
    "species": {
        "i": species(2, "r"),
        "a": species(2, dormant=["ha", "t"]),
        "b": species(2, dormant=["hb", "t"]),
    },
    "reactions": [
        reaction("r", "ha", activation_map={"t": "r"}),
        reaction("hb", "r", rate=0.6, activation_map=[{"t": "r"}, {}]),
        reaction("r", "r", rate=0.5),
    ],
    "stop": {"time": 0.5},
}


@functools.cache
def exact_outcomes(name):
    return oracle.master_equation(TINY[name])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", TINY)
def test_outcomes_follow_the_master_equation(name, way):
    right, wrong = by_way(way, TINY[name], 1, 6000), by_way(way, TINY[name], 1.25, 6000)
    if way == "picks" or (way == "lanes" and "production" not in name):
        assert path_shares(right)[way] == 1
    assert chi_square(oracle.outcomes_of(right), exact_outcomes(name)) > AGREES
    assert chi_square(oracle.outcomes_of(wrong), exact_outcomes(name)) < DISAGREES


@functools.cache
def traits_by_oracle(name):
    ends = (oracle.run(SMALL[name], seed) for seed in range(4000))
    return [
        traits(oracle.outcome(SMALL[name], state), time, events) for state, time, events in ends
    ]


@pytest.mark.parametrize("name", SMALL)
def test_small_systems_agree_with_the_oracle(name):
    for way in WAYS:
        # A lane keeps no time unless the recipe reads it.
        is_timed = way != "lanes" or "time" in SMALL[name]["stop"]
        right, wrong = (by_way(way, SMALL[name], factor, 4000) for factor in (1, 1.25))
        assert least_p_value(right, traits_by_oracle(name), is_timed) > AGREES, way
        assert least_p_value(wrong, traits_by_oracle(name), is_timed) < DISAGREES, way


def evolved(size, moves, time):
    """The chances of the states 0 to size - 1, from 0. A move is (states, next states, rates)."""
    starts, ends, rates = map(np.concatenate, zip(*moves, strict=True))
    starts, ends, rates = (column[rates > 0] for column in (starts, ends, rates))
    flows = scipy.sparse.csc_array((rates, (ends, starts)), shape=(size, size))
    generator = flows - scipy.sparse.diags_array(flows.sum(axis=0))
    chances = scipy.sparse.linalg.expm_multiply(generator * time, np.eye(1, size)[0])
    return dict(enumerate(chances))


@pytest.mark.parametrize(
    ("method", "path"),
    [("steps", "steps"), ("picks", "picks"), ("leaps", "blocks"), ("lanes", "lanes")],
)
@pytest.mark.parametrize(("on_rate", "agrees"), [(0.01, True), (0.0102, False)])
def test_bounds_leave_large_counts_exact(on_rate, agrees, method, path):
    """Counts in the hundreds move inside their bands, so floors and ceilings are off the truth."""
    n, bound = 300, np.arange(301)
    moves = (bound, bound + 1, 0.01 * (n - bound) ** 2), (bound, bound - 1, 0.02 * bound**2)
    system = recipe(
        {"x": species(n, "a"), "y": species(n, "b")},
        reaction("a", "b", rate=on_rate, becomes=["c", "d"]),
        reaction("c", "d", rate=0.02, becomes=["a", "b"]),
        stop={"time": 0.2},
    )
    results = forced(system, range(8000), method)
    assert path_shares(results)[path] > 0.5
    p = chi_square((r.free_sites["c"] for r in results), evolved(n + 1, moves, 0.2))
    assert p > AGREES if agrees else p < DISAGREES


@pytest.mark.parametrize(("rate", "agrees"), [(1, True), (1.03, False)])
def test_runs_that_a_rare_channel_cuts_short_follow_the_master_equation(rate, agrees):
    monomers, ends = 400, 4
    used, dead = np.divmod(states := np.arange((monomers + 1) * (ends + 1)), ends + 1)
    moves = [
        (states, states + ends + 1, 1.0 * (ends - dead) * (monomers - used)),
        (states, states + 1, 1.0 * (ends - dead)),
    ]
    system = recipe(
        {"i": species(ends, "r"), "m": species(monomers, dormant=["h", "t"])},
        reaction("r", "h", rate=rate, activation_map={"t": "r"}),
        reaction("r", becomes=["dead"]),
        stop={"time": 0.25},
    )
    results = forced(system, range(8000), "automatic")
    assert path_shares(results)["runs"] > 0.7
    ours = (len(r.graphs.edges) * (ends + 1) + r.free_sites["dead"] for r in results)
    p = chi_square(ours, evolved(len(states), moves, 0.25))
    assert p > AGREES if agrees else p < DISAGREES


@pytest.mark.parametrize(("rate", "agrees"), [(1000, True), (1100, False)])
def test_skipped_cycles_follow_the_master_equation(rate, agrees):
    """Three chains sleep and wake some hundred times for each unit that they add."""
    monomers, chains = 12, 3
    used, awake = np.divmod(states := np.arange((monomers + 1) * (chains + 1)), chains + 1)
    moves = [
        (states, states + 1, 10.0 * (chains - awake)),
        (states, states - 1, 1000.0 * awake),
        (states, states + chains + 1, 2.0 * awake * (monomers - used)),
    ]
    system = recipe(
        {"i": species(chains, "off"), "m": species(monomers, dormant=["h", "t"])},
        reaction("r", rate=rate, becomes=["off"]),
        reaction("off", rate=10, becomes=["r"]),
        reaction("r", "h", rate=2, activation_map={"t": "r"}),
        stop={"time": 10},
    )
    results = forced(system, range(6000), "leaps")
    assert path_shares(results)["cycles"] > 0.8
    ours = (len(r.graphs.edges) * (chains + 1) + r.free_sites["r"] for r in results)
    p = chi_square(ours, evolved(len(states), moves, 10))
    assert p > AGREES if agrees else p < DISAGREES
    # The idle events count too: two for each waking.
    assert np.mean([r.events for r in results]) == pytest.approx(594 + 5, rel=0.01)


@pytest.mark.parametrize("method", ["automatic", "steps", "picks", "leaps"])
@pytest.mark.parametrize(("rate", "agrees"), [(1, True), (1.01, False)])
def test_each_molecule_of_a_long_feed_reacts_from_its_own_arrival(rate, agrees, method):
    """The molecules react independently, so the count that is left has known cumulants."""
    fed = 6000
    system = recipe(
        {"i": species(2, "r"), "m": species(0, dormant=["h", "t"])},
        reaction("r", "h", rate=rate, activation_map={"t": "r"}),
        feeds=[{"time": 0, "duration": 3, "add": {"m": fed}}],
        stop={"time": 2},
    )
    survives = np.exp(-2 * (2 - np.arange(1, 4001) * 3 / fed))
    left = np.array([r.free_sites["h"] for r in forced(system, range(1000), method)])
    spread = np.sqrt((survives * (1 - survives)).sum())
    assert left.std() == pytest.approx(spread, rel=0.1)
    assert (abs(left.mean() - survives.sum()) < 4.5 * spread / np.sqrt(len(left))) == agrees


@pytest.mark.parametrize(("chains", "second"), [(5, 0), (3000, 0), (5, 1), (3000, 1)])
def test_runs_and_blocks_are_dealt_to_the_chain_ends_as_single_events_would_be(chains, second):
    """With equal ends, the lengths are multinomial, and two like monomers come in any order."""
    units = 150 * chains
    system = recipe(
        {
            "i": species(chains, "r"),
            "a": species(units // (1 + second), dormant=["ha", "t"]),
            "b": species(second * units // 2, dormant=["hb", "t"]),
        },
        *(reaction("r", head, activation_map={"t": "r"}) for head in ("ha", "hb")),
    )
    results = forced(system, range(15_000 // chains), "leaps")
    assert path_shares(results)["blocks" if second else "runs"] > 0.7
    lengths = np.concatenate([r.graphs.bonds for r in results]).tolist()

    def binomial(share):
        return dict(enumerate(scipy.stats.binom.pmf(np.arange(400), units, share / chains)))

    assert chi_square(lengths, binomial(1)) > AGREES
    assert chi_square(lengths, binomial(1.01)) < DISAGREES
    if second:
        graphs = polysim.Graphs.gather([r.graphs for r in results])
        pairs = graphs.node_species[graphs.global_edges]
        unlike = (pairs.sum(axis=1) == 3)[pairs[:, 0] > 0]
        expected = 0.5 * units / (units - 1)
        assert abs(unlike.mean() - expected) < 5 * 0.5 / np.sqrt(len(unlike))


def test_first_wait_leaves_out_pairs_within_large_units():
    system = recipe(
        {"x": species(2, *["a"] * 30, *["b"] * 20)}, reaction("a", "b"), stop={"events": 1}
    )
    waits = [r.time for r in runs(system, 4000)]
    assert scipy.stats.kstest(waits, "expon", (0, 1 / (2 * 30 * 20))).pvalue > AGREES


@pytest.mark.parametrize("shared_site", [True, False])
def test_hundreds_of_monomers_are_picked_by_count_and_rate(shared_site):
    """One site on many species needs groups of groups; a reaction for each needs a deep tree."""
    names = [f"m{i}" for i in range(300)]
    counts = {name: 10**9 * (1 + i % 4) for i, name in enumerate(names)}
    heads = {name: "head" if shared_site else f"head_{name}" for name in names}
    rates = {head: 1 + i % 3 for i, head in enumerate(dict.fromkeys(heads.values()))}
    system = recipe(
        {"i": species(5, "end")} | {n: species(counts[n], dormant=[heads[n], "t"]) for n in names},
        *(reaction("end", h, rate=k, activation_map={"t": "end"}) for h, k in rates.items()),
        stop={"events": 200_000},
    )
    graphs = polysim.simulate(system, 1).graphs
    weights = Counter({i + 1: counts[name] * rates[heads[name]] for i, name in enumerate(names)})
    chances = {number: weight / weights.total() for number, weight in weights.items()}
    assert chi_square(graphs.node_species[graphs.node_species > 0].tolist(), chances) > AGREES
