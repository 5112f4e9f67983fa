"""What the network makes of a graph before it reads any condition."""

import numpy as np
import pandas as pd
import pytest
import torch

from helpers import ACRYLATE, STYRENE
from polysim import gcn, practice
from polysim.gcn.nn.devices import seeded
from polysim.gcn.nn.network import Network

pytestmark = pytest.mark.filterwarnings("ignore:.*rows? ha")
QUICK = {"width": 16, "epochs": 1, "members": 2, "graphs": 4, "kernel_share": 0}


@pytest.fixture(scope="module")
def model():
    rows = practice.samples(60).assign(solvent=["CCO", "CCCCCC", "ClCCl"] * 20)
    return gcn.train(rows, "tg_K", context="solvent", **QUICK)


def batch_of(model, table):
    batcher = model.batcher(model.read(table.assign(mn=1e6, dispersity=1.1, solvent="CCO")), "cpu")
    return batcher(batcher.offsets[:-1])


def test_the_contrast_grows_in_proportion_to_a_trace_and_leaves_homopolymers_alone(model):
    pair = {"psmiles_1": STYRENE, "psmiles_2": ACRYLATE, "sequence": "block"}
    rows = [pair | {"wt_2": share} for share in (0.01, 0.02, 0.5)]
    lone = {"psmiles_1": STYRENE, "initiator_smiles": "*CCCC"}
    batch, network = batch_of(model, pd.DataFrame([*rows, lone])), model.network
    assert network.contrast.any()
    without = batch._replace(node_share=0 * batch.node_share)
    moved = (network.encode(batch).state - network.encode(without).state).norm(dim=(0, 2)).detach()
    np.testing.assert_allclose(
        moved / moved[2], [4 * w * (1 - w) for w in (0.01, 0.02, 0.5, 0)], 0.2
    )


def test_dropout_hides_a_graphs_polymer_and_solvent_together_and_only_in_training(model):
    batch, network = batch_of(model, pd.DataFrame({"psmiles": [STYRENE] * 500})), model.network
    assert network.encode(batch, True).state.any(-1).all()
    with seeded(0):
        found = network.train().encode(batch, True)
    network.eval()
    is_hidden = ~found.state.any(-1)
    assert is_hidden.float().mean() == pytest.approx(1 / 7, abs=0.03)
    assert torch.equal((found.conditions == network.runs(3 * batch.runs)).all(-1), is_hidden)


@pytest.mark.parametrize(("kinds", "step", "hides"), [(4, 1, True), (4, 0, False), (8, 1, False)])
def test_chemistry_is_hidden_only_if_it_repeats_under_conditions(kinds, step, hides, monkeypatch):
    asked, encode = [], Network.encode
    monkeypatch.setattr(Network, "encode", lambda *given: asked.extend(given[2:]) or encode(*given))
    units = [f"*CC(*)C{'C' * (row % kinds)}" for row in range(8)]
    masses = 1e4 * (1 + step * np.arange(8))
    gcn.train(pd.DataFrame({"psmiles": units, "mn": masses, "y": range(8)}), "y", **QUICK)
    assert set(asked) == {hides}
