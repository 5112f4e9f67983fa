"""The radius of gyration, and what bears load in a gel."""

import networkx
import numpy as np
import pytest
from scipy.sparse.csgraph import laplacian

import polysim
import polysim.gcn
from helpers import STYRENE
from polysim import Graphs, Recipe, templates
from polysim.graphs import SpeciesTable


def graphs_of(*networks):
    edges = [np.array(list(network.edges()), np.int32) for network in networks]
    nodes = np.cumsum([0, *map(len, networks)])
    columns = (
        np.zeros(nodes[-1], np.uint16),
        nodes,
        np.concatenate(edges),
        np.cumsum([0, *map(len, edges)]),
        100.0 * np.diff(nodes),
    )
    return Graphs(columns, SpeciesTable(("unit",), (None,), (100.0,)))


def by_eigenvalues(graph):
    modes = np.linalg.eigvalsh(laplacian(graph.to_scipy().toarray().astype(float)))
    return (1 / modes[1:]).sum() / len(graph)


def test_chains_rings_and_stars_have_their_textbook_sizes():
    chain, ring = graphs_of(networkx.path_graph(50), networkx.cycle_graph(50)).rg2
    assert chain == pytest.approx((50**2 - 1) / 300) and ring == pytest.approx(chain / 2)
    assert graphs_of(networkx.MultiGraph([(0, 1), (0, 1)])).rg2 == pytest.approx(1 / 8)
    for arms, g in ((3, 0.778), (4, 0.625), (6, 0.444)):
        recipe = templates.living(STYRENE, architecture="star", arms=arms, length=arms * 20_000)
        assert polysim.simulate(recipe, 1).graphs.g_factor == pytest.approx(g, abs=1e-3)


@pytest.mark.parametrize(
    "recipe",
    [
        *(
            templates.living([STYRENE, "*CCO*"], architecture=shape, length=60, chains=30)
            for shape in ("linear", "star", "branched", "comb", "cyclic", "dendrimer")
        ),
        templates.living(
            STYRENE, architecture="crosslinked", length=30, crosslinker=0.05, chains=30
        ),
        templates.free_radical(STYRENE, length=30, chains=500),
        Recipe.load("network").scaled(0.1),
        Recipe.load("tetra_peg").scaled(0.004),
    ],
    ids=lambda recipe: recipe.name,
)
def test_sizes_are_those_of_the_rouse_modes(recipe):
    graphs = polysim.simulate(recipe, 1).graphs
    graphs = graphs[np.argsort(-graphs.cycle_rank)[:30]]
    sizes = graphs.rg2  # from the stretches, where there are any
    assert sizes == pytest.approx([by_eigenvalues(graph) for graph in graphs], rel=1e-9)
    assert Graphs(graphs.columns, graphs.species_table).rg2 == pytest.approx(sizes, rel=1e-9)


def test_a_large_gel_is_sampled_within_two_percent():
    gels = polysim.simulate(Recipe.load("tetra_peg").scaled(0.02), 1).graphs
    mesh = networkx.convert_node_labels_to_integers(networkx.grid_graph([30, 7, 7]))
    for graphs in (gels[gels.is_gel], graphs_of(mesh)):
        assert graphs.rg2[0] == pytest.approx(by_eigenvalues(graphs[0]), rel=0.02)


def test_only_what_is_held_at_both_ends_bears_load():
    network = networkx.MultiGraph(networkx.complete_graph(4))
    networkx.add_path(network, [0, 4, 1])  # doubles a strand
    networkx.add_path(network, [2, 5, 6])  # dangles
    networkx.add_path(network, [3, 7, 8, 9, 7])  # a loop on a stalk
    gel, chain = zip(*graphs_of(network, networkx.path_graph(5)).elasticity, strict=True)
    each = 8.314462618 * 298.15 * 1e6 / 1000
    assert gel == pytest.approx((7, 0.5, 2, 3 * each, 7 * each))
    assert chain == (0, 1, 0, 0, 0)


def test_a_gel_follows_miller_and_macosko():
    recipe = Recipe.load("network").scaled(100)
    graphs = polysim.simulate(recipe, 1).graphs
    gel = graphs[graphs.is_gel]
    charged = next(s.count for s in recipe.spec.species.values() if len(s.all_sites) == 3)
    finite = (1 - 0.8**2) / 0.8**2  # that an arm leads to no gel
    junctions = (1 - finite) ** 3
    assert junctions / 2 == pytest.approx(0.04187, abs=1e-5)
    assert gel.cycle_rank[0] / charged == pytest.approx(junctions / 2, rel=0.02)
    found = gel.elasticity
    assert found.active_strands[0] / charged == pytest.approx(1.5 * junctions, rel=0.02)
    assert found.phantom_modulus[0] == pytest.approx(found.affine_modulus[0] / 3)
    assert found.loops[0] < 10


def test_sizes_are_columns_and_labels(tmp_path):
    stored = polysim.write("network", tmp_path / "set", 3000, 1)
    table, graphs = stored.table(), stored[:]
    assert table["rg2"].tolist() == graphs.rg2.tolist()
    assert (table["active_strands"] > 0).tolist() == graphs.is_gel.tolist()
    batch = graphs.to_pyg(labels=["g_factor", "dangling_share"])
    assert batch.y.numpy() == pytest.approx(graphs.g_factor)
    assert batch.dangling_share.numpy() == pytest.approx(table["dangling_share"].to_numpy())


def test_a_network_learns_sizes_from_a_library(tmp_path):
    stored = polysim.write("library", tmp_path / "set", 4000, 1)
    model = polysim.gcn.train(stored, "g_factor", epochs=15, members=1, features="random", seed=1)
    truth = stored.table().groupby(["recipe", "draw"], sort=False)["g_factor"].mean()
    assert np.corrcoef(model.predict(stored)["g_factor_pred"], truth)[0, 1] > 0.8
