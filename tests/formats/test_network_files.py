"""Networks that the release stored."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch

import polysim
from polysim import gcn, practice
from polysim.learning.model_files import Format
from polysim.schemas import Schema

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DEEP = Path(__file__).parents[1] / "data/gcn-v1-deep"


def test_format_1_still_opens():
    """The table has the mean and the scatter that its own release gave over 200 seeds."""
    folder = Path(__file__).parents[1] / "data/gcn-v1"
    expected, model = pd.read_csv(folder.with_suffix(".csv")), gcn.Model.load(folder)
    about, found = model.description, []
    for seed in range(16):
        settings = about.settings.model_copy(update={"seed": seed})
        model.description = about.model_copy(update={"settings": settings})
        found.append(model.predict(expected)[["tg_K_pred", "tg_K_std"]])
    miss = np.mean(found, axis=0) - expected[["pred", "std"]].to_numpy()
    assert (abs(miss) < expected[["pred_scatter", "std_scatter"]].to_numpy()).all()


def test_descriptors_are_those_that_format_1_was_trained_on():
    vector = polysim.features.featurizer()(["*CC(*)(C)C(=O)Oc1ccccc1"])[0].astype(float)
    assert vector @ np.cos(np.arange(len(vector))) == pytest.approx(0.8875399, abs=1e-3)
    assert not vector[2546:].any()


def test_two_members_of_two_blocks_keep_their_numbers_and_their_classes(tmp_path):
    """The table is the release's own, for chains that leave chance next to nothing to decide."""
    expected = pd.read_csv(DEEP.with_suffix(".csv"))
    gcn.Model.load(DEEP).save(tmp_path / "again")
    rows = practice.samples(8).assign(T=10, state=["glass", "rubber"] * 4)
    tuned = gcn.train(rows, ["state", "tg_K"], base=DEEP, epochs=1, learning_rate=1e-9)
    for model in (gcn.Model.load(DEEP), gcn.Model.load(tmp_path / "again"), tuned):
        found = model.predict(expected)
        assert (abs(found["tg_K_pred"] - expected["pred"]) < 0.05 * expected["std"]).all()
        np.testing.assert_allclose(found["state_p_glass"], expected["glass"], atol=0.003)
        assert model is tuned or np.allclose(found["tg_K_std"], expected["std"], rtol=0.01)


def test_a_network_on_descriptors_gives_the_columns_for_stereocentres_no_weight(tmp_path):
    stored = json.loads((DEEP / "model.json").read_text())["model"]
    stored["featurizer"] |= {"kind": "rdkit", "probe": None}
    tensors = safetensors.torch.load_file(next(DEEP.glob("*.safetensors")))
    for name in tensors:
        if name.endswith(("unit_centre", "unit_scale", "unit_encoder.0.weight")):
            tensors[name] = torch.cat([tensors[name]] * 80, -1)[..., :2546]

    class Version1(Schema):
        def model_dump(self, mode):
            return stored

    Format("polysim graph network", Version1).save(tmp_path / "old", Version1(), tensors)
    units = ["*CC(*)(C)C(=O)OC", "*C[C@](*)(C)C(=O)OC", "*CC*"]
    found = gcn.Model.load(tmp_path / "old").predict(pd.DataFrame({"psmiles": units, "T": 0}))
    atactic, isotactic, other = found["tg_K_pred"]
    assert atactic == pytest.approx(isotactic) != other and "tacticity" in found["state_flag"][1]
