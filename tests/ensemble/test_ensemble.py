import json

import numpy as np
import pytest
import torch

import polysim
from helpers import (
    ISOPRENE,
    STYRENE,
    assert_architecture,
    assert_same_graphs,
    contents,
    run_command,
)
from polysim import PolysimError, Recipe, SimulationError, make_ensemble, optimize, plots, templates
from polysim.distributions import LogNormal, Mixture, SchulzZimm
from polysim.ensemble.space import Space

ASKED = LogNormal(30_000, 54_000)
LINEAR = templates.living(STYRENE)
POLYESTER = templates.step_growth(["*C(=O)CCCCC(=O)*", "*OCCO*"])


@pytest.mark.parametrize("kind", ["linear", "star", "branched", "step growth"])
def test_two_thousand_graphs_match_and_are_real(kind):
    recipe = POLYESTER if kind == "step growth" else templates.living(STYRENE, architecture=kind)
    ensemble = make_ensemble(recipe, ASKED, 2000, seed=1)
    graphs, targets = ensemble.graphs, ensemble.targets
    assert graphs.mass.mean() == pytest.approx(30_000, rel=0.02)
    assert (graphs.mass**2).sum() / graphs.mass.sum() == pytest.approx(54_000, rel=0.03)
    assert (abs(graphs.mass - targets) <= np.maximum(0.01 * targets, 104.152)).all()
    assert graphs.mass == pytest.approx(graphs.composition @ recipe.compiled.masses)
    if kind != "step growth":
        assert_architecture(graphs, kind)
    assert sum(run["graphs"] for run in ensemble.report["runs"]) == 2000
    assert ensemble.report["fits"] <= 3


def test_each_graph_is_used_once_and_comes_from_the_parameters_that_it_records():
    ensemble = make_ensemble(
        templates.living([STYRENE, ISOPRENE]), LogNormal(2e4, 2e4), 300, seed=1
    )
    assert len({graph.node_species.tobytes() for graph in ensemble.graphs}) == 300
    for graph in ensemble.graphs:
        drawn = json.loads(graph.labels["parameters"])
        assert isinstance(drawn["species.initiator.count"], int)
        assert len(graph) == pytest.approx(
            1e4 * drawn["reactor_scale"] / drawn["species.initiator.count"], rel=0.35
        )


def test_a_bimodal_curve_keeps_both_peaks():
    blend = Mixture([LogNormal(1e4, 1.05e4), LogNormal(1e5, 1.05e5)], [0.5, 0.5])
    ensemble = make_ensemble(LINEAR, blend, 1000, seed=1)
    masses = ensemble.graphs.mass
    assert masses[masses < 25_000].sum() / masses.sum() == pytest.approx(0.5, abs=0.02)
    assert not ((masses > 25_000) & (masses < 40_000)).any()
    for axes, weights in zip(plots.overlay(ensemble).axes, (masses**0, masses), strict=True):
        share = weights[masses < 30_000].sum() / weights.sum()
        heights, edges, _ = axes.patches[0].get_data()
        bars = heights * np.diff(np.log10(edges))
        assert bars[edges[:-1] < 30_000].sum() == pytest.approx(share)
        at, asked = axes.lines[0].get_data()
        area = np.trapezoid(asked[at < 30_000], np.log10(at[at < 30_000]))
        assert area == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize("search", ["botorch", "sobol"])
def test_one_seed_gives_one_ensemble_and_torchs_state_is_untouched(search):
    state = torch.get_rng_state()
    first, again, other = (make_ensemble(LINEAR, ASKED, 200, s, search=search) for s in (1, 1, 2))
    assert_same_graphs(first.graphs, again.graphs)
    assert first.report == again.report != other.report
    assert (first.report["fits"] > 0) == (search == "botorch")
    assert torch.equal(state, torch.get_rng_state())


def test_the_search_stops_as_soon_as_the_targets_are_covered():
    assert make_ensemble(POLYESTER, LogNormal(1000, 1200), 10, seed=1).report["trials"] < 8


def test_a_tolerance_of_the_users_own():
    ensemble = make_ensemble(LINEAR, LogNormal(2e5, 2.2e5), 50, seed=1, tolerance=0.001)
    assert abs(ensemble.graphs.mass / ensemble.targets - 1).max() <= 0.001


def test_targets_below_the_smallest_molecule_take_it_and_are_counted():
    ensemble = make_ensemble(
        templates.living(STYRENE, architecture="star"), SchulzZimm(3000, 6000), 500, 1
    )
    smallest = 68.119 + 4 * 104.152
    too_small = ensemble.targets < smallest - 104.11
    assert ensemble.report["below_smallest"] == too_small.sum() > 30
    assert ensemble.graphs.mass[too_small] == pytest.approx(smallest)
    assert "took the smallest molecule" in repr(ensemble)


@pytest.mark.parametrize(
    ("recipe", "asked", "advice"),
    [
        (LINEAR, LogNormal(3e6, 6e6), "widen its"),
        (Recipe.load("living"), ASKED, "give it a"),
        # Light chains exist here, but not within the range: they are not the smallest molecule's.
        (
            LINEAR.replace({"search": {"species.initiator.count": [50, 100]}}),
            LogNormal(3e3, 4e3),
            "widen its",
        ),
    ],
)
def test_targets_out_of_reach_are_refused_with_the_range(recipe, asked, advice, tmp_path):
    with pytest.raises(
        SimulationError, match=rf"out of its reach.*molecules from [\d,]+ to.*{advice}"
    ):
        make_ensemble(recipe, asked, 30, seed=1, out=tmp_path / "set")
    assert not (tmp_path / "set").exists()


@pytest.mark.parametrize("by", ["number", "weight"])
def test_it_is_stored_as_a_data_set_with_its_distribution_and_targets(by, tmp_path):
    ensemble = make_ensemble(LINEAR, ASKED, 100, by=by, out=tmp_path)
    stored = polysim.open(tmp_path)
    assert_same_graphs(stored[:], ensemble.graphs)
    np.testing.assert_array_equal(stored.column("target"), ensemble.targets)
    assert stored.manifest.ensemble.distribution == {
        "kind": "log-normal",
        "mn": 30_000,
        "mw": 54_000,
    }
    for view in (stored, stored[:], ensemble):
        averages = view.summary().polymer
        assert (averages.mn, averages.mw) == pytest.approx((30_000, 54_000), rel=0.01)
    table = stored.mass_distribution(300)
    assert table["mass"] @ table["weight_fraction"] == pytest.approx(54_000, rel=0.01)

    whole = contents(tmp_path)
    with pytest.raises(PolysimError, match="other target masses"):
        make_ensemble(LINEAR, SchulzZimm(30_000, 54_000), 100, by=by, out=tmp_path)
    with pytest.raises(PolysimError, match="other target masses"):
        polysim.write(LINEAR, tmp_path, 100)
    (tmp_path / "shard-000000.arrow").unlink()
    make_ensemble(LINEAR, ASKED, 100, by=by, out=tmp_path)
    assert contents(tmp_path) == whole


def test_the_space_keeps_counts_whole_and_rates_on_a_log_scale():
    ranges = {"feeds.0.add.isoprene": [100, 10_000], "reactions.1.rate": [1, 100]}
    _, values, _ = Space(Recipe.load("diblock").replace({"search": ranges})).realize(
        [0.51, 0.5], True
    )
    assert values == {"feeds.0.add.isoprene": 1047, "reactions.1.rate": 10}


def test_optimize_meets_two_targets():
    ranges = {"species.alkyl_halide.count": [20, 2000], "reactions.deactivation.rate": [3, 300]}
    best = optimize(templates.atrp(STYRENE).replace({"search": ranges}), 20_000, 1.2, seed=1)
    averages = (
        polysim.Graphs.gather(list(polysim.generate(best.recipe, 20_000, 5))).summary().polymer
    )
    assert (averages.mn, averages.dispersity) == pytest.approx((20_000, 1.2), rel=0.02)


def test_optimize_refuses_what_cannot_be_reached():
    with pytest.raises(SimulationError, match="out of its reach; the nearest was Mn"):
        optimize(POLYESTER, 1e6, seed=1)
    with pytest.raises(PolysimError, match="nothing to vary"):
        optimize("living", 1e4)


def test_the_commands(tmp_path):
    def run(*arguments):
        return run_command(*arguments, cwd=tmp_path)

    template = ("--monomers", STYRENE, "--architecture", "star", "--search", "sobol")
    asked = ("--mn", 20_000, "--distribution", "poisson", "--graphs", 40, "--out", "set")
    report = json.loads(run("ensemble", *template, *asked, "--json").stdout)
    assert report["achieved"]["mn"] == pytest.approx(20_000, rel=0.01)
    assert json.loads(run("inspect", "set", "--json").stdout)["mn"] == report["achieved"]["mn"]

    LINEAR.save(tmp_path / "r.toml")
    assert run("optimize", "r.toml", "--mn", 30_000, "--out", "best.toml").returncode == 0
    assert polysim.simulate(tmp_path / "best.toml", 1).summary().polymer.mn == pytest.approx(
        30_000, rel=0.02
    )
    wrong = run("ensemble", "r.toml", "--mn", 3e4, "--mw", 2e4, "--graphs", 5, "--out", "x")
    assert wrong.returncode == 1 and "is below Mn" in wrong.stderr
