"""Rate laws, volumes and the feeds of real reactors, against the oracle and against theory."""

import functools
import time

import numpy as np
import pytest
import scipy.stats

import oracle
import polysim
from helpers import (
    AGREES,
    DISAGREES,
    assert_same_graphs,
    chi_square,
    forced,
    path_shares,
    recipe,
    species,
)
from polysim import Recipe, RecipeError, SimulationError
from small_systems import CHAINS, WITH_LAWS, by_way, growth, least_p_value, traits

WINDOWS = {"time": 0.2, "a temperature programme": 0.04, "a volume that shrinks and is fed": 0.3}


@functools.cache
def traits_by_oracle(name):
    ends = (oracle.run(WITH_LAWS[name], seed, WINDOWS.get(name)) for seed in range(3000))
    return [
        traits(oracle.outcome(WITH_LAWS[name], state), time, events) for state, time, events in ends
    ]


@pytest.mark.parametrize("name", WITH_LAWS)
def test_small_systems_agree_with_the_oracle(name):
    for way in ("picks", "leaps", "searched", "live"):
        right, wrong = (by_way(way, WITH_LAWS[name], factor, 3000) for factor in (1, 1.35))
        assert least_p_value(right, traits_by_oracle(name)) > AGREES, way
        assert least_p_value(wrong, traits_by_oracle(name)) < DISAGREES, way


@pytest.mark.parametrize("name", WITH_LAWS)
def test_looking_does_not_change_a_run_with_laws(name):
    large = Recipe.from_dict(WITH_LAWS[name]).scaled(300)
    plain = polysim.simulate(large, 1)
    watched = polysim.simulate(large, 1, times=np.linspace(0, 1, 50), conversions=[0.1, 0.2, 0.5])
    assert_same_graphs(plain.graphs, watched.graphs)
    assert plain.time == watched.time


@pytest.mark.parametrize(
    ("method", "path", "count"), [("picks", "picks", 3000), ("leaps", "runs", 30_000)]
)
@pytest.mark.parametrize(("factor", "agrees"), [(1, True), (1.01, False)])
def test_leaps_follow_a_law_of_time(factor, agrees, method, path, count):
    """Each monomer survives on its own, with the exponential of the integrated rate."""
    system = recipe(
        {"i": species(2, "r"), "m": species(count, dormant=["h", "t"])},
        growth(f"{factor} * t * (2 - t) / 2"),
        stop={"time": 1},
    )
    results = forced(system, range(3000), method)
    assert path_shares(results)[path] > 0.5
    chances = dict(enumerate(scipy.stats.binom.pmf(np.arange(count + 1), count, np.exp(-2 / 3))))
    p = chi_square((r.free_sites["h"] for r in results), chances)
    assert p > AGREES if agrees else p < DISAGREES


@pytest.mark.parametrize("method", ["picks", "automatic"])
@pytest.mark.parametrize(("factor", "agrees"), [(1, True), (1.006, False)])
def test_leaps_follow_a_steep_law_of_conversion(factor, agrees, method):
    """The time to the stop is a sum of independent waits."""
    system = recipe(
        {"i": species(1, "r"), "m": species(5000, dormant=["h", "t"])},
        growth(f"{factor} * exp(6 * conversion(h)) / (1 + 0.001 * c(h))"),
        stop={"conversion": 0.8, "of": ["h"]},
    )
    left = np.arange(5000, 1000, -1)
    waits = (1 + 0.001 * left) / (left * np.exp(6 * (1 - left / 5000)))
    times = np.array([r.time for r in forced(system, range(1500), method)])
    spread = np.sqrt((waits**2).sum())
    assert times.std() == pytest.approx(spread, rel=0.1)
    assert (abs(times.mean() - waits.sum()) < 4.5 * spread / np.sqrt(len(times))) == agrees


def test_a_series_gives_both_conversions_and_the_volume():
    system = recipe(
        CHAINS | {"m": species(1000, dormant=["h", "t"])},
        growth(100.0),
        feeds=[{"time": 1, "every": 1, "repeat": 3, "add": {"m": 1000}, "volume": 0.5}],
    )
    series = polysim.simulate(system, 1, times=[0.9, 1.9, 3]).series
    assert series["conversion"].tolist() == [0.25, 0.5, 0.75]
    assert series["conversion_of_fed"].tolist() == [1, 1, 0.75]
    assert series["volume"].tolist() == [1, 1.5, 2.5]


def test_what_is_removed_leaves_both_numbers_of_a_conversion():
    system = recipe(
        CHAINS | {"m": species(1000, dormant=["h", "t"])},
        growth(1.0),
        feeds=[{"conversion": 0.4, "of": ["h"], "remove": ["m"]}],
    )
    result = polysim.simulate(system, 1)
    assert (result.graphs.bonds.sum(), result.conversion, result.unreacted["m"]) == (400, 1, 0)


def with_rate(rate, **tables):
    return recipe(CHAINS, growth(rate) | {"name": "growth"}, **tables)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2 + 3 * 4 - 1 / 2", 13.5),
        ("2 ** 3 ** 2", 512),
        ("5 + -2 ** 2", 1),
        ("2 ** -1", 0.5),
        ("8 / 2 / 2 - 1 - .5", 0.5),
        ("1_000e-3 * max(1, 3, 2) * min(4, 5)", 12),
        ("exp(log(7)) * sqrt(9) * 2 ** 0.5", 21 * 2**0.5),
    ],
)
def test_expressions_are_read_as_in_mathematics(text, value):
    assert with_rate(text).compiled.rates == [pytest.approx(value, rel=1e-14)]


@pytest.mark.parametrize(
    ("rate", "parameters", "message"),
    [
        ("kpp", {"kp": 1}, r'reactions.0.rate: .*"kpp".*kp'),
        ("h", {}, r"write c\(h\)"),
        ("c(nothing)", {}, "nothing"),
        ("a", {"a": "2 * b", "b": "a"}, "parameters.a: is in a circle"),
        ("__import__('os').system('true')", {}, 'function "__import__"'),
        ("a.real", {"a": 1}, "character 2"),
        ("2 ^ 3", {}, r"a power is written \*\*"),
        ("1,5", {}, "decimal point"),
        ("(1", {}, "closing bracket"),
        ("", {}, "reactions.0.rate"),
        ("1 - 2", {}, "not negative"),
        ("1 / 0", {}, "must be finite"),
        ("9 ** 9 ** 9 ** 9", {}, "must be finite"),
        ("T", {}, "reactor.temperature"),
        ("1", {"t": 1}, "parameters.t: a name"),
        ("1" + "+1" * 5000, {}, "10,000 characters"),
        ("(" * 200 + "1" + ")" * 200, {}, "100 deep"),
        ("p0", {f"p{i}": f"p{i + 1} + t" for i in range(2000)} | {"p2000": 1}, "1,000 operations"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_expression_is_refused_before_the_run(rate, parameters, message):
    with pytest.raises(RecipeError, match=message):
        with_rate(rate, parameters=parameters)


def test_parameters_that_double_each_other_cost_no_more_than_their_number():
    started = time.process_time()
    chain = {f"p{i}": f"(p{i + 1} + p{i + 1}) / 2" for i in range(300)} | {"p300": "1 + t"}
    assert polysim.simulate(with_rate("p0", parameters=chain), 1).conversion == 1
    assert time.process_time() - started < 10


@pytest.mark.parametrize(
    ("rate", "message"),
    [
        ("1e-3 * (1 - t)", r"reactions.growth.rate: is negative .* at time 1"),
        ("0.45 - conversion(h)", r"is negative \(-0.05\) .* conversion\(h\) = 0.5"),
        ("1 / (c(h) - 5)", r"is infinite .* c\(h\) = 5"),
        ("sqrt(c(h) - 5.5)", "is not a number"),
        ("1e-30 / (1 - t)**2", "cannot be bounded"),
    ],
)
def test_a_rate_that_loses_its_meaning_ends_the_run(rate, message):
    with pytest.raises(SimulationError, match=message):
        polysim.simulate(with_rate(rate), 1)


def test_a_volume_that_vanishes_ends_the_run():
    with pytest.raises(SimulationError, match=r"reactor.volume: is 0 .* conversion\(h\) = 0.5"):
        polysim.simulate(with_rate(1.0, reactor={"volume": "1 - 2 * conversion(h)"}), 1)


def test_a_law_needs_no_value_while_its_reaction_lacks_a_reactant():
    assert polysim.simulate(with_rate("1 / c(h)"), 1).conversion == 1


def test_a_law_that_fades_ends_the_run():
    result = polysim.simulate(with_rate("0.1 * exp(-t)"), 1)
    assert result.stop_reason == "exhausted" and result.conversion < 1


def test_the_gel_effect_is_refused_in_a_reactor_that_scaling_would_spoil():
    small = Recipe.load("mma_gel_effect").replace({"reactor.molecules": 3 * 10**8})
    with pytest.raises(SimulationError, match=r"too few radicals.*set it to 2e\+09"):
        polysim.simulate(small, 1)


@pytest.mark.parametrize("name", ["mma_gel_effect", "raft_acrylate"])
def test_a_recipe_with_laws_and_groups_survives_being_written(name, tmp_path):
    (original := Recipe.load(name)).save(tmp_path / "copy.toml")
    assert Recipe.load(tmp_path / "copy.toml") == original


def test_the_gel_effect_follows_measured_conversions(shared):
    table = shared / "data" / "kinetics" / "mma_bulk_70C.csv"
    minutes, measured = np.loadtxt(table, delimiter=",", skiprows=1).T
    longer = Recipe.load("mma_gel_effect").replace({"stop": {"time": 6010}})
    series = polysim.simulate(longer, 1, times=60 * minutes).series
    assert np.sqrt(((series["conversion"] - measured) ** 2).mean()) < 0.03
