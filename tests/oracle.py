"""A slow, obvious simulator. It lists every pair of sites, and shares no code with the engine.

A state is (units, bonds). A unit is (species, its free sites in order), and a bond a pair of
unit numbers. Recipes are plain dicts with counts.
"""

import functools
import math
import random
from collections import Counter

import networkx
import numpy as np
import scipy.sparse
import scipy.sparse.linalg

GONE = ("", ())
"""Stands for a unit that was taken out, so that the others keep their numbers."""


def molecules(recipe, amounts):
    return tuple(
        (name, tuple(sorted(sites_of(recipe, name))))
        for name, count in amounts.items()
        for _ in range(count)
    )


def sites_of(recipe, name):
    row = recipe["species"].get(name, {})
    return row.get("sites", []) + row.get("dormant", [])


def first_state(recipe):
    return molecules(recipe, {name: row["count"] for name, row in recipe["species"].items()}), ()


def conversion(recipe, state, of, still_to_come=()):
    charged = sum(site in of for name, _ in state[0] for site in sites_of(recipe, name))
    left = sum(site in of for _, free in state[0] for site in free)
    whole = charged + sum(site in of for n in still_to_come for site in sites_of(recipe, n))
    return (charged - left) / whole if whole else 0


class Names(dict):
    """What an expression may read. Python itself works out the tests' expressions."""

    def __init__(self, recipe, state, time, fed_volume):
        self.recipe, self.state, self.fed_volume = recipe, state, fed_volume
        self.update(t=time, exp=math.exp, log=math.log, sqrt=math.sqrt, min=min, max=max)
        self["c"] = lambda site: sum(free.count(site) for _, free in state[0]) / self.volume()
        self["conversion"] = lambda *of: conversion(recipe, state, of)

    def __missing__(self, name):
        if name == "T":
            return np.interp(self["t"], *np.array(self.recipe["reactor"]["temperature"]).T)
        return self.value(self.recipe.get("parameters", {}).get(name, repr(name)))

    def value(self, law):
        if isinstance(law, dict):
            return law["a"] * math.exp(-law["ea"] / (8.314462618e-3 * self["T"]))
        return eval(compiled(law), {}, self) if isinstance(law, str) else law

    def volume(self):
        return self.value(self.recipe.get("reactor", {}).get("volume", 1)) + self.fed_volume


@functools.cache
def compiled(law):
    return compile(law, "law", "eval")


def choices(recipe, state, time=0.0, fed_volume=0.0):
    """Every (rate, reaction, reacting units), once for each site or ordered pair of sites."""
    units, _ = state
    names = Names(recipe, state, time, fed_volume)
    for reaction in recipe["reactions"]:
        holders = [
            [i for i, (_, free) in enumerate(units) for site in free if site == wanted]
            for wanted in reaction["sites"]
        ]
        if not all(holders):
            continue
        rate = names.value(reaction["rate"])
        if len(holders) == 1:
            yield from ((rate, reaction, (i,)) for i in holders[0])
        else:
            rate /= names.volume() * (2 if len(set(reaction["sites"])) == 1 else 1)
            yield from ((rate, reaction, (i, j)) for i in holders[0] for j in holders[1] if i != j)


def fire(recipe, state, reaction, reacting):
    units, bonds = list(state[0]), state[1]
    maps = reaction.get("activation_map", {})
    maps = maps if isinstance(maps, list) else [{}, maps][-len(reacting) :]
    for side, i in enumerate(reacting):
        species, others = units[i][0], list(units[i][1])
        others.remove(reaction["sites"][side])
        hit = [old for old in maps[side] if old in others]
        for old in hit:
            others.remove(old)
        others += [maps[side][old] for old in hit] + [reaction.get("becomes", ["", ""])[side]]
        units[i] = (species, tuple(sorted(site for site in others if site)))
    if "becomes" not in reaction:
        bonds = tuple(sorted((*bonds, reacting)))
    return tuple(units) + molecules(recipe, reaction.get("produces", {})), bonds


def run(recipe, seed, window=None):
    """Returns the last state, the time and the number of events.

    Rates that follow the clock are thinned, by half as much again as they reach in each `window`.
    """
    rng, state, time, events = random.Random(seed), first_state(recipe), 0.0, 0
    stop = recipe.get("stop", {})
    feeds = [
        feed | ({"time": feed["time"] + k * feed["every"]} if k else {})
        for feed in recipe.get("feeds", [])
        for k in range(feed.get("repeat", 1))
    ]
    waiting, arrivals = list(range(len(feeds))), []  # arrivals: (time, species, feed)
    poured = []  # (volume, start, duration)

    def begin(number):
        nonlocal state
        waiting.remove(number)
        feed, bonded = feeds[number], {unit for bond in state[1] for unit in bond[:2]}
        units = (
            GONE if unit[0] in feed.get("remove", ()) and i not in bonded else unit
            for i, unit in enumerate(state[0])
        )
        state = tuple(units), state[1]
        poured.append((feed.get("volume", 0), time, feed.get("duration", 0)))
        for name, count in feed.get("add", {}).items():
            for k in range(1, count + 1):
                arrivals.append((time + k * feed.get("duration", 0) / count, name, number))

    def deliver():
        nonlocal state
        for arrival in [arrival for arrival in arrivals if arrival[0] <= time]:
            arrivals.remove(arrival)
            state = state[0] + molecules(recipe, {arrival[1]: 1}), state[1]

    def options_at(moment):
        fed = sum(v * (min((moment - start) / span, 1) if span else 1) for v, start, span in poured)
        options = list(choices(recipe, state, moment, fed))
        return options, sum(rate for rate, _, _ in options)

    while True:
        future = [name for _, name, _ in arrivals]
        future += [name for f in waiting for name in Counter(feeds[f].get("add")).elements()]
        if events == stop.get("events") or (
            "of" in stop and conversion(recipe, state, stop["of"], future) >= stop["conversion"]
        ):
            return state, time, events
        for number in list(waiting):
            feed = feeds[number]
            is_next = number == waiting[0] and all(f > number for _, _, f in arrivals)
            if (
                "of" in feed
                and is_next
                and conversion(recipe, state, feed["of"]) >= feed["conversion"]
            ):
                begin(number)
                deliver()

        options, total = options_at(time)
        ceiling = 1.5 * max(total, options_at(time + window)[1]) if window else total
        reaction_at = time + rng.expovariate(ceiling) if ceiling else math.inf
        due = [at for at, _, _ in arrivals] + [feeds[f].get("time", math.inf) for f in waiting]
        feed_at = min([*due, time + (window or math.inf)])
        if min(reaction_at, feed_at) > stop.get("time", 1e300):
            return state, stop.get("time", time), events
        time = min(reaction_at, feed_at)
        if feed_at <= reaction_at:
            for number in [f for f in waiting if feeds[f].get("time") == time]:
                begin(number)
            deliver()
            continue
        if window:
            options, total = options_at(time)
            assert total <= ceiling
            if rng.random() * ceiling >= total:
                continue
        _, reaction, reacting = rng.choices(options, [rate for rate, _, _ in options])[0]
        state, events = fire(recipe, state, reaction, reacting), events + 1


def master_equation(recipe):
    """The exact probability of each outcome at stop.time, for a tiny recipe with no feeds."""
    states = [first_state(recipe)]
    numbers, rates = {states[0]: 0}, Counter()
    for number, state in enumerate(states):
        for rate, reaction, reacting in choices(recipe, state):
            after = fire(recipe, state, reaction, reacting)
            if numbers.setdefault(after, len(states)) == len(states):
                states.append(after)
            rates[numbers[after], number] += rate
            rates[number, number] -= rate
    generator = scipy.sparse.csc_array(
        (list(rates.values()), np.array(list(rates)).T), shape=(len(states),) * 2
    )
    start = np.eye(1, len(states))[0]
    chances = scipy.sparse.linalg.expm_multiply(generator * recipe["stop"]["time"], start)
    outcomes = Counter()
    for state, chance in zip(states, chances, strict=True):
        outcomes[outcome(state)] += chance
    return outcomes


def shape(species, bonds, free):
    """Tells small molecules apart: each bond with the species and degrees at its two ends, and
    the molecule's free sites."""
    degrees = Counter(unit for bond in bonds for unit in bond)
    ends = (tuple((species[unit], degrees[unit]) for unit in bond) for bond in bonds)
    return len(degrees), tuple(sorted(ends)), tuple(sorted(free.items()))


def outcome(state):
    units, bonds = state
    species = [name for name, _ in units]
    shapes = [
        shape(
            species,
            [bond for bond in bonds if bond[0] in part],
            Counter(site for unit in part for site in units[unit][1]),
        )
        for part in networkx.connected_components(networkx.Graph(bonds))
    ]
    free = Counter(site for _, sites in units for site in sites)
    return tuple(sorted(shapes)), tuple(sorted(free.items()))


def outcome_of_result(result):
    shapes = [
        shape(
            [result.species[s] for s in graph.node_species], graph.edges.tolist(), graph.free_sites
        )
        for graph in result.graphs
    ]
    free = [(site, count) for site, count in result.free_sites.items() if count]
    return tuple(sorted(shapes)), tuple(sorted(free))
