"""Each graph's free sites, and the groups that they carry."""

import numpy as np
import pytest

import polysim
from helpers import forced, invoke, joined, path_shares, reaction, recipe, species
from polysim import PolysimError, Recipe
from small_systems import SMALL, WAYS, WITH_LAWS

SLEEPY = {
    "sites": {"off": {"mass": 80}, "h": {"mass": 3}},
    "species": {"i": species(3, "off"), "m": species(12, dormant=["h", "t"])},
    "reactions": [
        reaction("off", rate=300, becomes=["r"]),
        reaction("r", rate=1000, becomes=["off"]),
        reaction("r", "h", rate=0.05, activation_map={"t": "r"}),
    ],
    "stop": {"time": 10},
}


def with_groups(data):
    sites = Recipe.from_dict(data).spec.site_types
    return Recipe.from_dict(data | {"sites": {s: {"mass": 2**i} for i, s in enumerate(sites)}})


def assert_weighed(graphs, groups):
    carried = sum(mass * graphs.free_sites[site] for site, mass in groups.items())
    np.testing.assert_allclose(graphs.mass, 100 * graphs.units + carried, rtol=1e-12)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", [*SMALL, *WITH_LAWS])
def test_a_molecule_weighs_its_units_and_its_groups(name, way):
    system = with_groups((SMALL | WITH_LAWS)[name])
    method, limits = WAYS[way]
    for result in forced(system, range(20), method, **limits):
        assert_weighed(result.graphs, system.compiled.groups)
        for site, count in result.free_sites.items():
            assert result.graphs.free_sites[site].sum() <= count


def test_a_chain_that_is_awake_for_a_moment_has_lost_its_group():
    """Such cycles are skipped, and a stop or a look may fall into the middle of one."""
    system = Recipe.from_dict(SLEEPY)
    results = forced(system, range(300), "leaps", times=[10])
    assert path_shares(results)["cycles"] > 0.4
    whole = [result for result in results if len(result) == 3]
    assert sum(result.free_sites["r"] > 0 for result in whole) > 30
    for result in whole:
        assert result.graphs.free_sites["r"].sum() == result.free_sites["r"]
        assert result.series["mn"][0] == pytest.approx(result.graphs.mass.mean(), rel=1e-12)
    for result in results:
        everything = result.summary().with_unreacted.mn
        assert result.series["mn_with_unreacted"][0] == pytest.approx(everything, rel=1e-12)


@pytest.fixture(scope="module")
def raft():
    return polysim.simulate(
        Recipe.load("raft_acrylate").replace({"reactor.molecules": 3 * 10**7}), 1
    )


def test_a_raft_chain_weighs_the_ends_that_it_has(raft):
    living, dead = raft.split_by("capped")
    assert len(living) + len(dead) == len(raft) and (dead.free_sites["capped"] == 0).all()
    counts = dict(zip(raft.species, living.composition.T, strict=True))
    ends = living.mass - 128.171 * counts["acrylate"]
    np.testing.assert_allclose(ends[counts["fragment"] == 1], 345.6, atol=0.02)
    np.testing.assert_allclose(ends[counts["agent"] == 1], 364.6, atol=0.02)
    with pytest.raises(PolysimError, match='did you mean "capped"'):
        raft.split_by("caped")


@pytest.mark.parametrize("name", ["atrp", "network", "library"])
def test_free_sites_are_kept_on_disk_and_through_selections(name, tmp_path):
    made = joined(polysim.generate(name, 700, 1))
    stored = polysim.write(name, tmp_path / "set", 700, seed=1)
    assert made.carried_sites and set(stored.carried_sites) == set(made.carried_sites)
    for site in made.carried_sites:
        counts = made.free_sites[site]
        np.testing.assert_array_equal(stored.free_sites[site], counts)
        np.testing.assert_array_equal(stored[[650, 3]].free_sites[site], counts[[650, 3]])
        np.testing.assert_array_equal(stored.table()[f"free_{site}"], counts)
        assert stored[5].free_sites.get(site, 0) == counts[5]
        assert len(stored.split_by(site)[0]) == np.count_nonzero(counts)


def test_a_network_has_as_many_free_sites_as_its_bonds_leave():
    graphs = polysim.simulate("network", 1).graphs
    first, second = (graphs.free_sites[site] for site in graphs.carried_sites)
    np.testing.assert_array_equal(first + graphs.bonds, 3 * graphs.composition[:, 0])
    np.testing.assert_array_equal(second + graphs.bonds, 2 * graphs.composition[:, 1])


def test_commands_split_their_averages_by_a_site(tmp_path):
    system = recipe(
        {"i": species(400, "r"), "m": species(40_000, dormant=["h", "t"])},
        reaction("r", "h", activation_map={"t": "r"}),
        reaction("r", rate=300, becomes=[""]),
        stop={"conversion": 0.5, "of": ["h"]},
    )
    system.save(path := tmp_path / "r.toml")
    living, dead = polysim.simulate(system, 1).split_by("r")
    split = invoke("simulate", path, "--seed", 1, "--by-site", "r")["by_site"]
    assert split["with"]["mn"] == pytest.approx(living.mass.mean())
    assert split["without"]["graphs"] == len(dead) > 0
    assert split["with"]["mn"] > 1.5 * split["without"]["mn"]
    polysim.write(system, tmp_path / "set", len(living) + len(dead), seed=1)
    assert invoke("inspect", tmp_path / "set", "--by-site", "r")["by_site"] == split

    figure = polysim.plots.mass_distribution(polysim.open(tmp_path / "set"), by_site="r")
    areas = [
        np.trapezoid(curve.get_ydata(), np.log10(curve.get_xdata()))
        for curve in figure.axes[0].lines[:3]
    ]
    share = living.mass.sum() / (living.mass.sum() + dead.mass.sum())
    assert areas == pytest.approx([1, share, 1 - share])
