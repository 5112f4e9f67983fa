"""Copolymers that are dealt onto a homopolymer's graphs, against the engine's own."""

import numpy as np
import pandas as pd
import pytest

import polysim
from helpers import AGREES, DISAGREES, ISOPRENE, STYRENE, two_samples
from polysim.gcn.data import pools
from problems import problem_of


def traits(graphs):
    """For each graph, its units of the second monomer and its bonds between the two."""
    for graph in graphs:
        is_second = graph.node_species == len(graph.species) - 1
        yield int(is_second.sum()), int(np.diff(is_second[graph.edges]).sum())


@pytest.mark.parametrize(
    ("architecture", "sequence"), [("linear", "random"), ("star", "random"), ("linear", "block")]
)
def test_dealt_copolymers_are_those_that_a_reactor_makes(architecture, sequence):
    def from_a_reactor(share):
        kind = {"architecture": architecture, "sequence": sequence}
        recipe = polysim.templates.living(
            [STYRENE, ISOPRENE], length=20, composition=share, chains=12_000, **kind
        )
        graphs = polysim.simulate(recipe, 1).graphs
        return list(traits(graphs[graphs.units == size]))

    row = {"psmiles_1": STYRENE, "fraction_1": 0.7, "psmiles_2": ISOPRENE, "fraction_2": 0.3}
    row |= {"mn": 20 * (0.7 * 104.15 + 0.3 * 68.12), "dispersity": 1, "y": 1}
    table = pd.DataFrame([row] * 4).assign(architecture=architecture, sequence=sequence)
    samples = problem_of(table, "y", features="random", graphs=1000).samples
    species = polysim.graphs.SpeciesTable(*[("first", "a", "b")] * 2, (1, 1, 1))
    graphs = polysim.Graphs(samples.spelled([0]), species)
    (size,) = set(graphs.units)
    ours = list(traits(graphs))
    assert two_samples(ours, from_a_reactor(0.7)) > AGREES
    assert two_samples(ours, from_a_reactor(0.64)) < DISAGREES


def test_many_compositions_share_a_few_reactors(monkeypatch):
    runs, run = [], pools.run_reactors
    monkeypatch.setattr(pools, "run_reactors", lambda *a: runs.append(a) or run(*a))
    shares = np.linspace(0.05, 0.95, 91)
    table = pd.DataFrame({"psmiles": f"{STYRENE}, {ISOPRENE}", "fraction_1": shares, "y": 1})
    samples = problem_of(table, "y", features="random").samples
    assert len(runs) < 50
    found = [np.bincount(samples.spelled([i]).node_species)[1:] for i in range(91)]
    np.testing.assert_allclose([own[0] / own.sum() for own in found], shares, atol=1e-3)


def test_a_short_chain_gets_its_own_length_and_not_a_reactors_random_one():
    shape = pools.Shape("linear", "homopolymer", (0,), (1.0,))
    made = (next(pools.from_template(shape, np.array([20.0]), seed))[1] for seed in range(10))
    assert all(abs(graphs.units[0] - 21) <= 2 for graphs in made)
