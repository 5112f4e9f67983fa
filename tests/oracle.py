"""A slow, obvious simulator. It lists every bond and pair, and shares no code with the engine.

A state is (units, bonds). A unit is (species, its free sites in order), and a bond two unit
numbers and the reaction that made it. Recipes are plain dicts with counts.
"""

import functools
import itertools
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
    per_unit = {name: sum(s in of for s in sites_of(recipe, name)) for name in recipe["species"]}
    charged = sum(per_unit.get(name, 0) for name, _ in state[0])
    left = sum(site in of for _, free in state[0] for site in free)
    whole = charged + sum(per_unit[name] for name in still_to_come)
    return (charged - left) / whole if whole else 0


class Names(dict):
    """What an expression may read. Python itself works out the tests' expressions."""

    def __init__(self, recipe, state, time, fed_volume):
        self.recipe, self.state, self.fed_volume = recipe, state, fed_volume
        self.update(t=time, exp=math.exp, log=math.log, sqrt=math.sqrt, min=min, max=max)
        self["c"] = lambda site: sum(free.count(site) for _, free in state[0]) / self.volume()
        self["conversion"] = functools.cache(lambda *of: conversion(recipe, state, of))

    def __missing__(self, name):
        if name == "T":
            return np.interp(self["t"], *np.array(self.recipe["reactor"]["temperature"]).T)
        parameters = self.recipe.get("parameters", {})
        return self.value(parameters[name]) if name in parameters else name

    def value(self, law):
        if isinstance(law, dict):
            return law["a"] * math.exp(-law["ea"] / (8.314462618e-3 * self["T"]))
        return eval(compiled(law), {}, self) if isinstance(law, str) else law

    def volume(self):
        return self.value(self.recipe.get("reactor", {}).get("volume", 1)) + self.fed_volume


@functools.cache
def compiled(law):
    return compile(law, "law", "eval")


def distances_from(bonds, start):
    """To each unit of its molecule."""
    found, front = {start: 0}, [start]
    for unit in front:
        for first, second, _ in bonds:
            for here, there in ((first, second), (second, first)):
                if here == unit and there not in found:
                    found[there] = found[unit] + 1
                    front.append(there)
    return found


def kind_of(recipe, number):
    reaction = recipe["reactions"][number]
    return reaction.get("bond") or reaction.get("name") or f"reactions.{number}"


def maps_of(reaction):
    maps = reaction.get("activation_map", {})
    return maps if isinstance(maps, list) else [{}, maps][2 - len(reaction.get("sites", ())) :]


def meetings(recipe, state, reaction):
    """Every way to give the reaction its reactants: (units with sites, a bond or None)."""
    units, bonds = state
    holders = [
        [i for i, (_, free) in enumerate(units) for site in free if site == wanted]
        for wanted in reaction.get("sites", ())
    ]
    if "breaks" not in reaction:
        return [(own, None) for own in itertools.product(*holders) if len(set(own)) == len(own)]
    may_be_own = "becomes" in reaction and "distance" in reaction
    return [
        (own, bond)
        for own in itertools.product(*holders)
        for bond in bonds
        if kind_of(recipe, bond[2]) == reaction["breaks"]
        if may_be_own or not set(own) & set(bond[:2])
    ]


def distance_of(reaction, around, own, bond):
    """None unless the reactants lie in one molecule as the reaction asks."""
    apart = [around(own[0]).get(unit, math.inf) for unit in (bond[:2] if bond else own[1:])]
    if "near" in reaction and apart[reaction["near"] == "second"] > min(apart):
        return None
    reach = reaction["distance"]
    low, high = reach if isinstance(reach, list) else (reach, reach)
    return min(apart) if low <= min(apart) <= high else None


def choices(recipe, state, time=0.0, fed_volume=0.0):
    """Every (rate, function that gives the next state, whether that is an event)."""
    units, bonds = state
    names = Names(recipe, state, time, fed_volume)
    around = functools.cache(functools.partial(distances_from, bonds))

    def rate_for(law, reactants, distance=None):
        if isinstance(law, str) and ("n1" in law or "n2" in law or distance is not None):
            sizes = [len(around(unit)) for unit in reactants]
            names.update(n1=sizes[0], n2=sizes[-1], d=distance)
        elif isinstance(law, str | dict):
            return shared_law(str(law))
        return names.value(law)

    laws = {
        str(r[key]): r[key] for r in recipe["reactions"] for key in ("rate", "reverse") if key in r
    }
    shared_law = functools.cache(lambda key: names.value(laws[key]))
    volume = names.volume()
    for number, reaction in enumerate(recipe["reactions"]):
        sites = reaction.get("sites", ())
        for own, bond in meetings(recipe, state, reaction):
            reactants, distance = [*own, *(bond or ())[:1]], None
            if "distance" in reaction:
                distance = distance_of(reaction, around, own, bond)
                if distance is None:
                    continue
            rate = rate_for(reaction["rate"], reactants, distance)
            rate /= volume if len(reactants) == 2 and distance is None else 1
            rate /= 2 if len(sites) == 2 and sites[0] == sites[1] else 1
            yield rate, functools.partial(fire, recipe, state, number, own, bond), True
        for bond in bonds if "reverse" in reaction else ():
            if bond[2] == number and (after := undone(reaction, state, bond)):
                yield rate_for(reaction["reverse"], bond[:1]), lambda after=after: after, True
    if stay := recipe.get("reactor", {}).get("residence_time"):
        for name, count in recipe["reactor"].get("inflow", {}).items():
            fuller = units + molecules(recipe, {name: 1}), bonds
            yield count / stay, lambda fuller=fuller: fuller, False
        for i, unit in enumerate(units):
            if unit != GONE and i == min(around(i)):
                yield 1 / stay, functools.partial(without, state, around(i)), False


def without(state, molecule):
    units = tuple(GONE if i in molecule else unit for i, unit in enumerate(state[0]))
    return units, tuple(bond for bond in state[1] if bond[0] not in molecule)


def changed(unit, lost, gained):
    free = Counter(unit[1])
    free.subtract(lost)
    return (
        None
        if min(free.values(), default=0) < 0
        else (unit[0], tuple(sorted([*free.elements(), *filter(None, gained)])))
    )


def undone(reaction, state, bond):
    """None if a unit lacks a site that the reaction made."""
    units, bonds = list(state[0]), list(state[1])
    bonds.remove(bond)
    for i, site, table in zip(bond[:2], reaction["sites"], maps_of(reaction), strict=True):
        units[i] = changed(units[i], table.values(), [site, *table])
    return None if None in units else (tuple(units), tuple(bonds))


def fire(recipe, state, number, own, bond):
    reaction, units, bonds = recipe["reactions"][number], list(state[0]), list(state[1])
    for side, (i, table) in enumerate(zip(own, maps_of(reaction), strict=True)):
        unit = changed(units[i], [reaction["sites"][side]], [])
        hit = [old for old in table if old in unit[1]]
        units[i] = changed(
            unit, hit, [*map(table.get, hit), reaction.get("becomes", ["", ""])[side]]
        )
    if bond:
        bonds.remove(bond)
        for i, end in zip(bond[:2], reaction["ends"], strict=True):
            units[i] = changed(units[i], [], [end])
        if own and "becomes" not in reaction:
            ends = (own[0] if end else i for i, end in zip(bond[:2], reaction["ends"], strict=True))
            bonds.append((*ends, bond[2]))
    elif "becomes" not in reaction:
        bonds.append((*own, number))
    return tuple(units) + molecules(recipe, reaction.get("produces", {})), tuple(sorted(bonds))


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
        _, change, is_event = rng.choices(options, [rate for rate, _, _ in options])[0]
        state, events = change(), events + is_event


def master_equation(recipe):
    """The exact probability of each outcome at stop.time, for a tiny recipe with no feeds."""
    states = [first_state(recipe)]
    numbers, rates = {states[0]: 0}, Counter()
    for number, state in enumerate(states):
        for rate, change, _ in choices(recipe, state):
            after = change()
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
        outcomes[outcome(recipe, state)] += chance
    return outcomes


def shape(species, bonds, free):
    """Tells small molecules apart: each bond with its kind and the species and degrees at its
    two ends, and the molecule's free sites."""
    degrees = Counter(unit for bond in bonds for unit in bond[:2])
    ends = ((*((species[unit], degrees[unit]) for unit in bond[:2]), bond[2]) for bond in bonds)
    return len(degrees), tuple(sorted(ends)), tuple(sorted(free.items()))


def outcome(recipe, state):
    units, bonds = state
    species = [name for name, _ in units]
    shapes = [
        shape(
            species,
            [(a, b, kind_of(recipe, maker)) for a, b, maker in bonds if a in part],
            Counter(site for unit in part for site in units[unit][1]),
        )
        for part in networkx.connected_components(networkx.Graph([bond[:2] for bond in bonds]))
    ]
    free = Counter(site for _, sites in units for site in sites)
    return tuple(sorted(shapes)), tuple(sorted(free.items()))


def outcomes_of(results):
    """All the graphs are read at once, since NumPy is slow on each run's few numbers."""
    graphs = type(results[0].graphs).gather([result.graphs for result in results])
    species, node_offsets, edges, edge_offsets, _ = (column.tolist() for column in graphs.columns)
    names = np.take(graphs.species, species).tolist()
    kinds = np.take(graphs.bond_kinds, graphs.edge_kind).tolist()
    bonds = [(*edge, kind) for edge, kind in zip(edges, kinds, strict=True)]
    sites = graphs.free_sites
    shapes = (
        shape(
            names[node_offsets[g] : node_offsets[g + 1]],
            bonds[edge_offsets[g] : edge_offsets[g + 1]],
            sites.of_graph(g),
        )
        for g in range(len(graphs))
    )
    for result in results:
        free = [(site, count) for site, count in result.free_sites.items() if count]
        yield tuple(sorted(itertools.islice(shapes, len(result.graphs)))), tuple(sorted(free))
