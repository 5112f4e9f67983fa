"""Recipes that are small enough for the oracle, and the comparison of the engine with it."""

import copy
from collections import Counter

import scipy.stats

import oracle
import polysim
from helpers import forced, reaction, species, two_samples

SMALL = {
    "chains that branch, cross-link and take turns to sleep": {
        "species": {
            "i": species(3, "r"),
            "m": species(14, dormant=["h", "t"]),
            "x": species(2, dormant=["h", "t", "h", "t"]),
            "cap": species(1, "ox"),
        },
        "reactions": [
            reaction("r", "h", activation_map={"t": "r"}),
            reaction("r", "ox", rate=5, becomes=["off", "red"]),
            reaction("off", "red", rate=9, becomes=["r", "ox"]),
            reaction("r", "r", rate=0.3),
        ],
        "stop": {"time": 0.4},
    },
    "a starved feed": {
        "species": {"i": species(2, "r"), "m": species(0, dormant=["h", "t"])},
        "reactions": [reaction("r", "h", activation_map={"t": "r"}), reaction("r", "r", rate=0.2)],
        "feeds": [{"time": 0.1, "duration": 1, "add": {"m": 40}}],
        "stop": {"time": 0.6},
    },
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
    first = changed["reactions"][0]
    if isinstance(first["rate"], dict):
        first["rate"]["a"] *= factor
    else:
        is_law = isinstance(first["rate"], str)
        first["rate"] = f"{factor} * ({first['rate']})" if is_law else factor * first["rate"]
    return polysim.Recipe.from_dict(changed)


# Each method of kinetics, and each way of compiling: searched channels, units that are counted
# until they first react, and the topology for bonds that break.
WAYS = {
    "steps": ("steps", {}),
    "picks": ("picks", {}),
    "leaps": ("leaps", {}),
    "lanes": ("lanes", {}),
    "searched": ("automatic", {"max_pools": 0}),
    "unlisted": ("automatic", {"max_listed": 0}),
    "live": ("automatic", {"is_live": True}),
}


def by_way(way, data, factor, count):
    method, limits = WAYS[way]
    return forced(with_first_rate(data, factor), range(count), method, **limits)


def traits(outcome, time, events):
    shapes, free = outcome
    largest = max((units for units, _, _ in shapes), default=0)
    cycles = sum(len(bonds) - units + 1 for units, bonds, _ in shapes)
    sites_on_largest = max(shapes, default=(0, 0, ()))[2]
    kinds = sorted(bond[2] for _, bonds, _ in shapes for bond in bonds)
    rarest = min(Counter(kinds).items(), key=lambda pair: pair[::-1], default=None)
    return free, (len(shapes), largest), (cycles, events), sites_on_largest, rarest, time


def least_p_value(results, theirs, is_timed=True):
    pairs = zip(oracle.outcomes_of(results), results, strict=True)
    ours = [traits(outcome, result.time, result.events) for outcome, result in pairs]
    *discrete, times = zip(zip(*ours, strict=True), zip(*theirs, strict=True), strict=True)
    p_of_times = scipy.stats.ks_2samp(*times).pvalue if is_timed else 1
    return min(p_of_times, *(two_samples(*pair) for pair in discrete))


CHAINS = {"i": species(3, "r"), "m": species(10, dormant=["h", "t"])}


def growth(rate):
    return reaction("r", "h", rate=rate, activation_map={"t": "r"})


WITH_LAWS = {
    "time": {
        "species": CHAINS,
        "reactions": [growth("0.2 + 3 * t**2"), reaction("r", rate="exp(-2 * t)", becomes=["x"])],
        "stop": {"time": 0.8},
    },
    "a temperature programme": {
        "reactor": {"temperature": [[0.1, 300], [0.4, 360], [0.6, 320]]},
        "species": CHAINS,
        "reactions": [growth({"a": 500, "ea": 20}), reaction("r", "r", rate="(T / 400)**4")],
        "stop": {"time": 0.8},
    },
    "amounts and conversions": {
        "parameters": {"crowding": "1 + c(r) * slope", "slope": "exp(2 * conversion(h)) / 2"},
        "species": CHAINS,
        "reactions": [
            growth("3 / crowding"),
            reaction("r", "r", rate="max(0.1, min(sqrt(c(h)) - 2, log(1 + c(r))))"),
        ],
        "stop": {"conversion": 0.7, "of": ["h"], "time": 0.6},
    },
    "a volume that shrinks and is fed": {
        "reactor": {"volume": "1 - 0.7 * conversion(h)"},
        "species": CHAINS,
        "reactions": [growth(1.0), reaction("r", rate="0.1 * c(h)", becomes=["x"])],
        "feeds": [
            {"time": 0.1, "duration": 0.5, "add": {"m": 4}, "volume": 2},
            {"time": 0.3, "volume": 0.5},
        ],
        "stop": {"time": 0.8},
    },
    "pulses and purification": {
        "species": CHAINS | {"i": species(1, "r"), "b": species(0, dormant=["hb", "t"])},
        "reactions": [
            growth(1.0),
            reaction("r", "hb", activation_map={"t": "r"}),
            reaction("h", rate=0.5, becomes=["spoilt"]),
            reaction("r", "r", rate=0.5, becomes=["x", ""]),
        ],
        "feeds": [
            {"conversion": 0.6, "of": ["h"], "remove": ["m"], "add": {"b": 5}},
            {"time": 0.1, "every": 0.25, "repeat": 3, "add": {"i": 1}},
        ],
        "stop": {"time": 0.8},
    },
    "a network that stiffens": {
        "species": {"a3": species(4, *"aaa"), "b2": species(6, "b", "b")},
        "reactions": [reaction("a", "b", rate="1 / (1 + 20 * conversion(a, b)**2)")],
        "feeds": [{"time": 0.05, "remove": ["a3"], "add": {"a3": 1}}],
        "stop": {"time": 0.3},
    },
}
