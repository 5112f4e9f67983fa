import json
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from helpers import STYRENE
from polysim import PolysimError
from polysim.features import canonical, describe_proteins, featurizer, read_fasta
from polysim.features.descriptors import describe
from polysim.features.encoders import Encoder
from polysim.features.featurizers import _as_psmiles
from polysim.features.proteins import VHSE
from polysim.features.segments import period_of, segment_from_text
from polysim.features.stereo import describe_centres, without_stereo
from polysim.recipe.masses import read_smiles

SAME = [
    ["*CCO*", "*COC*", "[*]OCC[*]", "*CCOCCO*", "[1*]CCO[2*]", "[*:1]CCO[*:2]"],
    ["*C*", "*CC*", "[*]C[*]"],
    [STYRENE, "*C(c1ccccc1)C*", "*CC(c1ccccc1)CC(*)c1ccccc1"],
    ["*CC=CC*", "*=CCCC=*", "*C=CCC*"],
    [r"*C/C=C\C*", r"*/C=C\CC*", r"*C/C=C\CC/C=C\C*"],
    ["*C/C=C/C*", "*CC/C=C/*"],
    ["*C#CC*", "*#CCC#*"],
    ["*O[C@@H](C)C(=O)*", "*C(=O)[C@H](C)O*", "*[C@@H](C)C(=O)O*", "*OC(=O)[C@H](C)*"],
    ["*C[C@H](C)C*", "*CC[C@H](*)C"],
    ["*C[C@]1(*)C2CC3CC1CC(C2)[C@@H]3O"],
    ["*C(=O)[C@@H](C)O*"],
    ["*C[C@H](C)C[C@@H](C)*"],
    ["*C[C@H](*)C", "*C[C@H](C)C[C@H](C)*"],
    ["*CC(*)C(=O)[O-].[Na+]", "*C(C(=O)[O-])C*.[Na+]", "[Na+].*CC(*)C(=O)[O-]"],
    [
        "*Oc1ccc(Oc2ccc(/C=N/CCCC/N=C/c3ccc(*)cc3)cc2)cc1",
        "*CC/N=C/c1ccc(Oc2ccc(Oc3ccc(/C=N/CC*)cc3)cc2)cc1",
    ],
]


@pytest.mark.parametrize("forms", SAME, ids=lambda forms: forms[0])
def test_one_polymer_has_one_key_and_one_vector(forms):
    key = canonical(forms[0])
    assert {canonical(form) for form in forms} == {key} == {canonical(key)}
    assert key.count("/") + key.count("\\") >= 2 * forms[0].count("/C=N")
    # Past the canonical form, the descriptors themselves must not depend on the cut.
    for form in forms:
        np.testing.assert_allclose(describe(form), describe(key), atol=1e-6)
    assert np.isfinite(describe(key)).all()


def test_different_polymers_have_different_keys():
    assert len({canonical(forms[0]) for forms in SAME}) == len(SAME)
    assert read_smiles(r"*C/C=C\C*").mass == read_smiles("*C/C=C/C*").mass


def test_cis_and_trans_have_different_vectors():
    assert abs(describe(r"*C/C=C\C*") - describe("*C/C=C/C*")).max() > 0.1


PIECES = ["C", "O", "C(C)", "C(=O)", "c1ccc(cc1)", "c1cccc(c1)", "N(C)", "[Si](C)(C)", "C(F)(F)"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=6), st.integers(0, 5), st.integers(1, 3)
)
def test_no_cut_direction_or_multiple_changes_the_key(pieces, shift, times):
    turned = (pieces[shift:] + pieces[:shift])[::-1] * times
    assert canonical(f"*{''.join(pieces)}*") == canonical(f"*{''.join(turned)}*")


def test_a_segment_knows_backbone_from_side_chain():
    def depths(smiles):
        segment = segment_from_text(period_of(smiles))
        return sorted(segment.depth[atom] for atom in segment.own)

    assert depths(STYRENE) == [0, 0, 1, 2, 2, 3, 3, 4]
    assert depths("*Oc1ccc(*)cc1C") == [0] * 7 + [1]


@pytest.mark.parametrize(
    ("smiles", "cause"),
    [
        ("[*]C(C)C[*](c1ccccc1)", "exactly one neighbour"),
        ("*CC=*", "different order"),
        ("*C.C*", "no chain of bonds"),
        ("*CC(*", "not a valid SMILES"),
        (f"*{'C' * 1500}*", "1,000 atoms"),
    ],
)
def test_bad_units_are_refused(smiles, cause):
    with pytest.raises(PolysimError, match=cause):
        canonical(smiles)


@pytest.mark.parametrize("source", ["rdkit", "random"])
def test_featurizers_declare_their_size_and_take_any_unit(source):
    features = featurizer(source)
    vectors = features(["*CCO*", "*COC*", "*C(C)CC", "CCO", "*CC(*)c1ccc(C*)cc1", "*[Ge](*)(C)C"])
    assert vectors.shape == (6, features.size) and np.isfinite(vectors).all()
    assert (vectors[0] == vectors[1]).all() and (vectors[0] != vectors[2]).any()


def test_own_vectors_are_found_by_polymer(tmp_path):
    (tmp_path / "v.csv").write_text("PSMILES;a;b\n*CCO*;0,5;2\n*C*;1,5;-1\n")
    assert featurizer(tmp_path / "v.csv")(["*CC*", "*COC*"]).tolist() == [[1.5, -1], [0.5, 2]]
    with pytest.raises(PolysimError, match="not among the given vectors"):
        featurizer({"*C*": [1, 2]})([STYRENE])
    with pytest.raises(PolysimError, match="another vector"):
        featurizer({"*C*": [1], "*CC*": [2]})


def test_an_encoder_ignores_the_batch_and_reads_long_strings_whole(encoder):
    model = Encoder(encoder)
    short, long = "[*]CC[*]", "C O " * 600
    np.testing.assert_allclose(model([short, long])[0], model([short])[0], atol=1e-5)
    assert abs(model([long + "N " * 200]) - model([long + "S " * 200])).max() > 1e-3


def test_a_missing_encoder_is_named(tmp_path):
    with pytest.raises(PolysimError, match="cannot be loaded as an encoder"):
        featurizer(tmp_path)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_fasta_as_people_save_it(tmp_path, end):
    lines = ["\ufeffMy proteins", "", ">Protéine first one", "ac d", "", "E*", ">B", "GGX"]
    (tmp_path / "é.fasta").write_bytes(end.join(lines).encode())
    assert read_fasta(tmp_path / "é.fasta") == {"Protéine": "ACDE", "B": "GGX"}
    table = describe_proteins(tmp_path / "é.fasta")
    np.testing.assert_allclose(table.loc["B"], VHSE["G"])
    assert table.loc["Protéine", "VHSE1"] == pytest.approx((0.15 + 0.18 - 1.15 - 1.18) / 4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (">A\nAC!D", "line 2: '!'"),
        (">A\nAC\n>a\nDD", "line 3: .* twice"),
        (">A\n>B\nAC", 'line 1: "A" has no sequence'),
        ("A" * 60 + "\n>B\nAC", "line 1: a sequence comes before"),
        ("", "0 >name lines"),
    ],
)
def test_bad_fasta(tmp_path, text, cause):
    (tmp_path / "p.fasta").write_text(text)
    with pytest.raises(PolysimError, match=f"p.fasta: .*{cause}"):
        read_fasta(tmp_path / "p.fasta")


def test_vhse_scales_are_centred():
    """They are principal components. With leucine's VHSE3 at 0.36, that one is not."""
    assert VHSE["L"][2] == 0.26
    assert abs(np.sum([*VHSE.values()], axis=0)).max() < 0.05


def test_dna_is_no_protein(tmp_path):
    path = tmp_path / "p.fasta"
    path.write_text(
        ">1ABC_1|Chains A, C|Alpha|Homo sapiens\nVLSPADK\n>1ABC_2|Chain B\nCGCGAATTCGCG"
    )
    with pytest.warns(UserWarning, match='"1ABC_2" is DNA or RNA'):
        assert read_fasta(path) == {"1ABC_1": "VLSPADK"}
    path.write_text(">silk\nGAGAGAGAGAGAGAGA\n>gene\nAUGGCCAUUGUAAUGGGCCGCUGA")
    with pytest.raises(PolysimError, match='line 3: "gene" is DNA or RNA'):
        read_fasta(path)
    with pytest.raises(PolysimError, match="is DNA or RNA"):
        describe_proteins({"gene": "atggccattgtaatg"})


def test_a_proteins_embedding_is_the_mean_over_its_residues(encoder):
    import torch

    model = Encoder(encoder, with_special=False)
    with torch.no_grad():
        states = model._model(**model._tokenizer("M K V L", return_tensors="pt"))[0][0]
    np.testing.assert_allclose(model(["M K V L", "A"])[0], states[1:-1].mean(0), atol=1e-4)


def test_encoders_that_lose_part_of_a_unit_are_refused(encoder, uncased_encoder):
    with pytest.raises(PolysimError, match="ignores case"):
        featurizer(uncased_encoder)
    with pytest.raises(PolysimError, match="unknown token"):
        featurizer(encoder).check(f"*CC(*){'C' * 120}O")


def test_psmiles_for_an_encoder_are_valid():
    text = _as_psmiles(canonical("*[Ge](*)(C)C"))
    assert text.count("[*]") == 2 and canonical(text) == canonical("*[Ge](*)(C)C")


STEREOISOMERS = [
    ["*CC(*)C", "*C[C@H](*)C", "*C[C@H](C)C[C@H](*)C", "*C[C@H](C)CC(*)C"],
    ["*OC(C)C(*)=O", "*O[C@@H](C)C(*)=O", "*O[C@H](C)C(*)=O", "*O[C@H](C)C(=O)O[C@@H](C)C(*)=O"],
    ["*O[C@@H]1O[C@H](CO)[C@@H](*)[C@H](O)[C@H]1O", "*O[C@H]1O[C@H](CO)[C@@H](*)[C@H](O)[C@H]1O"],
    ["*OC1CCC(*)CC1", "*O[C@H]1CC[C@H](*)CC1", "*O[C@H]1CC[C@@H](*)CC1"],
    ["*C(*)C", "*[C@H](*)C", "*[C@H](C)[C@H](*)C"],
    ["*CC(*)OC(C)CC", "*CC(*)O[C@H](C)CC", "*CC(*)O[C@@H](C)CC"],
]


@pytest.mark.parametrize("forms", STEREOISOMERS, ids=lambda forms: forms[0])
def test_stereoisomers_have_different_vectors(forms):
    assert pdist(featurizer()(forms)).min() > 0.1
    assert len({without_stereo(canonical(form)) for form in forms}) == 1


def test_tacticity_has_the_same_columns_in_any_polymer():
    def meso_and_racemo(smiles):
        return list(describe_centres(smiles)[2:4])

    assert meso_and_racemo("*C[C@H](*)Cl") == meso_and_racemo("*C[C@](*)(C)C(=O)OC") == [2, 0]
    assert meso_and_racemo("*C[C@H](C)C[C@H](*)C") == [0, 2]


def test_the_environment_cannot_change_the_features():
    units = [r"*C/C=C\C*", "*C/C=C/C*", "*C[C@H](*)C"]
    code = f"from polysim.features import featurizer; print(featurizer()({units}).tolist())"
    other = os.environ | {"RDK_USE_LEGACY_STEREO_PERCEPTION": "0"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=other)
    assert json.loads(printed) == featurizer()(units).tolist()
