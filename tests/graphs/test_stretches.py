"""Chains are kept as stretches, and spelled out only for whoever asks."""

import pickle

import numpy as np
import pytest

import polysim
from helpers import assert_same_graphs, joined
from polysim import Graphs, PolysimError, Recipe, templates
from polysim.graphs import storage

TWO = ["*CC(*)c1ccccc1", "*CC(C)=CC*"]


def is_spelled(graphs):
    return graphs.storage.node_species is not None, graphs.storage.edges is not None


def test_measures_and_selections_spell_nothing():
    result = polysim.simulate("free_radical", 1, conversions=[5e-4])
    graphs = result.graphs
    result.to_dict(), result.series, result.mass_distribution()
    parts = [graphs[10:500], graphs[::-7], graphs[graphs.mass > 2e5], Graphs.gather([graphs] * 2)]
    for part in (graphs, *parts):
        part.summary(), part.composition, part.units, part.is_gel, part[3].sequence()
        assert is_spelled(part) == (False, False)
    assert result.engine_bytes < graphs.total_units / 4

    assert graphs.node_species is graphs.node_species and is_spelled(graphs) == (True, False)
    assert graphs.edges is graphs.edges


@pytest.mark.parametrize("architecture", ["linear", "star", "branched", "crosslinked"])
@pytest.mark.parametrize("sequence", ["homopolymer", "block", "random"])
def test_stretches_agree_with_their_spelling(architecture, sequence):
    monomers = TWO[: 1 if sequence == "homopolymer" else 2]
    recipe = templates.living(monomers, architecture=architecture, sequence=sequence)

    def made():
        return joined(polysim.generate(recipe, 300, seed=1))

    plain = Graphs(made().columns, made().species_table)
    counts = np.zeros_like(plain.composition)
    np.add.at(counts, (plain.node_graph, plain.node_species), 1)
    np.testing.assert_array_equal(made().composition, counts)
    np.testing.assert_allclose(made().mass, counts @ plain.species_table.masses, rtol=1e-13)
    np.testing.assert_array_equal(made().branch_points, plain.branch_points)
    assert made().structure().to_dict() == plain.structure().to_dict()
    for key in (slice(17, 99), [5, 299, 5, 0], slice(0, 0)):
        assert_same_graphs(made()[key], plain[key])
    assert_same_graphs(Graphs.gather([made(), plain])[300:], plain)
    assert_same_graphs(pickle.loads(pickle.dumps(made()[17:99])), plain[17:99])
    assert made()[17].edges.tolist() == plain[17].edges.tolist()


def test_a_reactor_may_pass_two_billion_units_and_refuses_only_to_spell_them(monkeypatch):
    changes = {"species.styrene.count": 5 * 10**9, "species.initiator.count": 20}
    graphs = polysim.simulate(Recipe.load("living").replace(changes), 1).graphs
    assert graphs.composition.sum(axis=0).tolist() == [20, 5 * 10**9]
    assert graphs[10:].total_units == pytest.approx(2.5e9, rel=1e-3)
    assert 0.5 < graphs.units.std() / np.sqrt(2.5e8) < 1.6
    monkeypatch.setattr(storage, "memory_limit", lambda: 8e9)
    with pytest.raises(PolysimError, match=r"edges: its 5,000,000,000 rows would take 40 GB"):
        graphs.columns  # noqa: B018
    with pytest.raises(PolysimError, match=r"node_species: .* 10 GB of memory, and the limit is 8"):
        graphs.node_species  # noqa: B018
