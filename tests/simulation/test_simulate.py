import gc
import hashlib
import itertools
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import polysim
from helpers import assert_mean, assert_same_graphs, joined, reaction, recipe, runs, species
from polysim import Recipe, SimulationError, _core, simulate
from polysim.simulation import engine

AB = reaction("a", "b")
GROW = reaction("end", "head", activation_map={"tail": "end"})
SWITCH = [reaction("off", rate=0.1, becomes=["on"]), reaction("on", becomes=["off"])]


def monomer(count, head="head"):
    return species(count, dormant=[head, "tail"])


def digest(graphs):
    return hashlib.sha256(b"".join(c.tobytes() for c in graphs.columns[:4])).hexdigest()[:12]


def test_the_stream_version_rises_whenever_a_seed_gives_other_graphs():
    """Unfinished data sets rely on it. It also shows that other processes get the same arrays."""
    digests = [digest(simulate(name, 1).graphs) for name in ("living", "network", "atrp")]
    assert (_core.STREAM_VERSION, digests) == (3, ["59b421293c9e", "6c004dab80b5", "f2eef2c95ced"])
    assert digest(joined(polysim.generate("diblock", 3000, 1))) == "39f735b16dfa"  # in lanes


@pytest.mark.parametrize("name", ["living", "network", "diblock", "atrp"])
def test_snapshots_do_not_change_the_run(name):
    plain = simulate(name, 3)
    for count in (1, 1000):
        points = np.linspace(0.3, 1.1, count)
        watched = simulate(name, 3, times=points * plain.time, conversions=points / 1.1)
        assert_same_graphs(plain.graphs, watched.graphs)
        assert (watched.time, watched.events) == (plain.time, plain.events)


def test_a_drawn_seed_reproduces_the_run_and_global_state_is_untouched():
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    first, second = simulate("living"), simulate("living")
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before  # noqa: NPY002
    assert first.seed != second.seed
    assert_same_graphs(first.graphs, simulate("living", first.seed).graphs)


@pytest.mark.parametrize("seed", [-1, 2**64, 1.5, "1"])
def test_wrong_seeds_are_refused(seed):
    with pytest.raises(polysim.PolysimError, match="seed must be"):
        simulate("living", seed)


def test_every_run_of_ab_monomers_ends():
    lone = simulate(recipe({"m": species(1, "a", "b")}, AB), 0)
    assert (lone.events, len(lone.graphs), lone.stop_reason) == (0, 0, "exhausted")
    assert {r.events for r in runs(recipe({"m": species(100, "a", "b")}, AB), 2000)} == {99, 100}


def test_a_run_ends_when_all_remaining_pairs_lie_on_one_large_unit():
    system = recipe({"m": species(1, *"ab" * 100), "n": species(3, "a")}, AB)
    assert simulate(system, 0).free_sites == {"a": 100, "b": 97}


def test_mean_first_waits():
    two_ab = recipe({"m": species(2, "a", "b")}, AB, stop={"events": 1})
    assert_mean((r.time for r in runs(two_ab, 5000)), 0.5)
    two_radicals = recipe({"r": species(2, "r")}, reaction("r", "r", rate=4))
    assert_mean((r.time for r in runs(two_radicals, 5000)), 1 / 4)


def test_second_order_mean_and_spread():
    kinds = {"x": species(100, "a"), "y": species(100, "b")}
    system = recipe(kinds, reaction("a", "b", rate=0.001), stop={"time": 10})
    bonds = np.array([r.events for r in runs(system, 5000)])
    assert_mean(bonds, 50.08)
    assert bonds.std() == pytest.approx(3.83, abs=0.19)


def test_the_first_stop_ends_the_run():
    stop = {"time": 0.02, "conversion": 0.9, "of": ["head"]}
    system = recipe({"i": species(20, "end"), "m": monomer(2000)}, GROW, stop=stop)
    results = list(runs(system, 300))
    assert_mean((r.conversion for r in results), 1 - np.exp(-0.4))
    assert {(r.time, r.stop_reason) for r in results} == {(0.02, "time")}
    longer = simulate(system.replace({"stop.time": 1}), 0, times=[0.02])
    assert longer.series["events"][0] == results[0].events
    assert (longer.events, longer.stop_reason) == (1800, "conversion")


@pytest.mark.parametrize(("conversion", "events"), [(0.07, 7), (0.29, 29), (0.555, 56), (1, 100)])
def test_conversions_are_not_missed_by_rounding(conversion, events):
    stop = {"conversion": conversion, "of": ["head"]}
    system = recipe({"i": species(2, "end"), "m": monomer(100)}, GROW, stop=stop)
    assert simulate(system, 0).events == events


def test_time_after_the_reactions_run_out():
    system = recipe({"x": species(1, "a"), "y": species(1, "b")}, AB)
    assert 0 < simulate(system, 0).time < 100
    late = simulate(system.replace({"stop.time": 100}), 0)
    assert (late.time, late.stop_reason) == (100, "exhausted")


def test_names_and_order_do_not_matter():
    renamed = recipe(
        {"z": species(2000, dormant=["1", "0"]), "a": species(20, "q")},
        reaction("0", "q", activation_map=[{"1": "q"}, {}]),
        stop={"time": 0.05},
    )
    results = list(runs(renamed, 300))
    assert_mean((r.events for r in results), 2000 * (1 - np.exp(-1)))
    assert all(len(r.graphs) == 20 and not r.graphs.branch_points.any() for r in results)
    assert results[0].graphs[0].sequence()[:2] == ["a", "z"]


def test_a2_b2_to_completion_leaves_only_rings():
    graphs = simulate(
        recipe({"x": species(1000, "a", "a"), "y": species(1000, "b", "b")}, AB), 1
    ).graphs
    assert len(graphs.edges) == 2000
    assert set(graphs.degrees) == {2}
    assert set(graphs.cycle_rank) == {1}
    assert not graphs.is_gel.any()


def test_a_switch_is_on_for_one_eleventh_of_the_time():
    system = recipe({"s": species(1, "off")}, *SWITCH, stop={"time": 500_000})
    assert_mean(simulate(system, 1, times=np.arange(1, 50_000) * 10).series["free_on"], 1 / 11)


@pytest.mark.parametrize("order", ["ABC", "ABAB"])
@pytest.mark.parametrize("shared_head", [False, True])
def test_blocks_come_in_the_order_of_their_feeds(order, shared_head):
    heads = {name: "head" if shared_head else f"head_{name}" for name in "ABC"}
    system = recipe(
        {"i": species(20, "end")} | {n: monomer(600 * (n == "A"), heads[n]) for n in "ABC"},
        *(
            reaction("end", h, activation_map={"tail": "end"})
            for h in dict.fromkeys(heads.values())
        ),
        feeds=[
            {"conversion": 1, "of": [heads[before]], "add": {name: 600}}
            for before, name in itertools.pairwise(order)
        ],
    )
    for chain in simulate(system, 1).graphs:
        units = chain.sequence()
        assert "".join(b for a, b in itertools.pairwise(units) if a != b) == order


def test_a_feed_fires_once_after_everything_has_stopped():
    feeds = [{"time": 1000, "add": {"m": 30}}]
    result = simulate(recipe({"i": species(2, "end"), "m": monomer(10)}, GROW, feeds=feeds), 1)
    assert (result.events, result.free_sites["head"]) == (40, 0)
    assert result.time > 1000


def test_molecule_k_of_n_arrives_at_its_share_of_the_duration():
    feeds = [{"time": 1, "duration": 2, "add": {"x": 4}}]
    result = simulate(recipe({"x": species(0, "a")}, feeds=feeds), 0, times=[1, 1.49, 1.5, 2.9, 3])
    assert result.series["free_a"].tolist() == [0, 0, 1, 3, 4]


def test_the_stop_counts_future_feeds_and_a_trigger_does_not():
    system = recipe(
        {"i": species(2, "end"), "m": monomer(100), "x": species(0, "mark")},
        GROW,
        feeds=[{"conversion": 0.5, "of": ["head"], "add": {"m": 300, "x": 1}}],
        stop={"conversion": 0.5, "of": ["head"]},
    )
    result = simulate(system, 0, conversions=[50 / 400, 51 / 400])
    assert result.series["free_mark"].tolist() == [0, 1]
    assert result.events == 200


def test_a_feed_that_was_never_reached_is_reported():
    feeds = [{"conversion": 0.9, "of": ["a"], "add": {"y": 5}}]
    system = recipe({"x": species(10, "a"), "y": species(5, "b")}, AB, feeds=feeds)
    with pytest.warns(UserWarning, match=r"feeds\.0 never fired"):
        assert simulate(system, 0).unfired_feeds == [0]


def test_like_pairs_in_concentrations_follow_iupac():
    system = recipe(
        {"r": {"concentration": 2, "mass": 1, "sites": ["r"]}},
        reaction("r", "r", rate=3),
        reactor={"molecules": 20_000},
        stop={"time": 0.25},
    )
    assert_mean((r.free_sites["r"] for r in runs(system, 30)), 20_000 / (1 + 2 * 3 * 2 * 0.25))


@pytest.mark.parametrize("name", ["polyester", "network", "atrp"])
def test_the_series_agrees_with_runs_stopped_there(name):
    series = simulate(name, 5, conversions=[0.2, 0.5, 0.79, 0.99]).series
    assert len(series) == (2 if name == "atrp" else 3)
    for row in series.itertuples():
        stopped = simulate(Recipe.load(name).replace({"stop.conversion": row.conversion}), 5)
        summary = stopped.summary()
        assert (row.time, row.events) == (stopped.time, stopped.events)
        assert (row.mn, row.mw) == pytest.approx((summary.polymer.mn, summary.polymer.mw))
        assert row.mw_with_unreacted == pytest.approx(summary.with_unreacted.mw)
        assert row.gel_fraction == pytest.approx(summary.gel_fraction)


def test_arrays_are_read_only_views_that_keep_their_owner_alive():
    columns = simulate("living", 1).graphs.columns
    expected = [column.copy() for column in columns]
    gc.collect()
    simulate("network", 2)
    for column, values in zip(columns, expected, strict=True):
        assert type(column.base).__name__ == "PyCapsule"
        np.testing.assert_array_equal(column, values)
        with pytest.raises(ValueError, match="WRITEABLE"):
            column.flags.writeable = True


@pytest.mark.parametrize(
    "change",
    [
        {"living": {"species.styrene.count": 10**13, "species.initiator.count": 10**11}},
        {"free_radical": {"stop.conversion": 0.9, "reactor.molecules": 10**12}},
        {"polyester": {"species.glycol.count": 10**11, "species.terephthalic_acid.count": 10**11}},
    ],
)
def test_a_run_too_large_is_refused_long_before_the_limit(change, monkeypatch):
    ((name, values),) = change.items()
    monkeypatch.setattr(engine, "memory_limit", lambda: 8e9)
    shares = [0]
    with pytest.raises(SimulationError, match=r"the limit is 8 GB; lower the counts"):
        simulate(Recipe.load(name).replace(values), 1, progress=shares.append)
    assert max(shares) < 0.01


def test_the_index_limit_holds_with_any_amount_of_memory(monkeypatch):
    monkeypatch.setattr(engine, "memory_limit", lambda: 1e18)
    with pytest.raises(SimulationError, match="bonded units in one molecule"):
        simulate(Recipe.load("living").replace({"species.styrene.count": 10**13}), 1)


def test_a_huge_charge_whose_chains_die_early_is_not_refused(monkeypatch):
    monkeypatch.setattr(engine, "memory_limit", lambda: 1e9)
    death = reaction("end", rate=5e7, becomes=[""])
    system = recipe({"i": species(1000, "end"), "m": monomer(10**12)}, GROW, death)
    assert simulate(system, 1).events == pytest.approx(2e7, rel=0.15)


def test_a_run_that_fits_is_not_refused_for_its_costly_start(monkeypatch):
    def leave_past_the_forecast(share):
        if share > 0.03:
            raise TimeoutError

    # It needs 8.8 GB, but at first nearly every event starts a chain, at four times the cost.
    monkeypatch.setattr(engine, "memory_limit", lambda: 10e9)
    with pytest.raises(TimeoutError):
        simulate(Recipe.load("living").scaled(50_000), 1, progress=leave_past_the_forecast)


def test_counts_never_wrap():
    with pytest.raises(SimulationError, match=r"species\.m: .*64 bits"):
        simulate(recipe({"m": species(10**15, *"a" * 100)}, reaction("a", "a")), 0)


def test_mass_loss_cannot_take_the_whole_molecule():
    with pytest.raises(SimulationError, match="mass_loss"):
        simulate(Recipe.load("polyester").replace({"reactions.0.mass_loss": 500}), 0)


@pytest.mark.parametrize("stop", [{}, {"time": 1e30}])
def test_endless_cycling_is_an_error(stop):
    with pytest.raises(SimulationError, match="cycle without forming a bond"):
        simulate(recipe({"s": species(1, "off")}, *SWITCH, stop=stop), 0)


@pytest.mark.parametrize("call", ["simulate(r, 1)", "list(generate(r, 10**9, 1, 2))"])
def test_ctrl_c_stops_a_run_and_other_threads_go_on_meanwhile(call):
    script = f"""
import threading
from polysim import Recipe, generate, simulate
r = Recipe.load("atrp").replace({{"reactions.propagation.rate": 1e-12, "stop.events": 10**14}})
threading.Timer(0.5, print, ["running"], {{"flush": True}}).start()
try:
    {call}
except KeyboardInterrupt:
    print("stopped")
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as run:
        try:
            assert run.stdout.readline() == "running\n"
            time.sleep(0.5)
            run.send_signal(signal.SIGINT)
            assert run.communicate(timeout=20)[0] == "stopped\n"
        finally:
            run.kill()
