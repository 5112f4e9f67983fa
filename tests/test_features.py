import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import STYRENE
from polysim import PolysimError
from polysim.features import canonical, describe_proteins, featurizer, read_fasta
from polysim.features.descriptors import describe
from polysim.features.encoders import Encoder
from polysim.features.proteins import VHSE
from polysim.features.structure import stretch_of
from polysim.recipe.masses import read_smiles

SAME = [
    ["*CCO*", "*COC*", "[*]OCC[*]", "*CCOCCO*", "[1*]CCO[2*]", "[*:1]CCO[*:2]"],
    ["*C*", "*CC*", "[*]C[*]"],
    [STYRENE, "*C(c1ccccc1)C*", "*CC(c1ccccc1)CC(*)c1ccccc1"],
    ["*CC=CC*", "*=CCCC=*", "*C=CCC*"],
    [r"*C/C=C\C*", r"*/C=C\CC*", r"*C/C=C\CC/C=C\C*"],
    ["*C/C=C/C*", "*CC/C=C/*"],
    ["*C#CC*", "*#CCC#*"],
    ["*O[C@@H](C)C(=O)*", "*C(=O)[C@H](C)O*"],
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


def test_a_stretch_knows_backbone_from_side_chain():
    stretch = stretch_of(STYRENE)
    assert sorted(stretch.depth[stretch.own]) == [0, 0, 1, 2, 2, 3, 3, 4]
    stretch = stretch_of("*Oc1ccc(*)cc1C")
    assert sorted(stretch.depth[stretch.own]) == [0] * 7 + [1]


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
