"""Indexing and analysis, on molecules small enough to check by hand."""

import math

import networkx
import numpy as np
import pytest

import polysim
from helpers import assert_same_graphs
from polysim import Graphs, PolysimError
from polysim.graphs import SpeciesTable

CHAIN = ([1, 2, 0, 1, 2, 1], [(2, 0), (0, 3), (3, 1), (1, 4), (4, 5)])  # I A A B B A
STAR = ([0, 1, 1, 1], [(0, 1), (0, 2), (0, 3)])
RING = ([1, 2], [(0, 1), (1, 0)])
GEL = ([2, 2], [(0, 1)] * 4)


def build(*molecules):
    nodes, edges = zip(*molecules, strict=True)
    masses = np.array([10.0, 100.0, 200.0])
    columns = (
        np.concatenate(nodes).astype(np.uint16),
        np.cumsum([0, *map(len, nodes)]),
        np.concatenate(edges).astype(np.int32),
        np.cumsum([0, *map(len, edges)]),
        np.array([masses[kinds].sum() for kinds in nodes]),
    )
    return Graphs(columns, SpeciesTable(("I", "A", "B"), (None,) * 3, tuple(masses)))


def test_indexing():
    graphs = build(CHAIN, STAR, RING, GEL)
    assert (len(graphs[-3]), graphs[1].mass, graphs[2].edges.tolist()) == (4, 310, [[0, 1], [1, 0]])
    assert_same_graphs(graphs[1:3], build(STAR, RING))
    assert np.shares_memory(graphs[1:3].edges, graphs.edges)
    assert_same_graphs(graphs[[-1, 0, 0]], build(GEL, CHAIN, CHAIN))
    assert_same_graphs(graphs[::-2], build(GEL, STAR))
    assert_same_graphs(graphs[graphs.is_gel], build(GEL))
    assert len(graphs[3:1]) == len(graphs[[]]) == 0
    for key in (4, -5, [4], [0.5], [True]):
        with pytest.raises(IndexError):
            graphs[key]


def test_measures_of_each_graph():
    graphs = build(CHAIN, STAR, RING, GEL)
    assert graphs.cycle_rank.tolist() == [0, 0, 1, 3]
    assert graphs.branch_points.tolist() == [0, 1, 0, 2]
    assert graphs.composition.tolist() == [[1, 3, 2], [1, 3, 0], [0, 1, 1], [0, 0, 2]]


def test_only_a_linear_chain_has_a_sequence():
    assert build(CHAIN)[0].sequence() == list("IAABBA")
    for molecule in (STAR, RING):
        with pytest.raises(PolysimError, match="only a linear chain"):
            build(molecule)[0].sequence()


def test_averages_are_of_the_sol():
    graphs = build(STAR, RING, GEL)
    graphs.unreacted = {"A": 2}
    summary = graphs.summary()
    assert summary.polymer.mn == 305
    assert summary.polymer.mw == pytest.approx((310**2 + 300**2) / 610)
    assert summary.polymer.mz == pytest.approx((310**3 + 300**3) / (310**2 + 300**2))
    assert summary.with_unreacted.mn == 810 / 4
    assert (summary.gel_fraction, summary.polymer.gel_fraction) == (400 / 1210, 400 / 1010)
    assert "Gel fraction" in repr(summary)


def test_a_result_with_no_graph_still_shows():
    result = polysim.simulate(polysim.Recipe.load("living").replace({"stop.events": 0}), 1)
    assert math.isnan(result.summary().polymer.mn)
    assert result.to_dict()["mn"] is None
    assert "no molecules" in repr(result)
    assert result.structure().composition == {}


def test_structure():
    structure = build(CHAIN, STAR).structure()
    assert structure.composition == {"I": 0.2, "A": 0.6, "B": 0.2}
    assert structure.dyads == {
        ("I", "A"): 4 / 8,
        ("A", "A"): 1 / 8,
        ("A", "B"): 2 / 8,
        ("B", "B"): 1 / 8,
    }
    assert structure.block_lengths == {"I": {1: 2}, "A": {1: 4, 2: 1}, "B": {2: 1}}
    assert structure.mean_block_length["A"] == 1.2
    assert (structure.branch_points, structure.cycle_ranks) == (1, {0: 2})


def test_the_degree_of_branching_does_not_depend_on_the_order_of_the_sites():
    recipe = polysim.templates.step_growth("*CC(C*)C*", kind="AB2", molecules=200_000)
    for sites in (["a", "b"], ["b", "a"]):
        result = polysim.simulate(recipe.replace({"reactions.0.sites": sites}), 1)
        assert result.structure().degree_of_branching == pytest.approx(0.45, abs=0.005)


def test_the_mass_distribution_gives_back_the_averages():
    result = polysim.simulate("polyester", 1)
    for unreacted, averages in enumerate(
        [result.summary().polymer, result.summary().with_unreacted]
    ):
        table = result.mass_distribution(500, unreacted=bool(unreacted))
        assert table["mass"] @ table["number_fraction"] == pytest.approx(averages.mn, rel=0.003)
        assert table["mass"] @ table["weight_fraction"] == pytest.approx(averages.mw, rel=0.003)
        assert table["dw_dlogm"] @ np.log10(table["high"] / table["low"]) == pytest.approx(1)


def test_double_edges_survive_networkx_and_scipy():
    graphs = build(STAR, RING)
    ring = graphs[1].to_networkx()
    assert (ring.number_of_edges(), dict(ring.nodes("species"))) == (2, {0: "A", 1: "B"})
    assert networkx.is_tree(graphs[0].to_networkx())
    assert graphs.to_scipy().toarray()[[0, 4]].tolist() == [[0, 1, 1, 1, 0, 0], [0, 0, 0, 0, 0, 2]]


def test_names_stay_text_in_a_notebook():
    recipe = polysim.Recipe.from_dict(polysim.Recipe.load("living").to_dict(), "<b>x")
    page = polysim.simulate(recipe, 1)._repr_html_()
    assert "&lt;b&gt;x" in page and "<b>" not in page
