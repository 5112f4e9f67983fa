"""The engine against the master equation and against the oracle, where finite size shows."""

import copy
from collections import Counter

import numpy as np
import pytest
import scipy.linalg
import scipy.stats

import oracle
import polysim
from helpers import AGREES, DISAGREES, chi_square, reaction, recipe, runs, species, two_samples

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

SMALL = {
    "feeds of every kind": {
        "species": {
            "i": species(3, "r"),
            "a": species(8, dormant=["ha", "t"]),
            "b": species(0, dormant=["hb", "t"]),
            "quench": species(0, "q"),
        },
        "reactions": [
            reaction("r", "ha", activation_map={"t": "r"}),
            reaction("r", "hb", rate=2, activation_map={"t": "r"}),
            reaction("r", "q", rate=0.5, becomes=["", ""]),
        ],
        "feeds": [
            {"conversion": 0.5, "of": ["ha"], "add": {"b": 5, "a": 2}, "duration": 0.5},
            {"conversion": 0.6, "of": ["hb"], "add": {"a": 3}},
            {"time": 0.3, "add": {"quench": 2}},
        ],
        "stop": {"conversion": 0.8, "of": ["ha", "hb"], "time": 1.1},
    },
    "a network with cores of many states": {
        "species": {"core": species(2, *"aaaaaa"), "link": species(7, "b", "b")},
        "reactions": [
            reaction("a", "b"),
            reaction("a", rate=8, becomes=["off"]),
            reaction("off", rate=6, becomes=["a"]),
            reaction("a", "off", rate=0.6),
        ],
        "stop": {"events": 14},
    },
}


def with_first_rate(data, factor):
    changed = copy.deepcopy(data)
    changed["reactions"][0]["rate"] *= factor
    return polysim.Recipe.from_dict(changed)


@pytest.mark.parametrize("name", TINY)
def test_outcomes_follow_the_master_equation(name):
    chances = oracle.master_equation(TINY[name])
    right, wrong = (
        map(oracle.outcome_of_result, runs(with_first_rate(TINY[name], factor), 6000))
        for factor in (1, 1.25)
    )
    assert chi_square(right, chances) > AGREES
    assert chi_square(wrong, chances) < DISAGREES


@pytest.mark.filterwarnings("ignore:.*never fired")
@pytest.mark.parametrize("name", SMALL)
def test_small_systems_agree_with_the_oracle(name):
    def traits(outcome, time, events):
        shapes, free = outcome
        largest = max((units for units, _ in shapes), default=0)
        cycles = sum(len(bonds) - units + 1 for units, bonds in shapes)
        return free, (len(shapes), largest), (cycles, events), time

    def p_values(factor):
        results = runs(with_first_rate(SMALL[name], factor), 4000)
        ours = [traits(oracle.outcome_of_result(r), r.time, r.events) for r in results]
        *discrete, times = zip(zip(*ours, strict=True), zip(*theirs, strict=True), strict=True)
        return [two_samples(*pair) for pair in discrete] + [scipy.stats.ks_2samp(*times).pvalue]

    ends = (oracle.run(SMALL[name], seed) for seed in range(4000))
    theirs = [traits(oracle.outcome(state), time, events) for state, time, events in ends]
    assert min(p_values(1)) > AGREES
    assert min(p_values(1.25)) < DISAGREES


@pytest.mark.parametrize(("on_rate", "agrees"), [(0.01, True), (0.0102, False)])
def test_null_events_leave_large_counts_exact(on_rate, agrees):
    """Counts in the hundreds move inside their bands, so the ceilings are above the truth."""
    n = 300
    forward, back = 0.01 * (n - np.arange(n)) ** 2, 2.0 * np.arange(1, n + 1)
    generator = np.diag(forward, -1) + np.diag(back, 1)
    chances = scipy.linalg.expm(0.2 * (generator - np.diag(generator.sum(axis=0))))[:, 0]
    system = recipe(
        {"x": species(n, "a"), "y": species(n, "b")},
        reaction("a", "b", rate=on_rate, becomes=["c", ""]),
        reaction("c", rate=2, becomes=["a"], produces={"y": 1}),
        stop={"time": 0.2},
    )
    p = chi_square((r.free_sites["c"] for r in runs(system, 6000)), dict(enumerate(chances)))
    assert p > AGREES if agrees else p < DISAGREES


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
