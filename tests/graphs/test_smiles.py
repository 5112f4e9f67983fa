"""Whole molecules, against RDKit's reading of them and against structures written by hand."""

import numpy as np
import pytest
from rdkit import Chem
from rdkit.Chem.Descriptors import MolWt

import polysim
from helpers import STYRENE
from polysim import PolysimError, Recipe, templates

ACRYLATE, H = "*CC(*)C(=O)OC", 1.008
canonical = Chem.CanonSmiles


def graphs_of(recipe, most=25):
    graphs = polysim.simulate(recipe, 1).graphs
    return graphs[graphs.units < 3000][:most]


def chain(unit, length, initiator="*Cl"):
    recipe = templates.living(unit, length=length, chains=1, initiator=initiator)
    return polysim.simulate(recipe, 1).graphs[0].to_smiles()


@pytest.mark.parametrize(
    ("unit", "whole"),
    [
        (STYRENE, "ClCC(c1ccccc1)CC(c1ccccc1)CCc1ccccc1"),
        ("[*:2]C(C)C[*:1]", "ClCC(C)CC(C)CCC"),
        ("*C(=O)[C@H](C)O*", "ClC(=O)[C@H](C)OC(=O)[C@H](C)OC(=O)[C@H](C)O"),
        ("*C[C@H](C)O*", "ClC[C@H](C)OC[C@H](C)OC[C@H](C)O"),
        ("*C[C@@H](*)C", "ClC[C@H](C)C[C@H](C)CCC"),
        ("*C[C@H](C)C*", "ClC[C@H](C)CC[C@H](C)CCC(C)C"),
        ("*[C@H]1CC[C@@H](*)C1", "Cl[C@H]1CC[C@@H]([C@H]2CC[C@@H](C3CCCC3)C2)C1"),
        ("*C/C=C\\C*", "ClC/C=C\\CC/C=C\\CC/C=C\\C"),
        ("*/C=C/*", "Cl/C=C/C=C/C=C"),
        ("*/C=C\\*", "Cl/C=C\\C=C/C=C"),
        ("*c1ccc(*)cc1", "Clc1ccc(cc1)-c1ccc(cc1)-c1ccccc1"),
        ("*c1ccn(*)c1", "Clc1ccn(c1)-c1ccn(c1)-c1cc[nH]c1"),
        ("*O[Si](*)(C)C", "ClO[Si](C)(C)O[Si](C)(C)O[Si](C)(C)O"),
        ("*OCC(=O)*", "ClOCC(=O)OCC(=O)OCC(=O)O"),
        ("*CC(*)C(=O)[O-].[Na+]", "ClCC(C(=O)[O-])CC(C(=O)[O-])CCC(=O)[O-].[Na+].[Na+].[Na+]"),
    ],
)
def test_three_units_join_head_to_tail_with_their_stereochemistry(unit, whole):
    assert canonical(chain(unit, 3)) == canonical(whole)


def test_a_site_for_a_graft_leaves_the_stereocentre_as_it_was(capfd):
    comb = templates.living("*C[C@H](*)C", architecture="comb", initiator="*Cl", grafting=0.05)
    start = Chem.MolFromSmiles("ClC[C@@H](C)C")
    found = [g.to_rdkit().HasSubstructMatch(start, useChirality=True) for g in graphs_of(comb)]
    assert sum(found) > 20 and canonical(chain("*C[C@H](*)C", 2)) == canonical("ClC[C@@H](C)CCC")
    assert capfd.readouterr().err == ""


def test_a_backbone_needs_no_brackets():
    assert chain("*CCO*", 4) == "ClCCOCCOCCOCCO"
    assert "))" not in chain(STYRENE, 50)


def laboratory(chemistry, **more):
    return templates.laboratory("styrene", chemistry=chemistry, temperature="80C", **more)


TEMPLATES = {
    **{
        shape: lambda shape=shape: templates.living([STYRENE, ACRYLATE], architecture=shape)
        for shape in ("linear", "star", "branched", "crosslinked", "cyclic", "comb", "dendrimer")
    },
    "six arms": lambda: templates.living(STYRENE, architecture="star", arms=6),
    "free radical": lambda: templates.free_radical(STYRENE, length=50, disproportionation=0.3),
    "atrp": lambda: templates.atrp([STYRENE, ACRYLATE], reactivity_ratios=[2, 0.5], length=20),
    "raft": lambda: templates.raft(ACRYLATE, length=20),
    "laboratory": lambda: laboratory("raft", length=20, constants={"transfer_constant": 100}),
    "AB2": lambda: templates.step_growth("*C(=O)c1cc(O*)cc(O*)c1", kind="AB2"),
    "A3": lambda: templates.step_growth(["*OCC(O*)CO*", "*C(=O)CCC(=O)*"], kind="Af+B2"),
    "ring opening": lambda: templates.ring_opening("*C(=O)CCCCCO*", length=20, chains=100),
    "hydrolysis": lambda: templates.degradation(
        "*C(=O)C(C)O*", length=50, conversion=0.05, mechanism="hydrolysis", chains=20
    ),
    "scission": lambda: templates.degradation(STYRENE, length=50, conversion=0.05, chains=20),
    "backbiting": lambda: templates.backbiting(ACRYLATE, kp=1e4, conversion=0.002).replace(
        {"reactor.molecules": 10**8, "reactor.compartment": True}
    ),
}


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_molecule_weighs_as_its_graph_and_its_caps(name):
    graphs = graphs_of(TEMPLATES[name]())
    stars = np.array([(smiles or "").count("*") for smiles in graphs.smiles])
    for graph, smiles in zip(graphs, graphs.to_smiles(), strict=True):
        # A graft takes a hydrogen's place, and so counts here as a negative open end.
        groups = sum(map(len, graph.groups.values()))
        caps = (stars[graph.node_species].sum() - 2 * len(graph.edges) - groups) * H
        molecule = graph.to_rdkit()
        if name in ("AB2", "A3"):
            caps += 15.999 * len(molecule.GetSubstructMatches(Chem.MolFromSmarts("C(=O)[OH]")))
        if name == "crosslinked":
            caps -= 2 * H * len(molecule.GetSubstructMatches(Chem.MolFromSmarts("[CH2]=C")))
        assert MolWt(molecule) == pytest.approx(graph.mass + caps, abs=1e-3)
        assert smiles == graph.to_smiles() and "." not in smiles and "*" not in smiles


@pytest.mark.parametrize(
    ("monomers", "kind"),
    [
        (["C[C@H](O)C(=O)O"], "AB"),
        (["NCCCCCCN", "OC(=O)CCCCC(=O)O"], "A2+B2"),
        (["CC(CO)(CO)C(=O)O"], "AB2"),
    ],
)
def test_whole_monomers_lose_water_with_each_bond(monomers, kind):
    for graph in graphs_of(templates.step_growth(monomers, kind=kind)):
        molecule = graph.to_rdkit()
        assert MolWt(molecule) == pytest.approx(graph.mass, abs=1e-3)
        links = molecule.GetSubstructMatches(Chem.MolFromSmarts("C(=O)[O,N][CX4]"))
        assert len(links) == len(graph.edges)


def test_lactic_acid_has_the_mass_of_its_conversion():
    recipe = templates.step_growth("CC(O)C(=O)O", conversion=0.99, molecules=10**6)
    assert polysim.simulate(recipe, 1).summary().with_unreacted.mn == pytest.approx(7224, rel=1e-3)


def test_like_sites_bond_either_way_round():
    recipe = templates.step_growth(["*OC(C)CO*", "*C(=O)C(=O)*"], conversion=0.2)
    graphs = polysim.simulate(recipe, 1).graphs
    dimers = [canonical(smiles) for smiles in graphs[graphs.units == 2].to_smiles()]
    assert set(dimers) == {canonical("OC(=O)C(=O)OC(C)CO"), canonical("OC(=O)C(=O)OCC(C)O")}
    assert dimers.count(dimers[0]) / len(dimers) == pytest.approx(0.5, abs=0.06)


def test_combination_joins_tail_to_tail():
    head_to_head = Chem.MolFromSmarts("c[CH][CH]c")
    for graph in graphs_of(templates.free_radical(STYRENE, length=30)):
        joints = (graph.edge_kind == graph.bond_kinds.index("combination")).sum()
        if len(graph) > 10:
            assert len(graph.to_rdkit().GetSubstructMatches(head_to_head)) <= joints
            assert graph.to_smiles().count("N") == 1 + joints


@pytest.mark.parametrize("live", [False, True])
def test_groups_stay_on_the_arms_that_carry_them(live, tmp_path):
    """Arms die early, so the one with the bromine is the longer far more often than not."""
    growth = {"sites": ["end", "head"], "rate": 1, "activation_map": {"tail": "end"}}
    recipe = Recipe.from_dict(
        {
            "sites": {"end": {"smiles": "*Br"}},
            "species": {
                "core": {"count": 300, "smiles": "*S*", "sites": ["end", "end"]},
                "unit": {"count": 10_000, "smiles": "*CC*", "dormant": ["head", "tail"]},
                "poison": {"count": 300, "mass": 1, "sites": ["poison"]},
            },
            "reactions": [growth, {"sites": ["end", "poison"], "rate": 200, "becomes": ["", ""]}],
            "reactor": {"residence_time": 1e30} if live else {},
            "stop": {"time": 1},
        }
    )
    stored = polysim.write(recipe, tmp_path / "set", 200, 1)[:]
    one_left = stored[stored.free_sites["end"] == 1]
    longer = 0
    for graph, smiles in zip(one_left, one_left.to_smiles(), strict=True):
        (carrier,) = graph.groups["end"]
        assert graph.degrees[carrier] == 1 and smiles.count("Br") == 1
        arms = sorted(canonical(smiles).split("S"), key=len)
        longer += "Br" in arms[1]
    assert longer > 0.97 * len(one_left) > 70


def test_groups_follow_step_growth_and_fixed_ones_need_no_record():
    recipe = Recipe.from_dict(
        {
            "sites": {"a": {"smiles": "*Cl"}, "tag": {"smiles": "*F"}},
            "species": {
                "one": {"count": 200, "smiles": "*C(=O)C(*)C(*)=O", "sites": ["a", "tag", "a"]},
                "two": {"count": 200, "smiles": "*OCCO*", "sites": ["b", "b"]},
            },
            "reactions": [{"sites": ["a", "b"], "rate": 1}],
            "stop": {"conversion": 0.7, "of": ["a"]},
        }
    )
    for graph in graphs_of(recipe):
        acyls = graph.to_rdkit().GetSubstructMatches(Chem.MolFromSmarts("FCC(=O)Cl"))
        assert len(acyls) == graph.free_sites.get("a", 0)
        assert graph.to_smiles().count("F") == (graph.node_species == 0).sum()


def test_a_gel_keeps_all_its_cycles():
    monomers = ["*OCC(O*)CO*", "*C(=O)CCC(=O)*"]
    recipe = templates.step_growth(monomers, kind="Af+B2", conversion=0.95, molecules=1500)
    graphs = polysim.simulate(recipe, 1).graphs
    gel = graphs[int(graphs.units.argmax())]
    molecule = Chem.MolFromSmiles(gel.to_smiles(), sanitize=False)
    assert molecule.GetNumBonds() - molecule.GetNumAtoms() + 1 == gel.cycle_rank > 150


def test_a_library_keeps_each_draws_chemistry(tmp_path):
    stored = polysim.write("library", tmp_path / "set", 600, 1)
    graphs = stored[::20]
    for graph in graphs:
        assert MolWt(graph.to_rdkit()) == pytest.approx(graph.mass, rel=0.01)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("living", {}, "species.initiator: has no smiles"),
        ("living", {"species.initiator.smiles": "CCCC"}, 'species.initiator: its SMILES "CCCC"'),
        ("acrylate_backbiting", {"stop.conversion": 0.001}, "species.acrylate: has a bond at a"),
        (
            "lactide",
            {"stop.time": 1, "sites": {"hydroxyl": {"mass": 1}}},
            "sites.hydroxyl: its group",
        ),
        (
            "living",
            {"species.initiator.smiles": "*C", "species.styrene.bonded_smiles": "*CC*"},
            "species.styrene: its bonded_smiles",
        ),
    ],
)
def test_what_has_no_atoms_is_refused_by_name(name, changes, message):
    with pytest.raises(PolysimError, match=message):
        polysim.simulate(Recipe.load(name).replace(changes), 1).graphs[:50].to_smiles()
