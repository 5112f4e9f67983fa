"""Wrong chemistry must fail `make verify`, and the examples must give their known values."""

import dataclasses

import numpy as np
import pytest

import polysim
import verify


@pytest.mark.parametrize(
    ("theory", "change"),
    [
        (verify.poisson, {"reactions.0.rate": 1.05}),
        (verify.flory, {"reactions.0.rate": 1 / 20 * 1.05}),
        (verify.flory_stockmayer, {"species.linker.count": 315_000}),
        (verify.mayo_lewis, {"reactions.radical_A adds A.rate": 341 * 1.1}),
        (verify.steady_state, {"reactions.combination.rate": 5e7 * 1.15}),
        (verify.dead_end, {"reactions.combination.rate": 5e7 * 1.06}),
        (verify.mayo_transfer, {"reactions.transfer from radical.rate": 341 * 0.6}),
        (verify.reversible_deactivation, {"reactions.deactivation.rate": 5 * 0.75}),
        (verify.hyperbranched, {"stop.conversion": 0.88}),
    ],
)
def test_theory_holds_and_a_wrong_number_is_caught(theory, change):
    case = next(theory())
    assert [row for row in verify.judge(case, 8) if not row.passed] == []
    wrong = dataclasses.replace(case, recipe=case.recipe.replace(change))
    assert not all(row.passed for row in verify.judge(wrong, 8))


def test_polyester_as_written():
    averages = polysim.simulate("polyester", 1).summary().with_unreacted
    assert averages.mn == pytest.approx(979, rel=0.005)
    assert averages.dispersity == pytest.approx(1.9, rel=0.1)


def test_network_as_written():
    results = [polysim.simulate("network", seed) for seed in range(30)]
    assert np.mean([r.summary().gel_fraction for r in results]) == pytest.approx(0.806, abs=0.006)
    assert all(r.graphs.is_gel.sum() == 1 and r.summary().polymer.mw < 3000 for r in results)


def test_diblock_has_one_junction_in_every_chain():
    graphs = polysim.simulate("diblock", 1).graphs
    is_junction = graphs.node_species[graphs.global_edges].sum(axis=1) == 1 + 2
    assert np.add.reduceat(is_junction, graphs.edge_offsets[:-1]).tolist() == [1] * 100


def test_atrp_chains_hold_no_copper():
    result = polysim.simulate("atrp", 1)
    assert len(result.graphs) == 200
    assert result.graphs.composition.sum(axis=0).tolist() == [200, 0, 0, 10_000]
    assert result.unreacted == {"alkyl_halide": 0, "methyl_acrylate": 10_000}


def test_free_radical_memory_follows_the_chains():
    result = polysim.simulate("free_radical", 1)
    assert result.recipe.molecules == 10**10
    assert result.engine_bytes < 200 * len(result.graphs)
    assert result.time == pytest.approx(84, rel=0.04)
