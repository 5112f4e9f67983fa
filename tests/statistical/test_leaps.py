"""A stop, a feed or a snapshot that falls inside a leap, and what must never change a run."""

import numpy as np
import pytest
import scipy.stats

import polysim
from helpers import (
    AGREES,
    DISAGREES,
    assert_same_graphs,
    chi_square,
    forced,
    joined,
    path_shares,
    reaction,
    recipe,
    species,
)
from polysim import Recipe, _core

MONOMERS = 40_000


def living(*more, kinds=None, **tables):
    """Each monomer is added at the rate 1."""
    return recipe(
        {"i": species(4, "r"), "a": species(MONOMERS, dormant=["ha", "t"])} | (kinds or {}),
        reaction("r", "ha", rate=0.25, activation_map={"t": "r"}),
        *more,
        **tables,
    )


SECOND = {"b": species(MONOMERS, dormant=["hb", "t"])}
ADDS_SECOND = reaction("r", "hb", rate=0.1, activation_map={"t": "r"})
SYSTEMS = {
    "runs": living(stop={"time": 1}),
    "blocks": living(ADDS_SECOND, kinds=SECOND, stop={"time": 1}),
    "cycles": recipe(
        {"i": species(6, "off"), "a": species(500, dormant=["ha", "t"])},
        reaction("off", rate=3e4, becomes=["r"]),
        reaction("r", rate=1e8, becomes=["off"]),
        reaction("r", "ha", rate=500, activation_map={"t": "r"}),
        stop={"time": 1},
    ),
}


@pytest.mark.parametrize("path", SYSTEMS)
def test_looking_inside_a_leap_changes_nothing_and_shows_what_a_stop_would(path):
    system = SYSTEMS[path]
    (plain,) = forced(system, [1])
    assert path_shares([plain])[path] > 0.9
    times, conversions = np.linspace(0, 1, 777), np.linspace(0.01, 0.4, 333)
    (watched,) = forced(system, [1], times=times, conversions=conversions)
    assert_same_graphs(plain.graphs, watched.graphs)
    assert (watched.events, watched.free_sites) == (plain.events, plain.free_sites)

    series = watched.series
    assert len(series) == 777 + 333
    assert series["time"].is_monotonic_increasing and series["events"].is_monotonic_increasing
    for row in series[5::97].itertuples():
        by_time = polysim.simulate(system.replace({"stop.time": row.time}), 1)
        assert (by_time.events, by_time.free_sites["ha"]) == (row.events, row.free_ha)
        assert by_time.summary().polymer.mw == pytest.approx(row.mw)
        by_events = polysim.simulate(system.replace({"stop.events": row.events}), 1)
        assert_same_graphs(by_time.graphs, by_events.graphs)


@pytest.mark.parametrize("path", ["runs", "blocks"])
def test_a_stop_inside_a_leap_comes_at_its_exact_moment(path):
    """Monomers are added independently: a count is binomial, and a time an order statistic."""
    results = forced(SYSTEMS[path].replace({"stop.time": 0.01}), range(4000))
    assert path_shares(results)[path] > 0.9
    used = [MONOMERS - r.free_sites["ha"] for r in results]
    for time, agrees in ((0.01, True), (0.0101, False)):
        chances = scipy.stats.binom.pmf(np.arange(1000), MONOMERS, -np.expm1(-time))
        p = chi_square(used, dict(enumerate(chances)))
        assert p > AGREES if agrees else p < DISAGREES

    stop = {"stop.conversion": 0.01, "stop.of": ["ha"]}
    results = forced(SYSTEMS[path].replace(stop), range(4000))
    assert {r.free_sites["ha"] for r in results} == {MONOMERS - 400}
    for rate, agrees in ((1, True), (1.01, False)):
        shares = [-np.expm1(-rate * r.time) for r in results]
        p = scipy.stats.kstest(shares, "beta", (400, MONOMERS - 399)).pvalue
        assert p > AGREES if agrees else p < DISAGREES


def test_the_waits_inside_a_run_are_exponential():
    conversions = np.arange(1, 20_001) / MONOMERS
    (result,) = forced(SYSTEMS["runs"], [1], conversions=conversions)
    waits = np.diff(result.series["time"], prepend=0) * (MONOMERS - np.arange(20_000))
    assert scipy.stats.kstest(waits, "expon").pvalue > AGREES
    assert scipy.stats.kstest(1.1 * waits, "expon").pvalue < DISAGREES
    assert abs(np.corrcoef(waits[1:], waits[:-1])[0, 1]) < 0.035


@pytest.mark.parametrize("trigger", [{"time": 0.01}, {"conversion": 0.01, "of": ["ha"]}])
def test_a_feed_inside_a_run_acts_from_its_own_moment(trigger):
    system = living(
        reaction("r", "q", rate=1e12, becomes=["", ""]),
        kinds={"quench": species(0, "q")},
        feeds=[trigger | {"add": {"quench": 4}}],
    )
    results = forced(system, range(3000))
    assert path_shares(results)["runs"] > 0.9
    used = [len(r.graphs.edges) for r in results]
    if "time" in trigger:
        chances = scipy.stats.binom.pmf(np.arange(1000), MONOMERS, -np.expm1(-0.01))
        assert chi_square(used, dict(enumerate(chances))) > AGREES
    else:
        assert set(used) == {400}


def test_a_trillion_molecules_of_solvent_arrive_without_a_step_each():
    feeds = [{"time": 0, "duration": 3600, "add": {"solvent": 10**12}}]
    system = living(kinds={"solvent": species(0, "s")}, feeds=feeds)
    result = polysim.simulate(system, 1, times=[0.0036, 900])
    assert result.series["free_s"].tolist() == [pytest.approx(10**6, abs=1), 25 * 10**10]
    assert (result.events, result.time, result.free_sites["s"]) == (MONOMERS, 3600, 10**12)


def test_a_billion_monomers_arrive_and_react_without_a_step_each():
    feeds = [{"time": 0, "duration": 100, "add": {"a": 10**9}}]
    result = polysim.simulate(living(feeds=feeds, stop={"time": 50}), 1)
    assert path_shares([result])["runs"] > 0.99
    assert result.free_sites["ha"] == pytest.approx(10**7, rel=0.002)


@pytest.mark.parametrize("name", ["library", "atrp", "network", "free_radical"])
def test_every_instruction_set_gives_the_same_graphs(name):
    made = []
    try:
        for instructions in _core.instruction_sets():
            _core.use_instruction_set(instructions)
            made.append(joined(polysim.generate(name, 12_000, seed=1)))
    finally:
        _core.use_instruction_set(_core.instruction_sets()[-1])
    assert _core.instruction_sets()[0] == "portable"
    for graphs in made[1:]:
        assert_same_graphs(made[0], graphs)
        np.testing.assert_array_equal(made[0].mass, graphs.mass)


def test_the_tables_choose_the_method():
    stiff = Recipe.load("atrp").replace({"reactions.deactivation.rate": 1e6})
    for system, path in ((Recipe.load("free_radical"), "runs"), (stiff, "cycles")):
        stopped = system.replace({"stop.events": 10**6})
        assert path_shares(forced(stopped, [1]))[path] > 0.9
